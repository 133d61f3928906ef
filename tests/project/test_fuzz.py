"""Damaged input gives a result or a named cause, never a crash. FUZZ_ROUNDS makes it longer."""

import contextlib
import json
import os
import random
from pathlib import Path

import pytest

from leakcheck.core.errors import InputError
from leakcheck.project.code import Cell
from leakcheck.project.documents import read_document
from leakcheck.project.notebook_outputs import shown_counts, shown_table
from leakcheck.project.notebooks import lines_in_file, read_notebook
from leakcheck.project.scripts import read_script

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
PIECES = [
    *"\n\n\n \t\r\0\\'\"()[]{}#%!?`:;,=<>|.-019é\xa0",
    *("'''", "f'", "...", "   ", "print ", "%%time\n", "%run ", "# %%\n", "</tr>", "<th>", "../"),
]
SOURCES = [
    "%%time\nfor i in a:\n    %time x = f(i,\n  2)\n    y = !ls\nz?",
    "%%writefile job.py\nprint 'a', `b`, 01L\ntry: pass\nexcept A, e: print >>f, f'{a['b']:>{c}}'",
    '%run "../01 a.ipynb"\nget_ipython().run_cell_magic("time", "", "a = 1")\nclass A[T]: pass',
    "import marimo\napp = marimo.App()\n@app.cell\ndef _(a):\n    b = a\n    return (b,)",
    "# Commented out IPython magic to ensure Python compatibility.\n# %%time\n# a = 1\n# %%\nb",
]
OUTPUTS = [
    "   a    b  \\\nid         \n0  1  2.5   \n1  3  NaN   \n\n   c\nid  \n0  x\n1  y",
    "late\n0    8\n1    2\nName: count, dtype: int64\na     int64\nb    object\ndtype: object",
    "Data columns (total 1 columns):\n #   Column\n---\n 0   a  9 non-null  int64\ndtypes:",
    "Index(['a', ..., 'b'])\nCounter({0: 8, 'x': 2})\n(array([0, 1]), array([8, 2]))",
    "+-+-----+\n|a|count|\n+-+-----+\n|1|    2|\n+-+-----+\nroot\n |-- a: long (nullable",
    "<table><thead><tr><th></th><th>count</th></tr><tr><th>a</th><th></th></tr></thead>"
    "<tr><th>0</th><td>8</td></tr></table>",
]
COUNTING = "df.columns df.dtypes df.isna().sum() value_counts Counter groupby('a').count() "
JUNK = [None, 1, True, "x", "\ud800", [], [1, None], {}, {"a": []}, [[]]]


def damaged(text, rng):
    for _ in range(rng.randrange(4)):
        start = rng.randrange(len(text) + 1)
        piece = rng.choice([*PIECES, "", text[rng.randrange(len(text) + 1) :][:30]])
        text = text[:start] + piece + text[start + rng.choice([0, 0, 1, 2, 15]) :]
    return text


def misshapen(value, rng):
    if rng.random() < 0.03:
        return rng.choice(JUNK)
    if isinstance(value, dict):
        return {key: misshapen(item, rng) for key, item in value.items()}
    return [misshapen(item, rng) for item in value] if isinstance(value, list) else value


@pytest.fixture
def rng():
    return random.Random(ROUNDS)


def test_scripts_keep_their_lines(rng):
    for _ in range(ROUNDS):
        with contextlib.suppress(InputError):
            (cell,) = read_script(Path("t.py"), damaged(rng.choice(SOURCES), rng).encode()).cells
            assert all(node.lineno <= len(cell.lines) for node in cell.tree.body)


def test_every_lost_cell_is_reported(rng, tmp_path):
    for _ in range(ROUNDS):
        output = {"output_type": "stream", "text": ["a\r", "b"], "data": {"text/html": OUTPUTS[-1]}}
        sources = [damaged(source, rng).splitlines(True) for source in rng.sample(SOURCES, 2)]
        cells = [{"cell_type": "code", "source": text, "outputs": [output]} for text in sources]
        notebook = {"cells": cells, "metadata": {"kernelspec": {"language": "python"}}}
        text = json.dumps(misshapen(notebook, rng), indent=1)
        data = (damaged(text, rng) if rng.random() < 0.2 else text).encode()
        with contextlib.suppress(InputError):
            code = read_notebook(tmp_path / "n.ipynb", data)
            broken = {cell.number for cell in code.cells if cell.tree is None}
            assert broken == {skip.place.cell for skip in code.skipped} - {None}
            assert all(lines for lines in lines_in_file(data, code.cells).values())


def test_shown_shares_sum_to_one(rng):
    for _ in range(ROUNDS * 3):
        text = damaged(rng.choice(OUTPUTS), rng)
        source = COUNTING + rng.choice(["return_counts", "bincount"])
        cell = Cell(1, source, None, text, text if "<table" in text else "")
        table = shown_table(cell)
        assert table is None or table.columns
        for counts in shown_counts(cell):
            assert sum(counts.shares.values()) == pytest.approx(1)


def test_documents_and_paths_stay_in_bounds(rng, workspace, project):
    found = workspace(["repo/data/a.csv", "repo/src/m.py", "outside.csv"], root="repo")
    texts = {".yaml": "a: &a {b: !!int 1, c: 2024-01-01}\nd: [*a]", ".toml": "[a]\nb = [1, 'x']"}
    texts |= {".ini": "[a]\nb = 1\n  2", ".json": '{"a": [1e5, "x"]}'}
    near = project.root / "repo/src/t.py"
    for _ in range(ROUNDS):
        ending = rng.choice(list(texts))
        path = project.root / f"settings{ending}"
        path.write_text(damaged(texts[ending], rng), encoding="utf-8")
        read_document(path)
        paths = ["../data/a.csv", "../../outside.csv", "C:\\data\\a.csv", "https://x/a%20.csv"]
        located = found.locate(damaged(rng.choice(paths), rng), near)
        assert located is None or located.path.is_relative_to(found.root)
        module = found.module(damaged("src.m", rng), near, rng.randrange(4))
        assert module is None or module.is_relative_to(found.root)
