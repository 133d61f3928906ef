import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "benchmarks/cases"
HELPER = """
    from sklearn.datasets import load_wine
    from sklearn.model_selection import train_test_split
    from sklearn.svm import SVC

    def train(X, y):
        model = SVC()
        model.fit(X, y)
        return model

    X, y = load_wine(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    print(train(X_train, y_train).score(X_test, y_test))
"""
PREDICTIONS = "y_true,y_pred\n" + "1,1\n0,0\n0,0\n0,1\n" * 25


def verified(result):
    return {each.rule for each in result.verified}


@pytest.mark.parametrize(
    "case", sorted(p.relative_to(CASES).as_posix() for p in CASES.glob("*/*") if p.is_dir())
)
def test_no_rule_is_raised_and_verified_for_the_same_thing(project, case):
    shutil.copytree(CASES / case, project.root, dirs_exist_ok=True)
    result = project.check()
    assert result.models or result.evaluations or result.tables
    clean = {(each.rule, place) for each in result.verified for place in each.places}
    for finding in result.findings:
        fits = [model.place for model in finding.models]
        about = [finding.place, *(fits or (step.place for step in finding.trace))]
        assert clean.isdisjoint((finding.rule, place) for place in about)


@pytest.mark.parametrize(("claim", "matches"), [(0.75, True), (0.95, False)])
def test_a_claim_is_verified_only_if_it_matches(project, claim, matches):
    settings = "evaluations = [{ predictions = 'p.csv', claims = 'm.json' }]"
    files = {"p.csv": PREDICTIONS, "m.json": f'{{"accuracy": {claim}}}', "leakcheck.toml": settings}
    result = project.write(files).check()
    assert ("metric-mismatch" in verified(result), not result.findings) == (matches, matches)


def test_a_rule_that_gives_way_is_not_verified(leaky_shop):
    leaky_shop.edit("features.py", '["late"]', '["refund"]')
    result = leaky_shop.check()
    assert [finding.rule for finding in result.findings] == ["label-in-features"]
    assert "leaky-column" not in verified(result)


def test_a_place_is_followed_only_if_all_of_its_models_are(check):
    assert check(HELPER).models[0].followed and "no-holdout" in verified(check(HELPER))
    result = check(HELPER + "    import acme\n    acme.report(train(X, y))\n")
    assert [entry.followed for entry in result.models] == [False]
    assert ([skip.kind for skip in result.skipped], result.verified) == (["model"], [])


def test_a_rule_is_verified_only_if_it_holds_for_all_models_of_a_place(check):
    result = check(HELPER + "    train(X, y)\n")
    assert [entry.followed for entry in result.models] == [True]
    assert "no-holdout" not in verified(result)


def test_a_function_run_with_no_caller_does_not_count_beside_a_real_caller(check):
    result = check(HELPER + "    def retrain(rows, labels):\n        train(rows, labels)\n")
    assert [entry.followed for entry in result.models] == [True]
    assert "no-holdout" in verified(result) and result.skipped == []


def test_a_table_is_not_verified_for_a_model_that_was_not_followed(shop):
    assert "leaky-column" in verified(shop.check())
    shop.edit("train.py", "print(roc_auc_score(", "import acme\nacme.report(model)  # ((")
    result = shop.check()
    assert (result.models[0].followed, result.verified) == (False, [])


def test_disabled_names_the_default_rules_that_were_switched_off(shop):
    assert shop.check().disabled == shop.check(ignore=["unseeded-split"]).disabled == []
    assert shop.audit(ignore=["unseeded-split"]).disabled == ["unseeded-split"]
    off = shop.check(select=["no-holdout"]).disabled
    assert "leaky-column" in off and not {"no-holdout", "unseeded-split"} & set(off)
    shop.write({"leakcheck.toml": "ignore = ['id-feature']\nseverity = { no-holdout = 'note' }"})
    assert shop.check().disabled == ["id-feature", "no-holdout"]
    assert shop.audit().disabled == ["id-feature"]


def test_nothing_is_verified_where_its_rule_is_off(project):
    off = "per-file-ignores = { 'old.py' = ['no-holdout'] }"
    project.write({"old.py": HELPER, "new.py": HELPER, "leakcheck.toml": off})
    result = project.check()
    (places,) = (each.places for each in result.verified if each.rule == "no-holdout")
    assert ([place.path.name for place in places], result.disabled) == (["new.py"], [])
    assert project.check("old.py").disabled == ["no-holdout"]
