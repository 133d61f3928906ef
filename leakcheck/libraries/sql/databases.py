"""The tables that a query can name: a database's own, and those that the program has made."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from leakcheck.core import gate
from leakcheck.facts.rows import Source, Unread
from leakcheck.flow.operations import recording, storage
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.operations.unknown_calls import callee_of
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import LibraryObject, Unknown, Value, key_of

RELATION = "query_result"  # the kind of a cursor, job or relation that holds a result
_PLAIN = "the pandas form of a Spark frame"
_ADVICE = "accept this listing, or use `leakcheck run`"


class Database(NamedTuple):
    dialect: str = ""  # as sqlglot names it
    key: Hashable = None  # equal for connections that surely lead to one database
    file: Value = None  # of SQLite or DuckDB
    frames: Mapping[str, Value] = {}  # tables that one call names
    sees_variables: bool = False  # the program's frames are tables, by their names

    def define(self, name: str, table: Value, site: Site) -> None:
        site.run.wiring[RELATION, self.key, name.lower()] = table

    def defined(self, name: str, site: Site) -> Table | None:
        given = self.frames.get(name) or site.run.wiring.get((RELATION, self.key, name.lower()))
        value = operand(given)
        if value is None and self.sees_variables and name.isidentifier():
            value = operand(site.run.evaluate(ast.copy_location(ast.Name(name), site.node)))
            if isinstance(value, Unknown) and self.file and not value.table:
                return None
        if isinstance(value, LibraryObject) and value.kind == RELATION:
            value = value.attrs.get("result")
        is_data = isinstance(value, Table) or (isinstance(value, Unknown) and value.maker)
        return as_table(value, site, "frame") if is_data else None

    def table(self, name: str, site: Site, within: Sequence[Hashable] = ()) -> Table:
        """`within` are the schema and the catalogue that the query names."""
        return self.defined(name, site) or self._stored(name, site) or self._far(name, within, site)

    def _stored(self, name: str, site: Site) -> Table | None:
        if self.dialect != "sqlite" or not self.file:
            return None
        located, options = storage.address_of(self.file, site).located, {"key": name.lower()}
        if not located or not (located.exists or site.run.shared.headers(located.path, options)):
            return None
        reading = site.having()
        reading.name = "pandas.read_sql_table"
        return storage.read_table(self.file, reading, options)

    def _far(self, name: str, within: Sequence[Hashable], site: Site) -> Table:
        """Its namesake in another database may hold the same rows, as two summaries of one may."""
        namesakes = Table.of(Source(("table", name.lower()), gate.Public("a table"), site.place))
        return fetched(("table", namesakes.rows, self.key, *within), site, opaque=False)


def as_spark(table: Table, site: Site) -> Table:
    """Spark's own methods are no pandas calls, so its frame has no recipe until `from_spark`."""
    site.run.wiring[_PLAIN, id(table.columns)] = table
    return table.but(dialect="spark")


def from_spark(table: Table, site: Site) -> Table:
    """With its recipe, if it is still a query's result or a file as it was read."""
    plain = site.run.wiring.get((_PLAIN, id(table.columns)))
    if isinstance(plain, Table) and plain.columns is table.columns and plain.rows is table.rows:
        return plain.copy()
    table, source = table.but(dialect=""), next(iter(table.rows.sources), None)
    if not source or not source.path or table.rows != Table.of(source).rows or table.rows.cleaning:
        return table
    header = site.run.shared.headers(source.path, source.options) or ()
    is_as_read = table.columns == {
        name: lineage.source_column(name, dtype) for name, dtype in header
    }
    reading = replace(source, reader="pandas.read_parquet")
    return (
        recording.read(table, reading, site.moved_to(source.place))
        if header and is_as_read
        else table
    )


def fetched(key: Hashable, site: Site, opaque: bool = True) -> Table:
    title, reader = gate.as_call(site.name), callee_of(site)
    return Table.of(
        Source(key, title, site.place, None, reader, opaque=opaque, unread=Unread.QUERY)
    )


def not_known(table: Table, what: str, site: Site) -> Table:
    return table.marked(unknown_step(site.place, f"{what}; {_ADVICE}"))


def unread_query(text: Value, why: str, site: Site, at: Site | None = None) -> Table:
    key = (site.name, *map(key_of, (text, site.receiver, *site.values)))
    return not_known(fetched(key, site), why, at or site)
