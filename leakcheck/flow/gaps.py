"""Which models were followed from their data to their score, and why the others were not."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.algebra import Relation
from leakcheck.facts.records import Model
from leakcheck.flow.run import Run


def settle(run: Run, scored_elsewhere: bool) -> None:
    """`scored_elsewhere`: the project scores some model whose training could not be found."""
    for model in run.facts.models:
        if model in run.saved or model.predicted:
            model.inference = model.statistical
        if scored_elsewhere and (model in run.saved or run.scores_unknown_model):
            model.escaped = True
        if run.embeds and model.family == "network":
            model.family = "recommender"
        model.unfollowed = _gap(model)


def _gap(model: Model) -> str | None:
    if not model.rows:
        return "its training rows could not be followed"
    for source in model.rows.sources:
        if source.reader == "parameter":
            return "its data comes from a caller that is not in the project"
    if model.held_out:
        return None
    if any(algebra.relation(model.rows, s.rows) is Relation.UNKNOWN for s in model.scores):
        return "could not tell whether it was trained on the rows that score it"
    if model.escaped:
        return "it or its predictions go to code that could not be followed"
    return None
