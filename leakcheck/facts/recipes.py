"""The pandas calls that made a value from files, so that pandas itself can make it again."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from leakcheck.core.places import Place

READ = "read"  # its arguments are the path; its keywords, the options by pandas' names
GET = "[]"
SET = "[]="  # the table, or its `loc`, after the last argument is stored under the second
LOSE = "lose"  # the table after a value that has no recipe is stored in these columns
SLICE = "slice"
LAMBDA = "lambda"  # its parameter, then its body
PARAMETER = "parameter"
IF = "if"  # a test, then the values for true and for false
EACH = "each"  # a list comprehension: its source, the function for each item, then its tests
LISTED = "listed"  # a name, the list that it may be in, then all the names that a loop was given
MOVE = "move"  # a table, the name of its last column, and that column's new position
ITEM = "item"  # of a call that gives several things: its number, the call's `op`, its arguments
SPLIT = "sklearn.model_selection.train_test_split"  # a table, then the number of the side
# Only replay carries out the rest.
SHUFFLE = "sklearn.utils.shuffle"
RESAMPLE = "sklearn.utils.resample"
BUNDLED = "bundled"  # one of the tables that scikit-learn ships, which downloads nothing
BUNDLED_TABLES = ("load_breast_cancer", "load_diabetes", "load_digits", "load_iris", "load_wine")
NEW = "new"  # an estimator or a cross-validator: its class's dotted name, then its arguments
SPREAD = "**"  # the keyword for further keywords
FIT = "fit"  # an estimator, then what it is fitted to
REACHED_IF = (
    "reached if"  # a keyword of a fit: each test on the way to it, or None, with its outcome
)
UNRECORDED = "unrecorded"  # in place of a fit: its data has no recipe past this place
RESAMPLED = "resampled"  # a table, 0 if it is the inputs, a sampler, the inputs and the labels
FOLD = "fold"  # its number, the cross-validator, the estimator, inputs, labels and groups
TAKE = "take"  # a table, then positions
POOLED = "pooled"  # one fold's predictions, which the code gathers with those of the others
SCORE = "score"  # the truth, then the predictions
JOINS = frozenset({"merge()", "join()", "pandas.merge", "pandas.merge_asof"})


class Made(NamedTuple):
    """A column that first appears in a recipe's result, under `name`."""

    title: str  # its name in the assembled table, which no earlier column has
    name: Hashable


def name_of(text: str) -> str:
    """With the code's names for columns. A title has a digest too, where the name is taken."""
    return re.sub(r"@[0-9a-f]{16}\b", "", text)


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """One operation, on constants and on other recipes' results.

    `op` is one of the constants above, an operator's symbol, `name` for an attribute, `name()` for
    a method, or a function's dotted name. The first argument of a member is its owner.
    """

    op: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    place: Place
    digest: str  # the same for the same work, wherever it is written
    inputs: tuple[Recipe, ...] = ()  # those among the arguments
    primary: Recipe | None = None  # the input whose rows it has, perhaps filtered or repeated
    files: frozenset[Path] = frozenset()
    titles: frozenset[str] = frozenset()  # of the file's columns, and of those made since
    makes: tuple[Made, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        """Its arguments were worked out, and may be secret."""
        return f"<{self.digest}>"

    @property
    def line(self) -> Iterator[Recipe]:
        """It, and the recipes whose rows it has, back to a read, an aggregate or a stack."""
        recipe: Recipe | None = self
        while recipe:
            yield recipe
            recipe = recipe.primary


def digest_of(op: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> str:
    text = repr((op, args, sorted(kwargs.items())))
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def composed(
    op: str,
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any],
    place: Place,
    primary: Recipe | None = None,
) -> Recipe:
    inputs = tuple(_recipes_in([*args, *kwargs.values()]))
    files = inputs[0].files if inputs else frozenset()
    for other in inputs[1:]:
        files = files if other.files <= files else files | other.files
    return Recipe(op, args, kwargs, place, digest_of(op, args, kwargs), inputs, primary, files)


def _recipes_in(given: Iterable[Any]) -> Iterator[Recipe]:
    for each in given:
        if isinstance(each, Recipe):
            yield each
        elif type(each) in (list, tuple, dict):
            yield from _recipes_in(each.values() if type(each) is dict else each)


def in_order(recipes: Iterable[Recipe]) -> list[Recipe]:
    """These and all that they need, each after its inputs."""
    done: dict[Recipe, None] = {}
    pending = list(recipes)
    while pending:  # no recursion: a table may take thousands of steps
        if waiting := [each for each in pending[-1].inputs if each not in done]:
            pending += waiting
        else:
            done[pending.pop()] = None
    return list(done)
