"""Evaluating expressions."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from leakcheck.facts.rows import Event
from leakcheck.flow.language.calls import Calls
from leakcheck.flow.operations import (
    access,
    arithmetic,
    batch_values,
    dispatch,
    learning,
    operators,
    recording,
    special_classes,
)
from leakcheck.flow.operations.coercion import map_tables, row_table, tables_in
from leakcheck.flow.operations.example_objects import as_example
from leakcheck.flow.operations.iterations import iterating
from leakcheck.flow.operations.kindred_items import note_parts
from leakcheck.flow.operations.listed_files import spelt
from leakcheck.flow.operations.quotes import as_message, quoting
from leakcheck.flow.operations.recorded_functions import SYMBOLS
from leakcheck.flow.operations.row_filters import mask_of, narrowed, unknown_filter
from leakcheck.flow.operations.unknown_calls import derived
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.budget import MAX_ITEMS
from leakcheck.flow.state.conditions import Either, choice, ends
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.paths import PATHS, current, operand, settled
from leakcheck.flow.state.strings import HOLE, Loose, Perhaps
from leakcheck.flow.state.table import Table, stacked
from leakcheck.flow.state.values import (
    MISSING,
    Function,
    Instance,
    Library,
    Map,
    Scope,
    Seq,
    Slice,
    Unknown,
    Value,
    blend,
    items_of,
    key_of,
    pair,
    text_of,
)

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class _Gathered:
    """What a comprehension has produced so far."""

    def __init__(self, source: Value) -> None:
        self.source = source  # of the first `for`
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

    def _name(self, node: ast.Name) -> Value:
        name = node.id
        scope: Scope | None = self.frame.scope
        while scope:
            value = scope.names.get(name, MISSING)
            if value is not MISSING and (value := current(value)) is not MISSING:
                return value
            scope = scope.parent
        module = self.frame.module
        if name not in module.unbound:
            module.unbound[name] = dispatch.unbound_name(name, module.starred, self.shared.calls)
        return current(module.unbound[name])

    def _attribute(self, node: ast.Attribute) -> Value:
        value = self.evaluate(node.value)
        if type(value) is Library and node.attr not in ("session_state", "FLAGS", "__name__"):
            return dispatch.library_member(f"{value.name}.{node.attr}")
        return self.attribute(value, node.attr, self.at(node))

    def _subscript(self, node: ast.Subscript) -> Value:
        value, key = self.evaluate(node.value), self.evaluate(node.slice)
        site = self.at(node)
        return self.operate(lambda whole: access.get_item(whole, operand(key), site), value)

    def _slice(self, node: ast.Slice) -> Value:
        parts = (node.lower, node.upper, node.step)
        bounds = [self.evaluate(part) if part else None for part in parts]
        return self.operate(Slice, *bounds) if Either in map(type, bounds) else Slice(*bounds)

    def _call(self, node: ast.Call) -> Value:
        callee = node.func
        target = self.evaluate(callee.value if isinstance(callee, ast.Attribute) else callee)
        args = [self.evaluate(argument) for argument in node.args]
        options = [self.evaluate(keyword.value) for keyword in node.keywords]
        if ast.Starred in map(type, node.args) or not all(each.arg for each in node.keywords):
            return self.operate(lambda: self._called(node, target, args, options))
        return self._called(node, target, args, options)

    def _called(
        self, node: ast.Call, target: Value, args: list[Value], options: list[Value]
    ) -> Value:
        site, callee = Site(self, node, []), node.func
        for argument, value in zip(node.args, args, strict=True):
            if type(argument) is ast.Starred:
                self._spread_items(settled(value), site)
            else:
                site.args.append(value)
        for keyword, value in zip(node.keywords, options, strict=True):
            if keyword.arg:
                site.kwargs[keyword.arg] = value
            else:
                _spread_keywords(settled(value), site)
        if isinstance(callee, ast.Attribute):
            if type(target) is not Library:
                return self.call_method(target, callee.attr, site)
            target = dispatch.library_member(f"{target.name}.{callee.attr}")
        return self.call(target, site)

    def _spread_items(self, value: Value, site: Site) -> None:
        value = (isinstance(value, Instance) and special_classes.as_tuple(value)) or value
        if isinstance(value, Seq) and not value.open and len(value.items) < MAX_ITEMS:
            site.args += value.items
        else:
            site.spread += (value,)

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        values = [self.evaluate(element) for element in node.elts]
        if ast.Starred in map(type, node.elts):
            return self.operate(lambda: self._listed(node, values))
        return self._listed(node, values)

    def _listed(self, node: ast.List | ast.Tuple | ast.Set, values: list[Value]) -> Seq:
        items: list[Value] = []
        is_open = False
        for element, value in zip(node.elts, values, strict=True):
            if type(element) is ast.Starred:
                more, exact = access.iterate(value, self.at(node))
                items += more
                is_open |= not exact
            else:
                items.append(value)
        made = Seq(items, type(node).__name__.lower(), is_open)
        if self.loops:
            made.loop = self.repeating()
        return made

    def _dict(self, node: ast.Dict) -> Value:
        keys = [self.evaluate(key) if key else None for key in node.keys]
        values = [self.evaluate(value) for value in node.values]

        def build() -> Map:
            items: dict[object, Value] = {}
            is_open = False
            for written, key, value in zip(node.keys, keys, values, strict=True):
                if written is not None:
                    items[key_of(settled(key))] = value
                elif isinstance(value := settled(value), Map):
                    items.update(value.items)
                    is_open |= value.open
                else:
                    items[key_of(value)], is_open = value, True
            return as_message(Map(items, is_open), self.at(node))

        return self.operate(build)

    def _binary(self, node: ast.BinOp) -> Value:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if type(left) is str and type(right) is str and type(node.op) is ast.Add:
            if HOLE not in left + right:  # loops spell out names by the thousand
                return operators.concatenated(left, right)
        op, site = SYMBOLS[type(node.op)], self.at(node)
        return self.operate(lambda: operators.binary(op, operand(left), operand(right), site))

    def _unary(self, node: ast.UnaryOp) -> Value:
        value, op = self.evaluate(node.operand), SYMBOLS[type(node.op)]
        site = self.at(node)
        return value if op == "+" else self.operate(lambda v: operators.unary(op, v, site), value)

    def _compare(self, node: ast.Compare) -> Value:
        values = [self.evaluate(part) for part in (node.left, *node.comparators)]
        site = self.at(node)

        def compare() -> Value:
            # A dict's values decide nothing here, and may hold very many alternatives.
            given = (v if type(v) is Map else operand(v) for v in map(settled, values))
            pairs = zip(node.ops, pairwise(given), strict=True)
            results = [operators.compare(SYMBOLS[type(op)], *sides, site) for op, sides in pairs]
            if len(results) == 1 or all(isinstance(result, bool) for result in results):
                return results[0] if len(results) == 1 else all(results)
            return arithmetic.conditional(results, [], site) or blend(*results)

        return self.operate(compare)

    def _boolean(self, node: ast.BoolOp) -> Value:
        value = self.evaluate(node.values[0])
        for following in node.values[1:]:
            value = self.operate(partial(self._short_circuit, node, following), value)
        return value

    def _short_circuit(self, node: ast.BoolOp, following: ast.expr, left: Value) -> Value:
        is_or, test = isinstance(node.op, ast.Or), operators.condition(left)
        if isinstance(test, bool):
            return left if test == is_or else self.evaluate(following)

        def both(right: Value) -> Value:
            other = operators.condition(right)
            if isinstance(other, bool):
                if other != is_or:
                    return left
                return PATHS.join(test, left, right) if is_or else right
            if rows := [v for v in (left, right) if isinstance(v, Table) and v.kind == "row"]:
                return arithmetic.conditional(rows, [], self.at(node))
            if not isinstance(right, Unknown):  # a value to use, and no mere truth
                return PATHS.join(test, *((left, right) if is_or else (right, left)))
            made = blend(left, right)
            made.test = choice(test, True, other) if is_or else choice(test, other, False)
            return made

        return self.operate(both, self.evaluate(following))

    def _conditional(self, node: ast.IfExp) -> Value:
        value = self.evaluate(node.test)
        yes, no = (partial(self.evaluate, part) for part in (node.body, node.orelse))
        if isinstance(value, Table) and value.kind == "row":
            outcomes = [yes(), no()]
            return self.operate(lambda: arithmetic.conditional([value], outcomes, self.at(node)))
        result: Value = PATHS.branch(operators.condition(value), yes, no, PATHS.join)
        if choices := blend(value).choices:
            return self.operate(lambda kept: learning.picked(self, kept, choices), result)
        match sorted(ends(result), key=lambda end: isinstance(end, str)):
            case [Unknown(maker="option", default=None), str(default)] if default:
                return Loose(default)  # as in `sys.argv[1] if sys.argv[1:] else "a.csv"`
        return result

    def _text(self, node: ast.JoinedStr) -> Value:
        parts = (
            part.value if isinstance(part, ast.FormattedValue) else part for part in node.values
        )
        return self.operate(partial(_formatted, self.at(node)), *map(self.evaluate, parts))

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args][::-1]
        pairs = [*zip(positional, spec.defaults[::-1], strict=False)]
        pairs += [(a, d) for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d]
        defaults = {arg.arg: self.evaluate(default) for arg, default in pairs}
        frame = self.frame
        scope = frame.scope.parent if frame.defining else None  # a method sees no class names
        function = Function(node, scope or frame.scope, frame.module, frame.cell, defaults)
        function.owner = frame.defining
        return function

    def _named(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.assign(node.target, value)
        return value

    def _inner(self, node: ast.Await | ast.Starred) -> Value:
        return self.evaluate(node.value)

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.evaluate(node.value) if node.value else None
        frame = self.frame
        if frame.block:
            frame.block(value)
        items, exact = [value], True
        if isinstance(node, ast.YieldFrom):
            items, exact = access.iterate(value, self.at(node))
        if frame.yields is None:
            frame.yields = Seq()
            frame.yields.backdate(frame.scope.names.born)  # each path keeps its own
        self.operate(partial(_add_yields, items), frame.yields)
        note_parts(node, self.loops)
        loops = self.loops[frame.loops_outside :]
        frame.yields_exactly &= exact and all(loop.exact for loop in loops)
        frame.is_endless |= any(isinstance(loop.node, ast.While) for loop in loops)
        return Unknown()

    def _comprehension(self, node: Comprehension) -> Value:
        def gather(source: Value) -> Value:
            return recording.of_comprehension(self.at(node), source, self._gather(node, source))

        if isinstance(node, ast.ListComp | ast.GeneratorExp):
            note_parts(node, self.loops)
        return self.operate(gather, self.evaluate(node.generators[0].iter))

    def _gather(self, node: Comprehension, source: Value) -> Value:
        frame, gathered = self.frame, _Gathered(source)
        outer = frame.scope
        frame.scope = Scope(outer)
        self.comprehensions += 1
        try:
            self._generate(node, 0, [], gathered)
        finally:
            self.comprehensions -= 1
            frame.scope = outer
        items, site = gathered.items, self.at(node)
        if isinstance(node, ast.DictComp):
            return Map({key_of(k): v for k, v in map(items_of, items)}, not gathered.exact)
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
            item: Value
            if isinstance(node, ast.DictComp):
                item = pair(settled(self.evaluate(node.key)), self.evaluate(node.value))
            else:
                since, item = HEAP.stamp(), self.evaluate(node.elt)
                item = as_example(item, site, since) if out.over_rows else item
            if out.over_rows or tests:
                item = operand(item)
            batch_values.note_gathering(item, site)
            if len(out.items) < MAX_ITEMS:
                out.items.append(_filtered(item, tests, site) if tests else item)
            return
        generator = node.generators[level]
        source = settled(self.evaluate(generator.iter)) if level else out.source
        items, exact = access.iterate(source, site, _most_counted(node))
        self.spend(len(items))
        out.exact &= exact
        out.over_rows |= not exact and not (isinstance(source, Seq) and source.kind == "names")
        out.within_row |= level == 0 and isinstance(source, Table) and source.kind == "row"
        out.tests.append(source.shaped_by if isinstance(source, Seq) else source)
        for item in items:
            self.assign(generator.target, item)
            values = [settled(self.evaluate(condition)) for condition in generator.ifs]
            verdicts = [operators.truth(value) for value in values]
            if False not in verdicts:
                open_tests = [v for v, holds in zip(values, verdicts, strict=True) if holds is None]
                out.exact &= not open_tests
                out.tests += open_tests
                within = [] if out.within_row else open_tests
                with iterating(self, [item]):
                    self._generate(node, level + 1, tests + within, out)


def _formatted(site: Site, *values: Value) -> Value:
    for value in values:
        if type(value) is Unknown and value.shaped:
            learning.mention(site, value)
    if rows := [value for value in values if type(value) is Table and value.kind == "row"]:
        return quoting(spelt(derived(rows, site), site, *values), site, *values)
    return quoting(operators.concatenated(*map(text_of, values)), site, *values)


def _add_yields(items: list[Value], earlier: Value) -> None:
    if isinstance(earlier, Seq):
        earlier.items = [*earlier.items, *items][: access.MAX_UNROLLED]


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
