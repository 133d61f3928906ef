"""Every format, and every way of saving one, gives the same cells."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakcheck.data.read import fragments
from leakcheck.data.read.fragments import open_table
from leakcheck.data.read.streams import encoding_of, open_text, pieces
from leakcheck.data.store import TableStore
from leakcheck.data.views import AbsentTable, TableError, TableRef
from leakcheck.facts.terms import OPAQUE

ROWS = 60
_RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "town": _RNG.choice(["Zürich", "São Paulo", "Bath, UK"], ROWS),
        "amount": _RNG.gamma(2, 900, ROWS).round(2),
        "ordered": pd.date_range("2023-01-05", periods=ROWS, freq="5D"),
        "refund": np.where(_RNG.random(ROWS) < 0.5, np.nan, _RNG.integers(1, 99, ROWS) + 0.5),
        "late": _RNG.integers(2, size=ROWS),
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")


def written(**options):
    return CLEAN.to_csv(index=False, lineterminator="\n", **options).encode()


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("orders.csv", data)
    return archive.getvalue()


def grouped(marks):
    amounts = [f"{amount:,.2f}".translate(str.maketrans(",.", marks)) for amount in CLEAN["amount"]]
    return CLEAN.assign(amount=amounts)


SAVED = {
    "semicolons and decimal commas": written(sep=";", decimal=","),
    "tabs": written(sep="\t"),
    "bars": written(sep="|"),
    "BOM": CSV.encode("utf-8-sig"),
    "Windows-1252": CSV.encode("cp1252"),
    "UTF-16": CSV.encode("utf-16"),
    "CR": CSV.replace("\n", "\r").encode(),
    "CRLF": CSV.replace("\n", "\r\n").encode(),
    "a title": b"Orders, by town\n\n" + written(),
    "a title from a spreadsheet": b"Orders,,,,\n,,,,\n" + written(),
    "blank rows": CSV.replace("\nZ", "\n\n,,,,\n  \nZ").encode(),
    "a line of totals": written() + b"Total,99999.5,,,31\n",
    "spaces after separators": written(quoting=2, na_rep="?")
    .replace(b",", b", ")
    .replace(b",  U", b", U"),
    "question marks": written(na_rep="?"),
    "spaces for missing": written(na_rep=" "),
    "day first": written(date_format="%d/%m/%Y"),
    "month first": written(date_format="%m/%d/%y"),
    "dotted dates": written(date_format="%d.%m.%Y"),
    "slashed dates": written(date_format="%Y/%m/%d"),
    "month names": written(date_format="%d %b %Y"),
    "thousands": grouped(",.").to_csv(index=False).encode(),
    "thousands with points": grouped(".,").to_csv(index=False, sep=";", decimal=",").encode(),
    "gzip": gzip.compress(written()),
    "zip": zipped(written()),
}


def cells(path, **options):
    return open_table(TableRef(path, options)).read().to_pydict()


@pytest.fixture
def saved(tmp_path):
    def save(data, name="orders.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return save


@pytest.fixture
def expected():
    return {name: [None if pd.isna(v) else v for v in column] for name, column in CLEAN.items()}


@pytest.fixture
def small_fragments(monkeypatch):
    for name in ("HEAD_SIZE", "FRAGMENT_SIZE", "_SIZE_A_COLUMN"):
        monkeypatch.setattr(fragments, name, 400)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it(way, saved, expected):
    assert cells(saved(SAVED[way]), skipinitialspace=True) == expected


WRITERS = {
    "t.parquet": lambda path: CLEAN.astype({"town": "category"}).to_parquet(path),
    "t.feather": CLEAN.to_feather,
    "t.jsonl": lambda path: CLEAN.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.xlsx": lambda path: CLEAN.to_excel(path, index=False, startrow=2),
    "t.csv.bz2": lambda path: CLEAN.to_csv(path, index=False),
    "t.csv.xz": lambda path: CLEAN.to_csv(path, index=False),
    "really-text.xls": lambda path: CLEAN.to_csv(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(name, tmp_path, expected):
    WRITERS[name](tmp_path / name)
    assert cells(tmp_path / name) == expected


def test_a_partitioned_folder_has_its_keys_as_columns(tmp_path):
    CLEAN.to_parquet(tmp_path / "orders", partition_cols=["late"])
    (tmp_path / "orders" / "_SUCCESS").touch()
    found = cells(tmp_path / "orders")
    assert sorted(zip(found["amount"], found["late"], strict=True)) == sorted(
        zip(CLEAN["amount"], CLEAN["late"], strict=True)
    )


GRID = ",a,a,b\n0,1,2.5,x\n1,-999,3.5,y\n2,5,4.5,z\n"
OPTIONS = [
    (GRID, {}),
    (GRID, {"index_col": 0}),
    (GRID, {"usecols": ["b", "a"]}),
    (GRID, {"usecols": [1, 3], "index_col": 0}),
    (GRID, {"header": None, "skiprows": 1}),
    (GRID, {"header": 0, "names": ["i", "p", "q", "r"]}),
    (GRID, {"skiprows": 1, "names": ["p", "r"], "usecols": [1, 3]}),
    (GRID, {"skiprows": [1], "nrows": 1}),
    (GRID, {"na_values": [-999, "z"]}),
    (GRID, {"na_values": {"b": ["x"]}}),
    (GRID + "3 rows\n", {"skipfooter": 1, "engine": "python"}),
    ("note\nnote\n" + GRID, {"header": 2}),
    ("# note\n" + GRID.replace("x", "x# why"), {"comment": "#"}),
    ("a;b\n1,5;2\n2,5;3\n", {"delimiter": ";", "decimal": ","}),
    (' a   b\n 1  "x y"\n22 z\n', {"sep": r"\s+"}),
    ("1::x\n2::y\n", {"sep": "::", "names": ["a", "b"], "engine": "python"}),
    ("a,b\nr1,1,2\nr2,3,4\n", {}),
    ("a,b,c\n1,2,3\n4,5\n7,8,9\n", {}),
    ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", {"on_bad_lines": "skip"}),
    ('a,b\n"two\nlines",1\n"say ""x""",2\n', {}),
    ("a, b\n1,2\n", {}),
    ("a,b\n1,2,\n3,4,\n", {"index_col": False}),
    ("a,b\nNA,1\nEU,2\n", {"na_filter": False}),
    ("a,b~1,x~2,y~", {"lineterminator": "~"}),
]


