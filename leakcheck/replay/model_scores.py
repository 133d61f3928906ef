"""What a replay says about one model."""

from dataclasses import dataclass

from leakcheck.facts.records import Model


@dataclass(frozen=True)
class ModelScores:
    """A model's replayed score. Either `as_written` or `unmeasured` is set."""

    model: Model
    metric: str | None = None
    as_written: float | None = None  # with all of its faults
    corrected: float | None = None  # with none; None if it has no fault that replay can correct
    noise: float | None = None  # a smaller difference is no measurable effect
    baseline: float | None = None  # of always predicting the majority or the mean
    training: float | None = None  # on its own training rows, with no fault
    test_rows: int | None = None
    substitutions: tuple[str, ...] = ()  # where the replay differs from the user's code
    unmeasured: str | None = None
