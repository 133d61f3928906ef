"""Fixes that give a call the side of the split that it should have had."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.fixes.data_paths import ESTIMATOR_PACKAGES, PREDICTING, DataPaths
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.refits import allow_unseen_values, step_of
from leakcheck.fixes.relocation import reads_in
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


def _splits_before(node: ast.AST, paths: DataPaths) -> Iterator[list[tuple[ast.expr, str, str]]]:
    """For each split that it comes after, the latest first: what is split, and the sides' names."""
    code = paths.code
    for call in sorted(paths.calls, key=code.order, reverse=True):
        with suppress(NoFix):
            outputs = paths.split_outputs(call)
            if code.scope(call) is code.scope(node) and code.always_precedes(
                code.statement(call), node
            ):
                yield [
                    (whole, variable(training), variable(held_out))
                    for whole, (training, held_out) in zip(call.args, outputs, strict=False)
                ]


def _on_training_side(call: ast.Call, paths: DataPaths) -> Iterator[Patch]:
    """With the training side in place of the whole table, or of the held-out side."""
    code = paths.code
    for split in _splits_before(call, paths):
        names = {ast.unparse(whole): training for whole, training, _ in split}
        is_as_split = code.is_untouched([*names, *names.values()], split[0][0], call)
        names = (names if is_as_split else {}) | {held: training for _, training, held in split}
        patch = Patch(code)
        given = [*call.args, receiver(call)] if method(call) else call.args
        for node in (inner for each in given for inner in ast.walk(each)):
            if (
                isinstance(node, ast.expr)
                and ast.unparse(node) in names
                and not patch.is_edited(node)
            ):
                patch.replace(node, names[ast.unparse(node)])
        if any(patch.is_edited(read) for read in reads_in(given, variables(*given))):
            yield patch


