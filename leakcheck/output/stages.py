"""A model's way from the read to the score, with each fault at the stage where it enters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from leakcheck.core.places import Place
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, Severity
from leakcheck.facts.mentions import model_name
from leakcheck.facts.records import Model, Score, Step
from leakcheck.facts.rows import Event, Resample, Side, Span
from leakcheck.rulebook.registry import all_rules


@dataclass(eq=False)
class Stage:
    """`kind` is read, prepare, resample, split, features, choose, fit or score."""

    kind: str
    names: list[str]
    place: Place | None
    fact: Step | Resample | None = None
    findings: list[Finding] = field(default_factory=list)


def stages_of(model: Model, findings: Iterable[Finding]) -> list[Stage]:
    faults = [finding for finding in findings if finding.severity is not Severity.NOTE]
    stages = list(_stages(model, {fault.place for fault in faults}))
    for fault in faults:
        if model not in fault.models:
            _borrow_stage(stages, fault, model.place)
        stage = _stage_at_fault(stages, fault)
        stage.findings.append(fault)
        if stage.kind == "features":
            stage.names += fault.columns
    joined: list[Stage] = []
    for stage in stages:
        last = joined[-1] if joined else None
        if last and _drawn_as_one(last, stage):
            last.names += stage.names
            last.findings += stage.findings
        else:
            joined.append(stage)
    for stage in joined:
        stage.names = list(dict.fromkeys(stage.names))
    return joined


def _borrow_stage(stages: list[Stage], fault: Finding, fit: Place) -> None:
    """A helper fits several models at one place, and a faulty step may feed only another."""
    other = next(model for model in fault.models if model.place == fit)
    theirs = list(_stages(other, {fault.place}))
    stage = _stage_at_fault(theirs, fault)
    if stage.fact and all(ours.place != stage.place for ours in stages):
        is_early = any(later.kind == "split" for later in theirs[theirs.index(stage) :])
        ahead = ("split", "features") if is_early else ("features",)
        stages.insert(next(n for n, ours in enumerate(stages) if ours.kind in ahead), stage)


def _drawn_as_one(first: Stage, second: Stage) -> bool:
    are_clean = not first.findings and not second.findings
    return first.kind == second.kind and (are_clean or first.place == second.place)


def _stages(model: Model, at_fault: set[Place]) -> Iterator[Stage]:
    held_out = model.held_out
    scores = [score for score in model.reported if score in held_out] or model.reported
    test = scores[0] if scores else None
    split, before = _split(model, test) if test else (None, ())
    prepared = list(_preparation(model, test, at_fault))
    early = [s for s in prepared if not (test and split) or _is_early(s, model, test, before)]
    for source in model.rows.sources:
        yield Stage("read", [source.short_name], source.place)
    yield from early
    if split:
        yield split
    yield from (stage for stage in prepared if stage not in early)
    yield Stage("features", [], None)
    for choice in model.choices:
        yield Stage("choose", [choice.what], choice.place)
    yield Stage("fit", [model_name(model)], model.place)
    if scores:
        yield Stage("score", [score.metric for score in scores], scores[0].place)


def _split(model: Model, test: Score) -> tuple[Stage | None, tuple[Event, ...]]:
    """What sets the scored rows apart, or was meant to, and what had happened to them by then."""
    division = algebra.division(model.rows, test.rows) or next(_ignored_splits(model, test), None)
    if division:
        return Stage("split", [_split_name(division)], division.place), division.before
    others = (source for source in test.rows.sources if source not in model.rows.sources)
    other = next(others, None)
    return Stage("split", [other.short_name], other.place) if other else None, ()


def _ignored_splits(model: Model, test: Score) -> Iterator[algebra.Division]:
    trained_on = set(model.rows.events(Side))
    for part in test.rows.parts:
        for index, event in enumerate(part.history):
            if isinstance(event, Side) and event not in trained_on:
                yield algebra.Division(event, part.history[:index])


def _preparation(model: Model, test: Score | None, at_fault: set[Place]) -> Iterator[Stage]:
    steps = [*model.features.steps, *(test.features.steps if test else ())]
    resamples = [*model.rows.events(Resample), *(test.rows.events(Resample) if test else ())]
    for step in dict.fromkeys(steps):
        if step.learns or step.place in at_fault:
            yield Stage("prepare", [step.call.short_name], step.place, step)
    for resample in dict.fromkeys(resamples):
        yield Stage("resample", [resample.call.short_name], resample.place, resample)


def _is_early(stage: Stage, model: Model, test: Score, before_split: tuple[Event, ...]) -> bool:
    if isinstance(stage.fact, Step):
        return all(algebra.overlap(stage.fact.rows, side) for side in (model.rows, test.rows))
    return stage.fact in before_split


def _split_name(division: algebra.Division) -> str:
    if isinstance(division.event, Side):
        name = division.event.split.call.short_name
        return "cross-validation" if name == "check_cv" else name  # what a plain `cv=5` stands for
    return "by position" if isinstance(division.event, Span) else "by a condition"


def _stage_at_fault(stages: list[Stage], finding: Finding) -> Stage:
    by_kind = {stage.kind: stage for stage in stages}
    kind = all_rules()[finding.rule].stage
    on_its_line = [s for s in stages if s.place and s.place[:3] == finding.place[:3]]
    candidates = (
        *(stage for stage in stages if stage.fact and stage.place == finding.place),
        *(stage for stage in (*on_its_line, *stages) if stage.kind == kind),
        *([by_kind["features"]] if finding.columns and not kind else ()),
        *(stage for stage in stages if stage.place == finding.place),
        *on_its_line,
    )
    return candidates[0] if candidates else by_kind["fit"]
