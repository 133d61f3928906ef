"""Where a value comes from and where it goes, as far as the syntax shows.

Analysing again proves that a fault is gone. These checks are for what it cannot prove: that the
code still runs.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from leakcheck.facts.findings import Finding
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    Definition,
    argument,
    method,
    need,
    receiver,
    required,
    variable,
)

ESTIMATOR_PACKAGES = ("sklearn", "xgboost", "lightgbm", "catboost", "imblearn")
CROSS_VALIDATION = ("cross_val_score", "cross_validate", "cross_val_predict")
PREDICTING = ("predict", "predict_proba", "predict_log_proba", "decision_function")
FITTING = ("fit", "fit_transform", "fit_resample")
# Methods of a frame that keep its rows, and their order.
SAME_ROWS = {
    *"assign astype copy drop fillna map pop rename replace select_dtypes eq ne gt lt".split(),
    *"apply clip isin round".split(),
}
_OTHER_ROWS = {*"drop_duplicates dropna head merge query reset_index sample set_index".split()}
_OTHER_ROWS |= {"sort_index", "sort_values"}
_TO_ARRAY = ("to_numpy", "toarray", "reshape", "ravel")
_LONGEST_PATH = 60


def files_of_finding(finding: Finding, code: SourceTrees) -> list[ast.Module]:
    """The code on its way, and the project's modules that this imports."""
    places = [*(step.place for step in finding.trace), finding.place]
    for model in finding.models:
        places += [model.place, *model.via, *(score.place for score in model.scores)]
    paths: set[Path] = {place.path for place in places if place.line}
    paths.update(model.entry for model in finding.models)
    for _, dotted, statement in [each for path in paths for each in code.imports(path)]:
        homes = (
            code.project_module(name, statement)
            for name in (dotted, dotted.rpartition(".")[0])
            if name
        )
        paths.update(filter(None, homes))
    return list(map(code.module, sorted(paths)))


def called_name(call: ast.Call) -> str:
    return method(call) or variable(call.func)


def parameters(function: Definition) -> list[str]:
    names = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    return names[1:] if names[:1] in (["self"], ["cls"]) else names


