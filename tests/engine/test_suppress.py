import pytest

SCALING = "X = StandardScaler().fit_transform(X)"
FIT = "model.fit(X_train, y_train)"


def outcome(result):
    return [each.rule for each in result.findings], [each.by for each in result.suppressed]


@pytest.mark.parametrize(
    "statement",
    [
        f"{SCALING}  # leakcheck: ignore[fit-before-split]",
        f"{SCALING}  # noqa: N806  # leakcheck:ignore[ fit-before-split ] it is a demo",
        f"# leakcheck: ignore[fit-before-split]\n# since it is a demo\n{SCALING}",
        "X = StandardScaler().fit_transform(\n    X\n)  # leakcheck: ignore[fit-before-split]",
    ],
)
def test_a_comment_excuses_its_statement(check, early_scaling, statement):
    script = early_scaling.replace(SCALING, statement)
    assert outcome(check({"train.py": script, "train.ipynb": ["1", script]})) == (
        [],
        ["comment", "comment"],
    )


@pytest.mark.parametrize("tail", ["  # noqa", "; text = '# leakcheck: ignore[fit-before-split]'"])
def test_other_text_excuses_nothing(check, early_scaling, tail):
    assert outcome(check(early_scaling.replace(SCALING, SCALING + tail))) == (
        ["fit-before-split"],
        [],
    )


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore", "names no rule"),
        ("ignore[fit-befor-split]", "did you mean `fit-before-split`?"),
        ("ignore[no-holdout]", "`no-holdout` is not raised here"),
    ],
)
def test_a_comment_that_excuses_nothing_is_reported(check, early_scaling, comment, message):
    result = check(early_scaling.replace(SCALING, f"{SCALING}  # leakcheck: {comment}"))
    assert outcome(result) == (["fit-before-split", "unused-suppression"], [])
    assert message in result.findings[1].message


def test_a_comment_is_left_alone_while_its_rule_cannot_run(shop):
    shop.edit("train.py", FIT, f"{FIT}  # leakcheck: ignore[leaky-column: refund]")
    assert outcome(shop.check()) == (["unused-suppression"], [])
    assert shop.check(ignore=["leaky-column"]).findings == []
    (shop.root / "data/train.csv").unlink()
    assert shop.check().findings == []


def test_absent_data_does_not_hide_an_idle_comment_about_code(shop):
    (shop.root / "data/train.csv").unlink()
    shop.edit("features.py", "=DROPPED)", "=DROPPED)  # leakcheck: ignore[fit-before-split]")
    assert outcome(shop.check()) == (["unused-suppression"], [])


@pytest.mark.parametrize("by", ["comment", "allow"])
def test_excusing_one_column_still_shows_the_next(leaky_shop, orders, by):
    if by == "comment":
        leaky_shop.edit("train.py", FIT, f"{FIT}  # leakcheck: ignore[leaky-column: refund]")
    else:
        settings = "[[datasets]]\npath = 'data/train.csv'\nallow = ['refund']"
        leaky_shop.write({"leakcheck.toml": settings})
    assert outcome(leaky_shop.check()) == ([], [by])
    leaky_shop.write({"data/train.csv": orders().eval("rebate = refund * 2")})
    assert [finding.columns for finding in leaky_shop.check().findings] == [("rebate",)]


def test_one_comment_takes_several_columns_and_rules(leaky_shop, orders):
    leaky_shop.write({"data/train.csv": orders().assign(**{"fee [€]": orders()["refund"] * 2})})
    comment = "# leakcheck: ignore[leaky-column: refund, fee [€], no-holdout]"
    leaky_shop.edit("train.py", FIT, f"{FIT}  {comment}")
    (finding,) = leaky_shop.check().findings
    assert finding.message == "`no-holdout` is not raised here"


def test_allow_holds_for_its_own_table_only(leaky_shop, orders):
    settings = "[[datasets]]\npath = 'other.csv'\ntarget = 'late'\nallow = ['refund']"
    leaky_shop.write({"leakcheck.toml": settings, "other.csv": orders(seed=1)})
    assert outcome(leaky_shop.check()) == (["leaky-column"], ["allow"])


def test_per_file_ignores_stay_visible_in_the_audit(audit, early_scaling):
    settings = "per-file-ignores = { 'teaching/' = ['fit-before-split'] }"
    files = {"teaching/a.py": early_scaling, "b.py": early_scaling, "leakcheck.toml": settings}
    report = audit(files, select=["fit-before-split"]).to_dict()
    assert [finding["path"] for finding in report["findings"]] == ["b.py"]
    assert [(s["path"], s["by"]) for s in report["suppressed"]] == [("teaching/a.py", "settings")]
