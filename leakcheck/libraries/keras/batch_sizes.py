"""The tf.data sets whose items are batches, so that `take` and `skip` count those."""

from __future__ import annotations

from leakcheck.facts.amounts import Amount
from leakcheck.flow.operations import operators, storage
from leakcheck.flow.operations.coercion import as_table, map_tables
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Bundle, Unknown, Value, pair
from leakcheck.libraries.batches import label_apart


@method("Bundle", "batch padded_batch ragged_batch rebatch unbatch")
def _batch(site: Site) -> Value:
    size = site.arg(0, "batch_size")
    return map_tables(site.bundle, lambda table: table.but(batch=size))


def in_rows(count: Value, data: Bundle, site: Site) -> Value:
    """How many rows so many items hold. A share of the set's own length is one already."""
    size = as_table(data, site).batch
    if isinstance(count, int) and count > 0 and isinstance(size, int | Amount | Unknown):
        return operators.binary("*", count, size, site)
    return count


@function("tensorflow", "make_csv_dataset")
def _from_csv(site: Site) -> Value:
    table = storage.read_table(site.arg(0, "file_pattern"), site)
    table = table.but(batch=site.arg(1, "batch_size"))
    label = site.arg(4, "label_name")
    item = table if label is None else pair(*label_apart(table, label))
    return Bundle(item, reshuffled=site.kwargs.get("shuffle", True) is True and not site.spread)
