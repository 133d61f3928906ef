"""A table value: a frame, a series, an array, a list of rows, or one row that stands for all."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from typing import Any

from leakcheck.core import gate
from leakcheck.core.places import Place
from leakcheck.facts import algebra
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Column, Features, Step
from leakcheck.facts.rows import NO_ROWS, Event, Part, Rows, Source, Span
from leakcheck.flow.state import lineage
from leakcheck.flow.state.budget import OverBudget, joined
from leakcheck.flow.state.drafts import Chosen, Prediction, UnknownStep
from leakcheck.flow.state.heap import Mutable, token
from leakcheck.flow.state.strings import Perhaps, display_text

Columns = dict[Hashable, Column]
MAX_COLUMNS = 50_000
_FLAGS = ("yes", "no", "y", "n", "true", "false", "0", "1")
_PASSING = ("view", "detail", "mask", "parent", "error", "paths", "results", "recipe")


class Table(Mutable):
    """In-place changes replace `columns` and never edit it, so copies can share it."""

    rest: Column | None = None  # stands for the columns that are not listed
    dropped: frozenset[str] = frozenset()  # names that `rest` has lost
    ordered = True  # `columns` are all that there are, in their real order
    leading: frozenset[Hashable] = frozenset()  # otherwise, those that are known to come first
    last: Hashable = None  # and the one that is known to come last
    renumbered: Rows | None = None  # the rows that it had when its index was last reset
    indexed = False  # the code has made a column its index
    index_keys: tuple[Column, ...] = ()  # of an aggregate: `reset_index` makes them columns
    picked_at: Place | None = None  # where its columns were last chosen
    picked_after = 0  # see `Features`
    group: tuple[frozenset[str], bool] = frozenset(), False  # it is one group: see `Step.within`
    batch: Hashable = None  # how many rows each item of a tf.data set holds
    dialect = ""  # `polars`, `spark` or `datasets`
    chosen: tuple[Chosen, ...] = ()  # scores chose its columns, or the threshold that cut it
    recorded_at: Place | None = None  # the last step on the way to it that has a recipe
    # These describe one value only, and are not handed on to those made from it.
    view = ""  # `loc`, `iloc`, `groups`, `window`, `str` or `transposed`
    detail: Any = None  # the view's options
    mask: tuple[Event, ...] | None = None  # what selecting by it does to rows
    parent: tuple[Table, Hashable] | None = None  # it is this column, or a view, of that table
    error = ""  # it is predictions less labels: `residual`, `abs` or `square`
    results: tuple[Table, ...] = ()  # what its call has returned, should the code unpack it
    recipe: Recipe | None = None  # how pandas makes it from files that can be read

    rows: Rows
    columns: Columns
    kind: str  # `frame`, `series`, `array`, `list`, `row`, `index` or `values`

    def __init__(self, rows: Rows, columns: Columns, kind: str = "frame") -> None:
        self.__dict__.update(rows=rows, columns=columns, kind=kind)

    @staticmethod
    def of(source: Source, kind: str = "frame") -> Table:
        """All of a source's rows, with columns that are not known."""
        table = Table(Rows((Part(source),)), {}, kind)
        table.rest, table.ordered = lineage.unknown_columns(), False
        return table

    def but(self, **changes: Any) -> Table:
        table = Table.__new__(Table)
        state = table.__dict__
        state.update(self.__dict__, born=table.born)
        for name in _PASSING if len(state) > 4 else ():
            state.pop(name, None)
        if "leading" in state or "last" in state:
            if self.ordered or "ordered" in changes:
                state.update(leading=frozenset(), last=None)
        state.update(changes)
        return table

    def copy(self) -> Table:
        return self.but(recipe=self.recipe) if self.recipe else self.but()

    def holding(self, column: Column, kind: str | None = None) -> Table:
        """The same rows with this one column."""
        kind = kind or ("series" if self.kind == "frame" else self.kind)
        table = Table(self.rows, {column.name or column.identity: column}, kind)
        table.dialect = self.dialect
        if "group" in self.__dict__:
            table.group = self.group
        return table

    @property
    def every(self) -> list[Column]:
        return [*self.columns.values(), self.rest] if self.rest else list(self.columns.values())

    @property
    def only(self) -> Column | None:
        """Its column, if it has just one."""
        if len(self.columns) == 1 and not self.rest:
            return next(iter(self.columns.values()))
        return None

    @property
    def whole_header(self) -> lineage.Header | None:
        """The unknown header that it has, if no column has been added or lost."""
        if self.rest and self.rest.sure and not self.dropped and not self.columns:
            return self.rest.identity if isinstance(self.rest.identity, lineage.Header) else None
        return None

    @property
    def steps(self) -> tuple[Step, ...]:
        return lineage.steps_of(self.every)

    @property
    def predictions(self) -> tuple[Prediction, ...]:
        """Whose output it is. A frame that holds other columns too is no one's."""
        found: tuple[Any, ...] = ()
        for column in self.every if self.rest else self.columns.values():
            if not column.predictions:
                return ()
            found = joined(found, column.predictions)
        return found

    @property
    def marks(self) -> tuple[UnknownStep, ...]:
        """Those that code which was not followed has left on it."""
        return tuple(step for step in self.steps if isinstance(step, UnknownStep))

    def has(self, name: Hashable) -> bool:
        """Whether it surely has this column. Of an unknown header, it has those that are used."""
        if name in self.columns:
            return self.columns[name].sure
        header = self.rest.identity if self.rest and self.rest.sure else None
        is_used = isinstance(header, lineage.Header) and name in header.names
        return is_used and name not in self.dropped

    def merged(self, place: Place) -> Column:
        return self.only or lineage.combined(self.every, place)

    def note_pick(self, place: Place) -> Table:
        """Its columns are chosen here. It is for a table that was just made."""
        self.picked_at = place
        self.picked_after = len(self.rows.parts[0].history) if self.rows else 0
        return self

    def features(self) -> Features:
        columns = list(self.columns.values())
        if self.rest and isinstance(self.rest.identity, lineage.Header):
            used = [name for name in self.rest.identity.names if name not in self.dropped]
            columns += (lineage.one_of(self.rest, n) for n in used if n not in self.columns)
        if header := self.whole_header:
            columns += header.positions.values()
        return Features(tuple(columns), self.rest, self.dropped, self.picked_at, self.picked_after)

    def each(self, change: Callable[[Column], Column], **changes: Any) -> Table:
        columns = {key: change(column) for key, column in self.columns.items()}
        return self.but(columns=columns, rest=self.rest and change(self.rest), **changes)

    def with_steps(self, steps: tuple[Step, ...]) -> Table:
        return self.each(lambda c: lineage.with_steps(c, steps)) if steps else self.but()

    def marked(self, mark: UnknownStep) -> Table:
        """One mark on a column says all that more would."""

        def change(column: Column) -> Column:
            has_one = UnknownStep in map(type, column.steps)
            return column if has_one else column._replace(steps=(*column.steps, mark))

        return self.each(change)

    def doubted(self) -> Table:
        """Some of its columns, without knowing which."""
        return self.each(lineage.doubted, ordered=False)

    def column(self, key: Hashable) -> Column:
        if (found := self.columns.get(key)) is None:
            found = self._indicator(key) or lineage.one_of(self.rest or self._stand_in(), key)
            if self.rows.base:  # it is one of those whose names are not known
                feeds = (feed for c in self.every if c.name is None for feed in c.feeds)
                found = found._replace(inputs=found.inputs.union(feeds))
        sure = not isinstance(key, Perhaps)
        return found if found.sure == sure else found._replace(sure=sure)

    def _indicator(self, key: Hashable) -> Column | None:
        """One of the full set of indicators that a column has become, such as `left_yes`."""
        stem, _, value = key.rpartition("_") if isinstance(key, str) else ("", "", "")
        column = self.columns.get(stem)
        if not column or not column.one_hot or (self.rest and value.lower() not in _FLAGS):
            return None  # in a header that is not known, `loan_status` may stand beside `loan`
        if not any(step.call.kwargs.get("drop_first") is False for step in column.steps):
            return None
        return column._replace(name=str(key), origin=None, formula=None, one_hot=False)

    def _stand_in(self) -> Column:
        """What a name that is not listed may refer to, such as one of a column's indicators."""
        columns = self.columns.values()
        hidden = [c for c in columns if c.one_hot or c.name is None or self.kind != "frame"]
        steps = lineage.steps_of(hidden)
        return lineage.fresh()._replace(steps=steps, predictions=self.predictions)

    def keeping(self, keys: Iterable[Hashable]) -> Table:
        columns = {_plain_key(key): self.column(key) for key in keys}
        return self.but(columns=columns, rest=None, dropped=frozenset(), ordered=True)

    def without(self, keys: Sequence[Hashable]) -> Table:
        columns = dict(self.columns)
        for key in keys:
            if key in columns and isinstance(key, Perhaps):
                columns[key] = lineage.doubted(columns[key])
            elif columns.pop(key, None) is None and isinstance(key, str):
                stem = key.rpartition("_")[0] + "_"
                lost = [name for name in {*self.dropped, *keys} if str(name).startswith(stem)]
                if lost[1:] or not self._indicator(key):  # else the others still tell its value
                    columns = self._doubt_unlisted(columns, key)
        names = frozenset(str(key) for key in keys if isinstance(key, str))
        kept = self.but(columns=columns, dropped=self.dropped | names)
        return kept.but(ordered=False) if any(isinstance(key, Perhaps) for key in keys) else kept

    @staticmethod
    def _doubt_unlisted(columns: Columns, name: str) -> Columns:
        """A name that is not listed may be that of a nameless column, or an indicator's."""

        def may_be_meant(column: Column) -> bool:
            if column.name is None or gate.lacks_header([column.name]):
                return True
            return column.one_hot and name.startswith(column.name)

        return {key: lineage.doubted(c) if may_be_meant(c) else c for key, c in columns.items()}

    def assigned(self, key: Hashable, column: Column) -> Table:
        old = self.columns.get(key)
        sure = not isinstance(key, Perhaps) or (old is not None and old.sure)
        key = _plain_key(key)
        name = display_text(key) if isinstance(key, str) else old and old.name
        named = column._replace(name=name or None, sure=sure)
        table = self.but(columns={**self.columns, key: named})
        if old is None and (not self.rest or self.rest.origin is None or key in self.dropped):
            table.last = key
        return table

    def renamed(self, names: dict[Any, Any]) -> Table:
        present = {old: self.column(old) for old in names if self.rest and old not in self.dropped}
        columns = {}
        for key, column in {**present, **self.columns}.items():
            new = names.get(key, key)
            columns[new] = (
                column._replace(name=display_text(new)) if isinstance(new, str) else column
            )
        gone = frozenset(old for old in names if isinstance(old, str))
        return self.but(columns=columns, dropped=self.dropped | gone)

    def named(self, names: Sequence[Hashable]) -> Table:
        """The table with this full list of names for its columns."""
        if self.ordered and len(names) == len(self.columns):
            pairs = zip(names, self.columns.values(), strict=True)
            columns = {
                n: c._replace(name=display_text(n) if isinstance(n, str) else None)
                for n, c in pairs
            }
            return self.but(columns=columns)
        return self.keeping(names)


