"""Python's builtins and standard library, where they make, copy or inspect objects."""

from __future__ import annotations

from leakcheck.flow.coercion import map_tables
from leakcheck.flow.handlers import first_argument, function, method, receiver
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table
from leakcheck.flow.values import (
    MISSING,
    Class,
    Instance,
    Library,
    LibraryObject,
    Map,
    Module,
    Partial,
    Seq,
    Super,
    Unknown,
    Value,
    is_certain,
    items_of,
    text_of,
)


@function("copy", "copy deepcopy")
def _copy(site: Site) -> Value:
    value = site.arg(0)
    if isinstance(value, Instance):
        twin = Instance(value.cls, value.core.copy())
        twin.attrs = dict(value.attrs)
        return twin
    return value.copy() if isinstance(value, LibraryObject) else map_tables(value, Table.but)


@function("builtins", "isinstance")
def _isinstance(site: Site) -> Value:
    value, types = site.arg(0), items_of(site.arg(1))
    if isinstance(value, Instance) and all(isinstance(cls, Class) for cls in types):
        return any(cls in value.cls.lineage for cls in types)
    if not all(isinstance(cls, Library) for cls in types):
        return Unknown()
    names = {cls.name.rpartition(".")[2] for cls in types}
    if isinstance(value, Table) and value.kind == "frame":
        return "DataFrame" in names
    if isinstance(value, Seq | Map) or (is_certain(value) and type(value) in (str, type(None))):
        own = "dict" if isinstance(value, Map) else getattr(value, "kind", type(value).__name__)
        return own in names or (own == "names" and Unknown())
    return Unknown()


@function("builtins", "hasattr")
def _hasattr(site: Site) -> Value:
    owner, name = site.arg(0), site.arg(1)
    if isinstance(owner, Instance) and isinstance(name, str):
        has = name in owner.attrs or owner.cls.find(name) is not MISSING
        return Unknown() if not has and owner.core.kind != "base" else has
    if isinstance(owner, LibraryObject) and owner.kind == "transformer" and str(name).endswith("_"):
        return owner.step is not None
    return Unknown()


@function("builtins", "getattr")
def _getattr(site: Site) -> Value:
    owner, name = site.arg(0), site.arg(1)
    if not isinstance(name, str) or not name.isidentifier():
        return Unknown()
    if isinstance(owner, Map | Instance | Module) and len(site.args) > 2:
        if _hasattr(site) is False or (isinstance(owner, Map) and name not in owner.items):
            return site.args[2]
    return site.run.attribute(owner, str(name), site.having())


@function("builtins", "setattr")
def _setattr(site: Site) -> None:
    owner, name = site.arg(0), site.arg(1)
    if isinstance(owner, Instance) and isinstance(name, str):
        owner.attrs[name] = site.arg(2)


@function("builtins", "vars")
def _vars(site: Site) -> Value:
    value = site.arg(0, default=Unknown())
    return Map(value.attrs) if isinstance(value, Instance) else value


@function("builtins", "super")
def _super(site: Site) -> Value:
    frame = site.run.frame
    if frame.function and frame.function.owner and isinstance(frame.receiver, Instance):
        return Super(frame.receiver, frame.function.owner)
    return Unknown()


@function("functools", "partial")
def _partial(site: Site) -> Value:
    return Partial(site.arg(0), tuple(site.args[1:]), site.kwargs)


method("Seq Map table estimator", "result")(receiver)  # of a future, which is its own value here


@method("Function", "submit")
def _submit(site: Site) -> Value:
    return site.run.call(site.receiver, site)


@function("mlflow", "evaluate")
def _evaluated_elsewhere(site: Site) -> Value:
    site.run.orphans.append(None)
    site.run.facts.evaluating.add(site.run.entry)
    return Unknown()


function("joblib", "delayed")(first_argument)


@function("dataclasses", "field")
def _field(site: Site) -> Value:
    factory = site.kwargs.get("default_factory")
    return site.call(factory) if factory else site.kwargs.get("default", Unknown())


@function("collections", "namedtuple")
def _namedtuple(site: Site) -> Value:
    cls, fields = Class(text_of(site.arg(0)), []), site.arg(1)
    names = fields.replace(",", " ").split() if isinstance(fields, str) else items_of(fields)
    cls.fields = [name for name in names if isinstance(name, str)]
    return cls
