"""statsmodels. Its models take their data when they are made, labels first."""

from __future__ import annotations

import re

from leakcheck.core.places import Place
from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.facts.rows import NO_ROWS, Part, Rows, Span, Where
from leakcheck.facts.scales import ScaleChange
from leakcheck.flow.operations import learning, row_filters
from leakcheck.flow.operations.coercion import as_table, known_table
from leakcheck.flow.running.handlers import declaration_of, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import LibraryObject, Unknown, Value, blend, pair, text_of
from leakcheck.libraries.table_trainers.horizons import mark_short_lags

_TERM = re.compile(r"""Q\(["'](.+?)["']\)|([A-Za-z_][\w.]*)(?![\w.(=])""")
_LOGGED = re.compile(r"(\w+\.)?log(1p|2|10)?\(\w+\)")


def _terms(side: str) -> list[str]:
    """The columns that a side of a formula adds. Those after a minus sign are left out."""
    added = re.sub(r"-\s*\w+\s*(?![^(]*\))", "", side)
    return [quoted or name for quoted, name in _TERM.findall(added)]


@function(
    "statsmodels",
    "ols wls gls glm rlm logit probit mnlogit poisson negativebinomial quantreg from_formula",
)
def _from_formula(site: Site) -> Value:
    label, inputs = _design(site)
    regression = LibraryObject(
        "regression", site.name.removesuffix(".from_formula"), [label, inputs]
    )
    regression.declaration = declaration_of(regression.name)
    if all(column.sure for column in inputs.every):
        regression.attrs["terms"] = inputs
    return regression


def _design(site: Site) -> tuple[Table, Table]:
    table = as_table(site.arg(1, "data"), site, "frame")
    return design(site.arg(0, "formula", "formula_like"), table, site.place)


def design(formula: Value, table: Table, place: Place) -> tuple[Table, Table]:
    """The label and the inputs that a formula picks from a table. A dot is all other columns."""
    text = text_of(formula)
    sides = [_terms(side) for side in text.split("~")] if HOLE not in text else []
    label = table.keeping(sides[0]) if sides[1:] and sides[0] else table.holding(lineage.fresh())
    if not (written := text.partition("~")[0].strip()).isidentifier():
        change = ScaleChange.LOG if _LOGGED.fullmatch(written) else None
        label = label.each(lambda column: rescaling.rescaled(column, change, place))
    if sides[1:] and re.search(r"[~+]\s*\.(?!\w)", text):
        return label, table.without([*sides[0], *re.findall(r"-\s*(\w+)", text)])
    return label, table.keeping(sides[-1]).but(ordered=False) if sides else table.doubted()


function("patsy", "dmatrices")(lambda site: pair(*_design(site)))
function("patsy", "dmatrix")(lambda site: _design(site)[1])


def _fitted(kind: str, inputs: Table, labels: Value, site: Site) -> LibraryObject:
    made = site.object
    results = LibraryObject(kind, made.name)
    results.declaration = made.declaration
    results.choices = blend(*made.args, *made.kwargs.values(), *site.values).choices
    results.attrs.update(made.attrs, inputs=inputs)
    model = learning.fit(site, results, inputs, labels)
    model.inference = model.statistical = True
    return results


@method("regression", "fit fit_regularized")
def _fit(site: Site) -> Value:
    inputs = as_table(site.object.option(1, "exog", default=Unknown()), site)
    return _fitted("results", inputs, site.object.option(0, "endog"), site)


@method("results", "predict get_prediction")
def _predict(site: Site) -> Value:
    results = site.object
    inputs = as_table(site.arg(0, "exog", default=results.attrs["inputs"]), site)
    if isinstance(terms := results.attrs.get("terms"), Table):
        inputs = inputs.keeping(terms.columns)
    return learning.predict(site, results, inputs)


@method("time_series", "fit")
def _fit_series(site: Site) -> Value:
    made = site.object
    series = as_table(made.option(0, "endog", default=Unknown()), site)
    past = series.holding(lineage.with_steps(lineage.fresh(), series.steps))
    others = known_table(made.kwargs.get("exog"), site)
    return _fitted("forecaster", side_by_side([past, others]) if others else past, series, site)


def _rows_after(rows: Rows) -> Rows:
    """The rest of the series that these rows were cut from, where that is known."""
    if len(rows.parts) != 1 or not rows.parts[0].history:
        return NO_ROWS
    source, (*before, cut) = rows.parts[0]
    is_start = (isinstance(cut, Span) and cut.start is None) or (
        isinstance(cut, Where) and cut.op == "<"
    )
    rest = algebra.opposite(cut) if is_start and isinstance(cut, Span | Where) else None
    return Rows((Part(source, (*before, rest)),)) if rest else NO_ROWS


def _rows_from(start: Value, fitted: Table, site: Site) -> Rows:
    """The rows from `start` on: a position, or the first label of some table's index."""
    if isinstance(start, Table) and start.kind == "row" and len(start.rows.parts) == 1:
        source, history = start.rows.parts[0]
        first = history[-1] if history else None
        is_first = isinstance(first, Span) and first.start is None
        return Rows((Part(source, history[:-1]),)) if is_first else NO_ROWS
    if not isinstance(start, Amount):
        return NO_ROWS
    left = algebra.length(fitted.rows).minus(start).sign
    if left == 1:
        return row_filters.sliced_rows(fitted, start, None, site).rows
    return _rows_after(fitted.rows) if left == 0 else NO_ROWS


@method("forecaster", "forecast get_forecast predict get_prediction")
def _forecast(site: Site) -> Value:
    fitted, start = as_table(site.object.attrs.get("inputs", Unknown()), site), site.arg(0, "start")
    if site.name in ("forecast", "get_forecast"):
        rows = _rows_after(fitted.rows)
    else:
        rows = fitted.rows if start is None else _rows_from(start, fitted, site)
    series = site.object.model.label if site.object.model else None
    mark_short_lags(
        site.object.model, series and fitted.holding(series), site.kwargs.get("exog"), site
    )
    return learning.predict(site, site.object, fitted.but(rows=rows))
