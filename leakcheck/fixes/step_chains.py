"""Follow a table from the step at fault to the split, and take the steps on the way out."""

from __future__ import annotations

import ast
from typing import NamedTuple

from leakcheck.facts.findings import Finding
from leakcheck.facts.records import StepKind
from leakcheck.facts.rows import Resample
from leakcheck.fixes.data_paths import CROSS_VALIDATION, called_name
from leakcheck.fixes.refits import allow_unseen_values
from leakcheck.fixes.relocation import Handover, Relocation, is_display, reads_in
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    argument,
    changed_by,
    is_bound,
    is_constant,
    method,
    need,
    parts_of,
    receiver,
    required,
    variable,
    variables,
)

SAMPLING = ("fit_resample", "fit_sample")
_ROW_BY_ROW = "toarray todense astype to_numpy fillna clip copy round".split()
_ONLY_RESAMPLES = {*"resample concat sample shuffle reset_index value_counts groupby".split()}
_ONLY_RESAMPLES |= {"len", "max", "min", "print", *SAMPLING}
_SAME_WIDTH = {StepKind.SCALER, StepKind.IMPUTER, StepKind.STATISTIC}


class ChainLink(NamedTuple):
    node: ast.expr | ast.stmt  # a statement gives no table: it learns, or prints
    tables: list[ast.expr]  # where it has the features; for a resampling, those and the labels
    samples: bool = False

    @property
    def prints(self) -> bool:
        return isinstance(self.node, ast.stmt) and is_display(self.node)


class _Made(NamedTuple):
    """A variable that holds what the chain has made so far."""

    name: str
    since: ast.stmt  # it is bound before this statement ends
    raw: str  # the variable that holds the table without the chain


