"""Where each observed table's rows and columns came from, worked out from their hashes.

Every row gets a number, which it keeps through splits, transforms and the code between them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.facts.amounts import Amount
from leakcheck.facts.rows import Event, Resample, Side, Span, Split
from leakcheck.facts.terms import Call
from leakcheck.flow.running.handlers import declaration_of
from leakcheck.observer import cell_hashes
from leakcheck.observer.call_sites import CallSite
from leakcheck.observer.cell_hashes import Hashes, Indices
from leakcheck.observer.estimator_calls import dotted
from leakcheck.observer.happenings import (
    Applying,
    Dealing,
    Fitting,
    Folding,
    Happening,
    Measuring,
    Resampling,
    Validating,
)
from leakcheck.observer.interception import Foreign
from leakcheck.observer.sightings import LostValues, Sighting, positions

_FEWEST_ROWS = 5  # that show one table to lie in another
_FIRST_TABLES, _SOUGHT_AMONG = 10, 60  # a parent is sought among the first tables and the latest


class Link(NamedTuple):
    """Cells that a table shares with an earlier one."""

    parent: Sighting
    rows: Indices | None = None  # the parent's row for each of ours, or -1; None if they align
    columns: dict[int, int] | None = None  # ours to the parent's; None if they are the same

    @property
    def is_partial(self) -> bool:
        return self.rows is not None and bool((self.rows < 0).any())


@dataclass(eq=False)
class Origin:
    site: CallSite  # where the table was first seen
    ids: Indices  # negative for a row that cannot be told from its copies
    history: tuple[Event, ...] = ()
    links: list[Link] = field(default_factory=list)
    maker: Applying | Resampling | None = None
    family: object = field(default_factory=object)  # shared by the tables that share numbers


class Ancestry:
    def __init__(self) -> None:
        self.origins: dict[Sighting, Origin] = {}
        self.dealers: dict[Split, Happening] = {}
        self._count = 0
        self._sides: dict[Sighting, None] = {}
        self._dealt: set[Sighting] = set()  # the tables that a split took or gave
        self._anchored: set[object] = set()  # families that were split or that a model learned

    def __getitem__(self, sighting: Sighting) -> Origin:
        return self.origins[sighting]

    def add(self, happening: Happening, labels: Sighting | None) -> None:
        """`labels` are those of its inputs, which for a prediction only a later metric gives."""
        inputs, site = happening.inputs, happening.site
        if inputs is None or isinstance(happening, Measuring):
            return
        self.meet(inputs, site, labels)
        match happening:
            case Dealing():
                self._deal(happening)
            case Folding():
                for sides in self.fold(happening, happening.splitter, happening.folds):
                    self._sides.update(dict.fromkeys(sides))
            case Resampling(output=Sighting() as output):
                self._resample(happening, inputs, output)
            case Applying(output=Sighting() as output, method="transform"):
                ours = self[inputs]
                made = Origin(site, ours.ids, ours.history, [], happening, ours.family)
                self.origins.setdefault(output, made)
            case Fitting(is_model=True):
                self._anchored.add(self[inputs].family)
                for watched, its_labels in happening.watched:
                    self.meet(watched, site, its_labels)

    def meet(self, sighting: Sighting, site: CallSite, labels: Sighting | None = None) -> None:
        if sighting not in self.origins:
            if sighting.part_of:
                whole, rows = sighting.part_of
                self.meet(whole, site)
                origin = self._part(site, whole, rows, self[whole].ids[rows])
            else:
                origin = (
                    self._same_rows(sighting, site)
                    or self._some_rows(sighting, site)
                    or self._more_rows(sighting, site)
                    or self._some_rows_and_columns(sighting, site)
                    or Origin(site, self._fresh(len(sighting)))
                )
            self.origins[sighting] = origin
        if labels in self._dealt and labels and len(labels) == len(sighting):
            self._adopt(sighting, self[labels])

    def _fresh(self, count: int) -> Indices:
        self._count += count
        return np.arange(self._count - count + 1, self._count + 1)

    def _latest(self) -> Iterator[Sighting]:
        """The recent tables, and the first few, from which most others come."""
        known = list(self.origins)
        return iter(
            dict.fromkeys([*known[: -_SOUGHT_AMONG - 1 : -1], *known[:_FIRST_TABLES][::-1]])
        )

    def _adopt(self, sighting: Sighting, like: Origin) -> None:
        """Give its rows the numbers of these, unless a split or a fit has settled their own."""
        ours = self[sighting]
        if ours.family is like.family or ours.family in self._anchored:
            return
        family, old = ours.family, ours.ids.astype(np.uint64)
        for origin in self.origins.values():
            if origin.family is family:
                found = positions(origin.ids.astype(np.uint64), old)
                origin.ids = np.where(found < 0, origin.ids, like.ids[found])
                origin.family, origin.history = like.family, like.history + origin.history

    def _same_rows(self, sighting: Sighting, site: CallSite) -> Origin | None:
        """Tables of its length that have some of its columns, value for value."""
        aligned = [each for each in self.origins if len(each) == len(sighting)]
        if twin := next((each for each in aligned if each.digest == sighting.digest), None):
            return self._like(self[twin], site, [Link(twin)])
        del aligned[_FIRST_TABLES:-_SOUGHT_AMONG]
        shared = {each: _shared_columns(sighting, each) for each in aligned}
        links, left = [], set(range(sighting.width))
        # Each time the one that explains most, and of equals the earliest.
        while best := max(shared, key=lambda each: len(left & shared[each].keys()), default=None):
            if not (columns := {k: v for k, v in shared.pop(best).items() if k in left}):
                break
            links.append(Link(best, None, columns))
            left -= columns.keys()
        proof = next((link for link in links if self._shows_same_rows(sighting, link)), None)
        if not links:
            return None
        origin = (
            self._like(self[proof.parent], site, links)
            if proof
            else Origin(site, self._fresh(len(sighting)), links=links)
        )
        for link in links:
            self._adopt(link.parent, origin)
        if not proof:  # so that the next table with those columns is not taken for this one
            self._anchored.add(origin.family)
        return origin

    def _shows_same_rows(self, sighting: Sighting, link: Link) -> bool:
        """Two tables of one length may well share a column of hours or of sorted labels."""
        columns, origin = link.columns or {}, self[link.parent]
        return (
            2 * len(columns) >= sighting.width
            or bool(origin.history)
            or (bool(origin.maker) and _is_distinctive(link.parent.hashes))
        )

    @staticmethod
    def _like(parent: Origin, site: CallSite, links: list[Link]) -> Origin:
        return Origin(site, parent.ids, parent.history, links, family=parent.family)

    def _some_rows(self, sighting: Sighting, site: CallSite) -> Origin | None:
        for whole in self._latest():
            if whole.width == sighting.width and len(sighting) >= _FEWEST_ROWS:
                if origin := self._within(site, whole, sighting.hashes, whole.hashes):
                    return origin
        return None

    def _within(
        self, site: CallSite, whole: Sighting, hashes: Hashes, among: Hashes
    ) -> Origin | None:
        if not np.isin(hashes[:3], among).all() or ((rows := positions(hashes, among)) < 0).any():
            return None
        is_repeated = pd.Index(among).duplicated(keep=False)[rows]
        if (start := _run_start(hashes, among, rows, is_repeated)) is not None:
            rows = np.arange(start, start + len(hashes))
            return self._part(site, whole, rows, self[whole].ids[rows])
        if is_repeated.mean() > 0.5:  # they may be other rows with the same values
            return None
        ids = np.where(is_repeated, -self._fresh(len(rows)), self[whole].ids[rows])
        return self._part(site, whole, rows, ids)

    def _part(self, site: CallSite, whole: Sighting, rows: Indices, ids: Indices) -> Origin:
        parent = self[whole]
        origin = Origin(site, ids, parent.history, [Link(whole, rows)], family=parent.family)
        sure = ids > 0
        for side in (self[each] for each in reversed(self._sides) if len(each) == len(ids)):
            if np.array_equal(side.ids[sure], ids[sure]):
                origin.ids, origin.history = side.ids, side.history
                return origin
        if len(rows) < len(whole) and (np.diff(rows) == 1).all():
            start, stop = (Amount(constant=int(at)) for at in (rows[0], rows[-1] + 1))
            ends = start if rows[0] else None, stop if stop.constant < len(whole) else None
            origin.history += (Span((parent.family, parent.history), *ends, site.place),)
        return origin

    def _some_rows_and_columns(self, sighting: Sighting, site: CallSite) -> Origin | None:
        """As when a step's output goes into a wider table, which the code then cuts in two."""
        for whole in self._latest():
            if self[whole].maker and len(whole) > len(sighting) >= _FEWEST_ROWS:
                if found := _columns_within(sighting, whole):
                    columns, hashes, among = found
                    if origin := self._within(site, whole, hashes, among):
                        origin.links = [origin.links[0]._replace(columns=columns)]
                        return origin
        return None

    def _more_rows(self, sighting: Sighting, site: CallSite) -> Origin | None:
        """It holds the whole of earlier tables, as when the sides of a split are stacked."""
        ids, links = np.zeros(len(sighting), int), []
        for part in self._latest():
            free = np.flatnonzero(ids == 0)
            if part.width == sighting.width and _FEWEST_ROWS <= len(part) <= len(free):
                if np.isin(part.hashes[:3], sighting.hashes).all() and _is_distinctive(part.hashes):
                    rows = np.full(len(sighting), -1)
                    rows[free] = positions(_numbered(sighting.hashes[free]), _numbered(part.hashes))
                    if (rows >= 0).sum() == len(part):
                        ids = np.where(rows < 0, ids, self[part].ids[rows])
                        links.append(Link(part, rows))
        if not links:
            return None
        histories = zip(*(self[link.parent].history for link in links), strict=False)
        history = tuple(first for first, *others in histories if all(e == first for e in others))
        if not (is_whole := ids.all()):
            ids[ids == 0] = self._fresh(int((ids == 0).sum()))
        family = self[links[0].parent].family
        return Origin(site, ids, history if is_whole else (), links, None, family)

    def _deal(self, dealing: Dealing) -> None:
        assert dealing.call and dealing.tables
        options = dealing.call.kwargs
        call = plain_call(dealing.name, options | {"stratify": bool(options["stratify"]) or None})
        split = Split(dealing, dealing.site.place, call, options.get("shuffle", True))
        self.dealers[split] = dealing
        first, cut = dealing.tables[0][0], len(dealing.tables[0][1])
        self._anchored.add(self[first].family)
        before, after = (np.zeros(size, np.uint64) for size in (len(first), _dealt(dealing)))
        for whole, train, test in dealing.tables:
            before = before * np.uint64(31) + whole.hashes
            after = after * np.uint64(31) + np.concatenate([train.hashes, test.hashes])
        rows = positions(_numbered(after), _numbered(before))
        for whole, *sides in dealing.tables:
            self.meet(whole, dealing.site)
            self._adopt(whole, self[first])
            self._dealt.update((whole, *sides))
            for index, (side, its) in enumerate(zip(sides, np.split(rows, [cut]), strict=True)):
                origin = self._side(first, Side(split, index), its)
                origin.links = [Link(whole, its)]
                # Labels that two splits deal alike are those of the latest.
                if side not in self.origins or whole is not first or not self[side].history:
                    self._settle(side, origin)
        self._sides.update(dict.fromkeys(dealing.tables[0][1:]))

    def _settle(self, side: Sighting, origin: Origin) -> None:
        if known := self.origins.get(side):
            origin.links, origin.maker = known.links, known.maker
        self.origins[side] = origin

    def _side(self, whole: Sighting, side: Side, rows: Indices) -> Origin:
        parent, site = self[whole], self.dealers[side.split].site
        history = (*parent.history, side)
        return Origin(site, parent.ids[rows], history, [Link(whole, rows)], None, parent.family)

    def fold(
        self,
        dealer: Folding | Validating,
        splitter: Foreign,
        folds: Iterable[tuple[Indices, Indices]],
    ) -> list[tuple[Sighting, Sighting]]:
        options, declared = vars(splitter), declaration_of(dotted(splitter))
        is_random = bool(options.get("shuffle", declared.random and declared.role))
        call, place = plain_call(dotted(splitter), options), dealer.site.place
        split = Split(None, place, call, is_random, folds=True, grouped=declared.grouped)
        if declared.grouped and dealer.groups and dealer.groups.names:
            split = replace(split, group=dealer.groups.names[0])
        return [
            self.divide(dealer, replace(split, key=(dealer, number)), rows)
            for number, rows in enumerate(folds)
        ]

    def divide(
        self, dealer: Happening, split: Split, rows: tuple[Indices, Indices]
    ) -> tuple[Sighting, Sighting]:
        """The two sides of its inputs."""
        whole = dealer.inputs
        assert whole
        self.dealers[split] = dealer
        self._anchored.add(self[whole].family)
        train, test = map(whole.part, rows)
        for index, side in enumerate((train, test)):
            self.origins[side] = self._side(whole, Side(split, index), rows[index])
        return train, test

    def _resample(self, made: Resampling, inputs: Sighting, output: Sighting) -> None:
        parent = self[inputs]
        rows = positions(_numbered(output.hashes), _numbered(inputs.hashes))
        ids = np.where(rows < 0, self._fresh(len(rows)), parent.ids[rows])
        adds = bool((rows < 0).any()) and declaration_of(made.name).adds
        event = Resample(made, made.site.place, Call(made.name), adds, made.site.via)
        history, links = (*parent.history, event), [Link(inputs, rows)]
        self.origins.setdefault(output, Origin(made.site, ids, history, links, made, parent.family))


