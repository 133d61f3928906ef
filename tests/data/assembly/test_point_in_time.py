"""Joined and summed-up features against the moment of prediction."""

# ruff: noqa: E501
import numpy as np
import pandas as pd
import pytest

START = """
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

rows = pd.read_csv("labels.csv", parse_dates=["snapshot"])
orders = pd.read_csv("orders.csv", parse_dates=["day"])
CUT = pd.Timestamp("2024-06-01")
"""
END = """
train, test = train_test_split(rows, random_state=0)
model = LogisticRegression().fit(train[["fee", "spent"]].fillna(0), train["left"])
print(roc_auc_score(test["left"], model.predict_proba(test[["fee", "spent"]].fillna(0))[:, 1]))
"""
JOINS = {
    "merge": 'rows = rows.merge(orders.groupby("customer").agg(spent=("amount", "sum")), on="customer")',
    "map": 'rows["spent"] = rows["customer"].map(orders.groupby("customer")["amount"].sum())',
    "join": 'rows = rows.join(orders.groupby("customer").size().rename("spent"), on="customer")',
    "aggregate on the left": """
totals = orders.groupby("customer", as_index=False)["amount"].mean()
rows = totals.rename(columns={"amount": "spent"}).merge(rows)
""",
    "twice summed up": """
daily = orders.groupby(["customer", "day"])["amount"].sum().reset_index()
rows = rows.merge(daily.groupby("customer").agg(spent=("amount", "max")).reset_index(), how="left")
""",
    "latest row": """
last = orders.sort_values("day").drop_duplicates("customer", keep="last")
rows = rows.merge(last.rename(columns={"amount": "spent"}), on="customer")
""",
    "unstacked": """
kinds = orders.groupby(["customer", "kind"])["amount"].sum().unstack(fill_value=0)
rows["spent"] = rows["customer"].map(kinds["web"])
""",
    "pivot": """
kinds = orders.pivot_table(index="customer", columns="kind", values="amount", aggfunc="sum")
rows = rows.merge(kinds.reset_index(), on="customer")
rows["spent"] = rows["web"] + rows["shop"]
""",
    "two levels of names": """
sums = orders.groupby("customer").agg({"amount": ["sum", "max"], "day": "count"})
sums.columns = ["_".join(pair) for pair in sums.columns]
rows = rows.merge(sums.reset_index().rename(columns={"amount_sum": "spent"}))
""",
    "named by position": """
counts = orders.groupby("customer").size().reset_index()
counts.columns = ["customer", "spent"]
rows = rows.merge(counts)
""",
    "cross table": """
rows = rows.merge(pd.crosstab(orders.customer, orders.kind).add_prefix("by_").reset_index())
rows["spent"] = rows["by_web"]
""",
    "counted": 'rows["spent"] = rows["customer"].map(orders["customer"].value_counts())',
    "dict": 'rows["spent"] = rows["customer"].map(orders.groupby("customer").size().to_dict())',
    "derived": """
rows = rows.merge(orders.groupby("customer")["day"].max().reset_index())
rows["spent"] = (CUT - rows["day"]).dt.days
""",
}
CUT_OFFS = [
    'orders = orders[orders["day"] <= CUT]',
    'orders = orders.query("day < @CUT")',
    'orders = orders.merge(rows[["customer", "snapshot"]])\n'
    'orders = orders.loc[orders.day < orders.snapshot].drop(columns="snapshot")',
]


def late(result):
    return [finding for finding in result.findings if finding.rule == "future-in-features"]


def verified(result):
    return {each.rule for each in result.verified}


def script(*steps):
    return {"train.py": "\n".join((START, *steps, END))}


@pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)
def test_events_after_the_snapshot_are_counted(join, check, shop_tables):
    tables = shop_tables()
    [finding] = late(check(script(join) | tables))
    orders = tables["orders.csv"]
    count = orders.loc[orders["day"] > "2024-06-01", "customer"].nunique()
    assert finding.columns == ("spent",) and finding.severity == "error"
    assert finding.evidence[0].startswith(f"in {count} of ") or "web" in join


@pytest.mark.parametrize(("join", "cut"), list(zip(JOINS.values(), CUT_OFFS * 5, strict=False)))
def test_a_cut_off_is_verified(join, cut, check, shop_tables):
    result = check(script(cut, join) | shop_tables())
    assert not result.findings and not result.skipped and "future-in-features" in verified(result)


def undated(tables):
    labels = tables["labels.csv"]
    return tables | {"labels.csv": labels.assign(snapshot=pd.NaT)}


def test_late_events_are_not_fixed_by_dropping_their_feature(project, shop_tables):
    files = script(JOINS["merge"])
    outcome = project.write(files | shop_tables()).cli("check", "--diff")
    assert (outcome.status, outcome.out) == (1, "")


