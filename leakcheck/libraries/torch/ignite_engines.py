"""Ignite's engines: a function for each batch, and handlers for the events around it."""

from __future__ import annotations

from leakcheck.flow.operations import access, learning
from leakcheck.flow.operations.coercion import cursor_over, tables_in
from leakcheck.flow.operations.iterations import iterating
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import Loop, operand, settled
from leakcheck.flow.state.values import (
    Function,
    Library,
    LibraryObject,
    Partial,
    Seq,
    Unknown,
    Value,
    items_of,
    pair,
)

function("ignite", "auto_model auto_optim")(first_argument)


@function("ignite", "auto_dataloader")
def _loader(site: Site) -> Value:
    return site.call(Library("torch.utils.data.DataLoader"), *site.args, **site.kwargs)


@function("ignite", "Engine create_supervised_trainer create_supervised_evaluator")
def _engine(site: Site) -> Value:
    engine = LibraryObject("engine", site.name, site.args, site.kwargs)
    engine.attrs.update(handlers=Seq(), state=LibraryObject("object", site.name))
    return engine


@method("engine", "on")
def _on(site: Site) -> Value:
    add = site.run.attribute(site.object, "add_event_handler", site.having())
    return Partial(add, (site.arg(0, "event_name"),), {"event_args": Seq(site.args[1:])})


@method("engine", "add_event_handler")
def _add_handler(site: Site) -> Value:
    event, handler = site.arg(0, "event_name"), site.arg(1, "handler")
    options = {k: v for k, v in site.kwargs.items() if k not in ("event_name", "handler")}
    given = items_of(options.pop("event_args", Seq(site.args[2:])))
    name = event.name if isinstance(event, Library | LibraryObject) else getattr(event, "maker", "")
    entry = pair(name.rpartition(".")[2], Partial(handler, tuple(given), options))
    site.object.attrs["handlers"] = Seq([*items_of(site.object.attrs["handlers"]), entry])
    return handler


def _fire(engine: LibraryObject, site: Site, *events: str) -> None:
    """An event that is not known is taken for the end of an epoch."""
    for entry in items_of(settled(engine.attrs["handlers"])):
        name, call = items_of(entry)
        is_known = isinstance(name, str) and name.endswith(("STARTED", "COMPLETED"))
        if isinstance(call, Partial) and (name if is_known else "EPOCH_COMPLETED") in events:
            _handle(call, engine, site)


def _handle(call: Partial, engine: LibraryObject, site: Site) -> None:
    handler, given = call.function, len(call.args) + len(call.kwargs)
    if isinstance(handler, LibraryObject):
        if handler.short_name == "EarlyStopping":
            score = site.call(handler.option(1, "score_function"), engine)
            learning.stop_early(site.run, learning.choose(site, score).choices)
        return
    takes_engine = not isinstance(handler, Function) or len(handler.node.args.args) > given
    site.call(handler, *[engine] * takes_engine, *call.args, **call.kwargs)


def _step(engine: LibraryObject, batch: Value, site: Site) -> Value:
    first = engine.option(0, "process_function", "model")
    if engine.short_name == "Engine":
        return site.call(first, engine, batch)
    if prepare := engine.kwargs.get("prepare_batch"):
        batch = site.call(prepare, batch, Unknown(), Unknown())
    inputs, labels = access.unpack(batch, 2, site)
    trains = engine.short_name == "create_supervised_trainer"
    site.send(first, "train" if trains else "eval")
    output = site.call(first, inputs)
    if not trains:
        return pair(output, labels)
    loss = site.call(engine.option(2, "loss_fn"), output, labels)
    site.send(loss, "backward")
    return loss


def _epoch(engine: LibraryObject, state: LibraryObject, site: Site) -> None:
    _fire(engine, site, "EPOCH_STARTED", "ITERATION_STARTED")
    batches, _ = access.iterate(site.arg(0, "data"), site)
    with iterating(site.run, batches):
        output = state.attrs["output"] = operand(_step(engine, next(iter(batches), None), site))
    tables = tables_in(output)
    is_scored = len({bool(table.predictions) for table in tables}) == 2
    state.attrs["metrics"] = learning.compare(site, "other", tables) if is_scored else Unknown()
    _fire(engine, site, "ITERATION_COMPLETED", "EPOCH_COMPLETED")


@method("engine", "run")
def _run(site: Site) -> Value:
    """Two epochs stand for many, so that a score has a best to be compared with."""
    engine, run = site.object, site.run
    state = engine.attrs["state"]
    if not isinstance(state, LibraryObject):
        return Unknown()
    _fire(engine, site, "STARTED")
    if site.arg(1, "max_epochs") in (None, 1):
        _epoch(engine, state, site)
    else:
        run.loops.append(loop := Loop(False, 1, len(run.guards), run.statement))
        try:
            with iterating(run, [cursor_over(Unknown())]):
                _epoch(engine, state, site)
                _epoch(engine, state, site)
        finally:
            run.loops.pop()
        for action in loop.on_exit:
            action()
    _fire(engine, site, "COMPLETED")
    return state
