"""statsmodels. Its models take their data when they are made, labels first."""

from __future__ import annotations

import re

from leakcheck.flow import learning
from leakcheck.flow.coercion import as_table
from leakcheck.flow.libraries.registry import classes, function, method
from leakcheck.flow.run import Site
from leakcheck.flow.values import Thing, Unknown, Value

classes("statsmodels", "OLS WLS GLS GLM RLM Logit Probit MNLogit Poisson QuantReg", "regression")
_TERM = re.compile(r"[A-Za-z_][\w.]*(?![\w.(])")


@function("statsmodels", "ols wls glm logit probit mnlogit poisson rlm")
def _from_formula(site: Site) -> Value:
    formula, table = site.arg(0, "formula"), as_table(site.arg(1, "data"), site, "frame")
    sides = [_TERM.findall(side) for side in formula.split("~")] if isinstance(formula, str) else []
    if len(sides) != 2 or not sides[0]:
        return Thing("regression", site.name, [Unknown(), table.doubted()])
    return Thing("regression", site.name, [table.keeping(sides[0]), table.keeping(sides[1])])


@method("regression", "fit fit_regularized")
def _fit(site: Site) -> Value:
    regression = site.receiver
    results = Thing("results", regression.name)
    inputs = regression.option(1, "exog", default=Unknown())
    model = learning.fit(site, results, inputs, regression.option(0, "endog"))
    model.inference = model.statistical = True
    results.attrs["inputs"] = inputs
    return results


@method("results", "predict")
def _predict(site: Site) -> Value:
    results = site.receiver
    return learning.predict(site, results, site.arg(0, "exog", default=results.attrs["inputs"]))
