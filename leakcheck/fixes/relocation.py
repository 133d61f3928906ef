"""What it takes to run a statement later, once for each side of a split."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Step, StepKind
from leakcheck.fixes.data_paths import FITTING, PREDICTING, DataPaths
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.refits import allow_unseen_values, object_name
from leakcheck.fixes.source_trees import (
    NoFix,
    SourceTrees,
    Written,
    a,
    changed_by,
    method,
    need,
    receiver,
    variable,
)


class Handover(NamedTuple):
    """A helper returns, and its one caller names what it gets."""

    statement: ast.Return
    values: list[ast.expr]
    names: list[str]


def cuts_of(finding: Finding, code: SourceTrees) -> list[ast.expr]:
    """The calls or slices that hold rows out from the finding's models, in order."""
    found = (
        algebra.division(model.rows, trial.rows)
        for model in finding.models
        for trial in holdout.trials(model)
    )
    places = dict.fromkeys(division.place for division in found if division)
    need(places)
    return sorted((code.at(place, ast.expr) for place in places), key=code.order)


def is_display(statement: ast.stmt) -> bool:
    """It changes nothing, and gives nothing to a model or a file."""
    saving = ("to_csv", "to_parquet", "to_pickle", "save", "dump", "append", "score")
    is_used = any(method(node) in (*FITTING, *PREDICTING, *saving) for node in ast.walk(statement))
    return isinstance(statement, ast.Expr) and not is_used and not changed_by(statement)


class Relocation:
    def __init__(self, finding: Finding, code: SourceTrees) -> None:
        self.code, self.patch, self.paths = code, Patch(code), DataPaths(finding, code)
        self.names: dict[str, str] = {}  # what the caller calls a helper's variables
        self.steps: dict[ast.AST, Step] = {}
        for step in (step for model in finding.models for step in model.features.steps):
            if step.kind is not StepKind.STATELESS and step.place.line:
                try:
                    self.steps[code.at(step.place, ast.Call)] = step
                except NoFix:
                    continue

    def onward(self, first: ast.stmt, last: ast.AST) -> Iterator[ast.stmt | Handover]:
        """The statements from the first up to the one that holds `last`, out of a helper too."""
        code, ends = self.code, set(self.code.ancestors(last))
        block = code.block(first)
        for statement in block[block.index(first) :]:
            if statement in ends:
                return
            if not isinstance(statement, ast.Return):
                yield statement
                continue
            helper = a(ast.FunctionDef, code.parent(statement))
            taking = a(ast.Assign, code.parent(self.paths.sole_caller(helper)))
            need(code.path(taking) == code.path(helper) and not self.names)
            values, targets = (
                _parts(a(ast.expr, each)) for each in (statement.value, *taking.targets[:1])
            )
            names = list(map(variable, targets))
            need(all(names) and len(code.within(helper, ast.Return)) == 1)
            yield Handover(statement, values, names)
            outer = code.block(taking)
            need(outer[-1] is not taking)
            yield from self.onward(outer[outer.index(taking) + 1], last)
            return
        raise NoFix

    def bring(self, moved: Sequence[Written], own: Collection[ast.AST], to: ast.stmt) -> list[str]:
        """Lines that give the moved code its other variables there. `own` are its data's nodes."""
        code, lines = self.code, []
        statements = {code.statement(each) for each in moved}
        inside = {node for each in moved for node in ast.walk(each)}
        data = {inner for node in own for inner in ast.walk(node)}
        free = {
            node.id: node
            for each in moved
            for node in ast.walk(each)
            if isinstance(node, ast.Name) and node not in data
        }
        for name, node in free.items():
            uses = code.uses(name, node)
            if code.scope(node) is code.scope(to) or uses == code.uses(name, to):
                need(code.is_untouched([name], node, to, but=statements))
            elif name not in self.names:
                need(not code.uses(name, to))
                if outside := [use for use in uses if use not in inside]:
                    making = a(ast.Assign, code.parent(outside[0]))
                    need(len(outside) == 1 and making.targets == outside)
                    lines += self.bring([making.value], (), to)
                    lines += [*self.patch.remove(making), self.text(making, {})]
        return lines

    def text(self, node: Written, swaps: Mapping[ast.expr, str]) -> str:
        taken = {inner for part in swaps for inner in ast.walk(part)}
        names = (
            each for each in ast.walk(node) if isinstance(each, ast.Name) and each not in taken
        )
        renamed = {each: self.names[each.id] for each in names if each.id in self.names}
        return self.patch.rendered(node, {**renamed, **swaps})

    def for_both(
        self, value: ast.expr, training: Mapping[ast.expr, str], held_out: Mapping[ast.expr, str]
    ) -> tuple[list[str], str, str]:
        """Lines that come first, then an expression as it is for the two sides.

        The first learns what the code learned from all of the rows, and the second applies that.
        """
        lines: list[str] = []
        first, second = dict(training), dict(held_out)
        learning = [node for node in ast.walk(value) if self._learns(node)]
        for call in (a(ast.Call, node) for node in reversed(learning)):
            step = self.steps.get(call)
            if method(call) == "fit_transform":
                allow_unseen_values(receiver(call), self.patch, self.code)
                name = self.text(receiver(call), first)
                if not variable(receiver(call)):
                    made, name = name, self.patch.fresh(object_name(step) if step else "step", call)
                    lines.append(f"{name} = {made}")
                    first = {**_without(first, receiver(call)), receiver(call): name}
                rows = self.text(a(ast.expr, next(iter(call.args), None)), second)
                second = {**_without(second, call), call: f"{name}.transform({rows})"}
            else:
                need(step and step.kind is StepKind.STATISTIC and not step.within)
                keys = (n.value for n in ast.walk(call) if isinstance(n, ast.Constant))
                subject = next((key for key in keys if isinstance(key, str)), "train")
                assert step
                name = self.patch.fresh(f"{subject}_{step.call.short_name}".lower(), call)
                lines.append(f"{name} = {self.text(call, first)}")
                first, second = ({**_without(side, call), call: name} for side in (first, second))
        return lines, self.text(value, first), self.text(value, second)

    def _learns(self, node: ast.AST) -> bool:
        return node in self.steps or method(node) == "fit_transform"


def _without(swaps: Mapping[ast.expr, str], node: ast.AST) -> dict[ast.expr, str]:
    inside = set(ast.walk(node))
    return {part: text for part, text in swaps.items() if part not in inside}


def _parts(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def reads_in(nodes: Iterable[ast.AST], names: Collection[str]) -> list[ast.expr]:
    inner = (each for node in nodes for each in ast.walk(node))
    found = (each for each in inner if isinstance(each, ast.Name | ast.Attribute))
    return [each for each in found if variable(each) in names and isinstance(each.ctx, ast.Load)]
