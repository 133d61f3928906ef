"""The recipe of a small function of the project's, such as `apply` and `transform` take."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.values import MISSING, Function, Library, Scope, Value

MAX_NODES = 400
SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
    ast.LShift: "<<", ast.RShift: ">>", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=",
    ast.Gt: ">", ast.GtE: ">=", ast.Is: "is", ast.IsNot: "is not", ast.In: "in",
    ast.NotIn: "not in", ast.Not: "not", ast.Invert: "~", ast.USub: "-", ast.UAdd: "+",
}  # fmt: skip
Bound = Mapping[str, Any]  # the function's own names


class Unrecordable(Exception):
    """An argument's value is not known."""


class FunctionRecorder:
    """It reads a function's syntax, since each call may take another of its branches."""

    def __init__(self, site: Site, plain: Callable[[Value], Any]) -> None:
        self._site, self._plain = site, plain
        self._scope: Scope | None = None
        self._nodes = 0

    def function(self, function: Function) -> Recipe:
        parameter = self._step(recipes.PARAMETER, self._nodes)
        return self._step(recipes.LAMBDA, parameter, self._called(function, [parameter]))

    def comprehension(self, node: ast.ListComp, scope: Scope) -> list[Recipe]:
        """The functions that give each item, and that say whether it is kept."""
        loop, self._scope = node.generators[0], scope
        if node.generators[1:] or not isinstance(loop.target, ast.Name):
            raise Unrecordable
        parameter = self._step(recipes.PARAMETER, 0)
        bodies = (self._value(each, {loop.target.id: parameter}) for each in (node.elt, *loop.ifs))
        return [self._step(recipes.LAMBDA, parameter, body) for body in bodies]

    def _step(self, op: str, /, *args: Any, **kwargs: Any) -> Recipe:
        return recipes.composed(op, args, kwargs, self._site.place)

    def _called(self, function: Function, args: Sequence[Any]) -> Any:
        node, outer = function.node, self._scope
        names = [arg.arg for arg in (*node.args.posonlyargs, *node.args.args)]
        if not set(names[len(args) :]) <= function.defaults.keys() or len(args) > len(names):
            raise Unrecordable
        bound = {name: self._plain(function.defaults[name]) for name in names[len(args) :]}
        bound |= zip(names, args, strict=False)
        self._scope = function.scope
        try:
            if isinstance(node, ast.Lambda):
                return self._value(node.body, bound)
            return self._block(node.body, bound)
        finally:
            self._scope = outer

    def _block(self, statements: Sequence[ast.stmt], bound: Bound) -> Any:
        match statements:
            case [] | [ast.Return(None), *_]:
                return None
            case [ast.Return(ast.expr() as value), *_]:
                return self._value(value, bound)
            case [ast.Expr(ast.Constant()) | ast.Pass(), *rest]:
                return self._block(rest, bound)
            case [ast.Assign([ast.Name(name)], value), *rest]:
                return self._block(rest, {**bound, name: self._value(value, bound)})
            case [ast.If(test, body, orelse), *rest]:
                outcomes = (self._block([*block, *rest], bound) for block in (body, orelse))
                return self._step(recipes.IF, self._value(test, bound), *outcomes)
        raise Unrecordable

    def _value(self, node: ast.expr | None, bound: Bound) -> Any:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise Unrecordable

        def of(each: ast.expr | None) -> Any:
            return self._value(each, bound)

        match node:
            case None:
                return None
            case ast.Constant(str() | int() | float() | None as constant):
                return constant
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return -number
            case ast.Name(name) if name in bound:
                return bound[name]
            case ast.Name() | ast.Attribute() if (found := self._free(node, bound)) is not MISSING:
                return self._plain(found)
            case ast.Attribute(owner, name):
                return self._step(name, of(owner))
            case ast.List(items) | ast.Set(items):
                return list(map(of, items))
            case ast.Tuple(items):
                return tuple(map(of, items))
            case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
                return dict(zip(map(of, keys), map(of, values), strict=True))
            case ast.Subscript(owner, key):
                return self._step(recipes.GET, of(owner), of(key))
            case ast.Slice(lower, upper, step):
                return self._step(recipes.SLICE, of(lower), of(upper), of(step))
            case ast.UnaryOp(ast.USub(), operand):
                return self._step("*", of(operand), -1)
            case ast.UnaryOp(ast.Not() | ast.Invert() as op, operand):
                return self._step(SYMBOLS[type(op)], of(operand))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self._step(SYMBOLS[type(op)], of(left), of(right))
            case ast.Compare(left, [op, *ops], [right, *others]):
                links = [ast.Compare(left, [op], [right]), ast.Compare(right, ops, others)]
                return of(ast.BoolOp(ast.And(), [*links]))
            case ast.BoolOp(op, [first, *rest]):
                test, other = of(first), of(ast.BoolOp(op, rest) if rest[1:] else rest[0])
                outcomes = (test, other) if isinstance(op, ast.Or) else (other, test)
                return self._step(recipes.IF, test, *outcomes)
            case ast.IfExp(test, body, orelse):
                return self._step(recipes.IF, of(test), of(body), of(orelse))
            case ast.Call(callee, args, keywords) if all(each.arg for each in keywords):
                options = {str(each.arg): of(each.value) for each in keywords}
                return self._call(callee, list(map(of, args)), options, bound)
        raise Unrecordable

    def _call(
        self, callee: ast.expr, args: list[Any], options: dict[str, Any], bound: Bound
    ) -> Any:
        found = self._free(callee, bound)
        if isinstance(found, Function) and not options:
            return self._called(found, args)
        if isinstance(found, Library):
            return self._step(found.name, *args, **options)
        if isinstance(callee, ast.Attribute):
            return self._step(
                f"{callee.attr}()", self._value(callee.value, bound), *args, **options
            )
        raise Unrecordable

    def _free(self, node: ast.expr, bound: Bound) -> Value:
        """The value of a name from outside the function, or of a library's member."""
        if isinstance(node, ast.Attribute):
            owner = self._free(node.value, bound)
            return Library(f"{owner.name}.{node.attr}") if isinstance(owner, Library) else MISSING
        if not isinstance(node, ast.Name) or node.id in bound:
            return MISSING
        scope = self._scope
        while scope and node.id not in scope.names:
            scope = scope.parent
        if scope:
            return current(scope.names[node.id])
        return Library(f"builtins.{node.id}") if hasattr(builtins, node.id) else MISSING
