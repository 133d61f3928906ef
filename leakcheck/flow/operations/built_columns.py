"""What a recorded operation says of its result's rows and columns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

from leakcheck.facts import recipes
from leakcheck.facts.recipes import Made, Recipe
from leakcheck.facts.records import Column
from leakcheck.facts.rows import Base, Feed
from leakcheck.facts.terms import COMPARISONS, Formula
from leakcheck.flow.state.table import Table

MAX_TITLES = 5_000
_THINNING = ("dropna()", "drop_duplicates()", "tail()", "nth()")  # no formula says what they keep
_EXACT_IN_FORMULAS = frozenset(
    {recipes.GET, recipes.SPLIT, recipes.TAKE, recipes.SHUFFLE, recipes.RESAMPLE, *COMPARISONS}
    | {*"~ values to_numpy() copy() ravel() reset_index() sample() head() iloc loc".split()}
)


def describe(table: Table, recipe: Recipe, operands: Sequence[Table], makes: bool) -> None:
    """Give the table its recipe, and a formula to each of its columns that has none."""
    rows, is_frame = table.rows, table.kind == "frame"
    operands = [*operands[:1], *(each for each in operands[1:] if each.kind != "index")]
    is_stack = recipe.op == "pandas.concat" and rows.joined_at == recipe.place
    kin = [] if is_stack else [each for each in operands if each.rows.sources == rows.sources]
    primary = kin[0].recipe if kin else None
    is_lookup = recipe.op == "map()" and bool(primary and recipe.files != primary.files)
    is_join = recipe.op in recipes.JOINS or is_lookup or len(kin) < len(operands)
    is_base = not primary or (is_frame and (is_join or recipe.files != primary.files))
    bases = [each.rows.base for each in operands] if is_stack else [rows.base]
    joins = (is_base and not is_stack) or any(base and base.joins for base in bases)

    if table.only and not is_frame and primary and recipe.op not in _EXACT_IN_FORMULAS:
        if is_join:  # it is looked up in another table
            table.columns = table.each(lambda c: c._replace(formula=None, origin=None)).columns
        elif joins:  # a formula leaves out casts, rounding and the like
            table.columns = table.each(lambda c: c._replace(formula=None)).columns

    titles = primary.titles if primary else frozenset[str]()
    if is_stack:
        titles = titles.union(*(each.recipe.titles for each in operands if each.recipe))
    unbuilt = {
        key: column
        for key, column in (table.columns.items() if makes and not table.view else ())
        if column.formula is None or (is_stack and _differs(key, column, operands))
        if not column.predictions and len(titles) < MAX_TITLES
    }
    made = {
        key: _made(key, titles, recipe, is_frame)
        for key in unbuilt
        if (isinstance(key, str) if is_frame else table.only)
    }
    if made and is_frame:
        titles = titles.union(each.title for each in made.values())
    table.recipe = recipe = replace(recipe, primary=primary, titles=titles, makes=(*made.values(),))

    if is_join and not is_stack and not table.view:
        side = next((each.recipe for each in operands if each not in kin[:1]), None)
        side = recipe.inputs[-1] if is_lookup else side  # counts and dicts are no tables
        feed = Feed(recipe, recipe.inputs.index(side) if primary and side else None)
        is_aggregate = feed.number is None
        fed = {k: _fed(c, feed) for k, c in unbuilt.items() if is_aggregate or _is_new(c, kin[0])}
        table.columns = table.columns | fed
        table.rest = table.rest and (
            _fed(table.rest, feed) if not kin or not kin[0].rest else table.rest
        )
    if made:
        built = {key: _built(table.columns[key], each, recipe, joins) for key, each in made.items()}
        table.columns = table.columns | built
    if (is_base or (joins and is_frame and recipe.op in _THINNING)) and rows and recipe.files:
        table.rows = replace(rows, base=Base(recipe, replace(rows, base=None), joins))


def _is_new(column: Column, own: Table) -> bool:
    return own.kind != "frame" or all(column.inputs != each.inputs for each in own.every)


def _fed(column: Column, feed: Feed) -> Column:
    return column._replace(inputs=column.inputs | {feed})


def _differs(key: Hashable, column: Column, pieces: Sequence[Table]) -> bool:
    """Whether no one formula gives it for all the stacked tables."""
    formulas = {piece.columns[key].formula for piece in pieces if key in piece.columns}
    return len(formulas) > 1 or bool(column.formula and column.formula.built)


def _made(key: Hashable, titles: frozenset[str], recipe: Recipe, in_frame: bool) -> Made:
    name = str(key) if isinstance(key, str) else ""
    return Made(name if in_frame and name not in titles else f"{name}@{recipe.digest}", name)


def _built(column: Column, made: Made, recipe: Recipe, joins: bool) -> Column:
    """In a joined table, it is judged as a file's columns are."""
    origin = made.title if joins and made.title == made.name else column.origin
    return column._replace(formula=Formula("built", (made.title, recipe)), origin=origin)
