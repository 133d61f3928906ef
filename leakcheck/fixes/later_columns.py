"""Fixes that move a step on some of a frame's columns after the split, such as a fill."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.fixes.refits import allow_unseen_values, step_of
from leakcheck.fixes.relocation import Handover, Relocation, is_display, reads_in
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    argument,
    changed_by,
    is_bound,
    is_constant,
    method,
    need,
    receiver,
    required,
    variable,
    variables,
)

_KEEPS_VALUES = ("drop", "copy", "reset_index", "sample")
_ROW_BY_ROW = "fillna clip replace astype round to_numpy reshape ravel flatten transform".split()


def move(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    update = _ColumnUpdate(finding, code)
    update.rewrite()
    yield update.patch.titled(f"Move {step_of(finding).title} after the split")


def _updated(statement: ast.stmt) -> ast.expr | None:
    match statement:
        case ast.Assign([ast.Subscript() as target]):
            return target
        case ast.Expr(ast.Call() as call) if method(call) == "fillna":
            return receiver(call) if is_constant(argument(call, None, "inplace"), True) else None
    return None


class _ColumnUpdate(Relocation):
    """Such as `df["age"] = df["age"].fillna(df["age"].median())`, alone or in a loop."""

    def __init__(self, finding: Finding, code: SourceTrees) -> None:
        super().__init__(finding, code)
        need(len(self.cuts) == 1)
        self._finding, self._split = finding, required(ast.Call, self.cuts[0])
        first = code.plain_statement(code.at(step_of(finding).place, ast.Call))
        # It may be learned in one statement, and applied in the next.
        self._moved = code.rest(first)[: 1 if _updated(first) else 2]
        self._target = required(ast.Subscript, _updated(self._moved[-1]))
        self._keys = self._names_in(self._target.slice)  # empty if the code does not spell them out
        self._frames = {required(ast.Name, self._target.value).id}  # those that hold the columns
        self._reads = reads_in(self._moved, self._frames)
        need(all(map(self._is_own, self._reads)))
        loop = code.parent(first)
        is_looped = isinstance(loop, ast.For) and variable(loop.target) in variables(self._target)
        self._loop = required(ast.For, loop) if is_looped else None
        need(not self._loop or (self._loop.body == self._moved and not self._loop.orelse))

    def rewrite(self) -> None:
        code, loop = self.code, self._loop
        whole: list[ast.stmt] = [loop] if loop else self._moved
        calls = [call for each in self._moved for call in code.within(each, ast.Call)]
        fitted = [receiver(call) for call in calls if method(call) in ("fit", "fit_transform")]
        learned = {*map(variable, fitted), *(n for s in self._moved[:-1] for n in changed_by(s))}
        for call in calls:
            is_made = code.is_call(call, "sklearn")
            need(is_made or call in self.steps or method(call) in _ROW_BY_ROW)
            need(not (call in self.steps and method(call).startswith("fit") and call.args[1:]))
        for made in fitted:
            allow_unseen_values(made, self.patch, code)
        for each in self.onward(code.rest(whole[-1])[1:]):
            if isinstance(each, Handover):
                self._hand_over(each)
            else:
                need(not variables(each) & learned)
                self._pass(each)
        statement, header = code.statement(self._split), [loop.target, loop.iter] if loop else []
        lines = self.bring([*header, *self._moved], [*self._reads, self._target.value], statement)
        body = self._for_sides(*self._outputs())
        if loop:
            lines.append(f"for {self.text(loop.target, {})} in {self.text(loop.iter, {})}:")
            line = code.cell(loop).lines[loop.body[0].lineno - 1]
            indent = line[loop.col_offset : loop.body[0].col_offset]
            need(indent.isspace())
            body = [indent + each for each in body]
        comments = [comment for each in whole for comment in self.patch.remove(each)]
        self.put_after(statement, *comments, *lines, *body)

    def _hand_over(self, handover: Handover) -> None:
        need(len(handover.values) == len(handover.names))
        pairs = list(zip(handover.values, handover.names, strict=True))
        self._leaves_nothing_else(handover.values[0], handover.values)
        self.rename({variable(value): name for value, name in pairs}, handover)
        self._frames = {name for value, name in pairs if self._is_frame(value)}

    def _names_in(self, key: ast.expr) -> set[str]:
        loops = (each for each in self.code.loops(key) if isinstance(each, ast.For))
        loop = next((each for each in loops if variable(each.target) == variable(key) != ""), None)
        written = self.code.resolved(loop.iter if loop else key)
        items = written.elts if isinstance(written, ast.List | ast.Tuple) else [written]
        names = [self.code.resolved(item) for item in items]
        texts = {name.value for name in names if isinstance(name, ast.Constant)}
        return set(map(str, texts)) if len(texts) == len(names) else set()

    def _is_own(self, read: ast.expr) -> bool:
        outer = self.code.parent(read)
        if not isinstance(outer, ast.Subscript):
            return {getattr(outer, "attr", "")} == self._keys
        is_same = ast.unparse(outer.slice) == ast.unparse(self._target.slice)
        return is_same or bool(self._keys and self._names_in(outer.slice) == self._keys)

    def _is_elsewhere(self, read: ast.expr) -> bool:
        """Whether it looks only at the frame's other columns, or at its names."""
        match self.code.parent(read):
            case ast.Attribute(attr="columns" | "shape" | "index" | "dtypes"):
                return True
            case ast.Attribute(attr="pop") as pop:
                key = argument(required(ast.Call, self.code.parent(pop)), 0, "item")
                names = self._names_in(required(ast.expr, key))
            case ast.Subscript(slice=key):
                names = self._names_in(key)
            case ast.Attribute(attr=name) as outer if name not in ("values", "loc", "iloc", "T"):
                names = set() if getattr(self.code.parent(outer), "func", 0) is outer else {name}
            case outer:
                return variable(getattr(outer, "func", None)) == "len"
        return bool(names and self._keys and names.isdisjoint(self._keys))

    def _is_frame(self, node: ast.expr) -> bool:
        """Whether it holds the columns as they are, in a frame."""
        if variable(node) or not self._keys:
            return variable(node) in self._frames
        if isinstance(node, ast.Subscript) and variable(node.value) in self._frames:
            key = self.code.resolved(node.slice)
            is_list = isinstance(key, ast.List | ast.ListComp | ast.BinOp)
            return is_list and not self._is_elsewhere(node.value)
        if self.code.is_call(node, "pandas", "get_dummies"):
            return any(map(self._is_frame, required(ast.Call, node).args[:1]))
        return method(node) in _KEEPS_VALUES and self._is_frame(receiver(node))

    def _pass(self, statement: ast.stmt) -> None:
        """The update must give the same result after this statement as before it."""
        code = self.code
        if is_display(statement) or (
            isinstance(statement, ast.Expr) and self._is_frame(statement.value)
        ):
            return
        made = set()
        for read in reads_in([statement], self._frames):
            if not self._is_elsewhere(read):
                around = (each for each in code.ancestors(read) if isinstance(each, ast.expr))
                value = required(ast.expr, next(filter(code.target_of, around), None))
                need(self._is_frame(value))
                made.add(required(ast.Name, code.target_of(value)).id)
        bound = set(map(variable, filter(is_bound, code.within(statement, ast.Name))))
        need(bound & self._frames <= made)
        self._frames |= made

    def _leaves_nothing_else(self, last: ast.expr, but: list[ast.expr]) -> None:
        """The frames now keep the columns as they were, which only a display may see."""
        code, taken = self.code, {node for each in but for node in ast.walk(each)}
        for read in (read for name in self._frames for read in code.reads(name, last)):
            if code.order(read) > code.order(last) and read not in taken:
                is_rebound = (target := code.binding(read)) and code.order(target) >= code.order(
                    last
                )
                need(is_rebound or self._is_elsewhere(read) or is_display(code.statement(read)))

    def _outputs(self) -> tuple[str, str]:
        step, outputs = step_of(self._finding), self.sides_of(self._split)
        need(self._is_frame(self._split.args[0]))
        for model in self._finding.models:
            plain = (column for column in model.features.columns if not column.one_hot)
            need(self._keys <= {c.name for c in plain for s in c.steps if s.place == step.place})
        self._leaves_nothing_else(self._split, [])
        return outputs[0]

    def _for_sides(self, *names: str) -> list[str]:
        *learning, update = self._moved
        sides = [dict.fromkeys([*self._reads, self._target.value], name) for name in names]
        targets = [self.text(self._target, side) for side in sides]
        value = required(ast.expr, getattr(update, "value", None))
        if isinstance(update, ast.Expr):
            filler = required(ast.expr, argument(required(ast.Call, value), 0, "value"))
            earlier, filling, _ = self.for_both(filler, *sides)
            values = [f"{target}.fillna({filling})" for target in targets]
        else:
            earlier, *values = self.for_both(value, *sides)
        lines = [self.text(each, sides[0]) for each in learning]
        return [*lines, *earlier, *map("{} = {}".format, targets, values)]
