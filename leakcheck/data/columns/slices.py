"""A slice of a column's values is of one class, while the rest of the column says nothing."""

from __future__ import annotations

import numpy as np

from leakcheck.data.columns.class_leaks import CLOSE_RIVAL, CROWD, PURE, purity_surprise
from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.data.columns.cuts import MOST_CLASSES, best_run
from leakcheck.data.columns.label import Label, of_rows
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.rivals import Rivals

ASSUMED_PURITY = 0.998
SMALLEST_SLICE = 0.015
LARGEST_LONE_SLICE = 0.25
SILENT = 0.02  # of the label's variation
COMMON_CLASS = 0.75
MOST_IMPLYING = 5
FEWEST_IMPLIED = 100
ROWS_FOR_RANGE = 500


def pure_slice(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    if column.kind not in (Kind.NUMBER, Kind.CATEGORY) or len(label.sizes) > MOST_CLASSES:
        return None
    found = _pure_levels(column, label)
    if not found:
        return None
    inside = {level: np.append(chosen, False)[column.codes] for level, chosen in found.items()}
    hits = {level: int((label.codes[rows] == level).sum()) for level, rows in inside.items()}
    sizes = {level: int(rows.sum()) for level, rows in inside.items()}
    surprise = sum(purity_surprise(hits[c], sizes[c], label.shares[c]) for c in found)
    main = min(found, key=lambda level: (label.sizes[level], -sizes[level]))
    sliced = sum(sizes.values()) / label.rows
    if len(found) == 1 and (sliced > LARGEST_LONE_SLICE or label.shares[main] > COMMON_CLASS):
        return None
    if sliced < SMALLEST_SLICE or not label.beyond_clusters(surprise):
        return None
    rest = ~np.any(list(inside.values()), axis=0)
    first, _, third = rivals.best(column)
    if first >= CLOSE_RIVAL or third >= CROWD or not _says_nothing(column, label, rest, found):
        return None
    where = {level: _describe(column, chosen) for level, chosen in found.items()}
    claims = (
        f"{label.shown(c)} in {of_rows(hits[c], sizes[c])} where it is {where[c]}"
        for c in sorted(found, key=lambda level: level != main)[:3]
    )
    evidence = f"`{label.name}` is {', and '.join(claims)}; its other values say nothing"
    groups = {where[level]: rows for level, rows in inside.items()}
    chart = label.chart(f"`{column.name}`", {**groups, "the rest": rest}, main)
    return Leak((column.name,), Mechanism.SLICE, evidence, chart, certain=False)


def implied_class(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """Values that one of two classes all but never has hold much of the other."""
    if column.kind not in (Kind.NUMBER, Kind.CATEGORY, Kind.DATE) or len(label.sizes) != 2:
        return None
    table = label.table(column.codes, column.distinct + 1)[:-1]
    for level in map(int, np.flatnonzero(label.shares <= 0.55)):
        ours, theirs = table[:, level], table[:, 1 - level]
        chosen = _reserved_categories(ours, theirs)
        # One number may be a code. Several are a range.
        if column.ordered and (chosen.sum() != 1 or column.distinct > MOST_CLASSES):
            chosen = _beyond_range(ours, theirs)
        hits, size = int(ours[chosen].sum()), int(table[chosen].sum())
        held = (0.5 if column.ordered else 0.25) * label.sizes[level]
        if hits < max(held, FEWEST_IMPLIED, PURE * size):
            continue
        first, _, third = rivals.best(column)
        surprise = purity_surprise(hits, size, label.shares[level])
        if first >= CLOSE_RIVAL or third >= CROWD or not label.beyond_clusters(surprise / 2):
            continue
        where, rows = _describe(column, chosen), np.append(chosen, False)[column.codes]
        evidence = (
            f"`{label.name}` is {label.shown(level)} in {of_rows(hits, size)} where it is {where}, "
            f"and in {of_rows(int(label.sizes[level]) - hits, label.rows - size, 'others')}"
        )
        chart = label.chart(f"`{column.name}`", {where: rows, "the rest": ~rows}, level)
        return Leak((column.name,), Mechanism.SLICE, evidence, chart, certain=False)
    return None


def _beyond_range(ours: Array, theirs: Array) -> Array:
    """The levels above or below all but a thousandth of the other class, if it is large."""
    total = theirs.sum()
    if total < ROWS_FOR_RANGE:
        return np.zeros(len(ours), bool)
    below, above = theirs.cumsum() <= total / 1000, theirs[::-1].cumsum()[::-1] <= total / 1000
    return np.asarray(below if ours[below].sum() > ours[above].sum() else above)


def _reserved_categories(ours: Array, theirs: Array) -> Array:
    """A few pure categories, unless others shade into them as the grades of a risk do."""
    sizes = ours + theirs
    pure = (sizes >= 30) & (ours >= 0.98 * sizes)
    shading = ~pure & (sizes >= 10) & (ours >= 0.75 * sizes)
    return np.asarray(pure & (pure.sum() <= MOST_IMPLYING and not shading.any()))


def _pure_levels(column: Values, label: Label) -> dict[int, Array]:
    """For each class, the run of levels, or the categories, that are all but purely of it."""
    table = label.table(column.codes, column.distinct + 1)[:-1]
    totals = column.counts[:-1]
    found = {}
    for level, share in enumerate(label.shares):
        hits = table[:, level]
        odds = hits * np.log(ASSUMED_PURITY / share)
        odds += (totals - hits) * np.log((1 - ASSUMED_PURITY) / (1 - share))
        if column.ordered:
            chosen = np.zeros(column.distinct, bool)
            chosen[slice(*best_run(odds))] = True
        else:
            chosen = (odds >= 8) & (hits >= PURE * totals)
        count, size = int(hits[chosen].sum()), int(totals[chosen].sum())
        misses_allowed = min(1 - PURE, 0.1 * (1 - share)) * size
        # A few neighbouring values with many rows each are a few patients or places, not a range.
        inner = column.ordered and not (chosen[0] or chosen[-1]) and chosen.sum() < 10
        lumpy = inner and totals[chosen].max(initial=0) < 0.8 * size
        if size >= 15 and size - count <= misses_allowed and not lumpy:
            needed = 4 + np.log(column.distinct)  # a longer column offers more runs to luck
            if purity_surprise(count, size, share) >= needed:
                found[level] = chosen
    return found


def _says_nothing(column: Values, label: Label, rest: Array, found: dict[int, Array]) -> bool:
    """An honest column shades into its pure end, so the values next to a slice must be mixed."""
    if rest.sum() < max(150, 0.2 * label.rows) or column.take(rest).distinct < 2:
        return False
    # One common value, such as zero, must not drown what the other values say.
    for rows in (rest, rest & (column.codes != column.counts.argmax())):
        remaining = column.take(rows)
        groups = np.zeros(label.rows, int)
        groups[rows] = remaining.binned(10) if column.ordered else remaining.codes
        strength = label.strength(groups, rows)
        if strength.share > SILENT and strength.sigmas > 4:
            return False
    return not column.ordered or all(
        _ends_abruptly(column, label, level, chosen, rest) for level, chosen in found.items()
    )


def _ends_abruptly(column: Values, label: Label, level: int, chosen: Array, rest: Array) -> bool:
    rest = rest & column.present
    first, last = np.flatnonzero(chosen)[[0, -1]]
    ranks = column.ranks[rest]
    distance = np.maximum(column.level_ranks[first] - ranks, ranks - column.level_ranks[last])
    size = int(column.counts[:-1][chosen].sum())
    nearest = min(max(size // 2, 30), len(distance)) - 1
    in_class = label.codes[rest] == level
    near = in_class[distance <= np.partition(distance, nearest)[nearest]]
    usual = in_class.mean()
    return bool(near.mean() <= usual + 0.08 + 2.5 * np.sqrt(usual * (1 - usual) / len(near)))


def _describe(column: Values, chosen: Array) -> str:
    levels = np.flatnonzero(chosen)
    if len(levels) == 1 or not column.ordered:
        more = f" or one of {len(levels) - 3:,} more values" if len(levels) > 3 else ""
        return " or ".join(column.shown(level) for level in levels[:3]) + more
    return column.between(levels[0], levels[-1])
