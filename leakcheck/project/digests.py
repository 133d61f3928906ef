"""What each top-level name of a module needs: other names, and the deeds of its own calls."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.project.code_reading import is_notebook, read_code
from leakcheck.project.deeds import Deed, deeds_of_library, deeds_of_name
from leakcheck.project.imports import Modules
from leakcheck.project.survey import is_unit_test

# These stand where a module's names do.
TOP_LEVEL, _ANY, _STARRED, _ON_IMPORT = "<top level>", "<any>", "<starred>", "<on import>"
_TYPES = ("returns", "annotation")
_WORK = (ast.For, ast.While, ast.With, ast.Match, ast.AugAssign)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Member(NamedTuple):
    module: Path
    name: str


Need = Member | Deed


class Vocabulary:
    """What a statement says. A call gives its function's name with a bracket, too."""

    def __init__(self, statement: ast.AST) -> None:
        self.names: set[str] = set()
        self.stored: set[str] = set()  # the names that it binds, or changes an item of
        self.members: set[tuple[str, str]] = set()  # each after its owner's name, if it has one
        self.imports: list[ast.Import | ast.ImportFrom] = []
        pending: list[object] = [statement]
        while pending:
            node = pending.pop()
            if type(node) is ast.Name:
                (self.stored if type(node.ctx) is ast.Store else self.names).add(node.id)
            elif type(node) is list:
                pending += node
            elif isinstance(node, ast.AST) and type(node) not in (ast.Constant, ast.arg, ast.Load):
                self._note(node)
                pending += [getattr(node, field) for field in node._fields if field not in _TYPES]

    def _note(self, node: ast.AST) -> None:
        if type(node) is ast.Attribute:
            self.members.add((getattr(node.value, "id", ""), node.attr))
        elif type(node) is ast.Call:
            for method in (node.func, *node.args):  # one that is handed on may be called
                if type(method) is ast.Attribute:
                    self.members.add((getattr(method.value, "id", ""), f"{method.attr}("))
            if type(callee := node.func) is ast.Name:
                self.members.add((callee.id, f"{callee.id}("))
                if callee.id == "getattr" and node.args[1:]:
                    self.members.add(("", f"{getattr(node.args[1], 'value', '')}("))
        elif type(node) is ast.MatMult:
            self.members.add(("", "@"))
        elif type(node) is ast.Import or type(node) is ast.ImportFrom:
            self.imports.append(node)


class Digest:
    def __init__(
        self, path: Path, text: bytes | None, modules: Modules, declared: Collection[str]
    ) -> None:
        """`declared` are the last names of the calls that the settings declare."""
        self._path, self._modules, self._declared = path, modules, declared
        self._needs: defaultdict[str, set[Need]] = defaultdict(set)
        self._own: set[str] = set()  # the project's modules and classes, by their names here
        self._outside = {"np": "np", "pd": "pd"}  # libraries' own names, by their names here
        # What following it as an entry runs, with the deeds of their own calls.
        self.starts: defaultdict[str, set[Deed]] = defaultdict(set)
        body = _body(path, text) if path.suffix else []  # a namespace package has none
        self.is_script = body is None or _is_script(path, body)
        self._needs[TOP_LEVEL].update([Member(path, _ON_IMPORT)] * self.is_script)
        self.starts[TOP_LEVEL] = set()
        if body is None:
            self._needs[_STARRED].update(Deed)
            return
        statements = list(_flattened(body))
        if is_unit_test(path, text or b""):
            for test in filter(None, map(_test_name, statements)):  # other code hardly uses one
                self._needs[test].update(Deed)
            statements = [each for each in statements if not _test_name(each)]
        self._read([(statement, Vocabulary(statement)) for statement in statements])

    def needs_of(self, name: str) -> set[Need]:
        return self._needs[name if name in self._needs else _STARRED]

    def _read(self, statements: list[tuple[ast.AST, Vocabulary]]) -> None:
        for statement, words in statements:
            for node in words.imports:
                self._import(node, is_at_top=node is statement)
        self._own.update(each.name for each, _ in statements if isinstance(each, _DEFINITIONS))
        bound = [list(_bound(statement, words)) for statement, words in statements]
        known = {*self._needs, *(name for names in bound for name in names)}
        members = {name: Member(self._path, name) for name in known - {TOP_LEVEL, _ON_IMPORT}}
        for (statement, words), names in zip(statements, bound, strict=True):
            start = statement.name if isinstance(statement, _DEFINITIONS) else TOP_LEVEL
            deeds = self._deeds(words)
            self.starts[start] |= deeds
            used = [members[name] for name in (*words.names, _STARRED) if name in members]
            for name in (start, *names):
                self._needs[name].update(deeds, used)
        self._needs[_ANY].update(members.values())

    def _deeds(self, words: Vocabulary) -> set[Deed]:
        """What the project defines is judged by its code, and not by its name."""
        if any(name.rstrip("(") in self._declared for _, name in words.members):
            return set(Deed)
        names = {name for owner, name in words.members if owner not in self._own}
        for name in words.names & self._outside.keys():
            names.update((self._outside[name], f"{self._outside[name]}("))
        return {deed for name in names for deed in deeds_of_name(name)}

    def _import(self, node: ast.Import | ast.ImportFrom, is_at_top: bool) -> None:
        level = node.level if isinstance(node, ast.ImportFrom) else 0
        for alias in node.names:
            dotted = alias.name
            name = alias.asname or (_STARRED if dotted == "*" else dotted.partition(".")[0])
            if isinstance(node, ast.ImportFrom):
                dotted = f"{node.module or ''}.{dotted}"
            parts = dotted.split(".")
            prefixes = (".".join(filter(None, parts[:end])) for end in range(1, len(parts) + 1))
            found = [self._modules.find(prefix, self._path, level) for prefix in prefixes]
            if is_at_top:
                self._needs[_ON_IMPORT].update(Member(path, _ON_IMPORT) for path in found if path)
            if found[-1]:
                self._own.add(name)
                whole = found if name == parts[0] else found[-1:]
                self._needs[name].update(Member(path, _ANY) for path in whole if path)
            elif found[1:] and found[-2]:
                self._own.update([name] * (name[0].isupper() and not name.isupper()))
                self._needs[name].add(Member(found[-2], _ANY if name == _STARRED else parts[-1]))
            else:
                self._needs[name].update(deeds_of_library(parts[0]))
                self._outside[name] = parts[-1]


