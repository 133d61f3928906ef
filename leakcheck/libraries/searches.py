"""Optuna, Hyperopt and scikit-optimize, which search by calling the project's own objective."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.rows import Side
from leakcheck.flow.operations import learning
from leakcheck.flow.running.handlers import attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import Chosen
from leakcheck.flow.state.values import LibraryObject, Unknown, Value, blend


def _best_by(scores: Value, site: Site) -> Unknown:
    """Settings that these scores chose. In cross-validation, every fold has had its say."""
    best = Unknown()
    best.choices = tuple(
        Chosen(choice._replace(rows=algebra.across_folds(choice.rows)), scored)
        for choice, scored in learning.choose(site, scores).choices
    )
    return best


def _best_settings(objective: Value, site: Site) -> Unknown:
    run = site.run
    outer, run.searching = run.searching, True
    try:
        return _best_by(site.call(objective, Unknown()), site)
    finally:
        run.searching = outer


@method("study", "optimize")
def _optimize(site: Site) -> None:
    site.object.attrs["best"] = _best_settings(site.arg(0, "func"), site)


@method("study", "tell")
def _tell(site: Site) -> None:
    site.object.attrs["best"] = _best_by(site.arg(1, "values"), site)


@attribute("study", "best_params best_trials")
@attribute("best_trial", "params user_attrs number")
def _best(site: Site) -> Value:
    return site.object.attrs.get("best", Unknown())


@attribute("study", "best_trial")
def _best_trial(site: Site) -> Value:
    trial = LibraryObject("best_trial")
    trial.attrs["best"] = _best(site)
    return trial


@attribute("study", "best_value")
@attribute("best_trial", "value")
def _best_value(site: Site) -> Value:
    """The best of many scores on one set of rows is reported. A mean over folds is let pass."""
    for pick in blend(_best(site)).choices:
        for made, prediction, _ in pick.scored:
            has_folds = any(side.split.folds for side in made.rows.events(Side))
            if prediction.model and made.watched and not has_folds:
                made.watched = False
                prediction.model.choices.append(pick.choice._replace(order=made.order))
    return Unknown()


@function("hyperopt", "fmin")
@function("flaml", "tune.run")
@function("skopt", "gp_minimize forest_minimize gbrt_minimize")
def _minimise(site: Site) -> Value:
    return _best_settings(site.arg(0, "fn", "func", "evaluation_function"), site)
