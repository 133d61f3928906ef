"""Seek copies among the texts and pictures that each model learns from and is scored on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING

from leakcheck.core.places import Place, Skipped
from leakcheck.data.dataset import Dataset
from leakcheck.data.holdings import Holding, holdings_of
from leakcheck.data.store import TableStore
from leakcheck.data.table_reads import TableReads
from leakcheck.data.unread import ITEM_REASONS
from leakcheck.data.views import AbsentTable, TableError
from leakcheck.facts import algebra
from leakcheck.facts.records import Facts, Model, Score
from leakcheck.facts.rows import Source, Span, Unread, Where

if TYPE_CHECKING:
    from leakcheck.data.overlap.tallies import Tally

_EQUAL = ("identical", "reformatted")
# A real collection has a handful of duplicates, which move no score.
_FEWEST_REPEATS, _LEAST_EQUAL, _LEAST_ALTERED = 10, 0.005, 0.02
_FEWEST_OF_FEW, _LEAST_OF_FEW = 3, 0.05
# Now and then, one text resembles another by chance.
_FEWEST_ALTERED, _LEAST_PARAPHRASED = 2, 0.01


@dataclass(eq=False)
class ItemCopies:
    """One search for copies. `held_out` is None where one collection is split at random."""

    place: Place  # the split, or the read of the held-out items
    training: Source
    held_out: Source | None
    tally: Tally
    is_cleaned: bool = False  # the code drops duplicates by a key that whole rows do not show
    scored: list[tuple[Model, Score]] = field(default_factory=list)

    @property
    def total(self) -> int:
        return sum(self.tally.copied.values())

    @property
    def proved(self) -> int:
        return self.total - self.tally.copied.get("paraphrased", 0)

    @property
    def equal(self) -> int:
        return sum(self.tally.copied.get(kind, 0) for kind in _EQUAL)

    @property
    def are_too_many(self) -> bool:
        items = self.tally.items
        if self.held_out is None:
            is_share = self.equal >= _LEAST_EQUAL * items or self.total >= _LEAST_ALTERED * items
            is_of_few = self.proved >= max(_FEWEST_OF_FEW, _LEAST_OF_FEW * items)
            return is_of_few or (self.total >= _FEWEST_REPEATS and is_share)
        if self.equal or self.proved >= (_FEWEST_ALTERED if self.tally.medium == "text" else 1):
            return True
        return self.total >= max(_FEWEST_OF_FEW, _LEAST_PARAPHRASED * items)


def gather_item_copies(
    facts: Facts,
    datasets: Sequence[Dataset],
    store: TableStore,
    progress: Callable[[str, int, int], None],
) -> tuple[list[ItemCopies], list[Skipped]]:
    search = _CopySearch(store, progress)
    verdicts = {model: dataset.verdicts for dataset in datasets for model in dataset.models}
    reads = TableReads(store, (), hook=False)  # what it lists is listed with the datasets
    for model in facts.models:
        known = verdicts.get(model)
        trained = list(holdings_of(model, model.rows, model.features, reads, known))
        for score in model.held_out if trained else ():
            held = holdings_of(model, score.rows, score.features, reads, known)
            for ours, theirs in product(trained, held):
                search.compare(ours, theirs, model, score)
    return list(search.found.values()), list(dict.fromkeys([*search.skipped, *store.skipped]))


class _CopySearch:
    def __init__(self, store: TableStore, progress: Callable[[str, int, int], None]) -> None:
        self._store = store
        self._progress = progress
        self.found: dict[str, ItemCopies] = {}
        self.skipped: list[Skipped] = []

    def compare(self, trained: Holding, held: Holding, model: Model, score: Score) -> None:
        if unread := [side.source for side in (trained, held) if not side.source.paths]:
            for source in unread:
                self._skip(source, ITEM_REASONS[source.unread or Unread.RUN_TIME])
            return
        division = algebra.division(trained.rows, held.rows)
        if division and division.grouped:
            return  # the groups may well be those of the copies
        doubt = trained.unknown_filter() or held.unknown_filter()
        by_column = division and isinstance(division.event, Where) and not doubt
        sides = [trained.corpus(), held.corpus()]
        is_within = not by_column and {*sides[0].paths} == {*sides[1].paths}
        place = division.place if division else held.source.place
        if is_within:
            sides = [trained.corpus(held)]
            doubt = doubt or (None if division and division.random else place)
        elif any(trained.rows.events(Span)) and (span := next(held.rows.events(Span), None)):
            doubt = doubt or span.place
        for source in (*trained.rows.sources, *held.rows.sources):
            self._store.note_read(source)
        try:
            tally = self._store.tally(sides, self._progress)
        except TableError as error:
            source = held.source if error.path in sides[-1].paths else trained.source
            absent = "; where the data is, run `leakcheck profile`" * isinstance(error, AbsentTable)
            self._skip(source, error.reason + absent)
            return
        for reason in tally.uncompared:
            self.skipped.append(Skipped("data", place, f"copies were not sought in full: {reason}"))
        found = ItemCopies(place, trained.source, None if is_within else held.source, tally)
        found.is_cleaned = is_within and bool(sides[0].unique_by or trained.drops_equal_items(held))
        # Equal items are gone if the code drops duplicates from all that it then splits.
        if trained.drops_equal_items(held) and (is_within or division):
            _leave_out(found, lambda kind: kind in _EQUAL)
            doubt = doubt or place
        if is_within and tally.columns[1:] and tally.medium == "text":
            # Questions on one passage share most of their wording.
            _leave_out(found, lambda kind: kind not in _EQUAL)
        if doubt and found.are_too_many:
            self.skipped += _undecided(found, doubt)
        if doubt:
            _leave_out(found, lambda _: True)
        if tally.items:
            key = repr((place, sides, found.tally))
            self.found.setdefault(key, found).scored.append((model, score))

    def _skip(self, source: Source, reason: str) -> None:
        if source.unread is not Unread.FORMAT:  # which is listed already
            text = f"`{source.name}` was not searched for copies: {reason}"
            self.skipped.append(Skipped("data", source.place, text))


def _leave_out(found: ItemCopies, is_left_out: Callable[[str], bool]) -> None:
    kept = {kind: count for kind, count in found.tally.copied.items() if not is_left_out(kind)}
    if kept != found.tally.copied:
        found.tally = found.tally._replace(copied=kept, pairs=())


def _undecided(found: ItemCopies, place: Place) -> Iterator[Skipped]:
    source = found.held_out or found.training
    where = f"`{found.training.name}`" if found.held_out else "it"
    yield Skipped(
        "data",
        place,
        f"{found.total:,} of the {found.tally.items:,} {found.tally.medium}s of `{source.name}` "
        f"have a copy in {where}, and it is not known whether this choice of rows leaves copies on "
        "both sides; save the two sides and run `leakcheck overlap`",
    )
