"""Fixes that move a step on some of a frame's columns after the split, such as a fill."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.fixes.data_paths import split_outputs
from leakcheck.fixes.refits import allow_unseen_values, step_of
from leakcheck.fixes.relocation import Handover, Relocation, cuts_of, is_display, reads_in
from leakcheck.fixes.source_trees import (
    SourceTrees,
    a,
    argument,
    changed_by,
    is_constant,
    method,
    need,
    receiver,
    variable,
    variables,
)

_KEEPS_VALUES = ("drop", "copy", "reset_index", "sample")
_ROW_BY_ROW = {*"fillna clip replace astype round to_numpy reshape ravel flatten".split()}
_ROW_BY_ROW |= {"fit_transform", "transform"}


def move(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    update = _ColumnUpdate(finding, code)
    update.rewrite()
    yield update.patch.titled(f"Move {step_of(finding).title} after the split")


class _ColumnUpdate(Relocation):
    """Such as `df["age"] = df["age"].fillna(df["age"].median())`, alone or in a loop."""

    def __init__(self, finding: Finding, code: SourceTrees) -> None:
        super().__init__(finding, code)
        self._finding = finding
        cut, *others = cuts_of(finding, code)
        need(not others)
        self._split = a(ast.Call, cut)
        self._frames: set[str] = set()  # those that hold the columns

    def rewrite(self) -> None:
        code, step = self.code, step_of(self._finding)
        first = code.plain_statement(code.at(step.place, ast.Call))
        block = code.block(first)
        # It may be learned in one statement, and applied in the next.
        moved = block[block.index(first) :][: 1 if self._updated(first) else 2]
        target = a(ast.Subscript, self._updated(moved[-1]))
        frame, loop = a(ast.Name, target.value).id, code.parent(first)
        is_looped = isinstance(loop, ast.For) and variable(loop.target) == variable(target.slice)
        need(not is_looped or (a(ast.For, loop).body == moved and not a(ast.For, loop).orelse))
        outer = [a(ast.For, loop)] if is_looped else moved
        self._keys, self._frames = self._names_in(target.slice), {frame}
        reads = reads_in(moved, [frame])
        need(all(self._is_own(read, target) for read in reads))
        learned = {name for each in moved[:-1] for name in changed_by(each)}
        learned |= {
            variable(receiver(n))
            for s in moved
            for n in ast.walk(s)
            if n in self.steps and method(n).startswith("fit")
        }
        for each in self.onward(outer[0], self._split):
            if isinstance(each, Handover):
                need(len(each.values) == len(each.names) and all(map(variable, each.values[:1])))
                self.names.update(zip(map(variable, each.values), each.names, strict=True))
                self._frames = {
                    n for v, n in zip(each.values, each.names, strict=True) if self._is_frame(v)
                }
            elif each not in outer:
                need(not variables(each) & learned)
                self._pass(each)
        training, held_out = self._outputs()
        statement = code.statement(self._split)
        header = [a(ast.For, loop).target, a(ast.For, loop).iter] if is_looped else []
        lines = self.bring([*header, *moved], [*reads, target.value], statement)
        body = self._for_sides(moved, reads, target, training, held_out)
        if is_looped:
            lines.append(f"for {self.text(header[0], {})} in {self.text(header[1], {})}:")
            indent = code.cell(first).lines[first.lineno - 1][
                outer[0].col_offset : first.col_offset
            ]
            body = [indent + line for line in body]
        comments = [comment for each in outer for comment in self.patch.remove(each)]
        self.patch.after(statement, *comments, *lines, *body)

    def _updated(self, statement: ast.stmt) -> ast.expr | None:
        match statement:
            case ast.Assign([ast.Subscript() as target]):
                return target
            case ast.Expr(ast.Call() as call) if method(call) == "fillna":
                return (
                    receiver(call) if is_constant(argument(call, None, "inplace"), True) else None
                )
        return None

    def _names_in(self, key: ast.expr) -> set[str] | None:
        """None if the code does not spell them out."""
        loops = (each for each in self.code.loops(key) if isinstance(each, ast.For))
        loop = next((each for each in loops if variable(each.target) == variable(key) != ""), None)
        written = self.code.resolved(loop.iter if loop else key)
        items = written.elts if isinstance(written, ast.List | ast.Tuple) else [written]
        names = [getattr(self.code.resolved(item), "value", None) for item in items]
        return set(map(str, names)) if all(isinstance(name, str) for name in names) else None

    def _is_own(self, read: ast.expr, target: ast.Subscript) -> bool:
        outer = self.code.parent(read)
        if not isinstance(outer, ast.Subscript):
            return bool(self._keys) and {getattr(outer, "attr", "")} == self._keys
        is_same = ast.unparse(outer.slice) == ast.unparse(target.slice)
        return is_same or bool(self._keys and self._names_in(outer.slice) == self._keys)

    def _is_elsewhere(self, read: ast.expr) -> bool:
        """Whether it looks only at the frame's other columns, or at its names."""
        match self.code.parent(read):
            case ast.Attribute(attr="columns" | "shape" | "index" | "dtypes"):
                return True
            case ast.Attribute(attr="pop") as pop:
                key = a(ast.expr, argument(a(ast.Call, self.code.parent(pop)), 0, "item"))
            case ast.Subscript(slice=key):
                pass
            case ast.Attribute(attr=name) as outer:
                is_called = getattr(self.code.parent(outer), "func", None) is outer
                is_column = not is_called and name not in ("values", "loc", "iloc", "T")
                return bool(self._keys) and is_column and name not in (self._keys or ())
            case outer:
                return variable(getattr(outer, "func", None)) == "len"
        names = self._names_in(key)
        return bool(names and self._keys and names.isdisjoint(self._keys))

    def _is_frame(self, node: ast.expr) -> bool:
        """Whether it holds the columns as they are, in a frame."""
        if isinstance(node, ast.Subscript) and variable(node.value) in self._frames:
            is_list = isinstance(
                self.code.resolved(node.slice), ast.List | ast.ListComp | ast.BinOp
            )
            return bool(self._keys) and is_list and not self._is_elsewhere(node.value)
        if self.code.is_call(node, "pandas", "get_dummies"):
            return bool(self._keys) and any(map(self._is_frame, a(ast.Call, node).args[:1]))
        if method(node) in _KEEPS_VALUES:
            return bool(self._keys) and self._is_frame(receiver(node))
        return variable(node) in self._frames

    def _pass(self, statement: ast.stmt) -> None:
        """The update must give the same result after this statement as before it."""
        reads = [
            read for read in reads_in([statement], self._frames) if not self._is_elsewhere(read)
        ]
        if is_display(statement) or not (reads or changed_by(statement) & self._frames):
            return
        if isinstance(statement, ast.Expr) and self._is_frame(statement.value):
            return
        for read in reads:
            value = next(filter(self.code.target_of, self._around(read)), None)
            need(value and self._is_frame(value))
            self._frames.add(variable(self.code.target_of(a(ast.expr, value))))
        rebound = (
            n
            for n in ast.walk(statement)
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        )
        need(reads or self._frames.isdisjoint(node.id for node in rebound))
        need("" not in self._frames)

    def _around(self, node: ast.expr) -> Iterator[ast.expr]:
        return (each for each in self.code.ancestors(node) if isinstance(each, ast.expr))

    def _outputs(self) -> tuple[str, str]:
        code, step = self.code, step_of(self._finding)
        outputs = split_outputs(self._split, code)
        need(self._split.args and self._is_frame(self._split.args[0]))
        for model in self._finding.models:
            plain = {c.name for c in model.features.columns if step in c.steps and not c.one_hot}
            need((self._keys or set()) <= plain)
        sides = set(map(variable, outputs[0]))
        for name in self._frames - sides:  # from now on, it holds the columns as they were
            for read in code.reads(name, self._split):
                if code.order(read) > code.order(self._split) and not self._is_elsewhere(read):
                    need(is_display(code.statement(read)))
        return variable(outputs[0][0]), variable(outputs[0][1])

    def _for_sides(
        self, moved: list[ast.stmt], reads: list[ast.expr], target: ast.Subscript, *sides: str
    ) -> list[str]:
        *learning, update = moved
        training, held_out = (dict.fromkeys([*reads, target.value], side) for side in sides)
        lines = [self.text(each, training) for each in learning]
        value = a(ast.expr, getattr(update, "value", None))
        for call in (
            node for each in moved for node in ast.walk(each) if isinstance(node, ast.Call)
        ):
            is_made = self.code.is_call(call, "sklearn")
            need(is_made or call in self.steps or method(call) in _ROW_BY_ROW)
            if method(call) in ("fit", "fit_transform"):
                need(len(call.args) == 1 and not call.keywords)
                allow_unseen_values(receiver(call), self.patch, self.code)
        if isinstance(update, ast.Expr):
            filler = a(ast.expr, argument(a(ast.Call, value), 0, "value"))
            earlier, *values = self.for_both(filler, training, held_out)
            values = [
                f"{self.text(target, side)}.fillna({values[0]})" for side in (training, held_out)
            ]
        else:
            earlier, *values = self.for_both(value, training, held_out)
        targets = (self.text(target, side) for side in (training, held_out))
        return [*lines, *earlier, *map("{} = {}".format, targets, values)]
