"""What was followed, and what was verified."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.places import Place
from leakcheck.engine.result import Coverage, Credit, Verified, is_called
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Model
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import dropped_leaks
from leakcheck.rulebook.registry import Rule

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.replay.model_scores import ModelScores


def coverage(
    models: Iterable[Model], findings: Iterable[Finding], replayed: Iterable[ModelScores]
) -> list[Coverage]:
    """One entry for each place where a model is fitted. It is followed if all of them are."""
    reaching = defaultdict(list)
    for finding in findings:
        for place in {model.place for model in finding.models}:
            reaching[place].append(finding)
    scores = {scored.model: scored for scored in replayed}

    def rank(model: Model) -> tuple[bool, bool, int]:
        is_measured = model in scores and scores[model].unmeasured is None
        faults = sum(model in finding.models for finding in reaching[model.place])
        return model.unfollowed is not None, is_measured, faults

    groups = (list(chain(*_followed(group))) or group for group in _by_place(models).values())
    shown = [max(group, key=rank) for group in groups]
    return [Coverage(model, tuple(reaching[model.place]), scores.get(model)) for model in shown]


def _by_place(models: Iterable[Model]) -> dict[Place, list[Model]]:
    """A function that was run with no caller counts only where the project has none either."""
    fits = defaultdict(list)
    for model in sorted(models, key=lambda model: model.place.order):
        fits[model.place].append(model)
    return {place: list(filter(is_called, group)) or group for place, group in fits.items()}


def _followed(fits: list[Model]) -> list[list[Model]]:
    """Those that the code gives, if all of them are followed, and likewise those of a real run."""
    accounts = ([m for m in fits if m.is_observed == is_run] for is_run in (False, True))
    return [each for each in accounts if each and not any(model.unfollowed for model in each)]


def verified(
    rules: Iterable[Rule],
    shown: Project,
    raised: Iterable[Finding],
    ignores: Callable[[str, Path], bool],
) -> list[Verified]:
    """`raised` holds every finding, the suppressed and the superseded too.

    `ignores` tells whether a rule is off in a file.
    """
    faulty: dict[str, set[Place]] = defaultdict(set)
    for finding in raised:
        # With no model, the trace tells which predictions or table it is about.
        reached = [m.place for m in finding.models] or [step.place for step in finding.trace]
        faulty[finding.rule].update((finding.place, *reached))
    fits = {
        place: (_followed(group), group) for place, group in _by_place(shown.facts.models).items()
    }
    found = []
    for rule in rules:
        if rule.clean:
            judged = {
                each
                for each in rule.clean.judged(shown)
                if rule.clean.observable or isinstance(each, Place) or not each.is_observed
            }
            places = set(_proved(judged, fits, partial(ignores, rule.name)))
            # A cause that is reported under another rule still fits this one.
            places.difference_update(*(faulty[name] for name in (rule.name, *rule.gives_way_to)))
            if in_order := tuple(sorted(places, key=lambda place: place.order)):
                found.append(Verified(rule.name, rule.clean.statement, in_order))
    return found


def _proved(
    judged: set[Model | Place],
    fits: dict[Place, tuple[list[list[Model]], list[Model]]],
    is_off: Callable[[Path], bool],
) -> Iterator[Place]:
    yield from (each for each in judged if isinstance(each, Place) and not is_off(each.path))
    for place, (accounts, models) in fits.items():
        if any(map(judged.issuperset, accounts)):
            if not any(is_off(path) for model in models for path in model.files):
                yield place


def credits(datasets: Iterable[Dataset]) -> list[Credit]:
    found = {
        (dataset.path, name): Credit(dataset.path, name, leak.evidence)
        for dataset in datasets
        for leak in dropped_leaks(dataset)
        for name in leak.columns
    }
    return [found[key] for key in sorted(found)]
