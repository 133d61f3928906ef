"""What a transformer learns, and which columns it uses. Where nothing says, it is tried out."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from sklearn.pipeline import Pipeline

from leakcheck.facts.records import StepKind
from leakcheck.flow.running.handlers import declaration_of
from leakcheck.flow.state.declarations import Declaration
from leakcheck.observer import cell_hashes
from leakcheck.observer.cell_hashes import Matrix
from leakcheck.observer.containment import harmless_clone, members
from leakcheck.observer.estimator_calls import dotted
from leakcheck.observer.happenings import Fitting
from leakcheck.observer.interception import Foreign
from leakcheck.observer.sightings import Sighting

_FITTED_ROWS = 5_000
_PROBED_ROWS = 200
_PROBED_COLUMNS = 300
_RECODINGS = (StepKind.CODER, StepKind.STATELESS)


def declared(estimator: Foreign) -> Declaration:
    return declaration_of(dotted(estimator))


def kind_of_step(fitting: Fitting) -> tuple[StepKind | None, bool]:
    """None if it is not known whether it learns. And whether it learns from the labels."""
    parts = [
        declared(each)
        for each in members(fitting.fitted)
        if not {"steps", "transformers", "transformer_list"} & vars(each).keys()
    ]
    kinds = [each.step for each in parts if each.step]
    kind = next((k for k in kinds if k not in _RECODINGS), min(kinds, default=StepKind.STATELESS))
    sees_labels = bool(fitting.labels) and any(each.supervised for each in parts)
    is_declared = len(kinds) == len(parts)
    if is_declared and not any(each.stateless_if for each in parts):
        return kind, sees_labels
    with suppress(Exception):  # the user's step may refuse anything
        inputs, labels = _head(fitting, _FITTED_ROWS)
        rows = np.arange(inputs.shape[0])

        def output(of_inputs: Foreign, of_labels: Foreign) -> bytes:
            given = () if labels is None else (cell_hashes.rows_of(labels, of_labels),)
            step = harmless_clone(fitting.blank).fit(cell_hashes.rows_of(inputs, of_inputs), *given)
            return _digest(step.transform(inputs.copy()))

        whole = output(rows, rows)
        if whole == output(rows, rows):  # else it is random, and the trial would show nothing
            if labels is not None and whole != output(rows, np.roll(rows, len(rows) // 3 + 1)):
                return StepKind.ENCODER if kind in _RECODINGS else kind, True
            few = (rows[start : start + max(2, len(rows) // 20)] for start in (0, len(rows) // 2))
            if all(whole == output(each, each) for each in few):
                return StepKind.STATELESS, False
            if not is_declared and kind is StepKind.STATELESS:
                return StepKind.CODER if _only_codes(fitting, inputs) else StepKind.STATISTIC, False
    return kind if is_declared or kind not in _RECODINGS else None, sees_labels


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
        step = harmless_clone(Pipeline(head)).fit(*_head(fitting, _FITTED_ROWS))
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
