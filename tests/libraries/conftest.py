import re
import textwrap

import pytest

from leakcheck.facts.rows import Side
from leakcheck.flow.program import trace_groups
from leakcheck.flow.running.own_calls import OwnCalls
from leakcheck.flow.running.run import Meaning
from leakcheck.flow.state.drafts import UnknownStep
from leakcheck.flow.state.strings import display_text
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import CONSTANTS, Bundle, LibraryObject, Map, Seq, Unknown
from leakcheck.flow.traced_groups import whole_facts
from leakcheck.libraries.loading import load
from leakcheck.project.workspace import Workspace

MARKER = re.compile(r" +# expect: .*")
HEADER = [("a", "float"), ("b", "text"), ("y", "int")]  # of d.csv
PREAMBLE = """\
import numpy as np, pandas as pd, probe, sklearn
d = pd.read_csv("d.csv")
X, y = d[["a", "b"]], d.y
Xa, Xb, ya, yb = sklearn.model_selection.train_test_split(X, y, random_state=0)
fitted = sklearn.linear_model.Ridge().fit(Xa, ya)
guess = fitted.predict(Xb)
"""


@pytest.fixture
def clean(expect):
    """Check scripts that raise nothing, and whose models are all followed to a held-out score."""

    def run(files):
        result = expect(files)
        # A helper of the shared preamble that a script does not call has no data.
        models = [
            fit.model for fit in result.models if "caller" not in (fit.model.unfollowed or "")
        ]
        assert models
        assert [model.place.line for model in models if not model.held_out] == []

    return run


@pytest.fixture
def twins(expect, clean):
    """`twins(files, old, new, ...)`: the scripts are faulty, and clean after these replacements."""

    def run(files, *edits):
        files = {"train.py": files} if isinstance(files, str) else files
        files = {name: textwrap.dedent(text) for name, text in files.items()}
        assert expect(files).findings
        files = {name: MARKER.sub("", text) for name, text in files.items()}
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert any(old in text for text in files.values())
            files = {name: text.replace(old, new) for name, text in files.items()}
        clean(files)

    return run


def described(value):
    """A value in a few words.

    A table is its kind, its columns and, after `|`, what happened to its rows. A column is its
    name, `_` without one or `*` for the unlisted ones. It is followed by `?` if it may be absent,
    `<` or `>` if it looks back or ahead, `^` if it is predicted, and its steps. `?` alone is an
    unknown value. `+name` is a step that learns, `!` the mark of what is not known, and `=name`
    a score.
    """
    if isinstance(value, Table):
        columns = [_column(column, column is value.rest) for column in value.every]
        sources = [source.name for source in value.rows.sources if source.name != "d.csv"]
        events = [_event(event) for part in value.rows.parts for event in part.history]
        rows = ["|", *sources, *events] if sources or events else []
        return " ".join([value.kind, *columns, *rows])
    if isinstance(value, Unknown):
        scores = dict.fromkeys(f"={scored.score.metric}" for scored in value.scores)
        return "?" + _steps(value.steps) + "".join(scores) + " chosen" * bool(value.choices)
    if isinstance(value, Seq):
        return "[" + ", ".join([*map(described, value.items), *["..."] * value.open]) + "]"
    if isinstance(value, Map):
        items = [f"{described(key)}: {described(item)}" for key, item in value.items.items()]
        return "{" + ", ".join([*items, *["..."] * value.open]) + "}"
    if isinstance(value, Bundle):
        return f"dataset {described(value.item)}"
    if isinstance(value, LibraryObject):
        return value.kind + " trained" * bool(value.model)
    if isinstance(value, str):
        return repr(display_text(str(value)))
    return repr(value) if isinstance(value, CONSTANTS) else type(value).__name__


def _column(column, is_rest):
    signs = {"?": not column.sure, "<": column.past, ">": column.future, "^": column.predictions}
    steps = "" if column.predictions else _steps(column.steps)
    return ("*" if is_rest else column.name or "_") + "".join(filter(signs.get, signs)) + steps


def _steps(steps):
    marked = any(isinstance(step, UnknownStep) for step in steps)
    return "".join(f"+{step.call.short_name}" for step in steps if step.learns) + "!" * marked


def _event(event):
    return f"side{event.index}" if isinstance(event, Side) else type(event).__name__.lower()


class Probed:
    """What a script passed to `probe.see`, in words and as values, and the facts that it left."""

    def __init__(self, folder, source):
        self.words, self.values = [], []
        script = folder / "train.py"
        script.write_text(PREAMBLE + source, encoding="utf-8")
        calls = OwnCalls({"probe.see": Meaning(self._see)})
        groups = trace_groups([script], Workspace(folder), self._header, calls=calls)
        self.facts = whole_facts(groups, [script])
        assert not [skip.reason for skip in self.facts.skipped if skip.unreadable]

    def _see(self, site):
        self.run = site.run
        self.words += map(described, site.args)
        self.values += site.args

    @staticmethod
    def _header(path, options):
        return HEADER if path.name == "d.csv" else None


@pytest.fixture(scope="session")
def probed(tmp_path_factory):
    """`probed(source)` traces a script after `PREAMBLE`."""
    folder = tmp_path_factory.mktemp("probed").resolve()
    files = {
        "d.csv": "a,b,y\n1.5,k,0\n",
        "parts/one.csv": "a\n1\n",
        "settings.json": '{"rate": 2}',
        "config.yaml": "rate: 2\n",
        "settings.ini": "[data]\nlabel = y\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    load()
    return lambda source: Probed(folder, source)
