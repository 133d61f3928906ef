"""Fixes that apply to the held-out rows what was learned from the training rows."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Step, StepKind
from leakcheck.fixes.data_paths import FITTING, DataPaths, parameters
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    NoFix,
    argument,
    changed_by,
    method,
    need,
    receiver,
    required,
    variable,
    variables,
)

# An encoder that is no longer fitted on the held-out rows may meet a value that it has not seen.
_FOR_UNSEEN_VALUES = {
    "OneHotEncoder": {"handle_unknown": "ignore"},
    "OrdinalEncoder": {"handle_unknown": "use_encoded_value", "unknown_value": "-1"},
}
_OBJECT_NAMES = {StepKind.CODER: "encoder", StepKind.STATISTIC: "step", StepKind.STATELESS: "step"}


def step_of(finding: Finding) -> Step:
    if not isinstance(finding.cause, Step):
        raise NoFix
    return finding.cause


def object_name(step: Step) -> str:
    return _OBJECT_NAMES.get(step.kind, str(step.kind))


def allow_unseen_values(made: ast.expr, patch: Patch, code: SourceTrees) -> None:
    """In the encoders of a transformer. `LabelEncoder` has no such option."""
    pending, seen = [made], set()
    while pending:
        for node in ast.walk(code.resolved(pending.pop())):
            if isinstance(node, ast.Name) and node not in seen:
                seen.add(node)
                pending += filter(None, [code.value(node)])
            need(not code.is_call(node, "sklearn", "LabelEncoder"))
            for name, options in _FOR_UNSEEN_VALUES.items():
                if code.is_call(node, "sklearn", name):
                    call = required(ast.Call, node)
                    if not argument(call, None, "handle_unknown"):
                        patch.set_arguments(
                            call,
                            {
                                k: patch.quoted(v, call) if k == "handle_unknown" else v
                                for k, v in options.items()
                            },
                        )


def _twin(finding: Finding, step: Step) -> Step:
    """The step of the same kind that the training rows' own columns have been through."""
    twins = set()
    for model in finding.models:
        for trial in holdout.trials(model):
            names = {column.name for column in trial.features.every if step in column.steps}
            own = set(trial.features.steps)
            twins |= {
                other
                for column in model.features.every
                if column.name in names
                for other in column.steps
                if other.call.name == step.call.name and other not in own
                if algebra.overlap(other.rows, model.rows)
            }
    need(len({(twin.place, twin.via) for twin in twins}) == 1)
    return twins.pop()


