"""Which prediction each metric was given, and what the code had done to it on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.flow.running.handlers import declaration_of
from leakcheck.metrics.figures import cut_between
from leakcheck.observer.cell_hashes import Matrix
from leakcheck.observer.happenings import Applying, Dealing, Fitting, Happening, Measuring
from leakcheck.observer.sightings import LostValues, Sighting

_SOUGHT_AMONG = 40  # of the latest predictions of that length
_DEFAULT_METRICS = {"classification": "accuracy", "regression": "r2", None: "default"}
_SCALES = ((np.exp, np.log), (np.expm1, np.log1p))
Conversion = Callable[[Matrix], Matrix]


class Reading(NamedTuple):
    """From a model's output to what the metric gets. `scale` makes labels into the truth."""

    apply: Conversion = np.asarray
    scale: Conversion = np.asarray
    unscale: Conversion = np.asarray
    is_repeatable: bool = True


class Scoring(NamedTuple):
    """A metric, on one prediction."""

    by: Measuring | Applying  # the latter for `score` and `evaluate`
    prediction: Applying | None  # None if it was made out of sight
    reading: Reading = Reading()
    is_swapped: bool = False  # the prediction stands in the truth's place

    @property
    def truth(self) -> Sighting | None:
        return self.by.inputs if self.is_swapped else self.by.labels

    @property
    def given(self) -> Sighting | None:
        if isinstance(self.by, Applying):
            return self.by.output
        return self.by.labels if self.is_swapped else self.by.inputs

    @property
    def metric(self) -> str:
        if isinstance(self.by, Measuring):
            return (declaration_of(self.by.name).metric or "other") if self.by.name else "loss"
        fitting = self.by.fitting
        return "other" if not fitting or fitting.is_network else _DEFAULT_METRICS[fitting.task]


def scorings_of(happenings: Sequence[Happening]) -> list[Scoring]:
    found = []
    dealt = (side for e in happenings if isinstance(e, Dealing) for t in e.tables for side in t)
    fitted = (each.labels for each in happenings if isinstance(each, Fitting) and each.labels)
    truths: set[object] = {each.digest for each in (*dealt, *fitted)}
    predictions: dict[int, list[Applying]] = {}  # by length
    for each in happenings:
        if isinstance(each, Applying) and each.is_scored:
            found.append(Scoring(each, each))
        elif isinstance(each, Applying) and each.output and each.method != "transform":
            predictions.setdefault(len(each.output), []).append(each)
        elif isinstance(each, Measuring) and each.inputs and each.labels:
            latest = predictions.get(len(each.inputs), [])[: -_SOUGHT_AMONG - 1 : -1]
            found.append(next(_matches(each, latest, truths), Scoring(each, None)))
    return found


def _matches(by: Measuring, predictions: list[Applying], truths: set[object]) -> Iterator[Scoring]:
    """The plainest explanation first."""
    for seek, is_swapped in ((_as_it_is, False), (_changed, False), (_as_it_is, True)):
        given = by.labels if is_swapped else by.inputs
        if is_swapped and given and given.digest in truths:  # a perfect model has predicted them
            return
        for each in predictions:
            with suppress(LostValues):
                if given and each.output and (reading := seek(each.output, given)):
                    yield Scoring(by, each, reading, is_swapped)


def _as_it_is(output: Sighting, given: Sighting) -> Reading | None:
    if output.digest == given.digest:
        return Reading()
    if given.width == 1 and given.column_hashes[0]:
        for column in np.flatnonzero(output.column_hashes == given.column_hashes[0])[:1]:
            return of_column(int(column))
    return None


def of_column(column: int, then: Conversion = np.asarray) -> Reading:
    return Reading(lambda output: then(np.asarray(output).reshape(len(output), -1)[:, column]))


def _changed(output: Sighting, given: Sighting) -> Reading | None:
    if given.width > 1 or not given.column_hashes[0] or not output.is_flat:
        return None
    made, got = np.asarray(output.values()).reshape(len(output), -1), np.ravel(given.values())
    if output.width > 1 and (names := _recoding(made.argmax(axis=1), got)):
        return Reading(lambda output: pd.Series(output.argmax(axis=1)).map(names).to_numpy())
    last = made[:, -1]
    if output.width == 1 and (names := _recoding(last, got)):
        return of_column(-1, lambda column: pd.Series(column).map(names).to_numpy())
    if last.dtype.kind != "f" or got.dtype.kind not in "biuf":
        return None
    got = got.astype(float)
    for scale, unscale in _SCALES:
        if np.allclose(scale(last), got, rtol=1e-5):
            return of_column(-1, scale)._replace(scale=scale, unscale=unscale)
    if (np.diff(got[np.lexsort((got, last))]) < 0).any():
        return None
    no, yes = last[got == 0], last[got == 1]
    if len(no) + len(yes) == len(got) and (cut := cut_between(no, yes)) is not None:
        flags = np.greater if cut < yes.min() else np.greater_equal
        reading = of_column(-1, lambda column: flags(column, cut) * 1)
        # A wide gap between the scores leaves the threshold unknown.
        return reading._replace(is_repeatable=cut == 0.5 or yes.min() - no.max() < 0.05)
    return Reading(is_repeatable=False)  # it was rounded, clipped or scaled


def _recoding(codes: Matrix, got: Matrix) -> dict[object, object] | None:
    """If each of a few classes has just been given another name."""
    pairs = pd.DataFrame({"code": codes, "name": got}).drop_duplicates()
    is_few = 3 * len(pairs) <= len(codes)
    is_mapping = is_few and pairs["code"].is_unique and pairs["name"].is_unique
    return dict(zip(pairs["code"], pairs["name"], strict=True)) if is_mapping else None
