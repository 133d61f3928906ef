"""Apply the code's fitted steps to the features, each fitted on the rows that the fold says."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leakcheck.flow.facts import Step, StepKind
from leakcheck.recompute.replaying import limits
from leakcheck.recompute.replaying.columns import Feature
from leakcheck.recompute.replaying.estimators import Builder, Unbuildable
from leakcheck.recompute.replaying.material import Material
from leakcheck.recompute.replaying.picks import Array, Picks

MAX_LEVELS = 300
FIT_ERRORS = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RuntimeError)
Block = Any  # a DataFrame or a sparse matrix, with a row for each row of the table


class Preparer:
    """`applied` gathers the steps that could be rebuilt."""

    def __init__(self, material: Material) -> None:
        self._material = material
        self.applied: set[Step] = set()

    def matrix(self, features: Sequence[Feature], fitted_on: Mapping[Step, Array]) -> Block:
        blocks = {feature.name: feature.values.to_frame(feature.name) for feature in features}
        waiting = {feature.name: list(feature.column.steps) for feature in features}
        one_hot = [feature.name for feature in features if feature.column.one_hot]
        while step := _next_step(waiting):
            names = [name for name, steps in waiting.items() if steps and steps[0] is step]
            for name in names:
                waiting[name].pop(0)
            if step.kind is StepKind.CODER:
                for name in names:
                    spreads = name in one_hot or "OneHot" in step.call.name
                    blocks[name] = (
                        _indicators(blocks[name], step) if spreads else coded(blocks[name])
                    )
                continue
            if step.kind in (StepKind.SCALER, StepKind.SELECTOR, StepKind.REDUCER):
                blocks |= {name: _indicators(blocks[name]) for name in names if name in one_hot}
            try:
                blocks |= self._apply(step, {name: blocks[name] for name in names}, fitted_on[step])
                self.applied.add(step)
            except (Unbuildable, *FIT_ERRORS):
                note = f"`{step.call.short_name}` at line {step.place.line} is left out"
                self._material.notes[note] = None
        # pandas puts the indicator columns last.
        last = [_indicators(blocks.pop(name)) for name in one_hot]
        return _side_by_side([*blocks.values(), *last], len(self._material.frame))

    def _apply(self, step: Step, blocks: dict[str, Block], ids: Array) -> dict[str, Block]:
        material = self._material
        ids = ids[material.labelled[ids]] if step.sees_labels else ids
        if not step.call.name.startswith("sklearn."):
            return self._by_hand(step, blocks, ids)
        table = _side_by_side(list(blocks.values()), len(material.frame))
        text = text_columns(table)
        builder = Builder(material.notes, material.classifies, list(text), text)
        transformer = builder.build(step.call)
        if step.kind is StepKind.VECTORISER and text and all(text.values()):
            table = table.fillna("").agg(" ".join, axis=1) if len(text) > 1 else table.iloc[:, 0]
            table = table.fillna("")
        elif step.kind not in (StepKind.IMPUTER, StepKind.ENCODER) and not is_composite(
            transformer
        ):
            table = coded(table) if step.kind is StepKind.SCALER else filled(coded(table))
        width = table.shape[1] if table.ndim > 1 else 1
        limits.check_width(transformer, len(material.frame), width)
        while len(ids) > limits.MIN_ROWS and limits.fit_work(transformer, len(ids), width, 2) > 2:
            ids = ids[::2]
            material.notes[f"`{step.call.short_name}` is fitted on a part of its rows"] = None
        result = transformer.fit(rows_of(table, ids), material.label[ids]).transform(table)
        first = next(iter(blocks))
        if not sparse.issparse(result):
            result = pd.DataFrame(result).infer_objects()
            keeps_columns = step.kind in (StepKind.SCALER, StepKind.IMPUTER, StepKind.STATELESS)
            if keeps_columns and result.shape[1] == len(text):
                result.columns = list(text)
                return {name: _as_objects(result[block.columns]) for name, block in blocks.items()}
            result = _as_objects(result.add_prefix(f"{first} "))
        return dict.fromkeys(blocks, material.frame[[]]) | {first: result}

    def _by_hand(self, step: Step, blocks: dict[str, Block], ids: Array) -> dict[str, Block]:
        if step.kind is StepKind.SELECTOR or any(map(sparse.issparse, blocks.values())):
            raise Unbuildable
        label = pd.Series(self._material.label[ids], dtype=float)
        return {
            name: pd.DataFrame(
                {c: _statistic(step, block[c], ids, label) for c in block}, block.index
            )
            for name, block in blocks.items()
        }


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


def _as_objects(table: pd.DataFrame) -> pd.DataFrame:
    is_number = pd.api.types.is_numeric_dtype
    kinds = {name: float if is_number(kind) else object for name, kind in table.dtypes.items()}
    return table if table.dtypes.eq(np.dtype(float)).all() else table.astype(kinds)


def _indicators(block: Block, step: Step | None = None) -> Block:
    """One column for each of the commonest values. A block that has them already is kept."""
    if sparse.issparse(block) or block.shape[1] != 1:
        return block
    values = block.iloc[:, 0]
    common = values.value_counts().index[: min(MAX_LEVELS, limits.MAX_CELLS // 4 // len(values))]
    spread = pd.get_dummies(values.where(values.isin(common)), dtype=float)
    spread.columns = [f"{values.name} {index}" for index in range(spread.shape[1])]
    options = step.call.kwargs if step else {}
    drops = options.get("drop_first") is True or options.get("drop") == "first"
    return spread.iloc[:, 1:] if drops and spread.shape[1] > 2 else spread


def _side_by_side(blocks: Sequence[Block], rows: int) -> Block:
    blocks = [block for block in blocks if block.shape[1]]
    if not blocks:
        return pd.DataFrame({"nothing": np.zeros(rows)})
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack([sparse.csr_matrix(filled(coded(block))) for block in blocks]).tocsr()
    if rows * sum(block.shape[1] for block in blocks) > 3 * limits.MAX_CELLS:
        raise limits.Unmeasurable("it has too many features to train on")
    return pd.concat(blocks, axis=1)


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
    return block[ids] if sparse.issparse(block) else block.iloc[ids]


def picked(block: Block, picks: Picks) -> Block:
    """The rows, with numbers blended where a row lies between two."""
    rows = rows_of(block, picks.ids)
    if not picks.blend.any():
        return rows
    mates = rows_of(block, picks.mates)
    if sparse.issparse(block):
        return (rows + sparse.diags(picks.blend) @ (mates - rows)).tocsr()
    numbers = [name for name, is_text in text_columns(block).items() if not is_text]
    start, end = rows[numbers].to_numpy(), mates[numbers].to_numpy()
    rows = rows.reset_index(drop=True)
    rows[numbers] = start + picks.blend[:, None] * np.nan_to_num(end - start)
    return rows
