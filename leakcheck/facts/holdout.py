"""Which rows the code meant to hold out from a model, and whether it did."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.facts import algebra
from leakcheck.facts.algebra import Narrowing
from leakcheck.facts.records import Choice, Features, Model, Score, Step, StepKind
from leakcheck.facts.rows import Member, Reorder, Resample, Rows, Side, Span, Where
from leakcheck.facts.terms import Call

_EPOCH_CHOICES = ("checkpoint", "early stopping")
_NETWORKS = ("network", "recommender")  # the second is any with an embedding layer
PUBLISHED = "the published split"  # its sides are for training, validation and the test


class Trial(NamedTuple):
    """Rows that test a model. Without a score, the code only predicts them, as for a plot."""

    rows: Rows
    features: Features
    score: Score | None


@lru_cache(1024)  # several rules ask
def trials(model: Model) -> list[Trial]:
    """The model's tests, whether or not their rows were really kept from it."""
    held_out = model.held_out
    scores = [s for s in model.reported if s in held_out or meant_apart(model, s.rows)]
    if not all(score.watched for score in held_out):  # then one on its own rows is no test
        scores = [score for score in scores if score.rows != model.rows]
    predicted = [
        Trial(rows, features, None)
        for rows, features in model.unscored
        if _cut_from(model.rows, rows)
    ]
    if predicted and all(score.watched for score in scores):
        scores = [s for s in scores if any(algebra.overlap(s.rows, t.rows) for t in predicted)]
    return [Trial(score.rows, score.features, score) for score in scores] or predicted


def _cut_from(training: Rows, rows: Rows) -> bool:
    """Whether a split, and not the lack of labels, keeps these rows from training."""
    found = algebra.division(training, rows)
    if not found or not algebra.disjoint(training, rows):
        return False
    if isinstance(found.event, Where):
        return found.event.op in "<>"
    return isinstance(found.event, Side) or len(rows.sources) == 1


def meant_apart(model: Model, rows: Rows) -> Place | None:
    """Where these rows are made a test side, although the model has seen some of them."""
    if not algebra.overlap(model.rows, rows):
        return None
    cuts = [e for part in rows.parts for e in part.history if isinstance(e, Narrowing)]
    identical = algebra.same(model.rows, rows)
    for event in reversed(cuts):
        if identical or all(event in part.history for part in model.rows.parts):
            is_test_side = isinstance(event, Side) and event.index == event.split.ways - 1
            if is_test_side and event is cuts[-1]:
                return event.place  # it is fitted on the test side itself
        elif _is_test_cut(event, model) or (_is_clear_network(model) and validates(model, rows)):
            return event.place
    trained_on = model.rows.sources
    if len(trained_on) in (2, 3) and len(rows.sources) == 1 and rows.sources[0] in trained_on[1:]:
        added = rows.sources[0]
        return added.place if added.path or (added.unread and not added.in_loop) else None
    return None


def training_retest(model: Model) -> Score | None:
    """A network's only test after training, if it reads the training rows a second time for it."""
    final = [score for score in model.scores if score.is_final and not score.watched]
    if not final or not _is_clear_network(model) or not model.has_known_scores:
        return None
    own = {identity for column in model.features.every for identity in column.inputs}

    def reads_again(score: Score) -> bool:
        is_reread = all(own.isdisjoint(column.inputs) for column in score.features.every)
        return is_reread and algebra.covers(model.rows, score.rows)

    whole = (score for score in final if algebra.covers(score.rows, model.rows))
    return next(whole, None) if all(map(reads_again, final)) else None


def is_only_final_test(model: Model, score: Score) -> bool:
    """Whether it follows a network's training, which the held-out rows only watch."""
    is_last = score.is_final and not any(other.is_final for other in model.held_out)
    return is_last and _is_clear_network(model) and model.has_known_scores


def _is_clear_network(model: Model) -> bool:
    """Where paths were merged, a choice on other rows may have been lost."""
    return model.family in _NETWORKS and not model.is_blurred


def validates(model: Model, rows: Rows) -> bool:
    """Whether these rows pick its checkpoint or stop its training, or were split off for that.

    A network is not fitted again on all of the rows, as a small model is once it has been chosen.
    """
    cut = next(reversed(list(rows.events(Side))), None)
    if cut and cut.index and cut not in model.rows.events(Side) and model.family in _NETWORKS:
        return True
    picks = (c for c in model.choices if c.what in _EPOCH_CHOICES)
    return any(choice.rows == rows for choice in picks)


def training_validation(model: Model) -> Choice | None:
    """The choice of a network's epoch, if only separate passes over training rows make it."""
    picks = [choice for choice in model.choices if choice.what in _EPOCH_CHOICES]
    if not _is_clear_network(model) or not all(algebra.covers(model.rows, c.rows) for c in picks):
        return None
    return next((choice for choice in picks if choice.by and not choice.by.watched), None)


