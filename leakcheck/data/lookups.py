"""From the interpreter's symbolic rows and label to what can be looked up in a table."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from leakcheck.data.views import Assembly, Stretch, Subject, TableRef, View
from leakcheck.facts import algebra
from leakcheck.facts.records import Column
from leakcheck.facts.rows import Part, Reorder, Resample, Rows, Side, Source, Span, Split, Where
from leakcheck.facts.split_sizes import fold_count, side_sizes
from leakcheck.facts.terms import Formula

_KEEPS_ORDER = ("column", "log", "log1p", "sqrt", "exp", "neg")


def subject_of(label: Column | None, columns: Collection[str]) -> Subject:
    """A label that only recodes a column is that column, with the table's own class names."""
    if label is None:
        return Subject()
    formula = label.formula
    if formula and formula.columns and formula.columns <= set(columns):
        if _only_recodes(formula):
            return Subject(min(formula.columns))
        return Subject(label.origin or label.name or "label", formula)
    return Subject(label.origin if label.origin in columns else None)


def sole_input(label: Column | None) -> str | None:
    """The source column of which the label is a function, such as a lambda, row by row."""
    if label and isinstance(label.identity, str) and not (label.past or label.future):
        return label.identity
    return None


def _only_recodes(formula: Formula) -> bool:
    if formula.op == "column":
        return True
    if formula.op in ("map", "replace"):
        codes = [repr(new) for _, new in formula.args[1]]
        if len(set(codes)) < len(codes) or (formula.op == "replace" and len(codes) < 2):
            return False
    elif formula.op not in _KEEPS_ORDER:
        return False
    return _only_recodes(formula.args[0])


def view_of(
    table: TableRef, source: Source, sides: Iterable[Rows], columns: Collection[str]
) -> View:
    """The table, under the filters that all of these rows passed and that can be evaluated."""
    sides = [still_to_do(rows, table) for rows in sides if source in rows.sources]
    parts = [part for rows in sides for part in rows.parts if part.source == source]
    conditions = [
        event.condition
        for event in parts[0].history
        if isinstance(event, Where) and event.condition and can_evaluate(event, columns)
        if all(event in part.history for part in parts)
    ]
    distinct = False
    for cleaning in sides[0].cleaning:
        if cleaning.name == "dropna":
            named = [name for name in cleaning.columns or columns if name in columns]
            conditions += [Formula("notna", (Formula("column", (name,)),)) for name in named]
        else:
            distinct = True
    return View(table, tuple(conditions), distinct)


def assembly_of(rows: Rows, columns: Iterable[Column]) -> Assembly | None:
    """What gives these rows, with all that the columns and the rows' filters name."""
    if not rows.base:
        return None
    formulas = (*(c.formula for c in columns), *(e.condition for e in rows.events(Where)))
    built = (recipe for formula in formulas if formula for recipe in formula.built)
    earlier = set(rows.base.recipe.line)
    later = sorted({recipe for recipe in built if recipe not in earlier}, key=repr)
    return Assembly(rows.base.recipe, tuple(later))


def still_to_do(rows: Rows, table: TableRef) -> Rows:
    """The rows, without the events and the cleaning that an assembled table has been through."""
    if not table.assembly or not rows.base:
        return rows
    done = rows.base.rows
    events = {event for part in done.parts for event in part.history}

    def since(part: Part) -> Part:
        """A filter may come again, for stacked tables of which only one has been through it."""
        pasts = (each.history for each in done.parts if each.source == part.source)
        if starts := [len(past) for past in pasts if part.history[: len(past)] == past]:
            return Part(part.source, part.history[max(starts) :])
        return Part(part.source, tuple(event for event in part.history if event not in events))

    return Rows(tuple(map(since, rows.parts)), rows.cleaning[len(done.cleaning) :], base=rows.base)


def can_evaluate(where: Where, columns: Collection[str]) -> bool:
    return bool(where.condition and where.condition.columns <= set(columns))


def is_all_from(rows: Rows, table: TableRef) -> bool:
    if table.assembly:
        return bool(rows.base and rows.base.recipe == table.assembly.base)
    return tuple(source.path for source in rows.sources) == table.paths


def is_followed(rows: Rows, table: TableRef, columns: Collection[str]) -> bool:
    """Whether the rows come from this table alone, through filters that `view_of` honours."""
    rows = still_to_do(rows, table)
    filters = set(rows.events(Where))
    return is_all_from(rows, table) and all(
        can_evaluate(where, columns) and all(where in part.history for part in rows.parts)
        for where in filters
    )


def stretches(train: Rows, test: Rows, rows: int) -> Iterator[tuple[Stretch, Stretch]]:
    """Where a cut by position falls among `rows` rows in file order. Folds give their two ends."""
    division = algebra.division(train, test)
    if not division or any(
        isinstance(e, Side | Span | Reorder | Resample) for e in division.before
    ):
        return
    event = division.event
    if isinstance(event, Span):
        ours = [span for span in train.events(Span) if span.over == event.over]
        first, second = (_stretch(ours[0], rows) if len(ours) == 1 else None), _stretch(event, rows)
        if first and second:
            yield first, second
    elif isinstance(event, Side) and event.index == 1:
        for held in _held_out_by(event.split, rows):
            yield held._replace(inverted=True), held


def _stretch(span: Span, rows: int) -> Stretch | None:
    start = span.start.resolve(rows) if span.start else 0
    stop = span.stop.resolve(rows) if span.stop else rows
    if start is None or stop is None or not range(rows)[start:stop]:
        return None
    return Stretch(start, stop)


def _held_out_by(split: Split, rows: int) -> list[Stretch]:
    options = split.call.kwargs
    if split.random or split.grouped or options.get("stratify"):
        return []
    if split.call.short_name == "KFold":
        folds = fold_count(split.call) or 0
        size = rows // folds if folds > 1 else 0
        return [Stretch(0, size), Stretch(rows - size, rows)] if size else []
    if split.call.short_name not in ("train_test_split", "validation_split"):
        return []
    sizes = side_sizes(split.call, rows)
    return [Stretch(rows - sizes[1], rows)] if sizes else []
