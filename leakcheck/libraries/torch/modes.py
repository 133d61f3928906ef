"""Whether a network is in training mode, and which of its layers that matters to."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from leakcheck.core.places import Place
from leakcheck.facts.records import Effect, ForwardPass, Variation
from leakcheck.flow.operations.learning import FROZEN
from leakcheck.flow.operations.variations import (
    attributes_read,
    methods_of,
    parts_in_use,
    variation_of,
)
from leakcheck.flow.running.handlers import declaration_of, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.values import Function, Library, LibraryObject, Value

_EFFECTS = (Effect.DROPOUT, Effect.BATCH_NORM)
_TRAINING_POSITION = 2  # in `dropout(input, p, training)`


@method("layer", "train eval")
@method("network", "train freeze unfreeze")
def set_mode(site: Site) -> Value:
    """PyTorch's `train` and `eval`, and Lightning's `freeze` and `unfreeze`."""
    trains = site.name in ("train", "unfreeze") and site.arg(0, "mode", default=True)
    for part in parts_in_use(site.object):
        part.attrs[FROZEN] = not trains if isinstance(trains, int) else None
    return site.object


@contextmanager
def evaluating(network: LibraryObject) -> Iterator[None]:
    """As a trainer does around its validation and test steps."""
    before = [(part, _is_frozen(part)) for part in parts_in_use(network)]
    for part, _ in before:
        part.attrs[FROZEN] = True
    yield
    for part, was in before:
        part.attrs[FROZEN] = was


def _is_frozen(part: LibraryObject) -> bool | None:
    """None if it is not known. A pretrained transformer's mode depends on how it was loaded."""
    if part.instance and part.instance.attrs.get("training") is False:
        return None
    first = None if package_of(part.name) == "transformers" else False
    frozen = current(part.attrs.get(FROZEN, first))
    return frozen if isinstance(frozen, bool) else None


def forward_pass(network: LibraryObject, site: Site) -> ForwardPass:
    parts = list(parts_in_use(network))
    if package_of(network.name) == "keras":
        layers = (variation_of(part, *_EFFECTS) for part in parts)
        trains = site.kwargs.get("training") is True
        return ForwardPass(site.place, next(filter(None, layers), None) if trains else None, "call")
    calls = [(part, *call) for part in parts for call in _dropout_calls(part)]
    if always := next((layer for _, layer, follows in calls if not follows), None):
        return ForwardPass(site.place, always, "layer")
    found = [(part, variation_of(part, *_EFFECTS)) for part in parts] + [c[:2] for c in calls]
    active = next((layer for part, layer in found if layer and _is_frozen(part) is False), None)
    frozen = _is_frozen(network)
    # A layer that is switched on inside a network that is not, is so on purpose.
    return ForwardPass(
        site.place, active if frozen is False else None, evaluates=bool(frozen) and not active
    )


def _dropout_calls(part: LibraryObject) -> Iterator[tuple[Variation, bool]]:
    """Dropout that its methods call as a function, and whether that follows the network's mode."""
    for function in methods_of(part.instance.cls) if part.instance else ():
        for call, name in _plain_calls(function.node):
            how = declaration_of(_imported(name, function))
            if how.varies is not Effect.DROPOUT or name.rpartition(".")[2][0].isupper():
                continue
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            match [*call.args[1:2], keywords.get("p")][0]:
                case ast.Constant(0):
                    continue
            path, cell = function.module.path, function.cell
            ends = call.end_lineno, call.end_col_offset
            place = Place(path, call.lineno, cell, call.col_offset, *ends)
            layer = Variation(Effect.DROPOUT, name, place)
            match [*call.args[_TRAINING_POSITION:], keywords.get("training")][0]:
                case None if None not in keywords:
                    yield layer, False
                case ast.Attribute(attr="training"):
                    yield layer, True


@lru_cache(1024)
def _plain_calls(function: ast.AST) -> list[tuple[ast.Call, str]]:
    """Those that no test of the mode guards, each with its callee as it is written."""
    found, pending = [], list(ast.iter_child_nodes(function))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
            found.append((node, ast.unparse(node.func)))
        if not isinstance(node, ast.If | ast.IfExp) or "training" not in attributes_read(node.test):
            pending += ast.iter_child_nodes(node)
    return found[::-1]


def _imported(name: str, function: Function) -> str:
    first, dot, rest = name.partition(".")
    found = function.module.scope.names.get(first)
    return found.name + dot + rest if isinstance(found, Library) else ""
