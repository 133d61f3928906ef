"""Shuffles and draws, from `random`, numpy and torch."""

from __future__ import annotations

from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.flow.operations import row_filters
from leakcheck.flow.operations.coercion import as_table, known_table, positions
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    LibraryObject,
    Range,
    Seq,
    Unknown,
    Value,
    amount_of,
    blend,
    is_number,
)


@function("random", "Random")
@function("numpy", "default_rng RandomState")
def _generator(site: Site) -> Value:
    return LibraryObject(
        "generator" if site.name != "random.Random" else "Random", site.name, site.values
    )


def _population(value: Value, site: Site) -> Table | None:
    if is_number(value) or isinstance(value, Amount) or getattr(value, "amount", None):
        value = Range(ZERO, amount_of(value))
    if isinstance(value, Seq) and value.open and not any(isinstance(i, str) for i in value.items):
        return as_table(value, site, "list")
    if isinstance(value, Unknown) and not value.shaped:
        return (
            as_table(value, site, "list")
            if value.maker
            else positions(Range(ZERO, amount_of(value)), site)
        )
    return known_table(value, site)


@function("random", "shuffle")
@function("numpy", "shuffle")
@method("generator Random", "shuffle")
def _shuffle(site: Site) -> None:
    if table := _population(site.arg(0), site):
        table.become(row_filters.shuffled(table, site, site.receiver))


@function("numpy", "permutation")
@function("torch", "randperm")
@method("generator", "permutation")
def _permutation(site: Site) -> Value:
    table = _population(site.arg(0), site)
    return (
        row_filters.shuffled(table, site, site.arg(None, "generator", default=site.receiver))
        if table
        else Unknown()
    )


@function("random", "sample choices")
@method("Random", "sample choices")
def _sample(site: Site) -> Value:
    table = _population(site.arg(0), site)
    options = {"n": site.arg(1, "k"), "random_state": site.receiver}
    options |= {"replace": site.short_name == "choices", "weights": site.kwargs.get("weights")}
    return row_filters.sampled(table, site, options) if table else Unknown()


@function("numpy", "choice")
@method("generator", "choice")
def _choice(site: Site) -> Value:
    table, size = _population(site.arg(0, "a"), site), site.arg(1, "size")
    if table is None or size is None:
        return Unknown()
    options = {
        "n": size,
        "replace": site.arg(2, "replace", default=True),
        "weights": site.arg(3, "p"),
    }
    return row_filters.sampled(table, site, {**options, "random_state": site.receiver})


@function("numpy", "randint")
@function("torch", "randint")
def _batch_numbers(site: Site) -> Value:
    """Row numbers that are drawn anew in each pass of a loop reach all of the rows."""
    counts = [value for value in site.values if isinstance(value, Amount)]
    is_batch = "size" in site.kwargs or site.args[2:] or isinstance(site.arg(1), Seq)
    starts_at_zero = bool(counts) and site.arg(0, "low", default=0) in (0, counts[0])
    if not is_batch or not starts_at_zero or not site.run.repeating():
        return blend(*site.values)
    return row_filters.shuffled(positions(Range(ZERO, counts[0]), site), site)


@function("numpy", "rand random random_sample uniform")
@method("generator", "rand random uniform")
def _draws(site: Site) -> Value:
    """One draw for each row, ready to be cut into a random mask."""
    size = site.arg(2 if site.short_name == "uniform" else 0, "size")
    if not isinstance(size, Amount):
        return Unknown()
    rows = positions(Range(ZERO, size), site).rows
    return Table(rows, {None: lineage.fresh()}, "array").but(view="random", detail={})
