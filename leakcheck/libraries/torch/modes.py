"""Whether a network is in training mode, and which of its layers that matters to."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from leakcheck.core.places import Place
from leakcheck.facts.records import Effect, ForwardPass, Variation
from leakcheck.flow.operations.coercion import tables_in
from leakcheck.flow.operations.learning import FROZEN
from leakcheck.flow.operations.variations import parts_in_use, sure_to_run, variation_of
from leakcheck.flow.running.handlers import declaration_of, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.augmented import Transformed
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.values import Function, Library, LibraryObject, Seq, Value

_EFFECTS = (Effect.DROPOUT, Effect.BATCH_NORM)


@method("layer", "train eval")
@method("network", "train freeze unfreeze")
def set_mode(site: Site) -> Value:
    """PyTorch's `train` and `eval`, and Lightning's `freeze` and `unfreeze`."""
    trains = site.name in ("train", "unfreeze") and site.arg(0, "mode", default=True)
    for part in parts_in_use(site.object, idle_too=True):
        dict.setdefault(part.attrs, FROZEN, _is_frozen(part))  # as it stays on any other path
        part.attrs[FROZEN] = not trains if isinstance(trains, int) else None
    return site.object


@contextmanager
def evaluating(network: LibraryObject) -> Iterator[None]:
    """As a trainer does around its validation and test steps."""
    before = [(part, _is_frozen(part)) for part in parts_in_use(network, idle_too=True)]
    for part, _ in before:
        part.attrs[FROZEN] = True
    yield
    for part, was in before:
        part.attrs[FROZEN] = was


def _is_frozen(part: LibraryObject) -> bool | None:
    """None if it is not known. A pretrained transformer's mode depends on how it was loaded."""
    if "p" in part.attrs or (part.instance and part.instance.attrs.get("training") is False):
        return None  # the code sets a dropout's rate, or the mode, by hand
    first = None if package_of(part.name) == "transformers" else False
    frozen = current(part.attrs.get(FROZEN, first))
    return frozen if isinstance(frozen, bool) else None


def forward_pass(network: LibraryObject, site: Site) -> ForwardPass:
    parts = list(parts_in_use(network))
    if package_of(network.name) == "keras":
        steps = (s for output in tables_in(network.option(1, "outputs")) for s in output.steps)
        parts += parts_in_use(Seq(step.transform for step in steps if type(step) is Transformed))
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
    methods = sure_to_run(part.instance) if part.instance else ()
    for function, call in ((own, call) for own, code in methods for call in code.varying_calls):
        how = declaration_of(_imported(call.func, function))
        if how.varies is not Effect.DROPOUT or how.position("training") is None:
            continue
        given = dict(zip((names[0] for names in how.parameters), call.args, strict=False))
        given |= {keyword.arg or "training": keyword.value for keyword in call.keywords}
        ends = call.end_lineno, call.end_col_offset
        place = Place(function.module.path, call.lineno, function.cell, call.col_offset, *ends)
        layer = Variation(Effect.DROPOUT, how.name.rpartition(".")[2], place)
        mode = given.get("training", given.get("train"))  # as `torch.dropout` names it
        match _may_be_zero(given.get("p"), function, part), mode:
            case False, None:
                yield layer, False
            case False, ast.Attribute(attr="training"):
                yield layer, True


def _may_be_zero(rate: ast.expr | None, function: Function, part: LibraryObject) -> bool:
    match rate:
        case ast.Constant(value):
            return not value
        case ast.Attribute(attr=name) if part.instance:
            return current(part.instance.attrs.get(name)) == 0
        case ast.Name(name):  # each caller may pass its own
            return any(name == parameter.arg for parameter in function.node.args.args)
    return False


def _imported(callee: ast.expr, function: Function) -> str:
    if isinstance(callee, ast.Attribute):
        owner = _imported(callee.value, function)
        return owner and f"{owner}.{callee.attr}"
    found = function.module.scope.names.get(callee.id) if isinstance(callee, ast.Name) else None
    return found.name if isinstance(found, Library) else ""
