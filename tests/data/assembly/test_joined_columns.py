"""The column checks and the search for copies, on the table that joins make."""

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.assembly import pandas_calls

LEFT, RIGHT = 'pd.read_csv("left.csv")', 'pd.read_csv("right.csv")'


@pytest.mark.parametrize("moved", ["refund", "late"])
@pytest.mark.parametrize(
    "read",
    [
        f'{LEFT}.merge({RIGHT}, on="key").drop(columns="key")',
        f'pd.concat([{LEFT}, {RIGHT}.drop(columns="key")], axis=1).drop(columns="key")',
        f'{LEFT}.set_index("key").join({RIGHT}.set_index("key"))',
    ],
)
def test_a_leak_is_found_in_either_table(moved, read, check, training, orders):
    whole = orders().assign(key=np.arange(600))
    tables = {"left.csv": whole.drop(columns=moved), "right.csv": whole[["key", moved]]}
    result = check({"train.py": training(read), **tables})
    assert [(each.rule, each.columns) for each in result.findings] == [
        ("leaky-column", ("refund",))
    ]
    assert not result.skipped


def test_rows_are_numbered_as_in_their_file(check, training, orders):
    left = orders().drop(columns="refund").assign(town=np.arange(600) % 3)
    left["weight"] = np.random.default_rng(1).random(600).round(3)
    left = pd.concat([left, left.iloc[100:200]])
    right = pd.DataFrame({"town": [2, 1], "rent": [1.5, 2.5]})
    result = check(
        {
            "train.py": training(f"{RIGHT}.groupby('town').max().merge({LEFT}, on='town')"),
            "left.csv": left,
            "right.csv": right,
        }
    )
    rows, originals = zip(*result.tables[0].duplicates.pairs, strict=True)
    assert [row - 500 for row in rows] == list(originals)


@pytest.mark.parametrize(("symmetric", "count"), [(True, 1), (False, 0)])
def test_mirrored_pairs_are_copies_if_their_labels_agree(symmetric, count, check, training):
    links = np.random.default_rng(0).random((30, 30)) < 0.4
    links = np.triu(links) | np.triu(links).T if symmetric else links
    pairs = pd.DataFrame(
        [(a, b, int(links[a, b])) for a in range(30) for b in range(30) if a != b],
        columns=["home", "away", "late"],
    )
    result = check({"train.py": training(LEFT), "left.csv": pairs})
    found = [each for each in result.findings if each.rule == "train-test-overlap"]
    assert ["435 the same pair" in each.evidence[0] for each in found] == [True] * count


@pytest.mark.parametrize(
    ("op", "args", "kwargs"),
    [
        ("to_csv()", ["out.csv"], {}),
        ("query()", ["a > 1"], {}),
        ("agg()", ["to_csv"], {}),
        ("agg()", [{"a": ["sum", "to_pickle"]}], {}),
        ("apply()", [], {"func": "to_csv", "path_or_buf": "out.csv"}),
        ("pivot_table()", [], {"index": "a", "aggfunc": "to_csv"}),
        ("replace()", ["(a+)+$", ""], {"regex": True}),
        ("pandas.read_pickle", [], {}),
    ],
)
def test_a_recipe_cannot_read_write_or_run_text(op, args, kwargs, project):
    with pytest.raises(pandas_calls.Refused):
        pandas_calls.call(op, [pd.DataFrame({"a": [1, 2]}), *args], kwargs)


SIDES = """
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

labels, orders = pd.read_csv("labels.csv"), pd.read_csv("orders.csv")
{}
model = RandomForestClassifier().fit(train[INPUTS], train["left"])
print(f1_score(test["left"], model.predict(test[INPUTS])))
"""


