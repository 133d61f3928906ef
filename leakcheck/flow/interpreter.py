"""Running one entry: its cells, the modules that it imports, and functions that nothing calls."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.places import Place
from leakcheck.facts.records import ShownOutput
from leakcheck.flow import dispatch, learning
from leakcheck.flow.run import Frame, Site
from leakcheck.flow.shown_tables import learn_from_output
from leakcheck.flow.statements import Statements
from leakcheck.flow.table import Table
from leakcheck.flow.values import (
    Class,
    Function,
    Instance,
    Module,
    Partial,
    Unknown,
    Value,
    items_of,
)

if TYPE_CHECKING:
    from leakcheck.project.code import Cell


class Interpreter(Statements):
    def run_entry(self) -> None:
        self.main = self._load(self.entry, "__main__")

    def _load(self, path: Path, name: str) -> Module:
        if path in self.modules:
            return self.modules[path]
        module = self.modules[path] = Module(path, name)
        code = self.shared.files.code(path)
        outer = getattr(self, "frame", None)
        for cell in code.cells if code else ():
            self.frame = Frame(module.scope, module, cell.number)
            if cell.number is None:
                self.execute(cell.tree.body if cell.tree else [])
            else:
                self._run_cell(cell, path)
        self.frame = outer or Frame(module.scope, module, None)
        return module

    def _run_cell(self, cell: Cell, path: Path) -> None:
        body = cell.tree.body if cell.tree else []
        first_score, self.glimpses, self.last_value = len(self.scores), [], None
        self.execute(body)
        shown = self.last_value if body and isinstance(body[-1], ast.Expr) else None
        if isinstance(shown, Table) and isinstance(getattr(body[-1], "value", None), ast.Name):
            self.glimpse("frame", shown)
        elif shown is not None:
            learning.mention(self.at(body[-1]), shown)
        learn_from_output(cell, self.glimpses, self.shown_tables)
        scores = tuple(self.scores[first_score:])
        for score in scores:
            score.value_shown = cell.output or None
        if path == self.entry:
            place = Place(path, 1, cell.number)
            self.facts.outputs.append(ShownOutput(place, cell.output, cell.execution_count, scores))

    def import_names(self, node: ast.Import | ast.ImportFrom) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                self.bind(alias.asname or bound, self._module(bound))
            return
        source = self._module(node.module or "", node.level)
        for alias in node.names:
            if alias.name != "*":
                self.bind(
                    alias.asname or alias.name, self.attribute(source, alias.name, self.at(node))
                )
            elif isinstance(source, Module):
                public = (item for item in source.scope.names.items() if item[0][0] != "_")
                self.frame.scope.names.update(list(public))
                self.frame.module.starred += source.starred
            elif not isinstance(source, Unknown):
                self.frame.module.starred.append(source.name)

    def _module(self, dotted: str, level: int = 0) -> Value:
        path = self.shared.files.module(dotted, self.frame.module.path, level)
        if path is not None:
            return self._load(path, dotted)
        return Unknown() if level or not dotted else dispatch.library_member(dotted)

    def submodule(self, package: Module, name: str) -> Value:
        is_package = package.path.name == "__init__.py" or not package.path.suffix
        inside = package.path if package.path.suffix else package.path / "__init__.py"
        path = self.shared.files.module(name, inside, 1) if is_package else None
        return self._load(path, name) if path else dispatch.unbound_name(name, package.starred)

    def uncalled(self) -> list[Function]:
        """This file's functions that nothing has called, callers before those that they call."""
        own = [
            function
            for function in self.functions
            if function.module.path == self.entry
            and function.node not in self.shared.called
            and function.scope is function.module.scope
            and not _is_test(function)
        ]
        if len(own) < 2:
            return own
        used = {
            getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            for function in own
            for node in ast.walk(function.node)
            if isinstance(node, ast.Call)
        }
        return sorted(own, key=lambda function: getattr(function.node, "name", "") in used)

    def run_uncalled(self) -> None:
        instances: dict[Class, Instance] = {}
        for function in self.uncalled():
            if function.node in self.shared.called:
                continue
            self.frame = Frame(function.scope, function.module, function.cell)
            site, owner = Site(self, function.node, []), function.owner
            callee: Value = function
            if owner and function.binding != "staticmethod":
                if owner not in instances:
                    instances[owner] = self.instantiate(owner, site.having())
                if function.node in self.shared.called or instances[owner].core.kind == "network":
                    continue
                callee = Partial(
                    function, (owner if function.binding == "classmethod" else instances[owner],)
                )
            first_model = len(self.facts.models)
            result = self.call(callee, site)
            # Whoever calls it may go on to score what it returns or keeps.
            learning.escape(items_of(result))
            for model in self.facts.models[first_model:]:
                model.escaped |= owner is not None or not model.scores


def _is_test(function: Function) -> bool:
    """pytest's tests and fixtures fit toy rows on purpose."""
    node = function.node
    if isinstance(node, ast.Lambda):
        return False
    if any("fixture" in ast.dump(decorator) for decorator in node.decorator_list):
        return True
    owner = function.owner
    if owner and (owner.name.startswith("Test") or any("TestCase" in n for n in owner.libraries)):
        return True
    stem = function.module.path.stem
    return node.name.startswith("test") and (stem.startswith("test_") or stem.endswith("_test"))
