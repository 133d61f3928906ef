"""Readers of one volume, sound or image, and the draw of one item."""

from __future__ import annotations

from leakcheck.facts.rows import Draw
from leakcheck.flow.operations.coercion import known_table
from leakcheck.flow.operations.kindred_items import note_recording
from leakcheck.flow.operations.row_filters import narrowed, unknown_filter
from leakcheck.flow.operations.unknown_calls import row_wise
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Value, blend
from leakcheck.libraries.roles.catalogue import role


@role("reads-recording")
def _reads_recording(site: Site) -> Value:
    """What is cut from it or made of it is alike, and belongs on one side of a split."""
    note_recording(site)
    read = row_wise(site)
    if isinstance(read, Table) and read.kind == "row":  # it owes nothing to the other columns
        return read.holding(lineage.obscured(read.every, site.place))
    return read


@function("random", "choice")
@method("Random", "choice")
def _draw_one(site: Site) -> Value:
    table = known_table(site.arg(0, "seq"), site)
    if table is None:
        return blend(*site.values)
    return narrowed(table, unknown_filter(Draw(site.unique()), site)).but(kind="row")
