"""SageMaker runs scripts as jobs, with other jobs' outputs mounted at the paths that they read.

A job runs where it is defined. Each of its outputs is a folder with a made-up name.
"""

from __future__ import annotations

import posixpath

from leakcheck.flow.operations import learning, storage
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.operations.indexing import get_item
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.running.handlers import construct, first_argument, function, method
from leakcheck.flow.running.run import Process, Site
from leakcheck.flow.state.values import (
    Library,
    LibraryObject,
    Map,
    Seq,
    Slice,
    Unknown,
    Value,
    pair,
    text_of,
)
from leakcheck.libraries.frameworks.cloud_jobs import run_job, word_of
from leakcheck.libraries.frameworks.settings_trees import under
from leakcheck.libraries.frameworks.wiring import keywords, list_model, listed, lost
from leakcheck.libraries.python.command_lines import adjustable

_PROCESSORS = "Script SKLearn Framework XGBoost PyTorch TensorFlow HuggingFace"
_MODEL_FOLDER = "/opt/ml/model"

function("sagemaker", " ".join(f"{name}Processor" for name in _PROCESSORS.split()))(
    lambda site: construct(site, "processor")
)
function("sagemaker", "Estimator SKLearn XGBoost PyTorch TensorFlow HuggingFace")(
    lambda site: construct(site, "training_job")
)
function("sagemaker", "ProcessingInput ProcessingOutput")(lambda site: construct(site, "channel"))
function("sagemaker", "TrainingInput s3_input")(lambda site: site.arg(0, "s3_data"))
function("sagemaker", "ParameterString ParameterInteger ParameterFloat")(
    lambda site: adjustable(site.arg(1, "default_value"))
)
function("sagemaker", "image_uris.retrieve")(
    lambda site: LibraryObject("image", site.name, [site.arg(0, "framework")])
)
function("sagemaker", "get_image_uri")(
    lambda site: LibraryObject("image", site.name, [site.arg(1, "repo_name")])
)
function("sagemaker", "Session PipelineSession LocalSession")(
    lambda site: construct(site, "uploader")
)
# An uploaded file goes by its local path.
function("sagemaker", "S3Uploader.upload")(first_argument)
method("uploader", "upload_data")(lambda site: site.arg(0, "path"))


def _mount(point: str, source: Value, site: Site) -> dict[str, str]:
    """A single file appears in the folder under its own name. An upload may be any local file."""
    text = text_of(source).rstrip("/")
    if posixpath.splitext(text)[1]:
        return {point: posixpath.dirname(text) or "."}
    is_upload = "://" in text and not storage.saved_in(text, site)
    return {point: text_of(Unknown()) if is_upload else text}


def _job(site: Site, properties: Value) -> LibraryObject:
    job = LibraryObject("job", site.name)
    job.attrs["properties"] = properties
    return job


@method("processor", "run")
def _process(site: Site) -> Value:
    mounts: dict[str, str] = {}
    outputs: dict[object, Value] = {}
    for channel in listed(site.arg(1, "inputs")):
        if isinstance(channel, LibraryObject):
            point = text_of(channel.option(1, "destination")).rstrip("/")
            mounts |= _mount(point, channel.option(0, "source"), site)
    for index, channel in enumerate(listed(site.arg(2, "outputs"))):
        if isinstance(channel, LibraryObject):
            folder = channel.option(1, "destination")
            folder = folder.rstrip("/") if isinstance(folder, str) else f"sagemaker/{site.unique()}"
            mounts[text_of(channel.option(0, "source")).rstrip("/")] = folder
            output = under("S3Output.S3Uri", folder)
            outputs[index] = outputs[channel.option(2, "output_name")] = output
    words = [word_of(word) for word in listed(site.arg(3, "arguments", "job_arguments"))]
    script = joined_path(site.kwargs.get("source_dir") or "", site.arg(0, "code"))
    run_job(script, Process(words, mounts=mounts), site)
    return _job(site, under("ProcessingOutputConfig.Outputs", Map(outputs)))


@method("training_job", "set_hyperparameters")
def _set_hyperparameters(site: Site) -> None:
    job = site.object
    settings = keywords(job.kwargs.get("hyperparameters")) | site.kwargs
    job.kwargs = {**job.kwargs, "hyperparameters": Map(settings)}


@method("training_job", "fit")
def _train(site: Site) -> Value:
    job, given, folder = site.object, site.arg(0, "inputs"), f"sagemaker/{site.unique()}"
    channels = keywords(given) or {"training": given}
    settings = keywords(job.kwargs.get("hyperparameters"))
    if script := job.kwargs.get("entry_point") or (job.short_name != "Estimator" and job.option(0)):
        mounts, variables = {_MODEL_FOLDER: folder}, dict[str, Value](SM_MODEL_DIR=_MODEL_FOLDER)
        for name, source in channels.items():
            point = variables[f"SM_CHANNEL_{name.upper()}"] = f"/opt/ml/input/data/{name}"
            mounts |= _mount(point, source, site)
        words = [word for name, value in settings.items() for word in (f"--{name}", word_of(value))]
        path = joined_path(job.kwargs.get("source_dir") or "", script)
        run_job(path, Process(words, variables, mounts), site)
    else:
        _built_in(job, channels, folder, site)
    job.attrs["model_data"] = archive = f"{folder}/model.tar.gz"
    return _job(site, under("ModelArtifacts.S3ModelArtifacts", archive))


def _built_in(job: LibraryObject, channels: dict[str, Value], folder: str, site: Site) -> None:
    """The XGBoost image reads CSV files with no header, and the label first."""
    image = job.option(0, "image_uri", "image_name")
    is_xgboost = isinstance(image, LibraryObject) and image.args == ["xgboost"]
    if not is_xgboost or "train" not in channels:
        reason = "the training job's image is not known; give it an `entry_point`"
        list_model(site, reason)
        return

    def matrix(source: Value) -> Value:
        table = as_table(site.call(Library("pandas.read_csv"), source, header=None), site)
        cells, every = site.run.attribute(table, "iloc", site.having()), Slice(None, None)
        parts = (pair(every, Slice(1, None)), pair(every, 0))
        data, label = (get_item(as_table(cells, site), part, site) for part in parts)
        return site.call(Library("xgboost.DMatrix"), data, label)

    settings = keywords(job.kwargs.get("hyperparameters"))
    watched = Seq(pair(matrix(channels[name]), name) for name in channels if name == "validation")
    stops = {name: value for name, value in settings.items() if name == "early_stopping_rounds"}
    data = matrix(channels["train"])
    booster = site.call(Library("xgboost.train"), Map(settings), data, evals=watched, **stops)
    storage.save(f"{folder}/xgboost-model", booster, site)
    job.attrs["booster"] = booster


@method("training_job", "deploy transformer")
def _serve(site: Site) -> Value:
    served = lost(site, "what a SageMaker endpoint or batch transform gives is not followed")
    learning.escape([site.object.attrs.get("booster")], served.marks[0].gap)
    site.run.orphans.append(None)
    return served


@function("sagemaker", "ProcessingStep TrainingStep")
def _step(site: Site) -> Value:
    if done := site.arg(1, "step_args"):
        return done
    options = {name: value for name, value in site.kwargs.items() if name != "name"}
    if site.short_name == "TrainingStep":
        return site.send(options.pop("estimator", Unknown()), "fit", **options)
    return site.send(options.pop("processor", Unknown()), "run", **options)
