"""The user's code as it is written: nodes by place, with their parents, order and names."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.fixes.syntax_forms import (
    Definition,
    N,
    NoFix,
    Written,
    changed_by,
    is_bound,
    need,
    required,
    variable,
)
from leakcheck.project.code import Cell
from leakcheck.project.workspace import Workspace

_INNER = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class _Home(NamedTuple):
    path: Path
    cell: Cell
    parent: ast.AST
    order: int  # of its statement, in the file


class SourceTrees:
    """A notebook's cells count as one script."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._modules: dict[Path, ast.Module] = {}
        self._homes: dict[ast.AST, _Home] = {}
        # A long notebook is asked the same questions for each of its findings.
        self._nodes = cache(_nodes_of)
        self._of_kind: Callable[[ast.AST, type], list[ast.AST]] = cache(self._find_of_kind)
        self._variables = cache(self._find_variables)
        self._texts: dict[ast.AST, str] = {}
        self._owner, self.imports = cache(self._find_owner), cache(self._find_imports)

    def module(self, path: Path) -> ast.Module:
        if path not in self._modules:
            code = self.workspace.code(path)
            if code is None:
                raise NoFix
            module = self._modules[path] = ast.Module([], [])
            order = 0
            for cell in code.cells:
                body = cell.tree.body if cell.tree else []
                module.body += body
                pending: list[tuple[ast.AST, ast.AST]] = [(node, module) for node in body[::-1]]
                while pending:
                    node, parent = pending.pop()
                    order += isinstance(node, ast.stmt)
                    self._homes[node] = _Home(path, cell, parent, order)
                    pending += [(child, node) for child in ast.iter_child_nodes(node)][::-1]
        return self._modules[path]

    def within(self, tree: ast.AST, kind: type[N]) -> list[N]:
        return [node for node in self._of_kind(tree, kind) if isinstance(node, kind)]

    def _find_of_kind(self, tree: ast.AST, kind: type) -> list[ast.AST]:
        return [node for node in self._nodes(tree) if isinstance(node, kind)]

    def at(self, place: Place, kind: type[N]) -> N:
        """The outermost such node of a fact's place, which may start late in a chain of calls."""
        for node in self.within(self.module(place.path), kind):
            if isinstance(node, ast.expr) and self.cell(node).number == place.cell:
                if (node.end_lineno, node.end_col_offset) == (place.end_line, place.end_column):
                    if node.lineno != place.line or node.col_offset == place.column:
                        return node
        raise NoFix

    def path(self, node: ast.AST) -> Path:
        return self._homes[node].path

    def cell(self, node: ast.AST) -> Cell:
        return self._homes[node].cell

    def parent(self, node: ast.AST) -> ast.AST:
        return self._homes[node].parent

    def order(self, node: ast.AST) -> int:
        return self._homes[node].order

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From the node itself to its module."""
        while node in self._homes:
            yield node
            node = self.parent(node)
        yield node

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(each for each in self.ancestors(node) if isinstance(each, ast.stmt))

    def plain_statement(self, node: ast.AST) -> ast.stmt:
        """Its statement, if that surely evaluates it, and once."""
        inner = takewhile(lambda each: not isinstance(each, ast.stmt), self.ancestors(node))
        need(not any(isinstance(each, (*_INNER, ast.IfExp, ast.BoolOp)) for each in inner))
        return self.statement(node)

    def scope(self, node: ast.AST) -> ast.Module | Definition:
        outer = self.ancestors(self.parent(node))
        return next(each for each in outer if isinstance(each, ast.Module | Definition))

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        lists = (value for _, value in ast.iter_fields(self.parent(statement)))
        return next(each for each in lists if isinstance(each, list) and statement in each)

    def rest(self, statement: ast.stmt) -> list[ast.stmt]:
        """Its block, from itself on."""
        block = self.block(statement)
        return block[block.index(statement) :]

    def loops(self, node: ast.AST) -> list[ast.For | ast.While]:
        outer = self.ancestors(self.parent(node))
        return [each for each in outer if isinstance(each, ast.For | ast.While)]

    def always_precedes(self, first: ast.stmt, node: ast.AST) -> bool:
        while isinstance(self.parent(first), ast.With):
            if self.parent(first) in self.ancestors(node):
                break
            first = required(ast.With, self.parent(first))
        return not set(self.rest(first)[1:]).isdisjoint(self.ancestors(node))

    def span(self, node: Written) -> tuple[int, int]:
        """In characters of its cell."""
        cell = self.cell(node)

        def offset(line: int | None, column: int | None) -> int:
            need(line and line <= len(cell.lines))
            *above, own = cell.lines[:line]
            return (
                sum(map(len, above))
                + len(above)
                + len(own.encode()[:column].decode(errors="ignore"))
            )

        return offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)

    def text(self, node: Written) -> str:
        """Raises `NoFix` where magics or an old dialect have moved the node from its text."""
        if node in self._texts:
            return self._texts[node]
        start, end = self.span(node)
        text = self.cell(node).source[start:end]
        is_plain = text == variable(node) != "" or isinstance(node, ast.Starred | ast.Slice)
        if isinstance(node, ast.expr) and not is_plain:
            try:
                need(ast.unparse(ast.parse(f"({text})", mode="eval")) == ast.unparse(node))
            except SyntaxError as error:
                raise NoFix from error
        self._texts[node] = text
        return text

    def uses(self, name: str, near: ast.AST) -> list[ast.expr]:
        """Where the variable that `near` sees under this name is read or bound, in order."""
        home = self._owner(name, self.scope(near))
        found = self._variables(home).get(name, [])
        return sorted(
            (n for n in found if self._owner(name, self.scope(n)) is home), key=self.order
        )

    def _find_variables(self, tree: ast.AST) -> dict[str, list[ast.expr]]:
        found: dict[str, list[ast.expr]] = {}
        for node in self.within(tree, ast.expr):
            if isinstance(node, ast.Name | ast.Attribute):
                found.setdefault(variable(node), []).append(node)
        return found

    def reads(self, name: str, near: ast.AST) -> list[ast.expr]:
        return [node for node in self.uses(name, near) if not is_bound(node)]

    def _find_owner(self, name: str, scope: ast.Module | Definition) -> ast.Module | Definition:
        if isinstance(scope, ast.Module):
            return scope
        shared = any(name in each.names for each in self.within(scope, ast.Global))
        bound = (each.id for each in self.within(scope, ast.Name) if is_bound(each))
        is_own = name in (*bound, *(each.arg for each in self.within(scope.args, ast.arg)))
        return scope if is_own and not shared else self._owner(name, self.scope(scope))

    def binding(self, node: ast.expr) -> ast.expr | None:
        """The target that surely gave a variable its value."""
        targets = list(filter(is_bound, self.uses(variable(node), node))) if variable(node) else []
        own = [each for each in targets if self.scope(each) is self.scope(node)]
        if not own:
            targets = targets or self._constants(node)
            return targets[0] if len(targets) == 1 else None
        earlier = [each for each in own if self.order(each) < self.order(node)]
        is_sure = earlier and self.always_precedes(self.statement(earlier[-1]), node)
        return earlier[-1] if is_sure else None

    def _constants(self, node: ast.expr) -> list[ast.expr]:
        """Where a class of the file, or a module of the project, assigns it."""
        owner, _, name = variable(node).rpartition(".")
        bodies: list[ast.ClassDef | ast.Module] = []
        for each in self.within(self.module(self.path(node)), ast.ClassDef) if owner else ():
            if each.name == owner or (owner in ("self", "cls") and each in self.ancestors(node)):
                bodies.append(each)
        for local, dotted, statement in self.imports(self.path(node)) if name else ():
            if local == (owner or name) and isinstance(
                self._owner(local, self.scope(node)), ast.Module
            ):
                home, _, name = (
                    f"{dotted}.{name}".rpartition(".") if owner else dotted.rpartition(".")
                )
                if path := self.project_module(home, statement):
                    bodies.append(self.module(path))
        assigning = (s for each in bodies for s in each.body if isinstance(s, ast.Assign))
        return [target for s in assigning for target in s.targets if variable(target) == name]

    def project_module(self, dotted: str, importing: ast.stmt) -> Path | None:
        path = self.workspace.module(dotted, self.path(importing), getattr(importing, "level", 0))
        return path if path and path.suffix == ".py" and self.workspace.code(path) else None

    def value(self, node: ast.expr) -> ast.expr | None:
        """The expression that was assigned to a variable."""
        target = self.binding(node)
        return self.assigned(target) if target else None

    def assigned(self, target: ast.expr) -> ast.expr | None:
        match self.parent(target):
            case ast.Assign(value=value) | ast.AnnAssign(value=value):
                return value
            case ast.Tuple(targets) as outer:
                whole = self.assigned(outer)
                if isinstance(whole, ast.Tuple) and len(whole.elts) == len(targets):
                    return whole.elts[targets.index(target)]
        return None

    def resolved(self, node: ast.expr) -> ast.expr:
        """Through any number of variables."""
        seen = {node}
        while (value := self.value(node)) and value not in seen:
            seen.add(node := value)
        return node

    def target_of(self, value: ast.expr) -> ast.expr | None:
        targets = filter(is_bound, self.within(self.statement(value), ast.expr))
        return next((each for each in targets if self.assigned(each) is value), None)

    def appearances(self, value: ast.expr) -> list[ast.expr]:
        """Where a value is used: where it stands, or else wherever its variable is read."""
        target = self.target_of(value)
        if not target or not (name := variable(target)):
            return [value]
        named = (
            each for tree in list(self._modules.values()) for each in self._variables(tree).items()
        )
        alike = (node for text, nodes in named if text.rpartition(".")[2] == name for node in nodes)
        afar = (node for node in alike if not is_bound(node) and self.binding(node) is target)
        return list(dict.fromkeys([*self.reads(name, target), *afar]))

    def _find_imports(self, path: Path) -> list[tuple[str, str, ast.stmt]]:
        """Each name that an import binds, with the dotted name that it stands for."""
        found: list[tuple[str, str, ast.stmt]] = []
        for node in self.within(self.module(path), ast.stmt):
            if isinstance(node, ast.ImportFrom):
                home = f"{node.module}." if node.module else ""
                found += ((each.asname or each.name, home + each.name, node) for each in node.names)
            elif isinstance(node, ast.Import):
                for each in node.names:
                    top = each.name.partition(".")[0]
                    found.append((each.asname or top, each.name if each.asname else top, node))
        return found

    def is_call(self, node: ast.AST | None, package: str, *names: str) -> bool:
        """Whether it calls one of a package's names, or with none given, any."""
        if not isinstance(node, ast.Call) or not (written := variable(node.func)):
            return False
        first, *rest = written.split(".")
        homes = (home for name, home, _ in self.imports(self.path(node)) if name == first)
        dotted = ([*home.split("."), *rest] for home in homes)
        return any(parts[0] == package and (not names or parts[-1] in names) for parts in dotted)

    def is_untouched(
        self, names: Iterable[str], first: ast.AST, last: ast.AST, but: Container[ast.AST] = ()
    ) -> bool:
        """Whether no statement between these two changes one of the variables."""
        between = (
            node
            for node in self.within(self.scope(last), ast.stmt)
            if self.order(first) < self.order(node) < self.order(last) and node not in but
            if self.scope(node) is self.scope(last) and not hasattr(node, "body")
        )
        return set(names).isdisjoint(name for node in between for name in changed_by(node))


def _nodes_of(tree: ast.AST) -> list[ast.AST]:
    return list(ast.walk(tree))
