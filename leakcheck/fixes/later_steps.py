"""Fixes that move a step on a whole table, or a resampling, after the split or into a pipeline."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from leakcheck.core.edits import Fix
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Step
from leakcheck.facts.rows import Resample
from leakcheck.fixes.refits import allow_unseen_values
from leakcheck.fixes.relocation import reads_in
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.step_chains import SAMPLING, Chain, ChainLink
from leakcheck.fixes.syntax_forms import NoFix, argument, method, need, receiver, required, variable

_FITS = ("fit", "fit_transform", *SAMPLING)


class _Sides(NamedTuple):
    """A split, as the code after it sees it."""

    statement: ast.stmt  # by its end the variables are bound
    training: dict[str, str]  # by the text of what is split
    held_out: str


def move(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    cause = finding.cause
    # statsmodels matches features to labels by their index, which a moved step may renumber.
    if not isinstance(cause, Step | Resample) or any(model.statistical for model in finding.models):
        return
    title = cause.title if isinstance(cause, Step) else f"`{cause.call.short_name}`"
    # A helper that only resamples can move as a whole.
    for place in (cause.place, *(reversed(cause.via) if isinstance(cause, Resample) else ())):
        with suppress(NoFix):
            chain = Chain(finding, code, code.at(place, ast.Call))
            given = {cut: chain.tables_given(cut) for cut in chain.cuts}
            comments = chain.take_out()
            for cut, tables in given.items():
                if cut in chain.folded:
                    lines = _in_pipeline(chain, required(ast.Call, cut), tables)
                    chain.patch.before(code.statement(cut), *comments, *lines)
                else:
                    sides = (_sides if chain.paths.splits(cut) else _slices)(chain, cut, tables)
                    chain.put_after(sides.statement, *comments, *_for_sides(chain, sides))
                comments = []
            where = "into a pipeline" if chain.folded == chain.cuts else "after the split"
            yield chain.patch.titled(f"Move {title} {where}")


def _sides(chain: Chain, cut: ast.expr, tables: list[ast.expr]) -> _Sides:
    call = required(ast.Call, cut)
    outputs = chain.sides_of(call)
    for table in tables:
        chain.patch.replace(table, chain.raw_for(table))
    sides = {chain.code.text(given): pair for given, pair in zip(call.args, outputs, strict=False)}
    need(set(chain.current) <= set(sides))
    # Whatever else is split would no longer have the training side's rows.
    need(len(sides) == len(chain.current) or not any(link.samples for link in chain.links))
    training = {text: pair[0] for text, pair in sides.items()}
    return _Sides(chain.code.statement(call), training, sides[chain.current[0]][1])


def _slices(chain: Chain, _: ast.expr, tables: list[ast.expr]) -> _Sides:
    code, targets = chain.code, []
    container = chain.paths.container(chain.links[0].tables[0])
    for table in tables:
        if part := chain.slice_of(table):
            columns = part.slice.elts[1:] if isinstance(part.slice, ast.Tuple) else []
            need(container and all(ast.unparse(each) == ":" for each in columns))
            chain.patch.replace(part.value, chain.raw[0] + ".iloc" * (container == "pandas"))
            targets.append(required(ast.expr, code.target_of(part)))
        else:
            chain.patch.replace(table, chain.raw[0])
    need(len(targets) == 2 and all(map(variable, targets)))
    (first, last), (training, held_out) = map(code.statement, targets), map(variable, targets)
    rest = code.rest(first)
    need(last in rest and not reads_in(rest[1 : rest.index(last) + 1], [training]))
    return _Sides(last, {chain.current[0]: training}, held_out)


def _labels(chain: Chain, link: ChainLink) -> list[ast.expr]:
    """What a step is given besides the features."""
    if link.samples:
        return link.tables[1:]
    fits = (call for call in chain.code.within(link.node, ast.Call) if method(call) in _FITS)
    return [each for call in fits for each in (*call.args[1:], *(k.value for k in call.keywords))]


def _for_sides(chain: Chain, sides: _Sides) -> list[str]:
    code, training, held_out = chain.code, sides.training[chain.current[0]], sides.held_out

    def on_training_side(node: ast.expr) -> str | None:
        return sides.training.get(chain.name_there(node) or code.text(node))

    data = [part for link in chain.links for part in (*link.tables, *_labels(chain, link))]
    lines = chain.bring([link.node for link in chain.links], data, sides.statement)
    for link in chain.links:
        first, second = dict.fromkeys(link.tables, training), dict.fromkeys(link.tables, held_out)
        for node in _labels(chain, link):
            name = sides.training[chain.current[1]] if chain.current[1:] else on_training_side(node)
            need(name)
            first[node] = name or ""
        if link.prints:
            first = {node: on_training_side(node) or training for node in link.tables}
        if link.samples:
            lines.append(f"{', '.join(first.values())} = {chain.text(link.node, first)}")
        elif isinstance(link.node, ast.stmt):
            lines.append(chain.text(link.node, first))
        else:
            for node in code.within(link.node, ast.Attribute):
                if node.attr == "index":  # only the first step's table still has its own
                    need(
                        link is chain.links[0] and variable(node.value) == variable(link.tables[0])
                    )
                    first[node.value], second[node.value] = training, held_out
            earlier, *values = chain.for_both(link.node, first, second)
            if not isinstance(code.statement(link.node), ast.Expr) or method(link.node) != "fillna":
                values = [f"{training} = {values[0]}", f"{held_out} = {values[1]}"]
            lines += [*earlier, *values]
    return lines


def _in_pipeline(chain: Chain, call: ast.Call, tables: list[ast.expr]) -> list[str]:
    code, patch, steps = chain.code, chain.patch, []
    need(not argument(call, None, "params", "fit_params", "return_estimator"))
    for link in chain.links:
        node = getattr(link.node, "value", None) if isinstance(link.node, ast.stmt) else link.node
        if link is chain.links[-1] and code.is_call(node, "pandas", "DataFrame"):
            node = required(ast.Call, node).args[0]
        if method(node) in _FITS:
            need(required(ast.Call, node).args[0] in link.tables)
            steps.append(receiver(required(ast.Call, node)))
            allow_unseen_values(steps[-1], patch, code)
        else:
            need(node in link.tables or (method(node) == "transform" and steps))
    package = "imblearn" if any(link.samples for link in chain.links) else "sklearn"
    make = patch.imported(f"{package}.pipeline", "make_pipeline", call)
    model = required(ast.expr, argument(call, 0, "estimator"))
    is_pipeline = isinstance(model, ast.Call) and variable(model.func) == make
    rest = required(ast.Call, model).args if is_pipeline else [model]
    patch.replace(model, f"{make}({', '.join(chain.text(each, {}) for each in (*steps, *rest))})")
    for table in tables:
        patch.replace(table, chain.raw_for(table))
    return chain.bring(steps, (), code.statement(call))
