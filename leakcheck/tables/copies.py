"""Count the rows that repeat others, and discount those that chance explains."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from leakcheck.tables.chance import chance_share
from leakcheck.tables.fingerprints import Hashes, Prints
from leakcheck.tables.matching import Positions, repeats, twins
from leakcheck.tables.near import near_twins
from leakcheck.tables.scanning import Scan
from leakcheck.tables.summaries import Copies

_PAIRS_SHOWN = 5
_NONE: Positions = np.empty(0, np.intp)


def shared_rows(test: Scan, train: Scan) -> Copies:
    return _count(test, train, twins)


def duplicate_rows(scan: Scan) -> Copies:
    """The rows that repeat an earlier one."""
    return _count(scan, scan, lambda hashes, _: repeats(hashes))


def _count(
    scan: Scan, other: Scan, match: Callable[[Hashes, Hashes], tuple[Positions, Positions]]
) -> Copies:
    plan = other.plan
    sample = other.sample[other.uniform]
    equal = match(scan.prints.content, other.prints.content)
    identical = match(scan.prints.whole, other.prints.whole) if len(equal[0]) else equal
    near = near_twins(scan.prints, *_unmatched(scan, other, equal[0]))

    counted, by_chance = (_NONE, _NONE), 0.0
    for pairs, columns in (equal, plan.content), (identical, plan.content + plan.identities):
        if found := len(pairs[0]):
            expected = len(scan) * chance_share(sample[list(columns)], len(other))
            if found > 3 * expected + 3 * np.sqrt(expected):
                counted, by_chance = pairs, expected
                break
    exact = len(identical[0]) if len(counted[0]) else 0
    rows, originals = (np.concatenate(side) for side in zip(counted, near, strict=True))
    first = np.argsort(rows)[:_PAIRS_SHOWN]
    shown = zip(scan.numbers[rows[first]], other.numbers[originals[first]], strict=True)
    return Copies(
        len(scan),
        exact,
        len(counted[0]) - exact,
        len(near[0]),
        round(by_chance),
        plan.identities,
        tuple((int(row), int(original)) for row, original in shown),
    )


def _unmatched(scan: Scan, other: Scan, matched: Positions) -> tuple[Positions, Prints, Positions]:
    free = np.ones(len(scan.prints.discrete), bool)
    free[matched[matched < len(free)]] = False
    rows = np.flatnonzero(free)
    return rows, other.prints, rows if scan is other else np.arange(len(other.prints.discrete))
