"""Recording fits, predictions, scores and the choices that scores steer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.facts.records import Column, Features, Gap, Step, StepKind
from leakcheck.facts.rows import NO_ROWS, Rows, Side, Span
from leakcheck.facts.scales import Compared
from leakcheck.facts.terms import Call
from leakcheck.flow.operations import batch_values, model_outputs
from leakcheck.flow.operations.augmenting import augmentation_in
from leakcheck.flow.operations.coercion import all_passes, as_table, known_table
from leakcheck.flow.operations.estimator_kinds import traits_of
from leakcheck.flow.operations.forecasts import aligned
from leakcheck.flow.operations.iterations import repeating
from leakcheck.flow.operations.labels_within import apart_from
from leakcheck.flow.operations.passes import across_batches
from leakcheck.flow.operations.quotes import note_comparison
from leakcheck.flow.running.run import Run, Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.augmented import Transformed
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.conditions import ends
from leakcheck.flow.state.drafts import (
    ChoiceDraft,
    Chosen,
    ModelDraft,
    Prediction,
    Scored,
    ScoreDraft,
    Suspect,
    UnknownStep,
)
from leakcheck.flow.state.paths import PATHS, settled
from leakcheck.flow.state.plain_data import call_of
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    CONSTANTS,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    revealed,
)

FROZEN = "is frozen"  # of a network: whether it is in evaluation mode, or None if not known
TRAINED_ELSEWHERE = "it is scored here, but its training was not found in the project"
_ESTIMATORS = ("model", "booster", "projection", "object")  # they predict as scikit-learn does


def learner_of(value: Value) -> LibraryObject | None:
    if isinstance(value := settled(value), Instance | Unknown):
        value = settled(value.core if isinstance(value, Instance) else value.learner)
    return value if isinstance(value, LibraryObject) else None


def model_of(value: Value) -> ModelDraft | None:
    if learner := learner_of(value):
        return learner.model
    return value.model if isinstance(value, Unknown) else None


def label_of(
    labels: Value, site: Site, inputs: Rows = NO_ROWS, features: Features | None = None
) -> Column:
    """The label column. Several columns, or unknown ones, give a label that is like no feature."""
    table = known_table(labels, site)
    if table is None:
        return lineage.fresh()
    label = model_outputs.as_label(
        table, table.only or lineage.obscured(table.every, site.place), site.place
    )
    if features and _bounds(inputs) != _bounds(table.rows):
        # As in `fit(series[:-1], series[1:])`: the label is the same column, on another row.
        if any(label.identity in column.inputs for column in features.every):
            return lineage.repeated(label, site.place)._replace(name=label.name)
    return apart_from(label, features, site.place) if features else label


def _bounds(rows: Rows) -> set[tuple[object, object]]:
    return {(span.start, span.stop) for span in rows.events(Span)}


def fit(
    site: Site,
    learner: LibraryObject,
    inputs: Value,
    labels: Value,
    *,
    continues: bool = False,
    tentative: bool = False,
) -> ModelDraft:
    """`continues` keeps what was learned before. A tentative fit counts once it predicts."""
    table = as_table(inputs, site)
    features = table.features()
    label = label_of(labels, site, table.rows, features)
    model = fit_rows(site, learner, table.rows, features, label, continues, tentative)
    steer(site.run, model, table.chosen)
    return model


def fit_rows(
    site: Site,
    learner: LibraryObject,
    rows: Rows,
    features: Features,
    label: Column | None,
    continues: bool = False,
    tentative: bool = False,
) -> ModelDraft:
    site.run.spend(60)
    for iteration in site.run.iterations:
        iteration.trains = True
    earlier = learner.model if continues else None
    if earlier and earlier.place == site.place and algebra.covers(earlier.rows, rows):
        return earlier
    if earlier and earlier.rows and rows:
        rows = algebra.union([earlier.rows, rows])
    may_see_label = False
    if label:
        # A selection that could not be evaluated has left the label out, as it nearly always does.
        columns = (lineage.beside_label(column, label) for column in features.columns)
        kept = (c for c in columns if c.sure or c.identity != label.identity)
        given, features = features, features._replace(columns=tuple(kept))
        may_see_label = len(features.columns) < len(given.columns)
        of_label = (step for step in features.steps if step.inputs == {label.identity})
        site.run.drafts.sees_labels.update(step for step in of_label if step.use != "scale")
    call = call_of(learner.name, learner.args, learner.kwargs)
    run = site.run
    traits = traits_of(learner)
    family = "network" if learner.kind == "network" else traits.family
    model = ModelDraft(site.place, call, traits.task, family, rows, features, label, run.entry)
    model.order, model.via, model.arguments = run.tick(), run.via, site.arguments
    model.may_see_label, model.conditions = may_see_label, frozenset(PATHS.assumed.outcomes)
    model.scale = label and label.scale
    model.gives_classes = traits.task == "classification" and learner.kind in _ESTIMATORS
    if earlier:  # what it learned before stays with it
        marks = (step for step in earlier.features.steps if isinstance(step, UnknownStep))
        model.gaps += (mark.gap for mark in marks)
    model.choices += earlier.choices if earlier else ()
    options = blend(*learner.args, *learner.kwargs.values(), *site.spread)
    steer(run, model, joined(learner.choices, options.choices))
    model.gaps += (step.gap for step in options.steps if isinstance(step, UnknownStep))
    learner.model = model
    if not tentative:
        run.drafts.models.append(model)
    return model


def unseen_model(run: Run, gap: Gap, name: str) -> ModelDraft:
    model = ModelDraft(gap.place, Call(name), None, None, NO_ROWS, Features(), None, run.entry)
    model.order, model.via, model.gaps = run.tick(), run.via, [gap._replace(upstream=False)]
    return model


def suspect(
    site: Site, gap: Gap, learner: LibraryObject | None, weak: bool = False, faint: bool = False
) -> None:
    """Note what looks like training, and is not understood."""
    model = unseen_model(site.run, gap, learner.name if learner else site.name)
    site.run.drafts.suspects.append(Suspect(model, learner, weak, faint))


def predict(
    site: Site, learner: LibraryObject | None, inputs: Value, model: ModelDraft | None = None
) -> Table:
    table = as_table(inputs, site)
    site.run.spend(30)
    model = model or (learner.model if learner else None)
    # One network's output may be the next one's input: they are then one model.
    inner = table.predictions if learner is None or learner.kind == "network" else ()
    rows, features = (inner[0].rows, inner[0].features) if inner else (table.rows, table.features())
    prediction = Prediction(learner, model, rows, features)
    prediction.in_loop = bool(site.run.loops) and site.name != "predict"
    prediction.repeats = repeating(site.run, rows)
    if prediction.in_loop and any(iteration.trains for iteration in site.run.iterations):
        prediction.watches = site.place
    if learner and learner.kind == "network":
        steps = lineage.steps_of(features.every)
        prediction.augmentation = augmentation_in(steps)
        prediction.repeats += tuple(i for s in steps if type(s) is Transformed for i in s.repeats)
    if model and model.family == "network":
        picks = (pick for pick in active_choices(site.run) if _is_among_epochs(pick, model))
        steer(site.run, model, picks, "checkpoint")  # it is tested whenever it has improved
    if model:
        model.predicted.append(prediction)
        if model.entry == site.run.entry and model not in site.run.drafts.models:
            site.run.drafts.models.append(model)
    output = lineage.fresh()._replace(predictions=(prediction,), steps=_steps_behind(prediction))
    output = output._replace(scale=model_outputs.scale_from(site.name, model, site))
    return table.holding(output, "row" if table.kind == "row" else "array")


def _steps_behind(prediction: Prediction) -> tuple[Step, ...]:
    """A model whose output feeds another is a fitted step, unless that output is out of fold."""
    if (model := prediction.model) is None:
        return ()
    if any(side.split.folds for side in model.rows.events(Side)) and not _seen(prediction):
        return ()
    return (as_step(model),)


def as_step(model: ModelDraft) -> Step:
    label = frozenset([model.label.identity] if model.label else [])
    return Step(model.place, StepKind.ENCODER, model.estimator, model.rows, inputs=label)


def score(
    site: Site,
    metric: str,
    predictions: Iterable[Prediction],
    label: Column | None = None,
    call: Call | None = None,
    watched: bool = False,
    compared: Compared | None = None,
) -> Unknown:
    run, result = site.run, Unknown()
    run.drafts.evaluates = True
    for prediction in predictions:
        model = prediction.model
        name = default_metric(model) if metric == "default" else metric
        logged = any(model in loop.fitted for loop in run.loops) or prediction.trains
        rows = prediction.rows
        if model and model.family == "network":
            rows = across_batches(rows, model.rows)
        made = ScoreDraft(site.place, name, rows, prediction.features, call, run.tick())
        made.threshold = prediction.threshold
        made.via, made.arguments, made.compared = run.via, site.arguments, compared
        made.forward, made.repeats = prediction.forward, prediction.repeats
        made.is_final = not any(iteration.trains for iteration in run.iterations)
        made.augmentation, made.trains = prediction.augmentation, prediction.trains
        made.watched = watched or logged or (run.searching and not _seen(prediction))
        result.scores += (Scored(made, prediction, label),)
        prediction.scores.append(made)
        run.scores.append(made)
        if model:
            made.conditional = not model.conditions.issuperset(PATHS.assumed.outcomes)
            model.scores.append(made)
        else:
            run.orphans.append(prediction)
    return result


def _seen(prediction: Prediction) -> bool:
    return prediction.model is not None and algebra.same(prediction.model.rows, prediction.rows)


def on_some_rows(site: Site, hits: Unknown, pick: Callable[[Table], Table]) -> Unknown:
    """Hits or losses, one for each row, are a score only of the rows that the code then picks."""
    parts = []
    for made, prediction, label in hits.scores:
        if prediction.model and made in prediction.model.scores:
            prediction.model.scores.remove(made)
        some = replace(prediction, rows=pick(Table(prediction.rows, {})).rows)
        parts.append(score(site, made.metric, [some], label, made.call, compared=made.compared))
    return blend(*parts)


def report_at(site: Site, result: Unknown) -> None:
    """Scores that a callback has made belong to the call that asked for them."""
    for made, _, _ in result.scores:
        made.place, made.via = site.place, site.run.via


def take_root(value: Unknown) -> None:
    for scored in value.scores:
        if scored.score.metric == "mse":
            scored.score.metric = "rmse"


def default_metric(model: ModelDraft | None) -> str:
    return {"classification": "accuracy", "regression": "r2"}.get(
        (model and model.task) or "", "default"
    )


def score_inputs(
    site: Site,
    learner: LibraryObject,
    inputs: Value,
    metrics: Sequence[str],
    watched: bool = False,
    labels: Value = None,
) -> Unknown:
    output, compared = predict(site, learner, inputs), None
    if truth := known_table(labels, site):
        compared = model_outputs.compared(output, label_of(truth, site), site)
        if model_outputs.is_own(truth, output):
            compared = compared._replace(truth=None, swapped=True)
    made = (score(site, m, output.predictions, watched=watched, compared=compared) for m in metrics)
    return blend(*made)


def chosen_rows(output: Table) -> tuple[Prediction, ...]:
    """An output's predictions, for the rows that the code has since picked from it."""

    def picked_from(rows: Rows) -> bool:
        return output.kind != "row" and rows != output.rows and algebra.covers(rows, output.rows)

    return tuple(
        replace(p, rows=output.rows) if picked_from(p.rows) else p for p in output.predictions
    )


