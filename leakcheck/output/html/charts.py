"""Where figures fall on the page's charts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from leakcheck.metrics.evaluation import ERRORS
from leakcheck.output.json import Document
from leakcheck.output.wording import figure


class Scale(NamedTuple):
    """An axis. That of a bar includes zero, so that lengths compare truly."""

    low: float
    high: float

    def at(self, value: float) -> str:
        return f"{self._percent(value):.4g}%"

    def length(self, value: float) -> str:
        """Of a bar from zero. The least is a sliver, which tells "little" from "none"."""
        length = abs(self._percent(value) - self._percent(0))
        return f"{max(length, 0.5) if value else 0:.4g}%"

    def _percent(self, value: float) -> float:
        return 100 * (value - self.low) / (self.high - self.low)


def scale(values: Iterable[float | None], *, to_one: bool) -> Scale:
    known = [0.0, *(value for value in values if value is not None)]
    low, high = min(known), max(*known, 1.0 if to_one else 0.0)
    return Scale(low, high if high > low else 1.0)


def metric_scale(metric: str, values: Iterable[float | None]) -> Scale:
    return scale(values, to_one=metric not in ERRORS)


def bar_figure(value: float | None, is_share: bool) -> str:
    if value is None or not is_share:
        return f"{value:,.0f}" if value is not None and value == int(value) else figure(value, 2)
    # Never round "nearly all" or "hardly any" into a certainty.
    if 0 < value < 0.001 or 0.999 < value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:.1%}".replace(".0%", "%")


class Curve(NamedTuple):
    """Polyline points in a box of 100 by 100, and the thresholds at its two ends."""

    precision: str
    recall: str
    first: float
    last: float

    def at(self, threshold: float) -> str:
        return Scale(self.first, self.last).at(threshold)


def curve(points: list[Document]) -> Curve | None:
    points = [point for point in points if None not in point.values()]
    thresholds = [point["threshold"] for point in points]
    if len(set(thresholds)) < 2:
        return None
    first, last = min(thresholds), max(thresholds)

    def line(key: str) -> str:
        across = (100 * (threshold - first) / (last - first) for threshold in thresholds)
        down = (100 - 100 * point[key] for point in points)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))

    return Curve(line("precision"), line("recall"), first, last)


class MatrixLayout(NamedTuple):
    upright: bool  # the columns' labels are too long to lie flat
    width: float  # in ems, erring on the wide side


def matrix_layout(matrix: Document) -> MatrixLayout:
    """The sizes here are those of `.confusion` in matrix.css."""
    letter, digit, line, padding, longest_label, room = 0.7, 0.65, 1.3, 0.75, 15, 18
    labels = [letter * len(label) for label in matrix["labels"]]
    cells = [digit * len(str(max(column))) for column in zip(*matrix["counts"], strict=True)]
    upright = max(labels) > max(min(cells), room / len(cells) - padding)
    heads = [line * math.ceil(label / longest_label) for label in labels] if upright else labels
    row_heads = max(letter * len("true"), min(max(labels), longest_label))
    widths = (row_heads, *map(max, cells, heads))
    return MatrixLayout(upright, round(sum(padding + width for width in widths), 1))
