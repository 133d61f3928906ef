"""What was followed, what was verified, and what could not be checked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from leakcheck.core.places import Place
from leakcheck.engine.result import Coverage, Credit, Verified
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Model
from leakcheck.rulebook.reach import dropped_leaks

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.metrics.evaluation import Evaluation
    from leakcheck.replay.measuring import ModelScores


def _is_tested(model: Model) -> bool:
    return bool(model.held_out)


def _is_labelled(model: Model) -> bool:
    return model.label is not None and bool(model.features.every)


# What a rule's silence shows, and of which followed models.
_OF_MODELS: dict[str, tuple[str, Callable[[Model], bool]]] = {
    "label-in-features": ("The code passes no form of the label as a feature", _is_labelled),
    "future-in-features": ("No feature is computed from later rows", _is_labelled),
    "fit-on-test": ("No preprocessing is fitted on the held-out rows", _is_tested),
    "fit-before-split": ("No preprocessing is fitted before the split", _is_tested),
    "resample-before-split": ("No rows are resampled before the split", _is_tested),
    "train-test-overlap": ("The code keeps training and held-out rows apart", _is_tested),
    "no-holdout": ("The score comes from held-out rows", _is_tested),
    "tuned-on-test": ("The rows of the final score steer no choice in the code", _is_tested),
}
_OF_TABLES: dict[str, tuple[str, Callable[[Dataset], bool]]] = {
    "leaky-column": ("No feature's values give the label away", lambda d: bool(d.verdicts.task)),
    "id-feature": ("No identifier is a feature", lambda d: bool(d.verdicts.columns)),
    "post-outcome-feature": (
        "No feature dates from after the prediction",
        lambda d: bool(d.unavailable or (d.time and d.profile)),
    ),
}
_OF_EVALUATIONS: dict[str, tuple[str, Callable[[Evaluation], bool]]] = {
    "metric-mismatch": ("The claimed scores match the recomputed ones", lambda e: bool(e.claimed)),
    "no-better-than-baseline": ("The predictions beat a constant", lambda e: bool(e.baseline)),
}


def coverage(
    models: Iterable[Model], findings: Iterable[Finding], replayed: Iterable[ModelScores]
) -> list[Coverage]:
    """One entry for each place where a model is fitted."""
    fits = defaultdict(list)
    for model in models:
        fits[model.place].append(model)
    reaching = defaultdict(list)
    for finding in findings:
        for place in {model.place for model in finding.models}:
            reaching[place].append(finding)
    scores = {scored.model: scored for scored in replayed}

    def rank(model: Model) -> tuple[bool, bool, int]:
        is_measured = model in scores and scores[model].unmeasured is None
        faults = sum(model in finding.models for finding in reaching[model.place])
        return model.unfollowed is None, is_measured, faults

    best = [max(fits[place], key=rank) for place in sorted(fits, key=lambda place: place.order)]
    return [Coverage(model, tuple(reaching[model.place]), scores.get(model)) for model in best]


def verified(
    models: Sequence[Coverage],
    datasets: Sequence[Dataset],
    evaluations: Sequence[Evaluation],
    raised: Iterable[Finding],
    ran: Collection[str],
) -> Iterator[Verified]:
    """`raised` holds every finding, the excused and the superseded too."""
    faulty: dict[str, set[Place]] = defaultdict(set)
    for finding in raised:
        faulty[finding.rule].update((finding.place, *(model.place for model in finding.models)))
    followed = [entry.model for entry in models if entry.followed]
    judged = {
        **{
            rule: (statement, [model.place for model in followed if applies(model)])
            for rule, (statement, applies) in _OF_MODELS.items()
        },
        **{
            rule: (
                statement,
                [u.place for d in datasets if applies(d) for u in d.uses if u.columns],
            )
            for rule, (statement, applies) in _OF_TABLES.items()
        },
        **{
            rule: (statement, [each.place for each in evaluations if applies(each)])
            for rule, (statement, applies) in _OF_EVALUATIONS.items()
        },
    }
    for rule, (statement, places) in judged.items():
        if rule in ran and (clean := set(places) - faulty[rule]):
            yield Verified(rule, statement, tuple(sorted(clean, key=lambda place: place.order)))


def credits(datasets: Iterable[Dataset]) -> list[Credit]:
    found = {
        (dataset.path, name): Credit(dataset.path, name, leak.evidence)
        for dataset in datasets
        for leak in dropped_leaks(dataset)
        for name in leak.columns
    }
    return [found[key] for key in sorted(found)]
