"""Seek routes to the label, the plainest first, until the columns that are left have none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from leakcheck.data.columns import (
    class_leaks,
    comparisons,
    experiments,
    formula_cuts,
    joint_leaks,
    label_arithmetic,
    number_leaks,
    slices,
    standouts,
)
from leakcheck.data.columns.column_verdicts import Leak, Mechanism
from leakcheck.data.columns.detours import detours
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.rivals import RIVALS_COMPARED, Rivals, shared_noise

Test = Callable[[Values, Label, Rivals], Leak | None]
WORTH_TESTING = 3.0  # standard deviations from chance
MOST_ALIKE = 2  # more columns with one weak sign are how the classes really lie
MOST_AMOUNTS = 6
MOST_ACCOMPLICES = 3
MOST_FORMULAS = 3
ABLE_TO_EXCUSE = 0.2  # of the label's variation
_FAINT = (Mechanism.SLICE, Mechanism.ZERO, Mechanism.AMOUNT)
_MEASURED = (Mechanism.THRESHOLD, Mechanism.STANDOUT)


def find_leaks(columns: list[Values], label: Label, searched: Array) -> list[Leak]:
    """After each find the search starts again, as it would for a user who dropped the columns."""
    strengths = {c: label.strength(c.binned() if c.ordered else c.codes) for c in columns}
    related = {c: s.share for c, s in strengths.items() if s.sigmas >= WORTH_TESTING}
    strongest = sorted(columns, key=lambda column: -round(strengths[column].share, 9))
    search = _Search(strongest, label, Rivals(related, label), searched)
    leaks: list[Leak] = []
    while True:
        formulas = sum(leak.mechanism is Mechanism.ARITHMETIC for leak in leaks)
        stages = search.stages(with_formulas=formulas < MOST_FORMULAS)
        unplanned = ([k for k in stage if search.is_unplanned(k)] for stage in stages)
        if not (found := next(filter(None, unplanned), None)):
            return sorted(leaks, key=lambda leak: leak.columns)
        named = [column for column in search.columns if column.name in _names(found)]
        search = search.without(found)
        behind = list(filter(search.is_unplanned, detours(found, named, search.columns, searched)))
        search = search.without(behind)
        leaks += found + behind


def _names(leaks: Iterable[Leak]) -> set[str]:
    return {name for leak in leaks for name in leak.columns}


@dataclass
class _Search:
    columns: list[Values]  # the strongest first
    label: Label
    rivals: Rivals
    searched: Array

    def without(self, leaks: list[Leak]) -> _Search:
        names = _names(leaks)
        left = [column for column in self.columns if column.name not in names]
        return _Search(left, self.label, self.rivals.without(names), self.searched)

    def stages(self, with_formulas: bool) -> Iterator[Iterable[Leak]]:
        """What each mechanism finds. The later ones are not run once one has found something."""
        label, searched = self.label, self.searched
        if label.has_classes:
            yield self.each(class_leaks.copy)
            gaps = self.each(class_leaks.gap)
            faint = [leak for leak in gaps if self.is_faint(leak)]
            yield [leak for leak in gaps if leak not in faint]
            yield self.uncommon([k for k in faint if k.mechanism is Mechanism.AMOUNT], MOST_AMOUNTS)
            yield joint_leaks.parts(self.related, label)
            yield joint_leaks.flags(self.columns, label, self.rivals)
            yield self.each(class_leaks.threshold)
            yield self.each(class_leaks.recoding)
            if with_formulas and label.values.numeric and len(label.sizes) > 2:
                yield _found(label_arithmetic.formula(self.columns, label, searched))
            if with_formulas:
                related = bool(self.related)
                yield _found(formula_cuts.cut_formula(self.columns, label, searched, related))
            yield _found(comparisons.equality(self.columns, label, searched))
            yield _found(comparisons.greatest(self.related, label))
            yield self.each(standouts.noisy_copy)
            yield self.uncommon([*faint, *self.each(slices.pure_slice)])
            yield self.uncommon(self.each(slices.implied_class))
        else:
            yield self.each(number_leaks.copy, self.columns)
            yield self.each(number_leaks.monotone)
            if with_formulas:
                yield _found(label_arithmetic.formula(self.columns, label, searched))
            yield self.each(number_leaks.bands)
            yield self.each(number_leaks.recoding)
            yield self.each(number_leaks.near_copy)
            yield self.each(number_leaks.monotone_slice, self.columns)
        yield self.accomplices()

    @property
    def related(self) -> list[Values]:
        return list(self.rivals.strengths)

    @cached_property
    def settings(self) -> set[str]:
        return experiments.settings(self.columns, self.label)

    def is_unplanned(self, leak: Leak) -> bool:
        return not self.settings.issuperset(leak.columns)

    def each(self, test: Test, columns: list[Values] | None = None) -> list[Leak]:
        tested = self.related if columns is None else columns
        return [leak for column in tested if (leak := test(column, self.label, self.rivals))]

    def is_faint(self, leak: Leak) -> bool:
        """Among many classes, a trait of one alone is nothing unusual, however exact."""
        return leak.mechanism in _FAINT and (len(self.label.sizes) > 2 or not leak.certain)

    def uncommon(self, leaks: list[Leak], most: int = MOST_ALIKE) -> list[Leak]:
        """One leak for each column, unless many columns show the same weak sign."""
        first = {leak.columns[0]: leak for leak in reversed(leaks)}
        columns = self.rivals.unlike(c for c in self.related if c.name in first)
        counts = Counter(first[column.name].mechanism for column in columns)
        return list(first.values()) if max(counts.values(), default=0) <= most else []

    def accomplices(self) -> list[Leak]:
        """A few columns that would each be named, were it not for the others."""
        strong = [c for c, share in self.rivals.strengths.items() if share >= ABLE_TO_EXCUSE]
        if len(strong) < 2 or self.label.rows < class_leaks.ROWS_FOR_NOISE:
            return []
        nobody = Rivals({}, self.label)
        suspects = {c: k for c in strong[:RIVALS_COMPARED] if (k := self.alone(c, nobody))}
        unlike = self.rivals.unlike(suspects)
        measured = [column for column in unlike if suspects[column].mechanism in _MEASURED]
        if not 2 <= len(unlike) <= MOST_ACCOMPLICES or len(measured) > MOST_ALIKE:
            return []
        # A series' last two values miss its next one somewhat alike. Two noisy copies have
        # unrelated noise, or the same.
        if not self.label.has_classes and any(
            0.2 < shared_noise(a, b, self.label) < 0.99 for a, b in combinations(measured, 2)
        ):
            return []
        while True:  # one that the honest columns excuse is a rival again
            others = self.rivals.without(column.name for column in suspects)
            left = {column: leak for column in suspects if (leak := self.alone(column, others))}
            if len(left) == len(suspects):
                return list(left.values())
            suspects = left

    def alone(self, column: Values, rivals: Rivals) -> Leak | None:
        """The first of the tests that rivals can sway to name the column."""
        tests = _SWAYED_FOR_CLASSES if self.label.has_classes else _SWAYED_FOR_NUMBERS
        leak = next(filter(None, (test(column, self.label, rivals) for test in tests)), None)
        return None if leak and self.is_faint(leak) and len(self.label.sizes) > 2 else leak


def _found(leak: Leak | None) -> list[Leak]:
    return [leak] if leak else []


_SWAYED_FOR_CLASSES: tuple[Test, ...] = (
    class_leaks.copy,
    class_leaks.gap,
    joint_leaks.lone_flag,
    class_leaks.threshold,
    class_leaks.recoding,
    standouts.noisy_copy,
    slices.pure_slice,
    slices.implied_class,
)
_SWAYED_FOR_NUMBERS: tuple[Test, ...] = (number_leaks.recoding, number_leaks.near_copy)
