"""Roles of calls that read or write data."""

from __future__ import annotations

from collections.abc import Hashable

from leakcheck.core import gate
from leakcheck.facts.rows import Source
from leakcheck.facts.terms import OPAQUE
from leakcheck.flow.operations import learning, operators, storage
from leakcheck.flow.operations.row_filters import (
    between_labels,
    narrowed,
    select_rows,
    unknown_filter,
)
from leakcheck.flow.operations.signatures import unmodelled
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import LibraryObject, Map, Seq, Unknown, Value, key_of, pair
from leakcheck.libraries.roles.catalogue import operand, role


def _rows(site: Site, part: str = "", opaque: bool = False) -> Table:
    """The same arguments give the same rows."""
    name = site.declaration.name if site.receiver else site.name
    owner = site.receiver  # objects that are made alike serve the same rows
    asked = [*owner.args, *owner.kwargs.values()] if isinstance(owner, LibraryObject) else [owner]
    key = (name, part, *map(key_of, (*asked, *site.values)))
    title = gate.as_call(name)
    return Table.of(Source(key, title, site.place, reader=name, opaque=opaque))


@role("reads", returns="table inputs-and-labels train-and-test", public=True)
def _reads(site: Site) -> Value:
    """Other arguments give other rows."""
    if site.declaration.returns == "train-and-test":
        return pair(_rows(site, "train"), _rows(site, "test"))
    table = _rows(site)
    if site.declaration.returns == "inputs-and-labels":
        return pair(table, table.holding(lineage.fresh()))
    return table.but(results=(table,))


@role("fetches")
def _fetches(site: Site) -> Value:
    """A table from a service. Other arguments may give some of the same rows.

    Its `start` and `end` choose a period of one series.
    """
    if (first := site.declaration.position("start")) is None:
        return _rows(site, opaque=True)
    others = {name: value for name, value in site.kwargs.items() if name not in ("start", "end")}
    series = site.having(*site.args[:first], *site.args[first + 2 :], **others)
    series.declaration = site.declaration
    start, end = site.parameter("start"), site.parameter("end")
    return between_labels(_rows(series, opaque=True), start, end, site)


@role("reads-file", "separator")
def _reads_file(site: Site) -> Value:
    """Its options are those of pandas."""
    how = site.declaration
    named = zip(how.parameters[1:], site.args[1:], strict=False)
    given = {names[0]: value for names, value in named} | site.kwargs
    options = {name: plain(value) for name, value in given.items()}
    if how.separator and "delimiter" not in options:
        options.setdefault("sep", how.separator)
    table = storage.read_table(operand(site), site, options)
    for name in ("skiprows", "nrows", "skipfooter", "sheet_name", "key"):
        if options.get(name) is OPAQUE:  # another value may give other rows
            table = narrowed(table, unknown_filter(key_of(given[name]), site))
    if given.get("filters") is not None:
        return _filtered(table, options["filters"], site)
    if site.kwargs.get("chunksize") is not None:
        return Seq([narrowed(table, unknown_filter(site.unique(), site))], open=True)
    return table


def _filtered(table: Table, tests: object, site: Site) -> Value:
    """The rows that pass each of a list of tests, such as `("year", "<", 2020)`."""
    for test in tests if isinstance(tests, list) else [tests]:
        match test:
            case (
                str(name),
                "=" | "==" | "!=" | "<" | "<=" | ">" | ">=" as op,
                str() | int() | float() as value,
            ):
                column = table.holding(table.column(name))
                mask = operators.compare("==" if op == "=" else op, column, value, site)
                table = select_rows(table, mask, site)
            case _:
                return unmodelled("filters", site)
    return table


@role("sample-data", "source label", returns="bunch inputs-and-labels")
def _sample_data(site: Site) -> Value:
    """A data set of scikit-learn's. One that is `generated` without a seed is new each time."""
    name, how = site.short_name, site.declaration
    options = {k: v for k, v in site.kwargs.items() if k not in ("return_X_y", "as_frame")}
    key: Hashable = (name, *map(key_of, site.args), *((k, key_of(v)) for k, v in options.items()))
    if how.source == "generated" and "random_state" not in options:
        key = site.unique()
    plain_options = {option: plain(value) for option, value in options.items()}
    source = Source(key, gate.as_call(name), site.place, reader=site.name, options=plain_options)
    kind = "frame" if site.kwargs.get("as_frame") is True else "array"
    inputs = Table.of(source, kind).without([how.label or "target"])
    labels = inputs.holding(lineage.source_column("target"))
    if how.returns == "inputs-and-labels" or site.kwargs.get("return_X_y") is True:
        return pair(inputs, labels)
    names = Unknown()
    names.is_name = True
    frame = side_by_side([inputs, labels.named([how.label])] if how.label else [inputs], "frame")
    parts = {"data": inputs, "images": inputs, "target": labels, "frame": frame}
    return Map({**parts, "feature_names": names}, open=True)


@role("loads", "source")
def _loads(site: Site) -> Value:
    """Whatever was saved there. A `document` holds settings; `text` is one that has been read."""
    given, source = operand(site), site.declaration.source
    if source == "text" and isinstance(given, Table | Unknown):
        return given
    return storage.load(given, site, is_document=bool(source))


@role("saves")
def _saves(site: Site) -> None:
    storage.save(operand(site, 1), operand(site), site)


@role("restores")
def _restores(site: Site) -> Value:
    """The receiver becomes the model that was saved there."""
    site.object.model = learning.model_of(storage.load(operand(site, 1), site))
    return site.object
