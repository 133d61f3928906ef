"""The calls that connect to a database, run a query, and fetch its result as a frame."""

from __future__ import annotations

from functools import partial

from leakcheck.flow.operations import access
from leakcheck.flow.operations.unknown_calls import changed
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Deferred,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    items_of,
    key_of,
    text_of,
)
from leakcheck.libraries.sql.databases import (
    RELATION,
    Database,
    as_spark,
    fetched,
    from_spark,
    unread_query,
)
from leakcheck.libraries.sql.query_text import QueryText, file_text

SPARK = Database("spark", "spark")
_DUCKDB = Database("duckdb", "duckdb", sees_variables=True)
_POLARS = Database("postgres", "polars")
_CLIENTS = {  # by package: the calls that connect, and the dialect
    "sqlite3": ("connect", "sqlite"),
    "duckdb": ("connect", "duckdb"),
    "psycopg2": ("connect", "postgres"),
    "psycopg": ("connect", "postgres"),
    "redshift_connector": ("connect", "redshift"),
    "pymysql": ("connect", "mysql"),
    "mysql": ("connect", "mysql"),
    "pymssql": ("connect", "tsql"),
    "pyodbc": ("connect", ""),
    "oracledb": ("connect", "oracle"),
    "trino": ("connect", "trino"),
    "pyathena": ("connect", "athena"),
    "databricks_sql": ("connect", "databricks"),
    "snowflake_connector": ("connect", "snowflake"),
    "bigquery": ("Client", "bigquery"),
    "sqlalchemy": ("create_engine", ""),
}
_SCHEMES = {"postgresql": "postgres", "mssql": "tsql", "mariadb": "mysql"} | {
    dialect: dialect for _, dialect in _CLIENTS.values()
}
_RUNS = "execute executescript exec_driver_sql sql query query_and_wait"
_EITHER = f"database {RELATION}"


def _connect(site: Site) -> Value:
    made = LibraryObject("database", site.name, [*site.args, *site.spread], site.kwargs)
    # Each connection to a database in memory makes another.
    made.attrs["serial"] = HEAP.stamp() if site.arg(0, "database") in (None, ":memory:") else 0
    return made


for _package, (_names, _) in _CLIENTS.items():
    function(_package, _names)(_connect)


def _at_address(address: str, dialect: str = "") -> Database:
    scheme, is_url, rest = address.partition("://")
    if is_url:
        dialect, address = _SCHEMES.get(scheme.partition("+")[0], ""), rest.removeprefix("/")
    file = address if dialect in ("sqlite", "duckdb") and address != ":memory:" else None
    return Database(dialect, address, file, sees_variables=dialect == "duckdb")


def _database(connection: Value) -> Database:
    if isinstance(connection, str):
        return _at_address(connection)
    if not isinstance(connection, LibraryObject) or connection.kind not in _EITHER.split():
        return Database(key=key_of(connection))
    package = connection.name.partition(".")[0]
    if package == "polars":
        return _POLARS._replace(frames=connection.kwargs, sees_variables=True)
    if package == "duckdb" and connection.attrs.get("serial") is None:
        return _DUCKDB
    address, dialect = connection.option(0, "database", "url"), _CLIENTS[package][1]
    if package in ("sqlite3", "duckdb", "sqlalchemy"):
        found = _at_address(text_of(address or ":memory:"), dialect)
        return found._replace(key=connection.attrs.get("serial") or found.key)
    given = (*connection.args, *connection.kwargs.values())
    return Database(dialect, (dialect, *map(key_of, given)))


def run_query(query: Value, database: Database, site: Site, parameters: Value = None) -> Value:
    """The result of its last statement that gives one."""
    if isinstance(query, LibraryObject) and query.kind == "sql_text":
        parameters = parameters or Map(query.kwargs)
        query = query.args[0]
    if not isinstance(query, str):
        return unread_query(query, "the text of this query could not be worked out", site)
    if HOLE not in query and all(part.isidentifier() for part in query.split(".")):
        *within, name = query.split(".")
        return database.table(name, site, within[::-1])
    from leakcheck.libraries.sql.lowering.sql_statements import lowered

    return lowered(QueryText(query, parameters, site), database, site)


def frame_of(query: Value, database: Database, site: Site, parameters: Value = None) -> Table:
    result = run_query(query, database, site, parameters)
    return result if isinstance(result, Table) else fetched(site.unique(), site)


@function("sqlalchemy", "text")
def _text(site: Site) -> Value:
    return LibraryObject("sql_text", site.name, [site.arg(0, "text")])


@method("sql_text", "bindparams")
def _bind(site: Site) -> Value:
    text = site.object
    return LibraryObject(text.kind, text.name, text.args, {**text.kwargs, **site.kwargs})


method("file", "read")(lambda site: file_text(site.object, site) or site.object)


@function("pandas", "read_sql read_sql_query read_sql_table")
def _read_sql(site: Site) -> Value:
    database, parameters = _database(site.arg(1, "con")), site.arg(4, "params")
    table: Value = frame_of(site.arg(0, "sql", "table_name"), database, site, parameters)
    if (names := site.kwargs.get("columns")) is not None:
        table = access.get_item(table, names, site)
    if (index := site.kwargs.get("index_col")) is not None:
        table = site.send(table, "set_index", index)
    return table if site.kwargs.get("chunksize") is None else Seq([table], open=True)


@function("pandas", "read_gbq")
@function("pandas_gbq", "read_gbq")
def _read_gbq(site: Site) -> Value:
    database = Database("bigquery", ("bigquery",))
    return frame_of(site.arg(0, "query", "query_or_table"), database, site)


@function("polars", "read_database read_database_uri")
def _read_database(site: Site) -> Value:
    database = _database(site.arg(1, "connection", "uri"))
    return frame_of(site.arg(0, "query"), database, site).but(dialect="polars")