def _plain_key(key: Hashable) -> Hashable:
    return str(key) if isinstance(key, str) else key


def beside(table: Table, other: Table) -> Table:
    """Two slices of one column that start apart, and are paired by position, are two columns."""
    if other.rows is table.rows or (other.kind in ("frame", "series") and not other.renumbered):
        return other
    ours, theirs = ({s.start: s.place for s in t.rows.events(Span)} for t in (table, other))
    if not (starts := (ours.keys() ^ theirs.keys()) - {None}):
        return other
    place = next(place for start, place in (ours | theirs).items() if start in starts)
    shared = {column.identity for column in table.every}

    def moved(column: Column) -> Column:
        if column.identity not in shared or column.predictions or column.one_hot:
            return column
        return lineage.repeated(column, place)._replace(future=column.future, sure=column.sure)

    return other.each(moved)


def side_by_side(tables: Sequence[Table], kind: str | None = None) -> Table:
    """The tables' columns together, for the rows that most of them have."""
    columns: Columns = {}
    for table in tables:
        for key, column in beside(tables[0], table).columns.items():
            columns[token() if key in columns else key] = column
    if len(columns) > MAX_COLUMNS:
        raise OverBudget(f"a table has more than {MAX_COLUMNS:,} columns")
    rests = [table for table in tables if table.rest]
    rest = reduce(lineage.either, (t.rest for t in rests if t.rest)) if rests else None
    final, known = tables[-1], [table.rows for table in tables if table.rows]
    return tables[0].but(
        last=next(reversed(columns), None) if final.ordered and final.columns else None,
        rows=max(known, key=known.count) if 2 < len(known) < 20 else next(iter(known), NO_ROWS),
        columns=columns,
        rest=rest,
        dropped=rests[0].dropped if rests else frozenset(),
        ordered=all(table.ordered for table in tables),
        kind=kind or ("frame" if tables[0].kind == "series" else tables[0].kind),
    )


