"""Kedro runs the nodes of the registered pipelines, on what the catalog and the parameters hold.

A pipeline is a list of nodes here, so that pipelines add up as lists do.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

from leakcheck.flow.operations import access, storage
from leakcheck.flow.running.handlers import STARTERS, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import settled
from leakcheck.flow.state.values import (
    MISSING,
    Class,
    Function,
    Library,
    LibraryObject,
    Map,
    Module,
    Seq,
    Unknown,
    Value,
    is_certain,
    key_of,
    text_of,
)
from leakcheck.libraries.frameworks.settings_trees import (
    Interpolation,
    leaves_changed,
    merged,
    selected,
)
from leakcheck.libraries.frameworks.wiring import (
    function_in,
    imported,
    keywords,
    list_code,
    listed,
    lost,
    run_task,
)

_PARAMETER = "params:"
_OWN_KEYS = ("type", "versioned", "layer")
_READERS = {
    "csv": "read_csv", "parquet": "read_parquet", "excel": "read_excel", "json": "read_json",
    "feather": "read_feather", "hdf": "read_hdf", "sqlquery": "read_sql", "sqltable": "read_sql",
    "gbqquery": "read_gbq", "gbqtable": "read_gbq",
}  # fmt: skip


@function("kedro", "node Node")
def _node(site: Site) -> Value:
    origin = Unknown()
    origin.place = site.place
    ends = site.arg(1, "inputs"), site.arg(2, "outputs")
    return LibraryObject("node", site.name, [site.arg(0, "func"), *ends, origin])


def _names(ends: Value) -> Sequence[Value]:
    return list(ends.items.values()) if isinstance(ends, Map) else listed(ends)


def _nodes(pipeline: Value) -> Iterator[Value]:
    for item in map(settled, listed(pipeline)):
        yield from _nodes(item) if isinstance(item, Seq) else [item]


def _renaming(site: Site) -> Callable[[Value], Value]:
    def table(option: str, prefix: str = "") -> dict[str, str]:
        given = site.kwargs.get(option)
        pairs = keywords(given) or {text_of(name): name for name in listed(given)}
        return {
            prefix + old.removeprefix(prefix): prefix + text_of(new).removeprefix(prefix)
            for old, new in pairs.items()
        }

    mapped = table("inputs") | table("outputs") | table("parameters", _PARAMETER)
    namespace = site.kwargs.get("namespace")
    is_prefixed = namespace and site.kwargs.get("prefix_datasets_with_namespace") is not False

    def renamed(name: Value) -> Value:
        if not isinstance(name, str) or name == "parameters":
            return name
        if (plain := name if name in mapped else name.partition("@")[0]) in mapped:
            return mapped[plain]
        kind = _PARAMETER if name.startswith(_PARAMETER) else ""
        return f"{kind}{text_of(namespace)}.{name.removeprefix(kind)}" if is_prefixed else name

    return renamed


@function("kedro", "pipeline Pipeline")
def _pipeline(site: Site) -> Value:
    renamed, given = _renaming(site), site.arg(0, "nodes", "pipe")

    def moved(node: Value) -> Value:
        if not isinstance(node, LibraryObject) or node.kind != "node":
            return node
        func, *ends, origin = node.args
        return LibraryObject(
            "node", node.name, [func, *(leaves_changed(e, renamed) for e in ends), origin]
        )

    return Seq(map(moved, _nodes(given)), open=isinstance(given, Seq) and given.open)


@method("Seq", "tag only_nodes_with_tags only_nodes only_nodes_with_namespace filter")
@method("Seq", "from_nodes to_nodes from_inputs to_outputs")
def _part(site: Site) -> Value:
    """Following all of a pipeline's nodes covers any part of it."""
    return site.seq


function("kedro_mlflow", "pipeline_ml_factory")(lambda site: site.arg(0, "training"))


@function("kedro", "find_pipelines")
def _find_pipelines(site: Site) -> Value:
    run, folder = site.run, site.place.path.parent
    found: dict[str, Value] = {}
    for path in run.shared.files.matching(f"{folder}/pipelines/*/__init__.py", run.entry):
        package = run.import_module(f"pipelines.{Path(path).parent.name}", 1)
        if isinstance(package, Module) and "create_pipeline" in package.scope.names:
            found[Path(path).parent.name] = site.send(package, "create_pipeline")
    return Map(found)


def _configuration(kind: str, site: Site, resolvers: dict[str, Value]) -> Value:
    """The `local` environment's top-level keys replace those of `base`."""
    run, items = site.run, {}
    for environment in ("base", "local"):
        tree: Value = Map()
        for path in run.shared.files.matching(f"conf/{environment}/**/*.y*ml", run.entry):
            if any(part.startswith(kind) for part in path.split("/")[2:]):
                document = storage.load(path, site, is_document=True)
                tree = merged(tree, document) if isinstance(document, Map) else tree
        items.update(keywords(tree))
    return Interpolation(Map(items), site, resolvers).result()


