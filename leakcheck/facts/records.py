"""What is known of the code: frozen records, with nothing of the interpreter in them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Place, Skipped
from leakcheck.facts import algebra
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.rows import Feed, Rows, Source
from leakcheck.facts.scales import Compared, ValueScale
from leakcheck.facts.terms import Call, Formula

OBSERVED = "observed table"  # the reader of rows that a real run showed


class StepKind(StrEnum):
    SCALER = "scaler"
    IMPUTER = "imputer"
    ENCODER = "encoder"  # of frequencies, bins or the label's mean
    VECTORISER = "vectoriser"
    SELECTOR = "selector"
    REDUCER = "reducer"
    STATISTIC = "statistic"
    CODER = "coder"  # label, ordinal or one-hot codes, which learn only which values exist
    STATELESS = "stateless"


class Argument(NamedTuple):
    """Where one argument of a call is written."""

    name: int | str  # its position or its keyword
    place: Place


@dataclass(frozen=True)
class Step:
    """Something learned from `rows` at `place`, and applied to a column.

    `call` is the transformer, or for a statistic its name alone, such as `mean`.
    """

    place: Place
    kind: StepKind
    call: Call
    rows: Rows
    sees_labels: bool = False
    inputs: frozenset[Hashable] = frozenset()  # identities of the columns that it summarises
    via: tuple[Place, ...] = ()  # the calls that lead to `place`, outermost first
    keeps: float | None = None  # of a ranking: the best so many columns, or those above this
    use: str = ""  # how a statistic was applied, if known: `fill`, `scale` or `clip`
    arguments: tuple[Argument, ...] = ()
    within: frozenset[str] = frozenset()  # source columns; it is learned for each of their values
    momentary: bool = False  # and one of them is a time
    cross_fitted: bool = False  # each row's own label is kept out of its value

    @cached_property
    def _hash(self) -> int:
        return hash((self.place, self.rows, self.inputs))  # a loop makes one for each column

    def __hash__(self) -> int:
        return self._hash

    @property
    def learns(self) -> bool:
        return self.kind not in (StepKind.CODER, StepKind.STATELESS)

    @property
    def title(self) -> str:
        name = f"`{self.call.short_name}`"
        if self.kind is StepKind.SELECTOR and "Select" not in name and "RFE" not in name:
            return f"the choice of features by {name}"
        return f"the {name}" if self.kind is StepKind.STATISTIC else name


BY_HAND = "a model written by hand"  # in place of an estimator's name
POSITION = "position"  # the `dtype` of row numbers
JOINED = "joined"  # with its name, among the `inputs` of a column of another table
CENTRED = "a centred window"
NEXT_ROW = "the index of a later row"


class Horizon(NamedTuple):
    """A value is made from rows up to `steps` ahead of its own, among the rows `over`."""

    steps: int
    over: Rows
    place: Place


class Mark(NamedTuple):
    """An operation that makes a row's value depend on other rows in time."""

    place: Place
    what: str  # such as `shift(-1)`
    weak: bool = False  # a fill or a next row's index, which matters only among signs of time
    lasting: bool = False  # it reaches so far ahead that no lag undoes it
    total: bool = False  # it adds up the row's own value and earlier ones


class Column(NamedTuple):
    """A column and its lineage."""

    name: str | None  # None where the code gives it no name
    identity: Hashable  # shared by a column and by any function of it alone
    origin: str | None = None  # the source column of which it is a cast, fill, scale or code
    inputs: frozenset[Hashable] = frozenset()  # identities of the same row's columns it comes from
    formula: Formula | None = None  # leaves out `steps`
    steps: tuple[Step, ...] = ()  # oldest first
    past: Mark | None = None
    future: Mark | None = None
    made_at: Place | None = None  # where the code derives it
    sure: bool = True  # False when a selection that could not be evaluated may have dropped it
    one_hot: bool = False  # it stands for all of its indicator columns
    dtype: str | None = None  # `int`, `float`, `bool`, `text`, `date` or `category`
    in_blocks: bool = False  # each of the stacked tables has one value of its own
    folded: bool = False  # its text has been put in one letter case
    gapless: bool = False  # it has been filled forward
    predictions: tuple[Hashable, ...] = ()  # identities of the model outputs that it holds
    scale: ValueScale = ValueScale()
    horizon: Horizon | None = None

    @property
    def is_joined(self) -> bool:
        """Whether it comes from another table than its row does."""
        tuples = (each for each in self.inputs if isinstance(each, tuple) and each)
        return any(type(each) is Feed or each[0] == JOINED for each in tuples)

    @property
    def feeds(self) -> tuple[Feed, ...]:
        """The joins and aggregates through which its values come."""
        return tuple(sorted((each for each in self.inputs if type(each) is Feed), key=repr))


