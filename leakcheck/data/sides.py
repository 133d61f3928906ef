"""Find a dataset's held-out rows, in the code or in other tables, and compare the two sides."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from leakcheck.core.places import Place, Skipped
from leakcheck.data import lookups, pairs
from leakcheck.data.dataset import Dataset, Holdout
from leakcheck.data.table_reads import TableReads
from leakcheck.data.unjudged import some
from leakcheck.data.views import Pairing, Subject, TableRef, View
from leakcheck.facts import algebra
from leakcheck.facts.records import Model, Score
from leakcheck.facts.rows import Side, Span, Where


def compare_sides(dataset: Dataset, reads: TableReads, partners: Iterable[Path]) -> None:
    """`partners` are held-out tables that the settings declare, or that are named like this one."""
    found: list[tuple[Pairing, Place, list[tuple[Model, Score]]]] = []
    for model in dataset.models:
        for score in model.held_out:
            pairings = list(_pairings(dataset, reads, model, score))
            if not pairings:
                reads.skipped += _uncompared_groups(dataset, model, score)
            for pairing, place in pairings:
                if not any((pairing, place) == item[:2] for item in found):
                    found.append((pairing, place, []))
                next(i[2] for i in found if i[:2] == (pairing, place)).append((model, score))
    for path in partners:
        table = TableRef(path, dataset.view.table.options)
        unpaired = all(path not in pairing.test.table.paths for pairing, _, _ in found)
        if unpaired and _is_comparable(dataset, reads, table):
            found.append((Pairing(dataset.view, View(table)), Place(path), []))
    if not found and not dataset.models and dataset.profile:
        for column, words in dataset.profile.sides.items():
            sides = pairs.split_by_column(dataset.view.table, column, words)
            found += [(pairing, Place(dataset.path), []) for pairing in sides]
    keys = [entity.column for entity in dataset.verdicts.entities if not entity.embedded]
    entities = sorted({*keys, *([dataset.group] if dataset.group else [])})
    for pairing, place, scored in found:
        with reads.skipping():
            comparison = reads.store.compare(pairing, dataset.subject, entities)
            dataset.holdouts.append(Holdout(pairing, comparison, place, tuple(scored)))
            held = pairing.test.table
            for reason in (*comparison.copies.unchecked, *_left_out(dataset, reads, held, scored)):
                reads.skip(held.paths[0], reason)


def _is_comparable(dataset: Dataset, reads: TableReads, table: TableRef) -> bool:
    dtypes = reads.dtypes(table)
    if not dtypes or _has_label(dataset.subject, dtypes):
        return bool(dtypes)
    # A table that lacks the label alone is there to be predicted.
    if table.path in reads.asked_for or dataset.dtypes.keys() ^ dtypes.keys() != {dataset.target}:
        reads.skip(
            table.path,
            f"it was not compared with `{dataset.path.name}`, since it has no column "
            f"`{dataset.target}`; if its rows are held out, give both tables the same columns",
        )
    return False


def _left_out(
    dataset: Dataset, reads: TableReads, held: TableRef, scored: Collection[tuple[Model, Score]]
) -> Iterator[str]:
    """Code may well leave a column out of its held-out table, if it has no use for it."""
    ours, theirs = dataset.dtypes, reads.dtypes(held)
    features = (name for model, _ in scored for name in model.features.origins)
    needed = {dataset.group, dataset.time, *features} if scored else ours
    lacking = [name for name in ours if name in needed and name not in theirs]
    retyped = [n for n in ours if n in theirs and (ours[n] == "text") != (theirs[n] == "text")]
    partner = f"`{dataset.path.name}`"
    if lacking:
        yield (
            f"it lacks {some(lacking)} of {partner}, so only the other columns were compared; "
            "give both tables the same columns"
        )
    if retyped:
        yield (
            f"only one of it and {partner} holds text in {some(retyped)}, so copies may have "
            "been missed; write the values alike in both"
        )


def _uncompared_groups(dataset: Dataset, model: Model, score: Score) -> Iterator[Skipped]:
    """For a split that the data cannot follow. A random one is at fault whatever the data is."""
    group, division = dataset.group, algebra.division(model.rows, score.rows)
    if not group or not division or division.random or model.family == "recommender":
        return
    event = division.event
    if not division.grouped and not (isinstance(event, Where) and event.columns == {group}):
        reason = (
            f"it is not known whether a `{group}` is on both sides of this split, since its rows "
            f"could not be told in `{dataset.path.name}`; split by `{group}`, or save the two "
            "sides and declare them as `path` and `test`"
        )
        yield Skipped("data", division.place, reason)


def _pairings(
    dataset: Dataset, reads: TableReads, model: Model, score: Score
) -> Iterator[tuple[Pairing, Place]]:
    table = dataset.view.table
    columns = reads.visible(table, dataset.dtypes)
    if not lookups.is_followed(model.rows, table, columns):
        return
    train = lookups.view_of(table, model.rows.sources[0], [model.rows], columns)
    division = algebra.division(model.rows, score.rows)
    sides = [lookups.still_to_do(rows, table) for rows in (model.rows, score.rows)]
    is_dealt = division and division.random and not dataset.is_copied_after_split(model)
    if (
        division
        and (is_dealt or algebra.division(*sides))
        and not isinstance(division.event, Where)
    ):
        if lookups.is_all_from(score.rows, table):
            for cut in lookups.stretches(sides[0], sides[1], dataset.rows or 0):
                yield Pairing(dataset.view, dataset.view, cut), division.place
        return
    narrowed = [any(rows.events(Side)) or any(rows.events(Span)) for rows in sides]
    tables = reads.assembled if table.assembly else lambda rows, _: reads.tables_of(rows)
    for source, held, dtypes in tables(score.rows, model.columns_with(score.rows)):
        visible = reads.visible(held, dtypes)
        usable = lookups.is_followed(score.rows, held, visible) and not all(narrowed)
        usable &= bool(held.assembly) == bool(table.assembly)
        if usable and dtypes and (not dataset.target or _has_label(dataset.subject, dtypes)):
            test = lookups.view_of(held, source, [score.rows], visible)
            if test != train:
                yield Pairing(train, test), division.place if division else source.place


def _has_label(subject: Subject, columns: Collection[str]) -> bool:
    """Rows without a label are only predicted, so they are not held out."""
    needed = subject.formula.columns if subject.formula else {subject.name}
    return bool(columns) and all(name in columns for name in needed)
