"""Take a faulty feature away, or make it look at earlier rows only."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from leakcheck.data.assembly.cut_offs import CutOff
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Column, Model
from leakcheck.replay import programs
from leakcheck.replay.amendments import BLANK, VARYING
from leakcheck.replay.corrections import Change, Correction, Plan, subjects
from leakcheck.replay.programs import Program, but, then
from leakcheck.replay.training_executor import TrainingExecutor, height

_STEPS_BACK = ("shift()", "diff()", "pct_change()")
_WINDOWS = ("rolling()", "expanding()", "ewm()")
_FILLS_BACK = ("bfill()", "interpolate()")


def corrected(program: Program, plan: Plan, model: Model, executor: TrainingExecutor) -> Program:
    program = _cut_off(program, subjects(plan, Change.CUT_OFF), executor)
    sources = set(subjects(plan, Change.DROP_SOURCE))
    columns = model.features.columns
    dropped = [column for column in columns if not sources.isdisjoint(_sources(column))]
    unlisted = sources.difference(*map(_sources, columns))  # the header was not known
    dropped += (Column(name, name) for name in sorted(unlisted))
    for name in subjects(plan, Change.DROP_FEATURE):
        column = next((each for each in columns if each.name == name), Column(name, name))
        if (turned := _past_only(program, column, model.label)) != program:
            program = turned
            executor.notes[f"`{name}` is corrected to use earlier rows only"] = None
        else:
            dropped.append(column)
    return _without(program, dropped, sources, model, executor) if dropped else program


def _cut_off(program: Program, cuts: Sequence[CutOff], executor: TrainingExecutor) -> Program:
    swaps, steps = {}, program.steps if cuts else []
    for aggregate, grouped, kept, rows in cuts:
        if aggregate not in steps or height(executor.result(grouped).value) != rows:
            raise Refused("its late events cannot be told among the replayed rows")
        swaps[aggregate] = programs.swapped(aggregate, {grouped: then(grouped, recipes.TAKE, kept)})
    return program.swapped(swaps) if cuts else program


def covering(plan: Plan, others: Plan, model: Model) -> Plan:
    """Those of the others that take away every feature that the plan does."""

    def touched(correction: Correction) -> set[str | None]:
        change, subject = correction
        columns = model.features.columns
        if change is Change.DROP_SOURCE:
            return {column.name for column in columns if subject in _sources(column)}
        return {c.name for c in columns if change is Change.DROP_FEATURE and c.name == subject}

    own = {name for correction in plan for name in touched(correction)}
    return frozenset(other for other in others if own and own <= touched(other))


def _sources(column: Column) -> set[Any]:
    formula = column.formula.columns if column.formula else ()
    return {column.name, column.origin, *column.inputs, *formula}


def _without(
    program: Program,
    dropped: Sequence[Column],
    sources: set[str],
    model: Model,
    executor: TrainingExecutor,
) -> Program:
    """They are blanked while they still have names, and left out where the model is given them."""
    others = {column.name for column in model.features.columns if column not in dropped}
    blanks: dict[Recipe, list[Any]] = {}
    unfound = {column.name for column in dropped}
    for steps in _steps_to_features(program, executor):
        for step in steps if unfound else ():
            frame = executor.result(step).value
            for name in frame.columns if isinstance(frame, pd.DataFrame) else ():
                owners = {c.name for c in dropped if name not in others and _is_of(name, c)}
                if owners or name in sources:
                    blanks.setdefault(step, []).append(name)
                    unfound -= owners
    blanked = program.edited(
        lambda old, new: then(new, BLANK, blanks[old]) if old in blanks else None
    )
    before, after = (np.asarray(executor.value(each.labels)) for each in (program, blanked))
    if unfound or (blanks.keys() & set(program.labels.line) and not np.array_equal(before, after)):
        name = min(map(str, unfound or [column.name for column in dropped]))
        raise Refused(f"`{name}` cannot be told from the other columns where the model gets them")
    found = dict.fromkeys(name for step in program.inputs.line for name in blanks.get(step, ()))
    names = blanks.get(program.inputs, list(found))
    program = blanked
    built = (
        step.args[0] for step in recipes.in_order(program.fit.args[:1]) if step.op == recipes.NEW
    )
    if any(name.endswith(("Pipeline", "make_pipeline")) for name in built):
        return program  # its own steps may name the columns
    training = program.inputs

    def narrowed(table: Recipe) -> Recipe:
        return then(table, VARYING, training, names)

    program = program.predicting(narrowed)
    (estimator, _, *labels), options = program.fit.args, dict(program.fit.kwargs)
    if "eval_set" in options:
        options["eval_set"] = [(narrowed(table), truth) for table, truth in options["eval_set"]]
    fit = but(program.fit, args=(estimator, narrowed(training), *labels), kwargs=options)
    return program.swapped({program.fit: fit})


def _is_of(name: Any, column: Column) -> bool:
    """Whether it is that column or, as `get_dummies` names them, one of its indicators."""
    return str(name) == column.name or (column.one_hot and str(name).startswith(f"{column.name}_"))


def _steps_to_features(program: Program, executor: TrainingExecutor) -> tuple[list[Recipe], ...]:
    """Those that lead to the model's inputs alone, and the last frames that hold its label too."""
    lines = {*program.labels.line, *program.truth.line}
    watched = program.fit.kwargs.get("eval_set", ())
    pending = [program.inputs, program.scored, *(table for table, _ in watched)]
    own: dict[Recipe, None] = {}
    shared: dict[Recipe, None] = {}
    while pending:
        step = pending.pop()
        if step in lines:
            frames = (each for each in step.line if hasattr(executor.result(each).value, "columns"))
            shared |= dict.fromkeys(islice(frames, 1))
        elif step not in own and step.op not in (recipes.LAMBDA, recipes.FOLD):
            own[step] = None
            pending += step.inputs
    return list(own), list(shared)


