"""What `FROM` can name: a table, a view, a frame of the program, or a file."""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import PurePosixPath

from sqlglot import exp

from leakcheck.flow.operations import storage
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Library, Seq, Value, text_of
from leakcheck.libraries.sql.databases import fetched
from leakcheck.libraries.sql.lowering.pandas_steps import send
from leakcheck.libraries.sql.lowering.relations import Lowering, NotUnderstood
from leakcheck.libraries.sql.query_text import SLOT

_READERS = {
    ".csv": "read_csv", ".tsv": "read_table", ".parquet": "read_parquet", ".json": "read_json",
    ".jsonl": "read_json", ".xlsx": "read_excel",
}  # fmt: skip
_FUNCTIONS = {
    "read_csv": ".csv", "read_csv_auto": ".csv", "read_parquet": ".parquet",
    "parquet_scan": ".parquet", "read_json": ".json", "read_json_auto": ".json",
}  # fmt: skip
_SAME_CELLS = frozenset("auto_detect sample_size union_by_name hive_partitioning parallel".split())


def filled_in(text: str, lowering: Lowering) -> str:
    """With holes for what is not known, as the interpreter's own text has."""
    slots = lowering.query.slots
    return SLOT.sub(lambda found: text_of(dict(enumerate(slots)).get(int(found[1][:9]))), text)


def table_named(node: exp.Table, lowering: Lowering) -> Table:
    site, database = lowering.call, lowering.database
    if isinstance(node.this, exp.Func):
        return _read_by(node.this, lowering)
    endings = [each for each in PurePosixPath(node.name.lower()).suffixes if each in _READERS]
    if database.dialect == "duckdb" and endings:
        return _read([node.name], endings[-1], {}, lowering)
    if database.dialect == "spark" and f".{node.db.lower()}" in _READERS and "/" in node.name:
        return _read([node.name], f".{node.db.lower()}", {}, lowering)
    within: list[Hashable] = [filled_in(part.name, lowering).lower() for part in node.parts[-2::-1]]
    if slot := SLOT.fullmatch(node.name):
        given = dict(enumerate(lowering.query.slots)).get(int(slot[1][:9]))
        if isinstance(given, Table):  # Spark takes frames as arguments
            return _as_rows(given, lowering)
    if SLOT.search(node.name):
        return fetched((filled_in(node.name, lowering), database.key, *within), site)
    return _as_rows(database.table(node.name, site, within), lowering)


def _as_rows(table: Table, lowering: Lowering) -> Table:
    """A database sees no index, so one that repeats must not match rows up."""
    if table.recipe and table.recipe.inputs:
        return send(table, "reset_index", lowering.call, drop=True)
    return table.but(dialect="", kind="frame", recipe=table.recipe)


def _read_by(call: exp.Func, lowering: Lowering) -> Table:
    name = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
    given = list(call.iter_expressions())
    paths = given[0].expressions if given and isinstance(given[0], exp.Array) else given[:1]
    is_written = all(each.is_string or SLOT.fullmatch(each.name) for each in paths)
    if name not in _FUNCTIONS or not paths or not is_written:
        raise NotUnderstood("this table function", call)
    options: dict[str, Value] = {}
    for option in given[1:]:
        setting = option.this.name.lower() if isinstance(option, exp.Binary) else ""
        if setting in ("delim", "sep"):
            options["sep"] = option.expression.name.replace("\\t", "\t")
        elif setting not in _SAME_CELLS and (setting != "header" or not option.expression.this):
            raise NotUnderstood("an option of this table function", call)
    return _read([each.name for each in paths], _FUNCTIONS[name], options, lowering)


def _read(paths: list[str], ending: str, options: dict[str, Value], lowering: Lowering) -> Table:
    site, reader = lowering.call, Library(f"pandas.{_READERS[ending]}")

    def read(path: str) -> Value:
        """DuckDB takes a text file's dates for dates."""
        located = storage.address_of(path, site).located if ending == ".csv" else None
        header = site.run.shared.headers(located.path, options) if located else None
        dates = [name for name, dtype in header or () if dtype == "date"]
        return site.call(reader, path, **options, **({"parse_dates": Seq(dates)} if dates else {}))

    tables = [read(filled_in(path, lowering)) for path in paths]
    if tables[1:]:
        tables = [site.call(Library("pandas.concat"), Seq(tables), ignore_index=True)]
    return _as_rows(as_table(tables[0], site, "frame"), lowering)
