"""The registries of fvcore, Detectron2 and OpenMMLab, which find a class by its name."""

from __future__ import annotations

from leakcheck.flow.operations import access
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import MISSING, Class, LibraryObject, Map, Partial, Value
from leakcheck.libraries.frameworks.wiring import keywords, lost, name_of


@function("fvcore", "Registry")
@function("detectron2", "Registry")
@function("mmengine", "Registry")
@function("mmcv", "Registry")
def _registry(site: Site) -> Value:
    return LibraryObject("registry", site.name, [Map()])


@method("registry", "register register_module")
def _register(site: Site) -> Value:
    first, name = site.arg(0, "obj", "module"), site.kwargs.get("name")
    if first is None or isinstance(first, str):  # it is used as a decorator
        again = site.run.attribute(site.object, site.name, site.having())
        return Partial(again, (), {"name": first or name})
    name = name or (first.name if isinstance(first, Class) else name_of(first))
    access.set_item(site.object.args[0], name, first, site)
    return first


def _entry(name: Value, site: Site) -> Value:
    found = keywords(site.object.args[0]).get(name, MISSING) if isinstance(name, str) else MISSING
    return lost(site, "the registry's entry is not known") if found is MISSING else found


method("registry", "get")(lambda site: _entry(first_argument(site), site))


@method("registry", "build")
def _build(site: Site) -> Value:
    options = keywords(site.kwargs.get("default_args")) | keywords(site.arg(0, "cfg"))
    kind = options.pop("type", None)
    return site.call(kind if isinstance(kind, Class) else _entry(kind, site), **options)
