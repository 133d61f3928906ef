"""Make an observed table again, with columns blanked or with steps fitted on the training rows."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from leakcheck.observer import cell_hashes
from leakcheck.observer.ancestry import Ancestry, Link
from leakcheck.observer.cell_hashes import Matrix
from leakcheck.observer.containment import harmless_clone
from leakcheck.observer.happenings import Applying, Fitting, Resampling
from leakcheck.observer.interception import Foreign
from leakcheck.observer.sightings import Sighting
from leakcheck.observer.strands import Cell
from leakcheck.replay.limits import Unmeasurable

_TANGLED = "the code changes the step's output in a way that cannot be repeated"


class Remaker:
    """For one training set. `own_steps` are those on the way to it."""

    def __init__(
        self,
        ancestry: Ancestry,
        train: Sighting,
        own_steps: Collection[Fitting],
        blanks: Collection[Cell],
        refits: Collection[Fitting],
    ) -> None:
        self._ancestry, self._train, self._own_steps = ancestry, train, own_steps
        self._blanks, self._refits = blanks, refits
        self._changed, self._step = cache(self._changed_table), cache(self._changed_step)

    def table(self, table: Sighting) -> Matrix:
        changed = self._changed(table)
        return table.values() if changed is None else changed

    def _changed_table(self, table: Sighting) -> Matrix | None:
        origin = self._ancestry[table]
        maker = origin.maker
        if maker and maker.inputs:
            return self._made(maker, maker.inputs, table)
        changed = None
        for link in origin.links:
            if (parent := self._changed(link.parent)) is not None:
                changed = _laid_over(table, changed, link, parent)
        if blanks := [column for root, column in self._blanks if root is table]:
            values = table.values() if changed is None else changed
            first = cell_hashes.as_frame(values).iloc[:, blanks].notna().to_numpy().argmax(axis=0)
            constant = (np.full(len(table), row) for row in first)
            filled = {
                k: _column(values, k).take(at) for k, at in zip(blanks, constant, strict=True)
            }
            changed = _with_columns(values, filled)
        return changed

    def _made(
        self, maker: Applying | Resampling, inputs: Sighting, table: Sighting
    ) -> Matrix | None:
        step = self._step(maker.fitting) if isinstance(maker, Applying) and maker.fitting else None
        if step is None and self._changed(inputs) is None:
            return None
        given = self.table(inputs).copy()
        if isinstance(maker, Applying):
            if not maker.fitting:
                raise Unmeasurable("one of its steps was fitted out of sight")
            return cell_hashes.as_matrix((step or maker.fitting.fitted).transform(given))
        assert maker.labels and maker.output_labels
        output, labels = harmless_clone(maker.blank).fit_resample(given, maker.labels.values())
        if not np.array_equal(labels, maker.output_labels.values()):
            raise Unmeasurable("its resampling gives other rows once the fault is corrected")
        return cell_hashes.as_matrix(output)

    def _changed_step(self, fitting: Fitting) -> Foreign:
        inputs = fitting.inputs
        if inputs is None or (fitting not in self._refits and self._changed(inputs) is None):
            return None
        rows = np.arange(len(inputs))
        if fitting in self._refits:
            rows = np.flatnonzero(
                np.isin(self._ancestry[inputs].ids, self._ancestry[self._train].ids)
            )
            if not len(rows):
                twin = self._counterpart(fitting)
                return self._step(twin) or twin.fitted
        tables = [self.table(inputs), *([fitting.labels.values()] if fitting.labels else [])]
        given = (cell_hashes.rows_of(each, rows) for each in tables)
        return harmless_clone(fitting.blank).fit(*given, **fitting.options)

    def _counterpart(self, fitting: Fitting) -> Fitting:
        """The step that does for the training rows what this one does for the held-out rows."""

        def shape(each: Fitting) -> object:
            return each.name, each.inputs and (each.inputs.width, each.inputs.names)

        alike = [each for each in self._own_steps if shape(each) == shape(fitting)]
        if len(alike) != 1:
            raise Unmeasurable("no one step does the same for the training rows")
        return alike[0]


def _column(matrix: Matrix, column: int) -> Foreign:
    return cell_hashes.as_frame(matrix).iloc[:, column].array


def _laid_over(table: Sighting, changed: Matrix | None, link: Link, parent: Matrix) -> Matrix:
    """The table, with the cells that it took from a parent which is now another."""
    if link.is_partial:
        raise Unmeasurable(_TANGLED)
    parent = parent if link.rows is None else cell_hashes.rows_of(parent, link.rows)
    old = table.values() if changed is None else changed
    is_same_width = cell_hashes.width_of(parent) == link.parent.width
    columns = link.columns
    if columns is None and is_same_width and table.names and not hasattr(parent, "columns"):
        columns = {k: k for k in range(table.width)}
    if columns is None:
        if not isinstance(old, np.ndarray):
            return parent
        dense = parent.toarray() if sparse.issparse(parent) else np.asarray(parent)
        return dense.reshape(old.shape) if is_same_width else dense
    if cell_hashes.width_of(old) != table.width:
        raise Unmeasurable(_TANGLED)
    is_all = set(np.flatnonzero(link.parent.column_hashes)) <= set(columns.values())
    if sparse.issparse(old) and is_all:
        others = np.setdiff1d(np.arange(table.width), list(columns))
        return sparse.hstack([sparse.csr_matrix(parent), old[:, others]], format="csr")
    if is_same_width:
        return _with_columns(
            old, {ours: _column(parent, theirs) for ours, theirs in columns.items()}
        )
    if not is_all:
        raise Unmeasurable(_TANGLED)
    others = np.setdiff1d(np.arange(table.width), list(columns))
    return np.hstack([cell_hashes.as_frame(parent), cell_hashes.as_frame(old).iloc[:, others]])


def _with_columns(matrix: Matrix, columns: dict[int, Foreign]) -> Matrix:
    frame = cell_hashes.as_frame(matrix).copy()
    for position, values in columns.items():
        frame.isetitem(position, values)
    if isinstance(matrix, pd.DataFrame | pd.Series):
        return frame if matrix.ndim == 2 else frame.iloc[:, 0]
    return (
        type(matrix)(frame) if sparse.issparse(matrix) else frame.to_numpy().reshape(matrix.shape)
    )
