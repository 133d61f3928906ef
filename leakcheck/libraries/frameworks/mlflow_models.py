"""Models that are handed over through MLflow's files, runs and registry."""

from __future__ import annotations

import re

from leakcheck.flow.operations import learning, storage
from leakcheck.flow.operations.coercion import known_table
from leakcheck.flow.running.handlers import function
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.values import MISSING, Library, Map, Unknown, Value, text_of
from leakcheck.libraries.frameworks.wiring import lost


def _address(uri: Value) -> Value:
    """A run's model goes by its name in the run, and a registered one by its name alone."""
    found = re.fullmatch(r"(runs):/[^/]*/(.+)|(models):/([^/@]+).*", text_of(uri))
    return "mlflow/" + "/".join(filter(None, found.groups())) + ".model" if found else uri


def _model(site: Site) -> Value:
    named = (value for name, value in site.kwargs.items() if name.endswith("model"))
    return site.arg(0, default=next(named, Unknown()))


def _publish(uri: str, model: Value, site: Site) -> None:
    """Of several models under one name, there is no telling which is loaded."""
    run, address, fitted = site.run, text_of(_address(uri)), learning.model_of(model)
    earlier = run.written.get(address, MISSING)
    if earlier is not MISSING and learning.model_of(earlier) is not fitted:
        model = lost(site, "several models are logged under this name; load one by its `model_uri`")
    storage.save(address, model, site)


@function("mlflow", "log_model")
def _log(site: Site) -> Value:
    model, name = _model(site), text_of(site.arg(1, "artifact_path", "name") or "model")
    _publish(f"runs:/run/{name}", model, site)
    if registered := site.kwargs.get("registered_model_name"):
        _publish(f"models:/{text_of(registered)}", model, site)
    uri = text_of(Unknown())
    storage.save(uri, model, site)
    return Map({"model_uri": uri}, open=True)


@function("mlflow", "save_model")
def _save(site: Site) -> None:
    storage.save(site.arg(1, "path"), _model(site), site)


def _loaded(uri: Value, site: Site) -> Value:
    return storage.load(_address(uri), site)


function("mlflow", "load_model")(lambda site: _loaded(site.arg(0, "model_uri"), site))
function("mlflow", "get_artifact_uri")(
    lambda site: f"runs:/{text_of(Unknown())}/{text_of(site.arg(0, 'artifact_path'))}"
)


@function("mlflow", "download_artifacts")
def _download(site: Site) -> Value:
    """A logged file keeps its name."""
    name = text_of(site.arg(0, "artifact_uri", "artifact_path")).rpartition(HOLE)[2]
    return f"{text_of(Unknown())}/{name.rpartition('/')[2]}"


@function("mlflow", "register_model")
def _register(site: Site) -> Value:
    model = _loaded(site.arg(0, "model_uri"), site)
    if learning.model_of(model):
        _publish(f"models:/{text_of(site.arg(1, 'name'))}", model, site)
    return Unknown()


@function("mlflow", "evaluate")
def _evaluate(site: Site) -> Value:
    model, targets = site.arg(0, "model"), site.kwargs.get("targets")
    model = _loaded(model, site) if isinstance(model, str) else model
    data = known_table(site.arg(1, "data"), site)
    if not learning.model_of(model) or not data or targets is None:
        site.run.orphans.append(None)
        site.run.drafts.evaluates = True
        return Unknown()
    if isinstance(targets, str):
        data, targets = data.without([targets]), site.send(data, "get", targets)
    is_classifier = site.kwargs.get("model_type") == "classifier"
    metric = Library(f"sklearn.metrics.{'f1_score' if is_classifier else 'r2_score'}")
    return site.call(metric, targets, site.send(model, "predict", data))
