"""The path of a finding through the code, from the read to the score."""

from leakcheck.findings import TraceStep
from leakcheck.flow import algebra
from leakcheck.flow.facts import Model, Score, Step


def reached_by(model: Model, fact: Step | Score | None, note: str) -> tuple[TraceStep, ...]:
    """The call at which the way to a fact inside a helper leaves the way to the fit."""
    calls = [place for place in fact.via if place not in model.via] if fact else []
    return tuple(TraceStep(place, note) for place in calls[:1])


def trace_of(
    model: Model, *faults: TraceStep, score: Score | None = None, fit_note: str | None = None
) -> tuple[TraceStep, ...]:
    """The read, the steps at fault, the split, the fit and the score. One step a line."""
    score = score or next(iter(model.held_out or model.scores), None)
    steps = []
    for source in model.rows.sources[:2]:
        found = " (found in the project by its file name)" if source.guessed else ""
        steps.append(TraceStep(source.place, f"`{source.name}` is read here{found}"))
    split = algebra.division(model.rows, score.rows) if score else None
    middle = [*faults, *([TraceStep(split.place, "the rows are split here")] if split else [])]
    if len({step.place.path for step in middle}) == 1:
        middle.sort(key=lambda step: step.place.order)
    steps += middle
    steps.append(TraceStep(model.place, fit_note or "the model is fitted here"))
    if score:
        steps.append(TraceStep(score.place, "and scored here"))
    by_line: dict[object, TraceStep] = {}
    for step in steps:
        if step.place[:3] not in by_line or step in faults or step.note == fit_note:
            by_line[step.place[:3]] = step
    return tuple(by_line.values())