def compare(site: Site, metric: str, values: Sequence[Value], call: Call | None = None) -> Unknown:
    """Score whichever of these values is a prediction against the other."""
    tables = [table for value in values if (table := known_table(value, site))]
    note_comparison(site, *tables, None)
    outputs = [table for table in tables if table.predictions]
    truths = [table for table in tables if not table.predictions]
    if not outputs:
        site.run.drafts.evaluates = True
        if not any(v is None or (type(v) is Seq and not (v.items or v.open)) for v in values[:2]):
            site.run.orphans.append(None)  # else it is the path on which a loop gathered nothing
        if len(tables) > 1:
            suspect(site, Gap(site.place, TRAINED_ELSEWHERE), None, weak=True, faint=True)
        return Unknown()
    if len(outputs) > 1 and not truths:
        return Unknown()  # two models' agreement is no score
    predictions = chosen_rows(aligned(outputs[0], truths[0]) if truths else outputs[0])
    first = predictions[0]
    label = None
    if truths:
        truth = truths[0].holding(truths[0].merged(site.place))
        label = label_of(truth, site, first.rows, first.features)
    compared = model_outputs.compared(outputs[0], label, site)
    result = score(site, metric, predictions, label, call, compared=compared)
    for owner in filter(None, (prediction.model for prediction in predictions)):
        owner.gaps += (mark.gap for mark in outputs[0].marks)  # such as an unknown threshold
    if chosen := outputs[0].chosen:
        for scored in result.scores:
            if model := scored.prediction.model:
                model.choices += (
                    pick.choice._replace(what="threshold", order=scored.score.order)
                    for pick in chosen
                )
    return result


