"""Roles of classes. The kind of an instance chooses its methods."""

from __future__ import annotations

from functools import partial

from leakcheck.flow.operations.dispatch import is_class
from leakcheck.flow.operations.unknown_calls import row_wise
from leakcheck.flow.running.handlers import construct
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Value
from leakcheck.libraries.roles.catalogue import role

_TRAITS = {
    "model": "task family base step supervised",
    "transformer": "step supervised cross-fits one-hot widens stateless-if",
    "sampler": "adds",
    "splitter": "random grouped once",
    "object": "base metric defers",
}


def _instance(kind: str, site: Site) -> Value:
    return construct(site, site.declaration.kind or kind)


for _name, _traits in _TRAITS.items():
    role(_name, f"kind {_traits}", makes_object=True)(partial(_instance, _name))


@role("layer")
def _layer(site: Site) -> Value:
    """A part of a network, as a class or as a function."""
    return construct(site, "layer") if is_class(site) else row_wise(site)
