"""A model's way from the read to the score, with each fault at the stage where it enters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from leakcheck.findings import Finding, Severity
from leakcheck.flow import algebra
from leakcheck.flow.facts import Model, Score, Step
from leakcheck.flow.rows import Resample, Side, Source, Span
from leakcheck.places import Place

# One call, such as `cross_val_score`, can be the split, the fit and the score, and a column's
# finding stands at the fit. So for these rules a place does not tell the stage.
_STAGE_OF_RULE = {
    "accuracy-on-imbalanced": "score",
    "future-in-features": "features",
    "group-overlap": "split",
    "metric-mismatch": "score",
    "no-better-than-baseline": "score",
    "no-holdout": "score",
    "shuffled-time-split": "split",
    "train-test-overlap": "split",
    "tuned-on-test": "choose",
    "unshuffled-split": "split",
}


@dataclass
class Stage:
    """`kind` is read, prepare, resample, split, features, choose, fit or score."""

    kind: str
    names: list[str]
    place: Place | None
    fact: object = None
    findings: list[Finding] = field(default_factory=list)


def stages_of(model: Model, findings: Iterable[Finding]) -> list[Stage]:
    stages = list(_stages(model))
    for finding in findings:
        if finding.severity is not Severity.NOTE:
            stage = _stage_at_fault(stages, finding)
            stage.findings.append(finding)
            if stage.kind == "features":
                stage.names += finding.columns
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


def _drawn_as_one(first: Stage, second: Stage) -> bool:
    are_clean = not first.findings and not second.findings
    return first.kind == second.kind and (are_clean or first.place == second.place)


def _stages(model: Model) -> Iterator[Stage]:
    held_out = model.held_out
    scores = [score for score in held_out or model.scores if not score.watched]
    test = next(iter(scores or held_out), None) if held_out else None
    division = algebra.division(model.rows, test.rows) if test else None
    prepared = list(_preparation(model, test))
    early = [
        stage
        for stage in prepared
        if not test or _is_early(stage, model, test, division.before if division else ())
    ]
    for source in model.rows.sources:
        yield Stage("read", [_file_name(source)], source.place)
    yield from early
    if division:
        yield Stage("split", [_split_name(division)], division.place)
    elif test:
        source = test.rows.sources[0]
        yield Stage("split", [_file_name(source)], source.place)
    yield from (stage for stage in prepared if stage not in early)
    yield Stage("features", [], None)
    for choice in model.choices:
        yield Stage("choose", [choice.what], choice.place, choice)
    yield Stage("fit", [model.estimator.short_name], model.place)
    if scores:
        yield Stage("score", [score.metric for score in scores], scores[0].place)


def _preparation(model: Model, test: Score | None) -> Iterator[Stage]:
    steps = [*model.features.steps, *(test.features.steps if test else ())]
    resamples = [*model.rows.events(Resample), *(test.rows.events(Resample) if test else ())]
    for step in dict.fromkeys(steps):
        if step.learns:
            yield Stage("prepare", [step.call.short_name], step.place, step)
    for resample in dict.fromkeys(resamples):
        yield Stage("resample", [resample.call.short_name], resample.place, resample)


def _is_early(stage: Stage, model: Model, test: Score, before_split: tuple[object, ...]) -> bool:
    if isinstance(stage.fact, Step):
        return all(algebra.overlap(stage.fact.rows, side) for side in (model.rows, test.rows))
    return stage.fact in before_split


def _file_name(source: Source) -> str:
    return PureWindowsPath(source.name).name if source.path else source.name  # either separator


def _split_name(division: algebra.Division) -> str:
    if isinstance(division.event, Side):
        return division.event.split.call.short_name
    return "by position" if isinstance(division.event, Span) else "by a condition"


def _stage_at_fault(stages: list[Stage], finding: Finding) -> Stage:
    by_kind = {stage.kind: stage for stage in stages}
    kind = _STAGE_OF_RULE.get(finding.rule)
    on_its_line = [s for s in stages if s.place and s.place[:3] == finding.place[:3]]
    candidates = (
        *(stage for stage in stages if stage.fact is not None and stage.fact is finding.cause),
        *(stage for stage in (*on_its_line, *stages) if stage.kind == kind),
        *(stage for stage in on_its_line if stage.kind in ("prepare", "resample")),
        *([by_kind["features"]] if finding.columns and not kind else on_its_line),
    )
    return candidates[0] if candidates else by_kind["fit"]
