"""What each fault costs the user's own estimator."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from leakcheck.core import gate
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, Impact
from leakcheck.facts.records import Model, Score, Step
from leakcheck.facts.rows import Reorder
from leakcheck.metrics.evaluation import ERRORS, TITLES
from leakcheck.observer.containment import without_trace
from leakcheck.observer.refitting import Allowance, Refitter, Stint, own_metric
from leakcheck.observer.trainings import Training
from leakcheck.replay.corrections import Change, Correction, Fault, Plan, Remedy, plan_for
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.model_scores import ModelScores
from leakcheck.replay.scoring import noise

if TYPE_CHECKING:
    from leakcheck.observer.observation import Observation

TOLERANCE = 0.02  # between a real score and its repeat; for an error, as a share
_OTHERS_FIXED = "the model's other faults are fixed in both scores"
_BALANCED = "the corrected score is the balanced accuracy"
Run = Sequence[tuple[Training, Model]]  # one model, or the folds of one
Price = Impact | str  # or why there is none


def agree(metric: str, real: float, other: float, slack: float = 0) -> bool:
    return abs(real - other) <= max(slack, TOLERANCE * (abs(real) if metric in ERRORS else 1))


def _headline(training: Training, model: Model) -> tuple[Stint, Score] | None:
    """The last score that is held out, final and a single number, as far as there is one."""
    train, labels = training.rows, training.labels
    scored = (test for test in training.examinations if test.scoring)
    found = [
        (Stint(training, train, labels, test.rows, test.truth, test.scoring), score)
        for test, score in zip(scored, model.scores, strict=True)
        if train and labels and test.truth and test.scoring and test.scoring.prediction
    ]

    def rank(pair: tuple[Stint, Score]) -> tuple[object, ...]:
        stint, score = pair
        is_number = score.metric in TITLES and stint.scoring.by.value is not None
        return not algebra.same(model.rows, score.rows), is_number, score.order

    return max(found, key=rank, default=None)


class Pricer:
    """Of one run of a model."""

    def __init__(self, seen: Observation, run: Run, allowance: Allowance) -> None:
        self._seen, self._model = seen, run[0][1]
        headlines = [found for pair in run if (found := _headline(*pair))]
        if len(headlines) < len(run):
            raise Unmeasurable("no prediction of it was seen to be scored")
        self._stints, self._score = [stint for stint, _ in headlines], headlines[0][1]
        first, twins = self._stints[0], seen.twins.get(self._model, [])
        shuffles = (each.random for twin in twins for each in twin.rows.events(Reorder))
        is_in_order = bool(twins) and not any(shuffles)
        self._refitter = Refitter(
            self._stints, seen.ancestry, seen.unwinder, allowance, is_in_order
        )
        self._evaluation = seen.scores.of.get(first.scoring)
        metric = own_metric(first.scoring, self._model.task).name
        values = [stint.scoring.by.value for stint in self._stints]
        if metric != first.scoring.metric and self._evaluation:
            values = [self._evaluation.metrics.get(metric)]
        real = None if None in values else float(np.mean(np.array(values, float)))
        if real is None or metric not in TITLES:
            raise Unmeasurable("its score is no single number that leakcheck knows")
        is_alike = self._evaluation and np.isclose(
            self._evaluation.metrics.get(metric, np.nan), real
        )
        self.scores = ModelScores(
            self._model,
            metric,
            real,
            baseline=self._evaluation.baseline.get(metric)
            if self._evaluation and is_alike
            else None,
            test_rows=sum(len(stint.test) for stint in self._stints),
        )
        self._metric, self._real = metric, real

    def prices(
        self, findings: Mapping[int, Finding], remedies: Mapping[str, Remedy], time: str | None
    ) -> dict[int, Price]:
        """Leaks mask each other, so a fault is measured with all the others corrected."""
        prices: dict[int, Price] = {}
        plans: dict[int, Plan] = {}
        for number, finding in findings.items():
            with _reason_into(prices, number):
                fault = Fault(finding, self._model, self._score, time)
                plan = frozenset(self._own(plan_for(remedies[finding.rule], fault), finding))
                if plan:
                    self._refitter.outcome(plan)  # which shows that the correction can be made
                    self._vouch()
                plans[number] = plan
        everything = frozenset().union(*plans.values())
        for number, plan in plans.items():
            with _reason_into(prices, number):
                prices[number] = self._price(plan, everything) if plan else self._imbalance()
        with contextlib.suppress(Exception):  # each finding tells why
            if everything:
                corrected, written = map(self._refitter.outcome, (everything, frozenset()))
                self.scores = replace(
                    self.scores, corrected=corrected.value, noise=noise(written, corrected)
                )
        return prices

    def _vouch(self) -> None:
        if not agree(self._metric, self._real, self._refitter.outcome(frozenset()).value):
            raise Unmeasurable("a refit as written does not give the run's score; is it seeded?")

    def _price(self, plan: Plan, everything: Plan) -> Impact:
        others = everything - plan
        faulty, corrected = map(self._refitter.outcome, (others, everything))
        written, notes = (faulty.value, (_OTHERS_FIXED,)) if others else (self._real, ())
        return Impact(self._metric, written, corrected.value, noise(faulty, corrected), notes)

    def _imbalance(self) -> Impact:
        figures = self._evaluation.metrics if self._evaluation else {}
        if "balanced_accuracy" not in figures:
            raise Unmeasurable("its predicted classes were not seen")
        accuracy, balanced = figures["accuracy"], figures["balanced_accuracy"]
        return Impact("accuracy", accuracy, balanced, None, (_BALANCED,))

    def _own(self, plan: Plan, finding: Finding) -> Iterator[Correction]:
        """The plan in terms of the observed columns and steps."""
        for change, subject in plan:
            if change in (Change.DROP_SOURCE, Change.DROP_FEATURE):
                names = self._seen.observed_names(self._model, str(subject))
                if not names or not names <= self._refitter.columns.keys():
                    raise Unmeasurable(f"`{subject}` could not be told among the observed columns")
                yield from (Correction(Change.DROP_SOURCE, name) for name in names)
            elif change is Change.REFIT:
                yield from self._steps(subject, finding)
            else:
                yield Correction(change, subject)

    def _steps(self, place: object, finding: Finding) -> list[Correction]:
        """Under `exec`, all steps have one place. Then the rows that they learn from tell."""
        cause, facts = finding.cause, self._seen.facts
        is_early = isinstance(cause, Step) and any(
            algebra.overlap(cause.rows, model.rows) for model in finding.models
        )
        found = [
            Correction(Change.REFIT, fitting)
            for stint in self._stints
            for fitting in self._refitter.steps(stint.train, stint.test)
            if (step := facts.step(fitting)).place == place
            and algebra.overlap(step.rows, facts.rows(stint.test))
            and algebra.overlap(step.rows, facts.rows(stint.train)) == is_early
            and (step.learns or not is_early)
        ]
        if not found:
            raise Unmeasurable("the step is not one that a run observes")
        return found


@contextlib.contextmanager
def _reason_into(prices: dict[int, Price], number: int) -> Iterator[None]:
    try:
        yield
    except Unmeasurable as error:
        prices[number] = str(error)
    except Exception as error:  # the user's estimator may refuse anything
        prices[number] = f"the refit failed: {type(error).__name__}: {gate.cause_of(error)}"


def priced(
    seen: Observation,
    findings: Sequence[Finding],
    remedies: Mapping[str, Remedy],
    times: Mapping[Model, str | None],
    tell: Callable[[int, int, Model], None],
) -> tuple[list[Finding], list[ModelScores]]:
    """A fault that reaches several models is given the cost to the one that it moves most."""
    allowance, scores = Allowance(seen.refit_seconds), []
    prices: dict[int, list[Price]] = {}
    for done, run in enumerate(seen.runs):
        model = run[0][1]
        ours = {n: f for n, f in enumerate(findings) if f.rule in remedies and model in f.models}
        tell(done, len(seen.runs), model)
        try:
            with without_trace():
                pricer = Pricer(seen, run, allowance)
                found = pricer.prices(ours, remedies, times.get(model))
            scores.append(pricer.scores)
        except Unmeasurable as error:
            found = dict.fromkeys(ours, str(error))
            scores.append(ModelScores(model, unmeasured=str(error)))
        for number, price in found.items():
            prices.setdefault(number, []).append(price)
    return [_with_price(each, prices.get(n, [])) for n, each in enumerate(findings)], scores


def _with_price(finding: Finding, prices: list[Price]) -> Finding:
    impacts = [each for each in prices if isinstance(each, Impact)]
    if impacts:
        return replace(finding, impact=max(impacts, key=lambda i: abs(i.as_written - i.corrected)))
    return replace(finding, unmeasured=str(prices[0])) if prices else finding
