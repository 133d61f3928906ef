"""Nested settings that are merged, overridden and refer to each other: OmegaConf and yacs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.budget import MAX_ITEMS
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.strings import Loose
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    Class,
    Instance,
    Library,
    Map,
    Seq,
    Unknown,
    Value,
    is_certain,
    text_of,
)
from leakcheck.libraries.frameworks.wiring import listed
from leakcheck.libraries.python.command_lines import adjustable, command_line, from_word

MAX_NESTING = 12
_REFERENCE = re.compile(r"\$\{([^${}]*)\}")
_EXPONENT = re.compile(r"-?\d+(\.\d*)?e-?\d\d?")  # a number to OmegaConf, and text to PyYAML
_WORKING_FOLDER = ("hydra:runtime.cwd", "oc.env:PWD", "oc.env:PROJECT_ROOT")


class Interpolated(str):
    """Text that was made from other settings, and is made anew when they are merged."""

    template = ""


def leaves_changed(tree: Value, change: Callable[[Value], Value], depth: int = 0) -> Value:
    """A copy of its dicts and lists."""
    if depth < MAX_NESTING and isinstance(tree, Map):
        items = {key: leaves_changed(item, change, depth + 1) for key, item in tree.items.items()}
        return Map(items, tree.open)
    if depth < MAX_NESTING and isinstance(tree, Seq) and not tree.open:
        return Seq((leaves_changed(item, change, depth + 1) for item in tree.items), tree.kind)
    return change(tree)


def merged(base: Value, other: Value, depth: int = 0) -> Value:
    """What is not known may override any value, and keeps the tree's shape."""
    if not isinstance(base, Map) or depth > MAX_NESTING:
        return other
    if isinstance(other, Unknown) and not depth:
        loosened = leaves_changed(base, adjustable)
        return Map(loosened.items, open=True) if isinstance(loosened, Map) else other
    if not isinstance(other, Map):
        return other
    items = dict(base.items)
    for key, item in other.items.items():
        if item != "???" or key not in items:
            items[key] = merged(items.get(key), item, depth + 1)
    return Map(items, base.open or other.open)


def under(path: str, value: Value) -> Value:
    for key in filter(None, reversed(path.split("."))):
        value = Map({key: value})
    return value


def selected(tree: Value, keys: Iterable[str]) -> Value:
    for key in keys:
        if isinstance(tree, Seq) and key.isdecimal() and int(key) < len(tree.items):
            tree = tree.items[int(key)]
        else:
            tree = current(tree.items.get(key, MISSING)) if isinstance(tree, Map) else MISSING
    return tree


def from_override(text: str) -> Value:
    """A sweep over several values gives one that is not known."""
    if text.startswith("[") and text.endswith("]") and not re.search(r"[\[{]", text[1:]):
        return Seq(from_override(item.strip()) for item in text[1:-1].split(",") if item.strip())
    if text in ("null", "None"):
        return None
    return adjustable(None) if re.search(r"[,({]", text) else from_word(text.strip("'\""))


def overridden(tree: Value, words: Iterable[str]) -> Value:
    for key, equals, text in (word.partition("=") for word in words):
        if equals and not key.startswith(("-", "~")):
            tree = merged(tree, under(key.lstrip("+"), from_override(text)))
    return tree


class Interpolation:
    """`resolvers` hold the trees that `${name:key}` reads."""

    def __init__(self, root: Value, site: Site, resolvers: Mapping[str, Value] = {}) -> None:
        self._root = root
        self._site = site
        self._resolvers = resolvers
        self._work = 10 * MAX_ITEMS  # references can multiply a tree

    def result(self) -> Value:
        return self._resolved(self._root, (), 0)

    def _resolved(self, value: Value, path: tuple[str, ...], depth: int) -> Value:
        self._work -= 1
        if depth > 2 * MAX_NESTING or self._work < 0:
            return Unknown()
        if isinstance(value, Map):
            items = value.items.items()
            return Map(
                {k: self._resolved(v, (*path, str(k)), depth + 1) for k, v in items}, value.open
            )
        if isinstance(value, Seq) and not value.open:
            places = enumerate(value.items)
            return Seq(self._resolved(v, (*path, str(i)), depth + 1) for i, v in places)
        if not isinstance(value, str):
            return value
        if value == "???":
            return adjustable(None)
        if _EXPONENT.fullmatch(value):
            return float(value)
        template = value.template if isinstance(value, Interpolated) else value
        return self._filled(template, path, depth) if "${" in template else value

    def _filled(self, template: str, path: tuple[str, ...], depth: int) -> Value:
        text = template
        for _ in range(MAX_NESTING):
            if not (found := _REFERENCE.search(text)):
                break
            value = self._referred(found[1].strip(), path, depth + 1)
            if found[0] == text and (not isinstance(value, str) or isinstance(value, Loose)):
                return value
            text = (text[: found.start()] + text_of(value) + text[found.end() :])[:MAX_ITEMS]
        made = Interpolated(text)
        made.template = template
        return made

    def _referred(self, reference: str, path: tuple[str, ...], depth: int) -> Value:
        if reference in _WORKING_FOLDER:
            return "."
        resolver, _, given = reference.partition(":") if ":" in reference else ("", "", reference)
        key, comma, default = (part.strip() for part in given.partition(","))
        fallback = from_override(default) if comma else None
        if resolver in ("oc.env", "env"):
            return self._site.run.variable(key, fallback)
        dots = len(key) - len(key.lstrip("."))
        keys = (*(path[:-dots] if dots else ()), *re.findall(r"[^.\[\]]+", key))
        tree = self._root if resolver in ("", "oc.select") else self._resolvers.get(resolver)
        if (found := selected(tree, keys)) is not MISSING:
            return self._resolved(found, keys, depth)
        is_lookup = resolver == "oc.select" or resolver in self._resolvers
        return fallback if comma and is_lookup else adjustable(None)


