"""`LightningCLI` builds a network, its data and a trainer from settings; `hparams` keeps those."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from leakcheck.flow.operations import learning, storage
from leakcheck.flow.running.handlers import FINISHERS, construct, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import MISSING, Instance, Library, LibraryObject, Map, Seq, Value
from leakcheck.libraries.frameworks.settings_trees import MAX_NESTING, merged, selected, under
from leakcheck.libraries.frameworks.wiring import (
    imported,
    keywords,
    list_model,
    listed,
    parameters_of,
)
from leakcheck.libraries.python.command_lines import from_word, given_options

MAX_EXPERIMENTS = 4


def _experiments(cli: LibraryObject, site: Site) -> list[list[str]]:
    """The settings files of each run. With none on a command line, each that names a model."""
    flags, run = given_options(site), site.run
    if (given := [*flags.get("--config", ()), *flags.get("-c", ())]) or "--model" in flags:
        return [given]
    files = run.shared.files
    paths = files.matching(f"{files.project_of(run.entry)}/conf*/**/*.y*ml", run.entry)
    documents = ((path, storage.load(path, site, is_document=True)) for path in paths)
    keys = ["model"] if cli.option(0, "model_class") else ["model", "class_path"]
    found = [[path] for path, document in documents if selected(document, keys) is not MISSING]
    return found[:MAX_EXPERIMENTS] or [[]]


def _class_named(name: str, site: Site) -> Value:
    """A subclass of what is expected may go by its bare name."""
    if "." in name or not name.isidentifier():
        return imported(name, site)
    run = site.run
    for path in run.shared.files.mentioning(rf"class {name}\b", run.entry)[:1]:
        return run.attribute(run.import_file(path, path.stem), name, site.having())
    return Library(f"lightning.{name}")


def _settings(cli: LibraryObject, experiment: list[str], site: Site) -> Value:
    parser = cli.kwargs.get("parser_kwargs")
    files = [selected(parser, [*stage, "default_config_files"]) for stage in ((), ("fit",))]
    paths = [path for each in files if each is not MISSING for path in listed(each)]
    flags = given_options(site)
    tree = under("trainer", cli.kwargs.get("trainer_defaults") or Map())
    for path in (*paths, *experiment):
        tree = merged(tree, storage.load(path, site, is_document=True))
    for flag, words in flags.items():
        if flag.startswith(("--model", "--data", "--trainer")) and words:
            key = flag[2:] if "." in flag else f"{flag[2:]}.class_path"
            tree = merged(tree, under(key, from_word(words[0])))
    fitting = selected(tree, ["fit"])
    return merged(tree, fitting) if isinstance(fitting, Map) else tree


def _built(config: Value, cls: Value, site: Site, depth: int = 0) -> Value:
    if isinstance(config, Seq) and depth < MAX_NESTING:
        return Seq(_built(item, None, site, depth + 1) for item in config.items)
    options: Mapping[str, Value] = keywords(config)
    if isinstance(path := options.get("class_path"), str):
        cls, options = _class_named(path, site), keywords(options.get("init_args"))
    if cls is None or depth > MAX_NESTING:
        return config
    return site.call(cls, **{k: _built(v, None, site, depth + 1) for k, v in options.items()})


def _start(cli: LibraryObject, site: Site) -> None:
    for experiment in _experiments(cli, site):
        _run(cli, keywords(_settings(cli, experiment, site)), site)


def _run(cli: LibraryObject, settings: dict[str, Value], site: Site) -> None:
    """Whichever subcommand is named, the network is fitted and then tested."""
    site.run.attend()
    model = _built(settings.get("model"), cli.option(0, "model_class"), site)
    data = _built(settings.get("data"), cli.option(1, "datamodule_class"), site)
    trainer = _built(settings.get("trainer"), Library("lightning.Trainer"), site)
    cli.attrs.update(model=model, datamodule=data, trainer=trainer, config=Map(settings, open=True))
    if not isinstance(model, Instance) or not learning.learner_of(model):
        reason = "no command line of the project tells which model `LightningCLI` trains"
        list_model(site, reason)
    elif cli.kwargs.get("run") is not False:
        site.send(trainer, "fit", model, datamodule=data)
        if model.cls.find("test_step") is not MISSING:
            site.send(trainer, "test", datamodule=data)


@function("lightning", "LightningCLI")
def _cli(site: Site) -> Value:
    cli = construct(site, "lightning_cli")
    _start(cli, site)
    return cli


@method("lightning_cli", "__init__")
def _initialise(site: Site) -> None:
    site.object.args, site.object.kwargs = site.args, site.kwargs


def _start_subclass(site: Site) -> None:
    if isinstance(site.node, ast.Call):  # else it is made only to follow a hook that nothing calls
        _start(site.receiver_as(Instance).core, site)


@method("Instance", "save_hyperparameters")
def _save_hyperparameters(site: Site) -> None:
    """The running `__init__`'s arguments, or the settings that it is given, become `hparams`."""
    frame, given = site.run.frame, site.arg(0)
    parameters = list(parameters_of(frame.function))[1:]
    saved: dict[str, Value] = {name: frame.scope.names.get(name) for name in parameters}
    if frame.function and (rest := frame.function.node.args.kwarg):
        saved |= keywords(frame.scope.names.get(rest.arg))
    site.receiver_as(Instance).attrs["hparams"] = Map(saved | keywords(given), open=True)


FINISHERS["lightning_cli"] = _start_subclass
