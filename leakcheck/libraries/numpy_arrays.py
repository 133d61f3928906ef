"""numpy and scipy, and the functions of torch and TensorFlow that mirror them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate, pairwise

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount, Length
from leakcheck.facts.records import StepKind
from leakcheck.facts.rows import Rows
from leakcheck.facts.scales import ScaleChange
from leakcheck.flow.operations import (
    arithmetic,
    learning,
    operators,
    row_filters,
    statistics,
    storage,
)
from leakcheck.flow.operations.access import MAX_COUNTED
from leakcheck.flow.operations.batch_values import averaged
from leakcheck.flow.operations.coercion import as_table, known_table, positions, tables_in
from leakcheck.flow.operations.unknown_calls import row_wise, rows_kept
from leakcheck.flow.running.handlers import H, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import (
    Library,
    Map,
    Partial,
    Range,
    Seq,
    Slice,
    Unknown,
    Value,
    blend,
    items_of,
    pair,
)
from leakcheck.libraries.pandas.frame_building import concatenate, is_across
from leakcheck.libraries.python.builtin_functions import make_range
from leakcheck.libraries.roles.catalogue import operand, role
from leakcheck.libraries.roles.value_roles import unchanged


def arrays(names: str) -> Callable[[H], H]:
    """Declare functions under each of the array libraries."""

    def declare(handler: H) -> H:
        for package in ("numpy", "torch", "tensorflow"):
            function(package, names)(handler)
        return handler

    return declare


# The argument lends its device, type or shape, and none of its values.
method("Unknown", "to cuda type_as view_as expand_as reshape_as")(lambda site: site.receiver)


@role("as-method", "method")
def _as_method(site: Site) -> Value:
    """On a table, it does what that table's `method` does. By default they have one name."""
    value, name = operand(site), site.declaration.method or site.short_name
    if isinstance(value, Unknown) and value.maker and name in ("mean", "std") and not value.shaped:
        value = as_table(value, site)
    table = known_table(value, site) if isinstance(value, Table | Seq) else None
    if table and isinstance(value, Seq) and table.predictions:
        vote = rescaling.averaged(table.merged(site.place))  # of an ensemble
        picks_class = name in ("argmax", "argmin")
        return table.holding(rescaling.cut(vote, site.place) if picks_class else vote)
    if table and name == "corr" and (other := known_table(site.arg(1), site)):
        if table.predictions or other.predictions:
            return learning.compare(site, "other", [table, other])
    if table:
        return site.send(table, name, *site.args[1:], **site.kwargs)
    result = blend(*site.values)
    if name == "mean":
        return averaged(result, site)
    picks = name in ("argmax", "argmin", "argsort", "max", "min")
    return learning.choose(site, result) if picks and result.scores else result


@arrays("where nonzero flatnonzero select")
def _where(site: Site) -> Value:
    test = site.arg(0, "condition")
    if len(site.args) > 1:
        outcomes = site.args[1:] if site.short_name == "where" else items_of(site.args[1])
        return arithmetic.conditional(items_of(test), outcomes, site) or blend(*site.args)
    if not isinstance(test, Table):
        return blend(test)
    index = row_filters.select_rows(test.holding(lineage.position(), "index"), test, site)
    return index if site.short_name == "flatnonzero" else pair(index)


@arrays("concatenate concat cat vstack hstack column_stack stack dstack row_stack append")
@function("scipy", "hstack vstack")
def _concatenate(site: Site) -> Value:
    name = site.short_name
    parts = Seq(site.args[:2]) if name == "append" else site.arg(0, "tup", "arrays", "tensors")
    if name == "append" and "arr" in site.kwargs:
        parts = Seq([site.kwargs["arr"], site.kwargs.get("values")])
    across = name in ("hstack", "column_stack", "dstack") or is_across(
        site, 2 if name == "append" else 1
    )
    tables = tables_in(parts)
    if site.name == "numpy.hstack" and _are_flat(tables):
        across = False  # flat arrays join end to end
    if name in ("concatenate", "concat", "cat") and (sample := _one_sample(parts)):
        return sample
    if name in ("vstack", "stack") and not across and _are_components(tables):
        return side_by_side(tables, tables[0].kind).but(view="transposed")
    if name == "stack" and not across and isinstance(parts, Seq) and parts.open:
        parts = known_table(parts, site) or parts  # each item is one sample
    result = concatenate(parts, across, site)
    if not isinstance(result, Table):
        return result
    complete = not across or len(tables) == len(items_of(parts))
    result = unchanged(result, "array")
    return result if complete else result.but(ordered=False)


