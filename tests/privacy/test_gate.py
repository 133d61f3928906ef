"""What the gate lets through, and that there is no way round it."""

import ast
import json
from pathlib import Path

import pytest

from leakcheck.core import gate

REPOSITORY = Path(__file__).parents[2]


def source_nodes(kind):
    for file in (f for top in ("leakcheck", "rules") for f in (REPOSITORY / top).rglob("*.py")):
        nodes = ast.walk(ast.parse(file.read_bytes()))
        yield from ((file.name, node) for node in nodes if isinstance(node, kind))


def test_only_the_gate_makes_a_value_public():
    made = [(f, c) for f, c in source_nodes(ast.Call) if ast.unparse(c.func).endswith("Public")]
    assert {file for file, call in made if not isinstance(call.args[0], ast.Constant)} == {
        "gate.py"
    }


@pytest.mark.parametrize(
    ("read", "name"),
    [
        ('pd.read_csv("data/absent.csv")', "data/absent.csv"),
        ('pd.read_csv(f"https://host/{KEY}/export")', "f'https://host/{KEY}/export'"),
        ('pd.read_csv(sep=",", filepath_or_buffer=KEY + ".csv")', "KEY + '.csv'"),
        ('pd.read_csv(f"https://host/{KEY}?token=hunter2")', "f'https://host/{KEY}?token=***'"),
        ('pd.read_csv(f"https://host/{KEY}/here.csv")', "data/here.csv"),
        ('pd.read_csv(f"{FOLDER}/here.csv")', "data/here.csv"),
        ('pd.read_csv(f"{FOLDER}/tracked.csv")', "data/tracked.csv"),
    ],
)
def test_a_table_goes_by_its_path_or_else_by_its_code(check, early_scaling, orders, read, name):
    lines = (
        f'import pandas as pd\nKEY, FOLDER = "k1", "data"\nt = {read}\nX, y = t[["basket"]], t.late'
    )
    code = early_scaling.replace("X, y = load_wine(return_X_y=True)", lines)
    result = check(
        {"train.py": code, "data/here.csv": orders(), "data/tracked.csv.dvc": "outs: []"}
    )
    assert result.findings[0].trace[0].note.startswith(f"`{name}` is read here")
    assert {table["path"] for table in result.to_dict()["tables"]} <= {name}


def test_the_profile_tells_filters_apart_without_holding_them(leaky_shop):
    leaky_shop.edit("train.py", "X, y =", "orders = orders[orders.basket != 987654]\nX, y =")
    leaky_shop.cli("profile")
    assert "987654" not in Path("leakcheck-profile.json").read_text()
    Path("data/train.csv").unlink()
    assert leaky_shop.check().skipped == []
    leaky_shop.edit("train.py", "987654", "987655")
    assert "filters its rows in another way" in leaky_shop.check().skipped[0].reason


def test_a_crash_does_not_quote_the_value_at_fault(leaky_shop, monkeypatch):
    monkeypatch.setattr("leakcheck.engine.intake.gather_datasets", lambda *_, **__: float("Ann"))
    told = leaky_shop.cli("check").err
    assert "ValueError at intake.py" in told and "to float" in told and "Ann" not in told


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (KeyError("Ann"), ""),
        (LookupError("unknown encoding: Ann"), "unknown encoding"),
        (OSError("Not a gzipped file (b'Ann')"), "Not a gzipped file"),
        (ValueError("it can't be read\n  Ann, 41"), "it can't be read"),
        (json.JSONDecodeError("Extra data", "1\nAnn", 2), "Extra data at line 2"),
    ],
)
def test_errors_keep_their_words(error, cause):
    assert gate.cause_of(error) == cause


def test_classes_that_could_name_a_person():
    labels = ["cat", "ann@example.org", "Bob", "1", "sk-" + "a" * 24]
    shown = ["cat", "(class #2)", "(rare #3)", "1", "(class #5)"]
    assert gate.class_names(labels, [10, 50, 9, 1, 50]) == shown
