"""Apply the code's fitted steps to the features, each fitted on the rows that the fold says."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leakcheck.facts.records import Step, StepKind
from leakcheck.replay import limits
from leakcheck.replay.concrete_rows import Array, ConcreteRows
from leakcheck.replay.feature_values import Feature, plain_array
from leakcheck.replay.rebuilding import Builder, Unbuildable
from leakcheck.replay.replay_data import ReplayData

MAX_LEVELS = 300
FIT_ERRORS = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RuntimeError)
_INDICATORS = ("get_dummies", "to_dummies", "OneHotEncoder", "LabelBinarizer")
_CODES = ("codes", "factorize", *_INDICATORS)
Piece = Any  # what one feature has become: arrays by name, or a sparse matrix
Block = Any  # a DataFrame or a sparse matrix, with a row for each row of the table


class Preparer:
    """`applied` gathers the steps that could be rebuilt."""

    def __init__(self, data: ReplayData) -> None:
        self._data = data
        self.applied: set[Step] = set()
        self.work = 0.0

    def matrix(self, features: Sequence[Feature], fitted_on: Mapping[Step, Array]) -> Block:
        pieces: dict[str, Piece] = {f.name: {f.name: f.values} for f in features}
        waiting = {f.name: list(f.column.steps) for f in features if f.column.steps}
        one_hot = {feature.name for feature in features if feature.column.one_hot}
        while step := _next_step(waiting):
            names = [name for name, steps in waiting.items() if steps and steps[0] == step]
            for name in names:
                waiting[name].pop(0)
            if step.kind is StepKind.CODER or step.call.short_name in _CODES:
                spreads = step.call.short_name in _INDICATORS
                for name in names:
                    # pandas puts the indicator columns last.
                    piece = pieces.pop(name) if spreads and name in one_hot else pieces[name]
                    pieces[name] = _indicators(piece, step) if spreads else _codes(piece)
                continue
            try:
                pieces |= self._apply(step, {name: pieces[name] for name in names}, fitted_on[step])
                self.applied.add(step)
            except (Unbuildable, *FIT_ERRORS):
                note = f"`{step.call.short_name}` at line {step.place.line} is left out"
                self._data.notes[note] = None
        return _side_by_side(list(pieces.values()), len(self._data.frame))

    def _apply(self, step: Step, pieces: dict[str, Piece], ids: Array) -> dict[str, Piece]:
        data = self._data
        is_supervised = step.sees_labels or step.kind is StepKind.SELECTOR
        ids = ids[data.labelled[ids]] if is_supervised else ids
        label = data.label[ids]
        if step.kind is StepKind.SELECTOR and (keeps := step.keeps):
            table = filled(coded(_side_by_side(list(pieces.values()), len(data.frame))))
            kept = self._ranked(step, table.iloc[ids], label, keeps)
            return {name: {c: p[c] for c in p if c in kept} for name, p in pieces.items()}
        if not step.call.name.startswith("sklearn."):
            if step.kind is StepKind.SELECTOR or any(map(sparse.issparse, pieces.values())):
                raise Unbuildable
            return {
                name: {
                    c: plain_array(_statistic(step, pd.Series(p[c]), ids, pd.Series(label)))
                    for c in p
                }
                for name, p in pieces.items()
            }
        table = _side_by_side(list(pieces.values()), len(data.frame))
        text = text_columns(table)
        result = self._transformed(step, table, ids)
        first = next(iter(pieces))
        if sparse.issparse(result):
            return {name: {} for name in pieces} | {first: result}
        columns = [
            plain_array(pd.Series(c).infer_objects()) if c.dtype != float else c for c in result.T
        ]
        keeps_columns = step.kind in (StepKind.SCALER, StepKind.IMPUTER, StepKind.STATELESS)
        if keeps_columns and len(columns) == len(text):
            changed = dict(zip(text, columns, strict=True))
            return {name: {c: changed[c] for c in piece} for name, piece in pieces.items()}
        mixed = {f"{first} {index}": column for index, column in enumerate(columns)}
        return {name: {} for name in pieces} | {first: mixed}

    def _transformed(self, step: Step, table: Block, ids: Array) -> Any:
        data, text = self._data, text_columns(table)
        transformer = Builder(data.notes, data.classifies).build(step.call)
        if step.kind is StepKind.VECTORISER and text and all(text.values()):
            table = table.fillna("")
            table = table.agg(" ".join, axis=1) if len(text) > 1 else table.iloc[:, 0]
        elif step.kind not in (StepKind.IMPUTER, StepKind.ENCODER):
            table = coded(table) if step.kind is StepKind.SCALER else filled(coded(table))
            table = table.to_numpy() if text else table
        width = table.shape[1] if table.ndim > 1 else 1
        limits.check_width(transformer, len(data.frame), width)

        def work() -> float:
            return limits.fit_work(transformer, len(ids), width, 2)

        notes, name = [], step.call.short_name
        if name.startswith("RFE") and work() > limits.STEP_WORK:
            transformer.set_params(step=0.2)
            notes.append(f"`{name}` drops a fifth of the columns at a time")
        while work() > limits.STEP_WORK:
            if len(ids) < limits.MIN_ROWS:
                raise Unbuildable
            ids = ids[::2]
            notes.append(f"`{name}` is fitted on a part of its rows")
        self.work += work()
        result = transformer.fit(rows_of(table, ids), data.label[ids]).transform(table)
        data.notes.update(dict.fromkeys(notes))
        return result

    def _ranked(self, step: Step, table: pd.DataFrame, label: Array, keeps: float) -> set[str]:
        """The columns that a hand-written ranking keeps: the top few, or those over a threshold."""
        if step.call.name in ("corr", "corrwith", "corrcoef"):
            ranks = table.corrwith(pd.Series(label, table.index)).abs()
        elif step.call.name == "var":
            ranks = table.var()
        else:
            model = Builder(self._data.notes, self._data.classifies).build(step.call)
            if limits.fit_work(model, len(table), table.shape[1], 2) > limits.STEP_WORK:
                raise Unbuildable
            model.fit(table, label)
            weights = model.coef_ if hasattr(model, "coef_") else model.feature_importances_
            ranks = pd.Series(np.abs(np.atleast_2d(weights)).sum(axis=0), table.columns)
        return set(
            (ranks.nlargest(keeps) if isinstance(keeps, int) else ranks[ranks > keeps]).index
        )


def _statistic(step: Step, values: pd.Series, ids: Array, label: pd.Series) -> pd.Series:
    name, known = step.call.short_name, values.iloc[ids].reset_index(drop=True)
    if step.sees_labels and step.use != "fill":
        how = name if name in ("median", "sum", "min", "max") else "mean"
        return values.map(label.groupby(known).agg(how)).astype(float).fillna(label.agg(how))
    if name in ("value_counts", "count", "size", "CountEncoder"):
        return values.map(known.value_counts(normalize=True)).astype(float).fillna(0)
    name = name.removeprefix("nan")
    if step.use == "fill" and not step.sees_labels and name in ("mean", "median", "mode", "max"):
        return values.fillna(known.mode().iloc[0] if name == "mode" else known.agg(name))
    if name == "zscore":
        return (values - known.mean()) / (known.std(ddof=0) or 1)
    if step.use == "scale" and name in ("mean", "median", "min"):
        return values - known.agg(name)
    if step.use == "scale" and name in ("std", "max"):
        return values / (known.agg(name) or 1)
    raise Unbuildable


def _next_step(waiting: Mapping[str, list[Step]]) -> Step | None:
    """A step for which no column still has an earlier one."""
    firsts = dict.fromkeys(steps[0] for steps in waiting.values() if steps)
    later = {step for steps in waiting.values() for step in steps[1:]}
    return next((step for step in firsts if step not in later), next(iter(firsts), None))


def is_composite(estimator: Any) -> bool:
    """Whether it may hold steps of its own that take text or missing values."""
    inner = getattr(estimator, "estimator", None)
    is_searched = type(estimator).__name__ == "GridSearchCV" and is_composite(inner)
    return is_searched or hasattr(estimator, "steps") or hasattr(estimator, "transformers")


def _indicators(piece: Piece, step: Step) -> Piece:
    """One column for each of the commonest values."""
    if sparse.issparse(piece) or len(piece) != 1:
        return piece
    ((name, values),) = piece.items()
    codes = pd.factorize(values, sort=True)[0]
    counts = np.bincount(codes[codes >= 0])
    most = min(MAX_LEVELS, limits.MAX_CELLS // 4 // len(values))
    common = np.sort(np.argsort(-counts, kind="stable")[:most])
    options = step.call.kwargs
    drops_first = options.get("drop_first") is True or options.get("drop") == "first"
    return {f"{name} {code}": (codes == code).astype(float) for code in common[drops_first:]}


def _codes(piece: Piece) -> Piece:
    if sparse.issparse(piece):
        return piece
    return {name: pd.factorize(piece[name], sort=True)[0].astype(float) for name in piece}


def _side_by_side(pieces: Sequence[Piece], rows: int) -> Block:
    matrices = [piece for piece in pieces if sparse.issparse(piece)]
    columns = {name: p[name] for p in pieces if not sparse.issparse(p) for name in p}
    if rows * len(columns) > 3 * limits.MAX_CELLS:
        raise limits.Unmeasurable("it has too many features to train on")
    if not columns:
        return sparse.hstack(matrices).tocsr() if matrices else pd.DataFrame({"": np.zeros(rows)})
    if all(values.dtype == float for values in columns.values()):
        table = pd.DataFrame(np.array(list(columns.values())).T, columns=list(columns))
    else:
        table = pd.DataFrame({name: pd.Series(v, dtype=v.dtype) for name, v in columns.items()})
    if matrices:
        return sparse.hstack([sparse.csr_matrix(filled(coded(table))), *matrices]).tocsr()
    return table


def text_columns(block: Block) -> dict[str, bool]:
    """Whether each column holds text. A sparse matrix has no named columns."""
    if sparse.issparse(block):
        return {}
    return {name: dtype.kind == "O" for name, dtype in block.dtypes.items()}


def coded(block: Block) -> Block:
    """Text becomes its position among the sorted values."""
    text = [name for name, is_text in text_columns(block).items() if is_text]
    codes = {name: pd.factorize(block[name], sort=True)[0].astype(float) for name in text}
    return block.assign(**codes) if codes else block


def filled(block: Block) -> Block:
    if sparse.issparse(block) or not block.isna().any(axis=None):
        return block
    return block.fillna(block.median()).fillna(0)


def rows_of(block: Block, ids: Array) -> Block:
    return block.iloc[ids] if hasattr(block, "iloc") else block[ids]


def values_at(block: Block, chosen: ConcreteRows) -> Block:
    """The rows, with numbers blended where a row lies between two."""
    rows = rows_of(block, chosen.ids)
    if not chosen.blend.any():
        return rows
    mates = rows_of(block, chosen.mates)
    if sparse.issparse(block):
        return (rows + sparse.diags(chosen.blend) @ (mates - rows)).tocsr()
    if isinstance(block, np.ndarray):
        return rows + chosen.blend[:, None] * np.nan_to_num(mates - rows)
    if block.ndim == 1:
        return rows
    numbers = [name for name, is_text in text_columns(block).items() if not is_text]
    start, end = rows[numbers].to_numpy(), mates[numbers].to_numpy()
    rows = rows.reset_index(drop=True)
    rows[numbers] = start + chosen.blend[:, None] * np.nan_to_num(end - start)
    return rows
