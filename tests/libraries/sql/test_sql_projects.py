"""Projects with `.sql` files and a SQLite file."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

TRAIN = """
    import sqlite3
    from pathlib import Path
    import pandas as pd
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split

    query = (Path(__file__).parent / "queries" / "rows.sql").read_text()
    rows = pd.read_sql(query.format(least=5), sqlite3.connect("shop.db"))
    train, test = train_test_split(rows.fillna(0), random_state=0)
    model = LogisticRegression().fit(train.drop(columns="gone"), train["gone"])
    score = roc_auc_score(test["gone"], model.predict_proba(test.drop(columns="gone"))[:, 1])
    print(score)
"""
ORDERS = """\
SELECT c.fee, COUNT(o.day) AS orders, c.gone
FROM customers c LEFT JOIN orders o ON o.customer = c.customer{}
GROUP BY c.customer
"""
TOWNS = """\
-- The café's customers; who's gone?
SELECT fee, gone,
       AVG(gone) OVER (PARTITION BY town) AS rate
FROM customers WHERE fee > {least}
"""


@pytest.fixture
def store(project):
    """Customers who are gone place no order after the snapshot, and get a refund."""
    draw = np.random.default_rng(0)
    gone = draw.random(600) < 0.4
    customers = {
        "customer": draw.permutation(600),
        "snapshot": "2024-06-01",
        "town": draw.choice(list("abcdef"), 600),
        "fee": draw.gamma(5, 8, 600).round(2),
        "refund": gone * draw.uniform(2, 9, 600),
        "gone": gone.astype(int),
    }
    who, days = draw.integers(0, 600, 7000), draw.integers(-150, 150, 7000)
    dates = (pd.Timestamp("2024-06-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    orders = pd.DataFrame({"customer": customers["customer"][who], "day": dates})
    with closing(sqlite3.connect("shop.db")) as file:
        pd.DataFrame(customers).to_sql("Customers", file, index=False)
        orders[~(gone[who] & (days > 0))].to_sql("orders", file, index=False)
        file.execute("CREATE VIEW everyone AS SELECT * FROM customers")
    return lambda query: project.write({"train.py": TRAIN, "queries/rows.sql": query})


def faults(result):
    found = (each for each in result.findings if each.severity != "note")
    return [(each.rule, each.place.path.name, each.place.line) for each in found]


def test_a_leaky_column_of_a_sqlite_table_is_found_and_the_file_is_left_alone(store):
    project = store("SELECT fee, refund, gone FROM customers")
    before = (project.root / "shop.db").read_bytes()
    assert faults(project.check()) == [("leaky-column", "train.py", 11)]
    assert (project.root / "shop.db").read_bytes() == before
    assert [path.name for path in project.root.glob("shop.db*")] == ["shop.db"]


@pytest.mark.parametrize("cut_off", ["", " AND o.day < c.snapshot"])
def test_later_events_are_found_and_the_score_is_the_programs_own(store, cut_off):
    project = store(ORDERS.format(cut_off))
    result = project.audit()
    assert faults(result) == ([] if cut_off else [("future-in-features", "rows.sql", 3)])
    assert not result.skipped
    program = {"__file__": str(project.root / "train.py")}
    exec((project.root / "train.py").read_text(), program)
    [model] = result.to_dict()["models"]
    assert model["score"]["as_written"] == pytest.approx(program["score"], abs=0.05)


def test_spark_views_of_files_are_checked_for_later_events(store):
    project = store(ORDERS.format(""))
    with closing(sqlite3.connect("shop.db")) as file:
        for name in ("customers", "orders"):
            project.write({f"{name}.parquet": pd.read_sql(f"SELECT * FROM {name}", file)})
    spark = """from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
for name in ("customers", "orders"):
    spark.read.parquet(f"{name}.parquet").createOrReplaceTempView(name)
spark.sql(query).createOrReplaceTempView("features")
rows = spark.table("features").toPandas()
unused = lambda: """
    project.edit("train.py", "rows = pd", f"{spark}pd")
    assert faults(project.check()) == [("future-in-features", "rows.sql", 3)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_finding_is_at_its_line_of_the_file_however_that_is_saved(store, encoding):
    project = store(TOWNS.replace("\n", "\r\n").encode(encoding))
    assert faults(project.check()) == [("fit-before-split", "rows.sql", 3)]
    assert "AVG(gone) OVER" in project.cli("check").out


def test_the_hook_checks_the_code_that_reads_an_edited_query(store):
    outcome = store(TOWNS).cli("check", "--hook", "queries/rows.sql")
    assert (outcome.status, "fit-before-split" in outcome.out) == (1, True)


def test_a_comment_in_the_file_suppresses_a_finding(store):
    query = TOWNS.replace("AS rate", "AS rate  -- leakcheck: ignore[fit-before-split]")
    result = store(query).check()
    assert (faults(result), len(result.suppressed)) == ([], 1)


def test_fixes_leave_a_query_alone(store):
    project = store(TOWNS)
    assert project.cli("check", "--fix").status in (0, 1)
    assert (project.root / "queries/rows.sql").read_text("utf-8") == TOWNS


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT fee, gone FROM everyone", "views are not read"),
        ("SELECT fee, gone FROM customers WHERE ((", "could not be parsed"),
        ("SELECT fee, gone FROM customers GROUP BY ROLLUP (fee, gone)", "a grouping set"),
        ("SELECT fees, gone FROM customers", "a column that was not found"),
    ],
)
def test_what_is_not_understood_is_listed(store, query, reason):
    assert any(reason in each.reason for each in store(query).check().skipped)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("shop.db", b"SQLite format 3\0" + b"\1" * 200, "damaged"),
        ("shop.db", b"a,b\n1,2\n", "not a SQLite file"),
        ("shop.db-wal", b"\1" * 64, "not yet in the file"),
    ],
)
def test_a_file_that_cannot_be_read_is_listed(store, name, content, reason):
    project = store("SELECT fee, refund, gone FROM customers").write({name: content})
    assert any(reason in each.reason for each in project.check().skipped)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT fee, town = '{0}', AVG(gone) OVER (PARTITION BY town) AS rate, gone FROM customers",
        "SELECT fee, refund, gone FROM customers WHERE town <> \"{0}\" AND town NOT IN ('{0}', '')",
        "SELECT c.fee, c.gone, {0}(c.town) AS risk FROM customers c JOIN {0} USING (customer)",
        "VACUUM '{0}' oddly; SELECT '{0}",
    ],
)
def test_no_output_holds_a_constant_that_was_put_into_a_query(project, store, query, caplog):
    store("").edit("train.py", "query.format(least=5)", f"{query!r}.format(SECRET)")
    project.edit("train.py", "import sqlite3", "import sqlite3; from private import SECRET")
    project.write({"private.py": "SECRET = 'zebra' + 'canary'"})
    shown = [project.cli("audit", "--verbose"), project.cli("profile"), caplog.text]
    stored = (path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert "zebracanary" not in str([*shown, *stored]).lower()


def test_sqlglot_is_imported_only_for_a_query(project, early_scaling):
    code = "import sys, leakcheck; leakcheck.check('.'); sys.exit('sqlglot' in sys.modules)"
    project.write(early_scaling)
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
