"""Two witnesses, one answer: what the code says of a model, and what its run showed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Facts, Model, Step
from leakcheck.observer.pricing import agree, priced
from leakcheck.replay.measuring import Measured
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import all_rules

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.observer.observation import Observation
    from leakcheck.replay.corrections import Remedy
    from leakcheck.replay.model_scores import ModelScores


class Reconciler:
    def __init__(self, seen: Observation, datasets: Sequence[Dataset]) -> None:
        """`datasets` are the observed ones."""
        self._seen, self._datasets = seen, list(datasets)
        self._twins = {model: list(twins) for model, twins in seen.twins.items()}
        for model in seen.models:
            for twin in seen.twins[model]:
                self._twins.setdefault(twin, []).append(model)

    def accounts(self, project: Project) -> tuple[Project, Project]:
        """The rules judge each apart, since the rows of one cannot be compared with the other's."""
        read = [model for model in project.facts.models if not model.is_observed]
        files = [dataset for dataset in project.datasets if dataset not in self._datasets]
        entries = frozenset(model.entry for model in self._seen.models)
        return (
            replace(project, facts=replace(project.facts, models=read), datasets=files),
            Project(Facts(self._seen.models, evaluating=entries), self._datasets, []),
        )

    def united(self, raised: Sequence[Finding]) -> list[Finding]:
        """Where both find one cause, the code's finding stays, since it has the user's names."""
        tables = {dataset.path for dataset in self._datasets}
        seen = [f for f in raised if f.place.path in tables or any(m.is_observed for m in f.models)]
        read = [finding for finding in raised if not any(finding is each for each in seen)]
        new = [f for f in seen if not any(self._is_told(f, told) for told in read)]
        return [replace(f, models=self._with_twins(f.models)) for f in (*read, *new)]

    def _with_twins(self, models: Sequence[Model]) -> tuple[Model, ...]:
        twins = (twin for model in models for twin in self._twins.get(model, ()))
        return tuple(dict.fromkeys((*models, *twins)))

    def _is_told(self, seen: Finding, told: Finding) -> bool:
        if not seen.models:  # of the table itself
            return seen.rule == told.rule and not told.models
        shared = [m for m in seen.models if any(twin in told.models for twin in self._twins[m])]
        if not shared:
            return False
        if all_rules()[seen.rule].about_features:
            names = {n for c in told.columns for n in self._seen.observed_names(shared[0], c)}
            is_unmatched = seen.rule == told.rule and not names
            is_alike = all_rules()[told.rule].about_features
            return is_alike and (is_unmatched or names.issuperset(seen.columns))
        if isinstance(seen.cause, Step):
            return seen.rule == told.rule and seen.place[:2] == told.place[:2]
        # Rows that the code cuts by hand can look like another fault of the same score.
        is_of_sides = not (told.columns or told.cause or seen.columns or seen.cause)
        stage = all_rules()[seen.rule].stage
        return seen.rule == told.rule or (
            is_of_sides
            and stage == "score"
            and not all_rules()[told.rule].stage
            and not all_rules()[seen.rule].corrected_metric
        )

    def measure(
        self,
        findings: Sequence[Finding],
        remedies: Mapping[str, Remedy],
        replayed: Callable[[Sequence[Finding], Sequence[Model]], Measured],
        tell: Callable[[int, int, Model], None],
    ) -> Measured:
        """By refits. What they cannot price is left to replay, if that gives the run's score."""
        times = {model: dataset.time for dataset in self._datasets for model in dataset.models}
        found, scores = priced(self._seen, findings, remedies, times, tell)
        real = {each.model: each for each in scores}
        left = {
            number: replace(finding, models=tuple(m for m in finding.models if not m.is_observed))
            for number, finding in enumerate(found)
            if finding.rule in remedies and not finding.impact and self._seen.refit_seconds
            if any(model.rows and not model.is_observed for model in finding.models[:1])
        }
        models = [model for finding in left.values() for model in finding.models]
        again = replayed(list(left.values()), list(dict.fromkeys(models)))
        unlike = {
            each.model
            for each in again.models
            if any(_differ(each, real[m]) for m in self._twins.get(each.model, ()) if m in real)
        }
        for number, repeat in zip(left, again.findings, strict=True):
            finding = found[number]
            if repeat.impact and unlike.isdisjoint(repeat.models):
                found[number] = replace(repeat, models=finding.models, unmeasured=None)
            else:
                found[number] = replace(finding, unmeasured=finding.unmeasured or repeat.unmeasured)
        of_twins = (
            replace(each, model=twin) for each in scores for twin in self._twins[each.model]
        )
        return Measured(found, [*again.models, *of_twins, *scores])


def _differ(replayed: ModelScores, real: ModelScores) -> bool:
    if replayed.as_written is None or real.as_written is None:
        return False
    metric = real.metric or ""
    return replayed.metric != metric or not agree(metric, real.as_written, replayed.as_written)
