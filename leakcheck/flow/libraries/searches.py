"""Optuna and Hyperopt."""

from __future__ import annotations

from leakcheck.flow import learning
from leakcheck.flow.libraries.registry import attribute, classes, function, method
from leakcheck.flow.run import Site
from leakcheck.flow.values import Unknown, Value

classes("optuna", "create_study", "study")


def _best_settings(objective: Value, site: Site) -> Unknown:
    run = site.run
    outer, run.searching = run.searching, True
    try:
        best = learning.choose(site, site.call(objective, Unknown()))
    finally:
        run.searching = outer
    best.scores = ()
    return best


@method("study", "optimize")
def _optimize(site: Site) -> None:
    site.receiver.attrs["best"] = _best_settings(site.arg(0, "func"), site)


@attribute("study", "best_params best_trial")
def _best(site: Site) -> Value:
    return site.receiver.attrs.get("best", Unknown())


@function("hyperopt", "fmin")
def _fmin(site: Site) -> Value:
    return _best_settings(site.arg(0, "fn"), site)
