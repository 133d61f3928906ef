import numpy as np
import pandas as pd
import pytest

START = """\
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
machines = pd.read_csv("machines.csv")
{prepare}
X, y = machines[["heat", "noise"]], {label}
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = {model}().fit(X_train, y_train)
print(model.score(X_test, y_test))
{then}
"""


def script(prepare="", label='machines["failed"]', model="LogisticRegression", then=""):
    return START.format(prepare=prepare, label=label, model=model, then=then)


def machines(failed=20):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 2)).round(4), columns=["heat", "noise"])
    table["failed"] = rng.permutation(400) < failed
    table["wear"] = rng.permutation(400) % 10
    table["report"] = np.where(table["failed"] | (table["wear"] == 0), table["wear"], np.nan)
    return table.astype({"failed": int})


@pytest.fixture
def found(check):
    def run(code, table=None, name="train.py"):
        files = {name: code, **({} if table is None else {"machines.csv": table})}
        return check(files, select=["accuracy-on-imbalanced"]).findings

    return run


def test_it_gives_the_share_at_the_score(found):
    [finding] = found(script(), machines())
    assert finding.message == "accuracy is the only metric, and 95% of `failed` is `0`"
    assert finding.place.line == 10
    assert [(bar.label, bar.rows) for bar in finding.chart.bars] == [("0", 380), ("1", 20)]


@pytest.mark.parametrize(("failed", "count"), [(80, 1), (81, 0)])
def test_the_line_is_at_eighty_per_cent(failed, count, found):
    assert len(found(script(), machines(failed))) == count


def test_a_label_that_the_code_derives(found):
    [finding] = found(script(label='machines["wear"] > 8'), machines(200))
    assert "90%" in finding.message


@pytest.mark.parametrize(
    "code",
    [
        script(then="print(metrics.f1_score(y_test, model.predict(X_test)))"),
        script(then="print(metrics.confusion_matrix(y_test, model.predict(X_test)))"),
        script(model="LinearRegression"),
        script(prepare="machines = machines.dropna()"),
        script(prepare='machines = machines[machines["report"] >= 0]'),
        script(
            prepare="machines = pd.concat([machines[machines.failed == 1], "
            "machines[machines.failed == 0].sample(20)])"
        ),
    ],
)
def test_quiet(code, found):
    assert not found(code, machines())


def test_unknown_shares_are_quiet_and_a_notebooks_counts_are_used(found):
    assert not found(script())
    read, _, rest = script(prepare="CUT").partition("CUT")
    counts = (
        'print(machines["failed"].value_counts())',
        "0    380\n1     20\nName: failed, dtype: int64\n",
    )
    [finding] = found([read, counts, rest], name="train.ipynb")
    assert "95%" in finding.message


def test_the_profile_gives_the_shares_when_the_data_is_gone(project):
    project.write({"train.py": script(), "machines.csv": machines()}).cli("profile")
    expected = [finding.message for finding in project.check().findings]
    (project.root / "machines.csv").unlink()
    assert [finding.message for finding in project.check().findings] == expected != []


def test_any_function_of_a_column_with_two_values_keeps_its_shares(found):
    assert found(script(label='machines["failed"].apply(lambda v: v in fault_codes())'), machines())
    table = machines().assign(failed=[0] * 360 + [1, 2] * 20)
    assert not found(script(label='machines["failed"].apply(lambda v: v in fault_codes())'), table)
