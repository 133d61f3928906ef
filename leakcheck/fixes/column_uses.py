"""What else in the code counts on a column that a fix takes out of the features."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from leakcheck.facts.findings import Finding
from leakcheck.fixes.data_paths import FITTING, PREDICTING, DataPaths, Downstream, called_name
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.syntax_forms import (
    is_constant,
    method,
    need,
    receiver,
    required,
    variable,
    variables,
)

_WIDTHS = {
    *"input_dim input_shape input_size in_features shape n_components k max_features".split(),
    *"n_features_to_select reshape view Linear range arange".split(),
}
_POSITIONS = {"ColumnTransformer", "make_column_transformer", "SMOTENC"}
_POSITIONS |= {"cat_features", "categorical_feature", "categorical_features", "features"}
_ONE_FOR_EACH = ("coef_", "feature_importances_", "importances_mean", "get_support", "scores_")


def keep_running(
    finding: Finding, names: list[str], starts: Sequence[ast.expr], patch: Patch, paths: DataPaths
) -> None:
    """Take the names out of later lists too. Raises `NoFix` for any other use that would fail."""
    code, stream = paths.code, Downstream(starts, paths)
    nodes = [node for module in paths.modules for node in code.within(module, ast.expr)]
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr in names:
            need(not (stream.holds(node.value) and stream.may_follow(node)))
        elif isinstance(node, ast.Attribute) and node.attr == "columns":
            need(not _has_old_names(node, starts, stream, paths))
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
            if node not in starts and stream.holds(node.value) and stream.may_follow(node):
                need(not _has_number(node.slice.elts[-1]))
    named = [node for node in nodes if is_constant(node, *names) and not patch.is_edited(node)]
    lists: dict[ast.List, list[ast.expr]] = {}
    for node in (node for node in named if _is_asked_for(node, stream, paths)):
        whole = required(ast.List, code.parent(node))
        need(not _selects_earlier(whole, stream, paths))
        lists.setdefault(whole, []).append(node)
    for whole, items in lists.items():
        patch.unlist(whole, items)
    _no_other_inputs(stream, paths)
    _no_fixed_width(finding, paths)
    if any(getattr(node, "attr", "") in _ONE_FOR_EACH for node in nodes):
        for node in nodes:
            if isinstance(node, ast.Attribute) and node.attr == "columns":
                is_later = any(code.order(node) > code.order(start) for start in starts)
                need(stream.holds(node.value) or not is_later)


def _has_old_names(
    columns: ast.Attribute, starts: Sequence[ast.expr], stream: Downstream, paths: DataPaths
) -> bool:
    """Whether names from a table that still has the column meet one that has lost it."""
    code = paths.code
    if stream.holds(columns.value) and stream.may_follow(columns):
        outer = code.parent(columns)  # or their positions have moved
        return isinstance(outer, ast.Subscript) and _is_fixed_position(outer.slice)
    around = (each for each in code.ancestors(columns) if isinstance(each, ast.expr))
    kept = next(filter(code.target_of, around), columns)
    uses = (outer for use in code.appearances(kept) for outer in code.ancestors(use))
    is_choice = any(outer in starts for outer in uses)
    return not is_choice and any(_is_asked_for(each, stream, paths) for each in (columns, kept))


def _selects_earlier(whole: ast.List, stream: Downstream, paths: DataPaths) -> bool:
    """Such a selection would take the column away before its drop."""
    code = paths.code
    earlier = (use for use in code.appearances(whole) if not stream.may_follow(use))
    statements = (code.statement(u) for u in earlier if isinstance(code.parent(u), ast.Subscript))
    return any(isinstance(each, ast.Assign) and variable(each.targets[0]) for each in statements)


def _is_fixed_position(key: ast.expr) -> bool:
    parts = (key.lower, key.upper) if isinstance(key, ast.Slice) else (key,)
    return any(isinstance(part, ast.Constant) for part in parts)


def _has_number(node: ast.AST) -> bool:
    return any(type(getattr(inner, "value", None)) is int for inner in ast.walk(node))


def _is_asked_for(node: ast.expr, stream: Downstream, paths: DataPaths, depth: int = 0) -> bool:
    """Whether this name, or list of names, is looked up in a table that has lost the column."""
    code, outer = paths.code, paths.code.parent(node)
    if (uses := code.appearances(node)) != [node]:
        return depth > 5 or any(_is_asked_for(use, stream, paths, depth + 1) for use in uses)
    match outer:
        case ast.List() | ast.Tuple() | ast.Dict() | ast.BinOp() | ast.Starred():
            return _is_asked_for(outer, stream, paths, depth)
        case ast.Subscript(table, ctx=ast.Load() | ast.Del()):
            return stream.holds(table) and stream.may_follow(outer)
        case ast.For() | ast.comprehension():
            loop = outer if isinstance(outer, ast.For) else code.parent(outer)
            return stream.holds(loop) and stream.may_follow(loop)
        case ast.Call() | ast.keyword():
            call = outer if isinstance(outer, ast.Call) else code.parent(outer)
            if code.is_call(call, "sklearn") or code.is_call(call, "catboost"):
                return True
            if isinstance(node, ast.Dict) and code.is_call(call, "pandas", "DataFrame"):
                return False
            meets = any(map(stream.holds, ast.iter_child_nodes(call)))
            is_used = meets or paths.function(call) or variables(call) & stream.fitted
            return bool(is_used) and stream.may_follow(call)
    return isinstance(outer, ast.Return | ast.arguments)


def _no_other_inputs(stream: Downstream, paths: DataPaths) -> None:
    """A row that is typed in, or read from elsewhere, would still have the column."""
    fits = (call for call in paths.calls if method(call) in FITTING)
    others = {variable(receiver(call)) for call in fits} - stream.fitted
    for call in paths.calls:
        owner = variable(receiver(call)) if method(call) and call.args else None
        is_step = method(call) == "transform" and owner in stream.fitted
        if is_step or (method(call) in PREDICTING and owner and owner not in others):
            need(stream.holds(call.args[0]))


def _no_fixed_width(finding: Finding, paths: DataPaths) -> None:
    """Such as `input_dim=8`, or columns that are given by their positions."""
    widths = set()
    for model in finding.models:
        features = model.features
        widths.add(len(features.columns))
        if model.family == "network" and (
            features.rest or any(c.one_hot for c in features.columns)
        ):
            layers = (call for call in paths.calls if called_name(call) == "Linear")
            sizes = [call.args[0] for call in layers if call.args][:1]
            given = (each for call in paths.calls for each in call.keywords)
            sizes += (k.value for k in given if k.arg in ("input_dim", "input_shape", "shape"))
            need(all(variables(paths.code.resolved(size)) for size in sizes))
    for call in paths.calls:
        arguments = [(called_name(call), each) for each in call.args]
        for name, value in (*arguments, *((each.arg, each.value) for each in call.keywords)):
            written = paths.code.resolved(value) if name in _WIDTHS | _POSITIONS else value
            if name in _WIDTHS:
                items = written.elts if isinstance(written, ast.Tuple | ast.List) else [written]
                need(not any(is_constant(item, *widths) for item in items))
            elif name in _POSITIONS:
                lists = (each for each in ast.walk(written) if isinstance(each, ast.List))
                need(not any(type(getattr(i, "value", "")) is int for e in lists for i in e.elts))