def _one_sample(parts: Value) -> Table | None:
    """One row's values, joined to that row of an array of which nothing is known."""
    rows = tables_in(parts)
    if not isinstance(parts, Seq) or parts.open or any(row.kind != "row" for row in rows):
        return None
    read = [row for row in rows if any(source.reader for source in row.rows.sources)]
    if len({row.rows for row in read}) != 1 or len(read) == len(rows):
        return None
    return side_by_side([*read, *(row for row in rows if row not in read)], "row")


def _are_components(tables: list[Table]) -> bool:
    """Parts of one decomposed series, which are laid one under another."""
    columns = [table.only for table in tables]
    is_filtered = any(c and c.future and c.future.lasting for c in columns)
    return is_filtered and all(columns) and len({table.rows for table in tables}) == 1


def _are_flat(tables: list[Table]) -> bool:
    """Single columns of different rows. A vectoriser's one column stands for a matrix."""
    columns = [table.only for table in tables]
    flat = all(c and all(s.kind is not StepKind.VECTORISER for s in c.steps) for c in columns)
    return flat and len({table.rows for table in tables}) > 1


def _cuts_between(sizes: Value, site: Site) -> Value:
    if not isinstance(sizes, Seq) or sizes.open:
        return sizes
    if -1 in sizes.items[:-1]:
        return Unknown()
    return Seq(accumulate(sizes.items[:-1], lambda a, b: operators.binary("+", a, b, site)))


@arrays("split array_split")
def _split(site: Site) -> Value:
    table, cuts = known_table(site.arg(0), site), site.arg(1, "indices_or_sections")
    if table and package_of(site.name) == "tensorflow":
        cuts = _cuts_between(site.arg(1, "num_or_size_splits"), site)
    if table and package_of(site.name) == "torch":  # it takes sizes, not cuts
        return site.send(table, "split", *site.args[1:], **site.kwargs)
    if table and isinstance(cuts, int) and 0 < cuts <= MAX_COUNTED:
        cuts = Seq(algebra.length(table.rows).times(part / cuts) for part in range(1, cuts))
    if table is None or is_across(site, 2) or not isinstance(cuts, Seq) or cuts.open:
        return Unknown()
    bounds = [None, *cuts.items, None]
    spans = (Slice(start, stop) for start, stop in pairwise(bounds))
    return Seq(row_filters.select_rows(table, span, site) for span in spans)


@function("numpy", "delete setdiff1d")
def _delete(site: Site) -> Value:
    table, dropped = known_table(site.arg(0), site), site.arg(1, "obj")
    if table is None:
        return blend(*site.args)
    if not is_across(site, 2):
        return row_filters.without_rows(table, row_filters.select_rows(table, dropped, site), site)
    keys = list(table.columns)
    numbers = [item for item in items_of(dropped) if isinstance(item, int)]
    if table.ordered and numbers and all(-len(keys) <= number < len(keys) for number in numbers):
        return table.without([keys[number] for number in numbers])
    return table.doubted()


@arrays("arange")
def _arange(site: Site) -> Value:
    numbers = make_range(site)
    return (
        positions(numbers, site) if isinstance(numbers, Range) and numbers.step == 1 else Unknown()
    )


@arrays("unique")
def _unique(site: Site) -> Value:
    table = known_table(site.arg(0), site)
    if table and site.kwargs.get("return_counts") is True:
        return site.send(table, "value_counts")
    return table.but(kind="values") if table and not site.kwargs else Unknown()


@function("statsmodels", "add_constant")
def _add_constant(site: Site) -> Value:
    value = site.arg(0, "data")
    return value.but(ordered=False) if isinstance(value, Table) else value


@function("numpy", "pinv")
def _pseudo_inverse(site: Site) -> Value:
    """It has the shape of the transpose, and leads to a least-squares fit as that does."""
    value = site.arg(0, "a")
    return value.but(view="transposed") if isinstance(value, Table) else Unknown()


@arrays("svd eig eigh histogram histogram_bin_edges")
def _decompose(site: Site) -> Value:
    value = site.arg(0, "a")
    return (
        statistics.statistic(value, site.short_name, site)
        if isinstance(value, Table)
        else blend(value)
    )


@function("numpy", "lstsq polyfit")
def _least_squares(site: Site) -> Value:
    weights = arithmetic.solve(site.arg(0), site.arg(1), site)
    if weights.model and site.short_name == "polyfit":
        weights.model.statistical = True  # how well the curve fits its own points is the result
    return weights


@function("numpy", "apply_along_axis")
def _apply_along_axis(site: Site) -> Value:
    table = known_table(site.arg(2, "arr"), site)
    if table is None or not isinstance(site.arg(1, "axis"), int):
        return rows_kept(site)
    given = table.but(kind="row" if is_across(site, 1) else table.kind)
    made = known_table(site.call(site.arg(0, "func1d"), given, *site.args[3:]), site)
    return made.but(kind="array") if made else rows_kept(site)


