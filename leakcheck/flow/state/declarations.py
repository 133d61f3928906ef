"""What a declaration says of a call: its signature, its role and the traits that refine it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from leakcheck.facts.records import Effect, StepKind


class Declaration(NamedTuple):
    """Each field but `name` and `on` is a TOML key. `docs/extending.md` describes them."""

    name: str = ""  # in full, as it is imported
    on: tuple[str, ...] = ()  # of a method or an attribute: the kinds of value that have it
    role: str = ""
    like: str = ""
    parameters: tuple[tuple[str, ...], ...] = ()  # the leading ones, each by all of its names
    only_for: Mapping[str, tuple[object, ...]] = {}  # the values of these that the role covers
    removed: bool = False  # the library's latest version lacks it
    # Classes
    kind: str = ""  # chooses the methods of its instances
    base: str = ""  # likewise for the instances of the project's subclasses
    defers: bool = False  # its and its methods' arguments keep their alternatives until used
    task: str | None = None
    family: str | None = None
    varies: Effect | None = None
    prepares: bool = False  # a layer that resizes or rescales its input, and has no weights
    varies_if: Mapping[str, tuple[object, ...]] = {}  # only with any of these
    fixed_if: Mapping[str, tuple[object, ...]] = {}  # and not with any of these
    # Learning
    step: StepKind | None = None
    supervised: bool = False
    cross_fits: bool = False  # when it transforms rows together with their labels
    learns_from: str = ""
    one_hot: bool = False
    widens: bool = False
    stateless_if: Mapping[str, tuple[object, ...]] = {}  # with all of these, it learns nothing
    causal: bool = False
    ranks: bool = False
    across: bool = False
    metric: str = ""
    pools: bool = False  # like F1, it is a ratio of counts over all of its rows
    truth: str = ""  # its place among the arguments, where the order matters
    # Rows
    random: bool = True
    grouped: bool = False
    once: bool = False
    order: str = "by-table"
    adds: bool = True
    # Values
    returns: str = ""
    formula: str | None = None
    merges: bool = False
    rescales: str = ""
    symbol: str = ""
    reflected: bool = False
    method: str = ""
    # Sources
    source: str = ""
    separator: str = ""
    label: str = "target"

    def position(self, parameter: str) -> int | None:
        return next((i for i, names in enumerate(self.parameters) if parameter in names), None)


UNDECLARED = Declaration()


def package_of(name: str) -> str:
    return name.partition(".")[0]


def endings(name: str) -> Iterator[str]:
    """`b.c.d`, `c.d` and `d`, of `a.b.c.d`."""
    while name := name.partition(".")[2]:
        yield name
