"""Command-line options and configuration: argparse, click, typer, fire and configparser."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.dispatch import flags_of
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import PATHS
from leakcheck.flow.state.strings import Loose
from leakcheck.flow.state.values import (
    Function,
    Library,
    LibraryObject,
    Map,
    Partial,
    Seq,
    Unknown,
    Value,
    is_number,
    items_of,
    pair,
    text_of,
)
from leakcheck.project.documents import DOCUMENT_ENDINGS
from leakcheck.project.launch_files import UNKNOWN_WORD

MAX_PARENTS = 8
_SWITCHES = ("store_true", "store_false")

function("configparser", "ConfigParser")(lambda site: Map(open=True))


def command_line(site: Site) -> Sequence[str]:
    """The arguments with which the project runs this script."""
    run = site.run
    if run.process.words is None:
        lines = run.shared.files.command_lines(run.entry)
        run.process = run.process._replace(words=lines[0] if lines else ())
    return run.process.words or ()


def given_options(site: Site) -> dict[str, list[str]]:
    """The words after each flag. Those before the first are under the empty name."""
    return _by_flag(command_line(site))


def _by_flag(line: Sequence[str]) -> dict[str, list[str]]:
    options: dict[str, list[str]] = {"": []}
    words = options[""]
    for word in line:
        if re.match(r"--?[A-Za-z]", word):
            flag, equals, value = word.partition("=")
            words = options[flag] = [value] if equals else []
        else:
            words.append(word)
    return options


def from_word(word: str, is_text: bool = False) -> Value:
    if UNKNOWN_WORD in word:
        return adjustable(None)
    if not is_text and re.fullmatch(r"-?\d{1,18}(\.\d*)?(e-?\d\d?)?", word):
        return int(word) if word.lstrip("-").isdecimal() else float(word)
    return word if is_text else {"true": True, "false": False}.get(word.lower(), word)


def adjustable(default: Value) -> Value:
    """An option's value. A user may pass another, so no condition on it is decided."""
    if PATHS.pins_options and default is not None:
        return default
    if isinstance(default, str) and default:
        return Loose(default)
    if default is None or isinstance(default, bool | str) or (is_number(default) and not default):
        unknown = Unknown()
        unknown.is_name, unknown.maker, unknown.default = True, "option", default
        return unknown
    return default


@function("sys", "argv.__getitem__")
def _argument(site: Site) -> Value:
    words, index = command_line(site), site.arg(0)
    is_given = isinstance(index, int) and 0 < index <= len(words)
    return adjustable(
        from_word(words[index - 1], is_text=True) if isinstance(index, int) and is_given else None
    )


def _option(site: Site) -> tuple[str, Value]:
    flags = [flag for flag in site.args if isinstance(flag, str)] or [""]
    named = max(flags, key=lambda flag: (not flag.startswith("-"), flag.startswith("--")))
    name = text_of(site.kwargs.get("dest") or named.lstrip("-").replace("-", "_"))
    options = given_options(site)
    words = next((options[flag] for flag in flags if flag and flag in options), [])
    if PATHS.pins_options and (action := site.kwargs.get("action")) in _SWITCHES:
        is_given, is_on = not options.keys().isdisjoint(flags), action == "store_true"
        return name, is_on if is_given else site.kwargs.get("default", not is_on)
    return name, _shared(name, _value(words or _example(flags, site), site.kwargs), site)


def _example(flags: Sequence[str], site: Site) -> Sequence[str]:
    """For an option with no default, the README's value if it is required or names settings."""
    if site.kwargs.get("default") is not None or site.kwargs.get("action") is not None:
        return []
    is_required = site.kwargs.get("required") is True
    for options in map(_by_flag, site.run.shared.files.examples(site.run.entry)):
        for words in filter(None, (options.get(flag) for flag in flags if flag)):
            is_settings = words[0].endswith(DOCUMENT_ENDINGS)
            located = storage.address_of(words[0], site).located if is_settings else None
            if (located and located.exists) or (is_required and words[0].isidentifier()):
                return words
    return []


def _shared(name: str, value: Value, site: Site) -> Value:
    """Runs that have one option are taken to be given one value for it."""
    if isinstance(value, Loose | Unknown):
        key = (name, str(value) if isinstance(value, Loose) else None)
        vars(value)["subject"] = subject = site.run.shared.options.setdefault(key, Unknown())
        site.run.options.add(subject)
    return value


def _value(words: Sequence[str], declared: Mapping[str, Value]) -> Value:
    default = declared.get("default")
    is_numeric = declared.get("type") in (Library("builtins.int"), Library("builtins.float"))
    if not words or declared.get("action") is not None:
        is_parsed = is_numeric and isinstance(default, str)  # as a settings file gives it
        return adjustable(from_word(text_of(default)) if is_parsed else default)
    values = [adjustable(from_word(w, not (is_numeric or is_number(default)))) for w in words]
    return values[0] if declared.get("nargs") in (None, "?") else Seq(values)


