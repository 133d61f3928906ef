"""Try each mechanism on each column, the plainest first."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from leakcheck.data.columns import class_leaks, joint_leaks, label_arithmetic, number_leaks, slices
from leakcheck.data.columns.column_verdicts import Leak, Mechanism
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.rivals import Rivals

Test = Callable[[Values, Label, Rivals], Leak | None]
WORTH_TESTING = 3.0  # standard deviations from chance
MOST_FAINT = 2  # pure corners in more columns are how the classes really lie
_FAINT = (Mechanism.SLICE, Mechanism.ZERO)
MOST_FORMULAS = 3


def find_leaks(columns: list[Values], label: Label, searched: Array) -> list[Leak]:
    strengths = {c: label.strength(c.binned() if c.ordered else c.codes) for c in columns}
    related = {c: s.share for c, s in strengths.items() if s.sigmas >= WORTH_TESTING}
    strongest = sorted(columns, key=lambda column: -round(strengths[column].share, 9))
    search = _Search(strongest, label, Rivals(related))
    if label.has_classes:
        search.classes(searched)
    else:
        search.numbers(searched)
    return sorted(search.leaks, key=lambda leak: leak.columns)


class _Search:
    """A column that is found to leak is tested no further, and is no rival to the others."""

    def __init__(self, columns: list[Values], label: Label, rivals: Rivals) -> None:
        self.columns, self.label, self.rivals = columns, label, rivals
        self.leaks: list[Leak] = []

    @property
    def related(self) -> list[Values]:
        return list(self.rivals.strengths)

    def classes(self, searched: Array) -> None:
        self.exhaust(class_leaks.copy, class_leaks.gap)
        self.add(joint_leaks.parts(self.related, self.label))
        self.add(joint_leaks.flags(self.columns, self.label, self.rivals))
        self.exhaust(class_leaks.threshold, class_leaks.recoding, class_leaks.copy, class_leaks.gap)
        if self.label.values.numeric and len(self.label.sizes) > 2:
            self.formulas(searched)
        if self.related:
            self.add([label_arithmetic.cut_formula(self.columns, self.label, searched)])
        self.add(self.each(slices.pure_slice))
        # Among many classes, a trait of one alone is nothing unusual, however exact.
        many = len(self.label.sizes) > 2
        faint = [k for k in self.leaks if (many or not k.certain) and k.mechanism in _FAINT]
        if len(faint) > MOST_FAINT:
            self.leaks = [leak for leak in self.leaks if leak not in faint]

    def numbers(self, searched: Array) -> None:
        self.add(number_leaks.copy(column, self.label, self.rivals) for column in self.columns)
        self.add(self.each(number_leaks.monotone))
        self.formulas(searched)
        self.exhaust(number_leaks.bands, number_leaks.recoding)
        self.add(self.each(number_leaks.near_copy))
        self.add(number_leaks.monotone_slice(c, self.label, self.rivals) for c in self.columns)

    def formulas(self, searched: Array) -> None:
        for _ in range(MOST_FORMULAS):
            if not (leak := label_arithmetic.formula(self.columns, self.label, searched)):
                break
            self.add([leak])

    def exhaust(self, *tests: Test) -> None:
        """One leak can pass for another's honest rival, so test again after each find."""
        before = None
        while before != len(self.leaks):
            before = len(self.leaks)
            for test in tests:
                self.add(self.each(test))

    def each(self, test: Test) -> list[Leak]:
        return [leak for c in self.related if (leak := test(c, self.label, self.rivals))]

    def add(self, found: Iterable[Leak | None]) -> None:
        leaks = [leak for leak in found if leak]
        if names := {name for leak in leaks for name in leak.columns}:
            self.leaks += leaks
            self.columns = [column for column in self.columns if column.name not in names]
            self.rivals = self.rivals.without(names)