@pytest.mark.parametrize(("text", "options"), OPTIONS)
def test_the_codes_options_give_what_pandas_gives(text, options, saved, tmp_path):
    path = saved(text)
    frame = pd.read_csv(path, **options).rename(columns=str)
    header = TableStore(tmp_path).header(path, options)
    assert [name for name, _ in header] == list(frame.columns)
    found = cells(path, **options)
    for name, column in frame.items():
        assert found[name] == [None if pd.isna(value) else value for value in column]


def test_header_has_dtypes_and_is_unknown_when_the_options_are(saved, tmp_path):
    store = TableStore(tmp_path)
    dtypes = [dtype for _, dtype in store.header(saved(CSV), {})]
    assert dtypes == ["text", "float", "date", "float", "int"]
    assert store.header(saved(CSV), {"usecols": OPAQUE}) is None
    assert store.header(tmp_path / "absent.csv", {}) is None


@pytest.mark.parametrize(
    ("early", "late", "last"),
    [
        (range(900), ["1.5"], 1.5),
        (range(900), ["unknown"], None),
        ([0, 1] * 450, ["x"], None),
        (range(900), [f"A{n}" for n in range(300)], "A299"),
        ([""] * 900, ["moved"], "moved"),
        ([""] * 900, ["2.5"], 2.5),
    ],
)
def test_a_column_that_changes_late(early, late, last, saved, small_fragments):
    values = [*early, *late]
    column = cells(saved("n,v\n" + "".join(f"1,{value}\n" for value in values)))["v"]
    assert (len(column), column[-1]) == (len(values), last)


