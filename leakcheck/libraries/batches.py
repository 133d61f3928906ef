"""What the data loaders of Keras, PyTorch and Hugging Face share."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence

from leakcheck.core import gate
from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.facts.rows import Source
from leakcheck.flow.operations import row_filters
from leakcheck.flow.operations.coercion import as_table, labelled, map_tables
from leakcheck.flow.operations.indexing import is_name
from leakcheck.flow.operations.row_filters import stack_rows
from leakcheck.flow.operations.source_names import named
from leakcheck.flow.operations.storage import address_of, as_collection
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table, stacked
from leakcheck.flow.state.values import Bundle, Value, key_of
from leakcheck.libraries.filled_folders import copied_into

_SLICE = re.compile(r"(-?\d{1,12}%?)?:(-?\d{1,12}%?)?\]")


def named_rows(
    site: Site, *key: Value, part: Hashable = None, stored: Sequence[Value] = ()
) -> Table:
    """The rows that these arguments name: a published data set, or what is `stored` in files."""
    given = key[0] if key else None
    source = Source(
        (*map(key_of, key), part), gate.as_call(site.name), site.place, reader=site.name
    )
    source = as_collection(source, stored, site) if stored else source
    if len(stored) == 1 and (copies := copied_into(stored[0], site)):
        return Table.of(source).but(rows=copies.rows)
    return Table.of(named(source, given, address_of(given, site).located, site))


def named_examples(site: Site, *key: Value) -> Bundle:
    return labelled(named_rows(site, *key))


def label_apart(table: Table, label: Value) -> tuple[Table, Table]:
    """The inputs and the labels of one table. A label whose name is not known is still left out."""
    if isinstance(label, str) and is_name(label):
        return table.without([label]), table.holding(table.column(label))
    return table.doubted(), table.holding(lineage.fresh())


def chained(datasets: list[Bundle], site: Site) -> Value:
    """One dataset after another. Rows that come twice are copies."""
    tables = [as_table(dataset, site) for dataset in datasets]
    whole = stack_rows(tables, site)
    return map_tables(datasets[0], lambda table: table.but(rows=whole.rows))


def shard(data: Value, site: Site) -> Value:
    count, index = site.arg(0, "num_shards"), site.arg(1, "index")
    if not isinstance(count, int) or not isinstance(index, int):
        event = row_filters.unknown_filter((key_of(count), key_of(index)), site)
        return map_tables(data, lambda table: row_filters.narrowed(table, event))
    rows = as_table(data, site).rows
    split = row_filters.new_split(site, "shard", rows, {"n": count}, random=False, ways=count)
    return row_filters.side_of(data, split, index)


def described_rows(text: str, part: Callable[[str], Table], site: Site) -> Table:
    """The rows that an expression such as `train[:80%]+test` picks from a data set's parts."""
    pieces = []
    for term in text.replace(" ", "").split("+"):
        name, _, bounds = term.partition("[")
        table = part(name)
        if match := _SLICE.fullmatch(bounds):
            start, stop = (_bound(bound, table) for bound in match.groups())
            table = row_filters.sliced_rows(table, start, stop, site)
        elif bounds:
            table = row_filters.narrowed(table, row_filters.unknown_filter(bounds, site))
        pieces.append(table)
    return stacked(pieces)


def _bound(text: str | None, table: Table) -> Amount | None:
    if text is None:
        return None
    if text.endswith("%"):
        return algebra.length(table.rows).times(int(text[:-1]) / 100)
    return Amount(constant=int(text))
