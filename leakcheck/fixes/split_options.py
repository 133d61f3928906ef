"""Fixes that change how the rows are split."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding
from leakcheck.facts.rows import Reorder, Side
from leakcheck.fixes.data_paths import CROSS_VALIDATION, SAME_ROWS, DataPaths
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    NoFix,
    argument,
    changed_by,
    is_constant,
    method,
    need,
    receiver,
    required,
    variable,
)

_SELECTION = "sklearn.model_selection"
_FOLDS = ("KFold", "StratifiedKFold")


def _dealer(call: ast.Call, code: SourceTrees) -> ast.expr | None:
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
        call = required(ast.Call, _dealer(code.at(place, ast.Call), code))
        need(not code.loops(call))  # each pass is meant to get other rows
        if code.is_call(call, "sklearn") or method(call) == "sample":
            patch.set_arguments(call, {"random_state": "0"})
        elif code.is_call(call, "torch", "random_split"):
            generator = patch.imported("torch", "Generator", call)
            patch.set_arguments(call, {"generator": f"{generator}().manual_seed(0)"})
        else:
            need(method(call) in ("train_test_split", "randomSplit"))
            patch.set_arguments(call, {"seed": "0"})
    yield patch.titled("Give the split a seed")


def _other_folds(call: ast.Call, kind: str, patch: Patch, code: SourceTrees) -> None:
    """As many folds of another kind."""
    dealer, count = _dealer(call, code), "5"
    if code.is_call(dealer, "sklearn", *_FOLDS):
        given = argument(required(ast.Call, dealer), 0, "n_splits")
        count = code.text(given) if given else count
    elif dealer:
        need(type(required(ast.Constant, dealer).value) is int)
        count = code.text(required(ast.expr, argument(call, None, "cv")))
    if isinstance(dealer, ast.Call) and len(code.appearances(dealer)) == 1:
        patch.replace(dealer, f"{patch.instead_of(dealer, _SELECTION, kind)}(n_splits={count})")
        return
    folds = f"{patch.imported(_SELECTION, kind, call)}(n_splits={count})"
    if method(call) == "split":
        patch.replace(receiver(call), folds)
    else:
        patch.set_arguments(call, {"cv": folds})


def _rows_given(call: ast.Call, code: SourceTrees) -> ast.expr:
    return required(
        ast.expr, argument(call, int(code.is_call(call, "sklearn", *CROSS_VALIDATION)), "X")
    )


def by_group(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    column, patch, paths = finding.cause, Patch(code), DataPaths(finding, code)
    if not isinstance(column, str):
        return
    call = code.at(finding.place, ast.Call)
    frame = _frame_with(column, call, paths)
    groups = f"{frame}[{patch.quoted(column, call)}]"
    if code.is_call(call, "sklearn", "train_test_split"):
        _split_by_group(call, groups, patch, paths)
    else:
        is_folded = code.is_call(call, "sklearn", *CROSS_VALIDATION)
        need((is_folded or method(call) == "split") and len(call.args) <= 2 + is_folded)
        has_classes = all(model.task == "classification" for model in finding.models)
        is_stratified = has_classes and not code.is_call(_dealer(call, code), "sklearn", "KFold")
        _other_folds(call, "StratifiedGroupKFold" if is_stratified else "GroupKFold", patch, code)
        patch.set_arguments(call, {"groups": groups})
    yield patch.titled(f"Split by `{column}`")


def _frame_with(column: str, call: ast.Call, paths: DataPaths) -> str:
    """A variable that still has the column, for the same rows as the split is given."""
    code, found = paths.code, None
    origins = paths.origins(_rows_given(call, code))
    for node in origins:
        if _is_without(column, node, code):
            found = None
        elif not found and variable(node) and code.scope(node) is code.scope(call):
            is_frame = getattr(node, "attr", "") not in ("loc", "iloc")
            if (
                is_frame
                and paths.container(node) == "pandas"
                and _is_kept(column, node, call, code)
            ):
                found = node
    need(found and all(_keeps_rows(node, paths) for node in origins[: origins.index(found)]))
    return variable(found)


def _is_without(column: str, node: ast.expr, code: SourceTrees) -> bool:
    """Whether it may have lost the column, or changed it, on the way from its origin."""
    if isinstance(node, ast.Subscript):
        key = code.resolved(node.slice)
        is_mask = isinstance(key, ast.Compare | ast.UnaryOp) or method(key) in ("notna", "isin")
        is_listed = isinstance(key, ast.List) and any(is_constant(e, column) for e in key.elts)
        return not (is_mask or is_listed)
    if not isinstance(node, ast.Call):
        return False
    given = [code.resolved(each) for each in (*node.args, *(k.value for k in node.keywords))]
    if code.is_call(node, "pandas", "get_dummies") and not argument(node, None, "columns"):
        return True
    if method(node) == "drop" and not all(isinstance(e, ast.Constant | ast.List) for e in given):
        return True
    is_named = any(is_constant(inner, column) for each in given for inner in ast.walk(each))
    is_read = code.is_call(node, "pandas") and not argument(node, None, "index_col", "columns")
    is_harmless = is_read or method(node) in ("sort_values", "dropna", "merge", "astype")
    return method(node) == "select_dtypes" or (is_named and not is_harmless)


def _is_kept(column: str, frame: ast.expr, call: ast.Call, code: SourceTrees) -> bool:
    """Whether nothing takes the column or any row from the variable, up to the split."""
    name = variable(frame)
    for statement in code.within(code.scope(call), ast.stmt):
        if code.order(statement) < code.order(call) and not hasattr(statement, "body"):
            if name in changed_by(statement):
                targets = getattr(statement, "targets", [])
                is_set = isinstance(statement, ast.Assign) and isinstance(targets[0], ast.Subscript)
                value = getattr(statement, "value", None)
                if isinstance(statement, ast.Delete) or method(value) == "pop" or not targets:
                    if any(is_constant(node, column) for node in ast.walk(statement)):
                        return False
                if (
                    code.order(statement) >= code.order(frame)
                    and not is_set
                    and method(value) != "pop"
                ):
                    return False
    return True


def _keeps_rows(node: ast.expr, paths: DataPaths) -> bool:
    code = paths.code
    if isinstance(node, ast.Subscript):
        key = code.resolved(node.slice)
        if isinstance(key, ast.Tuple):
            return ast.unparse(key.elts[0]) == ":"
        return isinstance(key, ast.List | ast.ListComp | ast.Constant)
    if isinstance(node, ast.Call) and not paths.function(node):
        is_converted = code.is_call(node, "numpy", "array") or code.is_call(
            node, "pandas", "get_dummies"
        )
        is_by_label = method(node) != "drop" or argument(node, None, "columns", "axis")
        kept = (*SAME_ROWS, "to_numpy", "transform", "fit_transform")
        return is_converted or (method(node) in kept and bool(is_by_label))
    uses = (code.statement(use) for use in code.uses(variable(node), node) if variable(node))
    in_place = (
        each for each in uses if isinstance(each, ast.Expr) and variable(node) in changed_by(each)
    )
    return all(_keeps_rows(each.value, paths) for each in in_place)


def _split_by_group(call: ast.Call, groups: str, patch: Patch, paths: DataPaths) -> None:
    code = paths.code
    statement, outputs = code.plain_statement(call), paths.split_outputs(call)
    sizes = {name: argument(call, None, name) for name in ("test_size", "train_size")}
    # A whole number would count groups, and no longer rows.
    need(not any(type(getattr(code.resolved(s), "value", 0.5)) is int for s in sizes.values() if s))
    options = [f"{name}={code.text(size)}" for name, size in sizes.items() if size]
    options = options or ["test_size=0.25"]
    if given := argument(call, None, "random_state"):
        options.append(f"random_state={code.text(given)}")
    splitter, training, held_out = (
        patch.fresh(name, call) for name in ("splitter", "train_rows", "test_rows")
    )
    kind, first = patch.instead_of(call, _SELECTION, "GroupShuffleSplit"), call.args[0]
    dealt = f"{splitter}.split({patch.rendered(first, {})}, groups={groups})"
    lines = [
        f"{splitter} = {kind}(n_splits=1, {', '.join(options)})",
        f"{training}, {held_out} = next({dealt})",
    ]
    for table, sides in zip(call.args, outputs, strict=True):
        container = paths.container(table)
        need(container and isinstance(table, ast.Name | ast.Attribute | ast.Subscript | ast.Call))
        rows = patch.rendered(table, {}) + ".iloc" * (container == "pandas")
        lines.append(f"{', '.join(map(variable, sides))} = {rows}[{training}], {rows}[{held_out}]")
    patch.in_place_of(statement, *lines)


def by_time(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """In the order that the rows have; or, if that is not the order of time, sorted."""
    call, patch = code.at(finding.place, ast.Call), Patch(code)
    if code.is_call(call, "sklearn", "train_test_split"):
        patch.set_arguments(call, {"shuffle": "False", "random_state": None, "stratify": None})
    else:
        # `cross_val_predict` needs each row to be held out once, and the first never are.
        need(method(call) == "split" or code.is_call(call, "sklearn", *CROSS_VALIDATION[:2]))
        _other_folds(call, "TimeSeriesSplit", patch, code)
    yield patch.titled("Hold out the later rows")
    if isinstance(finding.cause, str):
        read, column = _sole_read(finding, code), patch.quoted(finding.cause, call)
        need(not argument(read, None, "index_col"))
        key = f"key={patch.imported('pandas', 'to_datetime', read)}"
        patch.append(read, f".sort_values({column}, {key}, ignore_index=True)")
        yield patch.titled(f"Sort by `{finding.cause}`, and hold out the later rows")


def shuffle(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    patch, cut = Patch(code), code.at(finding.place, ast.expr)
    dealer = _dealer(cut, code) if isinstance(cut, ast.Call) else None
    if code.is_call(dealer, "sklearn", "train_test_split", "KFold"):
        call = required(ast.Call, dealer)
        seeded = {} if argument(call, None, "random_state") else {"random_state": "0"}
        patch.set_arguments(call, {"shuffle": "True", **seeded})
    else:
        need(not any(each for model in finding.models for each in model.rows.events(Reorder)))
        read = _sole_read(finding, code)
        patch.append(read, ".sample(frac=1, random_state=0).reset_index(drop=True)")
        need(not argument(read, None, "index_col"))
    yield patch.titled("Shuffle the rows before they are split")


def _sole_read(finding: Finding, code: SourceTrees) -> ast.Call:
    sources = {source.place for model in finding.models for source in model.rows.sources}
    need(len(sources) == 1)
    read = code.at(sources.pop(), ast.Call)
    need(code.is_call(read, "pandas") and not argument(read, None, "chunksize"))
    return read


def drop_duplicates(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    patch, read = Patch(code), _sole_read(finding, code)
    need(finding.cause and not argument(read, None, "index_col"))
    # Copies in another file would stay, and it takes a scan of the tables to find that out.
    scored = ((model.rows, score.rows) for model in finding.models for score in model.held_out)
    need(any(set(theirs.sources) <= set(ours.sources) for ours, theirs in scored))
    patch.append(read, ".drop_duplicates(ignore_index=True)")
    yield patch.titled("Drop repeated rows before the split")


def deal_once(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """A tf.data set is shuffled anew at each pass, unless it is told not to be."""
    patch = Patch(code)
    places = {event.place for model in finding.models for event in model.rows.events(Reorder)}
    for call in (code.at(place, ast.Call) for place in sorted(places)[:1]):
        if method(call) != "shuffle" or not call.args or code.is_call(call, "numpy"):
            raise NoFix
        need(any(home.startswith("tensorflow") for _, home, _ in code.imports(code.path(call))))
        patch.set_arguments(call, {"reshuffle_each_iteration": "False"})
    yield patch.titled("Shuffle the rows once, so that each side keeps its own")
