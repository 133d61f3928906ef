"""A long table is replayed from a sample, whose figures are those of the real script or none."""

import re

import numpy as np
import pandas as pd
import pytest

from leakcheck.replay import limits

ROWS = 24_000
SCRIPT = """\
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

d = pd.read_csv("orders.csv")
names, model = ["km", "basket"<, "refund"|>], LogisticRegression()
{}
a, b = train_test_split(d, random_state=0)
model.fit(a[names], a["late"])
score = roc_auc_score(b["late"], model.predict_proba(b[names])[:, 1])
"""
VISITS = """\
visits = pd.read_csv("visits.csv").groupby("customer").agg(stay=("minutes", "mean")).reset_index()
d = d.merge(visits, on="customer").merge(pd.read_csv("shops.csv"), on="shop", how="left")
names += ["stay", "floor"]"""


def version(steps, fixed=False):
    return re.sub(r"<(.*?)\|(.*?)>", rf"\{1 + fixed}", SCRIPT.format(steps))


def really(script):
    names = {}
    exec(script, names)
    return names["score"]


@pytest.fixture
def table(project, monkeypatch):
    monkeypatch.setattr(limits, "LONG_TABLE", ROWS // 2)
    monkeypatch.setattr(limits, "REPLAYED_ROWS", ROWS // 3)
    monkeypatch.setattr("leakcheck.replay.raw_tables._PART_ROWS", 5000)
    random = np.random.default_rng(0)
    km, basket = random.normal(size=(2, ROWS)).round(4)
    late = (km + random.normal(0, 0.6, ROWS) > 0).astype(int)
    orders = pd.DataFrame({"km": km, "basket": basket, "late": late})
    orders["refund"] = (late * random.uniform(2, 30, ROWS)).round(2)
    orders["customer"], orders["shop"] = random.permutation(ROWS), random.integers(0, 9, ROWS)
    visits = (
        orders[["customer"]]
        .assign(minutes=random.normal(late))
        .sample(frac=2, replace=True, random_state=0)
    )
    shops = pd.DataFrame({"shop": range(9), "floor": random.normal(size=9)})
    project.write({"orders.csv": orders, "visits.csv": visits, "shops.csv": shops})
    return orders


@pytest.fixture
def never_whole(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)


def finding_of(project, script, rule="leaky-column"):
    result = project.write(script).audit("train.py")
    (finding,) = (each for each in result.findings if each.rule == rule)
    return finding, result.models[0].scores


@pytest.mark.parametrize(
    ("steps", "drawn_by"),
    [
        ("", ""),
        ('d["km"] = d["km"].fillna(d["km"].median())', ""),
        ("d = d.drop_duplicates()", ""),
        (VISITS, ", drawn by `customer`,"),
    ],
)
def test_a_sample_gives_the_real_scripts_scores(project, table, never_whole, steps, drawn_by):
    finding, scores = finding_of(project, version(steps))
    real = [really(version(steps, fixed)) for fixed in (False, True)]
    assert [finding.impact.as_written, finding.impact.corrected] == pytest.approx(real, abs=0.02)
    assert re.fullmatch(
        rf"a seeded sample of 3\d\.\d% of the rows{drawn_by} is used", scores.substitutions[0]
    )
    assert scores.training is None
    assert finding_of(project, version(steps))[0].impact == finding.impact


@pytest.mark.parametrize(
    "steps",
    [
        'd["km"] = d["km"].rolling(3, min_periods=1).mean()',
        'd["basket"] = d.groupby("shop")["basket"].transform("count")',
        "d = d.iloc[:9000]",
        'd = d.drop_duplicates("basket")',
        'd["floor"] = d["shop"].map(pd.read_csv("shops.csv")["floor"])',
    ],
)
def test_steps_that_need_all_the_rows_get_them(project, table, steps):
    script = version(steps, fixed=True)
    scores = project.write(script).audit("train.py").models[0].scores
    assert scores.as_written == pytest.approx(really(script))
    assert not scores.substitutions


def test_a_fault_of_memory_is_measured_on_all_the_rows_or_not_at_all(project, table, monkeypatch):
    steps = "model = DecisionTreeClassifier(max_depth=9, random_state=0)"
    script = version(steps, fixed=True).replace('a[names], a["late"]', 'd[names], d["late"]')
    finding, _ = finding_of(project, script, "train-test-overlap")
    assert finding.impact.as_written == pytest.approx(really(script))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    finding, scores = finding_of(project, script, "train-test-overlap")
    assert (finding.impact, scores.as_written) == (None, None)
    assert "a sample would mislead" in finding.unmeasured


def test_a_sample_keeps_copies_together(project, table, never_whole):
    """Drawn row by row, it would lose most pairs, and call the fault harmless."""
    project.write({"orders.csv": pd.concat([table[:20_000], table[:4000]])})
    script = version("model = RandomForestClassifier(5, random_state=0)", fixed=True)
    assert "would mislead" in finding_of(project, script, "train-test-overlap")[0].unmeasured


def test_a_harmless_step_is_called_so_from_a_sample(project, table, never_whole):
    script = version("d[names] = StandardScaler().fit_transform(d[names])", fixed=True)
    impact = finding_of(project, script, "fit-before-split")[0].impact
    assert abs(impact.as_written - impact.corrected) < impact.noise


def test_a_score_that_still_grows_with_the_rows_is_not_given(project, table, never_whole):
    late = (np.sin(9 * table["km"]) * np.sin(9 * table["basket"]) > 0).astype(int)
    project.write({"orders.csv": table.assign(late=late, refund=late * (9 + table["km"]))})
    finding, _ = finding_of(project, version("model = RandomForestClassifier(5, random_state=0)"))
    assert "would mislead" in finding.unmeasured


def test_a_model_that_overfits_the_sample_gets_no_score(project, table, never_whole):
    finding, _ = finding_of(project, version("model = DecisionTreeClassifier(random_state=0)"))
    assert "would mislead" in finding.unmeasured


def test_a_shorter_table_is_sampled_only_if_it_is_too_large(project, table, monkeypatch):
    monkeypatch.setattr(limits, "LONG_TABLE", ROWS)
    assert not finding_of(project, version(""))[0].impact.substitutions
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    assert "seeded sample" in finding_of(project, version(""))[0].impact.substitutions[0]
