"""Executing statements. A condition that could go either way runs both branches."""

from __future__ import annotations

import ast
import math
from abc import abstractmethod
from collections.abc import Callable
from enum import Enum
from typing import Any

from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.flow import access, arithmetic, dispatch, indexing, learning, operators
from leakcheck.flow.coercion import cursor_in
from leakcheck.flow.expressions import SYMBOLS, Expressions
from leakcheck.flow.join import merge
from leakcheck.flow.run import Frame, Guard, Loop
from leakcheck.flow.table import Table
from leakcheck.flow.values import (
    CONSTANTS,
    MISSING,
    Bundle,
    Class,
    Cursor,
    Function,
    Instance,
    LibraryObject,
    Map,
    Module,
    Range,
    Scope,
    Seq,
    Unknown,
    Value,
    amount_of,
    blend,
    is_certain,
    settled,
)

MAX_TRAINING_STEPS = 4000  # in a loop that fits models; further passes are more of the same
MAX_PASSES = 150  # through a body inside nested loops
MAX_COUNTED_BODY = 4  # statements in a loop over a short range, for it to be unrolled


class Exit(Enum):
    BREAK = "break"
    CONTINUE = "continue"
    RETURN = "return"


class Statements(Expressions):
    last_value: Value = None  # of the latest expression statement

    @abstractmethod
    def import_names(self, node: ast.Import | ast.ImportFrom) -> None: ...

    def execute(self, body: list[ast.stmt]) -> Exit | None:
        self.spend(len(body))
        for node in body:
            executor = _EXECUTORS.get(type(node))
            if executor and (leaving := executor(self, node)):
                return leaving
        return None

    def bind(self, name: str, value: Value) -> None:
        scope = self.frame.scope
        scope.outer.get(name, scope).names[name] = value

    def assign(self, target: ast.expr, value: Value) -> None:
        if type(target) is ast.Name:
            self.bind(target.id, value)
        elif isinstance(target, ast.Subscript):
            container, key = self.evaluate(target.value), self.evaluate(target.slice)
            access.set_item(settled(container), key, value, self.at(target))
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.evaluate(target.value), target.attr, value, target)
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target, value)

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

    def set_attribute(self, owner: Value, name: str, value: Value, node: ast.expr) -> None:
        if isinstance(owner, Instance | Class | LibraryObject):
            owner.attrs[name] = value
        elif isinstance(owner, Module):
            owner.scope.names[name] = value
        elif isinstance(owner, Table):
            indexing.set_attribute(owner, name, value, self.at(node))
        elif isinstance(owner, Bundle):
            self.at(node).send(owner, "__setattr__", name, value)
        elif isinstance(owner, Map | Unknown):
            access.set_item(owner, name, value, self.at(node))

    def _guarded(self, value: Value, node: ast.stmt) -> Value:
        """What is stored under a condition owes something to that condition."""
        if choices := learning.active_choices(self):
            return learning.picked(self, value, choices)
        test = self.guards[-1].test
        if isinstance(test, Table) and test.kind == "row" and isinstance(value, int | str):
            return arithmetic.conditional([test], [value], self.at(node))
        return value

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is None:
            return
        value = self.evaluate(node.value)
        if self.guards:
            value = self._guarded(value, node)
        elif type(value) is Table and value.parent and isinstance(node.value, ast.Subscript):
            value.parent = None  # a column that is kept under its own name is a copy
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            self.assign(target, value)

    def _augment(self, node: ast.AugAssign) -> None:
        old, change, site = self.evaluate(node.target), self.evaluate(node.value), self.at(node)
        if isinstance(old, Seq) and old.kind == "list" and isinstance(node.op, ast.Add):
            site.send(old, "extend", change)
            return
        new = operators.binary(SYMBOLS[type(node.op)], old, change, site)
        if isinstance(new, CONSTANTS) and self.loops and not self.loops[-1].exact:
            new = Unknown()  # a counter
        if self.guards and isinstance(test := self.guards[-1].test, Unknown) and test.shaped:
            new = blend(new, test) if isinstance(new, Unknown | Amount) else new
        if isinstance(old, Table) and isinstance(new, Table) and old.kind in ("frame", "array"):
            old.become(new)
            new = old
        self.assign(node.target, new)

    def _expression(self, node: ast.Expr) -> None:
        self.last_value = self.evaluate(node.value)

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                container = self.evaluate(target.value)
                if isinstance(container, Table | Map | Seq):
                    self.at(node).send(container, "pop", self.evaluate(target.slice))

    def _if(self, node: ast.If) -> Exit | None:
        return self._branch(self.evaluate(node.test), node, node.body, node.orelse)

    def _branch(
        self, test: Value, node: ast.stmt, body: list[ast.stmt], orelse: list[ast.stmt]
    ) -> Exit | None:
        holds = operators.truth(test)
        if holds is not None:
            return self.execute(body if holds else orelse)
        if isinstance(test, Table) and test.kind == "row":
            self.frame.row_tests.append(test)
        guard = Guard(test, True, self.place(node), test.choices if type(test) is Unknown else ())
        names, depth = self.frame.scope.names, len(self.guards)
        before = dict(names)
        self.guards.append(guard)
        first_exit = self.execute(body)
        del self.guards[depth:]
        first = {
            name: value for name, value in names.items() if before.get(name, MISSING) is not value
        }
        names.update((name, before[name]) for name in first if name in before)
        self.guards.append(guard._replace(holds=False))
        second_exit = self.execute(orelse)
        # After `if ...: continue`, the rest of the pass runs only when the test fails.
        if first_exit is not Exit.CONTINUE:
            del self.guards[depth:]
        if first_exit is not Exit.RETURN:
            for name, value in first.items():
                other = names[name]
                untouched = other is before.get(name, MISSING) and not isinstance(value, CONSTANTS)
                keep = second_exit is Exit.RETURN or untouched
                names[name] = value if keep else merge(value, other)
        return second_exit if first_exit and second_exit else None

    def _match(self, node: ast.Match) -> Exit | None:
        subject = self.evaluate(node.subject)
        for case in node.cases:
            test: Value = Unknown()
            if isinstance(case.pattern, ast.MatchValue):
                expected = self.evaluate(case.pattern.value)
                test = subject == expected if is_certain(subject) and is_certain(expected) else test
            leaving = self._branch(test, node, case.body, [])
            if test is True:
                return leaving
        return None

    def _for(self, node: ast.For | ast.AsyncFor) -> Exit | None:
        short = len(node.body) <= MAX_COUNTED_BODY and not any(
            isinstance(inner, ast.For | ast.While) for inner in node.body
        )
        items, exact = access.iterate(
            self.evaluate(node.iter), self.at(node), access.MAX_COUNTED * short
        )
        if len(items) * math.prod(loop.passes for loop in self.loops) > MAX_PASSES:
            items, exact = items[:2], False
        return self._loop(node, items, exact)

    def _while(self, node: ast.While) -> Exit | None:
        if operators.truth(self.evaluate(node.test)) is False:
            return self.execute(node.orelse)
        comparisons = self.comparisons
        leaving = self._loop(node, [None], exact=False)
        if self.comparisons > comparisons:
            learning.stop_early(self, blend(self.evaluate(node.test)).choices)
        return leaving

    def _loop(
        self, node: ast.For | ast.AsyncFor | ast.While, items: list[Value], exact: bool
    ) -> Exit | None:
        loop = Loop(exact, len(items), len(self.guards))
        if not exact:
            self._loosen_counters(node.body, items[0] if items else None)
        outermost = not self.repeating()
        scores, comparisons = len(self.scores), self.comparisons
        self.loops.append(loop)
        try:
            leaving = self._passes(node, items, loop)
            # A first pass has no best score yet to compare with.
            if not exact and outermost and not leaving:
                if len(self.scores) > scores and self.comparisons == comparisons:
                    leaving = self._passes(node, _once_more(items), loop)
        finally:
            self.loops.pop()
        for action in loop.on_exit:
            action()
        if leaving is None:
            return self.execute(node.orelse)
        return leaving if leaving is Exit.RETURN else None

    def _loosen_counters(self, body: list[ast.stmt], item: Value) -> None:
        """A counter's first value must not stand for all of its values."""
        names = self.frame.scope.names
        for line in body:
            match line:
                case ast.AugAssign(ast.Name(name), ast.Add(), step) if type(names.get(name)) is int:
                    stride = step.value if isinstance(step, ast.Constant) else Unknown()
                    first, moving = (
                        amount_of(names[name]),
                        isinstance(item, Amount) and cursor_in(item),
                    )
                    if moving and stride == moving[0].over.step:  # in step with the loop's own
                        names[name] = first.plus(item).minus(moving[0].over.start)
                    else:
                        names[name] = Amount.of(Cursor(Range(first, ZERO, stride)))

    def _passes(
        self, node: ast.For | ast.AsyncFor | ast.While, items: list[Value], loop: Loop
    ) -> Exit | None:
        steps, models = self.steps, len(self.facts.models)
        for item in items:
            if len(self.facts.models) > models + 1 and self.steps - steps > MAX_TRAINING_STEPS:
                break
            if not isinstance(node, ast.While):
                self.assign(node.target, item)
            leaving = self.execute(node.body)
            del self.guards[loop.guards_outside :]
            if leaving in (Exit.BREAK, Exit.RETURN):
                return leaving
        return None

    def _break(self, node: ast.Break) -> Exit:
        learning.stop_early(self, learning.active_choices(self))
        return Exit.BREAK

    def _continue(self, node: ast.Continue) -> Exit:
        return Exit.CONTINUE

    def _return(self, node: ast.Return) -> Exit:
        self.frame.returns.append(self.evaluate(node.value) if node.value else None)
        return Exit.RETURN

    def _raise(self, node: ast.Raise) -> Exit:
        return Exit.RETURN

    def _try(self, node: ast.Try | ast.TryStar) -> Exit | None:
        """Handlers are for when things go wrong, so the run that matters skips them."""
        leaving = self.execute(node.body) or self.execute(node.orelse)
        return self.execute(node.finalbody) or leaving

    def _with(self, node: ast.With | ast.AsyncWith) -> Exit | None:
        for item in node.items:
            value = self.evaluate(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        return self.execute(node.body)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function = self.define(node)
        self.functions.append(function)
        for decorator in node.decorator_list:
            # Other decorators cache, log or register: the function still does its own work.
            dispatch.decorate(function, self.evaluate(decorator), self.at(decorator))
        if function.binding != "setter":
            self.bind(node.name, function)

    def _class(self, node: ast.ClassDef) -> None:
        cls = Class(node.name, [self.evaluate(base) for base in node.bases])
        outer = self.frame
        self.frame = Frame(Scope(outer.scope), outer.module, outer.cell)
        try:
            self.execute(node.body)
            cls.attrs = self.frame.scope.names
        finally:
            self.frame = outer
        annotated = (line.target for line in node.body if isinstance(line, ast.AnnAssign))
        cls.fields = [target.id for target in annotated if isinstance(target, ast.Name)]
        for member in cls.attrs.values():
            if isinstance(member, Function) and member.scope.names is cls.attrs:
                member.owner, member.scope = cls, outer.scope
        self.bind(node.name, cls)

    def _global(self, node: ast.Global | ast.Nonlocal) -> None:
        scope = self.frame.scope
        for name in node.names:
            home = scope.parent if isinstance(node, ast.Nonlocal) else None
            while home and name not in home.names:
                home = home.parent
            scope.outer[name] = home or self.frame.module.scope

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.import_names(node)


def _once_more(items: list[Value]) -> list[Value]:
    """The items of a further pass. A loop over data has none: they would be the same rows."""
    if items and isinstance(items[-1], Amount) and (found := cursor_in(items[-1])):
        return [Amount.of(Cursor(found[0].over))]
    return [None] if items == [None] else []


_EXECUTORS: dict[type, Callable[[Statements, Any], Exit | None]] = {
    ast.Assign: Statements._assign,
    ast.AnnAssign: Statements._assign,
    ast.AugAssign: Statements._augment,
    ast.Expr: Statements._expression,
    ast.Delete: Statements._delete,
    ast.If: Statements._if,
    ast.Match: Statements._match,
    ast.For: Statements._for,
    ast.AsyncFor: Statements._for,
    ast.While: Statements._while,
    ast.Break: Statements._break,
    ast.Continue: Statements._continue,
    ast.Return: Statements._return,
    ast.Raise: Statements._raise,
    ast.Try: Statements._try,
    ast.TryStar: Statements._try,
    ast.With: Statements._with,
    ast.AsyncWith: Statements._with,
    ast.FunctionDef: Statements._function,
    ast.AsyncFunctionDef: Statements._function,
    ast.ClassDef: Statements._class,
    ast.Global: Statements._global,
    ast.Nonlocal: Statements._global,
    ast.Import: Statements._import,
    ast.ImportFrom: Statements._import,
}
