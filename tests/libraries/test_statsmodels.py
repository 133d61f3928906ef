import pytest

START = """
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import mean_absolute_error
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.seasonal import seasonal_decompose

frame = pd.read_csv("ferries.csv")
cut = int(len(frame) * 0.8)
train, test = frame[:cut], frame[cut:]
"""


@pytest.mark.parametrize("make", ["smf.ols", "sm.OLS.from_formula"])
def test_formula_fitted_on_all_rows(twins, make):
    script = f"""
fit = {make}("riders ~ wind + C(day)", data=frame).fit()  # expect: train-test-overlap
print(mean_absolute_error(test["riders"], fit.predict(test)))
"""
    twins(START + script, "data=frame", "data=train")


def test_formula_names_a_share_of_the_label(twins):
    script = """
frame["load"] = frame["riders"] / frame["seats"]
fit = smf.ols("np.log(riders) ~ wind + load", frame[:cut]).fit()  # expect: label-in-features
print(mean_absolute_error(np.log(test["riders"]), fit.predict(frame[cut:])))
"""
    twins(START + script, " + load", "")


def test_inference_needs_no_holdout(expect):
    script = """
fit = sm.OLS(frame["riders"], sm.add_constant(frame[["wind"]])).fit()
print(fit.summary(), mean_absolute_error(frame["riders"], fit.fittedvalues))
"""
    expect(START + script)


@pytest.mark.parametrize(
    "forecast",
    [
        "predict(start=cut, end=len(frame) - 1)",
        "predict(start=test.index[0], end=test.index[-1])",
        "get_prediction(len(train)).predicted_mean",
    ],
)
def test_series_fitted_whole(twins, forecast):
    script = f"""
fit = ARIMA(frame["riders"], order=(1, 1, 1)).fit()  # expect: train-test-overlap
print(mean_absolute_error(test["riders"], fit.{forecast}))
"""
    twins(START + script, "ARIMA(frame", "ARIMA(train")


def test_walk_forward(expect):
    script = """
history, guesses = list(train["riders"]), []
for actual in test["riders"]:
    guesses.append(ARIMA(history, order=(1, 1, 1)).fit().forecast()[0])
    history.append(actual)
print(mean_absolute_error(test["riders"], guesses))
"""
    expect(START + script)


def test_refit_to_forecast_the_future(expect):
    script = """
print(mean_absolute_error(test["riders"], ARIMA(train["riders"]).fit().forecast(len(test))))
print(ARIMA(frame["riders"]).fit().forecast(len(test)))
"""
    expect(START + script)


def test_decomposition_looks_both_ways(twins):
    script = """
parts = seasonal_decompose(frame["wind"], period=7)  # expect: future-in-features
frame["trend"] = parts.trend
fit = sm.OLS(frame["riders"][:cut], frame[["trend"]][:cut]).fit()
print(mean_absolute_error(test["riders"], fit.predict(frame[["trend"]][cut:])))
"""
    twins(START + script, "period=7", "period=7, two_sided=False")


def test_design_matrices(twins):
    script = """
from patsy import dmatrices
from sklearn.linear_model import Ridge
frame["wind"] = frame["wind"].fillna(frame["wind"].mean())  # expect: fit-before-split
y, X = dmatrices("riders ~ wind + C(day) - 1", frame, return_type="dataframe")
print(Ridge().fit(X[:cut], y[:cut]).score(X[cut:], y[cut:]))
"""
    twins(START + script, 'frame["wind"].mean()', "0")


def test_order_chosen_by_the_test_period(twins):
    script = """
def error(order, past, future):
    guesses = ARIMA(past["riders"], order=order).fit().forecast(len(future))
    return mean_absolute_error(future["riders"], guesses)
orders = [(1, 1, 0), (2, 1, 1)]
best = min(orders, key=lambda order: error(order, train, test))  # expect: tuned-on-test
print(error(best, train, test))
"""
    twins(START + script, "(order, train, test))", "(order, train[:-30], train[-30:]))")
