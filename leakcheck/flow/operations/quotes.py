"""Which cells of which rows a text holds, and the prompts that show some rows beside another."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, permutations

from leakcheck.facts.amounts import Amount
from leakcheck.facts.rows import Rows, Side, Where
from leakcheck.facts.terms import Token
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import PromptDraft, Tag
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.strings import HOLE, Perhaps
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Map, Seq, Unknown, Value, blend, is_number, values_in_holes

MAX_QUOTED = 24  # items of a list
MAX_DEPTH = 4


@dataclass(frozen=True, eq=False)
class Quote(Tag):
    """The text holds the columns `inputs` of these `rows`."""


def is_text(value: Value) -> bool:
    if isinstance(value, Table):
        return value.only is not None and Quote in map(type, value.only.steps)
    return isinstance(value, str) or (type(value) is Unknown and Quote in map(type, value.steps))


def _fields(table: Table) -> frozenset[Hashable]:
    return frozenset(i for column in table.every for i in column.inputs if type(i) is not Token)


def _quotes(value: Value, site: Site, depth: int = 0) -> Iterator[Quote]:
    """A test that has picked among texts is added to the events of their rows."""
    value = current(value)
    if isinstance(value, Table):
        rows = value.rows
        earlier = [step for step in value.steps if isinstance(step, Quote)]
        for quote in earlier:
            tests = [e for e in rows.events(Where) if e not in {*quote.rows.events(Where)}]
            yield replace(quote, rows=quote.rows.then(*tests)) if tests else quote
        if value.only and not earlier and (fields := _fields(value)):
            yield Quote(site.place, rows=rows, inputs=fields)
    elif isinstance(value, Unknown):
        yield from (step for step in value.steps if isinstance(step, Quote))
    elif depth < MAX_DEPTH and (not isinstance(value, str) or HOLE in value):
        for part in islice(_parts(value), MAX_QUOTED):
            yield from _quotes(part, site, depth + 1)


def _parts(value: Value) -> Iterator[Value]:
    if isinstance(value, (Seq, Map)):
        yield from value.items.values() if isinstance(value, Map) else value.items
    elif isinstance(value, str) and not isinstance(value, Perhaps):
        yield from values_in_holes(value)


def _may_be_skipped(site: Site) -> bool:
    """Whether a test, other than one of the reply, keeps some of the loop's rows from here."""
    return not all(is_text(guard.test) for guard in site.run.loop_guards())


def note_prompt(site: Site, *parts: Value) -> tuple[Quote, ...]:
    """These values go into one text, or one call. It gives their quotes, one for each row set."""
    by_rows: dict[Rows, Quote] = {}
    quotes = [quote for part in parts for quote in _quotes(part, site)]
    for quote in () if quotes and _may_be_skipped(site) else quotes:
        first = by_rows.setdefault(quote.rows, quote)
        if not quote.inputs <= first.inputs:
            by_rows[quote.rows] = replace(first, inputs=first.inputs | quote.inputs)
    for shots, item in permutations(by_rows.values(), 2):
        if shots.inputs & item.inputs and (answers := shots.inputs - item.inputs):
            made = PromptDraft(site.place, shots.rows, item.rows, answers, shots.place)
            site.run.drafts.prompts.setdefault((shots.rows, item.rows, answers), made)
    return tuple(by_rows.values())


def quoting(text: Value, site: Site, *parts: Value) -> Value:
    """A text that is made of these parts. A string keeps them in its holes."""
    if not (quotes := note_prompt(site, *parts)):
        return text
    site.run.drafts.quotes = True
    if isinstance(text, Table):
        return text.each(
            lambda c: c._replace(steps=(*(s for s in c.steps if type(s) is not Quote), *quotes))
        )
    if isinstance(text, Unknown):
        text = blend(text)
        text.steps = (*(step for step in text.steps if type(step) is not Quote), *quotes)
    return text


def as_message(record: Map, site: Site) -> Map:
    """If it is a chat's message, its content is a text."""
    if "role" in record.items and "content" in record.items:
        text = current(record.items["content"])
        record.items["content"] = quoting(text, site, text)
    return record


def note_comparison(site: Site, *operands: Value) -> None:
    """A cell may be the truth that a reply is held against. Drawn rows may be screened."""
    drafts = site.run.drafts
    plain = [value for value in operands if not is_text(value)]
    tables = [value for value in plain if isinstance(value, Table)]
    if not drafts.prompts:
        if len(tables) + sum(isinstance(value, Amount) for value in plain) == len(operands):
            drafts.screened |= any(any(table.rows.events(Side)) for table in tables)
    elif not any(map(is_number, operands)) and not _may_be_skipped(site):
        drafts.truths += (Tag(site.place, rows=t.rows, inputs=_fields(t)) for t in tables if t.only)
