"""Calls that nothing declares. What they are given is marked, and the mark travels with it."""

from __future__ import annotations

import ast
import sys
from collections.abc import Sequence

from leakcheck.facts.records import Gap
from leakcheck.facts.rows import Side
from leakcheck.flow.operations import learning
from leakcheck.flow.operations.coercion import as_table, marks_on, tables_in
from leakcheck.flow.operations.quotes import note_prompt
from leakcheck.flow.operations.row_filters import narrowed, unknown_filter
from leakcheck.flow.running.handlers import DEFAULTS, is_declared_package
from leakcheck.flow.running.run import Site
from leakcheck.flow.running.skimming import is_data
from leakcheck.flow.state import lineage
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.drafts import DECLARE, UnknownStep, unknown_step
from leakcheck.flow.state.paths import settled
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import (
    CONSTANTS,
    Class,
    Function,
    Instance,
    LibraryObject,
    Partial,
    Unknown,
    Value,
    blend,
    items_of,
)

TRAINING = frozenset("fit train fine_tune finetune fit_one_cycle learn setup backward".split())
_CLASSES = {"frame": "pandas.DataFrame", "series": "pandas.Series"}
_PREDICTING = frozenset("predict predict_proba decision_function score evaluate forecast".split())


def callee_of(site: Site) -> str:
    """The dotted name of what is called, as far as it is known."""
    receiver = site.receiver
    if "." in site.name or receiver is None:
        return site.name
    owner = receiver.name if isinstance(receiver, LibraryObject) else getattr(receiver, "maker", "")
    if isinstance(receiver, Table) and not receiver.dialect:
        owner = _CLASSES.get(receiver.kind, "")
    if site.name != "__call__":
        return f"{owner if '.' in owner else ''}.{site.name}"
    written = site.node.func if isinstance(site.node, ast.Call) else None
    return owner if "." in owner else getattr(written, "id", "")


def mark_of(site: Site, name: str = "") -> UnknownStep:
    name = name or callee_of(site)
    if not name.partition(".")[0] or "." not in name:
        what = f"`{name}`" if name else "the call here"
        return unknown_step(site.place, f"{what} is not known; add its source to the project")
    return unknown_step(site.place, f"`{name}` is not known; {DECLARE}")


def row_wise(site: Site) -> Value:
    """A call that makes each row from that row alone."""
    values = site.values
    if site.name.startswith(("numpy.", "torch.")) and values and getattr(values[0], "source", None):
        as_table(values[0], site)
    tables = [table for value in values for table in tables_in(value)]
    return derived(tables, site) if _are_of_a_kind(tables) else _made_from(values, site)


def _are_of_a_kind(tables: Sequence[Table]) -> bool:
    """Whether they are all inputs, or all predictions."""
    return len({bool(table.predictions) for table in tables}) == 1


def _made_from(values: Sequence[Value], site: Site) -> Unknown:
    result = blend(*values)
    result.maker, result.place = callee_of(site) or site.name, site.place
    return result


def derived(tables: Sequence[Table], site: Site) -> Table:
    """Some function of these tables' columns."""
    first = tables[0]
    if first.only or first.predictions:
        others = [table.only for table in tables[1:] if table.only and table.rows == first.rows]
        return first.holding(lineage.combined([*first.every, *others], site.place))
    unknown = first.holding(lineage.doubted(lineage.obscured(first.every, site.place)))
    made = side_by_side([first.doubted(), unknown])
    return made.but(kind="array") if made.kind == "index" else made


def rows_kept(site: Site) -> Value:
    """A call that keeps its rows, and may learn from them."""
    made, axis = row_wise(site), site.kwargs.get("axis")
    stays_in_row = isinstance(axis, int) and axis > 0
    return _marked(made, site) if isinstance(made, Table) and not stays_in_row else made


def _marked(table: Table, site: Site) -> Table:
    """Code that sees one value at a time can neither learn nor reach the label."""
    is_harmless = table.predictions or (table.kind == "row" and table.only)
    return table if is_harmless else table.marked(mark_of(site))


def changed(tables: Sequence[Table], site: Site, keeps_rows: bool = False) -> Table:
    """What unknown code makes of tables: it may learn from their rows, and drop or add any."""
    if site.name in _PREDICTING and isinstance(site.receiver, Table):
        for mark in site.receiver.marks[-1:]:  # what unknown code made of the data was a model
            learning.suspect(site, mark.gap, None)
    made = derived(tables, site)
    if keeps_rows or made.kind == "row" or made.predictions:
        return _marked(made, site)
    if made.only:  # it may as well hold the column's past values
        made = made.holding(lineage.obscured(made.every, site.place))
    return narrowed(_marked(made, site), unknown_filter(site.unique(), site))


