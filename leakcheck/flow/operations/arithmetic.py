"""Arithmetic and comparisons on tables, with the models and metrics that people write in them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import reduce

from leakcheck.facts.records import BY_HAND, Column, StepKind
from leakcheck.facts.rows import Event, Side, Where
from leakcheck.facts.scales import ScaleChange, ValueScale
from leakcheck.facts.terms import Formula
from leakcheck.flow.operations import learning, model_outputs, statistics
from leakcheck.flow.operations.coercion import known_table, tables_in
from leakcheck.flow.operations.forecasts import aligned
from leakcheck.flow.operations.own_metrics import noting_truth
from leakcheck.flow.operations.row_filters import inverse, mask_of, new_split, unknown_filter
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.drafts import Residuals
from leakcheck.flow.state.table import Table, overlaid
from leakcheck.flow.state.values import (
    LibraryObject,
    Unknown,
    Value,
    amount_of,
    blend,
    is_certain,
    is_number,
    key_of,
)

COMPARISONS = {"==": "==", "!=": "!=", "<": "<", "<=": "<", ">": ">", ">=": ">"}
_MIRRORED = {"<": ">", ">": "<"}
_ORDER_KEEPING = frozenset({"+", "-", "*", "/", "**"})
_ERROR_METRICS = {"abs": "mae", "square": "mse"}
_RESCALINGS = {
    "log": ScaleChange.LOG, "log1p": ScaleChange.LOG, "exp": ScaleChange.EXP,
    "sqrt": ScaleChange.ROOT, "square": ScaleChange.SQUARE,
}  # fmt: skip


def combine(op: str, left: Value, right: Value, site: Site) -> Value:
    """`left op right`, where at least one is a table."""
    if op == "@":
        return product(left, right, site)
    if isinstance(left, Table) and isinstance(right, Table):
        return _of_tables(op, left, right, site)
    flipped = not isinstance(left, Table)
    table, other = (right, left) if flipped else (left, right)
    assert isinstance(table, Table)
    if table.error:
        squared = op == "**" and other == 2
        return table.but(error="square" if squared else table.error, detail=table.detail)
    if table.predictions and op == "+" and isinstance(other, Unknown) and other.scores:
        return blend(other)  # a loss, with a further term that is made of outputs
    if table.predictions and op in ("==", "!=", "-") and _may_be_labels(other):
        return _against_labels(op, table, lineage.fresh(), site)
    result = table.each(_with_scalar(op, other, flipped, site))
    if isinstance(other, Unknown) and other.choices:
        result.chosen = other.choices
    if op in (">", ">=") and isinstance(other, float):
        for prediction in table.predictions:
            prediction.threshold = other
    if op in COMPARISONS:
        result.mask = _compared(table, op, other, flipped, result, site)
    return result


def _may_be_labels(value: Value) -> bool:
    return isinstance(value, Unknown) and not value.shaped and bool(value.maker)


def _with_scalar(op: str, other: Value, flipped: bool, site: Site) -> Callable[[Column], Column]:
    steps = statistics.used(other, "scale" if op in _ORDER_KEEPING else "")
    constant = Formula("constant", (other,)) if is_certain(other) else None
    if op not in _ORDER_KEEPING and isinstance(other, Unknown):
        constant = other.formula
    place = site.place

    def change(column: Column) -> Column:
        operands = (constant, column.formula) if flipped else (column.formula, constant)
        how = lineage.formula(op, *operands)
        if op not in _ORDER_KEEPING:
            made = lineage.with_steps(lineage.coarsened(column, place, how), steps)
            return rescaling.cut(made, place) if op in COMPARISONS else made
        scale = _scale_after(column, op, other, flipped, bool(steps), site)
        if steps:
            return lineage.with_steps(column._replace(scale=scale), steps)
        if constant or column.predictions or isinstance(column.identity, lineage.Header):
            return column._replace(formula=how, scale=scale)
        return lineage.combined([column], place)._replace(name=column.name, sure=column.sure)

    return change


def _scale_after(
    column: Column, op: str, other: Value, flipped: bool, is_learned: bool, site: Site
) -> ValueScale:
    """An offset is no change of scale: `exp(x) - 1` undoes `log(x + 1)`."""
    number = abs(other) if is_number(other) else None
    if op == "+" or (op == "-" and not flipped):
        return (rescaling.averaged(column) if op == "+" else column).scale
    change, factor = None, None
    if op == "**" and number:
        powers = {0.5: ScaleChange.ROOT, 2: ScaleChange.SQUARE}
        change = ScaleChange.EXP if flipped else powers.get(number)
    elif op == "*" and (number or is_learned):
        change, factor = ScaleChange.TIMES, number
    elif op == "/" and not flipped and (number or is_learned):
        change, factor = (ScaleChange.TIMES, 1 / number) if number else (ScaleChange.SCALE, None)
    return rescaling.changed(column, change, site.place, factor)


def subject_of(table: Table, column: Column) -> Hashable:
    """Equal for two tests of the same values."""
    return "index" if table.kind == "index" else column.formula or column.identity


def _compared(
    table: Table, op: str, value: Value, flipped: bool, result: Table, site: Site
) -> tuple[Event, ...]:
    test = COMPARISONS[op]
    test = _MIRRORED.get(test, test) if flipped else test
    if table.view == "random" and test in "<>":
        share = 1 - value if isinstance(value, float) else None
        splits = table.detail
        if (key := key_of(value)) not in splits:
            splits[key] = new_split(site, "random mask", table.rows, {"test_size": share})
        # What lies beyond one threshold lies beyond the nearer ones on the same numbers too.
        bounds = [k for k in splits if isinstance(k, float) and k != value]
        nearer = [k for k in bounds if isinstance(value, float) and (k > value) == (test == "<")]
        return tuple(Side(splits[k], "<>".index(test)) for k in (*nearer, key))
    column = table.merged(site.place)
    if isinstance(value, bool) and test in ("==", "!=") and table.mask:
        return table.mask if value == (test == "==") else inverse(table.mask, site)
    if isinstance(value, bool | int) and value in (0, 1) and test in ("==", "!="):
        value = int(value)
    subject = subject_of(table, column)
    names = frozenset(name for name in column.inputs if isinstance(name, str))
    known = value if isinstance(value, str | int | float) else amount_of(value)
    condition = result.only.formula if result.only else None
    return (Where(subject, test, known, site.place, condition, names, op in ("<=", ">=")),)


def _of_tables(op: str, left: Table, right: Table, site: Site) -> Value:
    if left.error or right.error:
        errors, other = (left, right) if left.error else (right, left)
        if other.error:
            return errors.but(error="square" if op == "*" else errors.error, detail=errors.detail)
        if op == "/" and errors is left and errors.error != "square":
            return errors.but(error=errors.error, detail=_relative(errors.detail, other))
        gradient = op == "*" and errors.error == "residual" and not other.predictions
        return errors.but(error="gradient" if gradient else errors.error, detail=errors.detail)
    if bool(left.predictions) != bool(right.predictions):
        output, truth = (left, right) if left.predictions else (right, left)
        if op in ("==", "!=", "-", "&"):
            output = aligned(output, truth)
            first, merged = learning.chosen_rows(output)[0], truth.holding(truth.merged(site.place))
            label = learning.label_of(merged, site, first.rows, first.features)
            return _against_labels(op, output, label, site)
    if left.only and right.only:
        result = _of_columns(op, left, right, site)
    elif left.only or right.only:
        wide, narrow = (right, left.only) if left.only else (left, right.only)
        result = wide.each(lambda column: _paired(column, narrow, site))
        if all(part.source.opaque and not part.history for part in wide.rows.parts):
            result.rows = (left if left.only else right).rows  # it may be a constant of any shape
    elif left.columns.keys() == right.columns.keys() and not left.rest:
        columns = {key: _paired(c, right.columns[key], site) for key, c in left.columns.items()}
        result = left.but(columns=columns)
    else:
        result = overlaid(left, right)
    if op in ("*", "+") and bool(left.predictions) != bool(right.predictions):
        result = noting_truth(result, *((left, right) if left.predictions else (right, left)), site)
    result.chosen = left.chosen or right.chosen
    if op == "&":
        result.mask = tuple(dict.fromkeys(mask_of(left, site) + mask_of(right, site)))
    elif op == "|":
        # The formula is bounded in size, and so is the cost of comparing it.
        column = result.merged(site.place)
        result.mask = (unknown_filter(column.formula or column.identity, site),)
    elif op in COMPARISONS and right.kind == "row" and left.kind != "row":
        result.mask = _compared(left, op, right, False, left.holding(lineage.fresh()), site)
    return result


def _relative(made: Residuals, divisor: Table) -> Residuals:
    """Errors as shares, of the truth or else of the predictions."""
    column = divisor.only
    if column and column.scale.history == made.compared.output.history:
        if column.identity == made.output and column.scale.since == made.compared.output.since:
            return made._replace(compared=made.compared._replace(swapped=True))
    if column and column.identity == made.label.identity:
        return made._replace(compared=made.compared._replace(swapped=False))
    return made


def _paired(column: Column, other: Column | None, site: Site) -> Column:
    made = lineage.combined([column, other] if other else [column], site.place)
    return made._replace(name=column.name, sure=column.sure)


def _of_columns(op: str, left: Table, right: Table, site: Site) -> Table:
    a, b = left.merged(site.place), right.merged(site.place)
    how = lineage.formula(op, a.formula, b.formula)
    if a.identity == b.identity:
        column = rescaling.lost(lineage.coarsened(lineage.either(a, b), site.place, how))
    elif op == "-" and a.past and a.past.total and a.inputs - {a.identity} == b.inputs:
        column = lineage.shifted(a, a.past, None, forward=bool(a.future))  # the earlier rows' total
    elif op == "-" and _is_group_total(a, b):
        steps = (replace(s, cross_fitted=s.inputs == {b.identity}) for s in a.steps)
        column = lineage.combined([a._replace(steps=tuple(steps))], site.place)
    else:
        column = lineage.combined([a, b], site.place, how)
        if op == "+" and a.predictions and b.predictions:
            column = column._replace(scale=rescaling.of_sum(a.scale, b.scale))
    if op in _ORDER_KEEPING and {a.dtype, b.dtype} <= {"int", "float"}:
        column = column._replace(
            dtype="int" if a.dtype == b.dtype == "int" and op != "/" else "float"
        )
    return (right if left.kind == "row" != right.kind else left).holding(column)


def _is_group_total(total: Column, own: Column) -> bool:
    """Less the row's own value, it leaves that of the group's other rows."""
    made = [step for step in total.steps if step.within and step.kind is StepKind.STATISTIC]
    names = {step.call.name for step in made if step.inputs == {own.identity}}
    counts = any(step.call.name in ("count", "size") for step in made)
    return own.identity not in total.inputs and ("sum" in names or ("mean" in names and counts))


def _against_labels(op: str, output: Table, label: Column, site: Site) -> Value:
    if op == "-":
        errors = output.holding(lineage.combined([label], site.place))
        compared = model_outputs.compared(output, label, site)
        identity = output.merged(site.place).identity
        made = Residuals(learning.chosen_rows(output), label, compared, identity)
        return errors.but(error="residual", detail=made)
    metric = "confusion_matrix" if op == "&" else "accuracy"
    return learning.compare(site, metric, [output, output.holding(label)])


def summed_errors(errors: Table, site: Site) -> Unknown:
    """The total or mean of predictions less labels: a score, or else a gradient."""
    if errors.error == "gradient":
        return _descend(errors, site)
    if errors.error not in _ERROR_METRICS:
        return Unknown()
    predictions, label, compared, _ = errors.detail
    metric = _ERROR_METRICS[errors.error]
    if compared.swapped is not None:  # they are shares
        metric, compared = (
            ("mape", compared) if metric == "mae" else (metric, compared._replace(swapped=None))
        )
    return learning.score(site, metric, predictions, label, compared=compared)


def _descend(errors: Table, site: Site) -> Unknown:
    predictions, label, *_ = errors.detail
    own = [
        p for p in predictions if isinstance(p.learner, LibraryObject) and p.learner.name == BY_HAND
    ]
    weights = Unknown()
    for prediction in own:
        weights.model = learning.update(site, prediction, label)
        for loop in site.run.loops:
            loop.fitted += [weights.model] if weights.model else []
    return weights


def product(left: Value, right: Value, site: Site) -> Value:
    """A matrix product: a linear model's prediction, its gradient, or its closed form."""
    tables = [value for value in (left, right) if isinstance(value, Table)]
    errors = [table for table in tables if table.error]
    if len(errors) == 2:
        return summed_errors(errors[0].but(error="square", detail=errors[0].detail), site)
    if errors:
        return _descend(errors[0], site) if len(tables) == 2 else errors[0]
    if not tables:
        return blend(left, right)
    if isinstance(left, Table) and isinstance(right, Table):
        if left.view == "transposed" and right.only and not left.only:
            return solve(left, right, site)
        return Unknown()
    table = tables[0]
    if table.view == "transposed" and table is right:
        return table  # on the way to the normal equations
    weights = blend(right if table is left else left)
    learner = LibraryObject("network", BY_HAND)
    learner.model = weights.model
    output = learning.predict(site, learner, table)
    steps = joined(table.steps, weights.steps)  # it may be a projection, and feed a model
    return output.with_steps(steps)


