"""Training loops that are written out: forward passes, losses, metrics and gradients."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.records import Effect, Gap
from leakcheck.flow.operations import batch_values, learning, statistics
from leakcheck.flow.operations.access import LOSS_FIRST
from leakcheck.flow.operations.augmenting import augmented, augmented_table, random_part
from leakcheck.flow.operations.coercion import as_table, known_table, tables_in
from leakcheck.flow.operations.learning import FROZEN
from leakcheck.flow.operations.unknown_calls import derived, unknown_call
from leakcheck.flow.operations.variations import parts_in_use
from leakcheck.flow.running.handlers import attribute, construct, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.drafts import Scored
from leakcheck.flow.state.plain_data import call_of
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import (
    Function,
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
from leakcheck.libraries.metric_calls import measured
from leakcheck.libraries.networks import note_settings, parts_of, rebuilds, restore, scaled_inside
from leakcheck.libraries.own_checkpoints import OPTIMISES, trained_elsewhere
from leakcheck.libraries.torch.modes import forward_pass

_OWN_LOSS = "its loss is not one that is known; declare the function that computes it as `scores`"
_NO_OPTIMISER = "could not tell whether this gradient trains the network, which no optimiser holds"


@function("torch", "Embedding")
@function("keras", "Embedding")
def _embedding(site: Site) -> Value:
    site.run.embeds = True
    return construct(site, "network" if package_of(site.name) == "torch" else "layer")


@method("loss", "__call__ update update_state add add_batch compute result")
def _measure(site: Site) -> Value:
    """A metric keeps its latest scores until they are asked for."""
    meter = site.object
    if (given := blend(*site.values)).scores:
        meter.attrs["scores"] = given  # a running mean of losses
        batch_values.note_gathering(given, site)
    elif site.values and (members := _collected(meter)):
        latest = blend(*(site.send(each, site.name, *site.args, **site.kwargs) for each in members))
        meter.attrs["scores"] = blend(*(each.attrs.get("scores") for each in members))
        return latest
    elif site.values:
        options = {k: v for k, v in {**meter.kwargs, **site.kwargs}.items() if not tables_in(v)}
        call = call_of(meter.name, meter.args, options)
        latest = measured(site, meter.declaration, call, site.values)
        meter.attrs["scores"] = batch_values.pooled(latest)
        if package_of(meter.name) != "keras":  # whose call gives the value so far
            return latest
    kept = meter.attrs.get("scores", Unknown())
    return batch_values.averaged(kept, site) if isinstance(kept, Unknown) else kept


def _collected(meter: LibraryObject) -> list[LibraryObject]:
    """The metrics of a collection."""
    given = meter.option(0, "metrics")
    members = given.items.values() if isinstance(given, Map) else items_of(given)
    return [each for each in members if isinstance(each, LibraryObject) and each.kind == "loss"]


@attribute("array row", "indices")
def _where_largest(site: Site) -> Value:
    table = site.table
    if table.predictions and table.results:  # it is what `max` gave
        return table.results[-1]
    return derived([table], site)


@method("layer", "__call__")
def _apply_layer(site: Site) -> Value:
    given = first_argument(site)
    if package_of(site.object.name) == "albumentations" and not site.args:  # all goes by name
        return Map({name: augmented(v, site.object, site) for name, v in site.kwargs.items()})
    if isinstance(given, Map):
        return given
    table = known_table(given, site)
    return augmented(passed_through(site.object, table) if table else given, site.object, site)


def passed_through(layers: Value, table: Table) -> Table:
    """The table with what these layers were adapted to, or were given as its mean and spread."""
    for part in parts_of(layers):
        if part.step:
            table = table.with_steps((part.step,))
        elif part.short_name in ("Normalize", "Normalization"):
            given = Seq([*part.args, *part.kwargs.values()])
            table = table.with_steps(statistics.used(given, "scale"))
    return table


@method("network", "__call__ forward")
def _forward(site: Site) -> Value:
    tables = [table for value in site.values for table in tables_in(value)]
    if _is_comparison(tables):
        return learning.compare(site, "loss", tables)  # a loss written as a module
    if len(tables) == 1 and _only_transforms(site.object):
        return augmented_table(passed_through(site.object, tables[0]), site.object, site)
    output, own = _output(tables, site), forward_pass(site.object, site)
    passes = [own, *(p.forward for table in tables for p in table.predictions if p.forward)]
    for prediction in output.predictions:  # networks in a row are as sound as the worst of them
        prediction.forward = min(passes, key=lambda each: (not each.layer, each.evaluates))
    if package_of(site.object.name) == "transformers" and tables_in(site.kwargs.get("labels")):
        output.detail = LOSS_FIRST
    return output


def _only_transforms(network: LibraryObject) -> bool:
    """Whether it is a chain of augmentations and the like, with nothing to learn."""
    if network.instance or network.model or not random_part(network):
        return False
    _, *parts = (part.declaration for part in parts_in_use(network))
    return all(how.varies is Effect.AUGMENTATION or how.prepares for how in parts)


def _output(tables: list[Table], site: Site) -> Table:
    labels = site.kwargs.get("labels")
    inputs = [table for table in tables if table is not labels and not table.predictions]
    inputs = [table for table in inputs if table.kind != "index"] or inputs
    network = _whole(site.object, site)
    if network.declaration.family == "recommender" and len(inputs) == 2:
        return _over_graph(network, inputs[0], inputs[1], site)
    if len(inputs) > 1:  # what is made for each batch, such as a mask, has no rows of its own
        inputs.sort(key=lambda table: all(source.opaque for source in table.rows.sources))
        together = side_by_side(inputs).doubted().but(rows=inputs[0].rows)
        inputs = [together]
    given = scaled_inside(network, as_table((inputs or tables or site.values or [None])[0], site))
    return learning.predict(site, network, given, trained_elsewhere(network, given.rows, site))


def _over_graph(network: LibraryObject, graph: Table, asked: Table, site: Site) -> Table:
    """It spreads its embeddings along the graph's edges, which are the labels that it predicts."""
    if (model := network.model) and not algebra.covers(model.rows, graph.rows):
        model.rows = algebra.union([model.rows, graph.rows])
    marks = asked.marks  # edges hold identifiers, whose offsets teach nothing
    return learning.predict(site, network, asked.holding(lineage.fresh()).with_steps(marks))