def unknown_call(site: Site) -> Value:
    values, receiver, is_foreign = site.values, site.receiver, _is_foreign(site)
    if site.run.drafts.quotes:
        note_prompt(site, *values)
    if is_foreign:  # it may call what it is handed, and pass on what that gives
        values += [site.call(item) for v in values for item in items_of(v) if _is_thunk(item)]
    tables = [table for value in values for table in tables_in(value)]
    if is_foreign and _is_evaluation(tables, site):
        learning.escape(values, mark_of(site).gap)
        return learning.compare(site, "other", tables)
    if not tables or not all(table.predictions for table in tables):
        learning.escape(values, mark_of(site).gap)
    if site.short_name in TRAINING:
        _may_train(site, tables)
    if is_foreign:
        _may_act_on(site, tables)
    if _are_of_a_kind(tables):
        return changed(tables, site)
    result = _made_from(values, site)
    result.steps += marks_on(receiver)
    if is_foreign and (tables or result.scores or any(map(_may_hold_data, values))):
        result.steps += (mark_of(site),)
    if len(values) == 1 and isinstance(values[0], Function | Class | Partial | Unknown):
        result.wraps = values[0].wraps if isinstance(values[0], Unknown) else values[0]
    return result


def _is_evaluation(tables: Sequence[Table], site: Site) -> bool:
    """Whether an outside evaluator is asked about a network's outputs, or to compare them."""
    outputs = [table for table in tables if table.predictions]
    if len(outputs) != 1 or site.is_discarded or outputs[0].kind == "row":
        return False
    if not all(each.model and each.model.family == "network" for each in outputs[0].predictions):
        return False
    truths = [table for table in tables if table.rows == outputs[0].rows and table.only]
    return len(tables) == len(truths) == 2 or (site.short_name == "evaluate" and len(tables) == 1)


def unknown_object(made: LibraryObject, site: Site) -> LibraryObject:
    """Whatever comes out of it may be made from the data that went in."""
    if _is_foreign(site) and any(tables_in(value) for value in site.values):
        made.step = mark_of(site)
    return made


def _is_foreign(site: Site) -> bool:
    """A library that is known in part is trusted to leave its arguments as they are."""
    name = callee_of(site)
    return not name.startswith(".") and not is_declared_package(name.partition(".")[0])


def _may_hold_data(value: Value) -> bool:
    if isinstance(value, Unknown):
        return bool(value.source or value.bound) or "." in value.maker
    return isinstance(value, Function | Partial | Instance)


def _may_act_on(site: Site, tables: Sequence[Table]) -> None:
    """It may fit what it is handed to the data, or change the data in place."""
    mark, inputs = mark_of(site), [table for table in tables if not table.predictions]
    for value in (item for given in site.values for item in items_of(given)):
        owner = settled(value.bound[0]) if isinstance(value, Unknown) and value.bound else value
        if isinstance(owner, Unknown) and site.is_discarded:
            owner.changed_by = mark
        if isinstance(owner, Table) and not owner.predictions:
            inputs.append(owner)
        elif inputs and (learner := learning.learner_of(owner)):
            if learner.model:  # these rows may tune it
                learner.model.gaps.append(mark.gap._replace(upstream=False))
            elif learner.kind == "transformer":
                learner.step = mark
            elif learner.kind in ("model", "pipeline", "search", "network"):
                learning.suspect(site, mark.gap, learner)
    data = [table for table in inputs if is_data(table) or _is_prepared(table)]
    data = [table for table in data if not (table.kind == "row" and table.only)]
    package = package_of(callee_of(site))
    if data and package not in sys.stdlib_module_names and package not in DEFAULTS:
        is_prepared = len(data) > 1 or any(map(_is_prepared, data))
        gap = mark.gap._replace(reason=f"it may be trained here, as {mark.gap.reason}")
        learning.suspect(site, gap, None, weak=True, faint=not is_prepared)
    if site.is_discarded:
        for table in inputs:
            if table.kind != "row":
                table.become(table.marked(mark))


def _is_prepared(table: Table) -> bool:
    """Whether it has been split, or has passed through a fitted step."""
    return any(table.rows.events(Side)) or any(step.learns for step in table.steps)


def _is_thunk(value: Value) -> bool:
    node = value.node if isinstance(value, Function) else None
    return isinstance(node, ast.Lambda) and not node.args.args


def _may_train(site: Site, tables: Sequence[Table]) -> None:
    receiver = site.receiver
    has_data = bool(tables) or any(isinstance(value, Instance) for value in site.values)
    if site.short_name == "setup":
        trains = has_data
    elif site.short_name == "train" and not isinstance(receiver, LibraryObject):
        trains = not all(isinstance(value, CONSTANTS) for value in site.values)  # else a mode
    else:
        trains = True
    if trains:
        learner = receiver if isinstance(receiver, LibraryObject) else None
        learning.suspect(site, unknown_training(site), learner, weak=site.name == "backward")


def unknown_training(site: Site) -> Gap:
    return mark_of(site).gap._replace(upstream=False)
