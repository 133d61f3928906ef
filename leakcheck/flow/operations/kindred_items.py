"""Lists that get several items from one thing: slices, clips, augmented variants and pairs."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from leakcheck.facts.rows import Resample
from leakcheck.facts.terms import Call
from leakcheck.flow.operations.coercion import as_table, map_tables, tables_in
from leakcheck.flow.operations.row_filters import narrowed
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.paths import Loop
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Seq, Unknown, Value


@dataclass
class Recording:
    """The volume, sound or image that one pass of a loop reads."""

    reader: str
    event: Resample | None = None  # all lists that are filled from it share this
    fed: dict[int, ast.AST] = field(default_factory=dict)  # what has added to each list, by `born`
    holders: set[int] = field(default_factory=set)  # the pass's own lists of its parts


def note_recording(site: Site) -> None:
    run = site.run
    if run.loops and not run.comprehensions:
        run.loops[-1].recording = Recording(site.name)


def with_kin(value: Value, into: Seq | Table, site: Site) -> Value:
    """An item as it enters a list, marked if other items there come from the same thing."""
    if _is_pair(value):
        return _marked(value, _event(site, "pairs", site.name))
    loops = site.run.loops
    depth = next((i for i in reversed(range(len(loops))) if loops[i].recording), None)
    if depth is None or not isinstance(recording := loops[depth].recording, Recording):
        return value
    is_cut = any(map(_counts, loops[depth + 1 :]))
    if HEAP.is_since(loops[depth].floor, into.born):
        recording.holders.update([into.born] * is_cut)
        return value
    is_second = recording.fed.setdefault(into.born, site.node) is not site.node
    is_variant = is_second and not site.run.loop_guards()
    if not (is_cut or is_variant or _adds_parts(recording, site)):
        return value
    if isinstance(value, Unknown) and value.maker and not value.shaped:
        value = as_table(value, site).but(kind="row")
    recording.event = recording.event or _event(site, "parts", recording.reader)
    return _marked(value, recording.event)


def _event(site: Site, kin: str, maker: str) -> Resample:
    return Resample(site.unique(), site.place, Call(maker), via=site.run.via, kin=kin)


def _marked(value: Value, event: Resample) -> Value:
    return map_tables(value, lambda table: table if table.predictions else narrowed(table, event))


def _is_range(node: ast.AST) -> bool:
    called = node.func if isinstance(node, ast.Call) else None
    return getattr(called, "id", "") == "range" or getattr(called, "attr", "") == "arange"


def _counts(loop: Loop) -> bool:
    """Whether it steps through positions, and not through things that have been found."""
    return _is_range(loop.node.iter) if isinstance(loop.node, ast.For) else True


def _adds_parts(recording: Recording, site: Site) -> bool:
    """Whether the list is extended by a whole list of the recording's parts."""
    node = site.node
    written = node.args[-1:] if isinstance(node, ast.Call) else [getattr(node, "value", None)]
    made = (each for each in written if isinstance(each, ast.ListComp | ast.GeneratorExp))
    is_held = any(getattr(value, "born", None) in recording.holders for value in site.args)
    return site.name == "extend" and (is_held or any(_is_range(c.generators[0].iter) for c in made))


def _is_pair(value: Value) -> bool:
    """Whether it holds two different members of one collection."""
    rows = [t for t in tables_in(value) if t.kind == "row"] if isinstance(value, Seq) else []
    if len(rows) < 2 or rows[0].predictions:
        return False
    first, second = ([column.identity for column in row.every] for row in rows[:2])
    a, b = rows[0].rows, rows[1].rows
    return first == second and a != b and a.sources == b.sources
