"""Metrics that are written out as arithmetic on outputs and labels, such as Dice's coefficient."""

from __future__ import annotations

from dataclasses import dataclass

from leakcheck.facts import algebra
from leakcheck.facts.records import Column
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import Tag
from leakcheck.flow.state.table import Table


@dataclass(frozen=True, eq=False)
class Truth(Tag):
    """A network's output was combined with this column of its batch, which it was not given."""

    column: Column | None = None


def noting_truth(result: Table, output: Table, other: Table, site: Site) -> Table:
    prediction, column = output.predictions[0], other.merged(site.place)
    if getattr(prediction.learner, "kind", "") != "network" or other.kind == "index":
        return result
    given = {identity for each in prediction.features.every for identity in each.inputs}
    if given & column.inputs or not algebra.same(output.rows, other.rows):
        return result
    mixed = result if result.predictions else output
    return mixed.with_steps((Truth(site.place, column=column),))


def label_mixed_in(table: Table) -> Column | None:
    """The label, if these values are computed from it and from predictions, as a loss is."""
    if not table.predictions:
        return None
    inputs = {identity for column in table.every for identity in column.inputs}
    labels = (p.model.label for p in table.predictions if p.model and p.model.label)
    truths = (step.column for step in table.steps if isinstance(step, Truth))
    return next((label for label in labels if label.identity in inputs), next(truths, None))
