"""Generated queries run in real DuckDB and SQLite. What is assembled equals that, or is refused."""

import random
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from leakcheck.data import lookups
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.scan.derive import derive
from leakcheck.data.store import TableStore
from leakcheck.data.views import TableError, TableRef

TESTS = [
    "o.amount > 20",
    "o.kind <> 'web'",
    "NOT (o.amount < 15 OR o.items = 2)",
    "o.kind IN ('web', 'app')",
    "o.items NOT IN (1, 3)",
    "o.items BETWEEN 1 AND 2",
    "o.amount NOT BETWEEN 10 AND 30",
    "o.kind IS NOT NULL",
    "o.day <= '2024-06-03'",
    "o.day < '2024-06-03'",
    "o.day > '2024-05-30'",
    "o.kind LIKE 'W%'",
    "o.kind NOT LIKE '%p'",
]
VALUES = [
    "o.amount",
    "o.items",
    "o.items / 2",
    "o.amount / (o.items - 1)",
    "-o.items * 3 / (o.items + 1)",
    "COALESCE(o.amount, o.items, 0)",
    "NULLIF(o.items, 2)",
    "ABS(o.amount - 25)",
    "ROUND((o.items - 3) / 2.0)",
    "(o.items - 3) % 2",
    "CAST(UPPER(o.kind) = 'WEB' AS INTEGER)",
    "CAST(o.items AS DOUBLE) / 4",
    "CAST(TEST AS INTEGER)",
    "CASE WHEN TEST THEN o.amount END",
    "CASE WHEN TEST THEN 1 WHEN o.items > 1 THEN o.items ELSE 0 END",
    "CASE o.kind WHEN 'web' THEN 2 ELSE NULL END",
    "AGE",
]
AGGREGATES = [
    *(f"{name}(VALUE)" for name in ("SUM", "AVG", "MIN", "MAX", "COUNT")),
    "COUNT(*)",
    "COUNT(DISTINCT o.kind)",
    "SUM(VALUE) FILTER (WHERE TEST)",
    "COALESCE(SUM(VALUE), 0) / COUNT(*)",
]
WINDOWS = [
    "LAG(VALUE) OVER (PARTITION BY o.customer ORDER BY o.id)",
    "LEAD(VALUE, 2, 0) OVER (PARTITION BY o.kind ORDER BY o.day DESC, o.id DESC)",
    "ROW_NUMBER() OVER (PARTITION BY o.customer ORDER BY o.amount, o.id)",
    "RANK() OVER (ORDER BY o.items)",
    "MOVING OVER (PARTITION BY o.customer)",
    "MOVING OVER ()",
    "MOVING OVER (PARTITION BY o.kind ORDER BY o.day)",
    "MOVING OVER (PARTITION BY o.customer, o.kind ORDER BY o.id ROWS 2 PRECEDING)",
    "MOVING OVER (ORDER BY o.id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
    "MOVING OVER (PARTITION BY o.kind ORDER BY o.id ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING)",
    "MOVING OVER (ORDER BY o.id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)",
]
EVENTS = [
    "orders",
    "(SELECT * FROM orders o WHERE TEST)",
    "(SELECT * FROM orders o WHERE TEST UNION ALL SELECT * FROM returns)",
    "(SELECT * FROM orders o WHERE o.customer NOT IN (SELECT customer FROM returns o WHERE TEST))",
    "(SELECT * FROM orders ORDER BY id DESC LIMIT 90 OFFSET 5)",
]
ROWS = "SELECT c.customer AS id, c.gone,"
QUERIES = [
    f"{ROWS} AGGREGATE AS a FROM customers c JOINED EVENTS o ON o.customer = c.customer "
    "GROUP BY 1, 2",
    f"{ROWS} AGGREGATE AS a FROM customers c JOINED EVENTS o ON o.customer = c.customer "
    "AND o.day < c.snapshot AND o.day >= BEFORE AND TEST GROUP BY c.customer, c.gone",
    "SELECT o.customer AS id, MAX(c.gone) AS gone, AGGREGATE AS a FROM EVENTS o "
    "JOINED customers c ON o.customer = c.customer WHERE TEST GROUP BY 1",
    "WITH spend AS (SELECT customer, AGGREGATE AS total FROM EVENTS o GROUP BY customer "
    f"HAVING COUNT(*) > 1) {ROWS} total + fee AS a FROM customers c JOINED spend USING (customer)",
    f"{ROWS} (SELECT AGGREGATE FROM EVENTS o WHERE o.customer = c.customer "
    "AND o.day < c.snapshot) AS a FROM customers c",
    f"{ROWS} c.fee - (SELECT AGGREGATE FROM EVENTS o) AS a FROM customers c "
    "WHERE EXISTS (SELECT 1 FROM orders o WHERE o.customer = c.customer AND TEST)",
    "SELECT o.id, c.gone, WINDOW AS a FROM EVENTS o, customers c WHERE c.customer = o.customer",
    "SELECT o.id, c.gone, o.a FROM (SELECT *, WINDOW AS a FROM EVENTS o) o "
    "JOIN customers c ON c.customer = o.customer WHERE TEST",
    "SELECT o.id, c.gone, VALUE AS a FROM customers c JOIN EVENTS o ON o.kind = c.kind "
    "AND o.customer = c.customer WHERE TEST",
]
DIALECTS = {
    "sqlite": {
        "AGE": ["julianday('2024-06-10') - julianday(o.day)"],
        "BEFORE": ["date(c.snapshot, '-5 days')", "datetime(c.snapshot, '-5 days')"],
    },
    "duckdb": {
        "AGE": ["date_diff('day', o.day, DATE '2024-06-10')", "EXTRACT(month FROM o.day)"],
        "BEFORE": ["c.snapshot - INTERVAL 5 DAY", "c.snapshot - INTERVAL '1 month'"],
    },
}
PROGRAMS = {
    "sqlite": "rows = pd.read_sql({!r}, sqlite3.connect('shop.db'))",
    "duckdb": "customers = pd.read_parquet('customers.parquet')\n"
    "duckdb.sql(\"CREATE VIEW orders AS SELECT * FROM read_parquet('orders.parquet')\")\n"
    "duckdb.register('returns', pd.read_parquet('returns.parquet'))\n"
    "rows = duckdb.sql({!r}).df()",
}
START = "import duckdb, sqlite3, pandas as pd\nfrom sklearn.dummy import DummyClassifier\n"
END = "\nDummyClassifier().fit(rows[['id', 'a']], rows['gone'])\n"