def overlaid(first: Table, second: Table) -> Table:
    """The first table's rows, with columns that carry the lineage of both."""
    if first.columns is second.columns and first.rest is second.rest:
        return first.but()
    named = first.kind == "frame" or first.columns.keys() == second.columns.keys()
    if not named or (first.only and second.only):
        if first.ordered and len(first.columns) == len(second.columns) and not second.rest:
            pairs = zip(first.columns.items(), second.columns.values(), strict=True)
            return first.but(columns={key: lineage.either(a, b) for (key, a), b in pairs})
        return first.with_steps(second.steps)
    columns = {}
    for key in {**first.columns, **second.columns}:
        found = [
            table.columns.get(key) or table.column(key)
            for table in (first, second)
            if key in table.columns or (table.rest and key not in table.dropped)
        ]
        columns[key] = reduce(lineage.either, found)
    both = first.rest and second.rest and lineage.either(first.rest, second.rest)
    rest = both or first.rest or second.rest
    return first.but(columns=columns, rest=rest, ordered=first.ordered and rest is None)


def stacked(tables: Sequence[Table]) -> Table:
    """The tables' rows, one after another."""
    pieces = tuple(table.rows for table in tables)
    rows = algebra.union(pieces) if all(pieces) else NO_ROWS
    if len(pieces) > 1 and rows:
        rows = Rows(rows.parts, rows.cleaning, pieces, base=rows.base)
    table = reduce(overlaid, tables).but(rows=rows, group=Table.group)
    for key, column in table.columns.items() if len(pieces) > 1 else ():
        if column.formula and column.formula.op == "constant":
            if any(t.column(key).formula != column.formula for t in tables):
                table = table.assigned(key, column._replace(formula=None, in_blocks=True))
    return table
