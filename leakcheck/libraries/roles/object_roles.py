"""Roles of classes. The kind of an instance chooses its methods."""

from __future__ import annotations

from functools import partial

from leakcheck.flow.operations.augmenting import augmented
from leakcheck.flow.operations.dispatch import is_class
from leakcheck.flow.operations.unknown_calls import row_wise
from leakcheck.flow.running.handlers import construct
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Value
from leakcheck.libraries.roles.catalogue import role

_VARYING = "varies varies-if fixed-if"
_TRAITS = {
    "model": f"task family base step supervised {_VARYING}",
    "transformer": "step supervised cross-fits ranks one-hot widens stateless-if",
    "sampler": "adds",
    "splitter": "random grouped once",
    "object": f"base metric defers {_VARYING}",
}


def _instance(kind: str, site: Site) -> Value:
    return construct(site, site.declaration.kind or kind)


for _name, _traits in _TRAITS.items():
    role(_name, f"kind {_traits}", makes_object=True)(partial(_instance, _name))


@role("layer", f"prepares {_VARYING}")
def _layer(site: Site) -> Value:
    """A part of a network, as a class or as a function."""
    if is_class(site):
        return construct(site, "layer")
    result = row_wise(site)
    return augmented(result, construct(site, "layer"), site) if site.declaration.varies else result
