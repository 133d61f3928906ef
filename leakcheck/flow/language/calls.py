"""Calling functions, methods and classes, and reading attributes."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from leakcheck.flow.operations import access, arithmetic, dispatch, learning, special_classes
from leakcheck.flow.operations.coercion import as_table, map_tables, tables_in
from leakcheck.flow.running import skimming
from leakcheck.flow.running.handlers import FORWARDING
from leakcheck.flow.running.run import MAX_STEPS, Frame, Run, Site
from leakcheck.flow.state.budget import OverBudget
from leakcheck.flow.state.conditions import Either
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.exits import Exit, Return, either_exit, replaced, taken, when_left
from leakcheck.flow.state.failures import LOOKUP, NEED_A_FIT, NOT_FITTED, is_unfitted
from leakcheck.flow.state.paths import PATHS, current, settled
from leakcheck.flow.state.values import (
    MISSING,
    RAISED,
    Class,
    Function,
    Instance,
    Library,
    LibraryObject,
    Map,
    Module,
    Partial,
    Scope,
    Seq,
    Super,
    Unknown,
    Value,
    blend,
    items_of,
)

MAX_DEPTH = 40
MAX_REENTRIES = 4  # closures of one definition that are running, such as a decorator's wrappers
_FORWARD = ("__call__", "forward")
_PROTOCOL = ("fit", "train", "predict", "predict_proba")


class Calls(Run):
    stack: tuple[Function, ...] = ()
    patience = MAX_STEPS  # after so many steps it stops if it has no model, and skims if no data
    managed: tuple[ast.expr, Callable[[Value], None]] | None = None  # a `with` item and its block

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> Exit: ...

    @abstractmethod
    def submodule(self, package: Module, name: str) -> Value: ...

    def at(self, node: ast.expr | ast.stmt) -> Site:
        return Site(self, node, [])

    def operate(self, work: Callable[..., Any], *operands: Value) -> Value:
        """Do the work for each alternative of its operands, and join what comes of it."""
        result: Value = PATHS.explore((lambda: work(*map(settled, operands))) if operands else work)
        return Unknown() if result is RAISED else result

    def go_on(self, leaving: Exit, rest: Callable[[], Exit]) -> Exit:
        """Run the rest of a block, on the paths that have not left it."""
        if type(leaving) is not Either:
            return leaving or rest()
        result: Exit = PATHS.branch(when_left(leaving), lambda: taken(leaving), rest, either_exit)
        return result

    def call(self, function: Value, site: Site) -> Value:
        if type(function) is Library:
            self.spend(2)
            site.name, site.receiver = function.name, None
            self._may_fail(site.short_name, site.arg(0))
            result = self.operate(lambda: dispatch.call_function(site))
            if not self.has_data and skimming.is_data(result):
                self.has_data = not skimming.is_listing(result) or self._takes_hints
            return result
        if type(function) is Function:
            return self._run_function(function, site)
        if type(function) is Either:
            return self.operate(lambda callee: self.call(callee, site.again()), function)
        if isinstance(function, Partial):
            site.args = [*function.args, *site.args]
            site.kwargs = {**function.kwargs, **site.kwargs}
            return self.call(function.function, site)
        if isinstance(function, Class) and function.members:
            members = special_classes.members_by_value(function.members)
            return self.operate(lambda key: access.get_item(members, key, site), site.arg(0))
        if isinstance(function, Class):
            return self.instantiate(function, site)
        if isinstance(function, Unknown) and function.wraps:
            return self._call_wrapped(function, site)
        if isinstance(function, Unknown) and function.bound and not function.learner:
            return self.call_method(*function.bound, site)
        return self.call_method(function, "__call__", site)

    def _may_fail(self, callee: str, subject: Value) -> None:
        self.failures[LOOKUP, None] += 1
        if callee in NEED_A_FIT:
            self.failures[NOT_FITTED, is_unfitted(subject)] += 1

    def _call_wrapped(self, wrapper: Unknown, site: Site) -> Value:
        """An unknown decorator lets the function do its work, and may change what it returns."""

        def marked(result: Value) -> Value:
            if not wrapper.marks or not tables_in(result):
                return result
            return map_tables(result, lambda t: t if t.predictions else t.with_steps(wrapper.marks))

        return self.operate(marked, self.call(wrapper.wraps, site))

    def call_method(self, receiver: Value, name: str, site: Site) -> Value:
        receiver = current(receiver)
        if type(receiver) is Either:
            return self.operate(lambda one: self.call_method(one, name, site.again()), receiver)
        if name in ("_make", "_replace", "_asdict") and isinstance(receiver, Class | Instance):
            if (made := special_classes.tuple_method(receiver, name, site)) is not MISSING:
                return made
        if isinstance(receiver, (Library, Module, Class, Function)) and name != "__call__":
            if type(receiver) is not Function or name in receiver.attrs:
                return self.call(self.attribute(receiver, name, site), site)
        if isinstance(receiver, (Instance, Super)):
            return self._call_own_method(receiver, name, site)
        if isinstance(receiver, Unknown) and receiver.stored and name in receiver.stored:
            return self.call(receiver.stored[name], site)
        if receiver is None:
            PATHS.rule_out()
        self.spend(2)
        site.name, site.receiver = name, receiver
        self._may_fail(name, receiver)
        if type(receiver) is LibraryObject and receiver.kind in FORWARDING:
            return self.operate(lambda: dispatch.call_method(site.again()))
        return self.operate(lambda: dispatch.call_method(site.on_one_path()))

    def _call_own_method(self, receiver: Instance | Super, name: str, site: Site) -> Value:
        instance = receiver.instance if isinstance(receiver, Super) else receiver
        method = self._member(receiver, name, site)
        if isinstance(instance, Class):
            return None if method is MISSING else self.call(method, site)
        if type(method) is Library and name not in instance.attrs:
            method = MISSING if self.shared.calls.imported(method.name) else method
        if method is MISSING or (instance.core.kind == "network" and name in _FORWARD):
            site.name, site.receiver = name, instance
            return self.operate(lambda: dispatch.call_inherited(site.on_one_path()))
        arguments, models = site.again(), len(self.drafts.models)
        result = self.call(method, site)
        if isinstance(receiver, Instance) and arguments.args and name in _PROTOCOL:
            return self.operate(
                lambda: self._by_protocol(instance, name, arguments.on_one_path(), result, models)
            )
        return result

    def _by_protocol(
        self, instance: Instance, name: str, site: Site, result: Value, models_before: int
    ) -> Value:
        """A class with `fit` and `predict` is a model, even if its workings say nothing."""
        core = instance.core
        settled(core)
        if name in ("fit", "train") and instance.cls.find("predict") is not MISSING:
            core.model = None
            if len(self.drafts.models) == models_before and tables_in(site.args[0]):
                inputs, labels = as_table(site.args[0], site), site.arg(1, "y")
                apart = (table for table in tables_in(labels) if table.rows != inputs.rows)
                if labels is None or any(table.kind == "frame" for table in apart):
                    inputs = inputs.doubted()  # it picks its features and targets from them
                learning.fit(site, core, inputs, labels, tentative=True)
        elif name in ("predict", "predict_proba") and core.model:
            tables = tables_in(result)
            if not (tables and any(p.model for p in tables[0].predictions)):
                return learning.predict(site, core, as_table(site.args[0], site))
        return result

    def attribute(self, value: Value, name: str, site: Site) -> Value:
        value = current(value)
        if type(value) is Either:
            return self.operate(lambda one: self.attribute(one, name, site.again()), value)
        if isinstance(value, Library):
            if (value.name, name) == ("streamlit", "session_state"):
                return self.session
            if name == "FLAGS" and value.name.endswith(".flags"):
                return dispatch.flags_of(self)
            return (
                value.name.rpartition(".")[2]
                if name == "__name__"
                else dispatch.library_member(f"{value.name}.{name}")
            )
        if isinstance(value, Module):
            found = current(value.scope.names.get(name, MISSING))
            return self.submodule(value, name) if found is MISSING else found
        if isinstance(value, (Class, Instance, Super)):
            found = self._member(value, name, site)
            return self._undefined_member(value, name) if found is MISSING else found
        if name == "value" and isinstance(value, str | int):
            return value  # a member of an enumeration
        if isinstance(value, Function) and (name in value.attrs or name == "__name__"):
            return value.attrs.get(name, getattr(value.node, "name", "<lambda>"))
        if value is None:
            PATHS.rule_out()
        site.name, site.receiver = name, value
        self.failures[LOOKUP, None] += 1
        return self.operate(lambda: dispatch.read_attribute(site.on_one_path()))

    def _member(self, value: Class | Instance | Super, name: str, site: Site) -> Value:
        owner = value.instance if isinstance(value, Super) else value
        if isinstance(value, Instance) and name in value.attrs:
            return current(value.attrs[name])
        cls = owner.cls if isinstance(owner, Instance) else owner
        found = current(cls.find(name, value.after if isinstance(value, Super) else None))
        if found is MISSING and isinstance(value, Instance) and not name.startswith("__"):
            if (fallback := cls.find("__getattr__")) is not MISSING:
                return self.call(fallback, site.having(value, name))
        function = found.wraps if isinstance(found, Unknown) else found
        if not isinstance(function, Function) or function.binding == "staticmethod":
            return found
        if function.binding == "classmethod" or name == "__init_subclass__":
            return Partial(found, (cls,))
        if isinstance(owner, Class):
            return found
        is_read = function.binding == "property"
        return self.call(found, site.having(owner)) if is_read else Partial(found, (owner,))

    def _undefined_member(self, value: Class | Instance | Super, name: str) -> Value:
        owner = value.instance if isinstance(value, Super) else value
        if isinstance(owner, Class):
            known: dict[str, Value] = {
                "__name__": owner.name,
                "__qualname__": owner.name,
                "__subclasses__": Partial(Library("builtins.list"), (Seq(owner.subclasses),)),
            }
            return known[name] if name in known else dispatch.class_member(owner, name)
        if name in ("__dict__", "__class__"):
            return Map(owner.attrs) if name == "__dict__" else owner.cls
        self.failures[LOOKUP, None if owner.cls.libraries else True] += 1
        if name not in owner.core.attrs:
            found = owner.core.attrs[name] = Unknown()
            found.bound = (owner.core, name)
        return current(owner.core.attrs[name])

    def instantiate(self, cls: Class, site: Site) -> Instance:
        instance = Instance(cls, dispatch.core_for(cls, site))
        instance.core.choices = blend(*site.values).choices
        instance.core.instance, instance.core.made_at = instance, site.place
        if (initialiser := self._member(instance, "__init__", site)) is not MISSING:
            self.call(initialiser, site.again())
        else:
            self._fill_fields(instance, site)
        dispatch.finish_instance(instance, site)
        return instance

    def _fill_fields(self, instance: Instance, site: Site) -> None:
        cls = instance.cls
        fields = [name for ancestor in reversed(cls.lineage) for name in ancestor.fields]
        instance.attrs.update(zip(fields, site.args, strict=False), **site.kwargs)
        for name in fields:
            default = cls.find(name) if name not in instance.attrs else None
            if isinstance(default, LibraryObject) and default.kind == "factory":
                instance.attrs[name] = self.call(default.args[0], site.having())
        for hook in ("__post_init__", "__attrs_post_init__"):
            if cls.find(hook) is not MISSING:
                self.call_method(instance, hook, site.having())

    def passes_over(self, function: Function) -> bool:
        if self.steps <= self.skims_after or self.has_data:
            return False
        if self.drafts.evaluates or any(skimming.descends(caller.node) for caller in self.stack):
            if self._takes_hints and self.steps <= self.patience:
                return False
        return not skimming.may_handle_data(function.node)

    @cached_property
    def _takes_hints(self) -> bool:
        """Code of many kinds lists folders, sums squared differences or calls `backward`."""
        return self.shared.files.may_use_ml_library(self.entry)

    def _run_function(self, function: Function, site: Site) -> Value:
        node = function.node
        if self.passes_over(function):
            result = blend(*site.values)
            result.steps += (unknown_step(site.place, skimming.PASSED_OVER),)
            return result
        self.shared.called.add(node)
        running = [other for other in self.stack if other.node is node]
        if any(other.scope is function.scope for other in running) or len(running) >= MAX_REENTRIES:
            return _recursion(site)
        if len(self.stack) >= MAX_DEPTH:
            raise OverBudget(f"its calls are nested more than {MAX_DEPTH} deep")
        self.spend()
        if self.steps > self.patience and not self.drafts.models:
            raise OverBudget(skimming.FRUITLESS)
        frame = Frame(Scope(function.scope), function.module, function.cell, function)
        given, takes = _bound(function, site), function.takes
        frame.scope.names.update({n: takes(v) for n, v in given.items()} if takes else given)
        frame.receiver = site.args[0] if site.args else None
        outer = self.frame, self.stack, self.via, self.statement
        guards, loops = len(self.guards), len(self.loops)
        self.via = (*self.via, site.place)
        self.frame, self.stack = frame, (*self.stack, function)
        frame.loops_outside, frame.guards_outside = loops, guards
        if self.managed and self.managed[0] is site.node:
            frame.block = self.managed[1]
        try:
            if isinstance(node, ast.Lambda):
                return self.evaluate(node.body)
            leaving = self.execute(node.body)
        finally:
            self.frame, self.stack, self.via, self.statement = outer
            del self.guards[guards:]
        if frame.yields is not None:
            kind, is_open = "cycle" if frame.is_endless else "iterator", not frame.yields_exactly
            return self.operate(lambda made: Seq(items_of(made), kind, is_open), frame.yields)
        if len(frame.returns) > 1 and frame.row_tests:
            return self.operate(
                lambda: arithmetic.conditional(frame.row_tests, frame.returns, site)
            )
        ending = replaced(leaving, lambda end: end or Return(None))
        return ending.value if isinstance(ending, Return) else Unknown()


def _recursion(site: Site) -> Unknown:
    result = blend(*site.values)
    if any(type(value) is Either or tables_in(value) for value in site.values):
        result.steps += (unknown_step(site.place, "a call that recurses is not followed"),)
    return result


def _bound(function: Function, site: Site) -> dict[str, Value]:
    spec = function.node.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    known = [*positional, *(arg.arg for arg in spec.kwonlyargs)]
    names = dict(zip(positional, site.args, strict=False))
    names.update((name, value) for name, value in site.kwargs.items() if name in known)
    for name in known:
        if name not in names:
            given = name in function.defaults and not site.spread
            names[name] = function.defaults[name] if given else _parameter(site)
    if spec.vararg:
        names[spec.vararg.arg] = Seq(site.args[len(positional) :], "tuple")
    if spec.kwarg:
        extra: dict[object, Value] = {
            name: value for name, value in site.kwargs.items() if name not in known
        }
        extra.update((value, value) for value in site.spread if isinstance(value, Unknown))
        names[spec.kwarg.arg] = Map(extra, bool(site.spread))
    return names


def _parameter(site: Site) -> Unknown:
    value = blend(*site.spread)
    value.maker = "parameter"
    return value
