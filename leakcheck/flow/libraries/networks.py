"""What all neural networks share: their examples, their layers and their weights."""

from __future__ import annotations

from collections.abc import Iterator

from leakcheck.flow import algebra, learning, storage
from leakcheck.flow.coercion import as_bundle, as_table, map_tables, tables_in
from leakcheck.flow.facts import Choice, Model
from leakcheck.flow.libraries.registry import PARENTS, attribute, method, receiver
from leakcheck.flow.rows import Event, Part, Rows, Span
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table, side_by_side
from leakcheck.flow.values import (
    Bundle,
    Chosen,
    Cursor,
    Instance,
    Map,
    Seq,
    Thing,
    Unknown,
    Value,
    blend,
    pair,
)

MAX_NESTING = 4
PARENTS["network"] = "model"
method("network loss layer weights", "to cuda cpu double float train eval half")(receiver)
method("network", "summary build zero_grad __init__ save_hyperparameters")(lambda _: Unknown())
attribute("network", "module")(receiver)


def examples(data: Value, labels: Value, site: Site) -> tuple[Table, Value]:
    """The inputs and labels, whether they come apart or in one dataset."""
    may_hold_both = isinstance(data, Unknown) or (isinstance(data, Seq) and data.open)
    if isinstance(data, Instance):
        data = map_tables(as_bundle(data, site) or data, _all_batches)
    elif may_hold_both and labels is None:
        data = as_bundle(data, site) or data
    if isinstance(data, Bundle):
        item = data.item
        if not isinstance(item, Seq) or len(item.items) < 2:
            return as_table(data, site).doubted(), labels
        # Among more than two, any may be the label: a mask, a weight or a second input.
        return as_table(item.items[0], site), item.items[1] if len(item.items) == 2 else None
    if isinstance(data, Seq | Map) and not data.open and (tables := tables_in(data)):
        return side_by_side(tables), labels
    return as_table(data, site), labels


def _all_batches(batch: Table) -> Table:
    """A dataset that cuts out batch number `i` goes through all of its rows."""

    def is_batch(event: Event) -> bool:
        terms = event.start.terms if isinstance(event, Span) and event.start else ()
        return any(isinstance(quantity, Cursor) for quantity, _ in terms)

    parts = (
        Part(source, tuple(event for event in history if not is_batch(event)))
        for source, history in batch.rows.parts
    )
    return batch.but(rows=Rows(tuple(parts), batch.rows.cleaning))


def validate(site: Site, network: Thing, model: Model, held: Table, metrics: list[str]) -> Unknown:
    """Score the rows that training watches. If it also trains on them, that is its result."""
    apart = not algebra.overlap(model.rows, held.rows)
    return learning.score_inputs(site, network, held, metrics, watched=apart)


def choice_by(held: Table, what: str, site: Site) -> Choice:
    return Choice(site.place, what, held.rows, site.run.tick())


def best_weights(network: Thing, held: Table, site: Site) -> Thing:
    """The network as it was when it scored best on these rows."""
    best = network.copy()
    best.choices = (Chosen(choice_by(held, "checkpoint", site), ()),)
    return best


def parts_of(value: Value, depth: int = 0) -> Iterator[Thing]:
    """The library objects that a network, a layer or a chain of transforms is built from."""
    inner: list[Value] = []
    if isinstance(value, Thing):
        yield value
        inner = [*value.args, *value.kwargs.values(), value.attrs.get("parts")]
    elif isinstance(value, Seq):
        inner = value.items
    if depth < MAX_NESTING:
        for part in inner:
            yield from parts_of(part, depth + 1)


@method("network", "save_weights save_pretrained")
def _save(site: Site) -> None:
    storage.save(site.arg(0, "filepath", "save_directory"), site.receiver, site)


@method("network", "load_weights")
def _load(site: Site) -> None:
    site.receiver.model = learning.model_of(storage.load(site.arg(0, "filepath"), site))


@method("network", "get_weights state_dict")
def _weights(site: Site) -> Value:
    weights = Thing("weights")
    weights.model, weights.choices = site.receiver.model, learning.active_choices(site.run)
    return weights


method("weights", "copy")(receiver)


@method("weights", "items")
def _named_weights(site: Site) -> Value:
    tensor = Unknown()
    tensor.model, tensor.choices = site.receiver.model, site.receiver.choices
    return Seq([pair(Unknown(), tensor)], open=True)


@method("network", "set_weights load_state_dict")
def _set_weights(site: Site) -> None:
    restore(site.receiver, site.arg(0, "state_dict", "weights"), site)


def restore(network: Thing, weights: Value, site: Site) -> Thing:
    """Give the network these weights, with whatever chose them."""
    known = weights if isinstance(weights, Thing) else blend(weights)
    network.model = known.model
    if known.model:
        learning.steer(site.run, known.model, known.choices, "checkpoint")
    return network
