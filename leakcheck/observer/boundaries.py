"""Which calls are watched. A library's are taken up when the script imports it."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

from wrapt import register_post_import_hook

from leakcheck.observer import call_sites
from leakcheck.observer.call_sites import CallSite
from leakcheck.observer.interception import (
    Finish,
    Foreign,
    Invocation,
    watch_function,
    watch_methods,
)
from leakcheck.observer.recorder import Recorder, Watch

_PREDICTING = ("predict", "predict_proba", "decision_function", "inplace_predict")
_ESTIMATOR_METHODS = {
    **dict.fromkeys(("fit", "partial_fit", "fit_transform"), "fit"),
    **dict.fromkeys(("transform", *_PREDICTING), "apply"),
    **dict.fromkeys(("score", "evaluate"), "score"),
    "fit_resample": "resample",
}
# By module: the classes whose subclasses are estimators, and the functions with their handlers.
_ESTIMATORS = {
    "sklearn.base": "BaseEstimator",
    "xgboost.core": "Booster",
    "lightgbm.basic": "Booster",
    "catboost.core": "CatBoost",
    "keras.src.models.model": "Model",
}
_FUNCTIONS = {
    "sklearn.model_selection": {
        "train_test_split": "estimator_calls.deal",
        **dict.fromkeys(
            ("cross_val_score", "cross_validate", "cross_val_predict"), "estimator_calls.validate"
        ),
    },
    "xgboost": {
        "train": "native_boosters.train",
        "DMatrix.__init__": "native_boosters.pack",
        "QuantileDMatrix.__init__": "native_boosters.pack",
    },
    "lightgbm": {"train": "native_boosters.train", "Dataset.__init__": "native_boosters.pack"},
    "catboost": {"Pool.__init__": "native_boosters.pack"},
}
_SPLITTERS = ("BaseCrossValidator", "BaseShuffleSplit", "RepeatedKFold", "RepeatedStratifiedKFold")
_TRUTH_PARAMETERS = ("y_true", "y1")
_OTHER_PROCESS = (
    "this starts another process, whose work was not seen; if it trains or scores a model, "
    "run that in this process, or under its own `leakcheck run`"
)


@dataclass(frozen=True)
class _Deferred:
    """A handler that is imported at its first call, since it needs libraries that are loading."""

    name: str

    def __call__(self, recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
        module, _, function = self.name.partition(".")
        handler = getattr(importlib.import_module(f"leakcheck.observer.{module}"), function)
        finish: Finish | None = handler(recorder, site, call)
        return finish


def start(entry: Path) -> Recorder:
    recorder = Recorder(entry)

    def on_import(name: str, install: Callable[[Recorder, ModuleType], None]) -> None:
        def hook(module: ModuleType) -> None:
            try:
                if recorder.is_running:
                    install(recorder, module)
            except Exception as error:
                recorder.fail(error)

        register_post_import_hook(hook, name)

    for module, base in _ESTIMATORS.items():
        on_import(module, partial(_watch_estimators, base))
    for module, handlers in _FUNCTIONS.items():
        on_import(module, partial(_watch_functions, handlers))
    on_import("sklearn.model_selection", _watch_splitters)
    on_import("sklearn.metrics", _watch_metrics)
    on_import("torch", _watch_torch)
    on_import("joblib", partial(_watch_launcher, "Parallel.__call__"))
    on_import("multiprocessing.process", partial(_watch_launcher, "BaseProcess.start"))
    on_import("subprocess", partial(_watch_launcher, "Popen.__init__"))
    sys.addaudithook(partial(_audit, recorder))
    return recorder


def _named(module: ModuleType, name: str) -> Foreign:
    found = module
    for part in name.split("."):
        found = getattr(found, part)
    return found


def _watch_estimators(base: str, recorder: Recorder, module: ModuleType) -> None:
    watchers = {
        method: Watch(
            recorder,
            _Deferred(f"estimator_calls.{handler}"),
            method in _PREDICTING,
            handler == "fit",
        )
        for method, handler in _ESTIMATOR_METHODS.items()
    }
    watch_methods(getattr(module, base), watchers, recorder.is_on, recorder.undo)


def _watch_functions(handlers: Mapping[str, str], recorder: Recorder, module: ModuleType) -> None:
    for name, handler in handlers.items():
        watch_function(_named(module, name), Watch(recorder, _Deferred(handler)), recorder.undo)


def _watch_splitters(recorder: Recorder, module: ModuleType) -> None:
    watchers = {"split": Watch(recorder, _Deferred("estimator_calls.fold"))}
    for base in _SPLITTERS:
        watch_methods(getattr(module, base), watchers, recorder.is_on, recorder.undo)


def _watch_metrics(recorder: Recorder, module: ModuleType) -> None:
    functions = {name: f for name, f in vars(module).items() if inspect.isfunction(f)}
    names = (
        name
        for name, function in functions.items()
        if next(iter(inspect.signature(function).parameters), None) in _TRUTH_PARAMETERS
    )
    _watch_functions(dict.fromkeys(names, "estimator_calls.measure"), recorder, module)


def _watch_torch(recorder: Recorder, module: ModuleType) -> None:
    from leakcheck.observer.loader_passes import LoaderWatch

    LoaderWatch(recorder, module).install()


def _watch_launcher(name: str, recorder: Recorder, module: ModuleType) -> None:
    watch_function(_named(module, name), Watch(recorder, _launch, is_limited=False), recorder.undo)


def _launch(recorder: Recorder, site: CallSite, call: Invocation) -> None:
    """Libraries start helpers of their own, so only what the user's code starts is listed."""
    launcher = call.args[0]
    if call.function.__name__ == "__call__":  # joblib's
        backend = launcher._backend
        if getattr(backend, "uses_threads", False) or backend.effective_n_jobs(launcher.n_jobs) < 2:
            return
    for frame in call_sites.stack():
        if not call_sites.is_library(frame):
            recorder.miss("code", site.place, _OTHER_PROCESS)
        if call_sites.package_of(frame) not in ("subprocess", "multiprocessing", "concurrent"):
            return


def _audit(recorder: Recorder, event: str, arguments: tuple[object, ...]) -> None:
    if event in ("os.system", "os.fork") and recorder.is_on():
        site = call_sites.call_site()
        if site and not call_sites.is_library(next(call_sites.stack())):
            recorder.miss("code", site.place, _OTHER_PROCESS)
