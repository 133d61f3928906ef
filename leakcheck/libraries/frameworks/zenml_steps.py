"""ZenML's steps take parameters from a run's file, and keep their outputs under names."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.flow.operations import access, storage
from leakcheck.flow.running.handlers import attribute, construct, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import LibraryObject, Unknown, Value, text_of
from leakcheck.libraries.frameworks.settings_trees import selected
from leakcheck.libraries.frameworks.wiring import (
    function_in,
    keywords,
    name_of,
    parameters_of,
    run_task,
)


def run_zenml_task(task: LibraryObject, site: Site) -> Value:
    given = list(parameters_of(task))[: len(site.args)]
    kwargs = {k: v for k, v in _parameters(task, site).items() if k not in given} | site.kwargs
    args, kwargs = list(map(_content, site.args)), {k: _content(v) for k, v in kwargs.items()}
    result = run_task(task.args[0], site, args, kwargs)
    if any(names := list(_output_names(task, site))):
        site.run.operate(lambda one: _keep(one, names, site), result)
    return result


def _parameters(task: LibraryObject, site: Site) -> dict[str, Value]:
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


def _output_names(task: LibraryObject, site: Site) -> Iterator[Value]:
    """From a return type such as `Tuple[Annotated[DataFrame, "train"], ...]`."""
    inner = function_in(task)
    if inner is None or not isinstance(returns := getattr(inner.node, "returns", 0), ast.Subscript):
        return

    def value(node: ast.expr) -> Value:
        if isinstance(node, ast.Call):  # `ArtifactConfig(name=...)`
            return next((value(each.value) for each in node.keywords if each.arg == "name"), None)
        if isinstance(node, ast.Attribute):
            return site.run.attribute(value(node.value) or Unknown(), node.attr, site.having())
        if isinstance(node, ast.Name):
            return inner.module.scope.names.get(node.id)
        return getattr(node, "value", None) if isinstance(node, ast.Constant) else None

    is_tuple = ast.unparse(returns.value).lower().endswith("tuple")
    for output in getattr(returns.slice, "elts", []) if is_tuple else [returns]:
        match output:
            case ast.Subscript(kind, ast.Tuple([_, name, *_])) if "Annotated" in ast.unparse(kind):
                yield value(name)
            case _:
                yield None


def _address(name: Value) -> str:
    return f"zenml/{text_of(name)}.artifact"


def _keep(result: Value, names: list[Value], site: Site) -> None:
    outputs = access.unpack(result, len(names), site) if names[1:] else [result]
    for name, output in zip(names, outputs, strict=True):
        if isinstance(name, str):
            storage.save(_address(name), output, site)


def _content(value: Value) -> Value:
    return value.args[0] if isinstance(value, LibraryObject) and value.kind == "artifact" else value


function("zenml", "Client get_pipeline_context get_step_context")(
    lambda site: construct(site, "zenml_store")
)
attribute("zenml_store", "model")(lambda site: site.object)
method("artifact", "load")(lambda site: site.object.args[0])


@method("zenml_store", "get_artifact_version get_artifact get_model_artifact load_artifact")
def _artifact(site: Site) -> Value:
    """The latest version is the one that the project's steps make. Another may be any."""
    name = first_argument(site) if len(site.values) == 1 else Unknown()
    found = storage.load(_address(name), site)
    return found if site.name == "load_artifact" else LibraryObject("artifact", args=[found])