def test_a_cut_off_on_one_table_holds_for_the_other(check, shop_tables):
    tables = undated(shop_tables())
    steps = """
calls = pd.read_csv("calls.csv", parse_dates=["day"])
calls = calls[calls["day"] < "2024-06-01"]
rows["fee"] = rows["customer"].map(calls.groupby("customer").size())
"""
    [finding] = late(
        check(script(steps, JOINS["map"]) | tables | {"calls.csv": tables["orders.csv"]})
    )
    assert finding.columns == ("spent",) and "the cut-off on line 12" in finding.evidence[0]


@pytest.mark.parametrize(("cut", "count"), [("", 1), (CUT_OFFS[0], 0)])
def test_the_start_of_the_labels_period_is_the_moment(cut, count, check, shop_tables):
    label = """
bought = orders[orders["day"] > CUT].groupby("customer").size()
rows["left"] = rows["customer"].map(bought).isna()
"""
    assert len(late(check(script(label, cut, JOINS["merge"]) | undated(shop_tables())))) == count


def test_a_date_of_joining_is_not_taken_for_the_moment(check, shop_tables):
    tables = shop_tables()
    labels = tables["labels.csv"].assign(snapshot=pd.NaT, signed_up=pd.Timestamp("2023-01-01"))
    result = check(script(JOINS["merge"]) | tables | {"labels.csv": labels})
    assert not late(result) and "future-in-features" not in verified(result)
    assert "as `time`" in result.skipped[0].reason
    assert late(check({}, time="signed_up"))


def test_times_that_are_plain_numbers_are_listed(check, shop_tables):
    tables = shop_tables()
    orders = tables["orders.csv"].assign(day=lambda table: table["day"].dt.day_of_year)
    result = check(script(JOINS["merge"]) | tables | {"orders.csv": orders})
    assert not late(result) and "future-in-features" not in verified(result)
    assert "its `day` does not hold a date" in result.skipped[0].reason


def test_a_planned_date_is_no_event(check, shop_tables):
    tables = shop_tables()
    orders = tables["orders.csv"]
    tables["orders.csv"] = orders.assign(due=orders["day"] + pd.Timedelta(days=60))
    tables["plans.csv"] = tables["labels.csv"][["customer"]].assign(
        renews=pd.Timestamp("2025-01-01"), price=np.arange(300) % 17
    )
    plans = 'rows = rows.merge(pd.read_csv("plans.csv"))\nrows["fee"] = rows["fee"] / rows["price"]'
    assert not late(check(script(CUT_OFFS[0], JOINS["merge"], plans) | tables))


def test_figures_that_were_fetched_later_are_a_warning(check, shop_tables):
    tables = shop_tables()
    tables["totals.csv"] = tables["labels.csv"][["customer"]].assign(
        fetched_on=pd.Timestamp("2025-01-01"), spent=np.arange(300) % 17
    )
    join = 'rows = rows.merge(pd.read_csv("totals.csv")[["customer", "spent"]])'
    [finding] = late(check(script(join) | tables))
    assert finding.severity == "warning" and "updated after" in finding.message
    assert not late(
        check({"leakcheck.toml": '[[datasets]]\npath = "totals.csv"\nallow = ["spent"]'})
    )


@pytest.mark.parametrize(("known", "count"), [("day", 1), ("seen", 0)])
def test_a_correction_counts_from_when_it_was_written(known, count, check, shop_tables):
    tables = shop_tables()
    orders = tables["orders.csv"].drop_duplicates(["customer", "day"])
    orders = orders.assign(seen=orders["day"])
    corrections = orders.iloc[::4].assign(seen=lambda t: t["day"] + pd.Timedelta(days=45))
    tables["orders.csv"] = pd.concat([orders, corrections])
    steps = f"""
orders["seen"] = pd.to_datetime(orders["seen"])
rows = rows.merge(orders.rename(columns={{"amount": "spent"}}), on="customer")
rows = rows[rows["{known}"] <= rows["snapshot"]]
rows = rows.sort_values(["day", "seen"]).drop_duplicates("customer", keep="last")
"""
    found = late(check(script(steps) | tables))
    assert ["written after" in finding.message for finding in found] == [True] * count


@pytest.mark.parametrize(
    "join",
    [
        'rows = rows.merge(orders, on="customer")',
        'rows = orders.merge(rows, on="customer")',
    ],
)
def test_a_join_that_repeats_labels_gives_group_overlap(join, check, shop_tables):
    tables = {
        name: table.rename(columns={"customer": "region", "region": "area"})
        for name, table in shop_tables().items()
    }
    steps = CUT_OFFS[0], join.replace("customer", "region"), 'rows["spent"] = rows["amount"]'
    [finding] = check(script(*steps) | tables).findings
    assert (finding.rule, finding.columns) == ("group-overlap", ("region",))


