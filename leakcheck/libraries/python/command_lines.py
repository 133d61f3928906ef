"""Command-line options and configuration: argparse, click, typer, Hydra and configparser."""

from __future__ import annotations

from itertools import pairwise

from leakcheck.flow import storage
from leakcheck.flow.handlers import function, method
from leakcheck.flow.operators import joined_path
from leakcheck.flow.run import Site
from leakcheck.flow.strings import Loose
from leakcheck.flow.values import (
    Function,
    LibraryObject,
    Map,
    Unknown,
    Value,
    is_number,
    pair,
    text_of,
)

function("configparser", "ConfigParser")(lambda site: Map(open=True))


def command_line(site: Site) -> list[str]:
    """The arguments with which the project's DVC pipeline runs this script, if it does once."""
    run = site.run
    if run.command_line is None:
        located = run.shared.files.locate("dvc.yaml", run.entry)
        pipeline = located and located.exists and run.shared.files.document(located.path)
        stages = pipeline.get("stages") if isinstance(pipeline, dict) else None
        commands = [
            str(stage.get("cmd")).replace("=", " ").split()
            for stage in (stages.values() if isinstance(stages, dict) else ())
            if isinstance(stage, dict)
        ]
        found = [
            words[index + 1 :]
            for words in commands
            for index, word in enumerate(words)
            if word.endswith(".py") and run.entry.match(word.removeprefix("./"))
        ]
        run.command_line = found[0] if len(found) == 1 and "$" not in "".join(found[0]) else []
    return run.command_line


@function("sys", "argv.__getitem__")
def _argument(site: Site) -> Value:
    words, index = command_line(site), site.arg(0)
    return _adjustable(
        words[index - 1] if isinstance(index, int) and 0 < index <= len(words) else None
    )


def _option(site: Site) -> tuple[str, Value]:
    """An option's name and value. A user may pass another, so no condition on it is decided."""
    flags = [flag for flag in site.args if isinstance(flag, str)] or [""]
    named = max(flags, key=lambda flag: (not flag.startswith("-"), flag.startswith("--")))
    name = text_of(site.kwargs.get("dest") or named.lstrip("-").replace("-", "_"))
    words = command_line(site)
    given = next((value for flag, value in pairwise(words) if flag in flags), None)
    return name, _adjustable(site.kwargs.get("default") if given is None else given)


def _adjustable(default: Value) -> Value:
    if isinstance(default, str) and default:
        return Loose(default)
    if default is None or isinstance(default, bool | str) or (is_number(default) and not default):
        unknown = Unknown()
        unknown.is_name, unknown.maker = True, "option"
        return unknown
    return default


@method("parser", "add_argument")
def _add_argument(site: Site) -> None:
    name, value = _option(site)
    site.object.attrs[name] = value


@method("parser", "parse_args parse_known_args")
def _parse(site: Site) -> Value:
    options = Map(dict(site.object.attrs), open=True)
    return options if site.name == "parse_args" else pair(options, Unknown())


@function("click", "option argument")
def _click_option(site: Site) -> Value:
    decorator = LibraryObject("command")
    name, decorator.attrs[name] = _option(site)
    return decorator


@function("typer", "Option Argument")
def _typer_option(site: Site) -> Value:
    default = site.arg(0, "default")
    return _adjustable(None if default is Ellipsis else default)


@function("hydra", "main")
def _hydra_main(site: Site) -> Value:
    """The decorated function gets the settings as its first argument."""
    name = text_of(site.arg(1, "config_name", default="config")).removesuffix(".yaml") + ".yaml"
    path = joined_path(str(site.place.path.parent), site.arg(0, "config_path") or ".", name)
    decorator = LibraryObject("command")
    decorator.attrs[""] = storage.load(path, site, is_document=True)
    return decorator


@method("command", "__call__")
def _give_options(site: Site) -> Value:
    """The decorator makes its options the function's defaults."""
    given, options = site.arg(0), site.object.attrs
    if isinstance(inner := given.wraps if isinstance(given, Unknown) else given, Function):
        inner.defaults.update(options)
        if "" in options and (parameters := inner.node.args.args):
            inner.defaults[parameters[0].arg] = options[""]
    return given


@method("Map", "read")
def _read_ini(site: Site) -> None:
    if isinstance(sections := storage.load(site.arg(0), site, is_document=True), Map):
        site.mapping.items.update(sections.items)