def _whole(network: LibraryObject, site: Site) -> LibraryObject:
    """A part that a network's own method calls stands for that network."""
    owner = site.run.frame.receiver
    if network.model is None and isinstance(owner, Instance) and owner.core.kind == "network":
        if any(learning.learner_of(part) is network for part in owner.attrs.values()):
            return owner.core
    return network


def _is_comparison(tables: list[Table]) -> bool:
    return len(tables) > 1 and bool(tables[0].predictions) and not tables[1].predictions


@method("Unknown", "__call__")
def _call_unknown(site: Site) -> Value:
    """A loss function from where we cannot see, or a class's inherited `load_from_checkpoint`."""
    given = first_argument(site)
    if isinstance(given, LibraryObject) and given.kind == "checkpoint":
        network = LibraryObject("network", given.name)
        network.instance = given.instance
        return restore(network, given, site)
    tables = tables_in(Seq(site.args[:2]))
    if len(tables) == 2 and _is_comparison(tables):
        return learning.compare(site, "other", tables)
    return unknown_call(site)


@attribute("array", "loss")
def _own_loss(site: Site) -> Value:
    return learning.score(site, "loss", site.table.predictions, learning.label_of(None, site))


class _Gradient(Unknown):
    """That of a network which is not in training mode. It trains if a step follows."""

    def __init__(self, loss: Scored, site: Site) -> None:
        super().__init__()
        self.loss, self.site = loss, site


