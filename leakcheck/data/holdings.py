"""The texts and pictures behind a model's rows, and what the code has done to them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import Place
from leakcheck.data import lookups
from leakcheck.data.columns.column_verdicts import Kind, Verdicts
from leakcheck.data.table_reads import TableRead, TableReads
from leakcheck.facts.records import Features, Model
from leakcheck.facts.rows import Cleaning, Rows, Side, Source, Split, Where

if TYPE_CHECKING:
    from leakcheck.data.overlap.overlap_records import Corpus, Medium

_MOST_OTHER_INPUTS = 2  # with more numbers beside it, a text does not stand for its row
_FEWEST_VALUES = 10


class Holding(NamedTuple):
    """The part of a side that one table or collection gives."""

    rows: Rows
    inputs: tuple[str, ...]  # the columns that the model gets; none if that is not known
    media: tuple[Medium, ...] = ()  # those that count; none for all
    table: TableRead | None = None
    visible: tuple[str, ...] = ()  # the table's columns

    @property
    def source(self) -> Source:
        return self.rows.sources[0]

    def corpus(self, *others: Holding) -> Corpus:
        """Under the filters that it shares with the other sides that are cut from it."""
        from leakcheck.data.overlap.overlap_records import Corpus

        if not self.table:
            paths = (path for source in self.rows.sources for path in source.paths)
            return Corpus(tuple(dict.fromkeys(paths)), inputs=self.inputs)
        sides, table = [each.rows for each in (self, *others)], self.table.table
        view = lookups.view_of(table, self.source, sides, self.visible)
        keys = (step.columns or self.visible for step in self._dropping(others) if not step.derived)
        known = [tuple(filter(self.table.dtypes.get, key)) for key in keys]
        unique_by = min(known, key=len) if known else ()
        return Corpus(table.paths, (), table.options, view, unique_by, self.inputs, self.media)

    def drops_equal_items(self, other: Holding, compared: Collection[str]) -> bool:
        """Whether duplicates are dropped before the split, in a way that `corpus` leaves out."""
        return any(
            step.derived or (not self.table and (not step.columns or {*step.columns} & {*compared}))
            for step in self._dropping((other,))
        )

    def splits(self) -> set[Split]:
        return {side.split for side in self.rows.events(Side)}

    def unknown_filter(self) -> Place | None:
        """A choice of rows that cannot be repeated on the data, and so may remove the copies."""
        filters = (each for each in self.rows.events(Where) if not each.cleaning)
        return next((f.place for f in filters if not lookups.can_evaluate(f, self.visible)), None)

    def _dropping(self, others: tuple[Holding, ...]) -> Iterator[Cleaning]:
        ours, *theirs = (
            [*side.rows.cleaning, *filter(None, (w.cleaning for w in side.rows.events(Where)))]
            for side in (self, *others)
        )
        return (s for s in ours if s.name == "drop_duplicates" and all(s in t for t in theirs))


def holdings_of(
    model: Model, rows: Rows, features: Features, reads: TableReads, verdicts: Verdicts | None
) -> Iterator[Holding]:
    """`verdicts` are on the model's training table. No file is opened for a table of numbers."""
    names = (name for column in features.columns for name in column.inputs)
    inputs = sorted({name for name in names if isinstance(name, str)})
    label = model.label.inputs if model.label else ()
    inputs = [name for name in inputs if name not in label] or inputs
    alike: dict[object, list[Source]] = {}
    for source in rows.sources:
        if source.collection is not None:
            histories = tuple(part.history for part in rows.parts if part.source == source)
            alike.setdefault((histories, bool(source.collection)), []).append(source)
    for sources in alike.values():
        yield Holding(_part(rows, sources), () if features.rest else tuple(inputs))
    for read in (read for read in reads.tables_of(rows) if read.dtypes):
        visible = tuple(reads.visible(read.table, read.dtypes))
        # Code that could not be followed, such as a tokeniser's, hides which columns it took.
        known = [name for name in inputs if name in read.dtypes]
        given = {name: read.dtypes[name] for name in known or visible if name in read.dtypes}
        given = {name: dtype for name, dtype in given.items() if known or name not in label}
        if media := _media(model, given, verdicts):
            sources = [source for source in rows.sources if source.path in read.table.paths]
            yield Holding(_part(rows, sources), tuple(given), media, read, visible)


def _part(rows: Rows, sources: list[Source]) -> Rows:
    return Rows(tuple(part for part in rows.parts if part.source in sources), rows.cleaning)


def _media(
    model: Model, inputs: Mapping[str, str | None], verdicts: Verdicts | None
) -> tuple[Medium, ...]:
    strings = {name for name, dtype in inputs.items() if dtype in ("text", None)}
    categories = {
        column.name
        for column in (verdicts.columns if verdicts else ())
        if inputs.get(column.name) and column.kind is not Kind.TEXT
        if column.distinct < _FEWEST_VALUES or column.kind is not Kind.CATEGORY
    }
    if strings <= categories or model.family == "recommender":
        return ()
    if len(inputs) - len(strings) <= _MOST_OTHER_INPUTS:
        return "text", "image", "file"
    return ("image", "file") if model.family == "network" else ()
