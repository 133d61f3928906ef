"""Keys of patients, users or devices that have several rows, and that the label goes with."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leakcheck.data.columns import column_names
from leakcheck.data.columns.column_verdicts import Entity, Kind
from leakcheck.data.columns.label import Label, look_up, pair_counts
from leakcheck.data.columns.levels import Values
from leakcheck.facts.findings import Bar, Chart

MOST_COMPARED = 40
_KEY = re.compile(r"[A-Za-z]{0,12}[-_ #]?\d+|[0-9a-fA-F-]{8,}")


@dataclass
class EntitySearch:
    columns: list[Values]
    label: Label
    sampled: float  # the sample's share of the table
    declared: str | None

    def run(self) -> list[Entity]:
        found = [entity for column in self.columns if (entity := self._judge(column))]
        found.sort(key=lambda e: (not e.declared, not column_names.says_actor(e.column), -e.count))
        named = [e for e in found if e.declared or column_names.says_actor(e.column)]
        return named or found[:1]

    def _judge(self, column: Values) -> Entity | None:
        declared = column.name == self.declared
        if not declared and (column.is_calendar or (column.ordered and not column.whole)):
            return None
        if self._repeats(column):
            key, needed = column, 0.0 if declared else self._share_needed(column)
        elif column.kind is Kind.TEXT and (prefix := _prefix(column)) and self._repeats(prefix):
            key, needed = prefix, 0.5
        else:
            return None
        if needed is None:
            return None
        share, sigmas = self.label.strength(key.codes, key.present)
        if share < needed or sigmas < (3 if declared else 6):
            return None
        named = declared or key is not column or self._is_named(column, share)
        if not named and not self._is_fingerprinted(key, share):
            return None
        what = "values" if key is column else "prefixes"
        evidence = (
            f"its {key.distinct:,} {what} share {key.filled:,} rows, and explain {share:.0%} of "
            f"the variation in `{self.label.name}`"
        )
        bars = (
            Bar(f"between its {what}", round(share, 3)),
            Bar("within them", round(1 - share, 3)),
        )
        chart = Chart(f"Variation in `{self.label.name}`, by `{column.name}`", bars)
        over_time = share < 0.999 and self._is_panel(key)
        embedded, share = key is not column, round(share, 3)
        changes = np.count_nonzero(np.diff(key.codes))
        scattered = bool(changes > (key.filled + key.distinct) / 2)
        traits = (embedded, declared, over_time, scattered)
        return Entity(column.name, key.distinct, share, evidence, chart, *traits)

    def _repeats(self, key: Values) -> bool:
        """Whether a typical row has siblings in the whole table."""
        counts = key.counts[:-1]
        if key.distinct < 3 or key.filled < len(key.codes) / 2 or key.filled - key.distinct < 15:
            return False
        siblings = (key.filled - key.distinct) / key.filled / self.sampled
        return bool(siblings >= 0.4 and (counts.max() <= key.filled / 2))

    def _share_needed(self, column: Values) -> float | None:
        """How much of the label it must explain. The less it looks like a key, the more."""
        if column_names.says_category(column.name) or column_names.says_time(column.name):
            return None
        if column_names.says_row_number(column.name):
            return None
        coded = column.ordered or _is_coded(column)
        if column_names.says_actor(column.name):
            keyed = column_names.says_id(column.name) or column_names.says_numbering(column.name)
            return 0.05 if column.distinct >= (4 if keyed else 6 if coded else 15) else None
        if column.distinct < max(15, 3 * len(self.label.sizes) * self.label.has_classes):
            return None
        if column_names.says_id(column.name):
            return 0.1 if column_names.says_bare_id(column.name) else 0.3
        return 0.3 if coded else 0.9 if column.distinct >= 30 else None

    def _is_named(self, column: Values, share: float) -> bool:
        """`engine` may hold a size: a few common values, far apart, in a telling order."""
        if column_names.says_id(column.name):
            return True
        if not column_names.says_actor(column.name):
            return False
        if not column.ordered or column_names.says_numbering(column.name):
            return True
        counts, span = column.counts[:-1], float(column.levels[-1]) - float(column.levels[0])
        is_size = counts.std() > counts.mean() and span > 5 * column.distinct
        return not (is_size and self._is_measured(column, share))

    def _is_fingerprinted(self, key: Values, share: float) -> bool:
        """Without a telling name: its order means nothing, and its values are used evenly."""
        counts = key.counts[:-1]
        uneven = counts.std() / counts.mean() > min(0.7, 1.3 / counts.mean() ** 0.5)
        coded = not key.ordered and _is_coded(key)
        if uneven and not coded:
            return False
        if key.ordered:
            low, high = float(key.levels[0]), float(key.levels[-1])
            if high > max(10 * low, 20 * key.distinct) or self._is_measured(key, share):
                return False
        others = [c for c in self.columns if c is not key and c.kind is Kind.NUMBER]
        traits = (
            Label(column.take(column.present), False, 1).strength(key.codes[column.present])
            for column in others[:MOST_COMPARED]
        )
        marked = any(trait.share >= 0.3 and trait.sigmas >= 6 for trait in traits)
        return marked or (coded and counts.mean() <= 30)

    def _is_measured(self, key: Values, share: float) -> bool:
        """Pooling neighbouring keys loses most of what they explain; pooling readings does not."""

        def pooled(width: int) -> float:
            return self.label.strength(
                np.where(key.present, key.codes // width, key.distinct)
            ).share

        return pooled(2) > 0.8 * share or (key.distinct >= 60 and pooled(10) > 0.4 * share)

    def _is_panel(self, key: Values) -> bool:
        """Whether the same dates recur for most entities, once each."""
        for time in self.columns:
            if time.is_calendar and time.distinct >= 5:
                pairs = len(pair_counts(key.codes, time.codes)[0])
                complete = pairs / self.sampled >= 0.5 * key.distinct * time.distinct
                if complete and look_up(key.codes, time.codes).skill < 0.5:
                    return True
        return False


def _is_coded(column: Values) -> bool:
    return all(map(_KEY.fullmatch, column.texts))


def _prefix(column: Values) -> Values | None:
    """`S01_take3` without its last part."""
    if not all(map(column_names.key_prefix, column.texts)) or column_names.says_time(column.name):
        return None
    starts = pd.Series([*map(column_names.key_prefix, column.levels), None], dtype=object)
    prefix = Values.of(column.name, starts.iloc[column.codes])
    return prefix if prefix.distinct >= 8 else None