@function("numpy", "polyval")
def _polyval(site: Site) -> Value:
    return arithmetic.product(site.arg(1), site.arg(0), site)


@function("numpy", "poly1d")
def _polynomial(site: Site) -> Value:
    return Partial(Library("numpy.polyval"), (site.arg(0),))


@function("numpy", "flip flipud")
def _flip(site: Site) -> Value:
    """Along the first axis it reverses the rows, and along any other it mirrors each of them."""
    table, axis = known_table(site.arg(0, "m"), site), site.arg(1, "axis")
    if table and axis in (None, 0):
        return row_filters.select_rows(table, Slice(None, None, -1), site)
    is_inner = all(isinstance(each, int) and each for each in items_of(axis))
    return row_wise(site) if is_inner else rows_kept(site)


@function("numpy", "roll")
def _roll(site: Site) -> Value:
    table = known_table(site.arg(0), site)
    axis = site.arg(2, "axis")
    return site.send(table, "shift", site.arg(1, "shift"), axis=axis) if table else Unknown()


@arrays("diff")
def _differences(site: Site) -> Value:
    """Unlike a frame's method, it runs along the last axis, and `n` repeats it."""
    table = known_table(site.arg(0, "a", "input"), site)
    if table is None:
        return blend(*site.values)
    axis = site.arg(2, "axis", "dim", default=-1)
    return site.send(table, "diff", axis=0 if axis == -1 and table.only else axis)


@function("numpy", "norm sort")
def _along_axis(site: Site) -> Value:
    table = known_table(site.arg(0, "x", "a"), site)
    across = is_across(site, 2 if site.short_name == "norm" else 1)
    if table and site.short_name == "norm" and (across or table.kind == "row"):
        return site.send(table, "norm", axis=1)
    return row_wise(site) if across or (table and table.kind == "row") else rows_kept(site)


@function("numpy", "sliding_window_view")
def _windows(site: Site) -> Value:
    table = known_table(site.arg(0), site)
    if table and is_across(site, 2) and not table.only:
        return row_wise(site)
    return row_filters.as_windows(table, site, site.arg(1, "window_shape")) if table else Unknown()


@function("numpy", "loadtxt genfromtxt")
def _loadtxt(site: Site) -> Value:
    renamed = {
        "delimiter": "sep",
        "skip_header": "skiprows",
        "skiprows": "skiprows",
        "usecols": "usecols",
        "max_rows": "nrows",
        "skip_footer": "skipfooter",
    }
    options = {new: plain(site.kwargs[old]) for old, new in renamed.items() if old in site.kwargs}
    options = {"sep": r"\s+", "header": None, **options}
    return storage.read_table(site.arg(0, "fname"), site, options, "array")


@function("numpy", "save savez savez_compressed savetxt")
@function("scipy", "save_npz")
def _save(site: Site) -> None:
    path, suffix = site.arg(0, "file"), {"save": ".npy", "savetxt": ""}.get(site.short_name, ".npz")
    if isinstance(path, str) and not path.endswith(suffix):
        path = operators.concatenated(path, suffix)
    is_archive = site.short_name in ("savez", "savez_compressed")
    storage.save(path, Map(dict(site.kwargs)) if is_archive else site.arg(1, "arr"), site)


@function("scipy", "boxcox yeojohnson winsorize")
def _standardise(site: Site) -> Value:
    table = known_table(site.arg(0), site)
    is_fixed = site.arg(1, "lmbda") is not None and site.short_name != "winsorize"
    if table is None or is_fixed or is_across(site):
        return row_wise(site)
    scaled = table.with_steps((statistics.learned(table, site.name, site, StepKind.SCALER),))
    if site.short_name == "winsorize":
        return scaled
    return pair(
        scaled.each(lambda c: rescaling.rescaled(c, ScaleChange.SCALE, site.place)), Unknown()
    )


@function("scipy", "pearsonr spearmanr")
def _correlation(site: Site) -> Value:
    tables = tables_in(Seq(site.args[:2]))
    if any(table.predictions for table in tables):
        return learning.compare(site, "other", tables)
    return statistics.statistic(tables[0], "corr", site) if tables else Unknown()


@function("numpy", "zeros ones empty")
def _blank(site: Site) -> Value:
    """An array in the shape of a table has a place for each of its rows."""
    blank, shape = Unknown(), site.arg(0, "shape")
    if isinstance(shape, Seq) and shape.kind == "shape" and isinstance(shape.items[0], Amount):
        for key, _ in shape.items[0].terms:
            if (
                isinstance(key, Length)
                and isinstance(key.of, Rows)
                and shape.items[0] == Amount.of(key)
            ):
                blank.rows = key.of
    return blank
