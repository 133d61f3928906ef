"""The tables that a model uses, as one frame whose positions number their rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leakcheck.data.scan.derive import Underivable, derive
from leakcheck.data.views import AbsentTable, TableError, TableRef
from leakcheck.facts.records import Column, Features, Model, Score, StepKind
from leakcheck.facts.rows import Cleaning, Reorder, Rows, Source, Where
from leakcheck.facts.terms import Formula
from leakcheck.replay import limits
from leakcheck.replay.limits import Unmeasurable

if TYPE_CHECKING:
    from leakcheck.data.store import TableStore

Array = NDArray[Any]
MAX_CLASSES = 100
_ORDERED_OPS = ("shift", "diff", "pct_change", "rolling")


def subformulas(formula: Formula | None) -> Iterator[Formula]:
    if formula is not None:
        yield formula
        for part in formula.args:
            if isinstance(part, Formula):
                yield from subformulas(part)


def is_ordered(formula: Formula | None) -> bool:
    """Whether a row's value depends on its neighbours."""
    return any(part.op in _ORDERED_OPS for part in subformulas(formula))


def formula_of(column: Column) -> Formula | None:
    if column.formula is None and column.origin is not None:
        return Formula("column", (column.origin,))
    return column.formula


class TableCache:
    """Reads each table once for all the models."""

    def __init__(self, store: TableStore) -> None:
        self._store = store
        self._read: dict[tuple[Source, int], tuple[pd.DataFrame, int]] = {}

    def table(self, source: Source, rows: int) -> tuple[pd.DataFrame, int]:
        """At most this many rows in the file's order, and how many it has in all."""
        if (source, rows) not in self._read:
            self._read[source, rows] = self._load(source, rows)
        return self._read[source, rows]

    def _load(self, source: Source, rows: int) -> tuple[pd.DataFrame, int]:
        if source.path is None:
            from sklearn import datasets

            loader = source.reader.rpartition(".")[2]
            if loader not in limits.BUNDLED:
                raise Unmeasurable(f"`{source.name}` is no table of the project")
            frame = getattr(datasets, loader)(as_frame=True).frame
            return frame, len(frame)
        try:
            frame, total = self._store.sample(TableRef(source.path, source.options), rows=rows)
        except AbsentTable as error:
            raise Unmeasurable(f"`{source.short_name}` is not in the checkout") from error
        except TableError as error:
            raise Unmeasurable(f"`{source.short_name}` cannot be read: {error.reason}") from error
        return frame, total


