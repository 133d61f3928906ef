"""A claimed score and the recomputed one, with the digits that a comparison needs."""

from leakcheck.output.wording import figure


def claim(value: float) -> str:
    """With the digits that it was written with, unless those are a float's full length."""
    return figure(value, _decimals(value))


def beside_claim(recomputed: float | None, claimed: float) -> str:
    return figure(recomputed, max(3, _decimals(claimed)))


def _decimals(claimed: float) -> int:
    return next((digits for digits in range(1, 7) if round(claimed, digits) == claimed), 4)
