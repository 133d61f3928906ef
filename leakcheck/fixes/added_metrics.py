"""A fix that reports a class-aware metric beside accuracy."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.fixes.data_paths import DataPaths
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    argument,
    changed_by,
    is_constant,
    method,
    need,
    receiver,
    required,
    variable,
    variables,
)


def balanced_accuracy(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    call, patch = code.at(finding.place, ast.Call), Patch(code)
    need(any(home.partition(".")[0] == "sklearn" for _, home, _ in code.imports(code.path(call))))
    if code.is_call(call, "sklearn", "cross_val_score"):
        scoring, name = (
            argument(call, None, "scoring"),
            patch.quoted("balanced_accuracy", code.statement(call)),
        )
        text = patch.rendered(call, {scoring: name} if scoring else {})
        start = text[:-1].rstrip(", \n")
        value = f"{text}.mean()" if scoring else f"{start}, scoring={name}).mean()"
    else:
        metric = patch.imported("sklearn.metrics", "balanced_accuracy_score", call)
        value = f"{metric}({', '.join(_truth_and_classes(call, patch, DataPaths(finding, code)))})"
    statement = code.plain_statement(call)
    need(not hasattr(statement, "body"))
    line = f"print({patch.quoted('Balanced accuracy:', statement)}, {value})"
    cell = code.cell(call)
    is_shown = cell.number and cell.tree and cell.tree.body[-1] is statement  # a cell's last value
    if is_shown or isinstance(statement, ast.Return) or changed_by(statement) & variables(call):
        need(
            not any(
                method(node) == "fit" for node in ast.walk(statement) if node not in ast.walk(call)
            )
        )
        patch.before(statement, line)
    else:
        patch.after(statement, line)
    yield patch.titled("Report balanced accuracy too")


def _truth_and_classes(call: ast.Call, patch: Patch, paths: DataPaths) -> list[str]:
    code = paths.code
    first, second = (
        patch.rendered(required(ast.expr, argument(call, *where)), {})
        for where in ((0, "y_true", "X", "x"), (1, "y_pred", "y"))
    )
    if code.is_call(call, "sklearn", "accuracy_score"):
        # Accuracy is the same either way round, and balanced accuracy is not.
        origins = paths.origins(required(ast.expr, argument(call, 0, "y_true")))
        is_swapped = any(method(each) == "predict" for each in origins)
        return [second, first] if is_swapped else [first, second]
    need(variable(receiver(call)) or method(receiver(call)) == "fit")
    predicted = f"{patch.rendered(receiver(call), {})}.predict({first})"
    if method(call) == "score":
        return [second, predicted]
    losses = {argument(each, 1, "loss") for each in paths.calls if method(each) == "compile"}
    need(method(call) == "evaluate" and losses)
    need(all(is_constant(loss, "binary_crossentropy") for loss in losses))
    return [second, f"{predicted}.ravel() > 0.5"]
