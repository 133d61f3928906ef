"""The recipes of conditions that the data decides, such as whether a column has gaps."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.flow.state.conditions import TRUTHY, Atom, Either, Test
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Unknown, Value


def recipe_of_test(test: Test) -> Recipe | None:
    match test:
        case Atom(_, Unknown(recipe=Recipe() as recipe), equals):
            return recipe if equals is TRUTHY else _step("==", recipe, equals)
        case Atom(_, (Unknown(recipe=Recipe() as recipe), str(op), constant), equals):
            return _step(op, recipe, constant) if equals is TRUTHY else None
        case Either() if first := recipe_of_test(test.test):
            ends = [e if isinstance(e, bool) else recipe_of_test(e) for e in (test.yes, test.no)]
            return None if None in ends else _step(recipes.IF, first, *ends)
    return None


def may_ask_data(test: Test | bool) -> bool:
    """Whether it is of a value that is no option, variable or result of an outside call."""
    match test:
        case Atom(_, Unknown() as subject) | Atom(_, (Unknown() as subject, _, _)):
            return bool(subject.born) and not subject.maker
        case Either():
            return any(map(may_ask_data, (test.test, test.yes, test.no)))
    return False


def _step(op: str, first: Recipe, *others: object) -> Recipe:
    return recipes.composed(op, (first, *others), {}, first.place)


def with_either_recipe(merged: Value, test: Test, yes: Value, no: Value) -> Value:
    """One table for two, which is made as one of them is."""
    if not (isinstance(merged, Table) and isinstance(yes, Table) and isinstance(no, Table)):
        return merged
    if merged.recipe or not yes.recipe or not no.recipe or not (asked := recipe_of_test(test)):
        return merged
    either = _step(recipes.IF, asked, yes.recipe, no.recipe)
    titles = yes.recipe.titles | no.recipe.titles
    return merged.twin(vars(merged) | {"recipe": replace(either, primary=no.recipe, titles=titles)})