class Features(NamedTuple):
    """Columns. Where the source's header is unknown, `rest` stands for all but `dropped`."""

    columns: tuple[Column, ...] = ()
    rest: Column | None = None
    dropped: frozenset[str] = frozenset()
    picked_at: Place | None = None  # where the code last chose among them
    picked_after: int = 0  # so many things had happened to the rows by then

    @property
    def every(self) -> tuple[Column, ...]:
        return (*self.columns, self.rest) if self.rest else self.columns

    @property
    def steps(self) -> list[Step]:
        shared = {id(column.steps): column.steps for column in self.every}  # most share theirs
        return list(dict.fromkeys(chain.from_iterable(shared.values())))

    @property
    def is_one_variable(self) -> bool:
        is_text = any(step.kind is StepKind.VECTORISER for step in self.steps)
        return len(self.columns) == 1 and not (self.rest or self.columns[0].one_hot or is_text)

    @property
    def origins(self) -> list[str]:
        """The source columns that surely are among these, recoded at most."""
        return list(dict.fromkeys(c.origin for c in self.columns if c.origin and c.sure))


class Effect(StrEnum):
    DROPOUT = "dropout"
    BATCH_NORM = "batch norm"
    AUGMENTATION = "augmentation"


class Variation(NamedTuple):
    """A layer or a transform that is meant for training, since its output varies between calls."""

    effect: Effect
    name: str
    place: Place  # where it is made


class Augmentation(NamedTuple):
    transform: Variation
    place: Place  # where it is applied, or where the dataset that applies it is made


class BatchMean(NamedTuple):
    """A metric that is no mean over rows is computed for each batch, averaged and reported."""

    metric: str | None  # the function or class, unless it is written out
    place: Place
    averaged_at: Place


class ForwardPass(NamedTuple):
    """The code's own call of a network."""

    place: Place
    layer: Variation | None = None  # one that is surely in training mode
    set_by: str = "network"  # whose mode that is: the `network`'s, this `call`'s or the `layer`'s
    evaluates: bool = False  # the network is surely in evaluation mode


@dataclass(frozen=True, eq=False)
class Score:
    """A model's predictions for `rows`, compared with their labels.

    `metric` is a name of the JSON contract, `mse`, `mape`, `confusion_matrix`,
    `classification_report`, `curve`, `loss` or `other`. It is `default` for `.score` and default
    scoring when the kind of model is unknown.
    """

    place: Place
    metric: str
    rows: Rows
    features: Features  # as the model received them
    call: Call | None = None  # the metric function with its options, such as `average`
    order: int = 0  # facts are numbered as they happen
    watched: bool = False  # only logged during training, or only used inside a search
    compared: Compared | None = None
    recipe: Recipe | None = None  # of the two things that it compares
    threshold: float | None = None  # at which the code cuts the probabilities
    via: tuple[Place, ...] = ()
    conditional: bool = False  # some runs that fit the model may not get here
    value_shown: str | None = None  # the stored output of the notebook cell that shows it
    forward: ForwardPass | None = None
    augmentation: Augmentation | None = None  # a random one that its rows pass through
    batch_mean: BatchMean | None = None
    trains: bool = False  # the network goes on to learn from the same predictions
    is_final: bool = False  # it is made outside every loop that trains
    repeated: bool = False  # its rows are predicted again and again, with no training in between
    arguments: tuple[Argument, ...] = ()
    id: str = ""  # the same in every run on the same code


class UnscoredRows(NamedTuple):
    """Rows that a model is given."""

    rows: Rows
    features: Features


class Gap(NamedTuple):
    """Where a model's trail is lost. The reason says what the user can do about it."""

    place: Place
    reason: str
    upstream: bool = False  # it hides what was done to the data, but not how the model is scored
    blurs: bool = False  # paths were merged here, so that the model's later scores are lost


class Choice(NamedTuple):
    """The scores of `rows` steer the model."""

    place: Place
    what: str  # `early stopping`, `checkpoint`, `search` or `threshold`
    rows: Rows
    order: int = 0
    by: Score | None = None  # one of the scores that it compares