def update(site: Site, prediction: Prediction, label: Column | None) -> ModelDraft | None:
    """Train a learner on how its prediction missed the label."""
    prediction.trains = True
    for logged in prediction.scores:
        logged.watched = True
        logged.trains |= all_passes(logged.rows) == all_passes(prediction.rows)
    learner = prediction.learner
    inputs = {column.identity for column in prediction.features.every}
    if label is None or inputs <= label.inputs or not isinstance(learner, LibraryObject):
        return None  # it has no label, or it rebuilds its input
    label = model_outputs.as_learned(label, prediction)
    rows = all_passes(prediction.rows)
    # A step that is spelt in two ways, as with and without mixed precision, trains one model.
    updated = site.run.loops[-1].updated if site.run.loops else {}
    key = learner, learner.model, rows, frozenset(prediction.features.steps)
    if (twin := updated.get(key)) and twin.place != site.place:
        twin.conditions &= frozenset(PATHS.assumed.outcomes)
        learner.model = twin
        return twin
    updated[key] = fit_rows(site, learner, rows, prediction.features, label, continues=True)
    return updated[key]


def choose(site: Site, scores: Value, what: str = "search") -> Unknown:
    """The best of these scores or, for `argmax` and the like, only where it is."""
    result = blend(scores)
    site.run.comparisons += 1
    by_rows: dict[Rows, list[Scored]] = {}
    for scored in result.scores:
        by_rows.setdefault(_judged_rows(scored.score), []).append(scored)
    picks = (
        Chosen(ChoiceDraft(site.place, what, rows, by=scored[0].score), tuple(scored))
        for rows, scored in by_rows.items()
    )
    result.choices = joined(result.choices, tuple(picks))
    if site.short_name.startswith(("arg", "idx")):
        result.scores = ()
    return result