def test_rows_that_a_join_repeats_after_the_split_stay_on_their_side(check, shop_tables):
    steps = """INPUTS = ["fee", "amount"]
train, test = train_test_split(labels, random_state=0)
train, test = train.merge(orders, on="customer"), test.merge(orders, on="customer")"""
    tables = shop_tables()
    tables["orders.csv"] = tables["orders.csv"].drop(columns="day")
    result = check({"train.py": SIDES.format(steps)} | tables)
    assert not result.findings and not result.skipped


@pytest.mark.parametrize(
    ("steps", "rules"),
    [
        ("train, test = train_test_split(both(pairs), random_state=0)", ["train-test-overlap"]),
        ("train, test = train_test_split(pairs, random_state=0)\ntrain = both(train)", []),
    ],
)
def test_pairs_that_the_code_mirrors(steps, rules, check, shop_tables):
    start = """INPUTS = ["fee"]
pairs = pd.read_csv("pairs.csv")
def both(p):
    return pd.concat([p, p.rename(columns={"a": "b", "b": "a"})], ignore_index=True)
"""
    tables = shop_tables()
    pairs = tables["labels.csv"][["fee", "left"]].assign(a=range(300), b=range(900, 600, -1))
    result = check({"train.py": SIDES.format(start + steps), "pairs.csv": pairs} | tables)
    assert [finding.rule for finding in result.findings] == rules
    assert not any("@" in finding.help for finding in result.findings)
    assert ("resample-before-split" in {each.rule for each in result.verified}) == (not rules)


def test_mirrored_pairs_hide_no_oversampling(check, shop_tables):
    tables = shop_tables()
    pairs = tables["labels.csv"][["fee", "left"]].assign(a=range(300), b=range(900, 600, -1))
    both = pd.concat([pairs, pairs.rename(columns={"a": "b", "b": "a"})])
    steps = """INPUTS = ["fee"]
from sklearn.utils import resample
train, test = train_test_split(resample(pd.read_csv("pairs.csv"), n_samples=900), random_state=0)"""
    result = check({"train.py": SIDES.format(steps), "pairs.csv": both} | tables)
    assert "resample-before-split" in {finding.rule for finding in result.findings}


def test_mirrored_pairs_are_priced_with_each_pair_once(project, shop_tables):
    tables = shop_tables()
    pairs = tables["labels.csv"][["fee", "left"]].assign(a=range(300), b=range(900, 600, -1))
    both = pd.concat([pairs, pairs.rename(columns={"a": "b", "b": "a"})])
    steps = """INPUTS = ["fee"]
train, test = train_test_split(pd.read_csv("pairs.csv"), random_state=0)"""
    project.write({"train.py": SIDES.format(steps), "pairs.csv": both} | tables)
    [finding] = [each for each in project.audit().findings if each.rule == "train-test-overlap"]
    assert finding.impact.as_written > finding.impact.corrected + 0.2


def test_rows_that_are_looked_up_by_key_are_the_keys_rows(check, shop_tables):
    steps = """INPUTS = ["fee"]
found = pd.read_csv("regions.csv", index_col="region").reindex(labels.region.unique())
found = found.loc[labels["region"]].reset_index(drop=True)
train, test = train_test_split(found.assign(fee=labels.fee, left=labels.left), random_state=0)"""
    assert not check({"train.py": SIDES.format(steps)} | shop_tables()).findings


def test_files_that_are_stacked_each_with_its_label(check, shop_tables):
    steps = """INPUTS = ["fee", "refund"]
rows = pd.concat([pd.read_csv("a.csv").assign(left=0), pd.read_csv("b.csv").assign(left=1)])
train, test = train_test_split(rows, random_state=0)"""
    tables = shop_tables()
    rows = tables["labels.csv"].eval("refund = left * fee / 3")
    stayed, gone = (each[["fee", "refund"]] for _, each in rows.groupby("left"))
    result = check({"train.py": SIDES.format(steps), "a.csv": stayed, "b.csv": gone} | tables)
    assert [(each.rule, each.columns) for each in result.findings] == [
        ("leaky-column", ("refund",))
    ]
