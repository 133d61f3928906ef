"""What a run did at the boundaries of its libraries."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leakcheck.observer.call_sites import CallSite
    from leakcheck.observer.cell_hashes import Indices
    from leakcheck.observer.interception import Foreign, Invocation
    from leakcheck.observer.sightings import Sighting


@dataclass(eq=False, repr=False)
class Happening:
    site: CallSite
    name: str  # of the class or function, dotted
    inputs: Sighting | None  # None if they are no table
    labels: Sighting | None = None
    # The caller's frames that are as long as the inputs, each behind a call that may give None.
    beside: Sequence[Callable[[], Foreign]] = ()


@dataclass(eq=False, repr=False)
class Fitting(Happening):
    """Of a model or a transformer."""

    blank: Foreign = None  # an unfitted clone, if one can be made
    options: Mapping[str, Foreign] = field(default_factory=dict)  # the other arguments
    is_model: bool = False
    is_network: bool = False
    task: str | None = None
    watched: Sequence[tuple[Sighting, Sighting]] = ()  # inputs and labels, scored as it trains
    stops_early: bool = False  # by the last of those
    held_back: float = 0  # the share of the inputs, at their end, that is only watched
    earlier: Fitting | None = None  # the fit that it goes on from
    fitted: Foreign = None  # of a transformer, a shallow copy
    seconds: float = 0
    doubt: str = ""  # why its rows cannot be told from others


@dataclass(eq=False, repr=False)
class Applying(Happening):
    """A transform or a prediction. With `labels`, the call itself scores the prediction."""

    fitting: Fitting | None = None  # None if the fit was not seen
    method: str = ""
    output: Sighting | None = None
    is_watched: bool = False  # training goes on afterwards
    is_scored: bool = False
    value: float | None = None  # the score


@dataclass(eq=False, repr=False)
class Dealing(Happening):
    """`train_test_split`."""

    call: Invocation | None = None  # without the tables
    tables: Sequence[tuple[Sighting, Sighting, Sighting]] = ()  # each with its two sides


@dataclass(eq=False, repr=False)
class Folding(Happening):
    """A cross-validator's folds, as far as they were taken."""

    splitter: Foreign = None
    groups: Sighting | None = None
    folds: list[tuple[Indices, Indices]] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class Resampling(Happening):
    blank: Foreign = None
    output: Sighting | None = None
    output_labels: Sighting | None = None


@dataclass(eq=False, repr=False)
class Measuring(Happening):
    """A metric function: `inputs` are what it was given as the predictions."""

    function: Foreign = None
    options: Mapping[str, Foreign] = field(default_factory=dict)
    value: float | None = None


@dataclass(eq=False, repr=False)
class Validating(Fitting):
    """A call that deals the folds, fits and scores: `cross_val_score`, or a search."""

    cv: Foreign = None  # as it was given, or the `Folding` that made it
    groups: Sighting | None = None
    scorers: Sequence[Foreign] = ()  # each a name, a function, or None for the model's `score`
    value: float | None = None  # the first one's mean
    is_search: bool = False
