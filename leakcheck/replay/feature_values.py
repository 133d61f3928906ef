"""The values of a model's features before any fitted step, with the faulty ones corrected."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.facts.records import Column, Features
from leakcheck.facts.terms import Formula
from leakcheck.replay.concrete_rows import Array
from leakcheck.replay.corrections import Change, Correction, Plan
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.replay_data import ReplayData, formula_of, is_ordered, subformulas

MAX_NAMED = 5


class Feature(NamedTuple):
    name: str
    column: Column
    values: Array  # floats, or objects for text


def is_touched(column: Column, correction: Correction) -> bool:
    if correction.change is Change.DROP_FEATURE:
        return column.name == correction.subject
    formula = formula_of(column)
    sources = {column.origin, *(formula.columns if formula else ())}
    return correction.change is Change.DROP_SOURCE and correction.subject in sources


def features_of(
    features: Features, data: ReplayData, plan: Plan, label: Column | None
) -> list[Feature]:
    columns = data.columns(features)
    found, lost = [], []
    for index, column in enumerate(columns):
        name = column.name or f"column {index}"
        formula = formula_of(column)
        changes = {correction.change for correction in plan if is_touched(column, correction)}
        fills_back = column.future is not None and "fill" in column.future.what
        if changes and (Change.DROP_SOURCE in changes or not (is_ordered(formula) or fills_back)):
            continue
        if changes and formula and not fills_back:
            formula = _past_only(formula, label)
            data.notes[f"`{name}` is corrected to use earlier rows only"] = None
        if (values := data.values(formula)) is None:
            lost.append(name)
            continue
        if fills_back:
            ordered = values.iloc[data.order]
            values = (ordered.ffill() if changes else ordered.bfill()).reindex(values.index)
        found.append(Feature(name, column, plain_array(_typed(values, column))))
    if 2 * len(lost) > len(columns) or not columns:
        raise Unmeasurable("most of its features are computed in ways that cannot be rebuilt")
    if lost:
        more = f" and {len(lost) - MAX_NAMED} more" if len(lost) > MAX_NAMED else ""
        names = ", ".join(f"`{name}`" for name in lost[:MAX_NAMED])
        data.notes[f"left out, as it cannot be rebuilt: {names}{more}"] = None
    return list({feature.name: feature for feature in found}.values())


def _past_only(formula: Formula, label: Column | None) -> Formula:
    """Shifts point back, windows trail, and what still holds the row's own label moves back."""
    turned = _turned(formula)
    own = formula_of(label) if label else None
    if own and not is_ordered(own) and own.columns & _same_row(turned):
        return Formula("shift", (turned, 1))
    return turned


def _turned(formula: Formula) -> Formula:
    args = tuple(_turned(arg) if isinstance(arg, Formula) else arg for arg in formula.args)
    if formula.op in ("shift", "diff", "pct_change") and isinstance(args[1], int):
        args = (args[0], abs(args[1]))
    elif formula.op == "rolling":
        args = (*args[:3], False)
    return Formula(formula.op, args)


def _same_row(formula: Formula) -> frozenset[str]:
    if formula.op == "shift" and formula.args[1]:
        return frozenset()
    if not any(part.op == "shift" for part in subformulas(formula)):
        return formula.columns
    return frozenset().union(*(_same_row(a) for a in formula.args if isinstance(a, Formula)))


def plain_array(values: pd.Series) -> Array:
    """Finite floats or objects, with NaN for what is missing."""
    if pd.api.types.is_numeric_dtype(values):
        numbers = values.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    return np.where(values.notna(), values.astype(str).to_numpy(object), np.nan)


def _typed(values: pd.Series, column: Column) -> pd.Series:
    if values.dtype.kind in "iuf":
        return values
    if values.dtype == object:
        values = values.infer_objects()
    if values.dtype.kind in "Mm":
        return ((values - values.min()).dt.total_seconds() / 86_400).astype(float)
    is_cast = column.dtype in ("int", "float") and not column.steps and not column.one_hot
    if is_cast or pd.api.types.infer_dtype(values) == "boolean":
        numbers = pd.to_numeric(values, errors="coerce")
        return numbers if numbers.notna().any() else values
    return values