def _is_test_cut(event: Narrowing, model: Model) -> bool:
    if isinstance(event, Side):
        call = event.split.call
        # A sample of a few rows is a spot check; a share of them is a test set.
        is_share = "frac" in call.kwargs or any(model.rows.events(Side))
        is_share |= any(span.start for span in model.rows.events(Span))  # rows were dropped for it
        return bool(event.index) or (call.name == "sample" and is_share)
    if isinstance(event, Where) and isinstance(event.subject, Member):
        return event not in model.rows.parts[0].history  # it is added to the training part
    if isinstance(event, Where):
        dated = isinstance(event.value, str) and event.value[:4].isdigit()
        earlier = (w.op == "<" for w in model.rows.events(Where) if w.subject == event.subject)
        is_fold = event.op == "==" and type(event.value) is int and bool(event.columns)
        is_fold &= model.family in _NETWORKS
        return is_fold or (event.op == ">" and (dated or any(earlier)))
    if event.start is not None:
        return event.stop is None or event.stop.minus(event.start).terms != frozenset()
    rivals = any(span.over == event.over for span in model.rows.events(Span))
    return rivals or bool(event.stop and event.stop.terms)


def cause_of(step: Step) -> object:
    """The mean and the spread that scale a column are one cause."""
    together = step.kind is StepKind.STATISTIC and step.use in ("scale", "clip")
    return (step.rows, step.inputs, step.use) if together else step


def causes(steps: Iterable[Step]) -> list[Step]:
    """One step for each cause."""
    found: dict[object, Step] = {}
    for step in steps:
        found.setdefault(cause_of(step), step)
    return list(found.values())


def stays_on_its_side(step: Step, training: Rows, held_out: Rows) -> bool:
    """Whether each group that it is learned from is one moment, or lies on one side."""
    if not step.within or step.sees_labels:
        return False
    found = algebra.division(training, held_out)
    if step.momentary or not found:
        return step.momentary
    cut = found.event
    if isinstance(cut, Where):
        tested = {"index"} if cut.subject == "index" else cut.columns
        return bool(tested) and tested <= step.within
    if found.grouped:
        column = cut.split.group if isinstance(cut, Side) else None
        return column is None or column in step.within
    orders = [event for event in found.before if isinstance(event, Reorder)]
    return bool(orders) and not found.random and not step.within.isdisjoint(orders[-1].by[:1])


def copies_on_both_sides(model: Model, rows: Rows) -> Iterator[Resample]:
    """The resampling that put copies or blends of training rows among these rows."""
    for found in algebra.divisions(model.rows, rows):
        if not isinstance(found.event, Where) and not found.grouped:
            made = (event for event in found.before if isinstance(event, Resample))
            yield from (event for event in made if _adds_copies(model, event))


def _adds_copies(model: Model, event: Resample) -> bool:
    """A number that differs makes a row a negative, unless the label comes from the data."""
    label = model.label
    is_read = label and (label.origin or any(isinstance(name, str) for name in label.inputs))
    return event.adds and not event.kin and not (event.renumbers and not is_read)


def kin_on_both_sides(model: Model, rows: Rows) -> Iterator[tuple[Resample, Place]]:
    """Where several items are made from one thing, and where they are then dealt at random."""
    for found in algebra.divisions(model.rows, rows):
        made = (event for event in found.before if isinstance(event, Resample) and event.kin)
        yield from ((event, found.place) for event in made if found.random)


def oversampling(model: Model, rows: Rows) -> Iterator[Resample]:
    """The resampling that changed these rows' class shares. A bootstrap of them all does not."""
    for part in rows.parts:
        for index, event in enumerate(part.history):
            if isinstance(event, Resample) and _adds_copies(model, event):
                of_a_class = index > 0 and isinstance(part.history[index - 1], Where)
                if of_a_class or event.call.name.startswith("imblearn"):
                    yield event


def kind_of(model: Model) -> tuple[object, ...]:
    """A training score is fine beside a held-out score of a like model on the same features."""
    names = frozenset(column.name for column in model.features.columns if column.sure)
    core = core_estimator(model.estimator) or model.estimator
    return model.entry, core.short_name, names - {None}


def core_estimator(estimator: Call) -> Call | None:
    """The model inside any pipelines and searches. None if it is not known."""
    inner: object = estimator
    if estimator.short_name.endswith("SearchCV"):
        inner = estimator.args[0] if estimator.args else estimator.kwargs.get("estimator")
    elif estimator.short_name.lower().endswith("pipeline"):
        inner = estimator.args or estimator.kwargs.get("steps")
        while type(inner) in (list, tuple) and inner:
            inner = inner[-1]
    if inner is estimator:
        return estimator
    return core_estimator(inner) if isinstance(inner, Call) else None
