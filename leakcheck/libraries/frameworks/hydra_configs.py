"""Hydra composes settings from groups of files, and builds the objects that they name."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import LibraryObject, Map, Partial, Seq, Unknown, Value, text_of
from leakcheck.libraries.frameworks.settings_trees import (
    MAX_NESTING,
    Interpolation,
    as_tree,
    merged,
    overridden,
    selected,
    under,
)
from leakcheck.libraries.frameworks.wiring import function_in, imported, keywords, listed
from leakcheck.libraries.python.command_lines import command_line, given_options

MAX_CONFIGS = 200  # files in one composition
_SPECIAL_KEYS = ("_target_", "_partial_", "_args_", "_recursive_", "_convert_")


class _Composition:
    def __init__(self, folder: str, site: Site) -> None:
        self._folder = folder
        self._site = site
        self._choices: dict[str, Value] = {}  # by group; they win over the defaults lists
        self._used: dict[str, Value] = {}
        self._left = MAX_CONFIGS

    def composed(self, name: str, words: Sequence[str]) -> Value:
        added, plain = [], []
        for word in words:
            group, _, option = word.lstrip("+").partition("=")
            option = option.split(",")[0]  # of a sweep
            if option and self._config(f"{group.partition('@')[0]}/{option}") is not None:
                self._choices[group] = option
                added += [Map({group: option})] if word.startswith("+") else []
            else:
                plain.append(word)
        # An `override` may come after the entry that it replaces, so the first pass finds them.
        self._tree(name, "", added)
        self._left = MAX_CONFIGS
        tree = self._tree(name, "", added)
        if not isinstance(tree, Map):
            return tree
        swept = keywords(selected(tree, ["hydra", "sweeper", "params"]))
        tree = overridden(tree, [*plain, *(f"{k}=(" for k in swept if k not in self._used)])
        runtime = Map({"runtime": Map({"choices": Map(self._used)})})
        return Interpolation(tree, self._site, {"hydra": runtime}).result()

    def _path(self, name: str) -> str:
        return joined_path(
            self._folder, name if name.endswith((".yaml", ".yml")) else f"{name}.yaml"
        )

    def _config(self, name: str) -> Map | None:
        site = self._site
        found = site.run.wiring.get(("hydra", name))
        found = found or storage.load(self._path(name), site, is_document=True)
        return found if isinstance(found, Map) else None

    def _header(self, name: str) -> str | None:
        files = self._site.run.shared.files
        located = files.locate(self._path(name), self._site.run.entry)
        text = files.leading_comments(located.path) if located and located.exists else ""
        found = re.search(r"@package\s+(\S+)", text)
        return found[1] if found and "_group_" not in found[1] else None

    def _tree(
        self, name: str, package: str, added: Sequence[Value] = (), moved: bool = False
    ) -> Value:
        """One file with all that it draws on, at its place under the root."""
        self._left -= 1
        config = self._config(name) if self._left > 0 else None
        if config is None:
            return under(package, Unknown())
        if not moved and (header := self._header(name)):
            package = header.removeprefix("_global_").lstrip(".")
        own = under(package, Map({k: v for k, v in config.items.items() if k != "defaults"}))
        entries = list(listed(config.items.get("defaults")))
        tree: Value = Map()
        for entry in (*entries, *(() if "_self_" in entries else ("_self_",)), *added):
            parts = [own] if entry == "_self_" else self._entry(entry, name, package)
            for part in parts:
                tree = merged(tree, part)
        return tree

    def _entry(self, entry: Value, parent: str, package: str) -> list[Value]:
        key, options = next(iter(keywords(entry).items()), (text_of(entry), None))
        *flags, key = key.split() or [""]
        written, moved, target = key.partition("@")
        path = posixpath.join(posixpath.dirname(parent), written).lstrip("/")
        if path.partition("/")[0] == "hydra":
            return self._own_settings(path, options)
        is_group = isinstance(entry, Map)
        group = written if is_group else posixpath.dirname(written)
        inner = target.replace("_here_", "") if moved else group.strip("/").replace("/", ".")
        place = f"{package}.{inner}".rpartition("_global_")[2].strip(".")
        if not is_group:
            return [self._tree(path, place, moved=bool(moved))]
        choice = path + moved + target
        if "override" in flags:
            self._choices.setdefault(choice, options)
            return []
        self._used[choice] = options = self._choices.get(choice, options)
        names = (f"{path}/{self._option(each)}" for each in listed(options))
        present = (name for name in names if "optional" not in flags or self._config(name))
        return [self._tree(name, place, moved=bool(moved)) for name in present]

    def _option(self, option: Value) -> str:
        return re.sub(r"\$\{(.+?)\}", lambda m: text_of(self._used.get(m[1])), text_of(option))

    def _own_settings(self, path: str, option: Value) -> list[Value]:
        return [under("hydra.sweeper.name", option)] if path == "hydra/sweeper" else []


def _folder(site: Site, path: Value) -> str:
    return joined_path(str(site.place.path.parent), path or ".")


@function("hydra", "main")
def _main(site: Site) -> Value:
    return LibraryObject("hydra", site.name, site.args, site.kwargs)


@method("hydra", "__call__")
def _give_settings(site: Site) -> Value:
    """The decorated function gets them as its first argument."""
    main, given, flags = site.object, site.arg(0), given_options(site)
    names = [*flags.get("--config-name", ()), *flags.get("-cn", ()), main.option(1, "config_name")]
    paths = [*flags.get("--config-path", ()), *flags.get("-cp", ()), main.option(0, "config_path")]
    composition = _Composition(_folder(site, paths[0]), site)
    settings = composition.composed(text_of(names[0] or "config"), command_line(site))
    if (inner := function_in(given)) and (parameters := inner.node.args.args):
        inner.defaults[parameters[0].arg] = settings
    if selected(settings, ["hydra", "sweeper", "name"]) in ("optuna", "ax", "nevergrad"):
        optimize = site.run.attribute(LibraryObject("study"), "optimize", site.having())
        return Partial(optimize, (Partial(given, (settings,)),))
    return Partial(given, (settings,)) if inner is not given else given


@function("hydra", "initialize initialize_config_dir")
def _initialize(site: Site) -> Value:
    site.run.wiring["hydra folder"] = _folder(site, site.arg(0, "config_path", "config_dir"))
    return Unknown()


@function("hydra", "compose")
def _compose(site: Site) -> Value:
    folder = text_of(site.run.wiring.get("hydra folder", Unknown()))
    words = [text_of(word) for word in listed(site.arg(1, "overrides"))]
    return _Composition(folder, site).composed(text_of(site.arg(0, "config_name")), words)


function("hydra", "ConfigStore.instance")(lambda site: LibraryObject("config_store", site.name))
function("hydra", "get_original_cwd")(lambda site: ".")


@function("hydra", "get_class get_method get_object get_static_method")
@function("pydoc", "locate")
def _by_name(site: Site) -> Value:
    return imported(first_argument(site), site)


@method("config_store", "store")
def _store(site: Site) -> None:
    name = joined_path(site.arg(2, "group") or "", site.arg(0, "name"))
    site.run.wiring["hydra", name] = as_tree(site.arg(1, "node"), site)


@function("hydra", "instantiate call")
def _instantiate(site: Site) -> Value:
    config = as_tree(site.arg(0, "config"), site)
    if not isinstance(config, Map | Seq):
        return None if config is None else unknown_call(site)
    given = Map({name: value for name, value in site.kwargs.items() if name != "config"})
    return _built(merged(config, given) if isinstance(config, Map) else config, site.args[1:], site)


def _built(config: Value, args: Sequence[Value], site: Site, depth: int = 0) -> Value:
    def inner(item: Value) -> Value:
        return _built(item, (), site, depth + 1)

    if depth > MAX_NESTING or not isinstance(config, Map | Seq):
        return config
    if isinstance(config, Seq):
        return config if config.open else Seq(map(inner, config.items), config.kind)
    options = keywords(config)
    if "_target_" not in options:
        return Map({key: inner(item) for key, item in config.items.items()}, config.open)
    is_recursive = options.get("_recursive_") is not False
    named = {
        k: inner(v) if is_recursive else v for k, v in options.items() if k not in _SPECIAL_KEYS
    }
    given = tuple(args or map(inner, listed(options.get("_args_"))))
    target = imported(options["_target_"], site)
    if options.get("_partial_") is True:
        return Partial(target, given, named)
    call = site.having(*given)
    call.kwargs, call.spread = named, () if depth else site.spread
    site.run.attend()
    return site.run.call(target, call)
