"""TensorFlow 1: sessions, whose graphs are judged by what they are fed, and canned estimators."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from leakcheck.facts import algebra
from leakcheck.flow.operations import learning
from leakcheck.flow.operations.coercion import all_passes, known_table
from leakcheck.flow.operations.unknown_calls import mark_of
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Run, Site
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Bundle,
    Function,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    items_of,
    pair,
)
from leakcheck.libraries.networks import examples
from leakcheck.libraries.torch.modes import set_mode

method("object", "minimize apply_gradients")(lambda site: LibraryObject("update"))
_SESSIONS: WeakKeyDictionary[Run, LibraryObject] = WeakKeyDictionary()  # the latest of each run


@function("tensorflow", "Session InteractiveSession")
def _session(site: Site) -> Value:
    """It keeps the last session's model, as a saver would restore it, until it is initialised."""
    session = LibraryObject("graph", site.name)
    session.model = learning.model_of(_SESSIONS.get(site.run))
    _SESSIONS[site.run] = session
    return session


method("graph", "run")(lambda site: _run(first_argument(site), site.arg(1, "feed_dict"), site))


@method("update initialiser", "run")
@method("network array", "eval")
def _run_tensor(site: Site) -> Value:
    """`eval` without a feed is PyTorch's."""
    feed = site.arg(0, "feed_dict")
    if site.name == "eval" and not isinstance(feed, Map):
        return set_mode(site) if isinstance(site.receiver, LibraryObject) else site.receiver
    return _run(site.receiver, feed, site)


def _run(fetches: Value, feed: Value, site: Site) -> Value:
    """A feed with labels trains or scores the graph. One without them asks for predictions."""
    session = _SESSIONS.get(site.run)
    kinds = {fetch.kind for fetch in items_of(fetches) if isinstance(fetch, LibraryObject)}
    if session and "initialiser" in kinds:
        session.model = None
    if session is None or feed is None:
        return Unknown()
    fed = feed.items.values() if isinstance(feed, Map) else ()
    tables = [table for value in fed if (table := known_table(value, site))]
    if not tables:
        learning.escape([session], mark_of(site).gap)
        return Unknown()
    inputs = next((table for table in tables if not table.only), tables[0])
    inputs = inputs.doubted().but(rows=all_passes(inputs.rows))
    labels = [table for table in tables if _identities(table) != _identities(inputs)]
    result: Value = Unknown()
    if not labels and "update" not in kinds:
        result = learning.predict(site, session, inputs)
    elif "update" not in kinds:
        seen = session.model and algebra.overlap(session.model.rows, inputs.rows)
        logged = bool(seen and site.run.repeating())
        result = learning.score_inputs(site, session, inputs, ["other"], watched=logged)
    elif labels:
        learning.fit(site, session, inputs, None, continues=True)
    return pair(*(result for _ in fetches.items)) if isinstance(fetches, Seq) else result


def _identities(table: Table) -> set[object]:
    return {column.identity for column in table.every}


@function("tensorflow", "numpy_input_fn pandas_input_fn")
def _input_function(site: Site) -> Value:
    inputs, _ = examples(site.arg(0, "x"), Unknown(), site)
    kind = "array" if site.short_name == "numpy_input_fn" else "frame"
    return Bundle(pair(inputs.but(kind=kind), site.arg(1, "y")))


@method("canned", "train fit evaluate predict")
def _canned(site: Site) -> Value:
    """It gets its data from a function, and may use only some of a frame's columns."""
    data = site.arg(0, "input_fn", "x")
    data = site.call(data) if isinstance(data, Function) else data
    inputs, labels = examples(data, site.arg(1 if site.name == "fit" else None, "y"), site)
    if site.name == "predict":
        return learning.predict(site, site.object, inputs)
    if site.name == "evaluate":
        return learning.score_inputs(site, site.object, inputs, ["other"])
    inputs = inputs.doubted() if inputs.kind == "frame" else inputs
    learning.fit(site, site.object, inputs, labels, continues=True)
    return site.object
