"""The real feature matrix of each model, with its label, as a table for the column checks."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from leakcheck.core import gate
from leakcheck.core.gate import Public
from leakcheck.core.places import Place, Skipped
from leakcheck.facts.records import OBSERVED
from leakcheck.facts.rows import Source
from leakcheck.observer import cell_hashes
from leakcheck.observer.ancestry import Ancestry
from leakcheck.observer.sightings import LostValues, Sighting
from leakcheck.observer.strands import Unwinder
from leakcheck.observer.trainings import Training

MOST_TABLES = 20
_FEW_CLASSES = 50
Attach = Callable[[str, pd.DataFrame], Path]


def observed_source(key: Hashable, place: Place, opaque: bool = False) -> Source:
    return Source(key, Public("the observed rows"), place, reader=OBSERVED, opaque=opaque)


class _NoTable(Exception):
    """The message says why."""


class ModelTables:
    def __init__(self, ancestry: Ancestry, unwinder: Unwinder, attach: Attach) -> None:
        self._ancestry, self._unwinder, self._attach = ancestry, unwinder, attach
        self._sources: dict[object, Source] = {}
        self._made: dict[object, tuple[Source, str]] = {}
        self.columns: dict[Path, list[str]] = {}
        self.oversampled: set[Path] = set()
        self.skipped: list[Skipped] = []

    def of(
        self, training: Training, is_beside: Callable[[Sighting, Sighting], bool]
    ) -> tuple[dict[Sighting, Source], str | None]:
        """The sources of the training rows and of held-out rows that lie apart; the label."""
        train = training.rows
        assert train
        tests = {test.rows: test.truth for test in training.examinations if test.truth}
        given = dict.fromkeys(test.rows for test in training.examinations)
        apart = [rows for rows in given if not is_beside(train, rows)]
        ours = {rows: truth for rows, truth in tests.items() if rows not in apart}
        groups = [ours | {train: training.labels}, *({rows: tests.get(rows)} for rows in apart)]
        sources, label = {}, None
        for first, group in zip((train, *apart), groups, strict=True):
            place = self._first_place(first)
            sources[first] = observed_source(first, place)
            try:
                if first is train or (label and group[first]):
                    key = self._key(training, group)
                    if key not in self._made:
                        frame, label = self._pooled(training, group, label)
                        self._made[key] = self._source(frame, place), label
                    sources[first], label = self._made[key]
            except (_NoTable, LostValues) as error:
                why = str(error) or "they were too large to copy, and have since been changed"
                self._skip(training, why)
        return sources, label

    def _key(self, training: Training, group: dict[Sighting, Sighting | None]) -> object:
        """Equal for the folds of one table, so that it is put together once."""
        strands = (
            each for rows in group for each in self._unwinder.inputs_of(training.fitting, rows)
        )
        sums = (
            np.sum([each.hashes.sum() for each in group.values() if each]),
            sum(int(self._ancestry[rows].ids.sum()) for rows in group),
        )
        return frozenset((each.root, each.columns) for each in strands), *sums

    def _skip(self, training: Training, why: str) -> None:
        if not training.fitting.is_network or (training.rows and training.rows.is_flat):
            reason = f"the columns that reach this model were not checked: {why}"
            self.skipped.append(Skipped("data", training.fitting.site.place, reason))

    def _first_place(self, table: Sighting) -> Place:
        strands = self._unwinder.strands(table)
        return self._ancestry[strands[0].root if strands else table].site.place

    def _pooled(
        self, training: Training, group: dict[Sighting, Sighting | None], label: str | None
    ) -> tuple[pd.DataFrame, str]:
        """Each row once, in the order in which the run first had them."""
        frames = []
        for rows, labels in reversed(group.items()):
            strands = self._unwinder.inputs_of(training.fitting, rows)
            if not labels or not any(strand.root.is_flat for strand in strands):
                raise _NoTable("they are too many, or they are no table's")
            if (truth := self._truth(training, rows, labels)) is None:
                raise _NoTable("it has several labels")
            frame = self._unwinder.frame(strands)
            truth, features = truth.iloc[frame.index], self._unwinder.raw_columns(strands)
            label = label or _label_name(frame, truth, labels, set(features))
            frame[label] = truth.array
            frames.append(frame.set_axis(np.abs(self._ancestry[rows].ids[frame.index])))
        pooled = pd.concat(frames, join="inner") if frames[1:] else frames[0]
        order = np.unique(pooled.index, return_index=True)[1]
        assert label
        return pooled.iloc[order].reset_index(drop=True), label

    @staticmethod
    def _truth(training: Training, rows: Sighting, labels: Sighting) -> pd.Series | None:
        """On the scale that the model learns."""
        frame = cell_hashes.as_frame(labels.values())
        if len(frame) != len(rows):
            return None
        if labels.width > 1:
            is_one_hot = frame.isin((0, 1)).all(axis=None) and (frame.sum(axis=1) == 1).all()
            return pd.Series(frame.to_numpy().argmax(axis=1)) if is_one_hot else None
        scorings = (t.scoring for t in training.examinations if t.truth is labels and t.scoring)
        scoring = next(scorings, None) if labels is not training.labels else None
        return pd.Series(scoring.reading.unscale(frame.iloc[:, 0])) if scoring else frame.iloc[:, 0]

    def _source(self, frame: pd.DataFrame, place: Place) -> Source:
        key = tuple(frame.columns), hash(cell_hashes.row_hashes(frame).tobytes())
        if key not in self._sources:
            if len(self._sources) >= MOST_TABLES:
                raise _NoTable(f"only the first {MOST_TABLES} tables of a run are")
            name = gate.numbered(Public("observed table"), len(self._sources) + 1)
            path = self._attach(name, _storable(frame))
            self.columns[path] = list(frame.columns)
            if _is_oversampled(frame):
                self.oversampled.add(path)
            source = Source(path, name, place, path, OBSERVED, shown_path=path)
            self._sources[key] = source
        return self._sources[key]


def _is_oversampled(frame: pd.DataFrame) -> bool:
    """Whether many rows repeat, though some column's values alone nearly tell the rows apart."""
    is_first = ~pd.Index(cell_hashes.row_hashes(frame)).duplicated()
    return bool(is_first.mean() < 0.95 and frame[is_first].nunique().max() > 0.3 * is_first.sum())


def _label_name(frame: pd.DataFrame, truth: pd.Series, labels: Sighting, features: set[str]) -> str:
    """The caller's own column for the label is replaced, since it would look like a leak."""
    head = truth.iloc[:2000].reset_index(drop=True)
    for name in frame.columns:
        if name not in features and _is_recoding(frame[name].iloc[:2000], head):
            return str(name)
    name = labels.names[0] if labels.names and labels.width == 1 else "label"
    is_other = name in features and not _is_recoding(frame[name].iloc[:2000], head)
    return f"{name} (the label)" if is_other else name


def _is_recoding(column: pd.Series, label: pd.Series) -> bool:
    try:
        ours, theirs = (pd.factorize(each, sort=True)[0] for each in (column, label))
    except TypeError:
        return False
    if theirs.max() < _FEW_CLASSES:
        return np.array_equal(pd.factorize(ours)[0], pd.factorize(theirs)[0])
    return np.array_equal(ours, theirs)


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow refuses a column that mixes kinds of values, and pandas' sparse ones."""
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.SparseDtype):
            frame[name] = frame[name].sparse.to_dense()
        elif dtype == "object" or isinstance(dtype, pd.CategoricalDtype):
            column = frame[name].astype(object).infer_objects()
            frame[name] = (
                column.map(str, na_action="ignore") if column.dtype == "object" else column
            )
    return frame
