"""What a module's top-level statements bind, use and call. It depends on that file alone."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.project.code_reading import is_notebook, read_code
from leakcheck.project.deeds import Deed, deeds_of_name
from leakcheck.project.survey import is_unit_test

# These stand where a module's names do.
TOP_LEVEL, ON_IMPORT, STARRED = "<top level>", "<on import>", "*"
_TYPES = ("returns", "annotation")
_WORK = (ast.For, ast.While, ast.With, ast.Match, ast.AugAssign)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DEFINITION = re.compile(rb"\n(?:async def|def|class) (\w+).*(?:\n(?:[ \t\r)#].*|(?=\n)))*+")

# The name that it binds, what it imports, its level, and whether it runs on import.
ImportedName = tuple[str, str, int, bool]
# The definition that it is, or `TOP_LEVEL`; the other names that it binds; those that it uses; and
# its calls' deeds, each after the name that the call starts from.
SketchedStatement = tuple[str, list[str], list[str], list[tuple[str, int]]]


class Sketch(NamedTuple):
    """Plain data, which JSON can hold."""

    is_script: bool
    imports: Sequence[ImportedName] = ()
    statements: Sequence[SketchedStatement] = ()
    helpers: Sequence[str] = ()  # tests, and what serves them: no entry points
    is_opaque: bool = False  # a notebook, or a broken file, which is followed so as to be reported
    has_guard: bool = False  # a test of `__name__`


class _Vocabulary:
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


def sketch_of(path: Path, text: bytes | None, declared: Collection[str]) -> Sketch:
    """`declared` are the last names of the calls that the settings declare."""
    is_test = is_unit_test(path, text or b"")
    body = _body(path, _DEFINITION.sub(_emptied, text)) if is_test and text else None
    if body is None:
        body = _body(path, text) if path.suffix else []  # a namespace package has none
    if body is None:
        return Sketch(is_script=True, is_opaque=True)
    statements, is_script = list(_flattened(body)), _is_script(path, body)
    helpers = []
    if is_test:
        helpers = [each.name for each in statements if isinstance(each, _DEFINITIONS)]
        statements = [each for each in statements if not isinstance(each, _DEFINITIONS)]
    said = [(statement, _Vocabulary(statement)) for statement in statements]
    imports = [
        name for each, words in said for node in words.imports for name in _names(node, each)
    ]
    bound = [list(_bound(statement, words)) for statement, words in said]
    originals = {name: dotted.rpartition(".")[2] for name, dotted, _, _ in imports}
    originals = {"np": "np", "pd": "pd"} | originals
    known = {*originals, *helpers, *(name for names in bound for name in names)}
    sketched = [
        (
            statement.name if isinstance(statement, _DEFINITIONS) else TOP_LEVEL,
            names,
            list(words.names & known),
            list({*_deeds(words, originals, declared)}),
        )
        for (statement, words), names in zip(said, bound, strict=True)
    ]
    return Sketch(is_script, imports, sketched, helpers, has_guard=any(map(_is_guard, body)))


def _emptied(definition: re.Match[bytes]) -> bytes:
    """Tests are often half of the code, and only their names count."""
    # A text, or a line that is continued, may go on at the margin.
    is_cut = any(definition[0].count(quotes) % 2 for quotes in (b'"""', b"'''"))
    is_cut |= definition[0].rstrip().endswith(b"\\")
    return definition[0] if is_cut else b"\ndef %s(): pass" % definition[1]


def _names(node: ast.Import | ast.ImportFrom, statement: ast.AST) -> Iterator[ImportedName]:
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        if isinstance(node, ast.Import):
            yield name, alias.name, 0, node is statement
        else:
            yield name, f"{node.module or ''}.{alias.name}", node.level, node is statement


def _deeds(
    words: _Vocabulary, originals: dict[str, str], declared: Collection[str]
) -> Iterator[tuple[str, int]]:
    imported = ((name, originals[name]) for name in words.names & originals.keys())
    uses = ((name, original + ending) for name, original in imported for ending in ("", "("))
    for owner, name in (*words.members, *uses):
        if declared and name.rstrip("(") in declared:
            yield from (("", deed) for deed in Deed)
        for deed in deeds_of_name(name):
            yield owner, deed


def _body(path: Path, text: bytes | None) -> list[ast.stmt] | None:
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


def _bound(statement: ast.AST, words: _Vocabulary) -> Iterator[str]:
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
        if statement.decorator_list or getattr(statement, "bases", None):  # either may register it
            yield ON_IMPORT
    elif not (isinstance(statement, ast.stmt) and _is_guard(statement)):
        yield from (ON_IMPORT, *words.stored)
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
