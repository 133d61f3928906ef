"""A proposal is offered only if the code with it, analysed again, is better and hides nothing."""

import numpy as np
import pandas as pd
import pytest

from leakcheck.core.edits import Fix, Rewrite
from leakcheck.engine import commands
from leakcheck.engine.fixing import Fixer
from leakcheck.engine.intake import read_project
from leakcheck.engine.pipeline import conclude
from leakcheck.rulebook.registry import all_rules

SCALED = "X = StandardScaler().fit_transform(X)"


def first_fix(**options):
    [job] = commands._jobs("check", ["."], commands.Options(**options), None)
    return Fixer(job).fix(conclude(job, read_project(job)).result.findings[0])


def test_a_fix_gives_its_edits_and_writes_nothing(project, early_scaling):
    source = early_scaling.replace(", random_state=0", "")
    project.write(source)
    fix = first_fix(select=["unseeded-split"])
    [(place, text)] = fix.edits
    assert (place.line, place.column, place.end_column, text) == (9, 56, 56, ", random_state=0")
    assert (project.root / "train.py").read_text() == source


@pytest.mark.parametrize(
    ("changes", "is_offered"),
    [
        pytest.param({SCALED: "pass"}, True, id="the fault is gone"),
        pytest.param({"random_state=0": "random_state=1"}, False, id="it stays"),
        pytest.param({SCALED: "X = acme.scale(X)"}, False, id="the model is lost"),
        pytest.param(
            {SCALED: "", "print(f1_score(y_test, model.predict(X_test),": "print(dict("},
            False,
            id="the score is lost",
        ),
        pytest.param({SCALED: "", "X_train, y_train)": "*(X, y))"}, False, id="another appears"),
        pytest.param({SCALED: "", "# kept\n": ""}, False, id="a comment is lost"),
        pytest.param({SCALED: "print 1"}, False, id="the syntax breaks"),
        pytest.param(
            {SCALED: "", "fit(X_train": "fit(StandardScaler().fit_transform(X_train)"},
            False,
            id="the sides are prepared differently",
        ),
    ],
)
def test_a_proposal_is_checked(project, early_scaling, monkeypatch, changes, is_offered):
    old = new = f"# kept\nimport acme\n{early_scaling}"
    project.write(old)
    for text, other in changes.items():
        new = new.replace(text, other)
    proposal = Fix("Try it", (Rewrite(project.root / "train.py", None, old, new),))
    rule = all_rules()["fit-before-split"]._replace(fixes=lambda: [lambda *_: iter([proposal])])
    monkeypatch.setitem(all_rules(), rule.name, rule)
    assert first_fix() == (proposal if is_offered else None)


def test_one_bad_proposal_among_many_costs_few_analyses(project, early_scaling, monkeypatch):
    project.write({f"train_{number}.py": early_scaling for number in range(16)})

    def propose(finding, _):
        path = finding.place.path
        new = "X = acme.scale(X)" if path.stem == "train_5" else "pass"
        yield Fix(
            "Try it", (Rewrite(path, None, early_scaling, early_scaling.replace(SCALED, new)),)
        )

    rule = all_rules()["fit-before-split"]._replace(fixes=lambda: [propose])
    monkeypatch.setitem(all_rules(), rule.name, rule)
    tries, tried = [], Fixer._tried
    monkeypatch.setattr(Fixer, "_tried", lambda *args: tries.append(args) or tried(*args))
    findings = project.cli("check", "--format", "json").json["findings"]
    assert [each["path"] for each in findings if not each["fix"]] == ["train_5.py"]
    assert len(tries) == 3


def test_a_group_that_is_the_prefix_of_a_name_gets_no_fix(project):
    """Each whole name would be a group of its own, so the fix would only seem to work."""
    random = np.random.default_rng(0)
    patients = np.repeat(np.arange(40), 10)
    takes = pd.DataFrame({"name": [f"S{n // 10:02}_take{n % 10}" for n in range(400)]})
    takes["pitch"] = random.normal(size=40)[patients] + random.normal(0, 0.02, 400)
    takes["ill"] = random.integers(2, size=40)[patients]
    script = """
        import pandas as pd
        from sklearn.model_selection import KFold, cross_val_score
        from sklearn.svm import SVC

        takes = pd.read_csv("takes.csv")
        folds = KFold(5, shuffle=True, random_state=0)
        print(cross_val_score(SVC(), takes[["pitch"]], takes["ill"], cv=folds))
    """
    project.write({"takes.csv": takes, "train.py": script})
    [finding] = project.cli("check", "--format", "json").json["findings"]
    assert "prefix of `name`" in finding["message"]
    assert finding["fix"] is None
