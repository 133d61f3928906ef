"""What all neural networks share: their examples, their layers and their weights."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from leakcheck.facts import algebra
from leakcheck.facts.records import Column, Gap
from leakcheck.flow.operations import learning, statistics
from leakcheck.flow.operations.coercion import (
    all_passes,
    as_bundle,
    as_table,
    map_tables,
    tables_in,
)
from leakcheck.flow.operations.variations import parts_in_use, sure_to_run
from leakcheck.flow.running.handlers import PARENTS, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.conditions import ends
from leakcheck.flow.state.drafts import ChoiceDraft, Chosen, ModelDraft
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import (
    MISSING,
    Bundle,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    items_of,
    pair,
)
from leakcheck.libraries.own_checkpoints import BEST_OR_LAST, RESTORED

MAX_NESTING = 4
_LIVE = "live weights"  # a `state_dict` that nothing has copied changes as the network trains
PARENTS["network"] = "model"


def examples(data: Value, labels: Value, site: Site) -> tuple[Table, Value]:
    """The inputs and labels, whether they come apart or in one dataset."""
    may_hold_both = isinstance(data, Unknown) or (isinstance(data, Seq) and data.open)
    if isinstance(data, Instance):
        data = as_bundle(data, site) or data
        data = map_tables(data, lambda batch: batch.but(rows=all_passes(batch.rows)))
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


def rebuilds(inputs: Iterable[Column], labels: Sequence[Column]) -> bool:
    """Whether all the inputs are the labels or noisy forms of them, as an autoencoder's are."""
    wanted = {identity for column in labels for identity in column.inputs}
    of_windows = any(column.past for column in labels)  # else a window forecasts one value
    return all(column.inputs & wanted and (of_windows or not column.past) for column in inputs)


def add_parts(network: LibraryObject, parts: list[Value]) -> None:
    network.attrs["parts"] = Seq([*items_of(network.attrs.get("parts", Seq())), *parts])


@method("network layer", "add add_module append extend insert")
def _add(site: Site) -> None:
    add_parts(site.object, site.values)


def validate(
    site: Site, network: LibraryObject, model: ModelDraft, held: Table, metrics: list[str]
) -> Unknown:
    """Score the rows that training watches. If it also trains on them, that is its result."""
    apart = not algebra.overlap(model.rows, held.rows)
    return learning.score_inputs(site, network, held, metrics, watched=apart)


def choice_by(held: Table, what: str, site: Site) -> ChoiceDraft:
    return ChoiceDraft(site.place, what, held.rows, site.run.tick())


def best_weights(network: LibraryObject, held: Table, site: Site) -> LibraryObject:
    """The network as it was when it scored best on these rows."""
    best = network.copy()
    best.choices = (Chosen(choice_by(held, "checkpoint", site), ()),)
    return best


def parts_of(value: Value, depth: int = 0) -> Iterator[LibraryObject]:
    """The library objects that a network, a layer or a chain of transforms is built from."""
    inner: list[Value] = []
    if isinstance(value, LibraryObject):
        yield value
        inner = [*value.args, *value.kwargs.values(), value.attrs.get("parts")]
    elif isinstance(value, Seq):
        inner = list(value.items)
    if depth < MAX_NESTING:
        for part in inner:
            yield from parts_of(part, depth + 1)


def scaled_inside(network: LibraryObject, inputs: Table) -> Table:
    """The inputs, with the statistics of them that the network subtracts or divides by."""
    parts = (part.instance for part in parts_in_use(network) if part.instance)
    held = [
        own.attrs.get(name) for own in parts for _, code in sure_to_run(own) for name in code.scales
    ]
    columns, sources = {column.identity for column in inputs.every}, set(inputs.rows.sources)
    steps = tuple(
        step
        for step in statistics.used(Seq(held), "scale")
        if step.learns and sources.intersection(step.rows.sources)
        if not step.inputs or step.inputs & columns
    )
    return inputs.with_steps(steps) if steps else inputs


@method("network", "register_buffer")
def _register_buffer(site: Site) -> None:
    if (own := site.object.instance) and isinstance(name := site.arg(0, "name"), str):
        own.attrs[name] = site.arg(1, "tensor")


def note_settings(network: LibraryObject, *given: Value) -> None:
    """Scores that chose these values, or the options of its layers, have steered the network."""
    options = (value for part in parts_of(network) for value in (*part.args, *part.kwargs.values()))
    network.choices = joined(network.choices, blend(*given, *options).choices)


@method("network", "__init__")
def _initialise(site: Site) -> None:
    note_settings(site.object, *site.run.frame.scope.names.values())


@method("network", "get_weights state_dict")
def _weights(site: Site) -> Value:
    weights = LibraryObject("weights")
    weights.model, weights.choices = site.object.model, learning.active_choices(site.run)
    if site.name == "state_dict" and not weights.model:
        site.object.attrs[_LIVE] = weights
    return weights


@method("network", "to cuda cpu double float half")
def _move(site: Site) -> Value:
    """It may get new tensors, and leave the old ones to an earlier `state_dict`."""
    site.object.attrs.pop(_LIVE, None)
    return site.object


@method("weights", "items")
def _named_weights(site: Site) -> Value:
    tensor = Unknown()
    tensor.model, tensor.choices = site.object.model, site.object.choices
    return Seq([pair(Unknown(), tensor)], open=True)


@method("network", "set_weights load_state_dict")
def _set_weights(site: Site) -> None:
    weights = site.arg(0, "state_dict", "weights")
    if weights is not site.object.attrs.get(_LIVE, MISSING):
        restore(site.object, weights, site)


def _is_from_file(weights: Value) -> bool:
    if not isinstance(weights, Unknown):
        return False
    return bool(weights.known_rows)


def _own_checkpoint(model: ModelDraft, site: Site) -> LibraryObject | None:
    """What a run loads into a network that it has trained and saved, whatever the file's name."""
    files = (end for content in site.run.written.values() for end in ends(content))
    parts = (part for end in files for part in (end.items.values() if type(end) is Map else [end]))
    saved = [p for p in parts if isinstance(p, LibraryObject) and p.model]
    own = [p for p in saved if p.model and p.model.place == model.place]
    if not own:
        return None
    weights = LibraryObject("weights")
    weights.model, weights.choices = model, own[-1].choices
    if any(bool(part.choices) != bool(weights.choices) for part in own):
        weights.choices = ()
        model.gaps.append(Gap(site.place, BEST_OR_LAST))
    return weights


def _is_of_other_class(model: ModelDraft, network: LibraryObject, site: Site) -> bool:
    """Whether another script saved another network's weights, in a file of the same name."""
    is_strict = site.name == "load_state_dict" and site.arg(1, "strict", default=True) is True
    own = network.instance.cls.lineage if network.instance else ()
    is_other = bool(own) and all(cls.name != model.estimator.short_name for cls in own)
    return is_strict and is_other and model.entry != site.run.entry


def restore(network: LibraryObject, weights: Value, site: Site) -> LibraryObject:
    """Give the network these weights, with whatever chose them."""
    known = weights if isinstance(weights, LibraryObject) else blend(weights)
    if network.model and not known.model and _is_from_file(weights):
        named_by = known.choices
        known = _own_checkpoint(network.model, site) or known
        known.choices = joined(known.choices, named_by)
    elif not known.model and _is_from_file(weights):
        network.attrs[RESTORED] = True
    if known.model and _is_of_other_class(known.model, network, site):
        known = Unknown()
    network.model = known.model
    if known.model:
        learning.steer(site.run, known.model, known.choices, "checkpoint")
    return network
