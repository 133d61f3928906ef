"""All that a run showed, as facts, each observed model beside those that the code gave for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from leakcheck.core.places import Skipped
from leakcheck.facts import algebra
from leakcheck.facts.records import Column, Model
from leakcheck.libraries import loading
from leakcheck.observer.ancestry import Ancestry
from leakcheck.observer.happenings import Applying, Validating
from leakcheck.observer.model_tables import Attach, ModelTables
from leakcheck.observer.readings import scorings_of
from leakcheck.observer.real_scores import RealScores
from leakcheck.observer.recorder import Recorder
from leakcheck.observer.run_facts import FactMaker
from leakcheck.observer.strands import Unwinder, unnamed
from leakcheck.observer.trainings import Training, trainings_of

_TRAINED_UNSEEN = "a model is scored here whose training was not seen in this process"
_JUDGED_FOLDS = 2  # the others are like them


class Observation:
    def __init__(
        self, recorder: Recorder, read: Sequence[Model], attach: Attach, refit_seconds: float
    ) -> None:
        """`read` are the models that the interpreter found."""
        loading.load()  # the declarations say what each call is
        happenings, self.refit_seconds = recorder.happenings, refit_seconds
        scorings = scorings_of(happenings)
        self.ancestry = Ancestry()
        trainings = trainings_of(happenings, scorings, self.ancestry)
        self.unwinder = Unwinder(self.ancestry, happenings)
        self.tables = ModelTables(self.ancestry, self.unwinder, attach)
        self.facts = FactMaker(self.ancestry, self.unwinder, self.tables)
        strays = [each for each in scorings if not (each.prediction and each.prediction.fitting)]
        self.twins: dict[Model, list[Model]] = {}
        pairs = []
        for training in trainings:
            twins = _twins(training, read)
            place = twins[0].place if twins else training.fitting.site.place
            model = self.facts.model(training, place, recorder.entry, bool(strays))
            model = _informed(model, twins)
            self.twins[model] = twins
            pairs.append((training, model))
        self.runs = list(_runs(pairs))
        self.models = [model for run in self.runs for _, model in run[:_JUDGED_FOLDS]]
        self.scores = RealScores()
        self.scores.add_models(self.runs)
        self.scores.add_strays(each for each in strays if each.truth and each.given)
        unseen = (each.prediction for each in strays if isinstance(each.prediction, Applying))
        self.skipped = [
            *self.tables.skipped,
            *self.scores.skipped,
            *(Skipped("model", each.site.place, _TRAINED_UNSEEN) for each in unseen),
        ]

    def observed_names(self, model: Model, name: str) -> set[str]:
        """The observed columns that are, or that the code shows to be made from, this one."""
        ours = [column.name for column in model.features.columns if column.name]
        found = {name} & set(ours)
        for twin in self.twins.get(model, ()):
            theirs = twin.features.columns
            is_aligned = len(theirs) == len(ours) and all(c.sure and not c.one_hot for c in theirs)
            for position, column in enumerate(theirs, 1):
                if name in (column.name, column.origin, *column.inputs):
                    names = _names_of(column, ours)
                    if not names and is_aligned and unnamed(position) in ours:
                        names = {unnamed(position)}
                    if column.future or not (names or not column.sure):
                        return set()
                    found |= names
        return found


def _names_of(column: Column, observed: Sequence[str]) -> set[str]:
    """pandas names each indicator after its column."""
    prefix = f"{column.name}_"
    return {n for n in observed if n == column.name or (column.one_hot and n.startswith(prefix))}


def _twins(training: Training, read: Sequence[Model]) -> list[Model]:
    fitting = training.fitting
    place, via = fitting.site
    is_search = isinstance(fitting, Validating) and fitting.is_search
    found = [model for model in read if model.place == place]
    # The interpreter places a network at its loss, and lost training at the call that hides it.
    if not found and fitting.is_network:
        near = [m for m in read if m.family == "network" and m.place.path == place.path]
        nearest = min(
            near, key=lambda m: abs((m.place.line or 0) - (place.line or 0)), default=None
        )
        found = [model for model in near if nearest and model.place == nearest.place]
    for at in (place, *reversed(via)):
        found = found or [model for model in read if model.place[:2] == at[:2] and model.unfollowed]
    found = [model for model in found if model.place == found[0].place]
    for is_closer in (
        lambda model: model.searched == is_search,
        lambda model: model.via == via,
    ):
        found = list(filter(is_closer, found)) or found
    return found


def _informed(model: Model, twins: Sequence[Model]) -> Model:
    """With what only the code shows."""
    label = model.label
    columns = [
        column._replace(identity=label.identity, inputs=frozenset({label.identity}))
        if label and column.name == label.name
        else column
        for column in model.features.columns
    ]
    metrics = {score.metric for score in model.scores}
    return replace(
        model,
        features=model.features._replace(columns=tuple(columns)),
        inference=any(twin.inference for twin in twins),
        escaped=model.escaped or any(s.metric not in metrics for t in twins for s in t.scores),
    )


def _runs(pairs: list[tuple[Training, Model]]) -> Iterator[list[tuple[Training, Model]]]:
    """Fits of one estimator at one place are its folds if each is scored on rows of its own."""

    def key(pair: tuple[Training, Model]) -> tuple[str, ...]:
        fitting = pair[0].fitting
        call = pair[0].order if isinstance(fitting, Validating) else ""
        return repr(fitting.site), fitting.name, str(call), repr(fitting.blank)

    runs: list[list[tuple[Training, Model]]] = []
    for _, (first, *others) in groupby(sorted(pairs, key=key), key):
        runs.append([first])
        for pair in others:
            if isinstance(pair[0].fitting, Validating) or _is_next_fold(runs[-1][-1][1], pair[1]):
                runs[-1].append(pair)
            else:
                runs.append([pair])
    return iter(sorted(runs, key=lambda run: run[0][0].order))


def _is_next_fold(earlier: Model, later: Model) -> bool:
    if not (
        earlier.held_out
        and later.held_out
        and algebra.overlap(later.rows, earlier.held_out[-1].rows)
    ):
        return False
    return algebra.disjoint(earlier.held_out[-1].rows, later.held_out[-1].rows)