@method("table", "to_sql")
def _to_sql(site: Site) -> None:
    """Rows that are appended join others that are out of sight, and so do they."""
    name, database = site.arg(0, "name"), _database(site.arg(1, "con"))
    if isinstance(name, str):
        is_added = site.arg(3, "if_exists") == "append"
        database.define(name, None if is_added else site.table.copy(), site)


def _receiver(site: Site) -> LibraryObject:
    """DuckDB's functions are the methods of a connection of its own."""
    return site.object if site.receiver else LibraryObject("database", "duckdb.connect")


def _holding(result: Value, site: Site) -> LibraryObject:
    connection = _receiver(site)
    made = LibraryObject(RELATION, connection.name, connection.args, connection.kwargs)
    made.attrs.update(serial=connection.attrs.get("serial"), result=result)
    return made


@method(_EITHER, "cursor connect begin execution_options raw_connection")
def _cursor(site: Site) -> Value:
    return _holding(None, site)


@method(_EITHER, _RUNS)
@function("duckdb", "execute sql query")
def _execute(site: Site) -> Value:
    connection = _receiver(site)
    query = site.arg(0, "query", "sql", "statement", "command")
    result = run_query(query, _database(connection), site, site.arg(1, "params", "parameters"))
    connection.attrs["result"] = result
    if connection.name.startswith("polars."):
        return result.but(dialect="polars") if isinstance(result, Table) else Unknown()
    return _holding(result, site)


@method("database", "table view")
@function("duckdb", "table view")
def _named(site: Site) -> Value:
    return _holding(run_query(site.arg(0), _database(_receiver(site)), site), site)


@method(_EITHER, "register")
@function("duckdb", "register")
def _register(site: Site) -> Value:
    connection, name = _receiver(site), text_of(site.arg(0, "view_name", "name"))
    frame = site.arg(1, "python_object", "frame")
    _database(connection).define(name, frame.copy() if isinstance(frame, Table) else frame, site)
    return connection


@method(RELATION, "create create_view to_table to_view")
def _create(site: Site) -> Value:
    _database(site.object).define(text_of(first_argument(site)), site.object, site)
    return site.object


def _fetch(site: Site, kind: str = "frame", dialect: str = "") -> Value:
    result = site.object.attrs.get("result")
    if not isinstance(result, Table):
        return Unknown()
    return (
        result.copy() if kind == "frame" and not dialect else result.but(kind=kind, dialect=dialect)
    )


method(
    _EITHER,
    "df to_df fetchdf fetch_df to_dataframe fetch_pandas_all fetch_dataframe as_pandas arrow "
    "to_arrow to_arrow_table fetch_arrow_table fetch_arrow_all fetchall_arrow",
)(_fetch)
method(_EITHER, "pl")(partial(_fetch, dialect="polars"))
method(_EITHER, "fetchall all")(partial(_fetch, kind="list"))
method(RELATION, "result mappings")(lambda site: site.object)
method(_EITHER, "close commit rollback dispose executemany show")(lambda site: None)
method(_EITHER, "fetchone fetchmany scalar keys")(lambda site: Unknown())


@method(RELATION, "*")
def _other_method(site: Site) -> Value:
    """Such as DuckDB's `filter` and `aggregate`."""
    result = site.object.attrs.get("result")
    return _holding(changed([result], site), site) if isinstance(result, Table) else Unknown()


@function("polars", "SQLContext")
def _context(site: Site) -> Value:
    frames = site.arg(0, "frames")
    named = (
        {str(name): each for name, each in frames.items.items()} if isinstance(frames, Map) else {}
    )
    return LibraryObject("database", site.name, [], named | site.kwargs)


@function("polars", "sql")
@method("polars", "sql")
def _polars_query(site: Site) -> Value:
    frames = {text_of(site.arg(None, "table_name", default="self")): site.receiver}
    database = _POLARS._replace(frames=frames, sees_variables=True)
    return frame_of(site.arg(0, "query"), database, site).but(dialect="polars")


@method("session", "sql table")
def _spark_query(site: Site) -> Value:
    given = site.arg(1, "args")
    parameters = given if given is not None else Map(site.kwargs)
    table = frame_of(site.arg(0, "sqlQuery", "tableName"), SPARK, site, parameters)
    return as_spark(table, site)


@method("spark", "createOrReplaceTempView createTempView registerTempTable")
@method("spark", "createOrReplaceGlobalTempView createGlobalTempView")
def _view(site: Site) -> None:
    SPARK.define(text_of(site.arg(0, "name")), from_spark(site.table, site), site)


method("spark", "toPandas")(lambda site: from_spark(site.table, site))


@method("writer", "saveAsTable")
def _save_table(site: Site) -> None:
    SPARK.define(text_of(site.arg(0, "name")).rpartition(".")[2], site.object.args[0], site)


def expression(text: Value, site: Site, is_test: bool = False) -> Deferred:
    """One expression of SQL, on the columns of the frame that it is given to."""
    site = site.having()

    def evaluate(table: Table) -> Value:
        from leakcheck.libraries.sql.lowering.sql_statements import lowered_expression

        query = QueryText(text if isinstance(text, str) else "", None, site)
        return lowered_expression(query, table, SPARK, site, is_test)

    return Deferred(evaluate)


@function("pyspark", "expr")
@function("polars", "sql_expr")
def _expression(site: Site) -> Value:
    return expression(site.arg(0, "str", "sql"), site)


@method("spark", "selectExpr")
def _select(site: Site) -> Value:
    texts = (text for value in site.values for text in items_of(value))
    return site.send(site.table, "select", *(expression(text, site) for text in texts))