def solve(inputs: Value, labels: Value, site: Site) -> Unknown:
    """The weights of a least-squares fit."""
    weights = Unknown()
    if known_table(inputs, site) and known_table(labels, site):
        learner = LibraryObject("model", BY_HAND)
        weights.model = learning.fit(site, learner, inputs, labels, tentative=True)
    return weights


def mapped(table: Table, op: str | None, site: Site, *options: object) -> Table:
    """An elementwise function that keeps values apart, such as a logarithm."""
    if table.error:
        error = op if op in ("abs", "square") else table.error
        return table.but(error=error, detail=table.detail)
    declared = site.declaration.rescales
    how = ScaleChange(declared) if declared else _RESCALINGS.get(op or "")

    def change(column: Column) -> Column:
        scale = column.scale if op == "abs" else rescaling.changed(column, how, site.place)
        return column._replace(formula=lineage.formula(op, column.formula, *options), scale=scale)

    return table.each(change)


def classed(table: Table, op: str | None, site: Site, *options: object) -> Table:
    """An elementwise function that merges values, such as a test or a binning."""

    def change(column: Column) -> Column:
        how = lineage.formula(op, column.formula, *options)
        return lineage.coarsened(column, site.place, how)

    return table.each(change)


def negated(table: Table, site: Site) -> Table:
    result = classed(table, "~", site)
    result.mask = inverse(mask_of(table, site), site)
    return result