def _dealt(dealing: Dealing) -> int:
    return sum(map(len, dealing.tables[0][1:]))


def plain_call(name: str, options: Mapping[str, Foreign]) -> Call:
    plain = {key: value for key, value in options.items() if isinstance(value, int | float | str)}
    return Call(name, (), plain)


def _numbered(hashes: Hashes) -> Hashes:
    """Each repeat of a row is made distinct, so that the second can only match a second."""
    if pd.Index(hashes).is_unique:
        return hashes
    repeats = pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy()
    return np.asarray(hashes + repeats.astype(np.uint64) * np.uint64(0x2545F4914F6CDD1D))


def _is_distinctive(hashes: Hashes) -> bool:
    return bool(pd.Index(hashes).duplicated(keep=False).mean() <= 0.5)


def _run_start(hashes: Hashes, among: Hashes, rows: Indices, repeated: Foreign) -> int | None:
    """Where they stand among those, if they do so in one piece."""
    anchor = int(repeated.argmin())
    for start in (int(rows[anchor]) - anchor, 0, len(among) - len(hashes)):
        if start >= 0 and np.array_equal(among[start : start + len(hashes)], hashes):
            return start if hashes.min() < hashes.max() else None
    return None


def _shared_columns(ours: Sighting, theirs: Sighting) -> dict[int, int]:
    if len(ours) < _FEWEST_ROWS:
        return {}
    found = positions(ours.column_hashes, theirs.column_hashes)
    shared = np.flatnonzero((found >= 0) & (ours.column_hashes != 0))
    return dict(zip(shared.tolist(), found[shared].tolist(), strict=True))


def _columns_within(
    part: Sighting, whole: Sighting
) -> tuple[dict[int, int], Hashes, Hashes] | None:
    """The columns whose many values all occur in one of the whole's, and the rows' hashes there."""
    if not (part.is_flat and whole.is_flat) or part.width * whole.width > 10_000:
        return None
    try:
        ours, theirs = (cell_hashes.as_frame(each.values()) for each in (part, whole))
    except LostValues:
        return None
    heads = list(_values_of(ours.iloc[:200]))
    columns: dict[int, int] = {}
    for index, values in enumerate(_values_of(theirs)):
        fitting = (k for k, head in enumerate(heads) if k not in columns and len(head) > 20)
        if (own := next((k for k in fitting if heads[k] <= values), None)) is not None:
            columns[own] = index
    if not columns:
        return None
    sides: Sequence[Foreign] = ours.iloc[:, list(columns)], theirs.iloc[:, list(columns.values())]
    return columns, cell_hashes.row_hashes(sides[0]), cell_hashes.row_hashes(sides[1])


def _values_of(frame: pd.DataFrame) -> Iterator[set[int]]:
    for _, column in frame.items():
        yield set(cell_hashes.row_hashes(column).tolist()) if column.dtype.kind == "f" else set()