@method("table", "backward")
@method("Unknown object", "backward gradient")
@method("network", "backward manual_backward")
def backward(site: Site) -> Value:
    """A gradient trains, unless it is the input's, as for a saliency map or an attack."""
    if site.name == "gradient" and tables_in(site.arg(1, "sources")):
        return Unknown()
    losses = blend(site.receiver, *site.args[:1])
    if site.name == "backward" and not losses.scores:
        reason = "the loss that trains it could not be followed back to its predictions"
        gap = next((mark.gap for mark in losses.marks), Gap(site.place, reason))
        if losses.marks or not _descend_blindly(losses, site):
            learning.suspect(site, gap, None, weak=not losses.marks)
    for loss in losses.scores:
        network = loss.prediction.learner
        if not isinstance(network, LibraryObject) or not network.attrs.get(FROZEN):
            _descend(loss, site)
        elif network.model:
            network.attrs["gradient"] = _Gradient(loss, site.having())
        elif site.run.singletons.get(OPTIMISES):
            _descend(loss, site)
        else:
            learning.suspect(site, Gap(site.place, _NO_OPTIMISER), network)
    return Unknown()


def _descend_blindly(loss: Unknown, site: Site) -> bool:
    """A loss that is written out, or that the network computes, trains on the rows that it sums."""
    passes = [p for t in tables_in(pair(site.receiver, *site.args[:1])) for p in t.predictions]
    passes = [p for p in (*passes, *loss.outputs) if getattr(p.learner, "kind", "") == "network"]
    models = [learning.update(site, p, learning.label_of(None, site)) for p in passes]
    for model in filter(None, models):  # it may be scored in the same way
        model.own_loss = Gap(site.place, _OWN_LOSS)
    return any(models)


def _descend(loss: Scored, site: Site) -> None:
    _, prediction, label = loss
    if label and rebuilds(prediction.features.every, [label]):
        prediction.trains = True
        return
    if isinstance(network := prediction.learner, LibraryObject) and network.model is None:
        note_settings(network)
    learning.update(site, prediction, label or learning.label_of(None, site))


@method("object", "step")
def _step(site: Site) -> None:
    if isinstance(closure := site.arg(0, "closure"), Function):
        site.call(closure)
    for parameter in items_of(site.object.option(0, "params")):
        network = _owner(parameter)
        if network and isinstance(pending := network.attrs.pop("gradient", None), _Gradient):
            _descend(pending.loss, pending.site)


method("object", "scale")(first_argument)


_NAMED = ("named_children", "named_modules", "named_parameters")


@method("network", "children modules parameters " + " ".join(_NAMED))
def _members(site: Site) -> Value:
    """One stands for all, so that resetting it resets the network."""
    parameter = Unknown()
    parameter.bound = (site.object, "parameter")
    member = parameter if site.name in ("parameters", "named_parameters") else site.object
    return Seq([pair(Unknown(), member) if site.name in _NAMED else member], open=True)


@function("torch", "optim.*")
def _optimiser(site: Site) -> Value:
    given, kept = first_argument(site), site.run.singletons
    # Tensors that are listed one by one, as in `[noise]`, are seldom a network's.
    is_list = isinstance(given, Seq) and not given.open and bool(given.items)
    has_weights = not is_list or any(type(each) is Map or _owner(each) for each in items_of(given))
    kept[OPTIMISES] = kept.get(OPTIMISES) or has_weights
    for parameter in items_of(given):
        if network := _owner(parameter):
            note_settings(network, *site.values)
    return construct(site, "object")


def _owner(tensor: Value) -> LibraryObject | None:
    bound = tensor.bound if isinstance(tensor, Unknown) else None
    return bound[0] if bound and isinstance(bound[0], LibraryObject) else None


@method("network layer", "apply reset_parameters")
def _reset(site: Site) -> Value:
    _forget(site.object, site)
    return site.object


@function("torch", "nn.init.*")
def _initialise(site: Site) -> None:
    if network := _owner(first_argument(site)):
        _forget(network, site)


def _forget(network: LibraryObject, site: Site) -> None:
    """Draw its weights anew. A layer stands for the network that it is part of."""
    owner = site.run.frame.receiver
    if network.model:
        network.model = None
    elif isinstance(owner, Instance) and owner.core.kind == "network":
        owner.core.model = None
    elif site.run.loops and network.short_name in ("Linear", "LSTM", "GRU", "Conv1d", "Conv2d"):
        for model in site.run.drafts.models[-1:]:
            for prediction in model.predicted:
                if (
                    isinstance(prediction.learner, LibraryObject)
                    and prediction.learner.kind == "network"
                ):
                    prediction.learner.model = None
