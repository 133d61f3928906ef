"""Fixes that change how the rows are split, by an option of the call that splits them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding
from leakcheck.facts.rows import Side
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import NoFix, SourceTrees, a, argument, method, receiver

CROSS_VALIDATION = ("cross_val_score", "cross_validate", "cross_val_predict")


def dealer(call: ast.Call, code: SourceTrees) -> ast.expr | None:
    """The cross-validator that a call uses, or else the call itself. None is the default one."""
    if code.is_call(call, "sklearn", *CROSS_VALIDATION):
        folds = argument(call, None, "cv")
        return folds and code.resolved(folds)
    return code.resolved(receiver(call)) if method(call) == "split" else call


def seed(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    patch = Patch(code)
    found = (algebra.division(m.rows, score.rows) for m in finding.models for score in m.held_out)
    sides = (each.event for each in found if each and isinstance(each.event, Side))
    for place in dict.fromkeys(side.place for side in sides if not side.split.seeded):
        call = a(ast.Call, dealer(code.at(place, ast.Call), code))
        if code.is_call(call, "sklearn") or method(call) == "sample":
            patch.set_arguments(call, {"random_state": "0"})
        elif code.is_call(call, "torch", "random_split"):
            generator = patch.imported("torch", "Generator", call)
            patch.set_arguments(call, {"generator": f"{generator}().manual_seed(0)"})
        elif method(call) in ("train_test_split", "randomSplit"):
            patch.set_arguments(call, {"seed": "0"})
        else:
            raise NoFix
    yield patch.titled("Give the split a seed")