def _judged_rows(made: ScoreDraft) -> Rows:
    """A call that deals the folds and scores them gives a score of them all."""
    is_whole = any(side.place == made.place for side in made.rows.events(Side))
    return algebra.across_folds(made.rows) if is_whole else made.rows


def steer(run: Run, model: ModelDraft, choices: Iterable[Chosen], what: str | None = None) -> None:
    choices = list(choices)
    own = {pick.choice.place for pick in choices if _scores_of(pick) == {model}}
    for choice, scored in choices:
        others = _scores_of(Chosen(choice, scored))
        if choice.place in own and others and all(_is_rival_path(each, model) for each in others):
            continue
        if not scored or not all(
            _is_on_other_data(each.prediction.model, model) for each in scored
        ):
            model.choices.append(choice._replace(what=what or choice.what, order=run.tick()))


def _scores_of(pick: Chosen) -> set[ModelDraft | None]:
    return {scored.prediction.model for scored in pick.scored}


def _is_rival_path(other: ModelDraft | None, model: ModelDraft) -> bool:
    """Whether it is the same fit, which a condition gives other rows."""
    if not other or (other.place, other.via) != (model.place, model.via):
        return False
    return bool(model.conditions) and other.rows != model.rows


def _is_on_other_data(other: ModelDraft | None, model: ModelDraft) -> bool:
    """Whether it is the same fit, on a path on which an option gives it another data set."""
    if not other or (other.place, other.via) != (model.place, model.via):
        return False
    return (
        bool(model.conditions)
        and other is not model
        and set(other.rows.sources).isdisjoint(model.rows.sources)
    )


