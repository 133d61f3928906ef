"""A fix that turns a network's dropout and batch statistics off while it is scored."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import ForwardPass
from leakcheck.fixes.data_paths import DataPaths
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import changed_by, method, need, receiver, variable


def evaluation_mode(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    forward, patch = finding.cause, Patch(code)
    if not isinstance(forward, ForwardPass):
        return
    paths, call = DataPaths(finding, code), code.at(finding.place, ast.Call)
    if forward.set_by == "call":
        patch.set_arguments(call, {"training": "False"})
        yield patch.titled("Call the network with `training=False`")
        return
    if forward.set_by == "layer":
        need(code.is_call(call, "torch") and len(call.args) <= 2)
        patch.set_arguments(call, {"training": "self.training"})
        yield patch.titled("Let the dropout follow the network's mode")
    call = code.at(forward.place, ast.Call)
    network = variable(receiver(call) if method(call) == "forward" else call.func)
    scoring = code.statement(call)
    while isinstance(outer := code.parent(scoring), ast.With | ast.For):
        if _trains(outer, paths) or network in changed_by(outer):
            break
        scoring = outer
    need(network and not _trains(scoring, paths))
    patch.before(scoring, f"{network}.eval()")
    if _is_left_for_training(scoring, paths):
        need(not code.within(scoring, ast.Return))
        patch.after(scoring, f"{network}.train()")
    yield patch.titled(f"Call `{network}.eval()` before scoring")


def _calls(node: ast.AST, name: str, paths: DataPaths) -> bool:
    """Whether it calls such a method, itself or in a helper."""
    calls = paths.code.within(node, ast.Call)
    helpers = filter(None, map(paths.function, calls))
    inner = (call for helper in helpers for call in paths.code.within(helper, ast.Call))
    return any(method(call) == name for call in (*calls, *inner))


def _trains(node: ast.AST, paths: DataPaths) -> bool:
    return _calls(node, "backward", paths)


def _is_left_for_training(scoring: ast.stmt, paths: DataPaths) -> bool:
    """Whether more training may follow that does not set the mode itself."""
    code, scope = paths.code, paths.code.scope(scoring)
    callers = paths.callers(scope) if isinstance(scope, ast.FunctionDef) else []
    for node in (scoring, *callers):
        later = (*code.loops(node), *code.rest(code.statement(node))[1:])
        training = (each for each in later if _trains(each, paths))
        if (first := next(training, None)) and not _calls(first, "train", paths):
            return True
    return False
