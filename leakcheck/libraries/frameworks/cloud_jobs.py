"""Azure ML's Python SDK runs scripts as jobs. Its YAML jobs are read as command lines."""

from __future__ import annotations

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.running.handlers import construct, function, method
from leakcheck.flow.running.run import Process, Site
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.values import CONSTANTS, LibraryObject, Map, Unknown, Value, text_of
from leakcheck.libraries.frameworks.tasks import decorated
from leakcheck.libraries.frameworks.wiring import keywords, list_code
from leakcheck.project.azure_jobs import filled
from leakcheck.project.launch_files import UNKNOWN_WORD, launches


def word_of(value: Value) -> str:
    return str(value) if isinstance(value, CONSTANTS) and HOLE not in str(value) else UNKNOWN_WORD


def run_job(script: str, process: Process, site: Site) -> None:
    located = storage.address_of(script, site).located
    if located and located.exists and located.path.suffix == ".py":
        site.run.run_script(located.path, process)
    else:
        list_code(site, "the script of this job was not found")


function("azure", "dsl.pipeline")(lambda site: decorated("task", site))
function("azure", "ml.Input ml.Output")(lambda site: construct(site, "port"))
function("azure", "ml.command")(lambda site: construct(site, "component"))


@function("azure", "load_component")
def _load_component(site: Site) -> Value:
    path = site.arg(0, "source", "path")
    options, located = (
        keywords(storage.load(path, site, True)),
        storage.address_of(path, site).located,
    )
    if not located or "command" not in options:
        return Unknown()
    options["code"] = joined_path(str(located.path.parent), options.get("code") or ".")
    return LibraryObject("component", site.name, (), options)


def _port(value: Value) -> Value:
    options = value.kwargs if isinstance(value, LibraryObject) else keywords(value)
    is_port = isinstance(value, LibraryObject | Map)
    return options.get("path", options.get("default")) if is_port else value


@method("component", "__call__")
def _run(site: Site) -> Value:
    options, folder = site.object.kwargs, f"azureml/job{site.unique()}"
    outputs = {name: f"{folder}/{name}" for name in keywords(options.get("outputs"))}
    inputs = keywords(options.get("inputs")) | site.kwargs

    def value_of(side: str, name: str) -> str | None:
        given = outputs.get(name) if side == "outputs" else _port(inputs.get(name))
        return None if given is None else word_of(given)

    for script, words in launches(filled(text_of(options.get("command")), value_of)):
        run_job(joined_path(options.get("code") or ".", script), Process(words), site)
    job = LibraryObject("job", site.object.name)
    job.attrs["outputs"] = Map(outputs)
    return job