class DataPaths:
    """Among the files of one finding."""

    def __init__(self, finding: Finding, code: SourceTrees) -> None:
        self.code = code
        self.modules = files_of_finding(finding, code)
        self.calls = [call for each in self.modules for call in code.within(each, ast.Call)]
        statements = (node for each in self.modules for node in code.within(each, ast.stmt))
        self.statements = sorted(statements, key=code.order)
        self._functions = [each for each in self.statements if isinstance(each, Definition)]

    def function(self, call: ast.AST | None) -> Definition | None:
        """The project's own function that it calls, if just one has that name."""
        name = called_name(call) if isinstance(call, ast.Call) else ""
        found = [each for each in self._functions if each.name == name]
        return found[0] if len(found) == 1 else None

    def callers(self, function: Definition) -> list[ast.Call]:
        return [call for call in self.calls if self.function(call) is function]

    def sole_caller(self, function: Definition) -> ast.Call:
        """Nothing else in the project may name the function."""
        path, callers = self.code.path(function), self.callers(function)
        need(len(callers) == 1 and not function.decorator_list)
        naming = self.code.workspace.mentioning(rf"\b{function.name}\b", path)
        need(set(naming) <= {path, self.code.path(callers[0])})
        named = (node for each in self.modules for node in self.code.within(each, ast.expr))
        need(sum(variable(node).rpartition(".")[2] == function.name for node in named) == 1)
        return callers[0]

    def splits(self, node: ast.AST | None) -> int:
        """How many tables it gives to `train_test_split`, or to a helper that only calls that."""
        if isinstance(node, ast.Call) and self.code.is_call(node, "sklearn", "train_test_split"):
            return 0 if any(isinstance(each, ast.Starred) for each in node.args) else len(node.args)
        function, inner = self.function(node), self.returned(node)
        if not function or not inner:
            return 0
        body = function.body[bool(ast.get_docstring(function)) :]
        if isinstance(first := body[0], ast.Assign) and len(body) == 2:
            inner = first.value if ast.unparse(first.targets[0]) == ast.unparse(inner) else None
        elif body[1:]:
            return 0
        count = 0 if self.function(inner) else self.splits(inner)
        given = list(map(variable, required(ast.Call, inner).args)) if count else []
        return count if given == parameters(function)[:count] else 0

    def outermost_split(self, cut: ast.expr) -> ast.expr:
        scope = self.code.scope(cut)
        callers = self.callers(scope) if isinstance(scope, Definition) else []
        return callers[0] if len(callers) == 1 and self.splits(callers[0]) else cut

    def split_outputs(self, call: ast.Call) -> list[tuple[ast.expr, ast.expr]]:
        """The training and the held-out variable for each table that is split."""
        count, statement = self.splits(call), required(ast.Assign, self.code.parent(call))
        targets = required(ast.Tuple, statement.targets[0]).elts
        need(len(targets) == 2 * count <= 2 * len(call.args) and all(map(variable, targets)))
        return list(zip(targets[::2], targets[1::2], strict=True))

    def leads_to(self, statement: ast.Assign, cut: ast.expr) -> bool:
        """Whether what it assigns may reach the cut."""
        return Downstream([statement.value], self).holds(self.code.statement(cut))

    def returned(self, call: ast.AST | None) -> ast.expr | None:
        function = self.function(call)
        returns = self.code.within(function, ast.Return) if function else []
        return returns[0].value if len(returns) == 1 else None

    def origins(self, node: ast.expr) -> list[ast.expr]:
        """The expression, the one that its rows come from, and so on."""

        def walk(node: ast.expr | None) -> Iterator[ast.expr]:
            while node:
                yield node
                node = self._origin(node)

        return list(islice(walk(node), _LONGEST_PATH))

    def _origin(self, node: ast.expr) -> ast.expr | None:
        code = self.code
        if target := code.binding(node):
            return code.assigned(target) or self._unpacked(target)
        match node:
            case ast.Name(name) if isinstance(scope := code.scope(node), Definition):
                names, callers = parameters(scope), self.callers(scope)
                if name in names and callers and code.is_untouched([name], scope, node):
                    return argument(callers[0], names.index(name), name)
            case ast.Subscript(inner) | ast.Attribute(inner) | ast.Compare(inner):
                return inner
            case ast.Call(args=given):
                if self.function(node):
                    return self.returned(node)
                if method(node) in ("transform", "fit_transform") or self._is_library(node):
                    return given[0] if given else None
                return receiver(node) if method(node) else None
        return None

    def _unpacked(self, target: ast.expr) -> ast.expr | None:
        outer = self.code.parent(target)
        if not isinstance(outer, ast.Tuple):
            return None
        whole, position = self.code.assigned(outer), outer.elts.index(target)
        if isinstance(whole, ast.Call) and self.splits(whole):
            return argument(whole, position // 2)
        values = self.returned(whole)
        is_alike = isinstance(values, ast.Tuple) and len(values.elts) == len(outer.elts)
        return required(ast.Tuple, values).elts[position] if is_alike else None

    def _is_library(self, call: ast.Call) -> bool:
        return self.code.is_call(call, "pandas") or self.code.is_call(call, "numpy")

    def container(self, node: ast.expr) -> str | None:
        """`pandas` or `numpy`, if it surely is one."""
        for each in self.origins(node):
            if self.code.is_call(each, "pandas"):
                return "pandas"
            if self.code.is_call(each, "numpy") or method(each) in _TO_ARRAY:
                return None if self.code.is_call(each, "numpy", "log", "log1p") else "numpy"
            if isinstance(each, ast.Attribute) and each.attr == "values":
                return "numpy"
            if isinstance(each, ast.Call) and not self.function(each):
                if method(each) not in SAME_ROWS | _OTHER_ROWS:
                    return None
        return None


class Downstream:
    """The variables that may hold what some expressions give, or a table made from it.

    It goes by name alone, across functions, and so errs towards too many.
    """

    def __init__(self, starts: Iterable[ast.expr], paths: DataPaths) -> None:
        self._starts, self._paths = set(starts), paths
        self._names: set[str] = set()
        self._giving: set[ast.AST | None] = set()  # the functions that return it
        self.fitted: set[str] = set()  # the objects that have learned from it
        known = -1
        while known < (known := len(self._names) + len(self._giving)):
            self._spread()

    def _spread(self) -> None:
        code = self._paths.code
        for statement in self._paths.statements:
            match statement:
                case ast.Assign(targets, value):
                    for target in targets:
                        self._bind(target, value)
                case ast.AnnAssign(target, value=ast.expr() as value) | ast.For(target, value):
                    self._bind(target, value)
                case ast.Return(ast.expr() as value) if self.holds(value):
                    self._giving.add(code.scope(statement))
                case ast.Expr(ast.Call() as value) if value in self._starts:
                    self._names.add(variable(receiver(value)))  # it is changed in place
        for call in self._paths.calls:
            if function := self._paths.function(call):
                given = [*zip(parameters(function), call.args, strict=False)]
                given += [(keyword.arg or "", keyword.value) for keyword in call.keywords]
                self._names.update(name for name, value in given if name and self.holds(value))
            if method(call) in FITTING and any(map(self.holds, call.args[:1])):
                self.fitted.add(variable(receiver(call)))
                if method(call) == "fit" and isinstance(outer := code.parent(call), ast.Assign):
                    self.fitted.update(map(variable, outer.targets))
        self._names.discard("")
        self.fitted.discard("")

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            self._names.update([variable(target)] if self.holds(value) else [])
            return
        value = self._paths.returned(value) or value
        parts = [value] * len(target.elts)
        if isinstance(value, ast.Tuple) and len(value.elts) == len(parts):
            parts = value.elts
        for inner, part in zip(target.elts, parts, strict=True):
            self._bind(inner, part)

    def holds(self, node: ast.AST) -> bool:
        if node in self._starts or variable(node) in self._names:
            return True
        if isinstance(node, ast.Attribute) and node.attr in ("columns", "index", "shape"):
            return False
        if method(node) in (*PREDICTING, "fit", "score"):
            return False
        return self._paths.function(node) in self._giving or any(
            map(self.holds, ast.iter_child_nodes(node))
        )

    def may_follow(self, node: ast.AST) -> bool:
        """Whether it may run after one of the expressions."""
        code = self._paths.code
        rivals = [start for start in self._starts if code.scope(start) is code.scope(node)]
        if not rivals:
            return True
        return any(
            code.order(start) < code.order(node)
            or (code.order(start) == code.order(node) and self._encloses(node, start))
            or set(code.loops(start)) & set(code.loops(node))
            for start in rivals
        )

    def _encloses(self, node: ast.AST, start: ast.expr) -> bool:
        return node is not start and node in self._paths.code.ancestors(start)
