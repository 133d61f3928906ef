"""Decorated functions that are composed by calling them: ZenML, Flyte, Airflow, Prefect and Ray."""

from __future__ import annotations

from typing import TypeGuard

from leakcheck.flow.operations import access
from leakcheck.flow.running.handlers import FORWARDING, attribute, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import (
    Class,
    Function,
    Library,
    LibraryObject,
    Map,
    Partial,
    Seq,
    Unknown,
    Value,
)
from leakcheck.libraries.frameworks.airflow_operators import run_airflow_task, run_operators
from leakcheck.libraries.frameworks.wiring import (
    function_in,
    keywords,
    run_task,
)
from leakcheck.libraries.frameworks.zenml_steps import run_zenml_task

_AIRFLOW = "task task.python task.virtualenv task.external_python task.docker task.kubernetes"
FORWARDING.add("task")


def decorated(kind: str, site: Site) -> Value:
    """What a decorator makes of a function, whether or not it is given options first."""
    given = site.arg(0)
    if isinstance(given, Class):
        return given
    if function_in(given):
        return LibraryObject(kind, site.name, [given], site.kwargs)
    return Partial(Library(site.name), (), site.kwargs)


@function("zenml", "step pipeline")
@function("flytekit", "task workflow dynamic eager")
@function("union", "task workflow dynamic")
@function("airflow", f"{_AIRFLOW} task.branch task.short_circuit task_group dag")
@function("dagster", "job graph")
@function("ray", "remote")
def _task(site: Site) -> Value:
    return decorated("task", site)


@method("task", "__call__ remote entrypoint")
def _call(site: Site) -> Value:
    task = site.object
    kwargs = keywords(task.attrs.get("arguments")) | site.kwargs
    if task.name.startswith("airflow"):
        run_operators(site)
        result = run_airflow_task(task.args[0], task.kwargs.get("task_id"), site.args, kwargs, site)
        run_operators(site)
        return result
    if task.name.startswith("zenml"):
        return run_zenml_task(task, site)
    return _as_declared(run_task(task.args[0], site, site.args, kwargs), task, site)


def _as_declared(result: Value, task: LibraryObject, site: Site) -> Value:
    """Flyte names a task's outputs by the named tuple that it is declared to return."""
    inner = function_in(task)
    returns = getattr(getattr(inner and inner.node, "returns", None), "id", "")
    cls = inner.module.scope.names.get(returns) if inner else None
    if isinstance(cls, Class) and isinstance(result, Seq) and "typing.NamedTuple" in cls.libraries:
        return site.run.call(cls, site.having(*result.items))
    return result


@method("task", "with_options configure override options partial alias")
def _with_options(site: Site) -> Value:
    task = site.object if site.name == "configure" else site.object.copy()
    if site.name == "partial":
        task.attrs["arguments"] = Map(site.kwargs)
    else:
        task.kwargs = {**task.kwargs, **site.kwargs}
    return task


@method("task", "expand")
@method("Function", "map")
def _for_each(site: Site) -> Value:
    """A call for each item of the lists. Any other argument goes to every call."""
    task = site.receiver

    def items(value: Value) -> list[Value]:
        if isinstance(value, LibraryObject) and value.kind == "unmapped":
            return list(value.args)
        return access.iterate(value, site)[0] if isinstance(value, Seq | Unknown) else [value]

    columns = [items(value) or [Unknown()] for value in (*site.args, *site.kwargs.values())]
    results = []
    for index in range(max(map(len, columns), default=0)):
        row, size = [column[index % len(column)] for column in columns], len(site.args)
        named = dict(zip(site.kwargs, row[size:], strict=True))
        results.append(site.run.call(task, site.having(*row[:size], **named)))
    is_open = any(isinstance(v, Unknown) or (isinstance(v, Seq) and v.open) for v in site.values)
    return Seq(results, open=is_open)


def _is_future(value: Value) -> TypeGuard[LibraryObject]:
    return isinstance(value, LibraryObject) and value.kind == "future"


def _awaited(value: Value) -> Value:
    if isinstance(value, Seq) and any(map(_is_future, value.items)):
        return Seq(map(_awaited, value.items), value.kind, value.open)
    return value.args[0] if _is_future(value) else value


@function("prefect", "task flow")
def _prefect_task(site: Site) -> Value:
    """It gets the results of the futures that it is given."""
    if isinstance(given := site.arg(0), Function):
        given.takes = _awaited
    return Library(site.name) if given is None else given


function("prefect", "unmapped")(lambda site: LibraryObject("unmapped", site.name, site.args))
method("Function", "with_options")(lambda site: site.receiver)
method("Function", "fn")(lambda site: site.run.call(site.receiver, site))
method("Partial Function", "remote")(lambda site: site.run.call(site.receiver, site))
method("table Seq Map estimator", "with_overrides")(lambda site: site.receiver)


@function("flytekit", "map_task")
@function("union", "map")
def _map_task(site: Site) -> Value:
    return LibraryObject("mapped_task", site.name, [first_argument(site)])


@method("mapped_task", "__call__")
def _call_mapped(site: Site) -> Value:
    site.receiver = site.object.args[0]
    return _for_each(site)


@function("flytekit", "StructuredDataset")
def _structured_dataset(site: Site) -> Value:
    given = site.arg(0, "dataframe")
    return Unknown() if given is None else LibraryObject("structured", site.name, [given])


method("frame", "open")(lambda site: LibraryObject("structured", site.name, [site.table]))
method("structured", "open")(lambda site: site.object)
method("structured", "all")(lambda site: site.object.args[0])
method("path", "download")(lambda site: site.text)
attribute("path", "path")(lambda site: site.text)
