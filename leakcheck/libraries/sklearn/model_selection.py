"""scikit-learn's splits, cross-validation and searches."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.amounts import ZERO
from leakcheck.facts.rows import Resample, Side, Split
from leakcheck.flow.operations import (
    access,
    learning,
    model_outputs,
    recorded_training,
    recording,
    row_filters,
)
from leakcheck.flow.operations.coercion import as_table, known_table, positions
from leakcheck.flow.operations.recorded_arguments import recipe_of
from leakcheck.flow.running.handlers import PARENTS, attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.declarations import Declaration
from leakcheck.flow.state.drafts import ChoiceDraft, Chosen
from leakcheck.flow.state.plain_data import call_of
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Function,
    Instance,
    LibraryObject,
    Range,
    Seq,
    Unknown,
    Value,
    blend,
    pair,
    text_of,
)
from leakcheck.libraries.estimators import clone, described, inputs_of, labels_of
from leakcheck.libraries.sklearn.scorers import response_method, scoring_metrics

PARENTS["search"] = "model"


@function("sklearn", "shuffle resample")
def _shuffle(site: Site) -> Value:
    tables = [as_table(value, site) for value in site.args]
    if not tables:
        return Unknown()
    seed, size = site.kwargs.get("random_state"), site.kwargs.get("n_samples")
    replace = site.short_name == "resample" and site.kwargs.get("replace", True) is not False
    if replace:
        call = call_of(site.name, (), site.kwargs)
        event = Resample(site.unique(), site.place, call, via=site.run.via)
        first = row_filters.narrowed(tables[0], event)
    elif size is None:
        first = row_filters.shuffled(tables[0], site, seed)
    else:
        first = row_filters.sampled(tables[0], site, {"n": size, "random_state": seed})
    return Seq([first, *(t.but(rows=first.rows) for t in tables[1:])]) if tables[1:] else first


def _fold(splitter: LibraryObject, table: Table, groups: Value, site: Site) -> Split:
    options = dict(splitter.kwargs)
    how = splitter.declaration
    random = (bool(how.name) and how.random) or options.get("shuffle") is True
    grouped = how.grouped
    units = known_table(groups, site) if grouped else None
    group = units.only.origin if units and units.only else None
    site.run.drafts.evaluates = True
    folds = options.get("n_splits") != 1
    traits = {"random": random, "folds": folds, "grouped": grouped, "group": group}
    return row_filters.new_split(site, splitter.name, table.rows, options, **traits)


@method("splitter", "split __iter__")
def _split(site: Site) -> Value:
    """Two folds stand for all: the second shows what the first leaves behind."""
    splitter, table = site.object, as_table(inputs_of(site), site)
    numbers = positions(Range(ZERO, algebra.length(table.rows)), site)
    once = splitter.declaration.once or splitter.kwargs.get("n_splits") == 1
    folds = [_fold(splitter, table, site.arg(2, "groups"), site) for _ in range(1 if once else 2)]
    return Seq(
        pair(*(row_filters.narrowed(numbers, Side(fold, i)) for i in (0, 1))) for fold in folds
    )


def _sides(cv: Value, table: Table, groups: Value, site: Site) -> list[Table]:
    """The training and test rows of one fold."""
    if isinstance(cv, Seq) and cv.items:
        indices = access.unpack(cv.items[0], 2, site)
        if all(isinstance(index, Table) for index in indices):
            return [row_filters.select_rows(table, index, site) for index in indices]
    if not isinstance(cv, LibraryObject) or cv.kind != "splitter":
        known = cv is None or isinstance(cv, int)
        cv = LibraryObject("splitter", "sklearn.model_selection.check_cv", (), {"cv": cv or 5})
        # A splitter that is not known may well respect groups.
        cv.declaration = Declaration(grouped=not known)
    fold = _fold(cv, table, groups, site)
    return [row_filters.narrowed(table, Side(fold, index)) for index in (0, 1)]


def cross_predict(site: Site, estimator: Value, inputs: Value, labels: Value, cv: Value) -> Table:
    """Fit a copy of the estimator on a fold's training rows, and predict its test rows."""
    table = as_table(inputs, site)
    first, second = _sides(cv, table, site.kwargs.get("groups"), site)
    twin = clone(estimator)
    if isinstance(twin, LibraryObject) and twin.kind == "object":
        twin.kind = "model"
    fold = recorded_training.inner_fold(site, twin, table, labels)
    train, test, labels = (
        recorded_training.on_side(whole, part, fold, side, site)
        for whole, part, side in ((table, first, 0), (table, second, 1), (labels, labels, 0))
    )
    site.send(twin, "fit", train, labels)
    is_pipeline = isinstance(twin, LibraryObject) and twin.kind == "pipeline"
    output = site.send(twin, "predict", test) if isinstance(twin, Instance) or is_pipeline else None
    if not isinstance(output, Table):
        output = learning.predict(site, learning.learner_of(twin), test)
        output = recorded_training.asked(site, twin, test, output, "predict")
    return as_table(output, site).but(rows=table.rows, recipe=recipe_of(output))


