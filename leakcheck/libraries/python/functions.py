"""Decorators, and the ways to have a function called: partials, threads, pools and executors."""

from __future__ import annotations

import copy

from leakcheck.flow.operations import access
from leakcheck.flow.operations.operators import condition
from leakcheck.flow.running.handlers import construct, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import PATHS
from leakcheck.flow.state.values import (
    Function,
    Library,
    LibraryObject,
    Map,
    Partial,
    Seq,
    Unknown,
    Value,
    items_of,
    pair,
)


@function("builtins", "staticmethod classmethod property")
@function("functools", "cached_property")
def _bind(site: Site) -> Value:
    given = site.arg(0, "fget")
    inner = given.wraps if isinstance(given, Unknown) else given
    if not isinstance(inner, Function):
        return Unknown()
    bound = copy.copy(inner)
    bound.binding = "property" if site.short_name == "cached_property" else site.short_name
    return bound


@method("Function", "setter deleter getter")
def _accessor(site: Site) -> Value:
    if isinstance(site.receiver, Function):
        site.receiver.attrs[site.name] = site.arg(0)
    return site.receiver


@function("functools", "wraps")
def _wraps(site: Site) -> Value:
    return Partial(Library("functools.update_wrapper"), (), {"wrapped": site.arg(0)})


@function("functools", "update_wrapper")
def _update_wrapper(site: Site) -> Value:
    wrapper, wrapped = site.arg(0, "wrapper"), site.arg(1, "wrapped")
    if isinstance(wrapper, Function) and isinstance(wrapped, Function):
        wrapper.attrs["__name__"] = site.run.attribute(wrapped, "__name__", site.having())
        wrapper.attrs["__wrapped__"] = wrapped
    return wrapper


@function("functools", "singledispatch")
def _generic(site: Site) -> Value:
    made = construct(site, "generic")
    made.attrs["cases"] = Seq()
    return made


@method("generic", "register")
def _register(site: Site) -> Value:
    """The class is given first, or is the annotation of the function's first parameter."""
    *given, case = site.args or [None]
    if not isinstance(case, Function):
        return Partial(site.run.attribute(site.object, "register", site.having()), (case,))
    hints = [each.annotation for each in case.node.args.args[:1] if each.annotation]
    for cls in given or map(site.run.evaluate, hints):
        site.send(site.object.attrs["cases"], "append", pair(cls, case))
    return case


@method("generic", "__call__")
def _dispatch(site: Site) -> Value:
    chosen = site.object.args[0]
    for cls, case in map(items_of, items_of(site.object.attrs["cases"])):
        fits = condition(site.call(Library("builtins.isinstance"), site.arg(0), cls))
        if not isinstance(fits, bool):
            chosen = PATHS.join(fits, case, chosen)
        elif fits:
            chosen = case
    return site.run.call(chosen, site.having(*site.args, **site.kwargs))


@function("functools", "partial")
def _partial(site: Site) -> Value:
    return Partial(site.arg(0), tuple(site.args[1:]), site.kwargs)


@function("operator", "itemgetter attrgetter")
def _getter(site: Site) -> Value:
    return construct(site, "getter")


@method("getter", "__call__")
def _get_parts(site: Site) -> Value:
    def part(key: Value) -> Value:
        if site.object.short_name == "itemgetter":
            return access.get_item(site.arg(0), key, site)
        return site.call(Library("builtins.getattr"), site.arg(0), key)

    parts = [part(key) for key in site.object.args]
    return parts[0] if len(parts) == 1 else pair(*parts)


def _call(site: Site, callee: Value, args: Value, kwargs: Value = None) -> Value:
    options = kwargs.items if isinstance(kwargs, Map) else {}
    named = {key: value for key, value in options.items() if isinstance(key, str)}
    return site.run.call(callee, site.having(*items_of(args), **named))


def _future(result: Value) -> Value:
    return LibraryObject("future", args=[result])


@method("executor", "submit")
def _submit(site: Site) -> Value:
    return _future(_call(site, site.arg(0), Seq(site.args[1:]), Map(site.kwargs)))


@method("Function", "submit")
def _submit_task(site: Site) -> Value:
    return _future(_call(site, site.receiver, Seq(site.args), Map(site.kwargs)))


@method("executor", "apply apply_async")
def _apply(site: Site) -> Value:
    args, kwargs = site.arg(1, "args", default=Seq()), site.arg(2, "kwds")
    result = _call(site, site.arg(0, "func"), args, kwargs)
    return result if site.name == "apply" else _future(result)


@method("executor", "map imap imap_unordered")
def _map(site: Site) -> Value:
    return site.run.call(Library("builtins.map"), site.having(*site.args))


@method("executor", "starmap")
@function("itertools", "starmap")
def _starmap(site: Site) -> Value:
    items, exact = access.iterate(site.arg(1), site)
    return Seq((_call(site, site.arg(0), item) for item in items), open=not exact)


@method("executor", "__call__")
def _run_delayed(site: Site) -> Value:
    """`delayed` is transparent, so the calls have been made."""
    return site.call(Library("builtins.list"), site.arg(0))


method("future", "result get")(lambda site: site.object.args[0])


@method("thread", "start run")
def _start(site: Site) -> None:
    thread = site.object
    args = thread.option(3, "args", default=Seq())
    _call(site, thread.option(1, "target"), args, thread.option(4, "kwargs"))


function("asyncio", "gather")(lambda site: Seq(site.args))
function("asyncio", "to_thread")(
    lambda site: _call(site, site.arg(0), Seq(site.args[1:]), Map(site.kwargs))
)
