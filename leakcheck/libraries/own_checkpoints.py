"""A script that tests a checkpoint, of a network that another script of the project trains."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.records import Gap
from leakcheck.facts.rows import Rows, Source
from leakcheck.flow.operations import learning, storage
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import ModelDraft
from leakcheck.flow.state.paths import settled
from leakcheck.flow.state.values import LibraryObject, Map

RESTORED = "has weights from a file"
OPTIMISES = "has an optimiser"  # a script that trains may load any checkpoint, to start from it
BEST_OR_LAST = (
    "could not tell whether the best checkpoint or the last is loaded here; "
    "save and load it under one name"
)


def trained_elsewhere(network: LibraryObject, rows: Rows, site: Site) -> ModelDraft | None:
    """The fit of this class that the project saves, if the network is only tested here."""
    is_tested = network.attrs.get(learning.FROZEN) is True and not network.model
    if not is_tested or RESTORED not in network.attrs or OPTIMISES in site.run.singletons:
        return None
    best, last = (_saved(network, is_chosen, site) for is_chosen in (True, False))
    weights = best or last
    if not weights or not (model := weights.model) or model.entry == site.run.entry:
        return None
    if not all(_is_named(source, model) for source in rows.sources):
        return None  # it scores whatever a user gives it
    if not last:
        known = {(choice.place, choice.rows) for choice in model.choices}
        new = (p for p in weights.choices if (p.choice.place, p.choice.rows) not in known)
        learning.steer(site.run, model, new, "checkpoint")
    elif not all(algebra.disjoint(pick.choice.rows, rows) for pick in weights.choices):
        model.gaps.append(Gap(site.place, BEST_OR_LAST))
    return model


def _is_named(source: Source, model: ModelDraft) -> bool:
    """Whether it is what the fit reads, or is known to be something else."""
    own = model.rows.sources
    is_unsure = source.unread and source.written in ("", *(each.written for each in own))
    return source in own or not (source.opaque or is_unsure)


def _saved(network: LibraryObject, is_chosen: bool, site: Site) -> LibraryObject | None:
    found = storage.saved_value(storage.weights_path(network.name, is_chosen), site)
    weights = settled(found.items["weights"]) if isinstance(found, Map) else None
    return weights if isinstance(weights, LibraryObject) else None
