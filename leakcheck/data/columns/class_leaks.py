"""Single columns that give a class away: copies, recodings, thresholds and telltale gaps."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.data.columns.cuts import Cuts, best_cuts
from leakcheck.data.columns.label import Label, look_up, of_rows
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.rivals import Rivals

EXACT = 0.99
NEARLY_EXACT = 0.95
NOISY = 0.85
PURE = 0.97
ROWS_FOR_NOISE = 400  # in a smaller table, an honest column is often nearly perfect
CLOSE_RIVAL = 0.75
CROWD = 0.3  # a task is easy where three other columns each explain this much


def copy(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """As many values as classes, and they correspond."""
    classes = len(label.sizes)
    if column.distinct != classes:
        return None
    present = column.present
    if classes == 2:
        hits, skill = _match_flags(label.table(column.codes, 3)[:2])
    else:
        hits, _, skill = look_up(column.codes[present], label.codes[present])
    if skill < NOISY or not label.beyond_chance(_surprise(label, column, skill, classes)):
        return None
    first, _, third = rivals.best(column)
    certain = skill >= EXACT or (skill >= NEARLY_EXACT and first < CLOSE_RIVAL)
    doubtful = third >= CROWD or first >= CLOSE_RIVAL or column.filled < ROWS_FOR_NOISE
    if skill < NEARLY_EXACT and doubtful:
        return None
    same = column.ordered == label.values.ordered and (column.levels == label.values.levels).all()
    same = same and (column.codes == label.codes).sum() == hits
    what = "equals" if same else "maps one to one onto"
    evidence = f"it {what} `{label.name}` in {of_rows(hits, column.filled)}"
    mechanism = Mechanism.COPY if same else Mechanism.RECODING
    return Leak((column.name,), mechanism, evidence, label.chart_by_value(column), certain)


def _match_flags(table: Array) -> tuple[int, float]:
    """Hits and skill. With a rare class, a little noise swamps either precision or recall."""
    if table[0, 0] * table[1, 1] < table[0, 1] * table[1, 0]:
        table = table[::-1]
    by_class, by_value = ((table.diagonal() / table.sum(axis)).sum() - 1 for axis in (0, 1))
    if not min(by_class, by_value) >= 0.2:
        return 0, 0.0
    skill = max(by_class, by_value) if by_class >= 0.45 and _is_rare(table) else by_class
    return int(table.trace()), float(min(skill, NEARLY_EXACT - 0.01) if by_value < 0.45 else skill)


def _is_rare(table: Array) -> bool:
    return bool(table.sum(axis=0).min() < 0.15 * table.sum())


def _surprise(label: Label, column: Values, skill: float, choices: int) -> float:
    told = label.information * column.filled / label.rows * skill**4
    return told - choices * math.log(len(label.sizes))


def recoding(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """More values than classes, and each belongs to one class."""
    if column.kind in (Kind.DATE, Kind.CONSTANT) or (column.ordered and not column.whole):
        return None
    hits, keys, skill = look_up(column.codes, label.codes)
    if skill < NEARLY_EXACT or not label.beyond_chance(_surprise(label, column, skill, keys), 10):
        return None
    first, _, third = rivals.best(column)
    if (skill < EXACT and third >= CROWD) or (column.ordered and first >= CLOSE_RIVAL):
        return None
    evidence = (
        f"each of its {keys:,} values belongs to one class of `{label.name}`, "
        f"which holds in {of_rows(hits, label.rows)}"
    )
    return Leak((column.name,), Mechanism.RECODING, evidence, label.chart_by_value(column))


def threshold(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    if not column.ordered or column.filled < 0.5 * label.rows:
        return None
    cuts = best_cuts(column, label.codes)
    if not cuts or cuts.skill < 0.9:
        return None
    surprise = _surprise(label, column, cuts.skill, len(cuts.classes))
    first, _, third = rivals.best(column)
    if cuts.skill >= EXACT:
        close = CLOSE_RIVAL if label.rows < 1000 else 0.9
        alone = rivals.measurements.best(column)[0] < close
    else:
        alone = first < CLOSE_RIVAL and third < CROWD and label.rows >= ROWS_FOR_NOISE
    defined = cuts.sharp and cuts.skill >= (NEARLY_EXACT if alone else EXACT)
    if not label.beyond_chance(surprise, 5 if defined else 40) or not (defined or alone):
        return None
    evidence = describe_cuts(column, label, cuts)
    chart = label.chart_by_value(column)
    if defined or cuts.skill >= EXACT:
        return Leak((column.name,), Mechanism.THRESHOLD, evidence, chart, not column.is_date)
    evidence += f"; no other column explains more than {max(first, 0):.0%} of it"
    return Leak((column.name,), Mechanism.STANDOUT, evidence, chart, certain=False)


def describe_cuts(column: Values, label: Label, cuts: Cuts, subject: str = "it") -> str:
    holds = f"which holds in {of_rows(cuts.hits, cuts.rows)}"
    if len(cuts.classes) > 2:
        return f"each class of `{label.name}` is a range of {subject}, {holds}"
    high, cut = label.shown(cuts.classes[1]), column.cut_above(cuts.levels[0])
    return f"`{label.name}` is {high} exactly when {subject} is above {cut}, {holds}"


def gap(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """The rows where it is filled, missing, non-zero or zero are of one class."""
    for mechanism, state, other, rows in sides(column):
        counts = np.bincount(label.codes[rows], minlength=len(label.sizes))
        level, size = int(counts.argmax()), int(counts.sum())
        hits, share = int(counts[level]), label.shares[level]
        if not size or hits < PURE * size or (size - hits) / size > 0.1 * (1 - share):
            continue
        covered = hits / label.sizes[level]
        surprise = purity_surprise(hits, size, share)
        first, _, third = rivals.best(column)
        easy = third >= CROWD or first >= CLOSE_RIVAL
        if mechanism is Mechanism.MISSINGNESS:
            certain = covered >= 0.9 or (covered >= 0.5 and not easy)
            likely = not easy and covered >= 0.08 and state == "filled"
        else:
            certain = covered >= (0.99 if third >= CROWD else 0.95 if easy else 0.9)
            arises = state != "zero" and covered >= 0.08
            if arises and not certain and _is_amount(column, label, level, hits, size):
                mechanism, likely = Mechanism.AMOUNT, True
            else:
                rare = arises and state == "non-zero" and share <= 0.55
                likely = not easy and (rare or covered >= 0.8)
        if not (
            label.beyond_chance(surprise) if certain else likely and label.beyond_clusters(surprise)
        ):
            continue
        evidence = (
            f"`{label.name}` is {label.shown(level)} in {of_rows(hits, size)} where it is {state}, "
            f"and in {of_rows(int(label.sizes[level]) - hits, label.rows - size, 'others')}"
        )
        chart = label.chart(f"`{column.name}`", {state: rows, other: ~rows}, level)
        return Leak((column.name,), mechanism, evidence, chart, bool(certain))
    return None


def _is_amount(column: Values, label: Label, level: int, hits: int, size: int) -> bool:
    """Varied sums or dates, in many rows of one of two classes and in none of the other."""
    varied = column.distinct > 20 and len(label.sizes) == 2
    return bool(varied and hits == size >= 100 and label.shares[level] <= 0.8)


def sides(column: Values) -> Iterator[tuple[Mechanism, str, str, Array]]:
    """Each way in which a column is there or not: the state, its opposite, and its rows."""
    if 0 < column.filled < len(column.codes):
        yield Mechanism.MISSINGNESS, "filled", "missing", column.present
        yield Mechanism.MISSINGNESS, "missing", "filled", ~column.present
    if column.kind is Kind.NUMBER and (zero := column.numbers == 0).any():
        yield Mechanism.ZERO, "non-zero", "zero", column.present & ~zero
        yield Mechanism.ZERO, "zero", "non-zero", zero
    if column.distinct > 2:  # a stand-in, such as -1, "none" or a date far ahead
        usual = int(column.counts[:-1].argmax())
        at_an_end = usual in (0, column.distinct - 1) and (column.is_date or column.levels[usual])
        if (at_an_end or not column.ordered) and column.counts[usual] >= column.filled / 2:
            value, rows = column.shown(usual, "its usual value"), column.codes == usual
            yield Mechanism.ZERO, f"other than {value}", value, column.present & ~rows


def purity_surprise(hits: int, size: int, share: float) -> float:
    """In nats: `hits` of `size` rows are of a class that holds `share` of all rows."""
    cells = ((hits, share), (size - hits, 1 - share))
    return sum(count * math.log(count / size / chance) for count, chance in cells if count)
