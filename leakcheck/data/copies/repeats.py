"""Count the rows that repeat others, and discount those that chance explains."""

from __future__ import annotations

import numpy as np
import pandas as pd

from leakcheck.data.copies.chance import chance_share
from leakcheck.data.copies.equal_hashes import ListedMatches, Matches, equal_rows
from leakcheck.data.copies.fingerprints import Prints
from leakcheck.data.copies.matching import Positions
from leakcheck.data.copies.mirrors import mirrored_rows
from leakcheck.data.copies.near import FEWEST_ALIKE, near_twins
from leakcheck.data.scan import reached_limits
from leakcheck.data.scan.held_arrays import HeldArray
from leakcheck.data.scan.scan_records import Copies
from leakcheck.data.scan.scanning import Scan

_PAIRS_SHOWN = 5
_NONE: Positions = np.empty(0, np.intp)


def with_mirrors(copies: Copies, scan: Scan, other: Scan, label: str | None) -> Copies:
    if not (found := mirrored_rows(scan, other, label, _PAIRS_SHOWN)):
        return copies
    mirrored = max(found.rows - copies.total, 0)  # they may already count as equal but for keys
    return copies._replace(
        mirrored=mirrored,
        swapped=found.columns,
        pairs=copies.pairs or found.pairs,
    )


def count_copies(scan: Scan, other: Scan, most: int = _PAIRS_SHOWN) -> Copies:
    """The rows of `scan` that repeat one of `other`, or if that is `scan`, an earlier one."""
    plan = other.plan
    sample = other.sample[other.uniform]
    equal = identical = equal_in("content", scan, other, ListedMatches(most, scan.near_rows))
    if equal.found:
        identical = equal_in("whole", scan, other, ListedMatches(most))
    near = _near_twins(scan, other, equal.rows) if plan.has_near_copies else (_NONE, _NONE)

    # One row with the same key is a copy. Without a key, one equal row may be a coincidence.
    tiers = (
        (equal, "content", plan.content, FEWEST_ALIKE if plan.identities else 2),
        (identical, "whole", plan.content + plan.identities, 1 if plan.identities else 2),
    )
    counted, by_chance = Matches(), 0.0
    for matches, kind, columns, fewest in tiers:
        if matches.found >= fewest:
            expected = len(scan) * chance_share(sample[list(columns)], len(other))
            own = None if scan is other else other.arrays[kind]
            if _beyond_chance(matches.found, expected, len(scan), own):
                counted, by_chance = matches, expected
                break
    exact = identical.found if counted.found else 0
    rows, originals = np.append(counted.rows, near[0]), np.append(counted.originals, near[1])
    first = np.argsort(rows)[:most]
    shown = zip(scan.numbers.take(rows[first]), other.numbers.take(originals[first]), strict=True)
    return Copies(
        len(scan),
        exact,
        counted.found - exact,
        len(near[0]),
        round(by_chance),
        plan.identities,
        tuple((int(row), int(original)) for row, original in shown),
        tuple(reached_limits.of_copies(scan, other)),
    )


def equal_in(kind: str, scan: Scan, other: Scan, listed: ListedMatches) -> Matches:
    return equal_rows(scan.arrays[kind], other.arrays[kind], listed)


def _beyond_chance(found: int, expected: float, rows: int, training: HeldArray | None) -> bool:
    """On public tables, natural twins number up to ten times the estimate, where they are few."""
    if found > min(12 * expected, 3 * expected + 0.1 * rows) + 3 * np.sqrt(expected):
        return True
    if training is None or found <= expected:
        return False
    # Chance gives held-out rows a twin no more often than it gives training rows one.
    own = equal_rows(training, training, ListedMatches())
    natural = rows * (own.found + own.repeated + 1) / len(training)
    return bool(found > 1.2 * natural + 4 * np.sqrt(natural) + 2)


def _near_twins(scan: Scan, other: Scan, matched: Positions) -> tuple[Positions, Positions]:
    rows = np.delete(np.arange(scan.near_rows), matched[matched < scan.near_rows])
    if not _any_alike(scan, other, rows):
        return _NONE, _NONE
    ours = _near_prints(scan)
    theirs = ours if scan is other else _near_prints(other)
    return near_twins(ours, rows, theirs, rows if scan is other else np.arange(other.near_rows))


def _any_alike(scan: Scan, other: Scan, rows: Positions) -> bool:
    """In all but the measures, which take most of the memory and are else not needed."""
    theirs = pd.Series(other.arrays["discrete"].fetch())
    if scan is other:
        return not theirs.take(rows).is_unique
    return bool(theirs.isin(scan.arrays["discrete"].fetch()[rows]).any())


def _near_prints(scan: Scan) -> Prints:
    return Prints(*(scan.arrays[name][: scan.near_rows].fetch().T for name in Prints._fields))
