"""Outputs are made by the installed pandas and numpy, or typed as other versions print them."""

import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from leakcheck.project.code import Cell
from leakcheck.project.notebook_outputs import shown_counts, shown_table

TABLE = pd.DataFrame(
    {
        "order id": range(10),
        "city": ["New York", "Oslo"] * 5,
        "price": [1.5, None] * 5,
        "paid": [True, False] * 5,
        "day": pd.date_range("2024-01-01", periods=10),
        "late": [0] * 8 + [1] * 2,
    }
)
TYPES = ["int", "text", "float", "bool", "date", "int"]


def cell(source, output, html=""):
    return Cell(1, source, None, output, html)


def displayed(source):
    value = eval(source, {"df": TABLE, "np": np, "Counter": Counter})
    return cell(source, repr(value), value._repr_html_() if type(value) is pd.DataFrame else "")


@pytest.mark.parametrize("width", [200, 30])
@pytest.mark.parametrize("has_html", [True, False])
def test_a_frame(width, has_html):
    text = TABLE.to_string(line_width=width, max_rows=4)
    html = TABLE.to_html(max_rows=4) if has_html else ""
    table = shown_table(cell("df", text, html))
    assert (table.kind, table.names, table.complete) == ("frame", list(TABLE), True)
    assert [column.dtype for column in table.columns] == TYPES
    assert table.columns[1].values == ("New York", "Oslo", "New York", "Oslo")


@pytest.mark.parametrize("has_html", [True, False])
def test_elided_columns_and_a_named_index(has_html):
    frame = TABLE.set_index("order id")
    html = frame.to_html(max_cols=2) if has_html else ""
    table = shown_table(cell("df", frame.to_string(max_cols=2), html))
    assert (table.names, table.complete) == (["city", "late"], False)


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("df.columns", "columns"),
        ("df.columns.tolist()", "columns"),
        ("df.columns.values", "columns"),
        ("df.dtypes", "dtypes"),
        ("df.isnull().sum()", "missing"),
    ],
)
def test_lists_of_columns(source, kind):
    table = shown_table(displayed(source))
    assert (table.kind, table.names, table.complete) == (kind, list(TABLE), True)


@pytest.mark.parametrize("counts", [True, False])
def test_info(counts):
    text = io.StringIO()
    TABLE.info(buf=text, show_counts=counts)
    table = shown_table(cell("df.info()", text.getvalue()))
    assert (table.kind, table.names, table.complete) == ("info", list(TABLE), True)
    assert [column.dtype for column in table.columns] == TYPES


@pytest.mark.parametrize(
    "output",
    [
        "Data columns (total 2 columns):\na b  9 non-null int64\nc    9 non-null object\ndtypes:",
        "root\n |-- a b: integer (nullable = true)\n |-- c: string (nullable = true)\n",
        "+---+---+\n|a b|  c|\n+---+---+\n|  1|  x|\n+---+---+\n",
        "┌─────┬─────┐\n│ a b ┆ c   │\n│ i64 ┆ str │\n╞═════╪═════╡\n│ 1   ┆ x   │\n└─────┴─────┘",
    ],
)
def test_old_pandas_spark_and_polars(output):
    table = shown_table(cell("", output))
    assert [column[:2] for column in table.columns] == [("a b", "int"), ("c", "text")]


@pytest.mark.parametrize(
    "shown",
    [
        displayed("df.describe()"),
        displayed("df.isnull().sum().sort_values()"),
        cell("df.columns", "Index(['a', 'b',\n  ...\n  'z'],\n  dtype='object', length=200)"),
    ],
)
def test_partial_lists_say_so(shown):
    assert not shown_table(shown).complete


def test_the_last_table_or_that_of_a_kind():
    both = cell("print(a.columns); b", f"{pd.Index(['x'])}\n{TABLE}", TABLE.to_html())
    assert shown_table(both).kind == "frame"
    assert shown_table(both, "columns").names == ["x"]


@pytest.mark.parametrize(
    "output",
    [
        repr(TABLE.groupby(["city", "late"]).size()),
        "       precision    recall\n\n    0       0.90      0.80\n    1       0.90      0.80",
        " [[243 275]\n  [118 486]\n  [503 557]]",
    ],
)
def test_other_aligned_text_is_no_table(output):
    assert shown_table(cell("print(x)", output)) is None


COLAB = (
    "<table><thead><tr><th></th><th>count</th></tr><tr><th>late</th><th></th></tr></thead>"
    "<tbody><tr><th>0</th><td>8</td></tr><tr><th>1</th><td>2</td></tr></tbody></table>"
)


@pytest.mark.parametrize(
    ("shown", "column"),
    [
        (displayed("df.late.value_counts()"), "late"),
        (displayed("df.late.value_counts(normalize=True)"), "late"),
        (displayed("df.late.value_counts(normalize=True) * 100"), "late"),
        (displayed("df.late.value_counts().reset_index()"), "late"),
        (displayed("df.late.value_counts().to_dict()"), None),
        (displayed("df.groupby('late').size()"), "late"),
        (displayed("df.groupby('late').count()"), "late"),
        (displayed("df.groupby('late')['city'].count()"), "late"),
        (displayed("df.groupby('late')['city'].describe()"), "late"),
        (displayed("df.groupby('late').describe()"), "late"),
        (displayed("Counter(df.late.to_numpy())"), None),
        (displayed("sorted(Counter(df.late).items())"), None),
        (displayed("np.unique(df.late, return_counts=True)"), None),
        (displayed("np.bincount(df.late)"), None),
        (cell("y.value_counts()", "0    8\n1    2\nName: late, dtype: int64"), "late"),
        (cell("y.value_counts()", "Rows: 0    8\n1    2\nName: late, dtype: int64"), "late"),
        (cell("y.value_counts()", repr(TABLE.late.value_counts()), COLAB), "late"),
        (cell("y.value_counts()", "", COLAB), "late"),
    ],
    ids=lambda value: getattr(value, "source", ""),
)
def test_counts(shown, column):
    (counts,) = shown_counts(shown)
    assert (counts.column, counts.complete) == (column, True)
    assert counts.shares == pytest.approx({"0": 0.8, "1": 0.2})


def test_several_tallies_in_one_cell():
    output = f"{TABLE.city.value_counts()}\n{TABLE.late.value_counts()}"
    city, late = shown_counts(cell("print(df[c].value_counts())", output))
    assert (city.counts, late.column) == ({"New York": 5, "Oslo": 5}, "late")


def test_a_cut_tally_says_so():
    assert not shown_counts(displayed("df.late.value_counts().head(1)"))[0].complete


@pytest.mark.parametrize(
    "source",
    [
        "df.groupby('city').late.value_counts()",
        "df.groupby('late')['order id'].sum()  # not a count",
        "df.isnull().sum()  # then value_counts",
        "df['order id'].head()  # then value_counts",
    ],
)
def test_other_numbers_are_no_tally(source):
    assert shown_counts(displayed(source)) == []