class Chain(Relocation):
    """The steps from the one at fault to the split. Each takes what the one before has made."""

    def __init__(self, finding: Finding, code: SourceTrees, start: ast.Call) -> None:
        super().__init__(finding, code)
        self.links: list[ChainLink] = []
        self.raw: list[str] = []  # the features, and any labels, as they are without the chain
        self.current: list[str] = []  # and with it
        self.folded = [cut for cut in self.cuts if code.is_call(cut, "sklearn", *CROSS_VALIDATION)]
        self._start, self._first = start, code.plain_statement(start)
        self._is_sampling = isinstance(finding.cause, Resample)
        self._made: list[_Made] = []
        self._learned: set[str] = set()  # fitted objects and statistics
        self._taken: set[ast.AST] = set()  # the reads that go with the chain
        self._selection: ast.Assign | None = None  # it goes on selecting the first step's tables
        self._is_needed = False  # by something besides the split
        self._is_handed_over = False
        for each in self.onward(code.rest(self._first)):
            if isinstance(each, Handover):
                self._hand_over(each)
            elif each is self._first or self._touches(each):
                self._follow(each)

    def _touches(self, statement: ast.stmt) -> bool:
        reads = reads_in([statement], [*self.current, *self._learned])
        is_changed = not changed_by(statement).isdisjoint((*self.raw, *self.current))
        return is_changed or not all(map(self._is_size, reads))

    def _follow(self, statement: ast.stmt) -> None:
        value = getattr(statement, "value", None)
        if (method(value) == "fit" and self._is_step(value)) or self._is_statistic(statement):
            self._learn(statement, required(ast.expr, value))
        elif (
            method(value) == "fillna" and isinstance(statement, ast.Expr) and changed_by(statement)
        ):
            table = receiver(required(ast.Call, value))
            need(
                variable(table)
                and is_constant(argument(required(ast.Call, value), None, "inplace"), True)
            )
            self._add(
                ChainLink(required(ast.Call, value), self._copies(table, statement)),
                [variable(table)],
            )
        elif isinstance(statement, ast.Assign) and self._is_link(statement):
            names = list(map(variable, parts_of(statement.targets[0])))
            link = self._link(statement.value)
            need(all(names) and len(names) == (len(link.tables) if link.samples else 1))
            if not self.links and not all(map(variable, link.tables)):
                self._selection, self.raw = statement, list(names)
            self._add(link, names)
        elif self.links and is_display(statement) and self._is_print(statement):
            self.links.append(ChainLink(statement, reads_in([statement], self.current)))
            self._taken.update(ast.walk(statement))
        else:
            need(self.links and changed_by(statement).isdisjoint((*self.raw, *self.current)))
            # What it works out of the old step would not fit the columns of the new one.
            reads = (r for name in changed_by(statement) for r in self.code.reads(name, statement))
            later = (
                read for read in reads if self.code.order(read) > self.code.order(self.cuts[0])
            )
            need(self._is_as_wide or not any(later))
            self._is_needed = True

    def _is_print(self, statement: ast.stmt) -> bool:
        function = getattr(getattr(statement, "value", None), "func", None)
        return variable(function) == "print" and not self.folded

    def _is_step(self, node: ast.AST | None) -> bool:
        return node is self._start or node in self.steps

    def _is_link(self, statement: ast.Assign) -> bool:
        """Whether its result goes on towards the split, and is not merely looked at."""
        is_own = statement is self._first or not changed_by(statement).isdisjoint(self.current)
        return is_own or self.paths.leads_to(statement, self.cuts[0])

    def _is_statistic(self, statement: ast.stmt) -> bool:
        values = parts_of(statement.value) if isinstance(statement, ast.Assign) else []
        steps = [self.steps.get(value) for value in values]
        return bool(steps) and all(step and step.kind is StepKind.STATISTIC for step in steps)

    def _learn(self, statement: ast.stmt, value: ast.expr) -> None:
        calls = [required(ast.Call, each) for each in parts_of(value)]
        if method(value) == "fit":
            tables = calls[0].args[:1]
            self._learned.add(variable(receiver(value)))
            allow_unseen_values(receiver(value), self.patch, self.code)
        else:
            tables = [c.args[0] if self.code.is_call(c, "numpy") else receiver(c) for c in calls]
        need(len(set(map(variable, tables))) == 1 and variable(tables[0]))
        self._add(ChainLink(statement, tables), [])
        self._learned = {*self._learned, *changed_by(statement)} - {""}

    def _link(self, value: ast.expr) -> ChainLink:
        if method(value) not in SAMPLING and not (value is self._start and self._is_sampling):
            return ChainLink(value, self._copies(self._table_in(value), value))
        call = required(ast.Call, value)
        need(not call.keywords and len(call.args) in (1, 2))
        if method(call) not in SAMPLING:
            # The held-out rows will not pass through it, so it must do nothing else.
            helper = required(ast.FunctionDef, self.paths.function(call))
            calls = self.code.within(helper, ast.Call)
            known = (each for each in calls if not self.code.is_call(each, "imblearn"))
            need(set(map(called_name, known)) <= _ONLY_RESAMPLES)
            need(not any(map(is_bound, self.code.within(helper, ast.Subscript))))
        return ChainLink(call, call.args, samples=True)

    def _copies(self, table: ast.expr, within: ast.AST) -> list[ast.expr]:
        """Wherever its values are used."""
        text = ast.unparse(table)
        same = (each for each in self.code.within(within, type(table)) if ast.unparse(each) == text)
        asked = ("columns", "index")
        return [each for each in same if getattr(self.code.parent(each), "attr", "") not in asked]

    def _table_in(self, node: ast.expr) -> ast.expr:
        """What an expression is given, if it treats each row by itself once it has learned."""
        if not self.links and self._start not in ast.walk(node):
            return node
        is_wrapped = self.code.is_call(node, "numpy", "array", "asarray")
        is_wrapped |= self.code.is_call(node, "pandas", "DataFrame")
        match node:
            case ast.Call(args=[inner, *_]) if method(node) in ("fit_transform", "transform"):
                return self._table_in(inner)
            case ast.Call(args=[inner]) if is_wrapped:
                return self._table_in(inner)
            case ast.Call() if method(node) in _ROW_BY_ROW:
                need(not argument(node, None, "method", "inplace"))
                return self._table_in(receiver(node))
            case ast.Attribute(inner, "values") | ast.BinOp(inner):
                return self._table_in(inner)
        need(variable(node))
        return node

    def _add(self, link: ChainLink, gives: list[str]) -> None:
        texts = [self.code.text(table) for table in link.tables[: 1 + link.samples]]
        need(texts and self.current[: len(texts)] == texts[: len(self.current)])
        self.raw += texts[len(self.raw) :]
        self.current += texts[len(self.current) :]
        self.current[: len(gives)] = gives
        self.links.append(link)
        statement = self.code.statement(link.node)
        self._made += map(_Made, gives, [statement] * len(gives), self.raw)
        self._taken.update(ast.walk(link.node))
        fits = (call for call in self.code.within(link.node, ast.Call) if call in self.steps)
        self._learned |= {variable(receiver(c)) for c in fits if method(c) == "fit_transform"} - {
            ""
        }

    def _inline(self, value: ast.expr) -> bool:
        """Take the chain's last step out of an argument, or out of what a helper returns."""
        is_step = self._start in ast.walk(value) or variables(value) & {*self.current}
        if variable(value) or not is_step:
            return False
        self._add(self._link(value), [])
        self.current[0] = self.code.text(value)
        return True

    def _hand_over(self, handover: Handover) -> None:
        values, names, arrival = handover
        texts = list(map(self.code.text, values))
        passed = dict(zip(texts, names, strict=False))
        if any(map(self._inline, values)) and self.links[-1].samples and not values[1:]:
            need(len(self.raw) == len(names))
            self.patch.replace(values[0], ", ".join(self.raw))
            taken = names
        else:
            need(len(values) == len(names) and self.links and set(self.current) <= set(texts))
            taken = [passed[current] for current in self.current]
            for current, raw in zip(self.current, self.raw, strict=True):
                self.patch.replace(values[texts.index(current)], raw)
        self._taken.update(values)
        self.rename(passed | dict(zip(self.raw, taken, strict=True)), handover)
        self._learned = {passed[name] for name in self._learned if name in passed}
        self.raw, self.current, self._is_handed_over = list(taken), list(taken), True
        self._made += (_Made(name, arrival, name) for name in taken)

    def tables_given(self, cut: ast.expr) -> list[ast.expr]:
        """Where a cut is given what the chain has made."""
        code = self.code
        need(code.is_untouched([*self.current, *self.raw], self.cuts[0], cut))
        if cut in self.folded or self.paths.splits(cut):
            call = required(ast.Call, cut)
            given = [*call.args[cut in self.folded :], *(each.value for each in call.keywords)]
            any(map(self._inline, given[:1]))
            tables = [each for each in given if code.text(each) in self.current]
            need(self.links and set(map(code.text, tables)) == set(self.current))
        else:  # the code takes two slices, or the rows of a fold
            need(self._made and len(self.current) == len(self.cuts) == 1)
            reads = self._readers(self._made[-1])
            tables = [read for read in reads if self.slice_of(read) or read in ast.walk(cut)]
        self._taken.update(tables)
        return tables

    def slice_of(self, table: ast.expr) -> ast.Subscript | None:
        outer = self.code.parent(table)
        outer = self.code.parent(outer) if getattr(outer, "attr", "") == "iloc" else outer
        return outer if isinstance(outer, ast.Subscript) and outer.slice is not table else None

    def raw_for(self, table: ast.expr) -> str:
        return self.raw[self.current.index(self.code.text(table))]

    def _readers(self, made: _Made) -> list[ast.expr]:
        code, since = self.code, self.code.order(made.since)

        def may_get_it(read: ast.expr) -> bool:
            if code.scope(read) is not code.scope(made.since):
                return True
            target = code.binding(read)
            return code.order(read) >= since and (not target or code.order(target) <= since)

        reads = code.reads(made.name, made.since)
        return [read for read in reads if read not in self._taken and may_get_it(read)]

    def _is_size(self, read: ast.expr) -> bool:
        """Whether it asks for a size or for names that the raw table has too."""
        outer, name = self.code.parent(read), variable(read)
        if name in self._learned or any(link.samples for link in self.links):
            return name in self.raw and getattr(outer, "attr", "") == "columns"
        if variable(getattr(outer, "func", None)) == "len":
            return True
        if getattr(outer, "attr", "") == "shape":
            return self._is_as_wide or is_constant(
                getattr(self.code.parent(outer), "slice", None), 0
            )
        return getattr(outer, "attr", "") == "columns" and name in self.raw and self._is_as_wide

    @property
    def _is_as_wide(self) -> bool:
        return {self.steps[node].kind for node in self._taken if node in self.steps} <= _SAME_WIDTH

    def take_out(self) -> list[str]:
        """Remove it, unless something else needs what it makes. Gives the comments that move."""
        code, patch = self.code, self.patch
        reads = {read: made.raw for made in self._made for read in self._readers(made)}
        others = [read for read in reads if not self._is_size(read)]
        if others or self._is_needed:
            # What is learned from fewer rows may give other columns than the old table has.
            later = [read for read in others if code.order(read) > code.order(self.cuts[0])]
            need(self._is_as_wide or all(is_display(code.statement(read)) for read in later))
            # Nor may the refitted step be taken for the one that made the old table.
            uses = (use for name in self._learned for use in code.reads(name, self.cuts[0]))
            is_used = any(code.order(use) > code.order(self.cuts[0]) for use in uses)
            need(not (later and is_used) or self.folded == self.cuts)
            self._leave_in_place()
            return []
        for read, raw in reads.items():
            patch.replace(read, raw)
        comments = []
        for link in self.links:
            statement = code.statement(link.node)
            if self._selection and statement is self._selection:
                tables = link.tables[: 1 + link.samples]
                patch.replace(self._selection.value, ", ".join(map(code.text, tables)))
            elif link.node in (statement, getattr(statement, "value", None)):
                if not isinstance(statement, ast.Return):
                    comments += patch.remove(statement)
        return comments

    def _leave_in_place(self) -> None:
        need(not self._is_handed_over)
        self.links = [link for link in self.links if not link.prints]
        first = self.links[0]
        for index, raw in enumerate(self.raw):
            if any(made.name == raw for made in self._made):
                given = self.code.text(first.tables[index]) if self._selection else raw
                is_in_place = isinstance(self._first, ast.Expr) and changed_by(self._first)
                self.raw[index] = self.patch.fresh(f"{raw}_raw", self._first)
                self.patch.before(
                    self._first, f"{self.raw[index]} = {given}{'.copy()' * bool(is_in_place)}"
                )
