"""Single columns that give a numeric label away: copies, transforms and bands."""

from __future__ import annotations

import math

import numpy as np

from leakcheck.data.columns.class_leaks import EXACT, NEARLY_EXACT, ROWS_FOR_NOISE, sides
from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.data.columns.cuts import MOST_CLASSES, best_cuts, best_run
from leakcheck.data.columns.label import Label, look_up, of_rows, pair_counts
from leakcheck.data.columns.levels import Values
from leakcheck.data.columns.rivals import Rivals, rank_correlation

FEWEST_ROWS = 25
NEAR_COPY = 0.985  # squared correlation
CLOSE_RIVAL = 0.9


def copy(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """It equals the label: everywhere, or in some rows while it says nothing in the others."""
    if column.kind is not Kind.NUMBER:
        return None
    equal = column.numbers == label.values.numbers
    hits = int(equal.sum())
    if hits < max(10, 0.02 * label.rows):
        return None
    _, ours, theirs = np.intersect1d(column.levels, label.values.levels, return_indices=True)
    chance = float(column.counts[ours] @ label.shares[theirs]) / column.filled
    telling = hits - int(np.bincount(label.codes[equal]).max())  # a shared zero tells nothing
    if not label.beyond_chance(telling * math.log(hits / column.filled / chance) - hits / 2):
        return None
    evidence = f"it equals `{label.name}` in {of_rows(hits, column.filled)} where it is filled"
    if hits >= NEARLY_EXACT * column.filled and telling >= 0.8 * (
        column.filled - column.counts[:-1].max()
    ):
        return Leak((column.name,), Mechanism.COPY, evidence, label.chart_by_value(column))
    elsewhere = rank_correlation(column.take(~equal), label.values.take(~equal))
    scattered = np.ptp(label.values.ranks[equal]) > 0.5
    if hits < max(20, 10 * chance * column.filled) or abs(elsewhere) > 0.15 or not scattered:
        return None
    evidence += ", and says nothing in the others"
    return Leak((column.name,), Mechanism.SLICE, evidence, label.chart_by_value(column), False)


def monotone(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """Sorted by the column, the label never turns back. Either may be rounded."""
    if column.kind is not Kind.NUMBER or column.is_calendar or column.filled < FEWEST_ROWS:
        return None
    correlation = rank_correlation(column, label.values)
    if abs(correlation) < 0.9:
        return None
    present, rising = column.present, correlation > 0
    ours, theirs = column.take(present), label.values.take(present)
    slack = 0.02 + (ours.counts[ours.codes] + theirs.counts[theirs.codes]) / (2 * column.filled)
    in_place = np.abs(ours.ranks - (theirs.ranks if rising else 1 - theirs.ranks)) <= slack
    strays = int((~in_place).sum())
    if strays > 0.03 * column.filled:
        return None
    outcome = theirs.codes if rising else theirs.distinct - theirs.codes
    changes = np.diff(pair_counts(ours.codes[in_place], outcome[in_place])[1])
    steps, turns = min(int((changes != 0).sum()), column.distinct - 1), int((changes < 0).sum())
    # A few strays land close enough to their place to pass for turns.
    if steps < FEWEST_ROWS or turns > min(0.03 * steps + 0.2 * strays, 0.3 * steps):
        return None
    against = strays + turns
    if any(other.is_calendar and _in_step(other, label) for other in rivals.strengths):
        return None  # two things that both grow every year
    evidence = (
        f"`{label.name}` {'rises' if rising else 'falls'} with it: sorted by it, "
        f"{of_rows(against, column.filled)} {'breaks' if against < 2 else 'break'} the order"
    )
    return Leak((column.name,), Mechanism.MONOTONE, evidence, label.chart_by_value(column))


def monotone_slice(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """Over one range of the column it tracks the whole label, and elsewhere it says nothing."""
    if column.kind is not Kind.NUMBER or column.is_calendar or column.distinct < 4 * FEWEST_ROWS:
        return None
    means = np.bincount(column.codes, label.values.ranks)[: column.distinct] / column.counts[:-1]
    changes = np.sign(np.diff(means))
    for direction in (1, -1):
        first, last = best_run(np.where(changes == -direction, -4, np.abs(changes)))
        if last - first < 2 * FEWEST_ROWS or abs(np.median(means[first:last]) - 0.5) > 0.3:
            continue
        inside = (column.codes >= first) & (column.codes <= last)
        elsewhere = rank_correlation(column.take(~inside), label.values.take(~inside))
        if inside.mean() <= 0.5 and np.ptp(means[first:last]) > 0.8 and abs(elsewhere) <= 0.15:
            evidence = (
                f"`{label.name}` {'rises' if direction > 0 else 'falls'} with it in the "
                f"{int(inside.sum()):,} rows where it is {column.between(first, last)}; "
                "its other values say nothing"
            )
            chart = label.chart_by_rank(column.only(inside), f"`{column.name}` in that range")
            return Leak((column.name,), Mechanism.SLICE, evidence, chart, certain=False)
    return None


def _in_step(time: Values, label: Label) -> bool:
    return abs(rank_correlation(time, label.values)) > 0.99


def recoding(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """Each of its values stands for one value of the label."""
    if column.is_date or column.is_calendar:
        return None
    hits, keys, skill = look_up(column.codes, label.codes)
    if skill < NEARLY_EXACT or not label.beyond_chance(label.information * (1 - keys / label.rows)):
        return None
    # Where the label belongs to a school or a county, so do its other measurements.
    coded = not column.ordered or (column.whole and np.ptp(column.levels) < 2 * column.distinct)
    alone = coded and rivals.best(column)[0] < CLOSE_RIVAL
    if not alone and not (column.ordered and abs(rank_correlation(column, label.values)) > 0.99):
        return None
    evidence = (
        f"each of its {keys:,} values goes with one value of `{label.name}`, "
        f"which holds in {of_rows(hits, label.rows)}"
    )
    return Leak((column.name,), Mechanism.RECODING, evidence, label.chart_by_value(column))


def bands(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """Its values, or its being filled or zero, are ranges of the label."""
    groupings = [(m, f"it is {state}", rows.astype(int)) for m, state, _, rows in sides(column)][
        ::2
    ]
    if 2 <= column.distinct <= MOST_CLASSES and not column.is_calendar:
        groupings.insert(0, (Mechanism.THRESHOLD, "", column.codes))
    for mechanism, state, groups in groupings:
        cuts = best_cuts(label.values, groups)
        allows_noise = cuts and cuts.sharp and label.rows >= ROWS_FOR_NOISE
        if not cuts or cuts.skill < (NEARLY_EXACT if allows_noise else EXACT):
            continue
        sizes = np.bincount(groups)
        surprise = -sum(size * math.log(size / label.rows) for size in sizes if size)
        # Well separated clusters are honest, unless one of them is the column's absence.
        telltale = cuts.sharp or mechanism is Mechanism.MISSINGNESS
        # A shop that is closed sells nothing, and that may well be known beforehand.
        marks_zero = cuts.levels == (0,) and label.values.levels[0] == 0 and label.sizes[0] >= 30
        if not (telltale or marks_zero) or not label.beyond_chance(surprise, 10):
            continue
        if state:
            side = "above" if cuts.classes[1] else "at most"
            cut = label.values.cut_above(cuts.levels[0])
            claim = f"{state} exactly when `{label.name}` is {side} {cut}"
            chart = label.chart(f"`{column.name}`", {state: groups == 1, "the rest": groups == 0})
        else:
            claim = f"each of its {len(cuts.classes)} values is a range of `{label.name}`"
            chart = label.chart_by_value(column)
        evidence = f"{claim}, which holds in {of_rows(cuts.hits, cuts.rows)}"
        return Leak((column.name,), mechanism, evidence, chart, telltale)
    return None


def near_copy(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    if column.kind is not Kind.NUMBER or column.is_calendar:
        return None
    if column.filled < max(100, label.rows / 2):
        return None
    if (by_rank := rank_correlation(column, label.values) ** 2) < 0.95:
        return None
    both = np.isfinite(column.numbers + label.values.numbers)
    by_value = np.corrcoef(column.numbers[both], label.values.numbers[both])[0, 1] ** 2
    explained, first = max(by_rank, by_value), rivals.best(column)[0]
    if explained < NEAR_COPY:
        return None
    if first >= (CLOSE_RIVAL if explained >= 0.995 else 0.8):
        return None
    evidence = (
        f"alone it explains {math.floor(explained * 1000) / 10}% of the variation in "
        f"`{label.name}` over {column.filled:,} rows; no other column explains more than "
        f"{max(first, 0):.0%}"
    )
    return Leak((column.name,), Mechanism.STANDOUT, evidence, label.chart_by_value(column), False)
