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
    has_parts: bool = False  # the pass has a list or a generator of its parts


def note_recording(site: Site) -> None:
    run = site.run
    if run.loops and not run.comprehensions:
        run.loops[-1].recording = Recording(site.name)


def _latest(loops: list[Loop]) -> tuple[Recording, Loop, list[Loop]] | None:
    """What a running pass has read, with its loop and the loops inside that."""
    for depth in reversed(range(len(loops))):
        if isinstance(recording := loops[depth].recording, Recording):
            return recording, loops[depth], loops[depth + 1 :]
    return None


def note_parts(node: ast.AST, loops: list[Loop]) -> None:
    """A `yield` or a comprehension may step through the positions of what a pass has read."""
    if found := _latest(loops):
        is_cut = any(map(_counts, found[2]))
        if isinstance(node, ast.ListComp | ast.GeneratorExp):
            picks = any(isinstance(each, ast.Subscript) for each in ast.walk(node.elt))
            is_cut = picks and _is_range(node.generators[0].iter)
        found[0].has_parts |= is_cut


def with_kin(value: Value, into: Seq | Table, site: Site) -> Value:
    """An item as it enters a list, marked if other items there come from the same thing."""
    if _is_pair(value):
        return _marked(value, _event(site, "pairs", site.name))
    if not (found := _latest(site.run.loops)):
        return value
    recording, reading, inner = found
    is_cut = any(map(_counts, inner))
    if HEAP.is_since(reading.floor, into.born):
        recording.has_parts |= is_cut
        return value
    is_cut |= recording.has_parts and (bool(inner) or site.name == "extend")
    is_second = recording.fed.setdefault(into.born, site.node) is not site.node
    is_variant = is_second and not site.run.loop_guards()
    if not (is_cut or is_variant or _adds_parts(site)):
        return value
    if isinstance(value, Unknown) and value.maker and not value.shaped:
        value = as_table(value, site).but(kind="row")
    recording.event = recording.event or _event(site, "parts", recording.reader)
    return _marked(value, recording.event)


def adds_unlike_numbers(loop: ast.AST) -> bool:
    """Whether a pass gives one list two written-out numbers, as of a row and its negatives."""
    firsts: dict[str, tuple[object, ...]] = {}
    pending = [loop]
    while pending:
        match node := pending.pop():
            case ast.If(_, body):  # no pass takes both branches
                pending += body
            case ast.Call(ast.Attribute(into, "append" | "extend"), [item]):
                if (found := _numbers(item)) and firsts.setdefault(ast.dump(into), found) != found:
                    return True
            case _:
                pending += ast.iter_child_nodes(node)
    return False


def _numbers(item: ast.expr) -> tuple[object, ...]:
    """Those that are the item, or one of its fields."""
    match item:
        case ast.Constant(int(number) | float(number)):
            return (number,)
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return (-number,)
        case ast.BinOp(ast.List() as repeated, ast.Mult()):
            return _numbers(repeated)
        case ast.List(fields) | ast.Tuple(fields) | ast.Dict(_, fields):
            return tuple(number for each in fields for number in _numbers(each))
    return ()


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


def _adds_parts(site: Site) -> bool:
    """Whether the list is extended by a whole list of the recording's parts."""
    node = site.node
    written = node.args[-1:] if isinstance(node, ast.Call) else [getattr(node, "value", None)]
    made = (each for each in written if isinstance(each, ast.ListComp | ast.GeneratorExp))
    return site.name == "extend" and any(_is_range(each.generators[0].iter) for each in made)


def _is_pair(value: Value) -> bool:
    """Whether it holds two different members of one collection."""
    rows = [t for t in tables_in(value) if t.kind == "row"] if isinstance(value, Seq) else []
    if len(rows) < 2 or rows[0].predictions:
        return False
    first, second = ([column.identity for column in row.every] for row in rows[:2])
    a, b = rows[0].rows, rows[1].rows
    return first == second and a != b and a.sources == b.sources
