"""Decorated functions that are composed by calling them: ZenML, Flyte, Airflow, Prefect and Ray."""

from __future__ import annotations

from leakcheck.flow import access, storage
from leakcheck.flow.handlers import attribute, first_argument, function, method
from leakcheck.flow.run import Site
from leakcheck.flow.values import (
    MISSING,
    Class,
    Function,
    Library,
    LibraryObject,
    Map,
    Partial,
    Seq,
    Unknown,
    Value,
    text_of,
)
from leakcheck.libraries.frameworks.settings_trees import selected
from leakcheck.libraries.frameworks.wiring import (
    function_in,
    keywords,
    listed,
    lost,
    name_of,
    parameters_of,
    run_task,
)

_AIRFLOW = "task task.python task.virtualenv task.external_python task.docker task.kubernetes"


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
        return _airflow_task(task.args[0], task.kwargs.get("task_id"), site.args, kwargs, site)
    if task.name.startswith("zenml"):
        kwargs = _zenml_parameters(task, site) | kwargs
    names = list(parameters_of(task))[: len(site.args)]
    return run_task(
        task.args[0], site, site.args, {k: v for k, v in kwargs.items() if k not in names}
    )


def _zenml_parameters(task: LibraryObject, site: Site) -> dict[str, Value]:
    """A pipeline's file holds its own parameters, and those of its steps."""
    wiring = site.run.wiring
    if task.short_name == "step":
        name = text_of(site.kwargs.get("id") or task.kwargs.get("name") or name_of(task))
        found = selected(wiring.get("zenml"), ["steps", name, "parameters"])
        return keywords(found) | keywords(task.kwargs.get("parameters"))
    path = task.kwargs.get("config_path")
    wiring["zenml"] = storage.load(path, site, is_document=True) if path else None
    if isinstance(wiring["zenml"], Unknown):
        site.spread += (Unknown(),)
    return keywords(selected(wiring["zenml"], ["parameters"]))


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


method("structured", "open")(lambda site: site.object)
method("structured", "all")(lambda site: site.object.args[0])
method("path", "download")(lambda site: site.text)
attribute("path", "path")(lambda site: site.text)


def _airflow_task(
    callee: Value, task_id: Value, args: list[Value], kwargs: dict[str, Value], site: Site
) -> Value:
    name, inner = text_of(task_id or name_of(callee)), function_in(callee)
    instance = LibraryObject("task_instance", "airflow.TaskInstance", [name])
    takes_any = isinstance(inner, Function) and inner.node.args.kwarg
    wanted = list(parameters_of(callee))[len(args) :]
    context = {key: instance for key in ("ti", "task_instance") if takes_any or key in wanted}
    site.run.wiring["airflow task"] = instance
    result = run_task(callee, site, args, {**context, **kwargs})
    site.run.wiring["xcom", name, "return_value"] = result
    return result


@function("airflow", "PythonOperator PythonVirtualenvOperator BranchPythonOperator")
def _operator(site: Site) -> Value:
    """Operators are taken to run in the order in which they are written."""
    options = site.kwargs
    args, kwargs = list(listed(options.get("op_args"))), keywords(options.get("op_kwargs"))
    made = LibraryObject("operator", site.name)
    callee = options.get("python_callable", Unknown())
    made.attrs["output"] = _airflow_task(callee, options.get("task_id"), args, kwargs, site)
    return made


@function("airflow", "get_current_context")
def _context(site: Site) -> Value:
    instance = site.run.wiring.get("airflow task", Unknown())
    return Map({"ti": instance, "task_instance": instance}, open=True)


@method("task_instance", "xcom_push")
def _push(site: Site) -> None:
    key, value = text_of(site.arg(0, "key")), site.arg(1, "value")
    site.run.wiring["xcom", site.object.args[0], key] = site.run.wiring["xcom", None, key] = value


@method("task_instance", "xcom_pull")
def _pull(site: Site) -> Value:
    tasks, key = site.arg(0, "task_ids"), text_of(site.arg(2, "key", default="return_value"))

    def pushed(task: Value) -> Value:
        found = site.run.wiring.get(("xcom", task, key), MISSING)
        return lost(site, "no earlier task is seen to push this") if found is MISSING else found

    return Seq(map(pushed, tasks.items)) if isinstance(tasks, Seq) else pushed(tasks)
