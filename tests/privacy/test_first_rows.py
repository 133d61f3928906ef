"""A first row of data is withheld, and real names are shown, however odd."""

import csv
import random

import pytest

from leakcheck.core import gate

CELLS = {
    "whole": lambda r: str(r.randrange(18, 90)),
    "fraction": lambda r: f"{r.gauss(50, 20):.2f}",
    "comma": lambda r: f"{r.gauss(50, 20):.2f}".replace(".", ","),
    "money": lambda r: f"${r.randrange(900, 9000):,}.50",
    "flag": lambda r: r.choice("01"),
    "date": lambda r: f"2024-{r.randint(1, 12):02}-{r.randint(1, 28):02}",
    "code": lambda r: f"P-{r.randrange(10**6)}",
    "email": lambda r: f"user{r.randrange(10**6)}@example.org",
    "city": lambda r: r.choice(["Oslo", "Lima", "São Paulo", "東京"]),
    "name": lambda r: " ".join("".join(r.choices("aeklmno", k=6)).title() for _ in "12"),
    "review": lambda r: " ".join(
        r.choices(["it", "was", "very", "good", "bad"], k=r.randint(7, 20))
    ),
}
HEADERS = [
    ("age,Größe (m²),年齢,Доход", "whole fraction whole money"),
    (",Unnamed: 0,x1,y", "whole whole fraction flag"),
    ("0,1,2,3", "flag flag flag flag"),
    ("0,1", "flag flag"),
    ("1,2,3,4", "whole flag flag flag"),
    ("0,1,2,target", "fraction fraction fraction flag"),
    ("Country Name,2019,2020", "name fraction fraction"),
    ("country,2020", "city money"),
    ("1990,2005,2020", "fraction whole fraction"),
    ("20,30,40,50", "whole whole whole whole"),
    ("zip,10001,94110,60601", "code whole whole whole"),
    ("40.1,42.3,44.4,46.7,48.8,51.0,53.3,55.4", "fraction " * 8),
    ("region,2024-01-31,2024-02-29", "city fraction fraction"),
    ("id,0.5,0.95,label", "code fraction fraction flag"),
    ("Full Name,Home Town", "name city"),
    ("What did you think of the film that you saw?,Oslo?,when", "review city date"),
    ("text,label", "review city"),
    ("Oslo,rooms", "city whole"),
    ("e-mail,Q1", "email code"),
]


def rows_of(kinds, seed, count=40):
    numbers = random.Random(seed)
    return [[CELLS[kind](numbers) for kind in kinds] for _ in range(count)]


@pytest.mark.parametrize(("header", "kinds"), HEADERS)
def test_real_names_are_shown(header, kinds):
    names = header.split(",")
    for seed in range(10):
        rows = rows_of(kinds.split(), seed)
        assert gate.column_names(names, rows) == names
        assert gate.column_names(names, [*rows[:9], names, *rows[9:]]) == names


def test_a_row_of_any_table_with_a_label_is_withheld():
    for seed in range(300):
        numbers = random.Random(seed)
        kinds = [*numbers.choices(list(CELLS), k=numbers.randint(1, 6)), "city"]
        first, *rows = rows_of(kinds, seed)
        assert gate.lacks_header(gate.column_names(first, rows)), first


@pytest.mark.parametrize(
    "first",
    [
        "Ann Lee,,unknown,1",
        "Ann Lee,ann@example.org,forty,1",
        "Ann Lee,ann@example.org",
        "Ann Lee,?,987654321,0",
    ],
)
def test_a_first_row_with_gaps_and_slips_is_withheld(first):
    rows = rows_of(["name", "email", "whole", "flag"], 0)
    assert gate.lacks_header(gate.column_names(first.split(","), rows))


@pytest.mark.parametrize(
    ("names", "withheld"),
    [("Ann Lee,41,1", True), ("ann@example.org,a,b", True), ("0,1,2", False), ("a,b,c,7", False)],
)
def test_names_with_no_rows_below_them(names, withheld):
    assert gate.lacks_header(gate.column_names(names.split(","))) == withheld


@pytest.fixture
def bare(shop, orders):
    table = orders()
    table["late"] = table["late"].map({0: "no", 1: "yes"})
    table.to_csv("data/train.csv", header=False, index=False)
    shop.edit("train.py", 'inputs(orders), orders["late"]', "orders.iloc[:, :3], orders.iloc[:, 3]")
    return shop


@pytest.mark.parametrize(
    ("options", "column"),
    [("header=None", "2"), (f"names={[*'abcd']}", "c"), (f"names={[*'abcd']}, header=0", "c")],
)
def test_code_that_says_so_gets_no_listing(bare, options, column):
    bare.edit("train.py", '.csv")', f'.csv", {options})')
    result = bare.check()
    assert ([f.columns for f in result.findings], result.skipped) == ([(column,)], [])


def test_the_table_is_still_checked_by_position(bare):
    result = bare.check()
    assert [finding.columns for finding in result.findings] == [("(column 3)",)]
    assert [skip.reason for skip in result.skipped] == [gate.NO_HEADER]


def test_dropping_the_label_by_its_first_cell_is_no_fault(bare):
    with open("data/train.csv", newline="") as file:
        label = next(csv.reader(file))[3]
    bare.edit("train.py", "orders.iloc[:, :3]", f"orders.drop(columns='{label}')")
    result = bare.check()
    assert "label-in-features" not in [finding.rule for finding in result.findings]
    assert gate.NO_HEADER in [skip.reason for skip in result.skipped]
