"""Fixes that move a step on a whole table, or a resampling, after the split or into a pipeline."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Step, StepKind
from leakcheck.facts.rows import Resample
from leakcheck.fixes.data_paths import CROSS_VALIDATION, called_name, split_outputs
from leakcheck.fixes.refits import allow_unseen_values
from leakcheck.fixes.relocation import Handover, Relocation, cuts_of, is_display, reads_in
from leakcheck.fixes.source_trees import (
    NoFix,
    SourceTrees,
    a,
    argument,
    changed_by,
    method,
    need,
    receiver,
    variable,
    variables,
)

_SAMPLING = ("fit_resample", "fit_sample")
_ROW_BY_ROW = {*"toarray todense astype to_numpy fillna clip copy round".split()}
_ONLY_RESAMPLES = {
    *"resample concat sample shuffle reset_index value_counts groupby len max min print".split(),
    *_SAMPLING,
}
_SAME_WIDTH = (StepKind.SCALER, StepKind.IMPUTER, StepKind.STATISTIC)


class _Link(NamedTuple):
    """One step of the chain that leads to the split."""

    node: ast.expr | ast.stmt  # a statement gives no table: it learns, or prints
    tables: list[ast.expr]  # the features in it, and for a resampling the labels
    samples: bool = False


class _Sides(NamedTuple):
    """A split, as the code after it sees it."""

    statement: ast.stmt  # by its end the variables are bound
    training: dict[str, str]  # by the text of what is split
    held_out: str


def move(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    cause = finding.cause
    if not isinstance(cause, Step | Resample) or any(model.statistical for model in finding.models):
        return
    title = cause.title if isinstance(cause, Step) else f"`{cause.call.short_name}`"
    # A helper that only resamples can move as a whole.
    for place in (cause.place, *(reversed(cause.via) if isinstance(cause, Resample) else ())):
        with suppress(NoFix):
            chain = _Chain(finding, code, code.at(place, ast.Call))
            yield chain.patch.titled(f"Move {title} {chain.rewrite()}")


class _Chain(Relocation):
    """The steps from the one at fault to the split. Each takes what the one before has made."""

    def __init__(self, finding: Finding, code: SourceTrees, start: ast.Call) -> None:
        super().__init__(finding, code)
        self._start, self._cuts = start, cuts_of(finding, code)
        self._is_sampling = isinstance(finding.cause, Resample)
        self._links: list[_Link] = []
        self._raw: list[str] = []  # the tables as they are without the chain
        self._current: list[str] = []  # and with it
        self._made: set[str] = set()  # every variable that it binds or fits
        self._stays = False  # something else needs what it makes, so it is left in place too
        self._taken: set[ast.AST] = set()  # the reads of its tables that are accounted for

    def rewrite(self) -> str:
        first = self.code.plain_statement(self._start)
        for each in self.onward(first, self._cuts[0]):
            if isinstance(each, Handover):
                self._hand_over(each)
            elif each is first or variables(each) & self._made or changed_by(each) & {*self._raw}:
                self._follow(each)
        folded = [cut for cut in self._cuts if self.code.is_call(cut, "sklearn", *CROSS_VALIDATION)]
        given = {cut: self._tables_given(cut, cut in folded) for cut in self._cuts}
        self._note_other_readers(given)
        comments = self._take_away(first)
        for cut, tables in given.items():
            is_chain = self.code.is_untouched(self._current, self._cuts[0], cut)
            need(is_chain and self.code.is_untouched(self._raw, self._cuts[0], cut))
            lines = self._in_pipeline(a(ast.Call, cut), tables) if cut in folded else []
            statement = self.code.statement(cut)
            if cut in folded:
                self.patch.before(statement, *comments, *lines)
            else:
                sides = self._sides(cut, tables)
                self.patch.after(sides.statement, *comments, *self._for_sides(sides))
            comments = []
        return "into a pipeline with the model" if folded == self._cuts else "after the split"

    def _link(self, value: ast.expr) -> _Link:
        """An expression that treats each row by itself, once it has learned."""
        if method(value) in _SAMPLING or (value is self._start and self._is_sampling):
            call = a(ast.Call, value)
            need(call.args and not call.keywords and len(call.args) <= 2)
            if method(call) not in _SAMPLING:
                helper = a(ast.FunctionDef, self.paths.function(call))
                calls = self.code.within(helper, ast.Call)
                known = (c for c in calls if not self.code.is_call(c, "imblearn"))
                need({called_name(each) for each in known} <= _ONLY_RESAMPLES)
                need(
                    not any(
                        isinstance(s.ctx, ast.Store)
                        for s in self.code.within(helper, ast.Subscript)
                    )
                )
            return _Link(call, call.args, samples=True)
        table = self._table_in(value)
        same = ast.unparse(table)
        parts = (each for each in ast.walk(value) if isinstance(each, type(table)))
        tables = [each for each in parts if ast.unparse(each) == same and not self._is_asked(each)]
        return _Link(value, tables)

    def _is_asked(self, table: ast.AST) -> bool:
        return getattr(self.code.parent(table), "attr", "") in ("columns", "index")

    def _table_in(self, node: ast.expr) -> ast.expr:
        if (
            not self._links
            and self._start not in ast.walk(node)
            and not variables(node) & self._made
        ):
            return node
        match node:
            case ast.Call(args=[inner, *_]) if method(node) in ("fit_transform", "transform"):
                return self._table_in(inner)
            case ast.Call(args=[inner]) if self._is_container(node):
                return self._table_in(inner)
            case ast.Call() if method(node) in _ROW_BY_ROW:
                need(not argument(node, None, "method", "inplace"))
                return self._table_in(receiver(node))
            case ast.Attribute(inner, "values") | ast.BinOp(inner):
                return self._table_in(inner)
        need(variable(node))
        return node

    def _is_container(self, call: ast.Call) -> bool:
        is_array = self.code.is_call(call, "numpy", "array", "asarray")
        return is_array or self.code.is_call(call, "pandas", "DataFrame")

    def _add(self, link: _Link, gives: list[str]) -> None:
        texts = [self.code.text(table) for table in link.tables[: 1 + link.samples]]
        need(texts and self._current[: len(texts)] == texts[: len(self._current)])
        self._raw += texts[len(self._raw) :]
        self._current += texts[len(self._current) :]
        self._current[: len(gives)] = gives
        self._links.append(link)
        self._made.update(gives)
        self._taken.update(ast.walk(link.node))

    def _follow(self, statement: ast.stmt) -> None:
        value = getattr(statement, "value", None)
        if self._links and is_display(statement):
            if variable(getattr(value, "func", None)) == "print":
                self._links.append(_Link(statement, reads_in([statement], self._current)))
                self._taken.update(self._links[-1].tables)
            else:
                self._stays = True
        elif method(value) == "fit" or self._is_statistic(statement):
            self._learn(statement, a(ast.expr, value))
        else:
            [target] = a(ast.Assign, statement).targets[:1]
            names = list(map(variable, target.elts if isinstance(target, ast.Tuple) else [target]))
            link = self._link(a(ast.expr, value))
            need(all(names) and len(names) == (len(link.tables) if link.samples else 1))
            self._add(link, names)

    def _is_statistic(self, statement: ast.stmt) -> bool:
        value = statement.value if isinstance(statement, ast.Assign) else None
        parts = value.elts if isinstance(value, ast.Tuple) else [value]
        steps = [self.steps.get(part) for part in parts if part]
        return bool(steps) and all(step and step.kind is StepKind.STATISTIC for step in steps)

    def _learn(self, statement: ast.stmt, value: ast.expr) -> None:
        if method(value) == "fit":
            tables = a(ast.Call, value).args[:1]
            self._made.add(variable(receiver(value)))
            allow_unseen_values(receiver(value), self.patch, self.code)
        else:
            calls = [a(ast.Call, each) for each in ast.walk(value) if each in self.steps]
            tables = [c.args[0] if self.code.is_call(c, "numpy") else receiver(c) for c in calls]
        need(len(set(map(variable, tables))) == 1 and variable(tables[0]))
        self._add(_Link(statement, tables), [])
        self._made = {*self._made, *changed_by(statement)} - {""}

    def _inline(self, value: ast.expr) -> bool:
        """Take the chain's last step out of an argument, or out of what a helper returns."""
        if variable(value) or not (self._start in ast.walk(value) or variables(value) & self._made):
            return False
        link = self._link(value)
        self._add(link, [self.code.text(value)])
        return True

    def _hand_over(self, handover: Handover) -> None:
        statement, values, names = handover
        if len(values) == 1 and self._inline(values[0]):
            need(len(self._raw) == len(names))
            self.patch.replace(values[0], ", ".join(self._raw))
            taken = names
        else:
            need(len(values) == len(names))
            any(map(self._inline, values))
            texts = list(map(self.code.text, values))
            need(self._links and set(self._current) <= set(texts))
            for current, raw in zip(self._current, self._raw, strict=True):
                self.patch.replace(values[texts.index(current)], raw)
            self.names.update((text, name) for text, name in zip(texts, names, strict=True))
            taken = [self.names[current] for current in self._current]
        self._taken.update(ast.walk(statement))
        self._note_other_readers({})
        need(not self._stays)
        self.names.update(zip(self._raw, taken, strict=True))
        self._raw, self._current = list(taken), list(taken)
        self._made = {*taken, *(self.names[name] for name in self._made if name in self.names)}

    def _tables_given(self, cut: ast.expr, is_folded: bool) -> list[ast.expr]:
        """Where a cut is given what the chain has made."""
        if is_folded or self.code.is_call(cut, "sklearn", "train_test_split"):
            call = a(ast.Call, cut)
            given = [*call.args[is_folded:], *(keyword.value for keyword in call.keywords)]
            need(given)
            self._inline(given[0])
            tables = [each for each in given if self.code.text(each) in self._current]
            need(set(map(self.code.text, tables)) == set(self._current))
            return tables
        # By hand: the code takes two slices, or the rows of a fold.
        need(len(self._current) == 1 and len(self._cuts) == 1 and self._links)
        last = self.code.order(self._links[-1].node) if not self.names else 0
        later = (r for r in self.code.reads(self._current[0], cut) if self.code.order(r) > last)
        return [read for read in later if self._slice_of(read) or read in ast.walk(cut)]

    def _slice_of(self, table: ast.expr) -> ast.Subscript | None:
        outer = self.code.parent(table)
        outer = self.code.parent(outer) if getattr(outer, "attr", "") == "iloc" else outer
        return outer if isinstance(outer, ast.Subscript) else None

    def _note_other_readers(self, given: dict[ast.expr, list[ast.expr]]) -> None:
        code, start = self.code, self._links[-1].node if not given else self._cuts[0]
        self._taken.update(table for tables in given.values() for table in tables)
        kinds = {self.steps[node].kind for node in self._taken if node in self.steps}
        is_as_wide = kinds <= set(_SAME_WIDTH)
        statements = (code.statement(link.node) for link in self._links)
        tables = {name for each in statements for name in changed_by(each)} | {*self._current}
        tables &= self._made
        for link in (link for link in self._links if isinstance(link.node, ast.stmt)):
            tables -= changed_by(link.node)
        first = 0 if self.names else code.order(self._links[0].node)
        for name in tables:
            for read in (each for each in code.reads(name, start) if each not in self._taken):
                if code.order(read) <= first and code.scope(read) is code.scope(start):
                    continue
                bound = code.binding(read)
                if bound and code.order(bound) >= code.order(self._cuts[0]) and given:
                    continue  # the variable has another value by then
                is_size = getattr(code.parent(read), "attr", "") in ("shape", "columns")
                if is_size and name in self._raw and is_as_wide:
                    continue
                need(is_as_wide or is_display(code.statement(read)) or not _is_in_size(read, code))
                self._stays = True

    def _take_away(self, first: ast.stmt) -> list[str]:
        """Gives the comments that move."""
        code, patch = self.code, self.patch
        if self._stays:
            need(not self.names and isinstance(first, ast.Assign | ast.Expr))
            self._links = [link for link in self._links if not _is_print(link)]
            for index, raw in enumerate(self._raw):
                if raw in self._made or not raw.replace(".", "_").isidentifier():
                    name = patch.fresh(f"{self._current[index]}_raw", first)
                    patch.before(first, f"{name} = {raw}")
                    self.names[raw], self._raw[index] = raw, name
            self.names.clear()
            return []
        comments = []
        for link in self._links:
            statement = code.statement(link.node)
            if isinstance(statement, ast.Return) or statement in code.ancestors(self._cuts[0]):
                continue
            tables = link.tables[: 1 + link.samples]
            if link is self._links[0] and not all(map(variable, tables)):
                comments += self._keep_tables(a(ast.Assign, statement), tables)
            else:
                comments += patch.remove(statement)
        return comments

    def _keep_tables(self, statement: ast.Assign, tables: list[ast.expr]) -> list[str]:
        """The statement goes on selecting its tables, and no longer changes them."""
        need(not self.names)
        target = statement.targets[0]
        self.patch.replace(statement.value, ", ".join(map(self.code.text, tables)))
        self._raw[: len(tables)] = map(variable, target.elts if tables[1:] else [target])  # type: ignore[attr-defined]
        return []

    def _raw_for(self, table: ast.expr) -> str:
        return self._raw[self._current.index(self.code.text(table))]

    def _sides(self, cut: ast.expr, tables: list[ast.expr]) -> _Sides:
        code = self.code
        if not code.is_call(cut, "sklearn", "train_test_split"):
            return self._sides_by_hand(tables)
        call = a(ast.Call, cut)
        outputs = split_outputs(call, code)
        for table in tables:
            self.patch.replace(table, self._raw_for(table))
        given = list(map(code.text, call.args))
        need(set(self._current) <= set(given))
        training = {text: variable(first) for text, (first, _) in zip(given, outputs, strict=True)}
        # Whatever else is split would no longer have the training side's rows.
        need(len(given) == len(self._current) or not any(link.samples for link in self._links))
        held_out = outputs[given.index(self._current[0])][1]
        return _Sides(code.statement(call), training, variable(held_out))

    def _sides_by_hand(self, tables: list[ast.expr]) -> _Sides:
        code, targets = self.code, []
        container = self.paths.container(self._links[0].tables[0])
        for table in tables:
            if not (part := self._slice_of(table)):
                self.patch.replace(table, self._raw[0])
                continue
            rest = part.slice.elts[1:] if isinstance(part.slice, ast.Tuple) else []
            need(container and all(ast.unparse(each) == ":" for each in rest))
            self.patch.replace(part.value, self._raw[0] + ".iloc" * (container == "pandas"))
            targets.append(a(ast.expr, code.target_of(part)))
        need(len(targets) == 2 and all(map(variable, targets)))
        first, last = map(code.statement, targets)
        block = code.block(first)
        need(last in block and block.index(last) - block.index(first) <= 2)
        between = block[block.index(first) + 1 : block.index(last) + 1]
        need(not reads_in(between, [variable(targets[0])]))
        return _Sides(last, {self._current[0]: variable(targets[0])}, variable(targets[1]))

    def _labels(self, link: _Link) -> list[ast.expr]:
        """What a supervised step is given besides the features."""
        fits = (n for n in ast.walk(link.node) if method(n) in ("fit", "fit_transform", *_SAMPLING))
        calls = [a(ast.Call, node) for node in fits]
        given = [
            each for call in calls for each in (*call.args[1:], *(k.value for k in call.keywords))
        ]
        return link.tables[1:] if link.samples else given

    def _bring(self, to: ast.stmt) -> list[str]:
        own = [part for link in self._links for part in (*link.tables, *self._labels(link))]
        return self.bring([link.node for link in self._links], own, to)

    def _for_sides(self, sides: _Sides) -> list[str]:
        training, held_out = sides.training[self._current[0]], sides.held_out
        lines = self._bring(sides.statement)
        for link in self._links:
            if _is_print(link):
                texts = map(self.code.text, link.tables)
                names = (sides.training.get(self.names.get(text, text), training) for text in texts)
                lines.append(self.text(link.node, dict(zip(link.tables, names, strict=True))))
                continue
            first = dict.fromkeys(link.tables, training)
            for labels in self._labels(link):
                first[labels] = self._training_labels(labels, sides)
            if link.samples:
                lines.append(f"{', '.join(first.values())} = {self.text(link.node, first)}")
            elif isinstance(link.node, ast.stmt):
                lines.append(self.text(link.node, first))
            else:
                second = dict.fromkeys(link.tables, held_out)
                for node in ast.walk(link.node):
                    if isinstance(node, ast.Attribute) and node.attr == "index":
                        need(
                            link is self._links[0]
                            and variable(node.value) == variable(link.tables[0])
                        )
                        first[node.value], second[node.value] = training, held_out
                earlier, one, other = self.for_both(link.node, first, second)
                lines += [*earlier, f"{training} = {one}", f"{held_out} = {other}"]
        return lines

    def _training_labels(self, labels: ast.expr, sides: _Sides) -> str:
        text = self.code.text(labels)
        text = self._current[1] if self._current[1:] else self.names.get(text, text)
        need(text in sides.training)
        return sides.training[text]

    def _in_pipeline(self, call: ast.Call, tables: list[ast.expr]) -> list[str]:
        need(not argument(call, None, "params", "fit_params", "return_estimator"))
        need(not any(map(_is_print, self._links)))
        steps = []
        for link in self._links:
            node = (
                getattr(link.node, "value", None) if isinstance(link.node, ast.stmt) else link.node
            )
            if link is self._links[-1] and self.code.is_call(node, "pandas", "DataFrame"):
                node = a(ast.Call, node).args[0]
            if method(node) in ("fit", "fit_transform", *_SAMPLING):
                need(a(ast.Call, node).args[0] in link.tables)
                steps.append(receiver(a(ast.Call, node)))
            else:
                need(node in link.tables or (method(node) == "transform" and steps))
        for step in steps:
            allow_unseen_values(step, self.patch, self.code)
        package = "imblearn" if any(link.samples for link in self._links) else "sklearn"
        model = a(ast.expr, argument(call, 0, "estimator"))
        made = self.code.resolved(model)
        make = self.patch.imported(f"{package}.pipeline", "make_pipeline", call)
        is_pipeline = made is model and isinstance(made, ast.Call) and variable(made.func) == make
        rest = a(ast.Call, made).args if is_pipeline else [model]
        lines = self.bring(steps, (), self.code.statement(call))
        self.patch.replace(
            model, f"{make}({', '.join(self.text(each, {}) for each in (*steps, *rest))})"
        )
        for table in tables:
            self.patch.replace(table, self._raw_for(table))
        return lines


def _is_print(link: _Link) -> bool:
    return isinstance(link.node, ast.stmt) and is_display(link.node)


def _is_in_size(read: ast.expr, code: SourceTrees) -> bool:
    """Whether the code may take it for as wide as the training side, which it no longer is."""
    return not any(
        code.is_call(each, "sklearn", *CROSS_VALIDATION) for each in code.ancestors(read)
    )
