"""A final score is one after which no other can follow."""

from dataclasses import replace

from leakcheck.engine import intake
from leakcheck.facts.records import Gap

SCRIPT = """
    import pandas as pd
    from sklearn.model_selection import train_test_split
    from xgboost import XGBRegressor

    train, test = train_test_split(pd.read_csv("d.csv"), random_state=0)
    model = XGBRegressor(early_stopping_rounds=5)
    model.fit(train[["a"]], train.y, eval_set=[(test[["a"]], test.y)])
    print(model.score(test[["a"]], test.y))
"""


def test_scores_that_another_path_lost_may_be_the_final_ones(check, monkeypatch):
    assert [found.rule for found in check(SCRIPT).findings] == ["tuned-on-test"]
    trace = intake.traced

    def with_a_blurred_path(*given):
        facts = trace(*given)
        [model] = facts.models
        twin = replace(model, gaps=(Gap(model.place, "paths were merged", blurs=True),))
        return replace(facts, models=(model, twin))

    monkeypatch.setattr(intake, "traced", with_a_blurred_path)
    result = check(SCRIPT)
    assert not result.findings and not result.models[0].followed


def test_rows_that_are_kept_back_but_never_scored_verify_nothing(check):
    split = "train, test = train_test_split("
    script = SCRIPT.replace(split, f"{split}train_test_split(").replace("0)", "0)[0])")
    result = check(script)
    assert not result.findings and result.models[0].followed
    assert "tuned-on-test" not in [each["rule"] for each in result.to_dict()["verified"]]