def query(seed, dialect):
    draw = random.Random(seed)
    text = draw.choice(QUERIES)
    parts = {
        "JOINED": ["LEFT JOIN", "JOIN"],
        "EVENTS": EVENTS,
        "WINDOW": WINDOWS,
        "MOVING": AGGREGATES[:6],
        "AGGREGATE": AGGREGATES,
        "VALUE": VALUES,
        "TEST": TESTS,
        **DIALECTS[dialect],
    }
    for name, options in parts.items():
        while name in text:
            text = text.replace(name, draw.choice(options), 1)
    return text


def shop(seed):
    """With NULL in keys and values, ties in time, and customers who have no orders."""
    draw = np.random.default_rng(seed)
    day = pd.Timestamp("2024-06-01")

    def holes(values, dtype):
        return pd.Series(values, dtype=dtype).mask(draw.random(len(values)) < 0.15)

    def events(ids):
        size = len(ids)
        return pd.DataFrame(
            {
                "id": ids,
                "customer": holes(draw.integers(0, 25, size), "Int64"),
                "day": day + pd.to_timedelta(draw.integers(-8, 8, size), "D"),
                "kind": holes(draw.choice(["web", "shop", "app"], size), "string"),
                "amount": holes(draw.gamma(3, 9, size).round(2), "float"),
                "items": holes(draw.integers(0, 5, size), "Int64"),
            }
        )

    customers = {
        "customer": np.arange(30),
        "snapshot": day + pd.to_timedelta(draw.integers(0, 3, 30), "D"),
        "kind": holes(draw.choice(["web", "shop"], 30), "string"),
        "fee": draw.gamma(5, 8, 30).round(2),
        "gone": np.arange(30) % 2,
    }
    return {
        "customers": pd.DataFrame(customers),
        "orders": events(draw.permutation(120)),
        "returns": events(np.arange(200, 215)),
    }


def assembled(project):
    """None unless the rows, and both features, are said to be rebuilt."""
    [model] = (each.model for each in project.check(select=["fit-on-test"]).models)
    columns = model.features.columns
    assembly = lookups.assembly_of(model.rows, columns)
    if not assembly or not all(column.formula for column in columns):
        return None
    table = TableRef(min(assembly.base.files), assembly=assembly)
    try:
        frame = TableStore(project.root).assembled(table).frame
    except (Refused, TableError):
        return None
    is_whole = all(column.formula.columns <= set(frame) for column in columns)
    if not is_whole or not lookups.is_followed(model.rows, table, list(frame)):
        return None
    for condition in lookups.view_of(table, model.rows.sources[0], [model.rows], frame).conditions:
        frame = frame[derive(condition, frame)]
    return pd.DataFrame({column.name: derive(column.formula, frame) for column in columns})


def numbers(frame):
    return frame[["id", "a"]].astype(float).sort_values("id").to_numpy()


@pytest.mark.parametrize("batch", range(2))
@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_assembled_table_is_the_databases_own(dialect, batch, project):
    tables = shop(batch)
    project.write({f"{name}.parquet": table for name, table in tables.items()})
    with closing(sqlite3.connect("shop.db")) as file:
        for name, table in tables.items():
            dates = {each: table[each].dt.date for each in table.select_dtypes("datetime")}
            (table.assign(**dates) if batch % 2 else table).to_sql(name, file, index=False)
    compared = 0
    for seed in range(batch * 1000, batch * 1000 + 15):
        text = query(seed, dialect)
        with closing(
            sqlite3.connect("shop.db") if dialect == "sqlite" else duckdb.connect()
        ) as real:
            for name, table in tables.items() if dialect == "duckdb" else ():
                real.register(name, table)
            theirs = pd.DataFrame(real.execute(text).fetchall(), columns=["id", "gone", "a"])
        ours = assembled(project.write({"train.py": START + PROGRAMS[dialect].format(text) + END}))
        if ours is not None:
            compared += 1
            np.testing.assert_allclose(numbers(ours), numbers(theirs), atol=1e-9, err_msg=text)
    assert compared >= 8
