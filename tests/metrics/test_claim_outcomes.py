"""Every claim is accepted, contradicted or listed, as the command shows it."""

import json
import random

import pytest

from leakcheck.output.html import page

ROWS = "1,1\n" * 34 + "1,0\n" * 16 + "0,1\n" * 12 + "0,0\n" * 138
PREDICTIONS = f"y_true,y_pred\n{ROWS}"
FORECASTS = "actual,forecast\n10,11\n20,18\n40,44.0\n50.0,45\n5,5.5\n"
FORMS = {
    "m.json": lambda name, value: json.dumps({"seed": 1, "recall": 0.68, name: value}, indent=1),
    "nested.json": lambda name, value: json.dumps({"log_reg": {"recall": 0.68, name: value}}),
    "m.yaml": lambda name, value: f"recall: 0.68\n{name}: {value}\n",
    "long.csv": lambda name, value: f"metric,value\nrecall,0.68\n{name},{value}\n",
    "bare.csv": lambda name, value: f"recall,0.68\n{name},{value}\n",
    "wide.csv": lambda name, value: f"model,recall,{name}\nlog_reg,0.68,{value}\n",
}


@pytest.fixture
def run(project):
    def command(claims, *options, name="m.json", predictions=PREDICTIONS):
        text = claims if isinstance(claims, str) else json.dumps(claims)
        project.write({"p.csv": predictions, name: text})
        return project.cli("metrics", "p.csv", "--claims", name, *options)

    return command


@pytest.fixture
def outcome(run):
    """The contradicted metrics, and the reasons of the listings."""

    def read(claims, **files):
        report = run(claims, "--format", "json", **files).json
        wrong = [each["metric"] for each in report["evaluations"][0]["mismatches"]]
        return wrong, [skip["reason"] for skip in report["skipped"]]

    return read


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("accuracy", float("nan"), "empty, null, NaN"),
        ("accuracy", None, "empty, null, NaN"),
        ("accuracy", "", "empty, null, NaN"),
        ("accuracy", 140, "outside the metric's range"),
        ("accuracy", -0.5, "outside the metric's range"),
        ("accuracy", "secret words", "not a single number"),
        ("accuracy", "0.8-0.9", "not a single number"),
        ("accuracy", "0.87 ± 0.01", "a mean with a spread"),
        ("top5_accuracy", 0.99, "another measure"),
        ("cv_accuracy", 0.99, "other rows"),
        ("ndcg", 0.4, "`ndcg` was not checked: leakcheck does not compute"),
        ("secret_measure", 0.4, "does not compute"),
        ("secret_measure", 4e-05, "does not compute"),
        ("auc", 0.93, "no probabilities"),
        ("rmse", 0.3, "cannot be computed"),
    ],
)
def test_what_cannot_be_compared_is_listed(outcome, form, name, value, cause):
    wrong, (reason,) = outcome(FORMS[form](name, value), name=form)
    assert not wrong
    assert cause in reason
    assert "secret" not in reason


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "metric", "right", "false"),
    [
        ("accuracy", "accuracy", "0.86 ± 0.01", "0.99 ± 0.01"),
        ("accuracy", "accuracy", "86.0% (0.4)", "99% +/- 1%"),
        ("top1_accuracy", "accuracy", 0.86, 0.99),
        ("acc@1", "accuracy", 86, 99),
        ("naive_bayes_accuracy", "accuracy", 0.86, 0.99),
        ("cohen_kappa", "kappa", 0.616, 0.9),
        ("specificity", "specificity", 0.92, 0.99),
    ],
)
def test_what_can_be_compared_is(outcome, form, name, metric, right, false):
    assert outcome(FORMS[form](name, right), name=form) == ([], [])
    assert outcome(FORMS[form](name, false), name=form) == ([metric], [])


def test_errors_of_forecasts(outcome):
    right = {"mape": 0.1, "MAPE %": 10, "test_mape": 10.0, "neg_mean_squared_error": -9.25}
    assert outcome(right, predictions=FORECASTS) == ([], [])
    assert outcome({"mape": "3%", "mse": 4.0}, predictions=FORECASTS) == (["mape", "mse"], [])
    _, (reason,) = outcome({"mape": 0.1}, predictions=FORECASTS + "0,1\n")
    assert "some true values are 0" in reason


def test_what_is_no_score_is_no_noise(outcome):
    settings = {"epochs": 20, "seed": 3, "model": "log_reg", "lr": 0.01, "test_size": 0.25}
    more = {"params": {"foo": 0.3}, "train_time": 1.5, "best_metric": "f1", "f1_average": "macro"}
    scores = {"accuracy_std": 0.01, "min_accuracy": 0.8, "train_accuracy": 0.99, "accuracy": 0.86}
    record = {"metric": "recall", "value": 0.68, "step": 3, "note": None, "model": "resnet50"}
    assert outcome({**settings, **more, **scores, "logged": [record]}) == ([], [])


