"""Dagster gives each asset the assets that its parameters name. Ops are composed by calls."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.flow.operations import access, dispatch
from leakcheck.flow.running.handlers import (
    FORWARDING,
    STARTERS,
    attribute,
    construct,
    function,
    method,
)
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import (
    Class,
    Function,
    LibraryObject,
    Module,
    Seq,
    Unknown,
    Value,
    text_of,
)
from leakcheck.libraries.frameworks.tasks import decorated
from leakcheck.libraries.frameworks.wiring import (
    defined_in,
    function_in,
    keywords,
    listed,
    lost,
    name_of,
    parameters_of,
    run_task,
)

function("dagster", "asset multi_asset graph_asset graph_multi_asset asset_check")(
    lambda site: decorated("asset", site)
)
function("dagster", "op")(lambda site: decorated("op", site))
function("dagster", "Output DynamicOutput MaterializeResult")(
    lambda site: construct(site, "output")
)
function("dagster", "AssetIn AssetOut AssetKey AssetSpec AssetDep")(
    lambda site: construct(site, "asset_key")
)
method("op", "alias configured with_hooks with_retry_policy tag")(lambda site: site.object)


method("op_context", "*")(dispatch.show)
attribute("op_context", "log")(lambda site: site.object)


def _provided(step: LibraryObject, site: Site) -> dict[str, Value]:
    """The context, and the settings and resources that are classes of the project."""
    inner, given = function_in(step), dict[str, Value]()
    for name, annotation in parameters_of(step).items():
        is_name = inner and isinstance(annotation, ast.Name)
        cls = (
            inner.module.scope.names.get(getattr(annotation, "id", ""))
            if inner and is_name
            else None
        )
        if name in ("context", "_context", "_"):
            given[name] = LibraryObject("op_context", "dagster.OpExecutionContext")
        elif isinstance(cls, Class) and any(base.startswith("dagster.") for base in cls.libraries):
            given[name] = site.call(cls)
    return given


def _outputs(step: LibraryObject) -> list[str]:
    options = step.kwargs
    several = list(keywords(options.get("outs") or options.get("out")))
    several += map(_key, listed(options.get("specs")))
    return several or [_key(options.get("key") or options.get("name") or name_of(step))]


def _key(value: Value) -> str:
    """The last part of an asset's key."""
    if isinstance(value, LibraryObject) and value.kind == "asset_key":
        return _key(value.option(0, "key", "asset", "path") or "")
    if isinstance(value, LibraryObject) and value.kind == "asset":
        return _outputs(value)[0]
    if isinstance(value, Seq) and value.items:
        return _key(value.items[-1])
    return text_of(value).rpartition("/")[2]


def _results(step: LibraryObject, result: Value, site: Site) -> Value:
    """Its output, or a tuple of them."""
    names = _outputs(step)

    def plain(value: Value) -> Value:
        is_output = isinstance(value, LibraryObject) and value.kind == "output"
        return value.option(0, "value") if isinstance(value, LibraryObject) and is_output else value

    if isinstance(result, Seq) and result.kind == "iterator":
        outputs = (o for o in result.items if isinstance(o, LibraryObject) and o.kind == "output")
        found = {
            _key(o.option(1, "output_name", "asset_key") or names[0]): plain(o) for o in outputs
        }
        values = [found.get(name, Unknown()) for name in names]
    else:
        values = access.unpack(result, len(names), site) if names[1:] else [result]
    return Seq(map(plain, values), "tuple") if names[1:] else plain(values[0])


@method("op asset", "__call__")
def _call(site: Site) -> Value:
    step, provided = site.object, _provided(site.object, site)
    names = [name for name in parameters_of(step) if name not in provided]
    kwargs = provided | dict(zip(names, site.args, strict=False)) | site.kwargs
    result = run_task(step.args[0], site, (), kwargs)
    return site.run.operate(lambda one: _results(step, one, site), result)


def _assets_in(module: Module) -> Iterator[tuple[LibraryObject, Function]]:
    for value in defined_in(module):
        if isinstance(value, LibraryObject) and value.kind == "asset":
            if (inner := function_in(value)) and inner.module is module:
                yield value, inner


class _Materialisation:
    def __init__(self, assets: dict[LibraryObject, Function], site: Site) -> None:
        self._assets = assets
        self._site = site
        self._done: dict[LibraryObject, Value] = {}

    def value(self, asset: LibraryObject) -> Value:
        if asset not in self._done:
            self._done[asset] = Unknown()
            inner, ins = self._assets[asset], keywords(asset.kwargs.get("ins"))
            place = self._site.run.place(inner.node)._replace(path=inner.module.path)
            site = self._site.moved_to(place._replace(end_line=None, end_column=None))
            earlier = (asset.kwargs.get(key) for key in ("deps", "non_argument_deps", "asset"))
            for each in (item for given in earlier for item in listed(given)):
                self._upstream(_key(each), inner, site)
            names = (name for name in parameters_of(asset) if name not in _provided(asset, site))
            given = {n: self._upstream(_key(ins.get(n, "")) or n, inner, site) for n in names}
            self._done[asset] = site.run.call(asset, site.having(**given))
        return self._done[asset]

    def _upstream(self, key: str, user: Function, site: Site) -> Value:
        makers = [asset for asset in self._assets if key in _outputs(asset)]
        makers = [a for a in makers if self._assets[a].module is user.module] or makers
        if len(makers) != 1:
            return lost(site, "an input is a resource, or an asset that is not found just once")
        names, whole = _outputs(makers[0]), self.value(makers[0])
        if len(names) == 1:
            return whole
        return site.run.operate(lambda one: access.get_item(one, names.index(key), site), whole)


def _start(site: Site) -> None:
    """The first entry that defines an asset runs all of its project's."""
    run, module = site.run, site.receiver_as(Module)
    assets, files = dict(_assets_in(module)), run.shared.files
    claim = "dagster", files.project_of(run.entry)
    if not assets:
        return
    run.shared.footprint.share(claim)
    if run.shared.claims.setdefault(claim, run.entry) != run.entry:
        return
    for path in files.mentioning(r"@(\w+\.)?(graph_)?(multi_)?asset\b", run.entry):
        if path != run.entry:
            assets.update(_assets_in(run.import_file(path, path.stem)))
    materialisation = _Materialisation(assets, site)
    for asset in assets:
        materialisation.value(asset)


STARTERS.append(_start)
FORWARDING.update(["op", "asset"])