def _past_only(program: Program, column: Column, label: Column | None) -> Program:
    """Shifts point back, windows trail, and a window of the label ends before its own row."""
    holds_label = label is not None and label.identity in column.inputs
    labelling = set(recipes.in_order([program.labels]))

    def turn(old: Recipe, new: Recipe) -> Recipe | None:
        if column.future and old.op in _FILLS_BACK and old.place == column.future.place:
            return but(new, "ffill()", new.args[:1], {})
        if old.op != recipes.SET or column.name not in _names(old.args[1]):
            return None
        table, key, value = new.args
        if not isinstance(value, Recipe):
            return None
        earlier = set(recipes.in_order([table])) & labelling

        def back(was: Recipe, step: Recipe) -> Recipe | None:
            return None if was in earlier else _turned(step, holds_label)

        return but(new, args=(table, key, programs.edited([value], back)[0]))

    return program.edited(turn)


def _names(key: Any) -> list[Any]:
    return list(key[-1:]) if isinstance(key, tuple) else [key]


def _turned(step: Recipe, holds_label: bool) -> Recipe | None:
    if step.op in _STEPS_BACK:
        args = tuple(abs(each) if type(each) is int else each for each in step.args[:2])
        periods = {key: abs(each) for key, each in step.kwargs.items() if key == "periods"}
        step = but(step, args=(*args, *step.args[2:]), kwargs={**step.kwargs, **periods})
        return _lagged(step) if holds_label and step.op != "shift()" else step
    if step.op not in _WINDOWS:
        return None
    step = but(step, kwargs={key: each for key, each in step.kwargs.items() if key != "center"})
    return _lagged(step) if holds_label else step


def _lagged(step: Recipe) -> Recipe:
    """The step, on the values of one row earlier."""
    values = step.args[0]
    if values.op == "shift()":
        return step
    earlier = then(values, "shift()", 1)
    groups = values.args[0] if values.op == recipes.GET else values
    if groups.op == "groupby()":
        table, by = groups.args[0], groups.kwargs.get("by", groups.args[-1])
        keys = [then(table, recipes.GET, key) for key in (by if isinstance(by, list) else [by])]
        earlier = then(earlier, "groupby()", keys)
    return but(step, args=(earlier, *step.args[1:]))