class ReplayData:
    """`ids[source]` are the rows that the code's cleaning leaves; `share` of each table is here."""

    def __init__(self, model: Model, score: Score | None, table_cache: TableCache) -> None:
        if model.label is None or (label := formula_of(model.label)) is None:
            raise Unmeasurable("its label is computed in a way that cannot be rebuilt")
        self.notes: dict[str, None] = {}
        self._model = model
        self._row_sets = [model.rows, *([score.rows] if score else [])]
        steps = [*model.features.steps, *(score.features.steps if score else ())]
        formulas = [label, *map(formula_of, model.features.columns)]
        self.is_ordered = any(map(is_ordered, formulas))
        self._read(table_cache, [source for step in steps for source in step.rows.sources])
        self.order = self._working_order()
        self._values: dict[str, pd.Series | None] = {}
        if (labels := self.values(label)) is None:
            raise Unmeasurable(f"its label `{model.label.name}` cannot be computed from the table")
        self.labelled: Array = labels.notna().to_numpy()
        self._code_labels(labels, model.label)
        self._clean()

    def _read(self, table_cache: TableCache, others: list[Source]) -> None:
        limit = limits.ORDERED_TABLE_ROWS if self.is_ordered else limits.WHOLE_TABLE_ROWS
        needed = [source for rows in self._row_sets for source in rows.sources]
        tables = {source: table_cache.table(source, limit) for source in needed}
        for source in others:
            try:
                tables[source] = table_cache.table(source, limit)
            except Unmeasurable:
                self.notes[f"steps are fitted without the rows of `{source.name}`"] = None
        largest = max(total for _, total in tables.values())
        if largest > limit and self.is_ordered:
            raise Unmeasurable(f"its lags and windows need all {largest:,} rows, which is too many")
        self.share = limits.SAMPLE_ROWS / largest if largest > limit else 1.0
        if self.share < 1:
            self.notes[f"a random {self.share:.1%} of the rows is used"] = None
        self.ids: dict[Source, Array] = {}
        frames, start = [], 0
        for source, (frame, total) in tables.items():
            if (wanted := max(round(total * self.share), 2_000)) < len(frame) and self.share < 1:
                chosen = np.random.default_rng(0).choice(len(frame), wanted, replace=False)
                frame = frame.iloc[np.sort(chosen)]
            frames.append(frame)
            self.ids[source] = np.arange(start, start + len(frame))
            start += len(frame)
        self.frame = pd.concat(frames, ignore_index=True)
        self._columns = {source: list(frame.columns) for source, (frame, _) in tables.items()}

    def _working_order(self) -> Array:
        """The rows as the code has them when it builds lags: after its first filters and sorts."""
        ids = np.arange(len(self.frame))
        histories = [part.history for rows in self._row_sets for part in rows.parts]
        for events in zip(*histories, strict=False):
            event = events[0]
            if len(set(events)) > 1:
                break
            if isinstance(event, Reorder) and not event.random:
                ids = ids[self.sorting(ids, event.by)]
            elif isinstance(event, Where) and event.condition and not is_ordered(event.condition):
                try:
                    ids = ids[derive(event.condition, self.frame.iloc[ids]).to_numpy(bool)]
                except Underivable:
                    break
            else:
                break
        return ids

    def sorting(self, ids: Array, by: tuple[str, ...]) -> Array:
        """The positions in `ids` that put them in order."""
        known = [name for name in by if name in self.frame.columns]
        keys = self.frame[known].iloc[ids].reset_index(drop=True)
        positions: Array = keys.sort_values(known, kind="stable").index.to_numpy()
        return positions

    def values(self, formula: Formula | None) -> pd.Series | None:
        """A value for every row of the frame. None if it cannot be computed."""
        key = repr(formula)
        if formula is not None and key not in self._values:
            table = self.frame.iloc[self.order] if is_ordered(formula) else self.frame
            try:
                self._values[key] = derive(formula, table).reindex(self.frame.index)
            except Underivable:
                self._values[key] = None
        return self._values.get(key)

    def columns(self, features: Features) -> list[Column]:
        """With the rest of the table's columns spelt out."""
        if features.rest is None:
            return list(features.columns)
        taken = {*features.dropped, *(column.name for column in features.columns)}
        source = self._model.rows.sources[0]
        if source.path is None and self._model.label:
            taken.add(self._model.label.origin)
        rest = [name for name in self._columns[source] if name not in taken]
        spelt = [features.rest._replace(name=name, origin=name, formula=None) for name in rest]
        return [*spelt, *features.columns]

    def shared_columns(self, sources: list[Source]) -> list[str]:
        first, *others = (self._columns[source] for source in sources)
        return [name for name in first if all(name in header for header in others)]

    def _code_labels(self, labels: pd.Series, column: Column) -> None:
        known = labels.dropna().infer_objects()
        is_numeric = pd.api.types.is_numeric_dtype(known)
        distinct = known.nunique()
        if distinct < 2:
            raise Unmeasurable(f"its label `{column.name}` has one value only")
        task = self._model.task
        self.classifies = task == "classification" or (
            task is None and (not is_numeric or distinct <= 10)
        )
        self.classes: list[Any] = []
        self.is_label_coded = any(step.kind is StepKind.CODER for step in column.steps)
        if self.classifies and distinct > MAX_CLASSES:
            raise Unmeasurable(f"its label has {distinct:,} classes, too many to train on")
        if self.classifies or not is_numeric:
            codes, classes = pd.factorize(known if is_numeric else known.astype(str), sort=True)
            self.classes = classes.tolist() if self.classifies else []
            known = pd.Series(codes, known.index)
        self.label: Array = known.astype(float).reindex(labels.index, fill_value=0).to_numpy()
        self.labelled = self.labelled & np.isfinite(self.label)
        if self.classifies:
            self.label = self.label.astype(int)
        elif any(step.kind is StepKind.SCALER for step in column.steps):
            self.notes["the label is scored in its own unit, not scaled"] = None

    def _clean(self) -> None:
        for source, ids in self.ids.items():
            rows = next((rows for rows in self._row_sets if source in rows.sources), Rows())
            for cleaning in rows.cleaning:
                ids = self._cleaned(ids, cleaning, self._columns[source])
            self.ids[source] = ids[self.labelled[ids]] if self.labelled[ids].any() else ids

    def _cleaned(self, ids: Array, cleaning: Cleaning, header: list[str]) -> Array:
        names = [name for name in cleaning.columns or header if name in header]
        table = self.frame[names].iloc[ids]
        if cleaning.name != "dropna":
            return ids[~table.duplicated().to_numpy()] if names else ids
        is_whole = table.notna().all(axis=1).to_numpy()
        for column in self._model.features.columns:
            is_covered = not cleaning.columns or column.name in cleaning.columns
            is_covered = is_covered or is_ordered(column.formula)
            if is_covered and (values := self.values(column.formula)) is not None:
                is_whole = is_whole & values.notna().to_numpy()[ids]
        kept: Array = ids[is_whole]
        return kept
