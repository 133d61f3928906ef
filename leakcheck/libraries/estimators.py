"""The protocol of scikit-learn, which most other libraries follow too."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from leakcheck.core.places import Place
from leakcheck.facts.records import Column, Gap, Step, StepKind
from leakcheck.facts.rows import Resample
from leakcheck.facts.scales import ScaleChange
from leakcheck.facts.terms import OPAQUE, Call
from leakcheck.flow.operations import learning, row_filters
from leakcheck.flow.operations.coercion import as_table, known_table
from leakcheck.flow.operations.estimator_kinds import traits_of
from leakcheck.flow.operations.unknown_calls import derived, mark_of, unknown_call, unknown_training
from leakcheck.flow.running.handlers import PARENTS, attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.drafts import ChoiceDraft
from leakcheck.flow.state.plain_data import call_of, plain
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Instance,
    LibraryObject,
    Seq,
    Unknown,
    Value,
    blend,
    items_of,
    pair,
)
from leakcheck.libraries.roles.table_roles import fitted_step, is_sample, is_stateless

# An undeclared `object` is whatever the methods that are called on it make it.
PARENTS.update(model="estimator", transformer="estimator", sampler="estimator", object="model")
_MIXING = (StepKind.VECTORISER, StepKind.REDUCER, StepKind.SELECTOR)


def inputs_of(site: Site) -> Value:
    unknown = site.spread[0] if site.spread else Unknown()
    return site.arg(0, "X", "x", "data", "raw_documents", "texts", "y", default=unknown)


def labels_of(site: Site) -> Value:
    return site.arg(1, "y", "Y")


def described(estimator: LibraryObject) -> Call:
    return call_of(estimator.name, estimator.args, estimator.kwargs)


@method("model", "fit partial_fit")
def fit_model(site: Site) -> Value:
    model = site.object
    is_unlabelled = labels_of(site) is None and not site.spread
    if model.kind == "object" and not (is_unlabelled and package_of(model.name) == "sklearn"):
        learning.suspect(site, unknown_training(site), model)
    if is_unlabelled:
        if model.kind == "object" and package_of(model.name) != "sklearn":
            _fit_to_table(site)
        return model
    continues = site.name == "partial_fit" or model.kwargs.get("warm_start") is True
    guessed = model.kind == "object" and not traits_of(model).task
    inputs = _with_prefitted(model, site) if model.kwargs.get("cv") == "prefit" else inputs_of(site)
    fitted = learning.fit(
        site, model, inputs, labels_of(site), continues=continues, tentative=guessed
    )
    watched = known_table(site.kwargs.get("X_val"), site)
    if watched and model.kwargs.get("early_stopping") is not False:
        learning.score_inputs(site, model, watched, ["loss"], watched=True)
        fitted.choices.append(
            ChoiceDraft(site.place, "early stopping", watched.rows, site.run.tick())
        )
    return model


def _with_prefitted(stack: LibraryObject, site: Site) -> Table:
    """A stack of models that are already fitted learns from what they predict for its inputs."""
    table = as_table(inputs_of(site), site)
    members = (items_of(entry)[-1:] for entry in items_of(stack.option(0, "estimators")))
    models = (learning.model_of(member) for last in members for member in last)
    return table.with_steps(tuple(learning.as_step(model) for model in models if model))


@method("object", "evaluate")
def _evaluate(site: Site) -> Value:
    is_labelled = site.object.model and labels_of(site) is not None
    return _score(site) if is_labelled else unknown_call(site)


@method("object", "fit_predict")
def _fit_and_predict(site: Site) -> Value:
    fit_model(site)
    return unknown_call(site)


def _fit_to_table(site: Site) -> None:
    """An unknown class that is given one whole frame may find its label in it."""
    table = known_table(site.arg(0), site)
    if table and table.kind == "frame":
        fitted = learning.fit(site, site.object, table.doubted(), None, tentative=True)
        fitted.gaps.append(unknown_training(site))


@method("model", "staged_predict staged_predict_proba staged_decision_function")
def _predict_in_stages(site: Site) -> Value:
    return Seq([learning.predict(site, site.object, inputs_of(site))], open=True)


@method("model", "score")
def _score(site: Site) -> Value:
    return learning.score_inputs(
        site, site.object, inputs_of(site), ["default"], labels=labels_of(site)
    )


@attribute("model", "oob_score_")
def _out_of_bag(site: Site) -> Value:
    gap = Gap(site.place, "its out-of-bag score is not judged; score held-out rows too")
    learning.escape([site.object], gap)
    return Unknown()


@attribute("model", "feature_importances_ coef_")
def _importances(site: Site) -> Value:
    ranking = Unknown()
    if model := site.object.model:
        model.inference = True
        is_line = model.estimator.short_name == "LinearRegression"
        model.statistical |= is_line and model.features.is_one_variable  # its slope is the result
        ranking.steps = (
            Step(model.place, StepKind.SELECTOR, model.estimator, model.rows, True, via=model.via),
        )
    return ranking


@function("scipy", "cdf sf")
def _p_value(site: Site) -> Value:
    """A p-value that follows a look at the coefficients is inference, written by hand."""
    for model in site.run.drafts.models[-1:]:
        model.statistical |= model.inference and model.family == "linear"
    return blend(*site.values)


@method("estimator", "set_params set_output")
def set_params(site: Site) -> Value:
    estimator = site.object
    if site.name == "set_params":
        estimator.kwargs = {**estimator.kwargs, **site.kwargs}
        estimator.choices = joined(estimator.choices, blend(*site.spread).choices)
    return estimator


@method("estimator", "get_params")
def _get_params(site: Site) -> Value:
    options = blend(*site.object.kwargs.values())
    options.choices = joined(options.choices, site.object.choices)
    return options


def clone(value: Value, depth: int = 0) -> Value:
    """An estimator with the same options, which has learned nothing."""
    if isinstance(value, Seq) and depth < 8:
        return Seq((clone(item, depth + 1) for item in value.items), value.kind, value.open)
    if isinstance(value, Unknown) and depth == 0:
        return value.learner.copy() if value.learner else LibraryObject("model", "an unknown model")
    if not isinstance(value, LibraryObject) or depth >= 8:
        return value
    twin = value.copy()
    twin.model = twin.step = None
    twin.args = [clone(arg, depth + 1) for arg in value.args]
    twin.kwargs = {name: clone(arg, depth + 1) for name, arg in value.kwargs.items()}
    return twin


function("sklearn", "clone")(lambda site: clone(site.arg(0, "estimator")))


def kind_of(estimator: LibraryObject) -> StepKind | None:
    how = estimator.declaration
    return StepKind.STATELESS if is_stateless(how, estimator.kwargs) else how.step


@method("transformer", "fit partial_fit fit_on_texts adapt")
def _fit_step(site: Site) -> Value:
    estimator = site.object
    table = as_table(inputs_of(site), site)
    how = estimator.declaration
    supervised = how.role == "sees-label" or (how.supervised and labels_of(site) is not None)
    kind = kind_of(estimator) or StepKind.STATELESS
    if is_sample(table) or (table.view == "transposed" and kind is StepKind.SCALER):
        kind = StepKind.STATELESS if site.name != "partial_fit" else kind
    estimator.step = fitted_step(site, kind, described(estimator), table.rows, supervised)
    if supervised and kind is StepKind.ENCODER and how.role == "transformer" and not how.ranks:
        coded = table.keeping(names) if (names := _chosen_names(estimator, table)) else table
        keys = frozenset((c is not coded.rest and c.origin) or c.identity for c in coded.every)
        estimator.step = replace(estimator.step, inputs=keys)
    return estimator


def _chosen_names(estimator: LibraryObject, table: Table) -> list[Hashable]:
    """The columns that an option confines it to, if any."""
    chosen = plain(estimator.option(None, "variables", "cols"))
    names = [chosen] if isinstance(chosen, str) else chosen if isinstance(chosen, list) else []
    mixes = estimator.declaration.step in _MIXING
    return [] if OPAQUE in names or mixes or table.kind != "frame" else names


@method("transformer", "transform texts_to_sequences texts_to_matrix predict __call__")
def _transform(site: Site) -> Value:
    estimator, table = site.object, as_table(inputs_of(site), site)
    if estimator.declaration.cross_fits and estimator.step and labels_of(site) is not None:
        estimator.step = replace(estimator.step, cross_fitted=True)
    if estimator.declaration.role in ("transformer", "model"):
        return transformed(estimator, table, site.place)
    # A project has declared it, which says nothing of its columns, or of when it learns.
    if estimator.step is None:
        _fit_step(site)
    return derived([table], site).with_steps((estimator.step,) if estimator.step else ())


def transformed(estimator: LibraryObject, table: Table, place: Place) -> Table:
    steps, kind = (estimator.step,) if estimator.step else (), estimator.declaration.step
    one_hot = estimator.declaration.one_hot

    if names := _chosen_names(estimator, table):
        table = table.but(columns={**table.columns, **table.keeping(names).columns})

    def change(column: Column) -> Column:
        if names and column.name not in names:
            return column
        return _on_scale(column, kind, ScaleChange.SCALE, place)._replace(
            steps=joined(column.steps, steps),
            origin=None if kind is StepKind.VECTORISER else column.origin,
            one_hot=one_hot or column.one_hot,
            dtype="int" if kind is StepKind.CODER else "float",
        )

    mixes = kind in _MIXING or one_hot or estimator.declaration.widens
    changed = table.each(change, kind="row" if table.kind == "row" else "array")
    changed.ordered = table.ordered and not mixes
    changed.view = "transposed" if table.view == "transposed" and not mixes else ""
    return changed


def _on_scale(column: Column, kind: StepKind | None, scaling: ScaleChange, place: Place) -> Column:
    if kind is StepKind.IMPUTER:
        return column
    return rescaling.rescaled(column, scaling if kind is StepKind.SCALER else None, place)


@method("transformer", "fit_transform fit_predict")
def _fit_transform(site: Site) -> Value:
    _fit_step(site)
    return _transform(site)


@method("estimator", "inverse_transform")
def _inverse(site: Site) -> Value:
    value, kind = inputs_of(site), site.object.declaration.step
    if not (table := known_table(value, site)):
        return value
    return table.each(lambda c: _on_scale(c, kind, ScaleChange.UNSCALE, site.place), kind="array")


@method("transformer", "get_support")
@attribute(
    "transformer",
    "support_ ranking_ scores_ pvalues_ mean_ scale_ var_ statistics_ components_ labels_ "
    "k_feature_names_ k_feature_idx_",
)
def _learned(site: Site) -> Unknown:
    learned = Unknown()
    learned.steps = (site.object.step,) if site.object.step else ()
    return learned


@method("estimator", "get_feature_names_out get_feature_names")
def _feature_names(site: Site) -> Value:
    names = _learned(site) if kind_of(site.object) is StepKind.SELECTOR else Unknown()
    names.is_name = True
    return names


@method("model", "transform fit_transform")
def _unknown_transform(site: Site) -> Value:
    """Nothing is known of what it learns, or of which columns it keeps."""
    table = as_table(inputs_of(site), site)
    site.object.attrs["only transforms"] = True
    changed = table.but(kind="array") if table.only else table.doubted()
    return changed.with_steps((mark_of(site, site.object.name),))


@method("sampler object", "fit_resample fit_sample")
def _resample(site: Site) -> Value:
    sampler = site.object
    adds = sampler.declaration.adds and sampler.kind == "sampler"
    event = Resample(site.unique(), site.place, described(sampler), adds, site.run.via)
    labels = known_table(labels_of(site), site)
    inputs = row_filters.narrowed(as_table(inputs_of(site), site), event)
    if sampler.kind != "sampler":  # it is not known whether it adds rows
        inputs = inputs.with_steps((mark_of(site, sampler.name),))
    return pair(inputs, labels.but(rows=inputs.rows) if labels else inputs.holding(lineage.fresh()))


@method("Instance", "fit_transform")
def _mixin_fit_transform(site: Site) -> Value:
    instance = site.receiver_as(Instance)
    if instance.cls.find("transform") is MISSING:
        return MISSING
    site.send(instance, "fit", *site.args, **site.kwargs)
    return site.send(instance, "transform", inputs_of(site))


@method("Instance", "score")
def _mixin_score(site: Site) -> Value:
    if site.receiver_as(Instance).cls.find("predict") is MISSING:
        return MISSING
    output = site.send(site.receiver_as(Instance), "predict", inputs_of(site))
    return learning.compare(site, "default", [output, labels_of(site)])


PARENTS["projection"] = "model"  # a model that can also reduce its inputs
method("projection", "transform")(_transform)
method("projection", "fit_transform")(_fit_transform)


@method("projection", "fit")
def _fit_projection(site: Site) -> Value:
    _fit_step(site)
    learning.fit(site, site.object, inputs_of(site), labels_of(site), tentative=True)
    return site.object
