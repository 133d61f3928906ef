"""Networks whose `forward` takes the labels and returns the loss, alone or beside the outputs."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache

from leakcheck.flow.operations import learning
from leakcheck.flow.operations.coercion import known_table
from leakcheck.flow.running.handlers import declaration_of, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.values import (
    MISSING,
    Function,
    Instance,
    LibraryObject,
    Seq,
    Value,
)
from leakcheck.libraries.networks import rebuilds


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


@lru_cache(256)  # a network is called on many paths
def _calls_and_assignments(body: ast.AST) -> list[ast.AST]:
    return [
        each for each in ast.walk(body) if isinstance(each, ast.Call | ast.Assign | ast.AugAssign)
    ]


def _assignments(body: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    for node in _calls_and_assignments(body):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
                yield name, value


def _is_loss(callee: ast.expr, body: ast.AST, network: Instance) -> bool:
    """A loss function, or a loss object that is made here or kept by the network."""
    name = getattr(callee, "attr", None) or getattr(callee, "id", "")
    if isinstance(kept := network.attrs.get(name), LibraryObject):
        return kept.kind == "loss"
    makers = [callee, *(value for target, value in _assignments(body) if target == name)]
    classes = (ast.unparse(each.func) for each in makers if isinstance(each, ast.Call))
    return any(declaration_of(f"torch.{each}").role == "scores" for each in (name, *classes))


def _holds_loss(node: ast.expr, calls: list[ast.Call], names: set[str]) -> bool:
    """Whether it is one of these losses, or arithmetic on one."""
    match node:
        case ast.BinOp(left, _, right):
            return _holds_loss(left, calls, names) or _holds_loss(right, calls, names)
        case ast.Name(name):
            return name in names
        case ast.Call(ast.Attribute(inner, "mean" | "sum")):
            return _holds_loss(inner, calls, names)
    return node in calls


def _layout(body: ast.AST, calls: list[ast.Call]) -> tuple[bool, ...] | None:
    """Which of the returned values are losses, if each `return` that has one agrees."""
    names: set[str] = set()
    for _ in range(3):  # a total of weighted losses
        names |= {name for name, value in _assignments(body) if _holds_loss(value, calls, names)}
    returned = (node.value for node in ast.walk(body) if isinstance(node, ast.Return))
    listed = (each.elts if isinstance(each, ast.Tuple) else [each] for each in returned if each)
    layouts = {tuple(_holds_loss(item, calls, names) for item in items) for items in listed}
    with_loss = list(filter(any, layouts))
    return with_loss[0] if len(with_loss) == 1 else None


@method("Instance", "__call__ forward")
def _forward_with_labels(site: Site) -> Value:
    network = site.receiver_as(Instance)
    forward = network.cls.find("forward")
    if network.core.kind != "network" or not isinstance(forward, Function) or site.spread:
        return MISSING
    body = forward.node
    parameters = [parameter.arg for parameter in body.args.args[1:]]
    given = dict(zip(parameters, site.args, strict=False)) | site.kwargs
    if len(given) < 2:
        return MISSING
    calls = [n for n in _calls_and_assignments(body) if isinstance(n, ast.Call) and n.args[1:]]
    calls = [call for call in calls if _is_loss(call.func, body, network)]
    targets = {name for call in calls for name in _names_in(call.args[1])} & given.keys()
    # The first argument is an input, or a prediction if the module is itself a loss.
    if len(targets) != 1 or targets == set(parameters[:1]):
        return MISSING
    labels, layout = known_table(given.pop(targets.pop()), site), _layout(body, calls)
    first = known_table(next(iter(given.values())), site)
    if not labels or not layout or not first or first.predictions:
        return MISSING
    output = site.send(network.core, "__call__", *given.values())
    if rebuilds(first.every, labels.every) and first.rows != labels.rows:
        labels = labels.holding(lineage.fresh())  # the next token, and not the input itself
    loss = learning.compare(site, "loss", [output, labels])
    return Seq((loss if is_loss else output for is_loss in layout), "tuple") if layout[1:] else loss
