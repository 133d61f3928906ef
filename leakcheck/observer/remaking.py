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
        parents = [(link, self._changed(link.parent)) for link in origin.links]
        changed = _laid_over(table, [pair for pair in parents if pair[1] is not None])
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


def _laid_over(table: Sighting, parents: list[tuple[Link, Matrix]]) -> Matrix | None:
    """The table, with the cells that it took from parents which have changed. None if none has."""
    if any(link.is_partial for link, _ in parents):
        raise Unmeasurable(_TANGLED)
    if not parents:
        return None
    old = table.values()
    replaced: dict[int, Foreign] = {}
    blocks: list[Matrix] = []  # each is all of a parent, which may have another width now
    kept = np.ones(table.width, bool)
    for link, whole in parents:
        parent = whole if link.rows is None else cell_hashes.rows_of(whole, link.rows)
        is_same_width = cell_hashes.width_of(parent) == link.parent.width
        is_renamed = is_same_width and table.names and not hasattr(parent, "columns")
        if link.columns is None and not is_renamed:
            return _in_form_of(old, parent, is_same_width)
        columns = link.columns or {k: k for k in range(table.width)}
        if is_same_width and link.parent.is_flat:
            frame = cell_hashes.as_frame(parent)
            replaced |= {ours: frame.iloc[:, theirs].array for ours, theirs in columns.items()}
        elif len(columns) == link.parent.width:
            blocks.append(parent)
            kept[list(columns)] = False
        else:
            raise Unmeasurable(_TANGLED)
    made = _with_columns(old, replaced) if replaced else old
    if not blocks:
        return None if np.array_equal(cell_hashes.row_hashes(made), table.hashes) else made
    blocks.append(cell_hashes.columns_of(made, np.flatnonzero(kept)))
    if sparse.issparse(old):
        return sparse.hstack(
            [sparse.csr_matrix(each, dtype=float) for each in blocks], format="csr"
        )
    return np.hstack([cell_hashes.as_frame(each) for each in blocks])


def _in_form_of(old: Matrix, new: Matrix, is_same_width: bool) -> Matrix:
    if not isinstance(old, np.ndarray):
        return new
    dense = new.toarray() if sparse.issparse(new) else np.asarray(new)
    return dense.reshape(old.shape) if is_same_width else dense


def _with_columns(matrix: Matrix, columns: dict[int, Foreign]) -> Matrix:
    if sparse.issparse(matrix):
        order = np.arange(matrix.shape[1])
        order[list(columns)] = len(order) + np.arange(len(columns))
        new = np.column_stack([np.asarray(each, float) for each in columns.values()])
        return sparse.hstack([matrix, sparse.csr_matrix(new)], format="csr")[:, order]
    frame = cell_hashes.as_frame(matrix).copy()
    for position, values in columns.items():
        frame.isetitem(position, values)
    if isinstance(matrix, pd.DataFrame | pd.Series):
        return frame if matrix.ndim == 2 else frame.iloc[:, 0]
    return frame.to_numpy().reshape(matrix.shape)
