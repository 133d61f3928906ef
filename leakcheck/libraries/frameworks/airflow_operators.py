"""Airflow's tasks hand values on through XCom. Operators run once their file has been read."""

from __future__ import annotations

from leakcheck.flow.running.handlers import STARTERS, attribute, construct, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import MISSING, LibraryObject, Map, Seq, Unknown, Value, text_of
from leakcheck.libraries.frameworks.wiring import (
    function_in,
    handed,
    keywords,
    listed,
    lost,
    name_of,
    parameters_of,
    run_task,
)

_WAITING = "airflow operators"


def run_airflow_task(
    callee: Value, task_id: Value, args: list[Value], kwargs: dict[str, Value], site: Site
) -> Value:
    name, inner = text_of(task_id or name_of(callee)), function_in(callee)
    instance = LibraryObject("task_instance", "airflow.TaskInstance", [name])
    takes_any = inner and inner.node.args.kwarg
    wanted = list(parameters_of(callee))[len(args) :]
    context = {key: instance for key in ("ti", "task_instance") if takes_any or key in wanted}
    site.run.wiring["airflow task"] = instance
    result = run_task(callee, site, args, {**context, **kwargs})
    site.run.wiring["xcom", name, "return_value"] = result
    return result


@function("airflow", "PythonOperator PythonVirtualenvOperator BranchPythonOperator")
def _operator(site: Site) -> Value:
    wiring, made = site.run.wiring, construct(site, "operator")
    wiring[_WAITING] = Seq([*listed(wiring.get(_WAITING)), made])
    return made


def run_operators(site: Site, task_id: Value = None) -> None:
    """All that wait, in the order in which they are written, or the one of that name."""
    wiring = site.run.wiring
    for operator in listed(wiring.get(_WAITING)):
        waiting = listed(wiring[_WAITING])
        if not isinstance(operator, LibraryObject) or operator not in waiting:
            continue
        options = operator.kwargs
        if task_id in (None, options.get("task_id")):
            wiring[_WAITING] = Seq(other for other in waiting if other is not operator)
            args, kwargs = list(listed(options.get("op_args"))), keywords(options.get("op_kwargs"))
            callee = options.get("python_callable", Unknown())
            run_airflow_task(callee, options.get("task_id"), args, kwargs, site)


@function("airflow", "get_current_context")
def _context(site: Site) -> Value:
    instance = site.run.wiring.get("airflow task", Unknown())
    return Map({"ti": instance, "task_instance": instance}, open=True)


@method("task_instance", "xcom_push")
def _push(site: Site) -> None:
    key, value = text_of(site.arg(0, "key")), site.arg(1, "value")
    site.run.wiring["xcom", site.object.args[0], key] = site.run.wiring["xcom", None, key] = value


def _pushed(task_id: Value, key: str, site: Site) -> Value:
    if ("xcom", task_id, key) not in site.run.wiring:
        run_operators(site, task_id)
    found = site.run.wiring.get(("xcom", task_id, key), MISSING)
    return lost(site, "no task is seen to push this") if found is MISSING else handed(found)


@method("task_instance", "xcom_pull")
def _pull(site: Site) -> Value:
    tasks, key = site.arg(0, "task_ids"), text_of(site.arg(2, "key", default="return_value"))
    if isinstance(tasks, Seq):
        return Seq(_pushed(task, key, site) for task in tasks.items)
    return _pushed(tasks, key, site)


@attribute("operator", "output")
def _output(site: Site) -> Value:
    return _pushed(site.object.kwargs.get("task_id"), "return_value", site)


STARTERS.append(run_operators)
