"""Metaflow runs a flow's steps along `self.next`. Each branch has its own copy of the artifacts."""

from __future__ import annotations

import ast
from typing import NamedTuple

from leakcheck.flow.operations import access, storage
from leakcheck.flow.running.handlers import FINISHERS, attribute, function, method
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
    text_of,
)
from leakcheck.libraries.frameworks.wiring import function_in, handed, listed, parameters_of
from leakcheck.libraries.python.command_lines import adjustable, from_word, given_options

MAX_BRANCHES = 4  # of a `foreach`


class _Arrival(NamedTuple):
    """A branch that waits at a join."""

    join: str
    last: str  # its own last step
    flow: Instance


def _transition(step: Value) -> ast.Call | None:
    """Metaflow too reads the graph from each step's last statement."""
    inner = function_in(step)
    last = inner.node.body[-1] if inner and isinstance(inner.node.body, list) else None
    call = last.value if isinstance(last, ast.Expr) else None
    return call if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "next" else None


def _branch(flow: Instance) -> Instance:
    twin = Instance(flow.cls, flow.core)
    twin.attrs.update({name: handed(value) for name, value in flow.attrs.items()})
    return twin


def _walk(
    flow: Instance, name: str, site: Site, seen: tuple[str, ...], *inputs: Value
) -> list[_Arrival]:
    """Run a step and those after it, as far as a join that other branches lead to."""
    step = flow.cls.find(name)
    if name in seen:
        return []
    if len(parameters_of(step)) > 1 and not inputs:
        return [_Arrival(name, seen[-1] if seen else "", flow)]
    site.run.attend()
    site.run.call_method(flow, name, site.having(*inputs))
    seen = (*seen, name)
    if not (call := _transition(step)):
        storage.save(_address(flow.cls.name), Map(dict(flow.attrs)), site)
        return []
    targets = [n.attr for arg in call.args for n in ast.walk(arg) if isinstance(n, ast.Attribute)]
    options = {each.arg: getattr(each.value, "value", None) for each in call.keywords}
    if len(targets) == 1 and not options:
        return _walk(flow, targets[0], site, seen)
    items: list[Value] = [MISSING]
    is_exact = True
    if isinstance(over := options.get("foreach"), str):
        items, is_exact = access.iterate(site.run.attribute(flow, over, site.having()), site)
    arrivals = []
    for target in targets:
        for index, item in enumerate(items[:MAX_BRANCHES]):
            branch = _branch(flow)
            branch.attrs.update({} if item is MISSING else {"input": item, "index": index})
            arrivals += _walk(branch, target, site, seen)
    if "condition" in options or not arrivals:
        return arrivals
    flows = [arrival.flow for arrival in arrivals]
    given: Value = Seq(flows, open=not is_exact or len(items) > MAX_BRANCHES)
    if not over:  # they go by position, and by the names of their last steps
        branches = Class("Inputs", [Library("typing.NamedTuple")])
        branches.fields = [arrival.last for arrival in arrivals]
        given = site.run.call(branches, site.having(*flows))
    return _walk(Instance(flow.cls, flow.core), arrivals[0].join, site, seen, given)


def _run(site: Site) -> None:
    if not isinstance(flow := site.receiver, Instance):
        return
    start = function_in(flow.cls.find("start"))
    # One that is made only to follow a method that nothing calls need not run again.
    if start and (isinstance(site.node, ast.Call) or start.node not in site.run.shared.called):
        _walk(flow, "start", site, ())


method("flow", "next")(lambda site: None)


@method("Instance", "merge_artifacts")
def _merge_artifacts(site: Site) -> Value:
    """Metaflow refuses an artifact that differs between the branches, so the first will do."""
    flow, wanted = site.receiver_as(Instance), listed(site.arg(2, "include"))
    left_out = (*listed(site.arg(1, "exclude")), "input", "index")
    for branch in access.iterate(site.arg(0, "inputs"), site)[0]:
        for name, value in branch.attrs.items() if isinstance(branch, Instance) else ():
            if name not in left_out and (name in wanted or not wanted):
                flow.attrs.setdefault(name, value)
    return None


@function("metaflow", "Parameter")
def _parameter(site: Site) -> Value:
    words = given_options(site).get(f"--{text_of(site.arg(0, 'name'))}")
    return adjustable(from_word(words[0]) if words else site.kwargs.get("default"))


@function("metaflow", "IncludeFile")
def _include_file(site: Site) -> Value:
    """Its text stands for the file, as for any that is read whole."""
    return LibraryObject("file", site.name, [_parameter(site)])


@function("metaflow", "Config")
def _config(site: Site) -> Value:
    return storage.load(site.kwargs.get("default", Unknown()), site, is_document=True)


def _address(flow: str) -> str:
    return f"metaflow/{flow}.artifacts"


@function("metaflow", "Flow Run")
def _earlier_run(site: Site) -> Value:
    name = text_of(site.arg(0, "pathspec")).partition("/")[0]
    return LibraryObject("flow_run", site.name, [name])


attribute("flow_run", "latest_run latest_successful_run task end_task")(lambda site: site.object)
method("flow_run", "__getitem__")(lambda site: site.object if site.arg(0) == "end" else Unknown())
attribute("flow_run", "data")(
    lambda site: storage.load(_address(text_of(site.object.args[0])), site)
)


FINISHERS["flow"] = _run