def steer_after_loop(run: Run, model: ModelDraft, choices: tuple[Chosen, ...], what: str) -> None:
    """Scores from the loop that makes a choice are its inputs, not its result."""
    if run.loops:
        run.loops[-1].on_exit.append(lambda: steer(run, model, choices, what))
    else:
        steer(run, model, choices, what)


def stop_early(run: Run, choices: tuple[Chosen, ...]) -> None:
    """These choices end the training of the models whose scores they compare."""
    for model in {scored.prediction.model: None for pick in choices for scored in pick.scored}:
        if model:
            steer_after_loop(run, model, choices, "early stopping")


def active_choices(run: Run) -> tuple[Chosen, ...]:
    choices: tuple[Chosen, ...] = ()
    for guard in run.guards:
        choices = joined(choices, guard.choices)
    return choices


def picked(run: Run, value: Value, choices: tuple[Chosen, ...]) -> Value:
    """A value that was kept because of how it scored."""
    value = settled(value)
    if learner := learner_of(value):
        if learner.model:
            what = "checkpoint" if learner.kind in ("network", "weights") else "search"
            steer_after_loop(run, learner.model, choices, what)
        if learner.kind != "network":  # its settings stay chosen when it is fitted again
            learner.choices = joined(learner.choices, choices)
        return value
    if isinstance(value, Seq) and value.kind == "tuple":
        return Seq((picked(run, item, choices) for item in value.items), "tuple")
    if not isinstance(value, (*CONSTANTS, Amount, Unknown, Map, Seq)):
        return value
    result = blend(value)
    result.choices = joined(result.choices, choices)
    return result


def mention(site: Site, value: Value) -> None:
    """Showing a score of a network's best epoch reports that checkpoint."""
    batch_values.note_display(value, site)
    if not isinstance(value, Unknown) or not value.choices:
        return
    if site.run.repeating() and not any(_is_third_side(p.choice.rows) for p in value.choices):
        return  # the best so far is only progress, unless it is that of the rows kept for the test
    shown: set[ModelDraft] = set()  # each path has its own
    for made, prediction, label in value.scores:
        model = prediction.model
        each_epoch = (made.watched or prediction.in_loop) and not prediction.trains
        if not model or model in shown or model.family != "network" or not each_epoch:
            continue
        rivals = [pick for pick in value.choices if _is_among_epochs(pick, model)]
        if best := min(rivals, key=lambda pick: pick.choice.rows != made.rows, default=None):
            if (best.choice.place, best.choice.rows) not in [
                (c.place, c.rows) for c in model.choices
            ]:
                steer(site.run, model, [best], "checkpoint")
            score(site, made.metric, [prediction], label, made.call)
            shown.add(model)


def _is_third_side(rows: Rows) -> bool:
    return any(side.index == 2 == side.split.ways - 1 for side in rows.events(Side))


def _is_among_epochs(pick: Chosen, model: ModelDraft) -> bool:
    models = _scores_of(pick)
    return model in models and all(other and other.place == model.place for other in models)


def doubt_mode(value: Value) -> None:
    """If it is a network, code that is not followed may switch its layers off."""
    if isinstance(value, LibraryObject) and value.kind == "network":
        value.attrs[FROZEN] = value.attrs.get(FROZEN) is True or None


def escape(values: Iterable[Value], gap: Gap) -> None:
    """Models and predictions among these values may be scored where we cannot see."""
    for given in values:
        for value in ends(given):
            value = revealed(
                value.bound[0] if isinstance(value, Unknown) and value.bound else value
            )
            doubt_mode(value.core if isinstance(value, Instance) else value)
            if isinstance(value, LibraryObject):  # a trainer holds its network
                escape(filter(None, [value.attrs.get("network")]), gap)
            outputs: Sequence[Prediction] = ()
            if isinstance(value, Table):
                outputs = value.detail[0] if value.error else value.predictions
            for model in (*(output.model for output in outputs), model_of(value)):
                if model:
                    model.escape = model.escape or gap