class _Catalog:
    def __init__(self, site: Site) -> None:
        resolvers = {"globals": _configuration("globals", site, {}), "runtime_params": Map()}
        self._entries = keywords(_configuration("catalog", site, resolvers))
        self._parameters = _configuration("parameters", site, resolvers)
        self.datasets: dict[str, Value] = {}

    def _entry(self, name: str) -> dict[str, Value]:
        """A dataset factory's name is a pattern, and the most particular one wins."""
        if name in self._entries:
            return keywords(self._entries[name])
        for key in sorted(self._entries, key=lambda key: -len(re.sub(r"\{.*?\}", "", key))):
            parts = re.split(r"(\{\w*\})", key)
            pattern = "(.+?)".join(map(re.escape, parts[::2]))
            if len(parts) < 10 and (found := re.fullmatch(pattern, name)):
                entry = keywords(self._entries[key])
                path = text_of(entry.get("filepath", Unknown()))
                for field, text in zip(parts[1::2], found.groups(), strict=True):
                    path = path.replace(field, text)
                return entry | {"filepath": path}
        return {}

    def load(self, given: Value, site: Site) -> Value:
        name = text_of(given)
        if name == "parameters":
            return self._parameters
        if name.startswith(_PARAMETER):
            found = selected(self._parameters, name.removeprefix(_PARAMETER).split("."))
            return Unknown() if found is MISSING else found
        if _dataset(name) not in self.datasets:
            self.datasets[_dataset(name)] = self._read(self._entry(name), site)
        return self.datasets[_dataset(name)]

    def _read(self, entry: dict[str, Value], site: Site) -> Value:
        parts = text_of(entry.get("type")).lower().removesuffix("dataset").split(".")
        source = entry.get("filepath") or entry.get("sql") or entry.get("table_name")
        package = next((name for name in ("pandas", "polars") if name in parts), None)
        if source and package and parts[-1] in _READERS:
            reader = Library(f"{package}.{_READERS[parts[-1]]}")
            return site.call(reader, source, **keywords(entry.get("load_args")))
        if source and parts[-1] in ("pickle", "json", "yaml"):
            return storage.load(source, site, is_document=parts[-1] != "pickle")
        if source and "spark" in parts:
            options = keywords(entry.get("load_args"))
            return site.send(LibraryObject("session"), "load", source, **options)
        if isinstance(cls := imported(entry.get("type"), site), Class):
            made = site.call(cls, **{k: v for k, v in entry.items() if k not in _OWN_KEYS})
            return site.send(made, "load" if cls.find("_load") is MISSING else "_load")
        return lost(site, "no node gives this input, and the catalog has no known type for it")

    def save(self, name: Value, value: Value, site: Site) -> None:
        self.datasets[_dataset(name)] = value
        if path := self._entry(text_of(name)).get("filepath"):
            site.run.operate(lambda one: storage.save(path, one, site) and None, value)


def _dataset(name: Value) -> str:
    return text_of(name).partition("@")[0]  # the rest names a format


def _run_node(node: LibraryObject, catalog: _Catalog, start: Site) -> None:
    func, inputs, outputs, origin = node.args
    site = start.moved_to(getattr(origin, "place", start.place))
    args = [] if isinstance(inputs, Map) else [catalog.load(name, site) for name in listed(inputs)]
    kwargs = {key: catalog.load(name, site) for key, name in keywords(inputs).items()}
    result, names = run_task(func, site, args, kwargs), _names(outputs)
    for index, name in enumerate(names):

        def part(whole: Value, index: int = index) -> Value:
            if isinstance(outputs, Map):
                return access.get_item(whole, list(outputs.items)[index], site)
            return access.unpack(whole, len(names), site)[index]

        is_one = isinstance(outputs, str)
        catalog.save(name, result if is_one else site.run.operate(part, result), site)


def _outputs(nodes: list[LibraryObject]) -> set[str]:
    return {_dataset(name) for node in nodes for name in _names(node.args[2])}


def _run_pipeline(nodes: list[LibraryObject], catalog: _Catalog, site: Site) -> None:
    """Each node after those that give its inputs."""
    while nodes:
        awaited = _outputs(nodes)
        ready = (n for n in nodes if awaited.isdisjoint(map(_dataset, _names(n.args[1]))))
        nodes.remove(node := next(ready, nodes[0]))
        _run_node(node, catalog, site)


def _start(entry: Site) -> None:
    module = entry.receiver_as(Module)
    register = module.scope.names.get("register_pipelines")
    if not isinstance(register, Function) or register.module is not module:
        return
    site = Site(entry.run, register.node, [])
    pipelines = keywords(site.call(register))
    catalog = _Catalog(site)
    done: set[Hashable] = set()
    is_whole = bool(pipelines)
    batches: list[list[LibraryObject]] = [[]]
    for pipeline in sorted(pipelines.values(), key=lambda each: -len(list(_nodes(each)))):
        fresh = []
        for node in _nodes(pipeline):
            if not isinstance(node, LibraryObject) or node.kind != "node":
                is_whole = False
                continue
            names = (*_names(node.args[1]), *_names(node.args[2]))
            is_whole &= all(map(is_certain, names))
            if (key := (function_in(node.args[0]), *map(key_of, names))) not in done:
                done.add(key)
                fresh.append(node)
        if _outputs(fresh) & _outputs(batches[0]):  # it is another way to make the same datasets
            batches.append(fresh)
        else:
            batches[0] += fresh
    for batch in batches:
        _run_pipeline(batch, catalog, site)
    if not is_whole:
        list_code(site, "some of Kedro's nodes, or the names of their datasets, are not known")


STARTERS.append(_start)
