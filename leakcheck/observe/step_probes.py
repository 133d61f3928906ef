"""What a transformer learns, and which columns it uses. Where nothing says, it is tried out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from leakcheck.facts.records import StepKind
from leakcheck.flow.running.handlers import declaration_of
from leakcheck.flow.state.declarations import Declaration
from leakcheck.observe import cell_hashes
from leakcheck.observe.cell_hashes import Matrix
from leakcheck.observe.estimator_calls import dotted
from leakcheck.observe.happenings import Fitting
from leakcheck.observe.interception import Foreign
from leakcheck.observe.sightings import Sighting

_FITTED_ROWS = 5_000
_PROBED_ROWS = 200
_PROBED_COLUMNS = 300
_RECODINGS = (StepKind.CODER, StepKind.STATELESS)


def members(estimator: Foreign) -> Iterator[Foreign]:
    """It, and the estimators inside it."""
    inner = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
    every = (estimator, *inner)
    return (each for each in every if hasattr(each, "fit") and not isinstance(each, type))


def declared(estimator: Foreign) -> Declaration:
    return declaration_of(dotted(estimator))


def kind_of_step(fitting: Fitting) -> tuple[StepKind, bool]:
    """And whether it learns from the labels."""
    parts = [
        declared(each)
        for each in members(fitting.fitted)
        if not {"steps", "transformers", "transformer_list"} & vars(each).keys()
    ]
    kinds = [each.step or StepKind.STATISTIC for each in parts]
    kind = next((k for k in kinds if k not in _RECODINGS), min(kinds, default=StepKind.STATELESS))
    sees_labels = bool(fitting.labels) and any(each.supervised for each in parts)
    if all(each.step and not each.stateless_if for each in parts):
        return kind, sees_labels
    with suppress(Exception):  # then it is what is declared of it, or else nothing
        inputs, labels = _head(fitting, _FITTED_ROWS)
        rows = np.arange(inputs.shape[0])

        def output(of_inputs: Foreign, of_labels: Foreign) -> bytes:
            given = () if labels is None else (cell_hashes.rows_of(labels, of_labels),)
            step = clone(fitting.blank).fit(cell_hashes.rows_of(inputs, of_inputs), *given)
            return _digest(step.transform(inputs.copy()))

        whole = output(rows, rows)
        if whole == output(rows, rows):  # else it is random, and the trial would show nothing
            if labels is not None and whole != output(rows, np.roll(rows, len(rows) // 3 + 1)):
                return kind, True
            few = (rows[start : start + max(2, len(rows) // 20)] for start in (0, len(rows) // 2))
            if all(whole == output(each, each) for each in few):
                return StepKind.STATELESS, False
            is_own = not any(each.step for each in parts)
            return StepKind.CODER if is_own and _only_codes(fitting, inputs) else kind, False
    return kind if any(each.step for each in parts) else StepKind.STATELESS, sees_labels


def _only_codes(fitting: Fitting, inputs: Matrix) -> bool:
    """Whether the user's own step leaves every number as it is, and makes only whole ones."""
    before = cell_hashes.as_frame(inputs).select_dtypes("number")
    after = cell_hashes.as_frame(cell_hashes.as_matrix(fitting.fitted.transform(inputs.copy())))
    known, made = cell_hashes.column_hashes(before), cell_hashes.column_hashes(after)
    new = after.iloc[:, np.flatnonzero(~np.isin(made, known))].to_numpy(float)
    return bool(np.isin(known, made).all() and (new == new.round()).all())


def _head(fitting: Fitting, size: int) -> tuple[Matrix, Matrix | None]:
    """Rows from all through its inputs, with their labels."""
    assert fitting.inputs
    rows = slice(None, None, len(fitting.inputs) // size + 1)
    inputs = cell_hashes.rows_of(fitting.inputs.values(), rows).copy()
    return inputs, cell_hashes.rows_of(fitting.labels.values(), rows) if fitting.labels else None


def _digest(output: Foreign, columns: list[int] | None = None) -> bytes:
    matrix = cell_hashes.as_matrix(output)
    if columns is not None:
        matrix = cell_hashes.columns_of(matrix, columns)
    return cell_hashes.row_hashes(matrix).tobytes()


def used_by_step(step: Foreign, inputs: Sighting, outputs: list[int] | None) -> list[int] | None:
    """The input columns that these of its outputs depend on. None if that cannot be told."""
    if hasattr(step, "get_support"):
        return [int(each) for each in np.flatnonzero(step.get_support())[outputs or slice(None)]]
    if inputs.width == 1 or (outputs is None and declared(step).step):
        return list(range(inputs.width))
    try:
        return _moving_columns(inputs, lambda rows: _digest(step.transform(rows), outputs))
    except Exception:
        return None


def used_by_model(fitting: Fitting) -> list[int] | None:
    """A pipeline may be given columns that it drops, such as an identifier or the label."""
    assert fitting.inputs
    pipeline = next((each for each in members(fitting.blank) if hasattr(each, "steps")), None)
    head = (
        [pair for pair in pipeline.steps[:-1] if hasattr(pair[1], "transform")] if pipeline else []
    )
    if all(declared(step).step and not hasattr(step, "func") for _, step in head):
        return list(range(fitting.inputs.width))
    try:
        step = clone(Pipeline(head)).fit(*_head(fitting, _FITTED_ROWS))
        return _moving_columns(fitting.inputs, lambda rows: _digest(step.transform(rows)))
    except Exception:
        return None


def _moving_columns(inputs: Sighting, outcome: Callable[[Matrix], bytes]) -> list[int] | None:
    if not inputs.is_flat or inputs.width > _PROBED_COLUMNS:
        return None
    whole = inputs.values()
    frame = cell_hashes.as_frame(whole).reset_index(drop=True)
    sample = cell_hashes.rows_of(whole, slice(_PROBED_ROWS))
    usual, moving = outcome(sample.copy()), []
    for index in range(inputs.width):
        others = np.resize(frame.iloc[:, index].drop_duplicates().index[::-1], len(sample))
        changed = sample.copy()
        if isinstance(changed, np.ndarray):
            changed[:, index] = whole[others, index]
        else:
            changed.isetitem(index, whole.iloc[others, index].array)
        if outcome(changed) != usual:
            moving.append(index)
    return moving