def fit_step(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """For a step that is learned from all of the rows, and applied to each side."""
    step, paths = step_of(finding), DataPaths(finding, code)
    call, title = code.at(step.place, ast.Call), f"Learn {step.title} from the training rows alone"
    need(method(call) != "fit_transform")
    for patch in _on_training_side(call, paths):
        if method(call) == "fit":
            allow_unseen_values(receiver(call), patch, code)
        yield patch.titled(title)
    need(method(call) == "fit" and len(call.args) == 1 and not call.keywords)
    statement = code.statement(call)
    name = variable(code.target_of(call) or receiver(call))
    later = (read for read in code.reads(name, call) if code.order(read) > code.order(call))
    first = code.parent(code.parent(required(ast.expr, next(later, None))))
    need(
        method(first) == "transform" and code.block(code.statement(first)) is code.block(statement)
    )
    rows, patch = required(ast.expr, argument(required(ast.Call, first), 0, "X")), Patch(code)
    allow_unseen_values(receiver(call), patch, code)
    if code.is_untouched(variables(rows), statement, first):
        patch.replace(call.args[0], patch.rendered(rows, {}))
    else:
        moved = patch.rendered(statement, {call.args[0]: patch.rendered(rows, {})})
        patch.before(code.plain_statement(first), *patch.remove(statement), moved)
    yield patch.titled(title)


def fit_model(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    call = code.at(finding.place, ast.Call)
    need(method(call) == "fit" and not argument(call, None, "sample_weight"))
    for patch in _on_training_side(call, DataPaths(finding, code)):
        need(
            all(any(map(patch.is_edited, reads_in([each], variables(each)))) for each in call.args)
        )
        yield patch.titled("Fit the model on the training side alone")


def new_model_for_each_fold(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    call, patch = code.at(finding.place, ast.Call), Patch(code)
    model, statement = receiver(call), code.plain_statement(call)
    making = required(ast.Assign, code.parent(required(ast.expr, code.binding(model))))
    need(code.loops(call) and code.loops(call) != code.loops(making))
    uses = (code.statement(use) for use in code.reads(variable(model), call))
    earlier = [each for each in uses if code.order(making) < code.order(each) < code.order(call)]
    need(all(method(getattr(each, "value", None)) in ("add", "compile") for each in earlier))
    need(all(each in code.block(making) for each in earlier))
    moved = [making, *earlier]
    need(code.is_untouched(variables(*moved) - {variable(model)}, making, call))
    need(variables(*moved).isdisjoint(changed_by(code.loops(call)[0]) - {variable(model)}))
    lines = [line for each in moved for line in (*patch.remove(each), patch.rendered(each, {}))]
    patch.before(statement, *lines)
    yield patch.titled("Make a new model for each fold")


def _scoring_calls(finding: Finding, code: SourceTrees) -> tuple[list[ast.Call], list[ast.Call]]:
    """The calls that score the finding's models, and those that give them their predictions."""
    places = dict.fromkeys(score.place for model in finding.models for score in model.reported)
    scores = [code.at(place, ast.Call) for place in places]
    paths = DataPaths(finding, code)
    origins = (origin for call in scores for each in call.args for origin in paths.origins(each))
    # Predictions are often kept in a column.
    given = {ast.unparse(each) for call in scores for each in call.args}
    stores = (each for each in paths.statements if isinstance(each, ast.Assign))
    columns = (each for each in stores if isinstance(each.targets[0], ast.Subscript))
    kept = (each.value for each in columns if ast.unparse(each.targets[0]) in given)
    asking = (each for each in (*scores, *origins, *kept) if method(each) in (*PREDICTING, "score"))
    return scores, [required(ast.Call, each) for each in dict.fromkeys(asking)]


def score_held_out(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """Where the code has a held-out side, and leaves it unused."""
    scores, asking = _scoring_calls(finding, code)
    need(asking)
    for split in _splits_before(asking[0], DataPaths(finding, code)):
        patch, names = Patch(code), {training: held for _, training, held in split}
        given = [
            each
            for call in {*scores, *asking}
            for each in call.args
            if not set(ast.walk(each)) & {*asking}
        ]
        for read in reads_in(given, names):
            patch.replace(read, names[variable(read)])
        # The sides must have had the same treatment, and nothing else may need the old predictions.
        between = [
            s
            for s in code.within(code.scope(asking[0]), ast.stmt)
            if code.order(s) > code.order(split[0][0])
        ]
        changed = {name for each in between for name in changed_by(each)}
        need(all((training in changed) == (held in changed) for training, held in names.items()))
        for call in asking:
            uses = code.appearances(call)
            need(all(set(code.ancestors(use)) & set(scores) for use in uses))
        yield patch.titled("Score the held-out side")


def cross_validate(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """Each row is then predicted by a copy of the model that was not trained on it."""
    patch, (_, asking) = Patch(code), _scoring_calls(finding, code)
    fits = {code.at(model.place, ast.Call) for model in finding.models}
    packages = {model.estimator.name.partition(".")[0] for model in finding.models}
    need(len(fits) == 1 and packages <= set(ESTIMATOR_PACKAGES))
    # Rows that are typed in may be too few for five folds.
    need(all(source.reader for model in finding.models for source in model.rows.sources))
    [fit] = fits
    need(method(fit) == "fit" and len(fit.args) == 2 and not fit.keywords)
    features, labels = map(code.text, fit.args)
    for call in asking:
        need(
            call.args and code.text(call.args[0]) in (features, *_aliases(fit.args[0], call, code))
        )
        need(
            code.scope(call) is code.scope(fit)
            and code.is_untouched(variables(*fit.args), fit, call)
        )
        owner = receiver(fit) if receiver(call) is fit else receiver(call)
        given = f"{patch.rendered(owner, {})}, {code.text(call.args[0])}, {labels}"
        if method(call) == "score":
            function = patch.imported("sklearn.model_selection", "cross_val_score", call)
            patch.replace(call, f"{function}({given}).mean()")
        else:
            need(len(call.args) == 1 and not call.keywords)
            function = patch.imported("sklearn.model_selection", "cross_val_predict", call)
            how = f", method={patch.quoted(method(call), call)}" * (method(call) != "predict")
            patch.replace(call, f"{function}({given}{how})")
    yield patch.titled("Score by cross-validation")


def _aliases(features: ast.expr, call: ast.Call, code: SourceTrees) -> list[str]:
    value = code.value(call.args[0])
    return (
        [code.text(call.args[0])] if value and ast.unparse(value) == ast.unparse(features) else []
    )
