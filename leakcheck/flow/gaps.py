"""Where each model's trail is lost, if it is. Nothing is verified for a model with a gap."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import islice

from leakcheck.facts import algebra
from leakcheck.facts.algebra import Relation
from leakcheck.facts.mentions import source_mention
from leakcheck.facts.records import BY_HAND, Features, Gap
from leakcheck.facts.rows import Member, Rows, Where
from leakcheck.flow.operations import learning
from leakcheck.flow.running.run import Run
from leakcheck.flow.state.drafts import DECLARE, ModelDraft, UnknownStep
from leakcheck.flow.state.values import LibraryObject

SCORED_ELSEWHERE = "it may be the one that is loaded and scored elsewhere in the project"
_SPLIT_PLAINLY = "take both from one split"


def models_of(run: Run, scored_elsewhere: Collection[Rows]) -> list[ModelDraft]:
    """The entry's models, those that are only suspected too, each with all of its gaps.

    `scored_elsewhere`: the rows on which the project scores models whose training was not found.
    """
    scored_here = {model.place for model in run.drafts.models if _tests(model)}  # on some path
    # An option that only evaluates a checkpoint adds nothing if the fit is scored on those rows.
    untrained = run.scored_untrained
    unmet = {model.place: set(scored_elsewhere) for model in run.drafts.models}
    for model in run.drafts.models:
        unmet[model.place] -= {score.rows for score in model.scores if score.rows}
    for model in run.drafts.models:
        if model.own_loss and not _is_scored_wholly(model):
            model.escape = model.own_loss
        if model in run.saved or model.predicted:
            model.inference = model.statistical
        may_be_it = model in run.saved or untrained
        if may_be_it and not model.escape and model.place not in scored_here:
            run.shared.footprint.takes.add((SCORED_ELSEWHERE, run.project))
            model.escape = Gap(model.place, SCORED_ELSEWHERE) if unmet[model.place] else None
        if model in run.saved and _may_be_tested_later(model, untrained):
            model.gaps.append(Gap(model.place, SCORED_ELSEWHERE, blurs=True))
        if run.embeds and model.family == "network":
            model.family = "recommender"
        model.gaps = list(dict.fromkeys(_gaps(model)))
    return [*run.drafts.models, *_unexplained(run)]


def _may_be_tested_later(model: ModelDraft, untrained: set[Rows]) -> bool:
    """Whether all of its scores steer it, and its script scores loaded weights on other rows."""
    if not model.choices or not model.rows or _tests(model):
        return False
    seen = {model.rows, *(choice.rows for choice in model.choices)}
    others = filter(None, untrained)
    return any(not any(algebra.overlap(rows, own) for own in seen) for rows in others)


def _is_scored_wholly(model: ModelDraft) -> bool:
    """Whether it has a score, and predicts no other rows that its own loss could score."""
    unscored = (each.rows for each in model.predicted if not each.scores)
    has_score = any(not score.watched for score in model.scores)
    return has_score and all(algebra.covers(model.rows, rows) for rows in unscored)


def _unexplained(run: Run) -> list[ModelDraft]:
    models = run.drafts.models
    places = {place for model in models for place in (model.place, *model.via)}

    def is_explained(learner: object) -> bool:
        if not isinstance(learner, LibraryObject):
            return False
        return learner.model in models or "only transforms" in learner.attrs

    left = [
        suspect
        for suspect in run.drafts.suspects
        if suspect.model.place not in places and not is_explained(suspect.learner)
    ]
    strong = [suspect.model for suspect in left if not suspect.weak]
    if strong or models:
        return strong
    weak = [suspect.model for suspect in left if not suspect.faint]
    return weak[-1:] or list(islice(_untrained(run), 1))


def faint_suspects(run: Run) -> list[ModelDraft]:
    """For a project that shows no model: the last unknown call that is given plain data."""
    return [suspect.model for suspect in run.drafts.suspects if suspect.faint][-1:]


def _untrained(run: Run) -> Iterator[ModelDraft]:
    for prediction in filter(None, run.orphans):
        learner = prediction.learner
        if isinstance(learner, LibraryObject) and not learner.model and learner.name != BY_HAND:
            place = prediction.scores[0].place
            gap = Gap(place, learning.TRAINED_ELSEWHERE)
            model = learning.unseen_model(run, gap, learner.name)
            own = {each: None for each in run.orphans if each and each.learner is learner}
            model.scores = [score for each in own for score in each.scores]
            yield model


def _gaps(model: ModelDraft) -> Iterator[Gap]:
    for source in model.rows.sources:
        if source.reader == "parameter":
            yield Gap(model.place, "its data comes from a caller that is not in the project")
    given = [model.features, *(score.features for score in model.scores)]
    steps = (step for features in _distinct(given) for step in features.steps)
    for step in (*steps, *model.inner_steps, *(model.label.steps if model.label else ())):
        if isinstance(step, UnknownStep):
            yield step.gap
    yield from model.gaps
    if model.may_see_label and not model.features.rest:  # else its table is listed as unread
        doubt = "could not tell whether the label is among the columns that are picked"
        yield Gap(model.features.picked_at or model.place, f"{doubt}; drop it by name", True)
    if not model.rows:
        yield Gap(model.place, "its training rows could not be followed")
    relations = {
        score.rows: algebra.relation(model.rows, score.rows) for score in model.scores if model.rows
    }
    for score in model.scores if model.rows else ():
        if relations[score.rows] is Relation.UNKNOWN and not score.trains:
            yield _unknown_relation(model, score.rows)
    held_out = [rows for rows, found in relations.items() if found is Relation.DISJOINT]
    if model.escape and not _tests(model):
        yield model.escape._replace(upstream=False)
    if model.family in ("network", "recommender") and all(score.trains for score in model.scores):
        yield from islice(_unknown_metrics(model), 1)
    yield from _unknown_influences(model, held_out)


def _unknown_metrics(model: ModelDraft) -> Iterator[Gap]:
    """Other rows are predicted between epochs in order to be scored."""
    for each in model.predicted:
        if each.watches and not each.trains and not algebra.covers(model.rows, each.rows):
            advice = "declare the function that does it as `scores`"
            yield Gap(each.watches, f"could not tell how these predictions are scored; {advice}")


def _tests(model: ModelDraft) -> list[Rows]:
    """Rows that steered a choice are no final test, so that one may be made out of sight."""
    return [
        rows
        for rows in dict.fromkeys(score.rows for score in model.scores)
        if algebra.disjoint(model.rows, rows)
        and not any(algebra.overlap(rows, choice.rows) for choice in model.choices)
    ]


def _distinct(features: list[Features]) -> list[Features]:
    return list({id(each): each for each in features}.values())


def _unknown_relation(model: ModelDraft, scored: Rows) -> Gap:
    doubt = "could not tell whether it was trained on the rows that score it"
    for source in (*scored.sources, *model.rows.sources):
        if source.opaque and source not in set(scored.sources) & set(model.rows.sources):
            advice = DECLARE if "." in source.reader else _SPLIT_PLAINLY
            origin = source_mention(source)
            return Gap(source.place, f"{doubt}, as some come from {origin}; {advice}")
    return Gap(model.place, f"{doubt}; {_SPLIT_PLAINLY}")


def _unknown_influences(model: ModelDraft, held_out: list[Rows]) -> Iterator[Gap]:
    """Steps and choices that may or may not have seen the held-out rows."""
    steps = (step for step in model.features.steps if step.learns)
    influences = [(step.place, step.rows, "this step learns from") for step in steps]
    influences += [
        (choice.place, choice.rows, "this choice is made on") for choice in model.choices
    ]
    for place, rows, what in influences if held_out else ():
        if any(_may_be_among(rows, other, model) for other in held_out):
            yield Gap(place, f"could not tell whether {what} held-out rows", upstream=True)


def _may_be_among(rows: Rows, held_out: Rows, model: ModelDraft) -> bool:
    """Another array of an archive may be a further column of the same rows."""
    division = algebra.division(rows, held_out)
    event = division.event if division else None
    if isinstance(event, Where) and isinstance(event.subject, Member):
        return event in model.rows.events(Where) and not algebra.overlap(rows, model.rows)
    return algebra.relation(rows, held_out) is Relation.UNKNOWN
