"""Fixes that keep a column from the model, where the features are chosen if that can be done."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress

from leakcheck.core.edits import Fix
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, listed
from leakcheck.facts.records import Column, Model, Score, UnscoredRows
from leakcheck.fixes.column_uses import keep_running
from leakcheck.fixes.data_paths import CROSS_VALIDATION, DataPaths, Downstream
from leakcheck.fixes.patches import Patch
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import (
    NoFix,
    argument,
    is_bound,
    is_constant,
    method,
    need,
    receiver,
    required,
    variable,
)

_MOST_LISTS = 3


def drop(finding: Finding, code: SourceTrees) -> Iterator[Fix]:
    """The columns themselves; and if that is not enough, what is computed from them too."""
    named, paths = set(finding.columns), DataPaths(finding, code)
    columns = [column for model in finding.models for column in model.features.columns]
    own = [column for column in columns if {column.name, column.origin} & named]
    derived = [column for column in columns if column in own or column.inputs & named]
    for culprits in [own, derived] if derived != own else [own]:
        need(all(column.name for column in culprits))
        names = list(dict.fromkeys(c.name for c in culprits if c.name)) or list(finding.columns)
        need(names)
        for way in (_where_chosen, _from_a_list, _before_encoding, _where_passed, _where_read):
            with suppress(NoFix):
                for dropping in way(finding, culprits, _Dropping(names, paths)):
                    with suppress(NoFix):
                        keep_running(finding, names, dropping.starts, dropping.patch, paths)
                        yield dropping.patch.titled(f"Drop {listed(names)} from the features")


class _Dropping:
    """One proposal. `starts` are the expressions that no longer give the columns."""

    def __init__(self, names: list[str], paths: DataPaths) -> None:
        self.names, self.paths, self.code = names, paths, paths.code
        self.patch = Patch(paths.code)
        self.starts: list[ast.expr] = []

    def _items(self, near: ast.AST) -> list[str]:
        return [self.patch.quoted(name, near) for name in self.names]

    def from_frame(self, frame: ast.expr) -> None:
        items = self._items(frame)
        names = f"[{', '.join(items)}]" if items[1:] else items[0]
        self.patch.append(frame, f".drop(columns={names})")
        self.starts.append(frame)

    def lists_of(self, key: ast.expr) -> Iterator[ast.List | ast.Tuple]:
        """The written lists that hold one of the names, and that a selection is made of."""
        match self.code.resolved(key):
            case ast.BinOp(left, ast.Add(), right):
                yield from (*self.lists_of(left), *self.lists_of(right))
            case ast.List(items) | ast.Tuple(items) as whole:
                if any(is_constant(item, *self.names) for item in items):
                    yield whole
                for item in items:
                    if isinstance(item, ast.Starred):
                        yield from self.lists_of(item.value)

    def from_list(self, whole: ast.List | ast.Tuple, *, are_indicators: bool = False) -> None:
        """What is selected only to become indicators has no column that the code could name."""
        self.patch.unlist(whole, [item for item in whole.elts if is_constant(item, *self.names)])
        for use in self.code.appearances(whole):
            selection = self.code.parent(use)
            while isinstance(selection, ast.BinOp | ast.Tuple | ast.keyword):
                selection = self.code.parent(selection)
            is_encoded = self.code.is_call(self.code.parent(selection), "pandas", "get_dummies")
            if isinstance(selection, ast.Subscript | ast.Call):
                if not (is_encoded and are_indicators):
                    self.starts.append(selection)

    def at_choice(self, node: ast.expr, chosen: Sequence[ast.expr]) -> None:
        """`chosen` are all the places that are edited: a list that they share is edited once."""
        if method(node) == "drop":
            self._with_others(required(ast.Call, node), chosen)
        elif isinstance(node, ast.Subscript):
            self._from_selection(node, chosen)
        elif method(node) == "to_numpy" or getattr(node, "attr", "") == "values":
            self.from_frame(receiver(node) if method(node) else required(ast.Attribute, node).value)
        else:
            need(self.code.is_call(node, "numpy", "array", "asarray"))
            self.from_frame(required(ast.expr, argument(required(ast.Call, node), 0)))

    def _is_only_for(self, value: ast.expr, chosen: Sequence[ast.expr]) -> bool:
        uses = self.code.appearances(value)
        if name := variable(value).rpartition(".")[2]:  # its value is not known
            nodes = (n for each in self.paths.modules for n in self.code.within(each, ast.expr))
            uses = [n for n in nodes if variable(n).rpartition(".")[2] == name and not is_bound(n)]
            uses = [use for use in uses if not self.paths.function(self.code.parent(use))]
        return all(set(self.code.ancestors(use)) & set(chosen) for use in uses)

    def _with_others(self, call: ast.Call, chosen: Sequence[ast.expr]) -> None:
        dropped = required(ast.expr, argument(call, 0, "columns", "labels"))
        written = self.code.resolved(dropped)
        if isinstance(written, ast.List) and written.elts and self._is_only_for(written, chosen):
            for item in self._items(written):
                self.patch.add_item(written.elts[-1], item)
        elif isinstance(written, ast.Constant):
            self.patch.replace(
                dropped, f"[{', '.join([self.code.text(dropped), *self._items(call)])}]"
            )
        else:
            need(not argument(call, None, "inplace") and self.paths.container(call) == "pandas")
            self.from_frame(call)
        self.starts.append(call)

    def _from_selection(self, node: ast.Subscript, chosen: Sequence[ast.expr]) -> None:
        is_located = getattr(node.value, "attr", "") in ("loc", "iloc")
        key = required(ast.Tuple, node.slice).elts[-1] if is_located else node.slice
        need(not isinstance(key, ast.Tuple))  # an array has no names
        if lists := list(self.lists_of(key)):
            for whole in lists:
                self.from_list(whole)
            self.starts.append(node)
            return
        match self.code.resolved(key):
            case ast.ListComp(ast.Name(item), [ast.comprehension(ifs=[test])]) as names:
                self._also_excluding(item, test)
                self.starts += [node, *map(self._user_of, self.code.appearances(names))]
            case names:
                # Whatever else uses the list of names would no longer fit the table.
                need(not variable(key) or self._is_only_for(names, chosen))
                need(is_located or self.paths.container(node) == "pandas")
                self.from_frame(node)

    def _user_of(self, use: ast.expr) -> ast.expr:
        return outer if isinstance(outer := self.code.parent(use), ast.Subscript) else use

    def _also_excluding(self, item: str, test: ast.expr) -> None:
        items, text = self._items(test), self.code.text
        match test:
            case ast.Compare(ast.Name(name), [ast.NotEq()], [other]) | ast.Compare(
                ast.Name(name), [ast.NotIn()], [ast.Tuple([other])]
            ) if name == item:
                self.patch.replace(test, f"{item} not in ({', '.join([text(other), *items])})")
            case ast.Compare(
                ast.Name(name), [ast.NotIn()], [ast.List([*_, last]) | ast.Tuple([*_, last])]
            ) if name == item:
                for each in items:
                    self.patch.add_item(last, each)
            case _:
                need(isinstance(test, ast.Compare | ast.Call))
                self.patch.replace(
                    test, " and ".join([text(test), *(f"{item} != {i}" for i in items)])
                )

    def before_any_encoding(self, culprits: list[Column]) -> Iterator[_Dropping]:
        """Once a column has become indicators, it cannot be dropped by its name."""
        stream = Downstream(self.starts, self.paths)
        for call in _encodings(culprits, self.code):
            need(stream.holds(call.args[0]) and stream.may_follow(call))
        yield self


def _inputs(finding: Finding) -> Iterator[Model | Score | UnscoredRows]:
    """Every table that its models are given."""
    for model in finding.models:
        yield model
        yield from model.scores
        yield from model.unscored


def _encodings(culprits: list[Column], code: SourceTrees) -> list[ast.Call]:
    steps = (step for column in culprits if column.one_hot for step in column.steps)
    places = (step.place for step in steps if step.call.short_name == "get_dummies")
    calls = [code.at(place, ast.Call) for place in dict.fromkeys(places)]
    need(all(call.args for call in calls))
    return calls


def _where_chosen(finding: Finding, culprits: list[Column], made: _Dropping) -> Iterator[_Dropping]:
    places = dict.fromkeys(each.features.picked_at for each in _inputs(finding))
    chosen = [made.code.at(place, ast.expr) for place in places if place]
    for node in chosen:
        made.at_choice(node, chosen)
    yield from made.before_any_encoding(culprits)


def _from_a_list(finding: Finding, culprits: list[Column], made: _Dropping) -> Iterator[_Dropping]:
    """A list that selects them earlier on, or in a library whose selections are calls."""
    code = made.code
    written = (each for module in made.paths.modules for each in code.within(module, ast.List))
    lists = dict.fromkeys(whole for each in written for whole in made.lists_of(each))
    for whole in list(lists)[:_MOST_LISTS]:
        with suppress(NoFix):
            other = _Dropping(made.names, made.paths)
            other.from_list(whole, are_indicators=any(column.one_hot for column in culprits))
            yield other


def _before_encoding(_: Finding, culprits: list[Column], made: _Dropping) -> Iterator[_Dropping]:
    frames = [call.args[0] for call in _encodings(culprits, made.code)]
    for frame in frames:
        if method(frame) == "drop":
            made.at_choice(frame, frames)
        else:
            made.from_frame(frame)
    yield made


def _where_passed(finding: Finding, culprits: list[Column], made: _Dropping) -> Iterator[_Dropping]:
    """Where a whole frame goes into a split, beside its labels."""
    found = (algebra.division(m.rows, score.rows) for m in finding.models for score in m.held_out)
    for place in dict.fromkeys(division.place for division in found if division):
        call = made.code.at(place, ast.Call)
        position = int(made.code.is_call(call, "sklearn", *CROSS_VALIDATION))
        need(position or made.code.is_call(call, "sklearn", "train_test_split"))
        need(len(call.args) > position + 1)
        need(made.paths.container(call.args[position]) == "pandas")
        made.from_frame(call.args[position])
    yield from made.before_any_encoding(culprits)


def _where_read(finding: Finding, culprits: list[Column], made: _Dropping) -> Iterator[_Dropping]:
    need(all(column.name == column.origin for column in culprits))
    for place in dict.fromkeys(
        source.place for each in _inputs(finding) for source in each.rows.sources
    ):
        call = made.code.at(place, ast.Call)
        need(made.code.is_call(call, "pandas") and not argument(call, None, "chunksize"))
        made.from_frame(call)
    yield made
