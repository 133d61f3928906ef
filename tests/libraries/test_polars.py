import pytest

START = """
import polars as pl
import polars.selectors as cs
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

frame = pl.scan_csv("bikes.csv").with_row_index("row").collect()
"""
SPLIT = """
cut = int(frame.height * 0.8)
train, test = frame.head(cut), frame.tail(-cut)
"""
RUN = """
model = Ridge().fit(train.select("wind", "x"), train["rides"])  # FIT
print(r2_score(test.get_column("rides"), model.predict(test.select("wind", "x"))))
"""


def with_x(expression, rule):
    return f"{START}frame = frame.with_columns(x={expression})  # expect: {rule}{SPLIT}{RUN}"


@pytest.mark.parametrize(
    "expression",
    [
        "(pl.col('heat') - pl.col('heat').mean()) / pl.col('heat').std()",
        "pl.col('heat').fill_null(pl.col('heat').median())",
        "pl.col('heat').fill_null(strategy='mean')",
        "pl.col('heat').fill_nan(frame['heat'].mean())",
        "pl.col('heat') / frame.select(pl.max('heat')).item()",
        "pl.col('rides').mean().over('dock')",
        "pl.mean('rides').over('dock')",
        "pl.coalesce('heat', pl.col('heat').mean())",
        "pl.col('heat').qcut(4)",
    ],
)
def test_statistics_of_all_rows(twins, expression):
    twins(with_x(expression, "fit-before-split"), expression, "pl.col('heat').fill_null(0)")


@pytest.mark.parametrize(
    "expression",
    [
        "pl.col('heat').shift(-1).over('dock')",
        "pl.col.heat.diff(-1)",
        "pl.col('heat').rolling_mean(5, center=True)",
        "pl.col('heat').cum_sum(reverse=True)",
    ],
)
def test_later_rows(twins, expression):
    past = "pl.col('rides').shift(1).rolling_mean(3).over('dock')"
    twins(with_x(expression, "future-in-features"), expression, past)


@pytest.mark.parametrize(
    "expression",
    [
        "pl.col('rides') / pl.col('docks')",
        "pl.when(pl.col('rides') > 9).then(1).otherwise(0)",
        "pl.sum_horizontal('rides', 'walks')",
        "pl.col('rides').ewm_mean(span=3)",
    ],
)
def test_label_in_an_expression(twins, expression):
    script = f"{START}frame = frame.with_columns(x={expression}){SPLIT}{RUN}"
    twins(script.replace("# FIT", "# expect: label-in-features"), expression, "pl.lit(1)")


def test_group_means_joined_back(twins):
    script = """
means = frame.group_by("dock").agg(pl.col("rides").mean().alias("x"))  # expect: fit-before-split
train, test = train.join(means, on="dock", how="left"), test.join(means, on="dock", how="left")
"""
    twins(START + SPLIT + script + RUN, "frame.group_by", 'pl.read_csv("earlier.csv").group_by')


def test_each_side_scaled_alone(twins):
    script = """
scaled = (pl.col("x") / pl.col("x").max()).name.keep()  # expect: fit-on-test
train, test = train.with_columns(scaled), test.with_columns(scaled)
"""
    twins(START + SPLIT + script + RUN, 'pl.col("x").max()', 'train["x"].max()')


@pytest.mark.parametrize(
    "rest",
    [
        "frame.join(test, on='row', how='anti')",
        "frame.filter(~pl.col('row').is_in(test['row']))",
        "frame.filter(pl.col('row').is_in(test['row']).not_())",
    ],
)
def test_sample_left_in_the_training_rows(twins, rest):
    script = "train = frame.sample(fraction=0.8, seed=1)\ntest = frame.sample(fraction=0.2, seed=2)"
    run = RUN.replace("# FIT", "# expect: train-test-overlap")
    twins(
        START + script + run, script, f"test = frame.sample(fraction=0.2, seed=2)\ntrain = {rest}"
    )


def test_lagged_rows_shuffled(twins):
    script = """
frame = frame.with_columns(pl.col("rides").shift(1).name.suffix("_before")).rename(
    {"rides_before": "x"}
)
frame = frame.sample(fraction=1.0, shuffle=True, seed=0)
train, test = frame.slice(0, 800), frame.slice(800)  # expect: shuffled-time-split
"""
    twins(START + script + RUN, "shuffle=True", "shuffle=False")


def test_suffix_leaves_the_label_as_it_is(clean):
    script = "frame = frame.with_columns(pl.col('wind').shift(-1).name.prefix('next_'))"
    clean(START + script + SPLIT + RUN)


def test_files_between_scripts(twins):
    prepare = """
frame = frame.with_columns(cs.numeric().fill_null(strategy="mean"))  # expect: fit-before-split
frame[:800].write_parquet("train.parquet")
frame[800:].write_csv("test.csv")
"""
    train = "train, test = pl.read_parquet('train.parquet'), pl.read_csv('test.csv')"
    files = {"prepare.py": START + prepare, "train.py": START + train + RUN}
    twins(files, '"mean"', '"zero"')


def test_error_computed_by_an_expression(twins):
    script = """
train = frame.filter(pl.col("day").dt.year() < 2024)
test = frame.filter(pl.col("day").dt.year() >= 2024)
model = Ridge().fit(train.select("wind"), train["rides"])
shown = train.with_columns(pl.Series("guess", model.predict(train.select("wind"))))
print(shown.select((pl.col("guess") - pl.col("rides")).abs().mean()))  # expect: no-holdout
"""
    twins(START + script, "shown = train", "shown = test", "predict(train", "predict(test")


def test_arithmetic_replaces_its_first_column(twins):
    script = "frame = frame.with_columns(pl.col('x') / pl.col('rides'))"
    run = RUN.replace("# FIT", "# expect: label-in-features")
    twins(START + script + SPLIT + run, "col('rides')", "col('docks')")
