"""PyTorch's `normalize`, which learns from the rows when it runs down a table's columns."""

from __future__ import annotations

from leakcheck.flow.operations import unknown_calls
from leakcheck.flow.running.handlers import function
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Library, Value


@function("torch", "nn.functional.normalize")
def _normalize(site: Site) -> Value:
    table = site.arg(0, "input")
    if site.arg(2, "dim") == 0 and isinstance(table, Table) and not table.predictions:
        return site.call(Library("sklearn.preprocessing.normalize"), table, axis=0)
    return unknown_calls.row_wise(site)
