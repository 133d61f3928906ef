"""What all of them share: the fit, and the rows that they keep back or tune on."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.facts.rows import Side
from leakcheck.flow.operations import learning, row_filters
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.running.handlers import PARENTS
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import ModelDraft
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Library, LibraryObject, Unknown, Value
from leakcheck.libraries.batches import label_apart
from leakcheck.libraries.networks import choice_by, validate

PARENTS["predictor"] = "model"


def table_from(given: Value, site: Site) -> Table:
    """A table, or the one at this path."""
    if isinstance(given, str):
        reader = "read_parquet" if given.endswith((".parquet", ".pq")) else "read_csv"
        given = site.call(Library(f"pandas.{reader}"), given)
    return as_table(Unknown() if given is None else given, site, "frame")


def dealt(
    table: Table, site: Site, options: dict[str, Value], ways: int = 2, **traits: bool
) -> list[Table]:
    """The sides of a split that the library makes itself."""
    site.run.drafts.evaluates = True
    given = {name: value for name, value in options.items() if value is not None}
    split = row_filters.new_split(site, site.name, table.rows, given, ways=ways, **traits)
    split = replace(split, seeded=split.seeded or "random_state" not in options)
    return [row_filters.narrowed(table, Side(split, index)) for index in range(ways)]


def fit_table(site: Site, learner: LibraryObject, table: Table, label: Value) -> ModelDraft:
    learner.attrs.update({"its table": table, "its label": label})
    return learning.fit(site, learner, *label_apart(table, label))


def inputs_for(learner: LibraryObject, given: Value, site: Site) -> Table:
    return label_apart(table_from(given, site), learner.attrs.get("its label"))[0]


def score_table(site: Site, learner: LibraryObject, given: Value) -> Unknown:
    return learning.score_inputs(site, learner, inputs_for(learner, given, site), ["other"])


def tune_on(site: Site, learner: LibraryObject, given: Value, what: str | None) -> None:
    """Training watches these rows, if there are any. `what` is the choice that they make."""
    if given is not None and learner.model:
        held = inputs_for(learner, given, site)
        validate(site, learner, learner.model, held, ["other"])
        learner.model.choices += [choice_by(held, what, site)] if what else []


def own_validation(site: Site, learner: LibraryObject, **traits: bool) -> Unknown:
    """The scores that the library has measured for itself, on folds of the training rows."""
    table = learner.attrs.get("its table")
    if not isinstance(table, Table):
        return Unknown()
    train, test = dealt(table, site, {}, folds=True, **traits)
    twin = learner.copy()
    fit_table(site, twin, train, learner.attrs["its label"]).searched = True
    return score_table(site, twin, test)