def transform_only(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """`fit_transform` becomes `transform`, by the object that was fitted on the training rows."""
    step = step_of(finding)
    call = code.at(step.place, ast.Call)
    need(method(call) in ("fit", "fit_transform"))
    twin, patch = code.at(_twin(finding, step).place, ast.Call), Patch(code)
    need(twin is not call and method(twin) in FITTING)
    name, made = _fitted_object(twin, step, patch, code), receiver(twin)
    need(_is_still_fitted(name, twin, call, step, code))
    allow_unseen_values(made, patch, code)
    own = receiver(call)
    if method(call) == "fit_transform":
        patch.replace(own, name)
        patch.rename(required(ast.Attribute, call.func), "transform")
        patch.drop_items(
            [*call.args, *call.keywords], [*call.args[1:], *call.keywords] if call.args else []
        )
    elif isinstance(statement := code.parent(call), ast.Expr):
        patch.in_place_of(
            statement, *([] if variable(own) == name else [f"{variable(own)} = {name}"])
        )
    else:
        patch.replace(call, name)
    if variable(own) not in ("", name) and method(call) == "fit_transform":
        need(len(code.reads(variable(own), own)) == 1)  # else it is used as if it were fitted
        _forget(own, patch, code)
    elif variable(own) == name and (target := code.binding(own)):
        if code.order(target) > code.order(twin):  # it is made anew for the held-out rows
            _forget(own, patch, code)
    yield patch.titled(f"Transform the held-out rows with `{name}`, as fitted on the training rows")


def _forget(own: ast.expr, patch: Patch, code: SourceTrees) -> None:
    target = required(ast.expr, code.binding(own))
    patch.in_place_of(required(ast.Assign, code.parent(target)))


def _fitted_object(twin: ast.Call, step: Step, patch: Patch, code: SourceTrees) -> str:
    """Its variable, which it is given if it has none."""
    outer = code.parent(twin)
    if method(twin) == "fit" and isinstance(outer, ast.Assign) and not variable(receiver(twin)):
        return variable(outer.targets[0])
    if name := variable(receiver(twin)):
        return name
    name = patch.fresh(object_name(step), twin)
    made = required(ast.Call, receiver(twin))
    patch.before(code.plain_statement(twin), f"{name} = {patch.rendered(made, {})}")
    patch.replace(made, name)
    return name


def _is_still_fitted(
    name: str, twin: ast.Call, call: ast.Call, step: Step, code: SourceTrees
) -> bool:
    """Whether the object is in reach of the call, and nothing else has been fitted into it."""
    at: ast.AST = call
    if code.scope(call) is not code.scope(twin):
        is_shared = "." in name or isinstance(code.scope(twin), ast.Module)
        if not (is_shared and receiver(twin) in code.uses(name, call)):
            return False
        outer = [code.at(place, ast.Call) for place in step.via]
        at = next((each for each in outer if code.scope(each) is code.scope(twin)), call)
    fits = (code.parent(code.parent(use)) for use in code.reads(name, twin))
    others = [fit for fit in fits if method(fit) in FITTING and fit not in (twin, call)]
    if at is call and code.scope(call) is not code.scope(twin):
        return not others and not code.loops(twin)
    in_order = (code.order(twin), twin.col_offset) < (
        code.order(at),
        required(ast.Call, at).col_offset,
    )
    between = (fit for fit in others if code.order(twin) < code.order(fit) < code.order(at))
    is_same_pass = set(code.loops(twin)) <= set(code.loops(at))
    return in_order and is_same_pass and not any(between)


def training_statistic(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """`X_test.mean()` becomes `X_train.mean()`, as the training rows were before its use."""
    step, patch = step_of(finding), Patch(code)
    need(step.kind is StepKind.STATISTIC)
    trials = (trial for model in finding.models for trial in holdout.trials(model))
    steps = {other for trial in trials for other in trial.features.steps}
    for each in {other for other in steps if holdout.causes([step, other]) == [step]}:
        twin_step = _twin(finding, each)
        need(each.via == twin_step.via)
        call, twin = code.at(each.place, ast.Call), code.at(twin_step.place, ast.Call)
        first, later = code.plain_statement(twin), code.plain_statement(call)
        need(code.always_precedes(first, later) and code.loops(first) == code.loops(later))
        if step.use == "fill" or variables(twin).isdisjoint(changed_by(first)):
            # Filling gaps with a column's mean or median leaves that as it was.
            need(_is_as_it_was(twin, later, code))
            patch.replace(call, patch.rendered(twin, {}))
        else:
            name = patch.fresh(f"train_{each.call.short_name}", twin)
            patch.before(first, f"{name} = {patch.rendered(twin, {})}")
            patch.replace(twin, name)
            patch.replace(call, name)
    yield patch.titled(f"Use {step.title} of the training rows for the held-out rows too")


def _is_as_it_was(twin: ast.Call, later: ast.stmt, code: SourceTrees) -> bool:
    """Whether nothing but the filling of other gaps has changed the training rows since."""
    first = code.statement(twin)
    between = (
        s for s in code.block(first) if code.order(first) < code.order(s) < code.order(later)
    )
    changing = (each for each in between if changed_by(each) & variables(twin))
    return all(method(getattr(each, "value", None)) == "fillna" for each in changing)


def keep_statistics(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """Leave out a statement that computes the training rows' variables again, from other rows."""
    step, patch = step_of(finding), Patch(code)
    twin = _twin(finding, step)
    places = zip((*step.via, step.place), (*twin.via, twin.place), strict=False)
    own, other = next((pair for pair in places if pair[0] != pair[1]), (step.place, twin.place))
    later, first = (required(ast.Assign, code.parent(code.at(at, ast.Call))) for at in (own, other))
    names = changed_by(later)
    need(names == changed_by(first) and names.isdisjoint(variables(later.value, first.value)))
    need(code.always_precedes(first, later) and code.is_untouched(names, first, later))
    patch.in_place_of(later)
    yield patch.titled("Keep what was learned from the training rows for the held-out rows")


def helper_with_training_rows(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """A helper that fits a new transformer on whichever side it is given learns from one alone."""
    step, patch, paths = step_of(finding), Patch(code), DataPaths(finding, code)
    twin, call = _twin(finding, step), code.at(step.place, ast.Call)
    need(twin.place == step.place and step.via and twin.via and method(call) == "fit_transform")
    helper = required(ast.FunctionDef, code.scope(call))
    own, first = code.at(step.via[-1], ast.Call), code.at(twin.via[-1], ast.Call)
    need(paths.function(own) is helper and len(call.args) == 1 and not call.keywords)
    given, *others = variables(call.args[0]) & set(parameters(helper)) or [""]
    need(
        given and not others and code.is_untouched([given], helper, call) and not helper.args.kwarg
    )
    training = required(ast.expr, argument(first, parameters(helper).index(given), given))
    # The training rows must be as they were when the helper was given them.
    need(code.always_precedes(code.statement(first), own) and given not in changed_by(helper))
    need(code.is_untouched(variables(training), first, own))
    name, rows = patch.fresh(f"training_{given}", call), patch.rendered(training, {})
    if variables(training) & changed_by(code.statement(first)):
        raw = patch.fresh(f"{variable(training) or 'training'}_raw", first)
        patch.before(code.plain_statement(first), f"{raw} = {rows}")
        rows = raw
    last = helper.args.defaults[-1] if helper.args.defaults else helper.args.args[-1]
    need(not (helper.args.vararg or helper.args.kwonlyargs))
    patch.add_item(last, f"{name}=None")
    patch.before(code.plain_statement(call), f"if {name} is None:", f"    {name} = {given}")
    swaps: dict[ast.expr, str] = {
        n: name for n in code.within(call.args[0], ast.Name) if n.id == given
    }
    patch.rename(
        required(ast.Attribute, call.func), f"fit({patch.rendered(call.args[0], swaps)}).transform"
    )
    allow_unseen_values(receiver(call), patch, code)
    patch.set_arguments(own, {name: rows})
    yield patch.titled(f"Let `{helper.name}` learn from the training rows for both sides")
