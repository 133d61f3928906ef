"""Turn symbolic row sets into the rows themselves."""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from leakcheck.data.columns.column_names import key_prefix
from leakcheck.facts.amounts import Amount, Length
from leakcheck.facts.rows import Event, Part, Reorder, Resample, Rows, Side, Span, Split, Where
from leakcheck.facts.split_sizes import stated_sizes
from leakcheck.replay import splitting
from leakcheck.replay.concrete_rows import Array, ConcreteRows
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.replay_data import ReplayData
from leakcheck.replay.resampling import blends, resample
from leakcheck.replay.splitting import Sides

Parts = tuple[Part, ...]


class RowSampler:
    """Replays each part's history. `turning` is the cross-validation whose `fold` changes.

    The `skipped` resamplings are left out. Of the rows marked in `repeats`, none is used.
    """

    def __init__(
        self,
        data: ReplayData,
        positions: Callable[[], Array],
        dividing: Event | None,
        skipped: Collection[Resample] = (),
        repeats: Array | None = None,
    ) -> None:
        self.data, self._positions = data, positions
        self._dividing, self._skipped, self._repeats = dividing, skipped, repeats
        self.turning = dividing.split if isinstance(dividing, Side) else None
        self.fold = 0
        self.folds = 1
        self._sides: dict[tuple[Split, bytes], list[Sides]] = {}
        self._sampled: dict[tuple[Parts, int], ConcreteRows] = {}
        self._given: dict[Resample, Array] = {}
        self._beside_originals: set[Event] = set()  # their rows are added to the rows they copy

    def rows(self, rows: Rows) -> ConcreteRows:
        return self._parts(tuple(part for part in rows.parts if part.source in self.data.ids))

    def resampled(
        self, event: Resample, rows: ConcreteRows, originals: ConcreteRows
    ) -> ConcreteRows:
        """Apply a skipped resampling to the training rows, which were `originals` before any."""
        given = self._given.get(event)
        is_ours = np.isin(originals.ids, originals.ids if given is None else given)
        share = self.data.share * (1 if given is None else is_ours.sum() / max(1, len(given)))
        is_replaced = event not in self._beside_originals
        kept = rows[~np.isin(rows.ids, originals.ids[is_ours])] if is_replaced else rows
        return ConcreteRows.joined([kept, self._resample(event, originals[is_ours], rows, share)])

    def _parts(self, parts: Parts) -> ConcreteRows:
        """An event that ends several parts happened to their concatenation."""
        if (parts, self.fold) not in self._sampled:
            before: dict[Event, list[Part]] = {}
            pieces: list[Event | Part] = []
            for part in parts:
                if not part.history:
                    pieces.append(part)
                    continue
                if part.history[-1] not in before:
                    pieces.append(part.history[-1])
                before.setdefault(part.history[-1], []).append(_earlier(part))
            sampled = [
                self._source(p) if isinstance(p, Part) else self._apply(p, tuple(before[p]))
                for p in pieces
            ]
            joined = ConcreteRows.joined(sampled or [ConcreteRows.of(np.arange(0))])
            if len(sampled) > 1 and any(event in self._skipped for event in before):
                ids = np.unique(joined.ids)  # the table as it was before
                if len(ids) < len(joined):
                    self._beside_originals.update(before)
                joined = ConcreteRows.of(ids)
            self._sampled[parts, self.fold] = joined
        return self._sampled[parts, self.fold]

    def _source(self, part: Part) -> ConcreteRows:
        ids = self.data.ids[part.source]
        return ConcreteRows.of(ids if self._repeats is None else ids[~self._repeats[ids]])

    def _apply(self, event: Event, parts: Parts) -> ConcreteRows:
        rows = self._parts(parts)
        match event:
            case Side():
                return rows[self._side(event, rows)]
            case Span():
                start, stop = (self._position(end, rows) for end in (event.start, event.stop))
                return rows[start:stop]
            case Where():
                return self._where(event, rows)
            case Reorder(random=True):
                seed = event.seed if event.seed and 0 < event.seed < 2**32 else 0
                return rows[check_random_state(seed).permutation(len(rows))]
            case Reorder():
                return rows[self.data.sorting(rows.ids, event.by)]
            case Resample() if event in self._skipped:
                self._given[event] = rows.ids
                return rows
            case Resample():
                wider = [_earlier(p) if _ends_in_filter(p) else p for p in parts]
                among = self._parts(tuple(dict.fromkeys(wider)))
                return self._resample(event, rows, among, self.data.share)

    def _resample(
        self, event: Resample, rows: ConcreteRows, among: ConcreteRows, share: float
    ) -> ConcreteRows:
        call, data = event.call, self.data
        if not data.classifies and not {"n", "n_samples", "frac"} & set(call.kwargs):
            raise Unmeasurable(f"the size that `{call.short_name}` resamples to is not known")
        if call.name.startswith("imblearn") and not call.short_name.startswith(("Random", "SMOTE")):
            how = "SMOTE" if blends(call) else "random resampling"
            data.notes[f"{how} stands in for `{call.short_name}`"] = None
        return resample(call, event.adds, rows, among, data.label, share, self._positions)

    def _side(self, side: Side, rows: ConcreteRows) -> Array:
        split, data = side.split, self.data
        key = split, rows.ids.tobytes()
        if key not in self._sides:
            if split.ways > 2:
                raise Unmeasurable(f"`{split.call.short_name}` makes more than two sides")
            if split.random and not split.seeded:
                data.notes["the split has no seed, so the code's own score varies"] = None
            if not split.folds and not stated_sizes(split.call):
                held = f"{splitting.ASSUMED_SHARE:.0%} of the rows are held out"
                data.notes[f"the code does not give the split's size, so {held}"] = None
            groups = group_codes(data, split.group)[rows.ids] if split.grouped else None
            given = (
                split.call,
                data.label[rows.ids],
                groups,
                data.classifies,
                data.share,
            )
            self._sides[key] = splitting.folds(*given) if split.folds else [splitting.cut(*given)]
        if split != self.turning:
            return self._sides[key][0][side.index]
        self.folds = len(self._sides[key])
        return self._sides[key][self.fold % self.folds][side.index]

    def _position(self, amount: Amount | None, rows: ConcreteRows) -> int | None:
        if amount is None:
            return None
        position = amount.constant * self.data.share
        for quantity, weight in amount.terms:
            if not isinstance(quantity, Length):
                raise Unmeasurable("the rows are cut at a position that the code does not reveal")
            whole = self.rows(quantity.of) if isinstance(quantity.of, Rows) else rows
            position += weight * len(whole)
        return int(position + 1e-6)

    def _where(self, event: Where, rows: ConcreteRows) -> ConcreteRows:
        mask = self.data.values(event.condition)
        if mask is not None:
            return rows[mask.to_numpy()[rows.ids] == 1]
        if isinstance(self._dividing, Where) and event.subject == self._dividing.subject:
            raise Unmeasurable("the rows are split by a condition that cannot be rebuilt")
        self.data.notes[f"the row filter at line {event.place.line} is left out"] = None
        return rows


def group_codes(data: ReplayData, name: str | None) -> Array:
    if name not in data.frame.columns:
        raise Unmeasurable("the column that groups the rows is not in the table")
    keys = data.frame[name]
    if keys.nunique() > 0.9 * len(keys):  # each row has its own name, which starts with its group's
        keys = keys.astype(str).map(key_prefix)
    if keys.nunique() < 2:
        raise Unmeasurable(f"the groups cannot be told from `{name}`")
    codes: Array = pd.factorize(keys, sort=True)[0]
    return codes


def _earlier(part: Part) -> Part:
    return Part(part.source, part.history[:-1])


def _ends_in_filter(part: Part) -> bool:
    return bool(part.history) and isinstance(part.history[-1], Where)