@pytest.mark.parametrize("name", ["report.json", "report.csv", "turned.csv"])
def test_a_saved_classification_report_is_right(outcome, name):
    import pandas as pd
    from sklearn.metrics import classification_report

    truth, predicted = zip(*(row.split(",") for row in ROWS.split()), strict=True)
    report = classification_report(truth, predicted, output_dict=True)
    table = pd.DataFrame(report).T if name == "turned.csv" else pd.DataFrame(report)
    assert outcome(report if name == "report.json" else table.to_csv(), name=name) == ([], [])


def test_a_right_claim_hides_no_other(outcome):
    assert outcome({"f1": 0.708, "f1_macro": 0.99}) == (["f1"], [])
    assert outcome({"f1": 0.99, "f1_macro": 0.808}) == (["f1"], [])
    wrong, (reason,) = outcome({"tree": {"accuracy": 0.99}, "forest": {"accuracy": 0.86}})
    assert not wrong
    assert "a nearer claim" in reason


def test_a_list_of_scores_is_listed(outcome):
    assert "not a single number" in outcome({"accuracy": [0.8, 0.9, 0.7]})[1][0]


def test_an_empty_score_cell_lists_the_claimed_auc(outcome):
    scored = "y_true,y_pred,y_score\n" + ROWS.replace("\n", ",0.5\n") + "1,1,\n"
    _, (reason,) = outcome({"auc": 0.99}, predictions=scored)
    assert reason.endswith(
        "ROC AUC was not checked: `y_score` is left out: not all of it is numbers"
    )


def test_a_listing_has_its_line_and_fails_only_a_strict_run(run, project):
    status, out, _ = run('{\n"recall": 0.68,\n"accuracy": NaN\n}')
    assert status == 0
    assert "skipped m.json:3: the claimed accuracy was not checked" in out
    assert project.cli("metrics", "p.csv", "--claims", "m.json", "--strict").status == 2
    project.write({"leakcheck.toml": '[[evaluations]]\npredictions = "p.csv"\nclaims = "m.json"'})
    result = project.check(strict=True)
    assert ([skip.kind for skip in result.skipped], result.exit_status) == (["claim"], 2)


def test_models_that_share_a_file_each_answer_for_their_own_claim(check):
    entry = '[[evaluations]]\npredictions = "{}.csv"\nclaims = "m.json"\n'
    files = {
        "leakcheck.toml": entry.format("a") + entry.format("b"),
        "a.csv": PREDICTIONS,
        "b.csv": PREDICTIONS + "1,1\n" * 200,
        "m.json": '{"tree": {"accuracy": 0.86}, "forest": {"accuracy": 0.93}}',
    }
    result = check(files)
    assert [each.claimed["accuracy"] for each in result.evaluations] == [0.86, 0.93]
    assert not result.skipped


def test_no_name_makes_a_false_score_pass(outcome):
    words = ["log", "reg", "n", "max", "count", "high", "cross", "gain", "top", "cv", "null", "at"]
    chance = random.Random(0)
    for _ in range(40):
        model = "_".join([*chance.sample(words, 2), "net"])
        claims = chance.choice([{model: {"accuracy": 0.99}}, {f"{model}_accuracy": 0.99}])
        assert outcome({"recall": 0.68, **claims}) != ([], []), claims


@pytest.mark.parametrize(
    ("claim", "reading"),
    [
        ({"f1": 0.808}, "as the macro average"),
        ({"f1": 0.858}, "as the weighted average"),
        ({"recall": 0.92}, "with `0` as the positive class"),
        ({"auc": 0.8}, "from the predicted classes"),
    ],
)
def test_another_reading_is_told_in_every_format(run, claim, reading):
    report = run(claim, "--format", "json").json
    assert [each["reading"] for each in report["evaluations"][0]["other_readings"]] == [reading]
    assert f"holds {reading}" in run(claim).out
    assert f"holds {reading.replace('`0`', '<code>0</code>')}" in page(report)


def test_the_usual_reading_needs_no_remark(run):
    (evaluation,) = run({"f1": 0.708, "1": {"recall": 0.68}}, "--format", "json").json[
        "evaluations"
    ]
    assert evaluation["other_readings"] == evaluation["remarks"] == []


def test_a_cut_that_nobody_chose_contradicts_nothing(run, outcome):
    scores = "y_true,y_score\n" + ROWS.replace(",1", ",0.9").replace(",0\n", ",0.1\n")
    wrong, (reason,) = outcome({"f1": 0.55}, predictions=scores)
    assert not wrong
    assert "no threshold is set" in reason
    assert "holds at a threshold of 0.5" in run({"accuracy": 0.86}, predictions=scores).out
    assert run({"f1": 0.55}, "--threshold", "0.5", predictions=scores).status == 1
