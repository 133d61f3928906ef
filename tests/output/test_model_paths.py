import re

import pytest


def rows(out):
    (block,) = [block for block in out.split("\n\n") if block.startswith("model ")]
    return dict(re.findall(r"(?m)^  (.+?)  +(.*)", block))


@pytest.mark.parametrize("command", ["check", "audit"])
def test_verbose_shows_the_path_its_fault_and_what_is_verified(project, early_scaling, command):
    assert "model train.py" not in project.write(early_scaling).cli(command).out
    path = rows(project.cli(command, "--verbose").out)
    assert list(path) == ["read", "prepare", "hold out", "fit", "score", "verified"]
    assert path["prepare"].endswith(" at train.py:8 <- fit-before-split")
    assert path["hold out"] == "train_test_split at train.py:9"
    assert "no-holdout" in path["verified"] and "fit-before-split" not in path["verified"]


def test_a_suppressed_fault_is_not_verified(project, early_scaling):
    script = early_scaling.replace("form(X)", "form(X)  # leakcheck: ignore[fit-before-split]")
    path = rows(project.write(script).cli("check", "-v").out)
    assert path["suppressed"] == "fit-before-split" and "fit-before-split" not in path["verified"]


def test_a_model_that_is_not_followed_shows_where_its_trail_was_lost(project, early_scaling):
    script = "import acme\n" + early_scaling.replace("StandardScaler().fit_transform", "acme.tidy")
    out = project.write(script).cli("check", "-v").out
    assert "model train.py:11: LogisticRegression predicts `target`, not followed" in out
    assert rows(out)["lost"].startswith("at train.py:9: `acme.tidy` is not known; declare it")
    assert rows(out)["verified"] == "no rule"
    [listing] = project.cli("check", "--format", "json").json["skipped"]
    assert (listing["kind"], listing["line"]) == ("model", 9)
    assert listing["reason"].startswith("the model on line 11 was not followed")