def test_lists_and_doubtful_dates_are_remarked_on(tmp_path):
    frame = pd.DataFrame({"tags": [[1], [2, 3]], "day": ["01/02/2024", "03/04/2024"], "n": [1, 2]})
    frame.to_parquet(tmp_path / "t.parquet")
    reader = open_table(TableRef(tmp_path / "t.parquet"))
    assert "lists" in reader.schema.remarks["tags"]
    assert "day or with the month" in reader.schema.remarks["day"]
    assert reader.read().column_names == ["day", "n"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("t.csv", b"", "the file is empty"),
        ("t.csv", b"a,b\n", "no rows"),
        ("t.csv", bytes(range(40)) * 9, "not text"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 900 + b"1,2,3\n", "row 901 has 3 cells"),
        ("t.csv", b'a,b,c\n1,2,3\n1,"2,3\n4,5,6\n', "never closed"),
        ("t.csv.gz", gzip.compress(written())[:-40], "cannot be read"),
        ("t.parquet", CLEAN.to_parquet()[:-40], "damaged"),
        ("t.xlsx", b"PK\x03\x04 and no more", "cannot be read"),
        ("t.jsonl", b'{"a": 1}\n{"a": \n', "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",  # gzip's bytes hold the time
)
def test_damage_is_named(name, data, cause, saved, small_fragments):
    with pytest.raises(TableError, match=cause):
        cells(saved(data, name))


def test_pointers_are_absent_data(saved, tmp_path):
    with pytest.raises(AbsentTable, match="Git LFS"):
        cells(saved("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"))
    saved("outs: []", "big.csv.dvc")
    with pytest.raises(AbsentTable, match="DVC"):
        cells(tmp_path / "big.csv")


def test_a_partition_that_links_out_of_the_project_is_not_read(tmp_path):
    folder = tmp_path / "project" / "orders"
    folder.mkdir(parents=True)
    CLEAN.to_parquet(tmp_path / "outside.parquet")
    (folder / "part.parquet").symlink_to(tmp_path / "outside.parquet")
    with pytest.raises(TableError, match="leaves the project"):
        open_table(TableRef(folder), lambda path: path.resolve().is_relative_to(folder.parent))


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.text('a,"\n ', max_size=6), max_size=12), st.integers(1, 20))
def test_pieces_never_cut_a_record(values, size):
    text = "".join('1,"{}"\n'.format(value.replace('"', '""')) for value in values)
    found = list(pieces(io.StringIO(text, newline=""), size, '"'))
    assert "".join(found) == text
    assert all(piece.endswith("\n") and piece.count('"') % 2 == 0 for piece in found)


def test_valid_utf8_wins_however_odd(saved):
    assert list(cells(saved("a\u202e\u200b,b\n1,2\n"))) == ["a\u202e\u200b", "b"]


WORDS = ["£12 fee", "Muñoz", "€uro", "#", "“q”", "°C", "Œuf", "id", "charset=latin1"]


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=6),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text_decodes_as_it_was_written(tmp_path_factory, words, encoding):
    path = tmp_path_factory.getbasetemp() / "encoded.csv"
    path.write_text(",".join(words), encoding)
    with open_text(path, encoding_of(path)) as stream:
        assert stream.read().removeprefix("\ufeff") == ",".join(words)


@pytest.mark.parametrize("shift", range(3))
def test_a_long_line_is_not_cut_inside_a_character(shift, saved):
    assert encoding_of(saved(" " * shift + "東京都渋谷区です," * 20_000)) == "utf_8"


def test_bytes_that_do_not_decode_are_an_error_unless_the_code_replaces_them(saved):
    path = saved(b"town,n\n" + "Zürich,1\n".encode() * 40_000 + b"Z\xfcrich,2\n")
    with pytest.raises(TableError, match=r"byte 0xFC does not decode.*`encoding=`"):
        cells(path)
    assert cells(path, encoding_errors="replace")["town"][-1] == "Z\ufffdrich"


def test_any_other_encoding_comes_from_the_code(saved):
    path = saved("town,n\nŁódź,1\n".encode("cp1250"))
    assert cells(path, encoding="cp1250") == {"town": ["Łódź"], "n": [1]}
    with pytest.raises(TableError, match="does not decode"):
        cells(path, encoding="utf-8")


@pytest.mark.parametrize("value", [{"a": "b"}, ["a"], 1.5, None, OPAQUE])
@pytest.mark.parametrize(
    "name", ["sep", "delimiter", "comment", "encoding", "decimal", "skipfooter"]
)
def test_an_option_of_the_wrong_type_is_left_to_the_file(name, value, saved):
    assert cells(saved("a,b\n1,2\n"), **{name: value}) == {"a": [1], "b": [2]}
