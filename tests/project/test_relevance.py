"""In a large project, only the code that can lead to a model is followed."""

from pathlib import Path

import pytest

from leakcheck.flow.running import handlers
from leakcheck.flow.running.skimming import FRUITLESS
from leakcheck.libraries.loading import FOLDER, load
from leakcheck.project import kept_sketches, relevance
from leakcheck.project.deeds import Deed, deeds_of_library, deeds_of_name
from leakcheck.project.module_sketches import sketch_of

CASES = Path(__file__).parents[2] / "benchmarks"
FILLER = {
    f"kit/part_{number}.py": "import numpy as np\ndef double(x):\n    return np.abs(x) * 2"
    for number in range(relevance.MAX_UNSIFTED_FILES + 1)
}
FIT = "import acme\ndef go(X, y):\n    return acme.Forest().fit(X, y)"
READ = "import pandas as pd\ndef get():\n    return pd.read_csv('a.csv')"


@pytest.mark.parametrize(
    "text",
    [
        FIT,
        READ,
        "import numpy\ndef go(model, X):\n    return getattr(model, 'predict')(X)",
        "import numpy\ndef go(pool, model, X, y):\n    pool.submit(model.fit, X, y)",
        "import numpy\ndef go(X, y, w):\n    return w - X.T @ (X @ w - y)",
        "from numpy.linalg import lstsq as solve\ndef go(X, y):\n    return solve(X, y)",
        "def go(a, b):\n    from sklearn.metrics import f1_score\n    return f1_score(a, b)",
        "from sklearn.metrics import *\ndef go(a, b):\n    return f1_score(a, b)",
        "import numpy as np\nclass Stage:\n    def go(self):\n        np.save('b', np.load('a'))",
        "import numpy\ntry:\n    def go(m, X):\n        m.fit(X)\nexcept ImportError:\n    pass",
        "import numpy, importlib\nimportlib.import_module(name).main()",
        "import numpy\ndef broken(:",
        "import numpy\nget_ipython().run_cell_magic('time', '', 'model.fit(X, y)')",
        "import numpy\ndef test_score(model, X):\n    assert model.score(X)",
    ],
)
def test_code_that_may_train_score_or_prepare_is_an_entry(text, workspace, names):
    assert names(workspace(FILLER | {"kit/work.py": text}).entries) == ["kit/work.py"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.py", 'import numpy\ndef go():\n    """As in `model.fit(X, y)`."""'),
        ("typed.py", "from sklearn.base import Estimator\ndef go(model: Estimator):\n    return 1"),
        ("files.py", "import kit.part_0\ndef go(path):\n    return open(path).read()"),
        ("test_a.py", "import sklearn\ndef test_a(m):\n    assert m.fit([[1]], [1])"),
        ("test_b.py", "def toy(m):\n    return m.fit([[1]])\ndef test_b(m):\n    assert toy(m)"),
    ],
)
def test_other_code_is_not(name, text, workspace):
    assert not workspace(FILLER | {name: text}).entries


@pytest.mark.parametrize(
    "text",
    [
        "from kit.reading import get\ndef go():\n    return get()",
        "from .reading import get as fetch\ndef go():\n    return fetch()",
        "from kit.reading import *\ndef go():\n    return get()",
        "import kit.reading\ndef go():\n    return kit.reading.get()",
        "import kit\ndef go():\n    return kit.get()",
        "from kit import get\ndef go():\n    return get()",
        "def go():\n    from . import reading\n    return reading.get()",
        "from kit import READERS\ndef go():\n    return READERS['a']()",
    ],
)
def test_a_caller_of_such_code_is_an_entry(text, workspace, names):
    package = "from .reading import get\nREADERS = {}\nREADERS['a'] = get"
    files = {"kit/__init__.py": package, "kit/reading.py": READ, "kit/work.py": text}
    assert "kit/work.py" in names(workspace(FILLER | files).entries)


@pytest.mark.parametrize(
    "value", ["1", '"""\ntext\n"""', "[\n1]", "1 + \\\n1", "1\n\n# a\n    pass"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_top_level_between_tests_is_read(value, ending):
    test = f"def test_a(\n    m,\n):\n    assert m.fit(1) == {value}\n"
    text = f"import numpy\n{test}model.predict(X)\n{test}".replace("\n", ending)
    sketch = sketch_of(Path("test_a.py"), text.encode(), ())
    assert sketch.helpers == ["test_a", "test_a"]
    assert [calls for *_, calls in sketch.statements] == [[], [("model", Deed.LEARNS)]]


def test_a_script_reaches_what_its_imports_register(workspace, names):
    files = {
        "registry.py": "ALL = {}\ndef add(job):\n    ALL[job.__name__] = job",
        "jobs.py": "import registry\n" + FIT.replace("def", "@registry.add\ndef"),
        "main.py": "import jobs, registry\nregistry.ALL['go'](1, 2)",
    }
    assert names(workspace(FILLER | files).entries) == ["jobs.py", "main.py"]


def test_a_declared_call_counts(workspace, names):
    files = FILLER | {"work.py": "import numpy, acme\ndef go():\n    acme.teach(acme.rows())"}
    assert not workspace(files).entries
    assert names(workspace(files, declared=["acme.teach"]).entries) == ["work.py"]


def test_only_the_functions_that_can_lead_to_a_model_are_entry_points(workspace, project):
    found = workspace(FILLER | {"work.py": f"{FIT}\ndef name():\n    return 'a'"})
    assert found.idle(project.root / "work.py") - {"<top level>"} == {"name"}


def test_a_stage_that_only_writes_a_table_is_followed(expect):
    files = {
        "kit/storing.py": """
            import pickle
            def take(path):
                return pickle.load(open(path, "rb"))
            def put(rows, path):
                pickle.dump(rows, open(path, "wb"))
            """,
        "kit/filling.py": """
            import pandas as pd
            def filled(rows):
                rows = pd.DataFrame(rows)
                return rows.fillna(rows.mean())  # expect: fit-before-split
            """,
        "prepare.py": """
            from kit import filling, storing
            storing.put(filling.filled(storing.take("raw.pkl")), "clean.pkl")
            """,
        "train.py": """
            import pandas as pd
            from sklearn.linear_model import Ridge
            from sklearn.model_selection import train_test_split
            train, test = train_test_split(pd.read_pickle("clean.pkl"), random_state=0)
            Ridge().fit(train[["a"]], train.y).score(test[["a"]], test.y)
            """,
    }
    expect(FILLER | files)


def test_each_library_and_each_call_that_moves_data_is_known():
    load()
    for file in FOLDER.glob("*.toml"):
        assert Deed.HANDLES_TABLES in deeds_of_library(file.stem), file.stem
    for package in sorted({*handlers.FUNCTIONS, *handlers.UNREAD}):
        for name, meaning in handlers.functions_of(package).items():
            if meaning.declaration.role.startswith(("reads-", "loads", "saves", "fetches")):
                last = name.rpartition(".")[2]
                deeds = deeds_of_library(package) + deeds_of_name(last) + deeds_of_name(f"{last}(")
                assert Deed.MOVES_FILES in deeds, f"{package}.{name}"


@pytest.mark.parametrize(
    "folder", sorted(CASES.glob("cases-frameworks/*/faulty")), ids=lambda path: path.parent.name
)
def test_sifting_changes_no_result(folder, project, monkeypatch):
    def outcome():
        result = project.check(folder, no_cache=True)
        return [finding.fingerprint for finding in result.findings], result.skipped

    whole = outcome()
    monkeypatch.setattr(relevance.Relevance, "_has_many_plain_files", lambda *_: True)
    assert outcome() == whole


def test_a_later_run_parses_only_the_changed_file_to_sift(project, monkeypatch):
    project.write(FILLER | {"work.py": "import numpy"})
    assert not project.check().models
    parsed = []

    def noting(path, *given):
        parsed.append(path.name)
        return sketch_of(path, *given)

    monkeypatch.setattr(kept_sketches, "sketch_of", noting)
    monkeypatch.setattr(kept_sketches, "_IN_MEMORY", {})
    assert project.write({"work.py": f"import numpy\n{FIT}"}).check().models
    assert parsed == ["work.py"]


PLAIN = dict.fromkeys(FILLER, "def double(x):\n    return x * 2")
RECORDS = """
import csv
def allowed(marker):
    return [row for row in csv.reader(open('RECORD')) if marker.evaluate(row)]
"""


def test_a_project_without_numbers_or_training_has_no_entry(workspace):
    assert not workspace(PLAIN | {"records.py": RECORDS}).entries


@pytest.mark.parametrize(
    "text",
    ["import numpy", "import statsmodels", FIT, "def go(X, w):\n    return predict(X @ w)"],
)
def test_any_sign_of_either_brings_its_entries_back(text, workspace, names):
    files = PLAIN | {"records.py": RECORDS, "other.py": text}
    assert "records.py" in names(workspace(files).entries)


def test_a_function_that_runs_a_text_is_an_entry_and_its_callers_are_not(workspace, names):
    files = {
        "kit/making.py": "import numpy\ndef make(text):\n    exec(text, vars(numpy))",
        "kit/using.py": "from kit.making import make\ndef go():\n    make('a = 1')",
    }
    assert names(workspace(FILLER | files).entries) == ["kit/making.py"]


LONG_WORK = """
import os
import numpy as np
import pandas as pd
{imports}
def step(value):
    return np.abs(value)
def go():
    data = {data}
    for first in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
        for second in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
{body}
    return data
"""


def long_work(data, imports="", lines=70):
    body = f"            value = {' + '.join(['step(1)'] * lines)}"
    return {"work.py": LONG_WORK.format(data=data, imports=imports, body=body)}


def test_long_work_that_shows_no_model_is_given_up_and_listed(project):
    files = long_work("pd.read_csv('a.csv')")
    assert not any(FRUITLESS in skip.reason for skip in project.write(files).check().skipped)
    assert any(FRUITLESS in skip.reason for skip in project.write(FILLER).check().skipped)


@pytest.mark.parametrize(("imports", "is_followed"), [("", False), ("import torch", True)])
def test_a_folder_listing_is_data_only_for_code_with_an_ml_library(imports, is_followed, project):
    data = "sorted(name for name in os.listdir('in'))" + "; torch.ones(1)" * is_followed
    result = project.write(FILLER | long_work(data, imports)).check()
    assert any(FRUITLESS in skip.reason for skip in result.skipped) is is_followed


def test_a_caller_that_is_left_out_leaves_no_pass(project):
    files = {
        "registry.py": "ALL = {}\ndef add(job):\n    ALL[job.__name__] = job\n    return job",
        "jobs.py": """
            import pandas as pd, registry
            from sklearn.linear_model import Ridge
            from sklearn.model_selection import train_test_split
            @registry.add
            def job(alpha):
                a, b = train_test_split(pd.read_csv("t.csv"), random_state=0)
                return Ridge(alpha=alpha).fit(a[["x"]], a.y).score(b[["x"]], b.y)
            """,
        "tune.py": """
            import jobs, registry
            def main():
                best, chosen = 0, None
                for alpha in [1, 2, 3]:
                    if (score := registry.ALL["job"](alpha)) > best:
                        best, chosen = score, alpha
                print(registry.ALL["job"](chosen))
            """,
    }
    assert [each.rule for each in project.write(files).check().findings] == ["tuned-on-test"]
    listed = project.write(FILLER).check().skipped
    assert any(skip.kind == "model" and "its score goes" in skip.reason for skip in listed)


def test_nor_does_one_that_finds_the_score_on_an_object(project):
    job = """
        import pandas as pd
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import train_test_split
        class Job:
            def run(self, alpha):
                a, b = train_test_split(pd.read_csv("t.csv"), random_state=0)
                self.result = Ridge(alpha=alpha).fit(a[["x"]], a.y).score(b[["x"]], b.y)
        """
    listed = project.write(FILLER | {"jobs.py": job}).check().skipped
    assert any(skip.kind == "model" and "its score goes" in skip.reason for skip in listed)