@dataclass(frozen=True, eq=False)
class Model:
    """One fit of a supervised model, on one path through the code, with what became of it."""

    place: Place
    estimator: Call  # a pipeline or a search is the outer call
    task: str | None  # `classification` or `regression`, if the code says
    family: str | None  # `tree`, `linear`, `distance`, `network`, `bayes`, `recommender`
    rows: Rows
    features: Features
    label: Column | None
    entry: Path  # the script or notebook whose run reaches the fit
    via: tuple[Place, ...] = ()
    scale: ValueScale | None = None  # that of the values which it learns to give
    inner_steps: tuple[Step, ...] = ()  # those of its own pipeline
    scores: tuple[Score, ...] = ()
    choices: tuple[Choice, ...] = ()
    unscored: tuple[UnscoredRows, ...] = ()  # what it predicts without a score
    order: int = 0
    inference: bool = False  # the code looks at its coefficients or importances
    statistical: bool = False  # from a library for inference, where in-sample fit is the point
    searched: bool = False  # it stands for a search's candidates, scored on its folds
    escaped: bool = False  # it or its predictions went to code that could not be followed
    may_see_label: bool = False  # only a selection that could not be evaluated keeps the label out
    gaps: tuple[Gap, ...] = ()
    recipe: Recipe | None = None  # of its fit
    arguments: tuple[Argument, ...] = ()
    id: str = ""  # the same in every run on the same code

    def __repr__(self) -> str:
        """Its fields hold constants that the interpreter worked out, which may be secret."""
        return f"Model({self.id!r})"

    @property
    def unfollowed(self) -> str | None:
        """Why it could not be followed from data to score."""
        return self.gaps[0].reason if self.gaps else None

    @cached_property
    def is_observed(self) -> bool:
        """Whether it comes from a real run, and not from reading the code."""
        return any(source.reader == OBSERVED for source in self.rows.sources)

    @property
    def has_known_scores(self) -> bool:
        """Whether `scores` are all that it has, and it is known which rows they are on."""
        return all(gap.upstream for gap in self.gaps)

    @property
    def is_blurred(self) -> bool:
        """Whether the project goes on to use it where it could not be told from other models."""
        return any(gap.blurs for gap in self.gaps)

    def columns_with(self, rows: Rows) -> list[Column]:
        """Its label, and its features wherever it is given rows of the same base as these."""
        given = [score.features for score in self.scores if score.rows.base == rows.base]
        given += [self.features] if self.rows.base == rows.base else []
        return [*([self.label] if self.label else []), *(c for f in given for c in f.columns)]

    @cached_property
    def tables(self) -> frozenset[Path]:
        """The files that it learns from or is scored on."""
        every = (self.rows, *(score.rows for score in self.scores))
        read = frozenset(path for rows in every for source in rows.sources for path in source.paths)
        return read.union(*(rows.base.recipe.files for rows in every if rows.base))

    @cached_property
    def files(self) -> frozenset[Path]:
        """Those on its way from the read to the score."""
        steps = (step.place for step in self.features.steps)
        places = (self.place, *steps, *(score.place for score in self.scores))
        return self.tables.union([self.entry], (place.path for place in places))

    @cached_property
    def held_out(self) -> list[Score]:
        """The scores on rows that it was surely not trained on."""
        apart = cache(lambda rows: algebra.disjoint(self.rows, rows))
        return [score for score in self.scores if apart(score.rows)]

    @cached_property
    def reported(self) -> list[Score]:
        """The scores that stand as its result: the watched ones only if it has no better."""
        final = [score for score in self.scores if not score.watched]
        held_out = self.held_out
        return final if any(score in held_out for score in final) else final + held_out


class FewShotPrompt(NamedTuple):
    """A text that shows the rows `shots` with their answers, and asks about one of `scored`.

    Nothing in the code sets the one row that is asked about apart from the others.
    """

    place: Place  # where the two meet
    drawn_at: Place
    shown_at: Place
    scored_at: Place
    shots: Rows
    scored: Rows
    answer: str | None  # the column, if it has a name


class WrittenFile(NamedTuple):
    """A table that the code saves. `truth` and `prediction` name its columns, where it has them."""

    place: Place
    path: Path
    truth: str | None = None
    prediction: str | None = None
    model: Model | None = None


class ShownOutput(NamedTuple):
    """A notebook cell's stored output, with the scores that the cell computes."""

    place: Place
    text: str
    execution_count: int | None
    scores: tuple[Score, ...]


@dataclass(frozen=True)
class Facts:
    models: Sequence[Model] = ()
    sources: Sequence[Source] = ()
    written: Sequence[WrittenFile] = ()
    metric_files: Sequence[WrittenFile] = ()  # JSON or YAML that holds scores
    outputs: Sequence[ShownOutput] = ()  # every code cell of traced notebooks
    evaluating: frozenset[Path] = frozenset()  # they or their project split or score
    skipped: Sequence[Skipped] = ()
    prompts: Sequence[FewShotPrompt] = ()
