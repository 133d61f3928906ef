"""Python's builtins and standard library, where they make, copy or inspect objects."""

from __future__ import annotations

import ast
from functools import reduce

from leakcheck.core.places import Skipped
from leakcheck.flow.operations.coercion import copied
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import function
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.heap import Slots
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Class,
    Instance,
    Library,
    LibraryObject,
    Map,
    Module,
    Seq,
    Super,
    Unknown,
    Value,
    is_certain,
    items_of,
    revealed,
    text_of,
)
from leakcheck.libraries.torch.dataset_transforms import detached

# Settings objects are dicts and lists here.
_ALSO = {
    "dict": ["dict", "Mapping", "MutableMapping", "DictConfig", "CfgNode"],
    "list": ["list", "Sequence", "ListConfig"],
    "tuple": ["tuple", "Sequence"],
}


@function("copy", "copy deepcopy")
def _copy(site: Site) -> Value:
    value = site.arg(0)
    if isinstance(value, Instance):
        twin = Instance(value.cls, value.core.copy())
        twin.attrs = Slots(value.attrs)
        if bundle := twin.core.attrs.get("bundle"):
            twin.core.attrs["bundle"] = detached(bundle, twin.attrs)
        return twin
    return value.copy() if isinstance(value, LibraryObject) else detached(copied(value))


@function("builtins", "isinstance")
def _isinstance(site: Site) -> Value:
    value, types = site.arg(0), items_of(site.arg(1))
    if isinstance(value, Instance) and all(isinstance(cls, Class) for cls in types):
        return any(cls in value.cls.lineage for cls in types)
    if not all(isinstance(cls, Library) for cls in types):
        return Unknown()
    names = {cls.name.rpartition(".")[2] for cls in types if isinstance(cls, Library)}
    if isinstance(value, Table) and value.kind == "frame":
        return "DataFrame" in names
    if isinstance(value, Seq | Map) or (is_certain(value) and type(value) in (str, type(None))):
        own = "dict" if isinstance(value, Map) else getattr(value, "kind", type(value).__name__)
        return not names.isdisjoint(_ALSO.get(own, [own])) or (own == "names" and Unknown())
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


# Modules whose members all mean the same, with a name for any of them.
_INTERCHANGEABLE = {
    "torchvision.models": "Network",
    "torch.optim": "Optimizer",
    "torch.optim.lr_scheduler": "LRScheduler",
}


@function("builtins", "getattr")
def _getattr(site: Site) -> Value:
    owner, name = site.arg(0), site.arg(1)
    if not isinstance(name, str) or not name.isidentifier():
        if isinstance(owner, Library) and owner.name in _INTERCHANGEABLE:
            return Library(f"{owner.name}.{_INTERCHANGEABLE[owner.name]}")
        reason = "the name given to `getattr` is not known; write it out, or use a dict"
        found = Unknown()
        found.steps = (unknown_step(site.place, reason),) if not isinstance(owner, Map) else ()
        return found
    if isinstance(owner, Map | Instance | Module) and len(site.args) > 2:
        if _hasattr(site) is False or (isinstance(owner, Map) and name not in owner.items):
            return site.args[2]
    return site.run.attribute(owner, str(name), site.having())


@function("builtins", "setattr")
def _setattr(site: Site) -> None:
    owner, name = site.arg(0), site.arg(1)
    if isinstance(name, str):
        site.run.set_attribute(owner, str(name), site.arg(2), site.having())


@function("builtins", "vars")
def _vars(site: Site) -> Value:
    value = site.arg(0, default=Unknown())
    return Map(value.attrs) if isinstance(value, Instance) else value


@function("builtins", "super")
def _super(site: Site) -> Value:
    frame = site.run.frame
    if frame.function and frame.function.owner and isinstance(frame.receiver, Instance | Class):
        return Super(frame.receiver, frame.function.owner)
    return Unknown()


@function("dataclasses", "field")
@function("pydantic", "Field")
@function("attr", "ib field")
@function("attrs", "field")
def _field(site: Site) -> Value:
    if factory := site.arg(None, "default_factory", "factory"):
        return LibraryObject("factory", site.name, [factory])  # each instance calls it
    default = site.arg(0, "default", default=...)
    return Unknown() if default is ... else default


@function("dataclasses", "replace")
def _replace(site: Site) -> Value:
    twin = _copy(site)
    if isinstance(twin, Instance):
        twin.attrs.update(site.kwargs)
    return twin


@function("dataclasses", "asdict")
def _as_dict(site: Site) -> Value:
    given = site.arg(0)
    if not isinstance(given, Instance):
        return Unknown()
    names = (name for ancestor in reversed(given.cls.lineage) for name in ancestor.fields)
    return Map({name: site.run.attribute(given, name, site.having()) for name in names})


@function("builtins", "type")
def _type(site: Site) -> Value:
    value = site.arg(0)
    if isinstance(value, LibraryObject) and "." in value.name:
        return Library(value.name)
    return value.cls if isinstance(value, Instance) else Unknown()


function("builtins", "globals")(lambda site: Map(site.run.frame.module.scope.names, open=True))
function("builtins", "locals")(lambda site: Map(site.run.frame.scope.names, open=True))


@function("importlib", "import_module")
def _import_module(site: Site) -> Value:
    name = site.arg(0, "name")
    if not isinstance(name, str) or not all(map(str.isidentifier, name.lstrip(".").split("."))):
        return unknown_call(site)
    dotted = name.lstrip(".")
    if name != dotted and isinstance(package := site.arg(1, "package"), str):
        if isinstance(found := site.run.import_module(f"{package}.{dotted}"), Module):
            return found
    return site.run.import_module(str(dotted), len(name) - len(dotted))


@function("builtins", "exec eval")
@function("runpy", "run_path run_module")
def _execute(site: Site) -> Value:
    """Code in a text may do anything with the tables in sight."""
    text = site.arg(0)
    first, *others = text.split(".") if isinstance(text, str) else [""]
    if site.short_name == "eval" and all(map(str.isidentifier, (first, *others))):
        found = site.run.evaluate(ast.copy_location(ast.Name(first), site.node))
        return reduce(
            lambda owner, name: site.run.attribute(owner, name, site.having()), others, found
        )
    reason = f"the code that `{site.short_name}` runs is not followed; write it out"
    result = Unknown()
    result.steps = (unknown_step(site.place, reason),)
    if site.short_name != "eval":
        site.run.drafts.skipped.append(Skipped("code", site.place, reason))
        for value in list(site.run.frame.scope.names.values()):
            if isinstance(table := revealed(value), Table) and not table.paths:
                table.become(table.with_steps(result.steps))
    return result


@function("collections", "namedtuple")
@function("typing", "NamedTuple")
def _namedtuple(site: Site) -> Value:
    cls, fields = Class(text_of(site.arg(0)), [Library("typing.NamedTuple")]), site.arg(1)
    names = fields.replace(",", " ").split() if isinstance(fields, str) else items_of(fields)
    firsts = (next(iter(items_of(name)), None) for name in names)  # each may come with its type
    typed = site.kwargs if fields is None else ()
    cls.fields = [name for name in (*firsts, *typed) if isinstance(name, str)]
    return cls