def conditional(tests: Sequence[Value], outcomes: Sequence[Value], site: Site) -> Table | None:
    """A value that, row by row, is one of the outcomes. None if no table is involved."""
    tables = [table for value in (*outcomes, *tests) for table in tables_in(value)]
    if not tables:
        return None
    if errors := [value for value in outcomes if isinstance(value, Table) and value.error]:
        return errors[0].but(error=errors[0].error, detail=errors[0].detail)  # a masked loss
    steps = statistics.used(blend(*outcomes), "fill")
    if not all(table.only for table in tables):
        return max(tables, key=lambda table: not table.only).with_steps(steps)
    columns = [table.merged(site.place) for table in tables]
    if all(column.identity == columns[0].identity for column in columns):
        column = columns[0]
        for other in columns[1:]:
            column = lineage.either(column, other)
        if not (kept := [table for outcome in outcomes for table in tables_in(outcome)]):
            column = lineage.coarsened(column, site.place)
        else:  # the tests lend it no values
            scales = (table.merged(site.place).scale for table in kept)
            column = column._replace(scale=reduce(rescaling.of_either, scales))
    else:
        column = lineage.combined(columns, site.place)
    how = None
    if len(tests) == 1 and len(outcomes) == 2:
        how = lineage.formula("where", *(_formula_of(value) for value in (*tests, *outcomes)))
    result = tables[0].holding(lineage.with_steps(column._replace(formula=how), steps))
    result.chosen = next((table.chosen for table in tables if table.chosen), ())
    return result


def _formula_of(value: Value) -> Formula | None:
    if isinstance(value, Table):
        return value.only.formula if value.only else None
    return Formula("constant", (value,)) if is_certain(value) else None
