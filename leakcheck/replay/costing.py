"""One model's score with all of its faults and with none, and what each fault costs it."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from leakcheck.core import gate
from leakcheck.data.dataset import Dataset
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, Impact
from leakcheck.facts.records import Model, Score
from leakcheck.metrics.evaluation import TITLES, shown
from leakcheck.replay import corrections
from leakcheck.replay.attempt import Attempt, as_reason
from leakcheck.replay.corrections import NOTHING, Change, Fault, Plan, Remedy
from leakcheck.replay.feature_corrections import covering
from leakcheck.replay.limits import TooLarge, Unmeasurable
from leakcheck.replay.model_scores import ModelScores
from leakcheck.replay.raw_tables import RawTables
from leakcheck.replay.row_samples import RowSample
from leakcheck.replay.scoring import Metric, noise
from leakcheck.replay.written_metrics import is_single_number

MAX_FINDINGS = 12  # of one model
MAX_COLUMNS_APART = 4


class Cost(NamedTuple):
    impact: Impact
    evidence: tuple[str, ...] = ()


@dataclass
class Costing:
    """`costs` holds, by each finding's number, its cost or the reason why there is none."""

    scores: ModelScores
    costs: dict[int, Cost | str] = field(default_factory=dict)
    is_too_large: bool = False


class ModelReplay:
    """`work` is what one costing may do, and `spent` what all have done."""

    def __init__(
        self,
        model: Model,
        findings: Mapping[int, Finding],
        remedies: Mapping[str, Remedy],
        dataset: Dataset | None,
        tables: RawTables,
        work: float,
    ) -> None:
        self.model, self.dataset, self._tables = model, dataset, tables
        self.score = _headline(model, findings)
        self.work, self.spent = work, 0.0
        self.plans: dict[int, Plan] = {}
        self._refusals: dict[int, str] = {}
        time = dataset.time if dataset else None
        cut_off = partial(tables.cut_off, dataset, model) if dataset else None
        for number, finding in findings.items():
            remedy = remedies[finding.rule]
            try:
                plan = corrections.plan_for(
                    remedy, Fault(finding, model, self.score, time, cut_off)
                )
                if not plan and remedy is not Change.BALANCED_METRIC:
                    raise Unmeasurable("the finding names nothing that a replay could change")
                self.plans[number] = plan
            except Unmeasurable as error:
                self._refusals[number] = str(error)

    def costing(
        self, sample: RowSample | None = None, only: Container[int] | None = None
    ) -> Costing:
        """All the faults are corrected, even if `only` some of the findings are to get a cost."""
        numbers = [*self.plans, *self._refusals]
        outcomes = len(numbers) + (2 if numbers[1:] else 1)
        allowance = self.work / min(outcomes, 2 + MAX_FINDINGS)
        try:
            with as_reason():
                trial = Attempt(self.model, self.score, self._tables, allowance, sample)
                found = _cost(self.model, trial, self.plans, self.plans if only is None else only)
        except Unmeasurable as error:
            scores = ModelScores(self.model, unmeasured=str(error))
            return Costing(scores, dict.fromkeys(numbers, str(error)), isinstance(error, TooLarge))
        self.spent += trial.work
        return Costing(found.scores, {**found.costs, **self._refusals})


def _cost(
    model: Model, trial: Attempt, wanted: Mapping[int, Plan], only: Container[int]
) -> Costing:
    as_written = trial.outcome(NOTHING)
    costs: dict[int, Cost | str] = {}
    plans: dict[int, Plan] = {}
    for number, plan in wanted.items():
        try:
            trial.check(plan)
            plans[number] = plan
        except Unmeasurable as error:
            costs[number] = str(error)
    everything = NOTHING.union(*plans.values())
    corrected = trial.outcome(everything)
    for index, (number, plan) in enumerate(plans.items()):
        if number not in only:
            continue
        try:
            if index >= MAX_FINDINGS:
                raise Unmeasurable(f"only {MAX_FINDINGS} findings of one model are replayed")
            whole = plan | covering(plan, everything, model)
            costs[number] = (
                _one(trial, whole, everything) if plan else _imbalance(trial, everything)
            )
        except Unmeasurable as error:
            costs[number] = str(error)
    notes = tuple(trial.notes)
    scores = ModelScores(
        model,
        trial.metric.name,
        as_written.value,
        corrected.value if everything else None,
        noise(as_written, corrected) if everything else None,
        corrected.baseline,
        corrected.training if math.isfinite(corrected.training) else None,
        len(corrected.pooled.ids),
        notes,
    )
    return Costing(scores, costs)


def _headline(model: Model, findings: Mapping[int, Finding]) -> Score | None:
    """The score to replay: one that a finding names, held out, and a single number, if there is.

    Of several such, it is the last.
    """
    traced = {step.place for finding in findings.values() for step in finding.trace}
    at_fault = {finding.place for finding in findings.values() if isinstance(finding.cause, Score)}
    scores = [score for score in model.scores if score.rows]
    faulty = [score.rows for score in scores if score.place in traced]

    def rank(score: Score) -> tuple[bool, ...]:
        return (
            algebra.same(model.rows, score.rows),
            score.watched,
            score.rows not in faulty,
            not is_single_number(score),
            score.recipe is None,
            not (score.compared and score.compared.place in at_fault),
        )

    return min(reversed(scores), key=rank, default=None)


def _one(trial: Attempt, plan: Plan, everything: Plan) -> Cost:
    """Leaks mask each other, so a fault is measured with all the others corrected."""
    faulty, corrected = trial.outcome(everything - plan), trial.outcome(everything)
    evidence = []
    columns = corrections.subjects(plan, Change.DROP_SOURCE) + corrections.subjects(
        plan, Change.DROP_FEATURE
    )
    for correction in sorted(plan, key=repr) if 1 < len(columns) <= MAX_COLUMNS_APART else ():
        alone = trial.outcome(everything - {correction}).value
        evidence.append(
            f"with `{correction.subject}` alone, {TITLES[trial.metric.name]} is {shown(alone)}"
            f" against {shown(corrected.value)}"
        )
    notes = _departures(trial, everything - plan)
    impact = Impact(
        trial.metric.name, faulty.value, corrected.value, noise(faulty, corrected), notes
    )
    return Cost(impact, tuple(evidence))


def _departures(trial: Attempt, others: Plan) -> tuple[str, ...]:
    fixed = ["the model's other faults are fixed in both scores"] if others else []
    return *fixed, *trial.notes


def _imbalance(trial: Attempt, everything: Plan) -> Cost:
    outcome = trial.outcome(everything)
    if trial.scale.classes.empty:
        raise Unmeasurable("the model predicts no classes")
    _, truth, predicted, _ = outcome.pooled
    classes, counts = np.unique(truth, return_counts=True)
    rare = classes[counts.argmin()]
    accuracy, balanced = (Metric(n).of(outcome.pooled) for n in ("accuracy", "balanced_accuracy"))
    label = str(trial.scale.classes[rare])
    name = f"class `{label}`" if gate.may_show(label, counts.min()) else "the rarest class"
    recall = np.mean(predicted[truth == rare] == rare)
    evidence = (
        f"replayed, accuracy is {shown(accuracy)} against a baseline of"
        f" {shown(counts.max() / len(truth))}, and recall of {name} is {shown(recall)}"
    )
    notes = ("the corrected score is the balanced accuracy", *_departures(trial, everything))
    return Cost(Impact("accuracy", accuracy, balanced, None, notes), (evidence,))
