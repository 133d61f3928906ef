"""The path of a finding through the code, from the read to the score."""

from leakcheck.facts import algebra
from leakcheck.facts.findings import TraceStep
from leakcheck.facts.mentions import read_note
from leakcheck.facts.records import Model, Score, Step
from leakcheck.facts.rows import Reorder, Resample, Span


def reached_by(
    model: Model, fact: Step | Score | Resample | None, note: str
) -> tuple[TraceStep, ...]:
    """The call at which the way to a fact inside a helper leaves the way to the fit."""
    calls = [place for place in fact.via if place not in model.via] if fact else []
    return tuple(TraceStep(place, note) for place in calls[:1])


def follows_fit(step: Step, model: Model) -> bool:
    """Where the ways to the two part, both are in one function, whose lines give the order."""
    ways = zip((*step.via, step.place), (*model.via, model.place), strict=False)
    ours, theirs = next((pair for pair in ways if pair[0] != pair[1]), (step.place, step.place))
    return ours.path == theirs.path and ours.order[:3] > theirs.order[:3]


def trace_of(
    model: Model,
    *faults: TraceStep,
    score: Score | None = None,
    fit_note: str | None = None,
    after_split: bool = False,
    after_fit: bool = False,
) -> tuple[TraceStep, ...]:
    """The read, the steps at fault, the split, the fit and the score. One step a line."""
    score = score or next(iter(model.held_out or model.scores), None)
    sources = model.rows.sources[:2]
    reads = [TraceStep(each.place, read_note(each, model.is_observed)) for each in sources]
    division = algebra.division(model.rows, score.rows) if score else None
    split = [TraceStep(division.place, "the rows are split here")] if division else []
    if division and division.random and isinstance(division.event, Span):
        shuffles = [event for event in division.before if isinstance(event, Reorder)]
        split[:0] = [
            TraceStep(event.place, "the rows are shuffled here") for event in shuffles[-1:]
        ]
    if fit_note and (picked := model.features.picked_at):
        is_first = division and model.features.picked_after <= len(division.before)
        split.insert(
            0 if is_first else len(split), TraceStep(picked, "the features are chosen here")
        )
    ending = [TraceStep(model.place, fit_note or "the model is fitted here")]
    ending += [TraceStep(score.place, "and scored here")] if score else []
    last_lines = {step.place[:3] for step in ending}
    early = [fault for fault in faults if fault.place[:3] not in last_lines]
    if after_fit:
        middle = [*split, ending[0], *early]
    else:
        middle = [*split, *early] if after_split else [*early, *split]
    by_line: dict[object, TraceStep] = {}
    for step in (*reads, *middle, *ending):
        by_line.setdefault(step.place[:3], step)
    by_line |= {step.place[:3]: step for step in (*(ending[:1] if fit_note else ()), *faults)}
    return tuple(by_line.values())