def _scores(site: Site, output: Table, scoring: Value) -> Unknown:
    metrics = scoring_metrics(scoring)
    made = []
    for metric, call, asked in metrics:
        given = _from_method(output, asked, site)
        compared = model_outputs.compared(given, None, site) if asked else None
        made.append(learning.score(site, metric, output.predictions, None, call, compared=compared))
    return blend(*made)


def _from_method(output: Table, name: str, site: Site) -> Table:
    """The output, had it come from the model's method of this name."""
    model = next((prediction.model for prediction in output.predictions), None)
    scale = model_outputs.scale_from(name, model, site.having())
    return output.each(lambda column: column._replace(scale=scale))


@function(
    "sklearn", "cross_val_score cross_validate cross_val_predict learning_curve validation_curve"
)
def _cross_validate(site: Site) -> Value:
    estimator, inputs, labels = site.arg(0, "estimator"), site.arg(1, "X"), site.arg(2, "y")
    output = cross_predict(site, estimator, inputs, labels, site.kwargs.get("cv"))
    if site.short_name == "cross_val_predict":
        name, asked = text_of(site.kwargs.get("method", "predict")), output.recipe
        asked = asked and recording.noted(f"{name}()", asked.args, {}, site, asked.primary)
        return _from_method(output, name, site).but(recipe=asked)
    scoring = site.kwargs.get("scoring", Unknown() if site.spread else None)
    own = _own_scores(site, scoring, output, inputs, labels)
    if own.scores:
        return own
    scores = _scores(site, output, scoring)
    if site.short_name in ("cross_val_score", "cross_validate"):
        recording.scored(scores, labels, output, site, by_scorer=True)
    return scores


def _own_scores(site: Site, scoring: Value, output: Table, inputs: Value, labels: Value) -> Unknown:
    """What a scoring function of the project's makes of one fold."""
    measure = scoring.option(0, "score_func") if isinstance(scoring, LibraryObject) else scoring
    if not isinstance(measure, Function) or len(output.predictions) != 1:
        return Unknown()
    (fold,) = output.predictions
    test, truth = (as_table(given, site).but(rows=fold.rows) for given in (inputs, labels))
    if isinstance(scoring, LibraryObject):
        said = _from_method(output, response_method(scoring), site).but(rows=fold.rows)
        result = blend(site.call(measure, truth, said))
    elif isinstance(fold.learner, LibraryObject):
        result = blend(site.call(measure, fold.learner, test, truth))
    else:
        return Unknown()
    learning.report_at(site, result)
    return result


@method("search", "fit")
def _search(site: Site) -> Value:
    search = site.object
    estimator, table = search.option(0, "estimator"), as_table(inputs_of(site), site)
    folds = search.attrs["folds"] = cross_predict(
        site, estimator, table, labels_of(site), search.kwargs.get("cv")
    )
    best = search.attrs["best_estimator_"] = clone(estimator)
    options = {name: value for name, value in site.kwargs.items() if name not in ("X", "y")}
    site.send(best, "fit", table, labels_of(site), **options)
    search.model = learning.model_of(best)
    if search.model:
        search.model.estimator = described(search)
        if search.model not in site.run.drafts.models:
            site.run.drafts.models.append(search.model)
    for prediction in folds.predictions:
        if prediction.model in site.run.drafts.models:
            site.run.drafts.models.remove(prediction.model)  # until its score is looked at
    settings = search.attrs["best_params_"] = Unknown()
    settings.choices = (Chosen(ChoiceDraft(site.place, "search", table.rows), ()),)
    return search


@attribute("search", "best_score_ cv_results_ grid_scores_")
def _search_score(site: Site) -> Value:
    search = site.object
    folds = search.attrs.get("folds")
    if not isinstance(folds, Table):
        return Unknown()
    for prediction in folds.predictions:
        if prediction.model and prediction.model not in site.run.drafts.models:
            prediction.model.searched = True
            site.run.drafts.models.append(prediction.model)
    return _scores(site, folds, search.kwargs.get("scoring"))


@method("search", "score")
def _search_scores(site: Site) -> Value:
    output = learning.predict(site, site.object, inputs_of(site))
    return _scores(site, output, site.object.kwargs.get("scoring"))
