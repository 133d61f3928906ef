"""Facts in the making. Later code can still add to them; `freezing` makes the records."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Place, Skipped
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import (
    Argument,
    Augmentation,
    BatchMean,
    Column,
    Features,
    ForwardPass,
    Gap,
    ShownOutput,
    Step,
    StepKind,
)
from leakcheck.facts.rows import NO_ROWS, Rows, Source
from leakcheck.facts.scales import Compared, ValueScale
from leakcheck.facts.terms import Call

_NO_CALL = Call("")
DECLARE = "declare it under `[tool.leakcheck.calls]`"


@dataclass(frozen=True, eq=False, kw_only=True)
class UnknownStep(Step):
    """The mark of code that was not followed. It travels with a column as any step does."""

    gap: Gap


@dataclass(frozen=True, eq=False)
class Tag(Step):
    """A note that travels with a column or a value as a step does, and is left out of the facts."""

    kind: StepKind = StepKind.STATELESS
    call: Call = _NO_CALL
    rows: Rows = NO_ROWS

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)


class ByType(Tag):
    """Nothing but its type, which is not known, decides whether the column is still there."""


def unknown_step(place: Place, reason: str) -> UnknownStep:
    gap = Gap(place, reason, upstream=True)
    return UnknownStep(place, StepKind.STATELESS, _NO_CALL, NO_ROWS, gap=gap)


@dataclass(eq=False)
class Iteration:
    """A running loop or comprehension."""

    item: object  # of its first pass
    has_batches: bool = False  # it is a trainer's own, over the batches that it scores
    trains: bool = False
    gathered: set[ScoreDraft] = field(default_factory=set)  # each pass's is added up or kept


@dataclass(eq=False)
class ScoreDraft:
    place: Place
    metric: str
    rows: Rows
    features: Features
    call: Call | None
    order: int
    watched: bool = False
    compared: Compared | None = None
    recipe: Recipe | None = None
    threshold: float | None = None
    via: tuple[Place, ...] = ()
    conditional: bool = False
    value_shown: str | None = None
    arguments: tuple[Argument, ...] = ()
    forward: ForwardPass | None = None
    augmentation: Augmentation | None = None
    batch_mean: BatchMean | None = None
    trains: bool = False
    is_final: bool = False
    repeats: tuple[Iteration, ...] = ()

    @property
    def repeated(self) -> bool:
        return not all(each.trains for each in self.repeats)


@dataclass(eq=False)
class Prediction:
    """A learner's output for some rows. `model` is None until it is known to be trained."""

    learner: object
    model: ModelDraft | None
    rows: Rows
    features: Features
    threshold: float | None = None
    trains: bool = False  # its loss updates the learner
    ahead: bool = False  # a forecast, which is for the rows of whichever labels it meets
    with_history: bool = False  # and it covers the training period too
    in_loop: bool = False  # a network's forward pass in a loop, as between epochs
    watches: Place | None = None  # where it is made, if that is within a loop that trains
    forward: ForwardPass | None = None
    augmentation: Augmentation | None = None
    repeats: tuple[Iteration, ...] = ()  # each of their passes predicts the same rows
    scores: list[ScoreDraft] = field(default_factory=list)


class ChoiceDraft(NamedTuple):
    place: Place
    what: str
    rows: Rows
    order: int = 0
    by: ScoreDraft | None = None


class Scored(NamedTuple):
    score: ScoreDraft
    prediction: Prediction
    label: Column | None


class Residuals(NamedTuple):
    """What errors that are written by hand are made of."""

    predictions: tuple[Prediction, ...]
    label: Column
    compared: Compared
    output: Hashable  # the identity of the predictions' column


class Chosen(NamedTuple):
    choice: ChoiceDraft
    scored: tuple[Scored, ...]


@dataclass(eq=False)
class ModelDraft:
    place: Place
    estimator: Call
    task: str | None
    family: str | None
    rows: Rows
    features: Features
    label: Column | None
    entry: Path
    via: tuple[Place, ...] = ()
    inner_steps: tuple[Step, ...] = ()
    scores: list[ScoreDraft] = field(default_factory=list)
    choices: list[ChoiceDraft] = field(default_factory=list)
    predicted: list[Prediction] = field(default_factory=list)
    order: int = 0
    inference: bool = False
    statistical: bool = False
    searched: bool = False
    scale: ValueScale | None = None
    gives_classes: bool = False  # from `predict`
    may_see_label: bool = False
    recipe: Recipe | None = None
    arguments: tuple[Argument, ...] = ()
    conditions: frozenset[object] = frozenset()  # those that lead to the fit
    own_loss: Gap | None = None  # it trains on a loss that is not known, which may score it too
    escape: Gap | None = None  # where it or its predictions went to code that was not followed
    gaps: list[Gap] = field(default_factory=list)


class FileDraft(NamedTuple):
    place: Place
    path: Path
    truth: str | None = None
    prediction: str | None = None
    model: ModelDraft | None = None


class PromptDraft(NamedTuple):
    """One text holds columns of two row sets. Only `shots` show the columns `answers`."""

    place: Place
    shots: Rows
    items: Rows
    answers: frozenset[Hashable]
    shown_at: Place


class Suspect(NamedTuple):
    """Code that looks like training. It is listed unless `learner` is seen to do something else."""

    model: ModelDraft
    learner: object
    weak: bool = False  # any model in its entry explains it
    faint: bool = False  # and so does any in its project


@dataclass
class Drafts:
    """What one entry has shown so far."""

    models: list[ModelDraft] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    written: list[FileDraft] = field(default_factory=list)
    metric_files: list[FileDraft] = field(default_factory=list)
    outputs: list[tuple[ShownOutput, tuple[ScoreDraft, ...]]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    quotes: bool = False  # it writes cells into texts
    prompts: dict[Hashable, PromptDraft] = field(default_factory=dict)
    truths: list[Tag] = field(default_factory=list)  # cells that are compared after a prompt
    screened: bool = False  # drawn rows are compared with others before any prompt
    evaluates: bool = False  # it splits or scores
    sees_labels: set[Step] = field(default_factory=set)  # statistics of what became a label
