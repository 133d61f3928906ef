"""The report runs the user's estimators again. They print nothing, write nothing, and draw none of
the script's random numbers."""

from __future__ import annotations

import contextlib
import os
import random
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from functools import cache

import joblib
import numpy as np
from sklearn.base import clone

from leakcheck.observer.estimator_calls import dotted
from leakcheck.observer.interception import Foreign
from leakcheck.observer.recorder import BYSTANDERS

_CHANGING_FILES = (
    "os.mkdir",
    "os.remove",
    "os.rename",
    "os.rmdir",
    "os.system",
    "subprocess.Popen",
)


@contextlib.contextmanager
def without_trace() -> Iterator[None]:
    _guard_files()
    with open(os.devnull, "w") as nowhere, contextlib.ExitStack() as undo:
        for stream, number in ((sys.stdout, 1), (sys.stderr, 2)):
            stream.flush()
            undo.callback(os.close, saved := os.dup(number))
            undo.callback(os.dup2, saved, number)
            os.dup2(nowhere.fileno(), number)
        undo.enter_context(contextlib.redirect_stdout(nowhere))
        undo.enter_context(contextlib.redirect_stderr(nowhere))
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        undo.enter_context(np.errstate(all="ignore"))
        undo.enter_context(joblib.parallel_config("threading"))
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        np.random.seed(0)
        BYSTANDERS.append(set(threading.enumerate()) - {threading.current_thread()})
        undo.callback(BYSTANDERS.pop)
        yield


@cache
def _guard_files() -> None:
    def refuse(event: str, arguments: tuple[Foreign, ...]) -> None:
        if not BYSTANDERS:
            return
        opens = event == "open" and not isinstance(arguments[0], int) and arguments[0] != os.devnull
        if event in _CHANGING_FILES or (opens and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            if threading.current_thread() not in BYSTANDERS[-1]:
                raise PermissionError("it would write a file or start a program")

    sys.addaudithook(refuse)


def members(estimator: Foreign) -> Iterator[Foreign]:
    """It, and the estimators inside it."""
    inner = estimator.get_params(deep=True).values() if hasattr(estimator, "get_params") else ()
    every = (estimator, *inner)
    return (each for each in every if hasattr(each, "fit") and not isinstance(each, type))


def harmless_clone(blank: Foreign) -> Foreign:
    """Without the settings that make a library write files."""
    estimator = clone(blank)
    for member in members(estimator):
        if dotted(member).startswith("catboost."):
            member.set_params(allow_writing_files=False)
        elif hasattr(member, "steps"):
            member.memory = None
        elif getattr(member, "callbacks", None):
            member.callbacks = harmless_options(vars(member))["callbacks"]
    return estimator


def harmless_options(options: Mapping[str, Foreign]) -> dict[str, Foreign]:
    """A booster's callback may save a checkpoint, so only early stopping stays."""
    given = options.get("callbacks") or ()
    kept = [each for each in given if hasattr(each, "stopping_rounds") or hasattr(each, "rounds")]
    return {**options, "callbacks": kept} if given else dict(options)
