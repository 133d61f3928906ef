"""Surprise, whose data sets are tables of ratings."""

from __future__ import annotations

from leakcheck.flow.operations import learning
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Seq, Unknown, Value, pair
from leakcheck.libraries.batches import named_rows
from leakcheck.libraries.table_trainers.labelled_fits import dealt, fit_table, score_table

function("surprise", "load_builtin load_from_file")(
    lambda site: named_rows(site, first_argument(site))
)
method("frame", "build_anti_testset")(lambda site: named_rows(site, part=site.unique()))


@method("recommender", "fit")
def _fit(site: Site) -> Value:
    ratings = as_table(site.arg(0, "trainset"), site)
    rating = list(ratings.columns)[-1] if ratings.ordered and ratings.columns else None
    fit_table(
        site, site.object, ratings, rating if isinstance(rating, str) else None
    ).family = "recommender"
    return site.object


method("recommender", "test")(
    lambda site: learning.predict(site, site.object, first_argument(site))
)
method("recommender", "predict")(lambda site: Unknown())  # one pair's rating


@method("rating_folds", "split")
def _folds(site: Site) -> Value:
    return Seq([pair(*dealt(as_table(first_argument(site), site), site, {}, folds=True))])


@function("surprise", "cross_validate")
def _cross_validate(site: Site) -> Value:
    learner = learning.learner_of(site.arg(0, "algo"))
    train, test = dealt(as_table(site.arg(1, "data"), site), site, {}, folds=True)
    if learner is None:
        return unknown_call(site)
    site.send(learner, "fit", train)
    return score_table(site, learner, test)
