"""One model's score with all of its faults and with none, and what each fault costs it."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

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
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.model_scores import ModelScores
from leakcheck.replay.raw_tables import RawTables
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
    work: float = 0.0


def cost_model(
    model: Model,
    findings: Mapping[int, Finding],
    remedies: Mapping[str, Remedy],
    dataset: Dataset | None,
    tables: RawTables,
    work: float,
) -> Costing:
    with warnings.catch_warnings(), np.errstate(all="ignore"), threadpool_limits(1):
        warnings.simplefilter("ignore")
        try:
            with as_reason():
                return _cost(model, findings, remedies, dataset, tables, work)
        except Unmeasurable as error:
            return Costing(
                ModelScores(model, unmeasured=str(error)), dict.fromkeys(findings, str(error))
            )


def _cost(
    model: Model,
    findings: Mapping[int, Finding],
    remedies: Mapping[str, Remedy],
    dataset: Dataset | None,
    tables: RawTables,
    work: float,
) -> Costing:
    score = _headline(model, findings)
    outcomes = 1 if not findings else 2 if len(findings) == 1 else 2 + len(findings)
    trial = Attempt(model, score, tables, work / min(outcomes, 2 + MAX_FINDINGS))
    as_written = trial.outcome(NOTHING)
    time = dataset.time if dataset else None
    cut_off = partial(tables.cut_off, dataset, model) if dataset else None
    costs: dict[int, Cost | str] = {}
    plans: dict[int, Plan] = {}
    for number, finding in findings.items():
        remedy = remedies[finding.rule]
        try:
            plan = corrections.plan_for(remedy, Fault(finding, model, score, time, cut_off))
            if not plan and remedy is not Change.BALANCED_METRIC:
                raise Unmeasurable("the finding names nothing that a replay could change")
            trial.check(plan)
            plans[number] = plan
        except Unmeasurable as error:
            costs[number] = str(error)
    everything = NOTHING.union(*plans.values())
    corrected = trial.outcome(everything)
    for index, (number, plan) in enumerate(plans.items()):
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
    return Costing(scores, costs, trial.work)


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
