import ast
import json

import pytest

from leakcheck.core.places import Place


@pytest.fixture
def read(workspace, project):
    """The file's statements as (line, text), and the workspace."""

    def run(name, content):
        found = workspace({name: content})
        code = found.code(project.root / name)
        trees = [cell.tree for cell in code.cells if cell.tree] if code else []
        return [(n.lineno, ast.unparse(n)) for tree in trees for n in tree.body], found

    return run


@pytest.mark.parametrize(
    "data",
    [
        "# é\nx = 'é'\n".encode("utf-8-sig"),
        "# é\r\nx = 'é'\r\n".encode(),
        "# é\rx = 'é'".encode(),
        "# coding: latin-1\nx = 'é'\n".encode("latin-1"),
        "#\f\u2028\nx = 'é'\n".encode(),
    ],
)
def test_scripts_as_people_save_them(data, read, project):
    statements, found = read("t.py", data)
    assert statements == [(2, "x = 'é'")]
    assert found.source_line(Place(project.root / "t.py", 2)) == "x = 'é'"


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("t.py", b"x = 1\ny = = 2", "syntax error: invalid syntax (line 2)"),
        ("t.py", "x = 'é'".encode("cp1252"), "save it as UTF-8"),
        ("t.py", "x = 1".encode("utf-16"), "save it as UTF-8"),
        ("t.py", b"#" * 5_000_001, "larger than the limit of 5 MB"),
        ("n.ipynb", b"version https://git-lfs.github.com/spec/v1\noid", "Git LFS pointer"),
        ("n.ipynb", b"", "empty"),
        ("n.ipynb", b'{"cells": [', "not valid JSON"),
        ("n.ipynb", b'{\n<<<<<<< HEAD\n"cells": []}', "merge conflict"),
        ("n.ipynb", b"[1]", "not a notebook"),
        ("n.ipynb", b"[" * 200_000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_an_unreadable_file_names_the_cause(name, data, reason, read):
    statements, found = read(name, data)
    (skip,) = found.skipped
    assert reason in skip.reason
    assert skip.unreadable
    assert not statements


def test_a_broken_cell_costs_that_cell_alone(read):
    cells = [{"cell_type": "markdown", "source": "# Title"}, "a = 1", "!ls\nb = (", "c = 3"]
    statements, found = read("n.ipynb", cells)
    assert statements == [(1, "a = 1"), (1, "c = 3")]
    assert [(s.place.cell, s.place.line, s.unreadable) for s in found.skipped] == [(3, 2, False)]


def test_cell_magics(read):
    cells = [
        "%%bash\nx=1",
        "%sql\nselect 1",
        "# title\n%%capture out\na = 1",
        "%%writefile a.txt\n?",
    ]
    statements, found = read("n.ipynb", [*cells, "%%writefile job.py\nb = 2"])
    assert statements == [(3, "a = 1"), (1, "def job_py():\n    b = 2")]
    assert not found.skipped


def test_a_written_script_that_exists_is_read_from_its_file_alone(read, project):
    project.write({"job.py": "b = 2"})
    assert read("n.ipynb", ["%%writefile job.py\nb = 2"])[0] == []


def test_other_kernels_are_named(read):
    cell = {"cell_type": "code", "source": "x <- 1"}
    notebook = {"cells": [cell], "metadata": {"kernelspec": {"language": "R"}}}
    statements, found = read("n.ipynb", json.dumps(notebook))
    assert (statements, [s.reason for s in found.skipped]) == (
        [],
        ["the notebook is in R, not Python"],
    )


def test_nbformat_3(read, project):
    outputs = [{"output_type": "pyout", "text": ["0.9"], "html": ["<table></table>"]}]
    cell = {"cell_type": "code", "input": ["print x"], "prompt_number": 4, "outputs": outputs}
    notebook = {"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "heading"}, cell]}]}
    statements, found = read("n.ipynb", json.dumps(notebook))
    (cell,) = found.code(project.root / "n.ipynb").cells
    assert statements == [(1, "print(x)")]
    assert (cell.number, cell.execution_count, cell.output) == (2, 4, "0.9")
    assert cell.html == "<table></table>"


def test_stored_output_is_what_the_screen_showed(read, project):
    pieces = ["10%\r100%\r\n\x1b[1mAccuracy\x1b[0m: ", "0.9"]
    outputs = [{"output_type": "stream", "text": piece} for piece in pieces]
    outputs.append({"output_type": "execute_result", "data": {"text/plain": "7", "image/png": "A"}})
    _, found = read("n.ipynb", [{"cell_type": "code", "source": "", "outputs": outputs}])
    assert found.code(project.root / "n.ipynb").cells[0].output == "100%\nAccuracy: 0.9\n7"


@pytest.mark.parametrize("indent", [None, 1])
def test_a_cell_line_is_found_in_the_json(indent, read, project):
    decoy = {"cell_type": "markdown", "metadata": {"source": 1}, "source": ['"source": ["x"]']}
    cells = [decoy, *({"cell_type": "code", "source": ["a = 1\n", f"b = {n}"]} for n in (2, 3))]
    text = json.dumps({"cells": cells}, indent=indent)
    _, found = read("n.ipynb", text)
    place = Place(project.root / "n.ipynb", line=2, cell=3)
    assert found.source_line(place) == "b = 3"
    assert '"b = 3"' in text.split("\n")[found.file_line(place) - 1]


def test_jupytext(read):
    source = "# jupytext:\n# %%\n# %time a = f()\n# %% [markdown]\n# Text\n# %%\nb = 2\n"
    assert read("t.py", source)[0] == [(3, "pass"), (3, "a = f()"), (7, "b = 2")]


def test_a_broken_cell_of_a_script_costs_that_cell_alone(read):
    statements, found = read("t.py", "# %%\na = 1\n# %%\nb = (\n# %%\nc = 3\n")
    assert statements == [(2, "a = 1"), (6, "c = 3")]
    assert [(skip.place.line, skip.unreadable) for skip in found.skipped] == [(4, False)]


def test_exports_hide_no_timed_cell(read):
    colab = "# Commented out IPython magic to ensure Python compatibility.\n# %%time\n# a = 1\n\nb"
    assert read("colab.py", colab)[0] == [(3, "a = 1"), (5, "b")]
    nbconvert = "#\nget_ipython().run_cell_magic('time', '', 'a = 1\\nb = 2')"
    assert read("nbconvert.py", nbconvert)[0] == [(2, "a = 1"), (2, "b = 2")]


def test_a_marimo_cell_keeps_its_private_names(read):
    source = """
        import marimo
        app = marimo.App()
        @app.cell
        def _():
            _rows = 1
        @app.cell
        def _():
            _rows = 2
    """
    first, second = (text.split()[0] for _, text in read("app.py", source)[0][2:])
    assert first != second


def test_a_databricks_export_runs_other_notebooks(read):
    source = "# Databricks notebook source\n# MAGIC %run ./prepare\n"
    assert read("train.py", source)[0] == [(2, "from .prepare import *")]


def test_marimo_cells_run_in_dependency_order(read):
    source = """
        import marimo
        app = marimo.App()
        with app.setup:
            import pandas
        @app.cell(hide_code=True)
        def _(table):
            fit(table)
            return
        @app.cell
        def _():
            table = load()
            return (table,)
        @app.function
        def load(): pass
        app._unparsable_cell("x = (")
        if __name__ == "__main__":
            app.run()
    """
    statements, found = read("app.py", source)
    assert statements[2:] == [
        (4, "import pandas"),
        (14, "def load():\n    pass"),
        (11, "table = load()"),
        (7, "fit(table)"),
    ]
    assert [skip.place.line for skip in found.skipped] == [15]
