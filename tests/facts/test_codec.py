"""Facts survive a round trip through JSON, and the rules make the same of them."""

import shutil
from pathlib import Path

import pytest

from leakcheck.engine import intake
from leakcheck.facts.codec import from_json, to_json
from leakcheck.facts.records import Facts

ROOT = Path(__file__).parents[2]
PROJECTS = [*sorted(ROOT.glob("benchmarks/cases/*/*/")), *sorted(ROOT.glob("examples/*/"))]


@pytest.mark.parametrize("folder", PROJECTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_report_is_the_same_from_json(project, monkeypatch, folder):
    shutil.copytree(folder, project.root, dirs_exist_ok=True)
    direct = project.check(extend_select=["unseeded-split"])
    trace, documents = intake.trace, []

    def through_json(*arguments):
        documents.append(to_json(trace(*arguments)))
        return from_json(documents[-1])

    monkeypatch.setattr(intake, "trace", through_json)
    assert project.check(extend_select=["unseeded-split"]).to_dict() == direct.to_dict()
    assert documents


def test_identities_and_spans(check, early_scaling):
    [first], [second] = ([each.model for each in check(early_scaling).models] for _ in range(2))
    read = from_json(to_json(Facts([first]))).models[0]
    assert read.id == second.id == first.id != read.scores[0].id == second.scores[0].id
    line = early_scaling.splitlines()[read.place.line - 1]
    spans = [(name, line[place.column : place.end_column]) for name, place in read.arguments]
    assert spans == [(0, "X_train"), (1, "y_train")]
    assert read.held_out == list(read.scores)


def test_only_facts_are_written():
    with pytest.raises(TypeError, match="function is no fact"):
        to_json(Facts(sources=[lambda: None]))