def _is_positional(site: Site) -> bool:
    return all(isinstance(flag, str) and not flag.startswith("-") for flag in site.args)


@method("parser", "add_argument")
def _add_argument(site: Site) -> None:
    parser, (name, value) = site.object, _option(site)
    if _is_positional(site):
        earlier = items_of(site.run.wiring.get(parser, Seq()))
        site.run.wiring[parser] = Seq([*earlier, name])
        value = _value(given_options(site)[""][len(earlier) :], site.kwargs)
    parser.attrs[name] = value


@method("parser", "set_defaults")
def _set_defaults(site: Site) -> None:
    """Subcommands share one parser here, so the function of each is left as an entry point."""
    given = {flag.lstrip("-").replace("-", "_") for flag in given_options(site)}
    for name, value in site.kwargs.items():
        if name not in given and isinstance(value, str | int | float):
            site.object.attrs[name] = adjustable(value)


def _declared(parser: Value, depth: int = 0) -> dict[str, Value]:
    """Its options, with those of its parents."""
    if not isinstance(parser, LibraryObject) or depth > MAX_PARENTS:
        return {}
    parents = (_declared(each, depth + 1) for each in items_of(parser.kwargs.get("parents")))
    return {name: value for options in (*parents, parser.attrs) for name, value in options.items()}


@method("parser", "parse_args parse_known_args")
def _parse(site: Site) -> Value:
    options = Map(_declared(site.object), open=True)
    return options if site.name == "parse_args" else pair(options, Unknown())


_FLAG_TYPES = "string integer float bool boolean enum list"


@function("absl", " ".join(f"DEFINE_{kind}" for kind in _FLAG_TYPES.split()))
@function("tensorflow", " ".join(f"DEFINE_{kind}" for kind in _FLAG_TYPES.split()))
def _define_flag(site: Site) -> Value:
    flag = site.having(f"--{text_of(site.arg(0, 'name'))}", default=site.arg(1, "default"))
    name, value = _option(flag)
    flags_of(site.run).items[name] = value
    return Map({"value": value})


@function("absl", "app.run")
@function("tensorflow", "app.run")
def _run_main(site: Site) -> Value:
    return site.call(site.arg(0, "main") or site.run.frame.module.scope.names.get("main"), Seq())


@function("click", "option argument")
def _click_option(site: Site) -> Value:
    decorator = LibraryObject("command", site.name)
    name, decorator.attrs[name] = _option(site)
    return decorator


@function("typer", "Option Argument")
def _typer_option(site: Site) -> Value:
    default = site.arg(0, "default")
    return adjustable(None if default is Ellipsis else default)


def named_options(site: Site) -> dict[str, Value]:
    """The given options, by the names of the parameters that they stand for."""
    flags = ((flag, words) for flag, words in given_options(site).items() if flag)
    return {f.lstrip("-").replace("-", "_"): from_word(w[0]) if w else True for f, w in flags}


@function("typer", "run")
@function("fire", "Fire")
def _run_command(site: Site) -> Value:
    """With no command line, the functions are left as entry points."""
    command, words = site.arg(0), given_options(site)[""]
    if isinstance(command, Map) and words:
        command, words = command.items.get(words[0]), words[1:]
    if isinstance(command, Function) and command_line(site):
        options = {name: adjustable(value) for name, value in named_options(site).items()}
        site.call(command, *(adjustable(from_word(word)) for word in words), **options)
    return Unknown()


function("typer", "Typer")(lambda site: LibraryObject("typer", site.name, [Map()]))


@method("typer", "command")
def _add_command(site: Site) -> Value:
    given, name = site.arg(0), site.kwargs.get("name")
    if given is None or isinstance(given, str):
        again = site.run.attribute(site.object, "command", site.having())
        return Partial(again, (), {"name": name or given})
    if isinstance(given, Function) and isinstance(commands := site.object.args[0], Map):
        commands.items[name or getattr(given.node, "name", "").replace("_", "-")] = given
    return given


@method("typer", "__call__")
def _run_app(site: Site) -> Value:
    """A single command needs no name."""
    commands = site.object.args[0]
    if isinstance(commands, Map) and len(commands.items) == 1:
        (commands,) = commands.items.values()
    return _run_command(site.having(commands))


@method("command", "__call__")
def _give_options(site: Site) -> Value:
    """The decorator makes its options the function's defaults."""
    given, options = site.arg(0), site.object.attrs
    if isinstance(inner := given.wraps if isinstance(given, Unknown) else given, Function):
        inner.defaults.update(options)
        names = [parameter.arg for parameter in inner.node.args.args]
        if site.object.short_name == "argument":  # taken to come in the parameters' order
            words = dict(zip(names, given_options(site)[""], strict=False))
            inner.defaults.update((n, _value([words[n]], {})) for n in options if n in words)
    return given


@method("Map", "read")
def _read_ini(site: Site) -> None:
    if isinstance(sections := storage.load(site.arg(0), site, is_document=True), Map):
        site.mapping.items.update(sections.items)
