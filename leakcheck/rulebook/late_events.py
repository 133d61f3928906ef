"""What the data says of joined features that are dated after the prediction."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.data.assembly.join_records import Dated, Lateness
from leakcheck.data.dataset import Dataset
from leakcheck.data.joined_rows import joined_features, step_of
from leakcheck.facts.findings import Bar, Chart, Finding, Severity, TraceStep, listed
from leakcheck.facts.records import Model
from leakcheck.facts.traces import trace_of
from leakcheck.rulebook.context import Project

_WORDING = {
    Dated.HAPPENED: ("from after", "keep only the rows whose `{column}` is before {moment}"),
    Dated.WRITTEN: (
        "that were written after",
        "keep only the rows whose `{column}` is before {moment}",
    ),
    Dated.UPDATED: (
        "that were updated after",
        "join the values as they stood at {moment}; if they never change, list them under `allow`",
    ),
}


def findings(dataset: Dataset) -> Iterator[Finding]:
    for model, verdicts in dataset.joins.items():
        features = joined_features(model)
        for late in verdicts.lateness:
            # A mark in the code already says so.
            columns = [features[at] for at in late.features if not features[at].future]
            columns = [column for column in columns if column.name not in late.keys]
            if late.dated and columns:
                names = tuple(dict.fromkeys(column.name for column in columns if column.name))
                yield _finding(model, late, names, verdicts.share)


def _finding(model: Model, late: Lateness, names: tuple[str, ...], share: float) -> Finding:
    when, advice = _WORDING[Dated(late.dated)]
    subject = (
        f"{listed(names)} use{'s' * (len(names) == 1)}" if 0 < len(names) < 6 else "features use"
    )
    place, part = step_of(late, model).place, late.late / late.rows
    evidence = [
        f"in {late.late:,} of {late.rows:,} rows, its `{late.column}` is later than {late.moment}, "
        f"by up to {late.most_days:,} day{'s' * (late.most_days > 1)}"
    ]
    if not late.is_stated:
        evidence.append(
            f"{late.moment} is taken for the moment of prediction; `time` names another"
        )
    if share < 1:
        evidence.append(f"counted in a sample of {share:.1%} of the keys")
    bars = Bar("use later rows", part, late.late), Bar("do not", 1 - part, late.rows - late.late)
    return Finding(
        f"{subject} rows of `{late.table}` {when} the prediction",
        advice.format(column=late.column, moment=late.moment),
        place,
        trace_of(model, TraceStep(place, f"later rows of `{late.table}` are taken in here")),
        names,
        tuple(evidence),
        Chart("Rows of the model", bars),
        (model,),
        cause=late,
        severity=None if late.is_stated and late.dated != Dated.UPDATED else Severity.WARNING,
    )


def are_ruled_out(model: Model, project: Project) -> bool:
    """Whether it has no features from other tables, or else their dates were all compared."""
    dataset = project.dataset_of.get(model)
    found = dataset.joins.get(model) if dataset else None
    has_joins = bool(model.rows.base and model.rows.base.joins)
    joined = [
        column
        for column in model.features.every
        if column.is_joined or (has_joins and not any(isinstance(i, str) for i in column.inputs))
    ]
    if found is None or not all(column.feeds and column.sure for column in joined):
        return not joined
    return not found.untraced and all(late.dated for late in found.lateness)