def _body(path: Path, text: bytes | None) -> list[ast.stmt] | None:
    """None for a notebook, and for a broken file, which is followed so that it is reported."""
    try:
        code = None if text is None or is_notebook(path) else read_code(path, text)
    except InputError:
        return None
    tree = code.cells[0].tree if code and not code.skipped else None
    return tree.body if tree else None


def _is_guard(statement: ast.stmt) -> bool:
    test = statement.test if isinstance(statement, ast.If) else None
    return isinstance(test, ast.Compare) and getattr(test.left, "id", "") == "__name__"


def _flattened(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """The statements, with those under `if` and `try` among them."""
    for statement in body:
        if isinstance(statement, ast.If) and not _is_guard(statement):
            runs = "TYPE_CHECKING" not in ast.dump(statement.test)
            yield from (statement.test, *_flattened(statement.body * runs + statement.orelse))
        elif isinstance(statement, ast.Try):
            handling = [inner for handler in statement.handlers for inner in handler.body]
            yield from _flattened(
                statement.body + handling + statement.orelse + statement.finalbody
            )
        else:
            yield statement


def _bound(statement: ast.AST, words: Vocabulary) -> Iterator[str]:
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
        if statement.decorator_list or getattr(statement, "bases", None):  # either may register it
            yield _ON_IMPORT
    elif not (isinstance(statement, ast.stmt) and _is_guard(statement)):
        yield from (_ON_IMPORT, *words.stored)
        for target in getattr(statement, "targets", [getattr(statement, "value", None)]):
            while isinstance(target, ast.Subscript | ast.Attribute | ast.Call):
                target = target.func if isinstance(target, ast.Call) else target.value
            if isinstance(target, ast.Name):  # as in `MODELS["a"] = ...` and `MODELS.add(...)`
                yield target.id


def _is_script(path: Path, body: list[ast.stmt]) -> bool:
    """Whether it is there to be run. One that holds only imports is, unless it is a package's."""

    def works(node: ast.stmt) -> bool:
        is_call = isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant)
        return is_call or isinstance(node, _WORK) or _is_guard(node)

    if all(isinstance(node, ast.Import | ast.ImportFrom) for node in body):
        return path.stem != "__init__"
    return any(works(node) for node in _flattened(body) if isinstance(node, ast.stmt))


def _test_name(statement: ast.AST) -> str | None:
    if not isinstance(statement, _DEFINITIONS):
        return None
    is_test = statement.name.startswith("Test" if isinstance(statement, ast.ClassDef) else "test")
    decorators = (
        each.func if isinstance(each, ast.Call) else each for each in statement.decorator_list
    )
    is_fixture = any("fixture" in ast.dump(each) for each in decorators)
    return statement.name if is_test or is_fixture else None
