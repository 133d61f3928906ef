import json

import pytest

LOST = """
    from sklearn.svm import SVC

    def refit(rows, labels):
        SVC().fit(rows, labels)
"""
ACCEPT = "  # leakcheck: ignore[not-checked]"
WRITE = "check", "--strict", "--write-baseline", "known.json"


def accepted(result):
    return [(skip.kind, by) for skip, by in result.accepted]


@pytest.mark.parametrize("files", [{}, {"plot.py": "print(1)"}])
def test_a_strict_run_that_checked_nothing_fails(project, files):
    outcome = project.write(files).cli("check", "--strict")
    assert outcome.status == 2 and "nothing was checked" in outcome.err
    assert project.cli("check").status == project.cli("check", "--strict", "--hook").status == 0


def test_a_table_or_predictions_alone_are_something(project, orders):
    table = orders().drop(columns="refund")
    project.write({"t.csv": table, "p.csv": "y_true,y_pred\n" + "1,1\n0,0\n" * 50})
    assert project.cli("check", "t.csv", "--target", "late", "--strict").status == 0
    assert project.cli("metrics", "p.csv", "--strict").status == 0


def test_a_comment_accepts_a_listing_and_proves_nothing(project):
    assert project.write(LOST).check(strict=True).exit_status == 2
    project.edit("train.py", "fit(rows, labels)\n", f"fit(rows, labels){ACCEPT}\n")
    result = project.check(strict=True)
    assert (result.exit_status, result.skipped, accepted(result)) == (0, [], [("model", "comment")])
    assert (result.models[0].followed, result.verified, result.findings) == (False, [], [])


def test_a_comment_accepts_only_its_own_statement_and_hides_no_finding(project, early_scaling):
    project.write({"a.py": early_scaling.replace("transform(X)", f"transform(X){ACCEPT}")})
    result = project.write(LOST.replace("import SVC", f"import SVC{ACCEPT}")).check()
    assert [finding.rule for finding in result.findings] == ["fit-before-split"]
    assert (len(result.skipped), result.accepted) == (1, [])


def test_a_comment_accepts_a_broken_cell(project, early_scaling):
    result = project.write({"a.ipynb": [early_scaling, f"x = = 1{ACCEPT}"]}).check()
    assert (result.skipped, accepted(result)) == ([], [("code", "comment")])


def test_a_baseline_accepts_listings_and_shows_a_new_one(shop):
    shop.write({"lost.py": LOST})
    (shop.root / "data/train.csv").unlink()
    assert shop.cli(*WRITE).status == 0
    stored = json.loads((shop.root / "known.json").read_text())["skipped"]
    assert {key for entry in stored for key in entry} == {"kind", "path", "code"}
    shop.edit("lost.py", "def refit", "\n\ndef renamed")
    result = shop.check(strict=True, baseline="known.json")
    assert (result.exit_status, result.skipped) == (0, [])
    assert set(accepted(result)) == {("data", "baseline"), ("model", "baseline")}
    shop.write({"lost.py": LOST + LOST.replace("refit", "again")})
    result = shop.check(strict=True, baseline="known.json")
    assert (result.exit_status, len(result.skipped)) == (2, 1)


def test_an_unreadable_file_cannot_be_accepted(shop):
    shop.write({"broken.ipynb": b"{"})
    assert shop.cli(*WRITE).status == 2 and not (shop.root / "known.json").exists()
    assert shop.cli("check", "--write-baseline", "known.json").status == 0
    result = shop.check(strict=True, baseline="known.json")
    assert (result.exit_status, result.accepted) == (2, [])