def as_tree(value: Value, site: Site, depth: int = 0) -> Value:
    """A structured config is a dataclass, or an instance of one."""
    if isinstance(value, Class):
        value = site.call(value)
    if isinstance(value, Instance) and value.cls.fields and depth < MAX_NESTING:
        fields = site.call(Library("dataclasses.asdict"), value)
        items = fields.items.items() if isinstance(fields, Map) else ()
        return Map(
            {k: v if isinstance(v, Class) else as_tree(v, site, depth + 1) for k, v in items}
        )
    return "???" if isinstance(value, Library) and value.name.endswith(".MISSING") else value


@function("omegaconf", "OmegaConf.load")
def _load(site: Site) -> Value:
    return Interpolation(storage.load(site.arg(0, "file_"), site, is_document=True), site).result()


@function("omegaconf", "OmegaConf.create OmegaConf.structured DictConfig ListConfig")
def _create(site: Site) -> Value:
    given = as_tree(site.arg(0, "obj", "content", default=Map()), site)
    return Unknown() if isinstance(given, str) else Interpolation(given, site).result()


@function("omegaconf", "OmegaConf.merge OmegaConf.unsafe_merge")
def _merge(site: Site) -> Value:
    tree: Value = Map()
    for other in site.values:
        tree = merged(tree if isinstance(tree, Map) else Map(open=True), as_tree(other, site))
    return Interpolation(tree, site).result()


@function("omegaconf", "OmegaConf.from_cli OmegaConf.from_dotlist")
def _from_words(site: Site) -> Value:
    words = listed(site.arg(0)) if site.args else command_line(site)
    texts = [word for word in words if isinstance(word, str)]
    return overridden(Map(), texts) if len(texts) == len(words) else Unknown()


@function("omegaconf", "OmegaConf.to_container OmegaConf.to_object")
@method("Map", "clone")
def _copy(site: Site) -> Value:
    return leaves_changed(site.receiver or first_argument(site), lambda leaf: leaf)


@function("omegaconf", "OmegaConf.select")
def _select(site: Site) -> Value:
    tree, key = site.arg(0, "cfg"), site.arg(1, "key")
    if not isinstance(tree, Map) or not isinstance(key, str) or not is_certain(key):
        return Unknown()
    found = selected(tree, text_of(key).split("."))
    return site.kwargs.get("default") if found is MISSING else found


@function("omegaconf", "OmegaConf.update")
def _update(site: Site) -> None:
    tree, key = site.arg(0, "cfg"), site.arg(1, "key")
    _merge_into(tree, under(key, site.arg(2, "value")) if isinstance(key, str) else Unknown())


def _merge_into(tree: Value, other: Value) -> None:
    if isinstance(tree, Map) and isinstance(result := merged(tree, other), Map):
        tree.items.update(result.items)


@function("yacs", "CfgNode")
@function("fvcore", "CfgNode")
@function("ml_collections", "ConfigDict")
def _node(site: Site) -> Value:
    return site.arg(0, "init_dict", "initial_dictionary") or Map()


@method("Map", "merge_from_file")
def _merge_file(site: Site) -> None:
    def loaded(path: Value, depth: int) -> Value:
        tree = storage.load(path, site, is_document=True)
        base = selected(tree, ["_BASE_"])
        if not isinstance(base, str) or depth > MAX_NESTING:
            return tree
        below = loaded(joined_path(posixpath.dirname(text_of(path)), base), depth + 1)
        return merged(below, tree) if isinstance(below, Map) else below

    _merge_into(site.mapping, loaded(first_argument(site), 0))


@method("Map", "merge_from_list")
def _merge_list(site: Site) -> None:
    """Keys and values in turn. An unknown list is the command line's, which may be empty."""
    items = listed(first_argument(site))
    for key, value in zip(items[::2], items[1::2], strict=False):
        if isinstance(key, str) and isinstance(value, CONSTANTS):
            _merge_into(site.mapping, under(key, from_override(str(value))))


method("Map", "merge_from_other_cfg merge_with")(
    lambda site: _merge_into(site.mapping, first_argument(site))
)
