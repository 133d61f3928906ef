"""Ask what the rows behind each model's joined columns show, and list what they leave open."""

from __future__ import annotations

from leakcheck.core.places import Skipped
from leakcheck.data import lookups
from leakcheck.data.assembly.join_records import JoinQuestion, Lateness
from leakcheck.data.dataset import Dataset
from leakcheck.data.table_reads import TableReads
from leakcheck.data.unread import BY_RUN
from leakcheck.facts.recipes import Recipe, in_order
from leakcheck.facts.records import Column, Model


def joined_features(model: Model) -> list[Column]:
    return [column for column in model.features.every if column.sure and column.feeds]


def step_of(lateness: Lateness, model: Model) -> Recipe:
    feeds = (feed.recipe for column in joined_features(model) for feed in column.feeds)
    return next(step for step in in_order(feeds) if step.digest == lateness.step)


def question_of(dataset: Dataset, model: Model) -> JoinQuestion:
    feeds = tuple(column.feeds for column in joined_features(model))
    label = model.label.feeds if model.label else ()
    return JoinQuestion(feeds, label, dataset.time, dataset.view.conditions)


def examine_joins(dataset: Dataset, reads: TableReads) -> None:
    for model in dataset.models if dataset.view.table.assembly else ():
        if not lookups.is_followed(model.rows, dataset.view.table, dataset.dtypes):
            reason = f"the joined rows are filtered in a way that is not known; {BY_RUN}"
            reads.skipped.append(Skipped("data", model.place, reason))
            continue
        features, question = joined_features(model), question_of(dataset, model)
        with reads.skipping():
            found = dataset.joins[model] = reads.store.joins(dataset.view.table, question)
            for each in (each for each in found.lateness if not each.dated):
                reason = (
                    f"it is not known whether the rows of `{each.table}` that are summed up here "
                    "come before the prediction"
                ) + (
                    f", since its `{each.column}` does not hold a date in each row"
                    if each.column
                    else "; name the column that holds its moment as `time`"
                )
                reads.skipped.append(Skipped("data", step_of(each, model).place, reason))
            for at in found.untraced:
                reason = (
                    "it is not known whether the rows that are joined here come before the "
                    "prediction, since they could not be traced to their files"
                )
                reads.skipped.append(Skipped("data", features[at].feeds[0].recipe.place, reason))
