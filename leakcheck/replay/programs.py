"""The recipes of one fit and one score, and how to change them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from leakcheck.data.assembly.execution import Positions
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.replay.training_executor import SCORES

RESPONSES = ("predict()", "predict_proba()", "decision_function()", SCORES)
# It is given a step as it was, and as it is on its changed inputs. None leaves the latter.
Edit = Callable[[Recipe, Recipe], Recipe | None]


class Program(NamedTuple):
    fit: Recipe
    truth: Recipe
    predicted: Recipe

    @property
    def inputs(self) -> Recipe:
        """What the model is fitted to."""
        return self.fit.inputs[1]

    @property
    def labels(self) -> Recipe:
        return self.fit.inputs[2]

    @property
    def steps(self) -> list[Recipe]:
        return recipes.in_order(self)

    @property
    def responses(self) -> list[Recipe]:
        """The steps in which the model predicts."""
        asked = (step for step in recipes.in_order([self.predicted]) if step.op in RESPONSES)
        return [step for step in asked if self.fit in (step.inputs[0], *step.inputs[0].inputs[:1])]

    @property
    def scored(self) -> Recipe:
        """What it predicts from."""
        tables = {step.inputs[1] for step in self.responses}
        if len(tables) != 1:
            raise Refused("its score is not of one table's predictions")
        return tables.pop()

    def edited(self, edit: Edit) -> Program:
        return Program(*edited(self, edit))

    def swapped(self, swaps: Mapping[Recipe, Recipe]) -> Program:
        return self.edited(lambda old, _: swaps.get(old))

    def fitted_to(self, change: Callable[[Recipe], Recipe]) -> Program:
        """With this done to the inputs, the labels and the weights that the model is given."""
        estimator, *data = self.fit.args
        options = dict(self.fit.kwargs)
        if isinstance(weights := options.get("sample_weight"), Recipe):
            options["sample_weight"] = change(weights)
        fit = but(self.fit, args=(estimator, *map(change, data)), kwargs=options)
        return self.swapped({self.fit: fit})

    def predicting(self, change: Callable[[Recipe], Recipe]) -> Program:
        """With this done to the inputs that it predicts from."""

        def asked(step: Recipe) -> Recipe:
            table = change(step.args[1])
            return recipes.composed(step.op, (step.args[0], table), step.kwargs, step.place, table)

        return self.swapped({step: asked(step) for step in self.responses})


def edited(ends: Iterable[Recipe], edit: Edit) -> list[Recipe]:
    ends = list(ends)
    done: dict[Recipe, Recipe] = {}
    for step in recipes.in_order(ends):
        new = step
        if any(done[each] != each for each in step.inputs):
            args, kwargs = _mapped(step.args, done), _mapped(dict(step.kwargs), done)
            primary = step.primary and done[step.primary]
            new = recipes.composed(step.op, args, kwargs, step.place, primary)
        done[step] = edit(step, new) or new
    return [done[end] for end in ends]


def swapped(recipe: Recipe, swaps: Mapping[Recipe, Recipe]) -> Recipe:
    return edited([recipe], lambda old, _: swaps.get(old))[0]


def _mapped(given: Any, done: Mapping[Recipe, Recipe]) -> Any:
    if isinstance(given, Recipe):
        return done[given]
    if isinstance(given, dict):
        return {key: _mapped(item, done) for key, item in given.items()}
    return (
        type(given)(_mapped(item, done) for item in given)
        if type(given) in (list, tuple)
        else given
    )


def but(
    step: Recipe,
    op: str | None = None,
    args: tuple[Any, ...] | None = None,
    kwargs: Mapping[str, Any] | None = None,
) -> Recipe:
    args = step.args if args is None else args
    primary = step.primary
    if primary in step.args:
        primary = args[step.args.index(primary)]
    kwargs = step.kwargs if kwargs is None else kwargs
    return recipes.composed(op or step.op, args, kwargs, step.place, primary)


def then(table: Recipe, op: str, *args: Any, **kwargs: Any) -> Recipe:
    """A further step, which has the table's rows or some of them."""
    return recipes.composed(op, (table, *args), kwargs, table.place, table)


def taken(table: Recipe, rows: Positions) -> Recipe:
    return then(table, recipes.TAKE, np.asarray(rows, np.intp).tobytes())
