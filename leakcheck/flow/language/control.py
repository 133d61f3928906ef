"""Branches, loops and exceptions."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.flow.language import patterns
from leakcheck.flow.language.buffered_lines import flushes
from leakcheck.flow.language.expressions import Expressions
from leakcheck.flow.operations import access, learning, operators, recording
from leakcheck.flow.operations.coercion import cursor_in, map_tables
from leakcheck.flow.operations.example_objects import as_example
from leakcheck.flow.operations.iterations import iterating
from leakcheck.flow.operations.passes import loosen_attributes
from leakcheck.flow.operations.row_filters import unknown_filter
from leakcheck.flow.running.run import Guard
from leakcheck.flow.state.conditions import Atom, Test, ends
from leakcheck.flow.state.exits import Exit, Jump, Return, either_exit, replaced, taken, when_left
from leakcheck.flow.state.failures import is_reached
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.paths import PATHS, Loop, current, settled
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    RAISED,
    Cursor,
    Instance,
    Library,
    Range,
    Seq,
    Unknown,
    Value,
    amount_of,
    blend,
)

MAX_TRAINING_STEPS = 4000  # in a loop that fits models; further passes are more of the same
MAX_PASSES = 150  # through a body inside nested loops
MAX_COUNTED_BODY = 4  # statements in a loop over a short range, for it to be unrolled

Loops = ast.For | ast.AsyncFor | ast.While


class Control(Expressions):
    second_passes = 0

    def run_if(self, node: ast.If) -> Exit:
        yes, no = (partial(self.execute, block) for block in (node.body, node.orelse))
        return self._branch(self.evaluate(node.test), node, yes, no)

    def _branch(
        self, value: Value, node: ast.stmt, yes: Callable[[], Exit], no: Callable[[], Exit]
    ) -> Exit:
        test = operators.condition(value)
        if isinstance(test, bool):
            return yes() if test else no()
        rows = [end for end in ends(value) if isinstance(end, Table) and end.kind == "row"]
        if rows and isinstance(node, ast.If):
            self._name_test(rows[0], node.test)
        self.frame.row_tests += rows
        guard = Guard(rows[0] if rows else value, True, test, blend(value).choices)
        depth, skipping = len(self.guards), []

        def follow(block: Callable[[], Exit], holds: bool) -> Exit:
            self.guards.append(guard._replace(holds=holds))
            leaving = block()
            del self.guards[depth:]
            if leaving is Jump.CONTINUE:
                skipping.append(holds)
            return leaving

        leaving: Exit = PATHS.branch(
            test, partial(follow, yes, True), partial(follow, no, False), either_exit
        )
        if len(skipping) == 1:  # the rest of the pass runs on the other outcome only
            self.guards.append(guard._replace(holds=not skipping[0]))
        return leaving

    def _name_test(self, test: Table, written: ast.expr) -> None:
        """A test of nothing but a line as it was read keeps the same lines at each reading."""
        if test.mask is not None or test.predictions or (test.only and test.only.formula):
            return
        values = [self.evaluate(n) for n in ast.walk(written) if isinstance(n, ast.Name)]
        lines = (v for v in values if not isinstance(v, Library))
        if all(isinstance(v, Table) and v is not test and v.whole_header for v in lines):
            site = self.at(written)
            test.mask = (unknown_filter(site.place, site),)

    def run_match(self, node: ast.Match) -> Exit:
        subject = self.evaluate(node.subject)

        def from_case(cases: Sequence[ast.match_case]) -> Exit:
            if not cases:
                return None
            case, rest = cases[0], partial(from_case, cases[1:])
            fits = self.operate(lambda v: patterns.match(case.pattern, v, self.at(node)), subject)
            body = partial(self.execute, case.body)
            if guard := case.guard:
                plain = body
                body = partial(lambda: self._branch(self.evaluate(guard), node, plain, rest))
            return self._branch(fits, node, body, rest)

        return from_case(node.cases)

    def run_for(self, node: ast.For | ast.AsyncFor) -> Exit:
        source = self.evaluate(node.iter)
        short = len(node.body) <= MAX_COUNTED_BODY and not any(
            isinstance(inner, ast.For | ast.While) for inner in node.body
        )

        def over_one() -> Exit:
            items, exact = access.iterate(source, self.at(node), access.MAX_COUNTED * short)
            if len(items) * math.prod(loop.passes for loop in self.loops) > MAX_PASSES:
                items, exact = items[:2], False
            names = None if exact else recording.listed(settled(source), items, self.at(node))
            with iterating(self, items):
                return self._loop(node, names or items, exact, is_listed=bool(names))

        leaving: Exit = PATHS.explore(over_one, either_exit)
        return None if leaving is RAISED else leaving

    def run_while(self, node: ast.While) -> Exit:
        if operators.condition(self.evaluate(node.test)) is False:
            return self.execute(node.orelse)
        comparisons = self.comparisons
        leaving = self._loop(node, [None], exact=False)
        if self.comparisons > comparisons:
            learning.stop_early(self, blend(self.evaluate(node.test)).choices)
        return leaving

    def _loop(
        self, node: Loops, items: Sequence[Value], exact: bool, is_listed: bool = False
    ) -> Exit:
        loop = Loop(exact, len(items), len(self.guards), node)
        loop.is_listed = is_listed
        if not exact:
            for item in items:
                if isinstance(item, Unknown):
                    item.renew()
            self._loosen_counters(node.body, items[0] if items else None)
        outermost, models, twice = not self.repeating(), len(self.drafts.models), self.second_passes
        scores, comparisons, orphans = len(self.scores), self.comparisons, len(self.orphans)
        self.loops.append(loop)
        try:
            leaving = self._passes(node, items, loop)
            if not exact and items and isinstance(items[0], Table):
                self._flush_buffers(node)
            # A first pass has no best score yet to compare with, and may score before it trains.
            tests = any(not score.watched for score in self.scores[scores:])
            is_over_epochs = (
                tests and len(self.drafts.models) > models and twice == self.second_passes
            )
            if not exact and (outermost or is_over_epochs) and not leaving:
                early = (each.learner for each in self.orphans[orphans:] if each)
                is_trained = any(getattr(learner, "model", None) for learner in early)
                if is_trained or (len(self.scores) > scores and self.comparisons == comparisons):
                    self.second_passes += bool(again := _once_more(items))
                    leaving = self._passes(node, again, loop)
        finally:
            self.loops.pop()
        for action in loop.on_exit:
            action()
        if leaving is Jump.BREAK:
            return None
        return self.go_on(leaving, partial(self.execute, node.orelse))

    def _flush_buffers(self, node: Loops) -> None:
        def flush(call: ast.Call, buffer: Value, kept: Value) -> None:
            if isinstance(buffer, Table) and isinstance(kept, Seq) and not kept.items:
                site, since = self.at(call), HEAP.stamp()
                example = as_example(self.evaluate(call.args[0]), site, since)
                site.send(kept, "append", map_tables(example, lambda t: t.but(kind="row")))

        for buffer, kept, call in flushes(node):
            self.operate(partial(flush, call), self.evaluate(buffer), self.evaluate(kept))

    def _loosen_counters(self, body: list[ast.stmt], item: Value) -> None:
        """A counter's first value must not stand for all of its values."""
        names = self.frame.scope.names
        travelled: dict[int, Amount] = {}  # counters with one stride keep their distance
        loosen_attributes(body, self.evaluate)
        for line in map(_as_increment, body):
            match line:
                case ast.AugAssign(ast.Name(name), ast.Add(), step) if type(names.get(name)) is int:
                    stride = self.evaluate(step) if self._is_fixed(step, body) else Unknown()
                    first = amount_of(names[name])
                    moving = isinstance(item, Amount) and cursor_in(item)
                    if moving and stride == moving[0].over.step:  # in step with the loop's own
                        names[name] = first.plus(amount_of(item)).minus(moving[0].over.start)
                    elif isinstance(stride, int) and stride in travelled:
                        names[name] = first.plus(travelled[stride])
                    else:
                        names[name] = counter = Amount.of(Cursor(Range(first, ZERO, stride)))
                        if isinstance(stride, int):
                            travelled[stride] = counter.minus(first)

    def _is_fixed(self, step: ast.expr, body: list[ast.stmt]) -> bool:
        """Whether it is a constant, or names a whole number that the loop leaves alone."""
        if not isinstance(step, ast.Name) or type(self.frame.scope.names.get(step.id)) is not int:
            return isinstance(step, ast.Constant)
        used = (node for line in body for node in ast.walk(line) if isinstance(node, ast.Name))
        return not any(node.id == step.id and isinstance(node.ctx, ast.Store) for node in used)

    def _passes(self, node: Loops, items: Sequence[Value], loop: Loop) -> Exit:
        """A pass that may end the loop is followed by the next, as it is on some path."""
        steps, models = self.steps, len(self.drafts.models)
        returned: Exit = None
        for item in items:
            if len(self.drafts.models) > models + 1 and self.steps - steps > MAX_TRAINING_STEPS:
                break
            if not isinstance(node, ast.While):
                loop.item = item
                self.assign(node.target, item)
            leaving = self.execute(node.body)
            del self.guards[loop.guards_outside :]
            returns = replaced(leaving, lambda end: end if isinstance(end, Return) else None)
            if returns and (left := when_left(returned)) is not True:
                returned = either_exit(left, taken(returned), returns) if left else returns
            if all(end not in (None, Jump.CONTINUE) for end in ends(leaving)):
                return returned or Jump.BREAK
        return returned

    def run_try(self, node: ast.Try | ast.TryStar) -> Exit:
        """A handler is a path of its own for what it makes, and not if it only gives up."""
        names = self.frame.scope.names
        before, bound = set(names) if node.handlers else set(), dict[str, Value]()
        reached: dict[ast.ExceptHandler, bool | None] = {}

        def body() -> Exit:
            earlier = self.failures.copy()
            leaving = self.execute(node.body)
            reached.update((h, is_reached(h, self.failures - earlier)) for h in node.handlers)
            if True in reached.values():
                self.failures, leaving = earlier, RAISED
            leaving = self.go_on(leaving, partial(self.execute, node.orelse))
            bound.update((name, value) for name, value in names.items() if name not in before)
            gives_up[0] = leaving is not RAISED
            return leaving

        def handle(handler: ast.ExceptHandler, test: Test) -> Exit:
            if reached.get(handler) is False:
                return RAISED
            names.update(bound)  # the body may have got that far
            if handler.name:
                self.bind(handler.name, Unknown())
            depth = len(self.guards)
            self.guards.append(Guard(None, False, test, ()))
            leaving = self.execute(handler.body)
            del self.guards[depth:]
            for name, value in bound.items():
                if names.get(name) is value:
                    names.pop(name)
            is_empty = isinstance(leaving, Return) and isinstance(leaving.value, CONSTANTS)
            return RAISED if gives_up[0] and (is_empty or isinstance(leaving, Jump)) else leaving

        def combine(test: Test, first: Exit, second: Exit) -> Exit:
            return first if second is None else either_exit(test, first, second)

        gives_up, attempt = [True], body
        for handler in node.handlers:
            test = Atom(HEAP.stamp(), None)
            spare = partial(handle, handler, test)
            attempt = partial(PATHS.fall_back, test, attempt, spare, combine)
        leaving = attempt()
        return self.execute(node.finalbody) or leaving

    def run_with(self, node: ast.With | ast.AsyncWith, first: int = 0) -> Exit:
        if first == len(node.items):
            return self.execute(node.body)
        item, home = node.items[first], (self.frame, self.stack, self.via)
        endings: list[Exit] = []

        def block(value: Value) -> None:
            """A generator that manages the block runs it where it yields."""
            away, (self.frame, self.stack, self.via) = (self.frame, self.stack, self.via), home
            if item.optional_vars:
                self.assign(item.optional_vars, value)
            endings.append(self.run_with(node, first + 1))
            self.frame, self.stack, self.via = away

        outer, self.managed = self.managed, (item.context_expr, block)
        manager = self.evaluate(item.context_expr)
        self.managed = outer
        if not endings:
            block(self.operate(partial(self._entered, node), manager))
            if isinstance(manager, Instance) and manager.cls.find("__exit__") is not MISSING:
                self.call_method(manager, "__exit__", self.at(node).having(None, None, None))
        return reduce(lambda a, b: either_exit(Atom(HEAP.stamp(), None), a, b), endings)

    def _entered(self, node: ast.stmt, manager: Value) -> Value:
        if isinstance(manager, Instance) and manager.cls.find("__enter__") is not MISSING:
            return self.call_method(manager, "__enter__", self.at(node))
        if isinstance(manager, Seq) and manager.kind == "iterator" and manager.items:
            return current(manager.items[0])  # a generator that has already run
        return settled(manager)


def _as_increment(line: ast.stmt) -> ast.stmt:
    match line:
        case ast.Assign(
            [ast.Name(name) as target], ast.BinOp(ast.Name(old), ast.Add() as op, step)
        ):
            return ast.AugAssign(target, op, step) if name == old else line
    return line


def _once_more(items: Sequence[Value]) -> list[Value]:
    """The items of a further pass. A loop over data has none: they would be the same rows."""
    if items and isinstance(items[-1], Amount) and (found := cursor_in(items[-1])):
        return [Amount.of(Cursor(found[0].over))]
    return [None] if list(items) == [None] else []
