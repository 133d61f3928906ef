import re

import pytest

from leakcheck.core.places import Place, Skipped
from leakcheck.output import text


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


def test_a_model_that_is_not_followed_shows_where_its_trail_was_lost(check):
    result = check("""
        from sklearn.svm import SVC

        def train(X, y):
            return SVC().fit(X, y)
    """)
    reason = result.models[0].model.unfollowed
    result.skipped = [
        Skipped("model", Place(result.root / name, 3), f"the model was not followed: {reason}")
        for name in ("other.py", "train.py")
    ]
    out = text.render(result, verbose=True)
    assert "model train.py:4: SVC, not followed" in out
    assert (rows(out)["lost"], rows(out)["verified"]) == (f"at train.py:3: {reason}", "no rule")
