"""Fixes for features that look ahead."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.data.assembly.join_records import Lateness
from leakcheck.facts.findings import Finding
from leakcheck.fixes import column_drops
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import is_constant


def trailing(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    patch = Patch(code)
    for call in code.within(code.at(finding.place, ast.Call), ast.Call):
        if any(each.arg == "center" and is_constant(each.value, True) for each in call.keywords):
            patch.set_arguments(call, {"center": None})
    yield patch.titled("Let the window end at each row")


def drop(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """Late events need a cut-off instead. It keeps the features, as the help says."""
    if not isinstance(finding.cause, Lateness):
        yield from column_drops.drop(finding, code)
