"""Settings that are declared as classes: pydantic, and parsers that fill dataclasses."""

from __future__ import annotations

from leakcheck.flow.operations.storage import load
from leakcheck.flow.running.handlers import FINISHERS, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import (
    MISSING,
    Class,
    Instance,
    Library,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
)
from leakcheck.libraries.frameworks.settings_trees import MAX_NESTING
from leakcheck.libraries.frameworks.wiring import keywords, listed
from leakcheck.libraries.python.command_lines import adjustable, named_options


def _fields(cls: Class) -> dict[str, Value]:
    """With their types, as far as those are known."""
    return {name: each.field_types.get(name) for each in cls.lineage[::-1] for name in each.fields}


def _filled(cls: Value, given: dict[str, Value], site: Site, depth: int = 0) -> Value:
    """An instance whose fields are options of the command line."""
    if not isinstance(cls, Class):
        return site.call(cls, **given)
    options = dict(given) if cls.libraries else {}
    for name, kind in _fields(cls).items():
        default = given.get(name, cls.find(name))
        if isinstance(kind, Class) and kind.fields and depth < MAX_NESTING:
            options[name] = _filled(kind, {}, site, depth + 1)
        elif not isinstance(default, LibraryObject):  # that is a factory
            is_absent = default is MISSING or isinstance(default, Unknown)
            options[name] = adjustable(None if is_absent else default)
    return site.call(cls, **options)


@function("transformers", "HfArgumentParser")
@function("trl", "TrlParser")
def _parser(site: Site) -> Value:
    return LibraryObject("dataclass_parser", site.name, listed(first_argument(site)))


@method("dataclass_parser", "parse_args_into_dataclasses parse_args_and_config")
@method("dataclass_parser", "parse_json_file parse_yaml_file parse_dict")
def _parse(site: Site) -> Value:
    """A file that is not known stands for the same options as the command line."""
    source = None if site.name.startswith("parse_args") else first_argument(site)
    if source is not None and site.name != "parse_dict":
        source = load(source, site, is_document=True)
    given = keywords(source) if isinstance(source, Map) else named_options(site)
    classes = site.object.args
    own = {name for cls in classes if isinstance(cls, Class) for name in _fields(cls)}
    rest = {name: value for name, value in given.items() if name not in own}
    made = [_filled(cls, given if isinstance(cls, Class) else rest, site) for cls in classes]
    has_rest = site.kwargs.get("return_remaining_strings") is True
    return Seq([*made, *[Unknown()] * has_rest], "tuple")


@function("tyro", "cli")
@function("simple_parsing", "parse")
@function("draccus", "parse")
@function("pyrallis", "parse")
def _cli(site: Site) -> Value:
    """A function that is given instead is left as an entry point."""
    cls = first_argument(site)
    return _filled(cls, named_options(site), site) if isinstance(cls, Class) else Unknown()


def _nest(site: Site) -> None:
    """A dict becomes an instance of its field's class, with that class's defaults."""
    instance = site.receiver_as(Instance)
    for name, kind in _fields(instance.cls).items():
        if isinstance(kind, Class) and isinstance(given := instance.attrs.get(name), Map):
            instance.attrs[name] = site.call(kind, **keywords(given))


@function("pydantic", "BaseModel.model_validate BaseModel.parse_obj")
def _validate(site: Site) -> Value:
    given = site.arg(1, "obj")
    return site.call(site.arg(0), **keywords(given)) if isinstance(given, Map) else given


@method("Instance", "model_dump dict")
def _dump(site: Site) -> Value:
    instance = site.receiver_as(Instance)
    if instance.core.kind != "pydantic" or site.values:
        return MISSING
    return site.call(Library("dataclasses.asdict"), instance)


FINISHERS["pydantic"] = _nest
