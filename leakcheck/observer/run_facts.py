"""The interpreter's facts about each observed model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from leakcheck.core.places import Place
from leakcheck.facts import algebra
from leakcheck.facts.records import (
    Choice,
    Column,
    Features,
    Gap,
    Model,
    Score,
    Step,
    StepKind,
    UnscoredRows,
)
from leakcheck.facts.rows import NO_ROWS, Part, Rows, Source
from leakcheck.facts.scales import Compared, ValueScale
from leakcheck.facts.terms import Call
from leakcheck.flow.running.handlers import declaration_of
from leakcheck.libraries.metric_calls import minds_order
from leakcheck.observer import step_probes
from leakcheck.observer.ancestry import Ancestry, plain_call
from leakcheck.observer.containment import members
from leakcheck.observer.estimator_calls import dotted
from leakcheck.observer.happenings import Fitting, Measuring, Validating
from leakcheck.observer.interception import Foreign
from leakcheck.observer.model_tables import ModelTables, observed_source
from leakcheck.observer.sightings import Sighting
from leakcheck.observer.strands import Unwinder
from leakcheck.observer.trainings import Examination, Training

_UNSCORED = (
    "its predictions reach no metric of scikit-learn's, so it is not known which rows score it"
)
_TOO_ALIKE = (
    "the rows that score it equal training rows, but rows repeat so often that they may be "
    "others; split them with scikit-learn"
)
_MAY_LEARN = "is fitted on held-out rows, and trying it out did not show whether it learns"
_GOES_ON = "it goes on from a fit on the rows that score it, unless its weights were reset"


class FactMaker:
    def __init__(self, ancestry: Ancestry, unwinder: Unwinder, tables: ModelTables) -> None:
        self._ancestry, self._unwinder, self._tables = ancestry, unwinder, tables
        self._members = cache(self._members_of)
        self._unknown_steps: set[Step] = set()
        self.step = cache(self._step)

    def _members_of(self, table: Sighting) -> int:
        ids = self._ancestry[table].ids
        bits = np.zeros(max(ids.max(), 0) + 1, bool)
        bits[ids[ids > 0]] = True
        return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")

    def rows(self, table: Sighting, source: Source | None = None) -> Rows:
        origin = self._ancestry[table]
        source = source or observed_source(origin.family, origin.site.place)
        return Rows((Part(source, origin.history),), members=self._members(table))

    def _step(self, fitting: Fitting) -> Step:
        kind, sees_labels = step_probes.kind_of_step(fitting)
        rows = self.rows(fitting.inputs) if fitting.inputs else NO_ROWS
        place, via = fitting.site
        step = Step(
            place, kind or StepKind.STATELESS, Call(fitting.name), rows, sees_labels, via=via
        )
        if kind is None or not rows:
            self._unknown_steps.add(step)
        return step

    def _features(self, fitting: Fitting, table: Sighting) -> Features:
        strands = self._unwinder.inputs_of(fitting, table)
        columns = [
            Column(
                name, name, name, frozenset({name}), None, tuple(map(self.step, strand.steps))
            )._replace(sure=strand.is_sure)
            for name, (strand, _) in self._unwinder.raw_columns(strands).items()
        ]
        others = (strand for strand in strands if not strand.root.is_flat)
        columns += (Column(None, s.root, steps=tuple(map(self.step, s.steps))) for s in others)
        return Features(tuple(columns))

    def model(self, training: Training, place: Place, entry: Path, has_strays: bool) -> Model:
        """`has_strays` says that the run scores predictions of which the model is not known."""
        fitting, train = training.fitting, training.rows
        parts = list(members(fitting.blank))
        estimator = _call_of(fitting)
        final = _innermost(estimator)
        family = "network" if fitting.is_network else declaration_of(final).family
        model = Model(
            place,
            estimator,
            fitting.task,
            family,
            Rows((Part(observed_source(training, place, opaque=True)),)),
            Features(),
            None,
            entry,
            fitting.site.via,
            order=training.order,
            searched=isinstance(fitting, Validating) and fitting.is_search,
            gaps=(Gap(place, training.doubt),) if training.doubt else (),
            id=f"observed#{training.order}",
        )
        if train is None:
            return model
        tests = training.examinations
        sources, label = self._tables.of(training, self._is_beside)
        rows = self.rows(train, sources[train])

        def rows_of(table: Sighting) -> Rows:
            return self.rows(table, sources.get(table, sources[train]))

        features = cache(lambda table: self._features(fitting, table))
        stopping = training.stopping
        model = replace(
            model,
            rows=rows,
            features=features(train),
            label=Column(label, label, label) if label else None,
            inner_steps=tuple(_inner_steps(parts, place, rows)),
            scores=tuple(_score(t, rows_of(t.rows), features(t.rows)) for t in tests if t.scoring),
            choices=(Choice(place, "early stopping", rows_of(stopping), training.order),)
            if stopping
            else (),
            unscored=tuple(
                UnscoredRows(rows_of(table), features(table))
                for table in dict.fromkeys(test.rows for test in tests if not test.scoring)
            ),
        )
        reasons = self._doubts(training, model, has_strays)
        gaps = (*model.gaps, *(Gap(place, reason) for reason in reasons), *self._blind_spots(model))
        return replace(model, gaps=gaps, escaped=bool(model.unscored) or has_strays)

    def _blind_spots(self, model: Model) -> Iterator[Gap]:
        for score in model.held_out:
            for step in self._unknown_steps.intersection(score.features.steps):
                if not algebra.disjoint(step.rows, score.rows):
                    yield Gap(step.place, f"{step.title} {_MAY_LEARN}", upstream=True)

    def _is_beside(self, train: Sighting, test: Sighting) -> bool:
        """Whether they are parts of one table. Else the data must tell if they share rows."""
        ours, theirs = self.rows(train), self.rows(test)
        return algebra.overlap(ours, theirs) or bool(algebra.division(ours, theirs))

    def _doubts(self, training: Training, model: Model, has_strays: bool) -> Iterator[str]:
        train = training.rows
        assert train
        has_test = any(not score.watched for score in model.held_out) or model.searched
        if not has_test and (model.unscored or has_strays):
            yield _UNSCORED
        for test in dict.fromkeys(each.rows for each in training.examinations if each.scoring):
            if not self._is_beside(train, test) and np.isin(test.hashes, train.hashes).all():
                yield _TOO_ALIKE
            earlier = training.fitting.earlier
            while earlier and not algebra.covers(model.rows, self.rows(test)):
                if earlier.inputs and algebra.overlap(self.rows(earlier.inputs), self.rows(test)):
                    yield _GOES_ON
                    break
                earlier = earlier.earlier


def _score(test: Examination, rows: Rows, features: Features) -> Score:
    scoring = test.scoring
    assert scoring
    (place, via), prediction = scoring.by.site, scoring.prediction
    fitting = prediction and prediction.fitting
    is_hard = bool(
        prediction
        and fitting
        and fitting.task == "classification"
        and prediction.method == "predict"
    )
    options = scoring.by.options if isinstance(scoring.by, Measuring) else {}
    call = plain_call(scoring.by.name, options)
    output = ValueScale(classed_at=prediction.site.place if prediction and is_hard else None)
    swapped = scoring.is_swapped if minds_order(declaration_of(call.name), call) else None
    compared = Compared(place, output, ValueScale(of=scoring.truth), swapped)
    return Score(
        place,
        scoring.metric,
        rows,
        features,
        call,
        test.order,
        test.is_watched,
        via=via,
        compared=compared,
    )


def _call_of(fitting: Fitting) -> Call:
    """A pipeline or a search, around the model inside."""

    def call(name: str, estimator: Foreign) -> Call:
        steps = getattr(estimator, "steps", None)
        inner = steps[-1][1] if steps else estimator.estimator if _is_search(estimator) else None
        return Call(name, () if inner is None else (call(dotted(inner), inner),))

    return call(fitting.name, fitting.blank)


def _is_search(estimator: Foreign) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


def _innermost(call: Call) -> str:
    return _innermost(call.args[0]) if call.args else call.name


def _inner_steps(parts: Sequence[Foreign], place: Place, rows: Rows) -> Iterator[Step]:
    for part in parts:
        kind: StepKind | None = step_probes.declared(part).step
        if kind:
            yield Step(place, kind, Call(dotted(part)), rows)
