"""Calling functions, methods and classes, and reading attributes."""

from __future__ import annotations

import ast
from abc import abstractmethod

from leakcheck.flow import arithmetic, dispatch, learning
from leakcheck.flow.coercion import as_table, tables_in
from leakcheck.flow.join import merge_all
from leakcheck.flow.run import Frame, Run, Site
from leakcheck.flow.values import (
    MISSING,
    Class,
    Function,
    Instance,
    Library,
    Map,
    Module,
    OverBudget,
    Partial,
    Scope,
    Seq,
    Super,
    Unknown,
    Value,
    blend,
    settled,
)

MAX_DEPTH = 32


class Calls(Run):
    stack: tuple[ast.AST, ...] = ()

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def execute(self, body: list[ast.stmt]) -> object: ...

    @abstractmethod
    def submodule(self, package: Module, name: str) -> Value: ...

    def call(self, function: Value, site: Site) -> Value:
        if isinstance(function, Library):
            self.spend(2)
            site.name = function.name
            return dispatch.call_function(site)
        if isinstance(function, Function):
            return self._run_function(function, site)
        if isinstance(function, Partial):
            site.args = [*function.args, *site.args]
            site.kwargs = {**function.kwargs, **site.kwargs}
            return self.call(function.function, site)
        if isinstance(function, Class):
            return self.instantiate(function, site)
        if isinstance(function, Unknown) and function.bound and not function.learner:
            return self.call_method(*function.bound, site)
        return self.call_method(function, "__call__", site)

    def call_method(self, receiver: Value, name: str, site: Site) -> Value:
        receiver = settled(receiver)
        if isinstance(receiver, Library | Module | Class) and name != "__call__":
            return self.call(self.attribute(receiver, name, site), site)
        if isinstance(receiver, Instance | Super):
            return self._call_own_method(receiver, name, site)
        self.spend(2)
        site.name, site.receiver = name, receiver
        return dispatch.call_method(site)

    def _call_own_method(self, receiver: Instance | Super, name: str, site: Site) -> Value:
        instance = receiver.instance if isinstance(receiver, Super) else receiver
        core = instance.core
        method = self._member(receiver, name, site)
        if method is MISSING or (core.kind == "network" and name in ("__call__", "forward")):
            site.name, site.receiver = name, instance
            return dispatch.call_inherited(site)
        arguments = site.having(*site.args, **site.kwargs)
        models = len(self.facts.models)
        result = self.call(method, site)
        if isinstance(receiver, Instance) and arguments.args:
            return self._by_protocol(instance, name, arguments, result, models)
        return result

    def _by_protocol(
        self, instance: Instance, name: str, site: Site, result: Value, models_before: int
    ) -> Value:
        """A class with `fit` and `predict` is a model, even if its workings say nothing."""
        core = instance.core
        if name in ("fit", "train") and instance.cls.find("predict") is not MISSING:
            core.model = None
            if len(self.facts.models) == models_before and tables_in(site.args[0]):
                labels = site.arg(1, "y")
                learning.fit(site, core, site.args[0], labels, tentative=True)
        elif name in ("predict", "predict_proba") and core.model:
            tables = tables_in(result)
            if not (tables and any(p.model for p in tables[0].predictions)):
                return learning.predict(site, core, as_table(site.args[0], site))
        return result

    def attribute(self, value: Value, name: str, site: Site) -> Value:
        if isinstance(value, Library):
            if (value.name, name) == ("streamlit", "session_state"):
                return self.session
            return dispatch.library_member(f"{value.name}.{name}")
        if isinstance(value, Module):
            found = value.scope.names.get(name, MISSING)
            return self.submodule(value, name) if found is MISSING else settled(found)
        if isinstance(value, Class | Instance | Super):
            if (found := self._member(value, name, site)) is not MISSING:
                return found
            if isinstance(value, Class):
                return Unknown()
            instance = value.instance if isinstance(value, Super) else value
            if name == "__dict__":
                return Map(instance.attrs)
            found = instance.core.attrs.get(name, MISSING)
            if found is MISSING:
                found = instance.core.attrs[name] = Unknown()
                found.bound = (instance.core, name)
            return settled(found)
        site.name, site.receiver = name, value
        return dispatch.read_attribute(site)

    def _member(self, value: Class | Instance | Super, name: str, site: Site) -> Value:
        owner = value.instance if isinstance(value, Super) else value
        if isinstance(value, Instance) and name in value.attrs:
            return settled(value.attrs[name])
        cls = owner.cls if isinstance(owner, Instance) else owner
        found = cls.find(name, value.after if isinstance(value, Super) else None)
        if not isinstance(found, Function) or found.binding == "staticmethod":
            return settled(found)
        if found.binding == "classmethod":
            return Partial(found, (cls,))
        if isinstance(owner, Class):
            return found
        return site.call(found, owner) if found.binding == "property" else Partial(found, (owner,))

    def instantiate(self, cls: Class, site: Site) -> Instance:
        instance = Instance(cls, dispatch.core_for(cls, site))
        instance.core.choices = blend(*site.values).choices
        if isinstance(initialiser := cls.find("__init__"), Function):
            self.call(Partial(initialiser, (instance,)), site)
            return instance
        fields = [name for ancestor in reversed(cls.lineage) for name in ancestor.fields]
        instance.attrs.update(zip(fields, site.args, strict=False), **site.kwargs)
        if cls.find("__post_init__") is not MISSING:
            site.send(instance, "__post_init__")
        return instance

    def _run_function(self, function: Function, site: Site) -> Value:
        node = function.node
        self.shared.called.add(node)
        if node in self.stack:
            return blend(*site.values)
        if len(self.stack) >= MAX_DEPTH:
            raise OverBudget(f"its calls are nested more than {MAX_DEPTH} deep")
        self.spend()
        frame = Frame(Scope(function.scope), function.module, function.cell, function)
        _bind(function, site, frame.scope.names)
        frame.receiver = site.args[0] if site.args else None
        outer, stack, via, guards = self.frame, self.stack, self.via, len(self.guards)
        self.via = (*via, site.place)
        self.frame, self.stack = frame, (*stack, node)
        frame.guards_outside = guards
        try:
            if isinstance(node, ast.Lambda):
                return self.evaluate(node.body)
            self.execute(node.body)
        finally:
            self.frame, self.stack, self.via = outer, stack, via
            del self.guards[guards:]
        return _result(frame, site)


def _result(frame: Frame, site: Site) -> Value:
    if frame.yields is not None:
        return Seq(frame.yields, open=not frame.yields_exactly)
    if len(frame.returns) > 1 and frame.row_tests:
        return arithmetic.conditional(frame.row_tests, frame.returns, site)
    # Early returns are mostly for errors and caches, so the last one leads.
    return merge_all(frame.returns[::-1]) if frame.returns else None


def _bind(function: Function, site: Site, names: dict[str, Value]) -> None:
    spec = function.node.args
    positional = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
    known = [*positional, *(arg.arg for arg in spec.kwonlyargs)]
    names.update(zip(positional, site.args, strict=False))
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


def _parameter(site: Site) -> Unknown:
    value = blend(*site.spread)
    value.maker = "parameter"
    return value