def test_settings_and_the_profile_hold_for_a_joined_table(project, shop_tables):
    settings = '[[datasets]]\npath = "orders.csv"\nunavailable = ["kind"]'
    steps = (
        JOINS["merge"],
        'rows["fee"] = rows["customer"].map(orders.groupby("customer")["kind"].nunique())',
    )
    project.write(script(*steps) | shop_tables() | {"leakcheck.toml": settings})
    with_data = [(each.rule, each.columns, each.evidence) for each in project.check().findings]
    assert ("post-outcome-feature", ("kind",)) in [each[:2] for each in with_data]
    assert project.cli("profile").status == 0
    for name in shop_tables():
        (project.root / name).unlink()
    result = project.check()
    assert [(each.rule, each.columns, each.evidence) for each in result.findings] == with_data
    assert not result.skipped


def test_large_tables_are_sampled_by_key(check, shop_tables, monkeypatch):
    monkeypatch.setattr("leakcheck.data.assembly.key_samples.MAX_ROWS", 3_000)
    tables = shop_tables(2_000)
    result = check(script(JOINS["merge"]) | tables)
    assert "a sample of 12.5% of the keys" in late(result)[0].evidence[-1]
    assert 200 < result.tables[0].rows < 300


def test_an_aggregate_that_serves_several_moments_is_not_priced(project, shop_tables):
    tables = shop_tables()
    earlier = tables["labels.csv"].assign(
        snapshot=pd.Timestamp("2024-03-01"), fee=lambda t: t.fee + 1
    )
    project.write(script(JOINS["map"]) | tables)
    assert late(project.audit())[0].impact
    project.write({"labels.csv": pd.concat([earlier, tables["labels.csv"]])})
    assert "different moments" in late(project.audit())[0].unmeasured


def test_the_latest_row_before_the_moment_is_sound(check, shop_tables):
    steps = """
known = rows[["customer", "snapshot"]].merge(orders).loc[lambda t: t.day <= t.snapshot]
last = known.sort_values("day").drop_duplicates("customer", keep="last")
rows = rows.merge(last[["customer", "amount"]].rename(columns={"amount": "spent"}))
"""
    result = check(script(steps) | shop_tables())
    assert not result.findings and "future-in-features" in verified(result)


def test_daily_sums_have_one_fault_and_no_listing(check, shop_tables):
    code = """
import pandas as pd
from sklearn.linear_model import Ridge
days = pd.read_csv("orders.csv").groupby("day", as_index=False)["amount"].sum()
days = days.rename(columns={"amount": "y"})
days["before"], days["growth"] = days["y"].shift(7), days["y"].pct_change(7)
days = days.dropna()
X, y = days[["before", "growth"]], days["y"]
print(Ridge().fit(X[:200], y[:200]).score(X[200:], y[200:]))
"""
    result = check({"train.py": code} | shop_tables())
    assert [(f.rule, f.columns) for f in result.findings] == [("label-in-features", ("growth",))]
    assert not result.skipped


def dated(tables, **dates):
    return tables | {"labels.csv": tables["labels.csv"].assign(snapshot=pd.NaT, **dates)}


def test_the_only_date_is_the_moment_if_events_lie_on_both_sides(check, shop_tables):
    tables = shop_tables()
    [finding] = late(check(script(JOINS["merge"]) | dated(tables, reviewed="2024-06-01")))
    assert finding.severity == "warning" and "`reviewed` is taken for" in finding.evidence[1]
    for name in ("last_call", "contract_start"):
        result = check(dated(tables, **{name: "2024-06-01"}))
        assert not late(result) and "future-in-features" not in verified(result)


def test_a_cut_off_may_be_worked_out_from_the_rows_date(check, shop_tables):
    steps = """
rows["admitted"] = pd.to_datetime(rows["admitted"])
rows = rows.sort_values("admitted")
rows["until"] = rows["admitted"] + pd.Timedelta(days=20)
orders = orders.merge(rows[["customer", "until"]])
orders = orders[orders["day"] < orders["until"]]
"""
    result = check(script(steps, JOINS["map"]) | dated(shop_tables(), admitted="2024-06-01"))
    assert not result.findings and "future-in-features" in verified(result)


def test_the_moment_of_rows_that_are_grouped_with_their_events(check, shop_tables):
    steps = """
rows = rows.merge(orders, on="customer").groupby(["customer", "fee", "left"], as_index=False).agg(
    spent=("amount", "sum")
)"""
    [finding] = late(check(script(steps) | shop_tables()))
    assert finding.columns == ("spent",) and "later than `snapshot`" in finding.evidence[0]


def test_rows_that_are_cut_with_a_gap(check, shop_tables):
    tables = shop_tables()
    tables["labels.csv"]["snapshot"] += pd.to_timedelta(np.arange(300) % 60 - 30, "D")
    code = script(JOINS["merge"])["train.py"].replace(
        "train_test_split(rows, random_state=0)",
        "rows[rows.snapshot < CUT - pd.Timedelta(days=7)], rows[rows.snapshot >= CUT]",
    )
    result = check({"train.py": code} | tables)
    assert late(result) and not result.skipped
