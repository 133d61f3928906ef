"""Evaluating expressions."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from leakcheck.facts.rows import Event
from leakcheck.flow import access, arithmetic, dispatch, learning, operators
from leakcheck.flow.calls import Calls
from leakcheck.flow.coercion import map_tables, row_table, tables_in
from leakcheck.flow.join import merge
from leakcheck.flow.row_filters import mask_of, narrowed, unknown_filter
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table, stacked
from leakcheck.flow.values import (
    MAX_ITEMS,
    MISSING,
    Function,
    Library,
    Map,
    Perhaps,
    Scope,
    Seq,
    Slice,
    Unknown,
    Value,
    blend,
    key_of,
    pair,
    settled,
    text_of,
)

SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^",
    ast.LShift: "<<", ast.RShift: ">>", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=",
    ast.Gt: ">", ast.GtE: ">=", ast.Is: "is", ast.IsNot: "is not", ast.In: "in",
    ast.NotIn: "not in", ast.Not: "not", ast.Invert: "~", ast.USub: "-", ast.UAdd: "+",
}  # fmt: skip
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class _Gathered:
    """What a comprehension has produced so far."""

    def __init__(self) -> None:
        self.items: list[Value] = []
        self.exact = True
        self.over_rows = False
        self.within_row = False
        self.tests: list[Value] = []


class Expressions(Calls):
    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    def evaluate(self, node: ast.expr) -> Value:
        if type(node) is ast.Constant:
            return node.value if not isinstance(node.value, complex) else Unknown()
        evaluator = _EVALUATORS.get(type(node))
        return evaluator(self, node) if evaluator else Unknown()

    def at(self, node: ast.expr | ast.stmt) -> Site:
        return Site(self, node, [])

    def _name(self, node: ast.Name) -> Value:
        name = node.id
        scope: Scope | None = self.frame.scope
        while scope:
            value = scope.names.get(name, MISSING)
            if value is not MISSING:
                return settled(value)
            scope = scope.parent
        module = self.frame.module
        value = module.scope.names[name] = dispatch.unbound_name(name, module.starred)
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        value = self.evaluate(node.value)
        if type(value) is Library and node.attr != "session_state":
            return dispatch.library_member(f"{value.name}.{node.attr}")
        return self.attribute(value, node.attr, self.at(node))

    def _subscript(self, node: ast.Subscript) -> Value:
        value, key = self.evaluate(node.value), self.evaluate(node.slice)
        return access.get_item(settled(value), key, self.at(node))

    def _slice(self, node: ast.Slice) -> Value:
        parts = (node.lower, node.upper, node.step)
        return Slice(*(part and self.evaluate(part) for part in parts))

    def _call(self, node: ast.Call) -> Value:
        callee = node.func
        target = self.evaluate(callee.value if isinstance(callee, ast.Attribute) else callee)
        site = Site(self, node, [])
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                self._spread_items(self.evaluate(argument.value), site)
            else:
                site.args.append(self.evaluate(argument))
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                site.kwargs[keyword.arg] = value
            else:
                _spread_keywords(value, site)
        if isinstance(callee, ast.Attribute):
            if type(target) is not Library:
                return self.call_method(target, callee.attr, site)
            target = dispatch.library_member(f"{target.name}.{callee.attr}")
        return self.call(target, site)

    def _spread_items(self, value: Value, site: Site) -> None:
        if isinstance(value, Seq) and not value.open and len(value.items) < MAX_ITEMS:
            site.args += value.items
        else:
            site.spread += (value,)

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        made = Seq(kind=type(node).__name__.lower())
        if self.loops:
            made.loop = self.repeating()
        for element in node.elts:
            if isinstance(element, ast.Starred):
                items, exact = access.iterate(self.evaluate(element.value), self.at(node))
                made.items += items
                made.open |= not exact
            else:
                made.items.append(self.evaluate(element))
        return made

    def _dict(self, node: ast.Dict) -> Value:
        made = Map()
        for key, item in zip(node.keys, node.values, strict=True):
            value = self.evaluate(item)
            if key is not None:
                made.items[key_of(self.evaluate(key))] = value
            elif isinstance(value, Map):
                made.items.update(value.items)
                made.open |= value.open
            else:
                made.items[key_of(value)], made.open = value, True
        return made

    def _binary(self, node: ast.BinOp) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        return operators.binary(SYMBOLS[type(node.op)], left, right, self.at(node))

    def _unary(self, node: ast.UnaryOp) -> Value:
        value, op = self.evaluate(node.operand), SYMBOLS[type(node.op)]
        return value if op == "+" else operators.unary(op, value, self.at(node))

    def _compare(self, node: ast.Compare) -> Value:
        site, left, results = self.at(node), self.evaluate(node.left), []
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(comparator)
            results.append(operators.compare(SYMBOLS[type(op)], left, right, site))
            left = right
        if len(results) == 1 or all(isinstance(result, bool) for result in results):
            return results[0] if len(results) == 1 else all(results)
        return arithmetic.conditional(results, [], site) or blend(*results)

    def _boolean(self, node: ast.BoolOp) -> Value:
        deciding = isinstance(node.op, ast.Or)
        undecided: list[Value] = []
        for operand in node.values:
            value = self.evaluate(operand)
            holds = operators.truth(value)
            if holds is None:
                undecided.append(value)
            elif holds == deciding:
                if not undecided or not deciding:
                    return value
                break
        if not undecided:
            return value
        if len(undecided) == 1 and (not deciding or holds is False):
            return undecided[0]
        rows = [v for v in undecided if isinstance(v, Table) and v.kind == "row"]
        if rows:
            return arithmetic.conditional(rows, [], self.at(node))
        return merge(undecided[0], value) if deciding and holds else blend(*undecided)

    def _conditional(self, node: ast.IfExp) -> Value:
        test = self.evaluate(node.test)
        holds = operators.truth(test)
        if holds is not None:
            return self.evaluate(node.body if holds else node.orelse)
        outcomes = [self.evaluate(node.body), self.evaluate(node.orelse)]
        if isinstance(test, Table) and test.kind == "row":
            return arithmetic.conditional([test], outcomes, self.at(node))
        merged = merge(*outcomes)
        if isinstance(test, Unknown) and test.choices:
            return learning.picked(self, merged, test.choices)
        return merged

    def _text(self, node: ast.JoinedStr) -> Value:
        parts, rows = [], []
        for part in node.values:
            value = self.evaluate(part.value if isinstance(part, ast.FormattedValue) else part)
            if type(value) is Unknown and value.choices:
                learning.mention(self.at(node), value)
            elif type(value) is Table and value.kind == "row":
                rows.append(value)
            parts.append(text_of(value))
        if rows:
            return dispatch.derived(rows, self.at(node))
        return operators.concatenated(*parts)

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args][::-1]
        pairs = [*zip(positional, spec.defaults[::-1], strict=False)]
        pairs += [(a, d) for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d]
        defaults = {arg.arg: self.evaluate(default) for arg, default in pairs}
        frame = self.frame
        return Function(node, frame.scope, frame.module, frame.cell, defaults)

    def _named(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.assign(node.target, value)
        return value

    def _inner(self, node: ast.Await | ast.Starred) -> Value:
        return self.evaluate(node.value)

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.evaluate(node.value) if node.value else None
        frame = self.frame
        items, exact = [value], True
        if isinstance(node, ast.YieldFrom):
            items, exact = access.iterate(value, self.at(node))
        frame.yields = [*(frame.yields or []), *items][: access.MAX_UNROLLED]
        frame.yields_exactly &= exact and (not self.loops or self.loops[-1].exact)
        return Unknown()

    def _comprehension(self, node: Comprehension) -> Value:
        frame, gathered = self.frame, _Gathered()
        outer = frame.scope
        frame.scope = Scope(outer)
        try:
            self._generate(node, 0, [], gathered)
        finally:
            frame.scope = outer
        items, site = gathered.items, self.at(node)
        if isinstance(node, ast.DictComp):
            entries = {key_of(item.items[0]): item.items[1] for item in items}
            return Map(entries, not gathered.exact)
        if gathered.over_rows and items and all(_is_row(item) for item in items):
            table = stacked([row_table(item, site) for item in items])
            first = settled(items[0])
            if isinstance(first, Table):
                table.error, table.detail = first.error, first.detail
            table.kind = "row" if gathered.within_row else "list"
            return table
        made = Seq(items, open=not gathered.exact)
        made.shaped_by = blend(*gathered.tests)
        return made

    def _generate(
        self, node: Comprehension, level: int, tests: list[Value], out: _Gathered
    ) -> None:
        site = self.at(node)
        if level == len(node.generators):
            if isinstance(node, ast.DictComp):
                item = pair(self.evaluate(node.key), self.evaluate(node.value))
            else:
                item = self.evaluate(node.elt)
            if len(out.items) < MAX_ITEMS:
                out.items.append(_filtered(item, tests, site) if tests else item)
            return
        generator = node.generators[level]
        source = self.evaluate(generator.iter)
        items, exact = access.iterate(source, site, _most_counted(node))
        self.spend(len(items))
        out.exact &= exact
        out.over_rows |= not exact and not (isinstance(source, Seq) and source.kind == "names")
        out.within_row |= level == 0 and isinstance(source, Table) and source.kind == "row"
        out.tests.append(source.shaped_by if isinstance(source, Seq) else source)
        for item in items:
            self.assign(generator.target, item)
            values = [self.evaluate(condition) for condition in generator.ifs]
            verdicts = [operators.truth(value) for value in values]
            if False not in verdicts:
                open_tests = [v for v, holds in zip(values, verdicts, strict=True) if holds is None]
                out.exact &= not open_tests
                out.tests += open_tests
                within = [] if out.within_row else open_tests
                self._generate(node, level + 1, tests + within, out)


def _most_counted(node: Comprehension) -> int:
    """Names such as `f"sensor_{i}"` are worth spelling out; rows such as `data[i]` are not."""
    element = node.value if isinstance(node, ast.DictComp) else node.elt
    is_name = isinstance(element, ast.JoinedStr | ast.BinOp) and len(node.generators) == 1
    return access.MAX_UNROLLED if is_name else access.MAX_COUNTED


def _is_row(item: Value) -> bool:
    tables = tables_in(item)
    return bool(tables) and all(table.kind == "row" for table in tables)


def _filtered(item: Value, tests: list[Value], site: Site) -> Value:
    """An item that is kept only if tests pass whose outcome is not known."""
    if isinstance(item, str):
        return Perhaps(item)
    events: list[Event] = []
    for test in tests:
        events += (
            mask_of(test, site) if isinstance(test, Table) else [unknown_filter(key_of(test), site)]
        )
    on_rows = all(isinstance(test, Table) for test in tests)
    return map_tables(item, lambda table: narrowed(table if on_rows else table.doubted(), *events))


def _spread_keywords(value: Value, site: Site) -> None:
    if not isinstance(value, Map):
        site.spread += (value,)
        return
    for key, item in value.items.items():
        if isinstance(key, str):
            site.kwargs[key] = item
        else:
            site.spread += (item,)
    if value.open and not site.spread:
        site.spread += (Unknown(),)


_EVALUATORS: dict[type, Callable[[Expressions, Any], Value]] = {
    ast.Name: Expressions._name,
    ast.Attribute: Expressions._attribute,
    ast.Subscript: Expressions._subscript,
    ast.Slice: Expressions._slice,
    ast.Call: Expressions._call,
    ast.List: Expressions._sequence,
    ast.Tuple: Expressions._sequence,
    ast.Set: Expressions._sequence,
    ast.Dict: Expressions._dict,
    ast.BinOp: Expressions._binary,
    ast.UnaryOp: Expressions._unary,
    ast.Compare: Expressions._compare,
    ast.BoolOp: Expressions._boolean,
    ast.IfExp: Expressions._conditional,
    ast.JoinedStr: Expressions._text,
    ast.Lambda: Expressions.define,
    ast.NamedExpr: Expressions._named,
    ast.Await: Expressions._inner,
    ast.Starred: Expressions._inner,
    ast.Yield: Expressions._yield,
    ast.YieldFrom: Expressions._yield,
    ast.ListComp: Expressions._comprehension,
    ast.SetComp: Expressions._comprehension,
    ast.GeneratorExp: Expressions._comprehension,
    ast.DictComp: Expressions._comprehension,
}
