"""Symbolic row counts and positions: `int(len(table) * 0.8)` is 0.8 times a length."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

_NEGLIGIBLE = 1e-9


class Length(NamedTuple):
    """The number of rows in a row set."""

    of: Hashable


class Amount(NamedTuple):
    """A weighted sum of unknown positive quantities, plus a constant. Rounding is ignored."""

    terms: frozenset[tuple[Hashable, float]] = frozenset()
    constant: float = 0

    @staticmethod
    def of(quantity: Hashable) -> Amount:
        return Amount(frozenset({(quantity, 1.0)}))

    def plus(self, other: Amount) -> Amount:
        weights = dict(self.terms)
        for quantity, weight in other.terms:
            weights[quantity] = round(weights.get(quantity, 0) + weight, 9)
        terms = frozenset(term for term in weights.items() if abs(term[1]) > _NEGLIGIBLE)
        return Amount(terms, self.constant + other.constant)

    def minus(self, other: Amount) -> Amount:
        return self.plus(other.times(-1))

    def times(self, factor: float) -> Amount:
        terms = frozenset((key, round(weight * factor, 9)) for key, weight in self.terms if factor)
        return Amount(terms, self.constant * factor)

    @property
    def sign(self) -> int | None:
        """1, 0 or -1; None when that depends on the unknown quantities."""
        signs = {weight > 0 for _, weight in self.terms}
        # An offset of a row or two cannot outweigh a share of the table.
        if self.constant and (not signs or abs(self.constant) > 2):
            signs.add(self.constant > 0)
        if len(signs) > 1:
            return None
        return 0 if not signs else 1 if signs.pop() else -1

    def resolve(self, rows: int) -> int | None:
        """The position in a sequence of this many rows, if only its length was unknown."""
        if len(self.terms) > 1 or not all(isinstance(key, Length) for key, _ in self.terms):
            return None
        return int(sum(weight for _, weight in self.terms) * rows + self.constant)


ZERO = Amount()
