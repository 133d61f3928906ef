"""Executing statements."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from leakcheck.facts.amounts import Amount
from leakcheck.flow.language.control import Control
from leakcheck.flow.operations import (
    access,
    arithmetic,
    dispatch,
    indexing,
    learning,
    operators,
    special_classes,
)
from leakcheck.flow.operations.quotes import quoting
from leakcheck.flow.operations.recorded_functions import SYMBOLS
from leakcheck.flow.running.run import Frame, Site
from leakcheck.flow.state.conditions import ends
from leakcheck.flow.state.exits import Exit, Jump, Return
from leakcheck.flow.state.paths import operand, settled
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    RAISED,
    Bundle,
    Class,
    Function,
    Instance,
    LibraryObject,
    Map,
    Module,
    Partial,
    Scope,
    Seq,
    Unknown,
    Value,
    blend,
    is_certain,
)


class Statements(Control):
    last_value: Value = None  # of the latest expression statement

    @abstractmethod
    def import_names(self, node: ast.Import | ast.ImportFrom) -> None: ...

    def execute(self, body: Sequence[ast.stmt]) -> Exit:
        self.spend(len(body))
        for index, node in enumerate(body):
            self.statement = node
            executor = _EXECUTORS.get(type(node))
            if executor and (leaving := executor(self, node)):
                return self.go_on(leaving, partial(self.execute, body[index + 1 :]))
        return None

    def bind(self, name: str, value: Value) -> None:
        if self.shared.calls:
            value = dispatch.as_declared(name, value, self)
        scope = self.frame.scope
        if (
            name in self.injected
            and not scope.parent
            and scope.names.get(name) is self.injected[name]
        ):
            if value is None or isinstance(value, Seq) or is_certain(value):
                return  # the default in the cell of parameters
        scope.outer.get(name, scope).names[name] = value

    def assign(self, target: ast.expr, value: Value) -> None:
        if type(target) is ast.Name:
            self.bind(target.id, value)
        elif isinstance(target, ast.Subscript):
            container, key = self.evaluate(target.value), self.evaluate(target.slice)
            self.operate(partial(self._set_item, target, key, value), container)
        elif isinstance(target, ast.Attribute):
            site = self.at(target)
            self.operate(
                lambda owner: self.set_attribute(owner, target.attr, value, site),
                self.evaluate(target.value),
            )
        elif isinstance(target, ast.Tuple | ast.List):
            self.operate(partial(self._unpack, target), value)

    def _set_item(self, target: ast.Subscript, key: Value, value: Value, container: Value) -> None:
        is_stored = isinstance(container, Map | Seq | Instance)
        value = value if is_stored else operand(value)
        access.set_item(container, operand(key), value, self.at(target))

    def _unpack(self, target: ast.Tuple | ast.List, value: Value) -> None:
        names = target.elts
        star = next((i for i, name in enumerate(names) if isinstance(name, ast.Starred)), None)
        if star is not None and isinstance(value, Seq) and len(value.items) >= len(names) - 1:
            end = len(value.items) - (len(names) - 1 - star)
            items = [*value.items[:star], Seq(value.items[star:end]), *value.items[end:]]
        else:
            items = access.unpack(value, len(names), self.at(target))
        for name, item in zip(names, items, strict=True):
            self.assign(name.value if isinstance(name, ast.Starred) else name, item)

    def set_attribute(self, owner: Value, name: str, value: Value, site: Site) -> None:
        if isinstance(owner, Instance) and isinstance(own := owner.cls.find(name), Function):
            if setter := own.attrs.get("setter"):
                self.call(Partial(setter, (owner,)), site.having(value))
                return
        if isinstance(owner, Instance | Class | LibraryObject | Function):
            owner.attrs[name] = value
        elif isinstance(owner, Module):
            owner.scope.names[name] = value
        elif isinstance(owner, Table):
            indexing.set_attribute(owner, name, operand(value), site)
        elif isinstance(owner, Bundle):
            site.send(owner, "__setattr__", name, value)
        elif isinstance(owner, Map):
            access.set_item(owner, name, value, site)
        elif isinstance(owner, Unknown):
            access.set_item(owner, name, operand(value), site)

    def _guarded(self, value: Value, node: ast.stmt) -> Value:
        """What is stored under a condition owes something to that condition."""
        if choices := learning.active_choices(self):
            if self._is_local_text(value, node):
                return value
            return self.operate(lambda kept: learning.picked(self, kept, choices), value)
        test = self.guards[-1].test
        if isinstance(test, Table) and test.kind == "row" and isinstance(value, int | str):
            return arithmetic.conditional([test], [value], self.at(node))
        return value

    def _is_local_text(self, value: Value, node: ast.stmt) -> bool:
        """A function that only saves the best so far spells the same path whoever calls it."""
        match node:
            case ast.Assign([ast.Name(name)]) if name not in self.frame.scope.outer:
                is_own = any(guard.choices for guard in self.guards[self.frame.guards_outside :])
                return not is_own and all(isinstance(end, str) for end in ends(value))
        return False

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is None:
            return
        value = self.evaluate(node.value)
        if self.guards:
            value = self._guarded(value, node)
        if type(value) is Table and value.parent and isinstance(node.value, ast.Subscript):
            value.parent = None  # a column that is kept under its own name is a copy
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            self.assign(target, value)

    def _augment(self, node: ast.AugAssign) -> None:
        old, change = self.evaluate(node.target), self.evaluate(node.value)
        self.assign(node.target, self.operate(partial(self._augmented, node), old, change))

    def _augmented(self, node: ast.AugAssign, old: Value, change: Value) -> Value:
        site = self.at(node)
        if isinstance(old, Seq) and old.kind == "list" and isinstance(node.op, ast.Add):
            site.send(old, "extend", change)
            return old
        new = operators.binary(SYMBOLS[type(node.op)], old, change, site)
        if isinstance(new, CONSTANTS) and self.loops and not self.loops[-1].exact:
            new = quoting(Unknown(), site, new)  # a counter, or a text that grows
        if self.guards and isinstance(test := self.guards[-1].test, Unknown) and test.shaped:
            new = blend(new, test) if isinstance(new, Unknown | Amount) else new
        if isinstance(old, Table) and isinstance(new, Table) and old.kind in ("frame", "array"):
            old.become(new)
            return old
        return new

    def _expression(self, node: ast.Expr) -> Exit:
        outer, self.discarded = self.discarded, node.value
        self.last_value = value = self.evaluate(node.value)
        self.discarded = outer
        # Only a branch ends with the program: a condition that was misjudged must not hide it all.
        return RAISED if self.guards and getattr(value, "maker", "") == "exit" else None

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                container, key = self.evaluate(target.value), self.evaluate(target.slice)
                self.operate(partial(self._remove, node, key), container)

    def _remove(self, node: ast.Delete, key: Value, container: Value) -> None:
        if isinstance(container, Table | Map | Seq):
            self.at(node).send(container, "pop", key)

    def _break(self, node: ast.Break) -> Exit:
        learning.stop_early(self, learning.active_choices(self))
        return Jump.BREAK

    def _continue(self, node: ast.Continue) -> Exit:
        return Jump.CONTINUE

    def _return(self, node: ast.Return) -> Exit:
        value = self.evaluate(node.value) if node.value else None
        if isinstance(value, bool) and learning.active_choices(self):
            value = self._guarded(value, node)  # as a stopper says whether to go on
        self.frame.returns.append(value)
        return Return(value)

    def _raise(self, node: ast.Raise) -> Exit:
        return RAISED

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function = self.define(node)
        self.functions.append(function)
        self.bind(node.name, self._decorated(function, node))

    def _decorated(
        self, value: Value, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> Value:
        decorators = [(each, self.evaluate(each)) for each in node.decorator_list]
        for written, decorator in reversed(decorators):
            value = self.call(decorator, self.at(written).having(value))
        return value

    def _class(self, node: ast.ClassDef) -> None:
        bases = [self.operate(settled, self.evaluate(base)) for base in node.bases]
        cls = Class(node.name, [getattr(base, "wraps", base) or base for base in bases])
        outer = self.frame
        self.frame = Frame(Scope(outer.scope), outer.module, outer.cell)
        self.frame.defining, cls.attrs = cls, self.frame.scope.names
        try:
            self.execute(node.body)
        finally:
            self.frame = outer
        for line in node.body:
            if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name):
                cls.fields.append(line.target.id)
                if isinstance(line.annotation, ast.Name):
                    cls.field_types[line.target.id] = self.evaluate(line.annotation)
        special_classes.make_members(cls)
        for parent in bases:
            if isinstance(parent, Class):
                parent.subclasses.append(cls)
        if (hook := cls.find("__init_subclass__", after=cls)) is not MISSING:
            options = {each.arg: self.evaluate(each.value) for each in node.keywords if each.arg}
            self.call(hook, self.at(node).having(cls, **options))
        made = self._decorated(cls, node)
        self.bind(node.name, cls if isinstance(made, Unknown) else made)

    def _global(self, node: ast.Global | ast.Nonlocal) -> None:
        scope = self.frame.scope
        for name in node.names:
            home = scope.parent if isinstance(node, ast.Nonlocal) else None
            while home and name not in home.names:
                home = home.parent
            scope.outer[name] = home or self.frame.module.scope

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.import_names(node)


_EXECUTORS: dict[type, Callable[[Statements, Any], Exit]] = {
    ast.Assign: Statements._assign,
    ast.AnnAssign: Statements._assign,
    ast.AugAssign: Statements._augment,
    ast.Expr: Statements._expression,
    ast.Delete: Statements._delete,
    ast.If: Statements.run_if,
    ast.Match: Statements.run_match,
    ast.For: Statements.run_for,
    ast.AsyncFor: Statements.run_for,
    ast.While: Statements.run_while,
    ast.Break: Statements._break,
    ast.Continue: Statements._continue,
    ast.Return: Statements._return,
    ast.Raise: Statements._raise,
    ast.Try: Statements.run_try,
    ast.TryStar: Statements.run_try,
    ast.With: Statements.run_with,
    ast.AsyncWith: Statements.run_with,
    ast.FunctionDef: Statements._function,
    ast.AsyncFunctionDef: Statements._function,
    ast.ClassDef: Statements._class,
    ast.Global: Statements._global,
    ast.Nonlocal: Statements._global,
    ast.Import: Statements._import,
    ast.ImportFrom: Statements._import,
}
