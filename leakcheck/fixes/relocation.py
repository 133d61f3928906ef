"""What it takes to run a statement later, once for each side of a split."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Step, StepKind
from leakcheck.fixes.data_paths import FITTING, PREDICTING, DataPaths, parameters
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.refits import allow_unseen_values, object_name
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    NoFix,
    Written,
    changed_by,
    method,
    need,
    parts_of,
    receiver,
    required,
    variable,
)

Swaps = Mapping[ast.expr, str]  # texts that take the place of nodes
_USING = (*FITTING, *PREDICTING, *"score to_csv to_parquet to_pickle save dump append".split())


class Handover(NamedTuple):
    """Values pass from one scope to another: out of a helper, or into one."""

    values: list[ast.expr]
    names: list[str]  # what the other scope calls them
    arrival: ast.stmt  # a statement of that scope


def is_display(statement: ast.stmt) -> bool:
    """It changes nothing, and gives nothing to a model or a file."""
    is_used = any(method(node) in _USING for node in ast.walk(statement))
    return isinstance(statement, ast.Expr) and not is_used and not changed_by(statement)


class Relocation:
    def __init__(self, finding: Finding, code: SourceTrees) -> None:
        self.code, self.patch, self.paths = code, Patch(code), DataPaths(finding, code)
        # What the scope of the split calls the variables of others.
        self._names: dict[tuple[ast.AST, str], str] = {}
        self._returned: list[str] = []
        self.steps: dict[ast.AST, Step] = {}
        for step in (step for model in finding.models for step in model.features.steps):
            if step.kind is not StepKind.STATELESS and step.place.line:
                with suppress(NoFix):
                    self.steps[code.at(step.place, ast.Call)] = step
        trials = ((model, trial) for model in finding.models for trial in holdout.trials(model))
        divisions = filter(None, (algebra.division(m.rows, trial.rows) for m, trial in trials))
        found = (code.at(place, ast.expr) for place in {each.place: 0 for each in divisions})
        # The calls or slices that hold rows out from the finding's models.
        self.cuts = sorted(map(self.paths.outermost_split, found), key=code.order)
        need(self.cuts)

    def onward(self, block: list[ast.stmt]) -> Iterator[ast.stmt | Handover]:
        """These statements and those that follow, up to the first cut, through helpers too."""
        code, ends = self.code, set(self.code.ancestors(self.cuts[0]))
        for statement in block:
            calls = [c for c in code.within(statement, ast.Call) if self.paths.function(c) in ends]
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                continue
            if statement in ends:
                return
            if calls:
                helper = required(ast.FunctionDef, self.paths.function(calls[0]))
                call = self.paths.sole_caller(helper)
                values = [*call.args, *(keyword.value for keyword in call.keywords)]
                names = [
                    *parameters(helper)[: len(call.args)],
                    *(k.arg or "" for k in call.keywords),
                ]
                rest = helper.body
            elif isinstance(statement, ast.Return):
                helper = required(ast.FunctionDef, code.parent(statement))
                need(len(code.within(helper, ast.Return)) == 1)
                taking = required(ast.Assign, code.parent(self.paths.sole_caller(helper)))
                values = parts_of(required(ast.expr, statement.value))
                names, rest = (
                    list(map(variable, parts_of(taking.targets[0]))),
                    code.rest(taking)[1:],
                )
            else:
                yield statement
                continue
            need(rest and all(names) and code.path(rest[0]) == code.path(statement))
            yield Handover(values, names, rest[0])
            yield from self.onward(rest)
            return
        raise NoFix

    def sides_of(self, split: ast.Call) -> list[tuple[str, str]]:
        """The training and the held-out variable of each table. What is returned gets some."""
        if not isinstance(self.code.parent(split), ast.Return):
            return [(variable(a), variable(b)) for a, b in self.paths.split_outputs(split)]
        stems = ["X", "y"][: self.paths.splits(split)]
        need(len(stems) == len(split.args))
        self._returned = [
            self.patch.fresh(f"{stem}_{side}", split, is_local=True)
            for stem in stems
            for side in ("train", "test")
        ]
        return list(zip(self._returned[::2], self._returned[1::2], strict=True))

    def put_after(self, statement: ast.stmt, *lines: str) -> None:
        if isinstance(statement, ast.Return):
            self.patch.assign_returned(statement, names := ", ".join(self._returned))
            lines = (*lines, f"return {names}")
        self.patch.after(statement, *lines)

    def rename(self, passed: Mapping[str, str], handover: Handover) -> None:
        """Note which of a scope's variables the next one has, and under which names."""
        known = self._names.items()
        self._names = {key: passed[name] for key, name in known if name in passed}
        scope = self.code.scope(handover.values[0])
        self._names |= {(scope, name): new for name, new in passed.items()}

    def name_there(self, node: ast.expr) -> str | None:
        return self._names.get((self.code.scope(node), variable(node)))

    def bring(self, moved: Sequence[Written], data: Iterable[ast.AST], to: ast.stmt) -> list[str]:
        """Lines that give the moved code its variables there, but for those within `data`."""
        code, lines = self.code, []
        statements = {code.statement(each) for each in moved}
        inside = {node for each in moved for node in ast.walk(each)}
        apart = {inner for node in data for inner in ast.walk(node)}
        names = (node for each in moved for node in code.within(each, ast.Name))
        for node in {node.id: node for node in names if node not in apart}.values():
            uses = code.uses(node.id, node)
            if uses == code.uses(node.id, to):
                is_near = code.scope(node) is code.scope(to)
                need(not is_near or code.is_untouched([node.id], node, to, but=statements))
            elif not self.name_there(node) and node.id != "self":
                need(not code.uses(node.id, to))
                if outside := [use for use in uses if use not in inside]:
                    making = required(ast.Assign, code.parent(outside[0]))
                    need(making.targets == outside)
                    lines += self.bring([making.value], (), to)
                    lines += [*self.patch.remove(making), self.text(making, {})]
                else:  # a parameter cannot be brought
                    need(any(node.id in changed_by(each) for each in moved))
            elif node.id == "self":
                need(code.parent(code.scope(node)) is code.parent(code.scope(to)))
        return lines

    def text(self, node: Written, swaps: Swaps) -> str:
        taken = {inner for part in swaps for inner in ast.walk(part)}
        names = (each for each in self.code.within(node, ast.Name) if each not in taken)
        renamed: Swaps = {each: name for each in names if (name := self.name_there(each))}
        return self.patch.rendered(node, {**renamed, **swaps})

    def for_both(self, value: ast.expr, first: Swaps, second: Swaps) -> tuple[list[str], str, str]:
        """Lines that come first, then an expression as it is for the two sides.

        The first learns what the code learned from all of the rows, and the second applies that.
        """
        lines: list[str] = []
        for call in reversed(self.code.within(value, ast.Call)):
            step = self.steps.get(call)
            if method(call) == "fit_transform":
                allow_unseen_values(made := receiver(call), self.patch, self.code)
                name = self.text(made, first)
                if not variable(made):
                    name = self.patch.fresh(object_name(step) if step else "step", call)
                    lines.append(f"{name} = {self.text(made, first)}")
                    first = _with(first, made, name)
                rows = self.text(required(ast.expr, next(iter(call.args), None)), second)
                second = _with(second, call, f"{name}.transform({rows})")
            elif step:
                need(step.kind is StepKind.STATISTIC and not step.within)
                keys = (node.value for node in self.code.within(call, ast.Constant))
                subject = next((key for key in keys if isinstance(key, str)), "train")
                name = self.patch.fresh(f"{subject}_{step.call.short_name}".lower(), call)
                lines.append(f"{name} = {self.text(call, first)}")
                first, second = _with(first, call, name), _with(second, call, name)
        return lines, self.text(value, first), self.text(value, second)


def _with(swaps: Swaps, node: ast.expr, text: str) -> Swaps:
    inside = set(ast.walk(node))
    return {**{part: old for part, old in swaps.items() if part not in inside}, node: text}


def reads_in(nodes: Iterable[ast.AST], names: Collection[str]) -> list[ast.expr]:
    inner = (each for node in nodes for each in ast.walk(node))
    found = (each for each in inner if isinstance(each, ast.Name | ast.Attribute))
    return [each for each in found if variable(each) in names and isinstance(each.ctx, ast.Load)]
