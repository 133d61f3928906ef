"""Kubeflow Pipelines and Vertex AI: components that hand values and files to each other."""

from __future__ import annotations

import ast
import sys

from leakcheck.flow.running.handlers import DEFAULTS, attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.values import Function, Library, LibraryObject, Map, Seq, Value
from leakcheck.libraries.frameworks.tasks import decorated
from leakcheck.libraries.frameworks.wiring import (
    function_in,
    list_code,
    listed,
    parameters_of,
    run_task,
)

_NOT_FOLLOWED = "this step is not followed, as it is no Python function of the project"
_PORTS = {"Output": "artifact", "OutputPath": "path", "InputPath": "input"}


@function("kfp", "component create_component_from_func func_to_container_op")
def _component(site: Site) -> Value:
    if "func" in site.kwargs:
        site = site.having(site.kwargs["func"])
    return decorated("kfp_component", site)


@function("kfp", "ContainerOp ContainerSpec")
@function("kfp", "load_component_from_file load_component_from_url load_component_from_text")
def _container(site: Site) -> Value:
    list_code(site, _NOT_FOLLOWED)
    return LibraryObject("kfp_task", site.name)


@function("kfp", "pipeline")
def _pipeline(site: Site) -> Value:
    """It is run as it is defined, as the compiler does. Its imported steps are listed."""
    pipeline = site.arg(0)
    if not isinstance(pipeline, Function):
        return decorated("task", site)
    for node in ast.walk(pipeline.node):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            if _is_imported_step(pipeline.scope.names.get(node.func.id)):
                list_code(site.moved_to(site.run.place(node)), _NOT_FOLLOWED)
    run_task(pipeline, site, (), {})
    return pipeline


def _is_imported_step(callee: Value) -> bool:
    package = package_of(callee.name) if isinstance(callee, Library) else "kfp"
    return package != "kfp" and package not in sys.stdlib_module_names and package not in DEFAULTS


def _port(annotation: ast.expr | None) -> str | None:
    match annotation:
        case ast.Subscript(value=maker) | ast.Call(func=maker):
            return _PORTS.get(getattr(maker, "attr", None) or getattr(maker, "id", ""))
    return None


def _artifact(path: str) -> LibraryObject:
    made = LibraryObject("kfp_artifact")
    made.attrs.update(path=path, uri=path, metadata=Map(open=True))
    return made


@method("kfp_component", "__call__")
def _run(site: Site) -> Value:
    code, folder = site.object.args[0], f"kubeflow/task{site.unique()}"
    ports = {name: _port(annotation) for name, annotation in parameters_of(code).items()}
    inputs = [name for name, port in ports.items() if port in (None, "input")]
    given = dict(zip(inputs, site.args, strict=False)) | site.kwargs
    outputs: dict[str, Value] = {}
    for name, port in ports.items():
        short = name.removesuffix("_path").removesuffix("_file")  # as the first SDK calls it
        if port == "input":
            value = given.pop(name if name in given else short, None)
            given[name] = value.attrs.get("path") if isinstance(value, LibraryObject) else value
        elif port:
            outputs[name] = outputs[short] = artifact = _artifact(f"{folder}/{short}/data")
            given[name] = artifact if port == "artifact" else artifact.attrs["path"]
    result = run_task(code, site, (), given)
    task = LibraryObject("kfp_task", site.object.name)
    task.attrs["output"] = next(iter(outputs.values()), None) if result is None else result
    task.attrs["outputs"] = Map(outputs | _returned(code, result, site), open=True)
    return task


def _returned(code: Value, result: Value, site: Site) -> dict[str, Value]:
    """By the names of the tuple that it is declared to return."""
    inner = function_in(code)
    declared = getattr(inner and inner.node, "returns", None)
    names = getattr(site.run.evaluate(declared) if declared else None, "fields", None)
    if not names:
        return {"Output": result}
    if isinstance(result, Seq):
        return dict(zip(names, listed(result), strict=False))
    return {name: site.run.attribute(result, name, site.having()) for name in names}


method("kfp_task", "*")(lambda site: site.object)  # its order, resources and display name
attribute("kfp_component", "python_func")(lambda site: site.object.args[0])
