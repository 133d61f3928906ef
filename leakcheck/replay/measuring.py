"""Measure findings: train on the project's data with each fault and without it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core import gate
from leakcheck.core.places import Place
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Column, Features, Model
from leakcheck.facts.rows import Part, Rows, Source
from leakcheck.facts.terms import Call
from leakcheck.metrics.evaluation import ERRORS
from leakcheck.replay import limits
from leakcheck.replay.limits import needs_run
from leakcheck.replay.model_scores import ModelScores

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.data.store import TableStore
    from leakcheck.replay.corrections import Remedy
    from leakcheck.replay.costing import Cost

Progress = Callable[[int, int, Model], None]


class Measured(NamedTuple):
    findings: list[Finding]  # in the order given, with `impact` or `unmeasured` where that applies
    models: list[ModelScores]


def measure(
    findings: Sequence[Finding],
    remedies: Mapping[str, Remedy],
    models: Sequence[Model],
    datasets: Sequence[Dataset],
    store: TableStore,
    progress: Progress | None = None,
) -> Measured:
    """`remedies` go by rule, and a finding with none is left as it is.

    `progress` is told before each model how many are done, of how many, and which is next.
    """
    tables = {dataset.path: _reference_model(dataset) for dataset in datasets}
    reaching: dict[Model, dict[int, Finding]] = {}
    for number, finding in enumerate(findings):
        if finding.rule in remedies:
            for model in finding.models or filter(None, [tables.get(finding.place.path)]):
                reaching.setdefault(model, {})[number] = finding
    clean = [model for model in models if model.rows and model.scores and model not in reaching]
    queue = [*_one_for_each_finding_first(reaching), *clean]
    owners = {model: dataset for dataset in datasets for model in dataset.models}
    costs: dict[int, list[Cost | str]] = {}
    scores: dict[Model, ModelScores] = {}
    raw = None
    left = limits.PROJECT_WORK
    for done, model in enumerate(queue):
        if progress:
            progress(done, len(queue), model)
        ours = reaching.get(model, {})
        is_needed = any(all(isinstance(cost, str) for cost in costs.get(n, ())) for n in ours)
        if reason := _obstacle(model, left if is_needed else left - limits.PROJECT_WORK / 2):
            scores[model] = ModelScores(model, unmeasured=reason)
            found: Mapping[int, Cost | str] = dict.fromkeys(ours, reason)
        else:
            from leakcheck.replay import costing, estimates, raw_tables

            raw = raw or raw_tables.RawTables(store, (s for m in queue for s in m.rows.sources))
            work = min(limits.MODEL_WORK, left / 2) if is_needed else limits.FURTHER_MODEL_WORK
            replay = costing.ModelReplay(model, ours, remedies, owners.get(model), raw, work)
            result = estimates.cost_model(replay)
            scores[model], found = result.scores, result.costs
            left -= replay.spent
        for number, cost in found.items():
            costs.setdefault(number, []).append(cost)
    return Measured(
        [
            _with_cost(finding, costs.get(number, [])) if finding.rule in remedies else finding
            for number, finding in enumerate(findings)
        ],
        [scores[model] for model in models if model in scores],
    )


def _one_for_each_finding_first(reaching: dict[Model, dict[int, Finding]]) -> list[Model]:
    covered: set[int] = set()
    first = []
    for model in sorted(reaching, key=lambda model: not model.scores):
        if not covered.issuperset(reaching[model]):
            covered.update(reaching[model])
            first.append(model)
    return list(dict.fromkeys([*first, *reaching]))


def _obstacle(model: Model, work_left: float) -> str | None:
    """What rules a replay out before anything heavy is imported."""
    for source in model.rows.sources:
        if source.path is None and not model.recipe:
            origin = f"`{source.name}`" if source.reader else "code"
            return needs_run(f"its rows come from {origin}, not from a table in the project")
        if source.path is not None and source.reader and not source.path.exists():
            return f"`{source.short_name}` is not in the checkout"
    if not model.rows:
        return needs_run("its rows could not be followed")
    return "the audit's limit on training is used up" if work_left <= 1 else None


def _reference_model(dataset: Dataset) -> Model | None:
    """For a table that no code explains: every other column is a feature."""
    if dataset.models or dataset.target is None:
        return None
    place, table = Place(dataset.path), dataset.view.table
    source = Source(
        table.path, gate.masked(table.path.name), place, table.path, options=table.options
    )
    features = Features(tuple(Column(name, name, name) for name in dataset.uses[0].columns))
    label = Column(dataset.target, dataset.target, dataset.target)
    rows = Rows((Part(source),))
    return Model(place, Call(""), dataset.subject.task, None, rows, features, label, table.path)


def _with_cost(finding: Finding, costs: list[Cost | str]) -> Finding:
    """A fault that reaches several models is given the cost to the one that it moves most."""
    measured = [cost for cost in costs if not isinstance(cost, str)]
    if measured:
        impact, evidence = max(measured, key=_effect)
        return replace(finding, impact=impact, evidence=(*finding.evidence, *evidence))
    return replace(finding, unmeasured=str(costs[0]) if costs else "no model uses these rows")


def _effect(cost: Cost) -> float:
    impact = cost.impact
    beyond_noise = max(0.0, abs(impact.as_written - impact.corrected) - (impact.noise or 0))
    scale = max(abs(impact.as_written), abs(impact.corrected), 1e-12)
    return beyond_noise / (scale if impact.metric in ERRORS else 1)
