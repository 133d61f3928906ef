"""Count the rows that repeat others, and discount those that chance explains."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from leakcheck.data.copies.chance import chance_share
from leakcheck.data.copies.fingerprints import Hashes, Prints
from leakcheck.data.copies.matching import Positions, repeats, twins
from leakcheck.data.copies.mirrors import mirrored_rows
from leakcheck.data.copies.near import FEWEST_ALIKE, near_twins
from leakcheck.data.scan import reached_limits
from leakcheck.data.scan.scan_records import Copies
from leakcheck.data.scan.scanning import Scan

_PAIRS_SHOWN = 5
_NONE: Positions = np.empty(0, np.intp)


def shared_rows(test: Scan, train: Scan, shown: int = _PAIRS_SHOWN) -> Copies:
    return _count(test, train, twins, shown)


def duplicate_rows(scan: Scan, shown: int = _PAIRS_SHOWN) -> Copies:
    """The rows that repeat an earlier one."""
    return _count(scan, scan, lambda hashes, _: repeats(hashes), shown)


def with_mirrors(copies: Copies, scan: Scan, other: Scan, label: str | None) -> Copies:
    if not (found := mirrored_rows(scan, other, label, _PAIRS_SHOWN)):
        return copies
    mirrored = max(found.rows - copies.total, 0)  # they may already count as equal but for keys
    return copies._replace(
        mirrored=mirrored,
        swapped=found.columns,
        pairs=copies.pairs or found.pairs,
    )


def _count(
    scan: Scan,
    other: Scan,
    match: Callable[[Hashes, Hashes], tuple[Positions, Positions]],
    most: int,
) -> Copies:
    plan = other.plan
    sample = other.sample[other.uniform]
    equal = match(scan.prints.content, other.prints.content)
    identical = match(scan.prints.whole, other.prints.whole) if len(equal[0]) else equal
    near = near_twins(scan.prints, *_unmatched(scan, other, equal[0]))

    # One row with the same key is a copy. Without a key, one equal row may be a coincidence.
    tiers = (
        (equal, "content", plan.content, FEWEST_ALIKE if plan.identities else 2),
        (identical, "whole", plan.content + plan.identities, 1 if plan.identities else 2),
    )
    counted, by_chance = (_NONE, _NONE), 0.0
    for pairs, kind, columns, fewest in tiers:
        found = len(pairs[0])
        if found >= fewest:
            expected = len(scan) * chance_share(sample[list(columns)], len(other))
            own = None if scan is other else getattr(other.prints, kind)
            if _beyond_chance(found, expected, len(scan), own):
                counted, by_chance = pairs, expected
                break
    exact = len(identical[0]) if len(counted[0]) else 0
    rows, originals = (np.concatenate(side) for side in zip(counted, near, strict=True))
    first = np.argsort(rows)[:most]
    shown = zip(scan.numbers[rows[first]], other.numbers[originals[first]], strict=True)
    return Copies(
        len(scan),
        exact,
        len(counted[0]) - exact,
        len(near[0]),
        round(by_chance),
        plan.identities,
        tuple((int(row), int(original)) for row, original in shown),
        tuple(reached_limits.of_copies(scan, other)),
    )


def _beyond_chance(found: int, expected: float, rows: int, training: Hashes | None) -> bool:
    """On public tables, natural twins number up to ten times the estimate, where they are few."""
    if found > min(12 * expected, 3 * expected + 0.1 * rows) + 3 * np.sqrt(expected):
        return True
    if training is None or found <= expected:
        return False
    # Chance gives held-out rows a twin no more often than it gives training rows one.
    twinned = len(np.unique(np.concatenate(repeats(training))))
    natural = rows * (twinned + 1) / len(training)
    return bool(found > 1.2 * natural + 4 * np.sqrt(natural) + 2)


def _unmatched(scan: Scan, other: Scan, matched: Positions) -> tuple[Positions, Prints, Positions]:
    free = np.ones(len(scan.prints.discrete), bool)
    free[matched[matched < len(free)]] = False
    rows = np.flatnonzero(free)
    return rows, other.prints, rows if scan is other else np.arange(len(other.prints.discrete))
