"""Python's operators on abstract values."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.facts.rows import Where
from leakcheck.facts.terms import COMPARISONS, OPERATORS
from leakcheck.flow.operations import (
    arithmetic,
    batch_values,
    dtypes,
    learning,
    model_outputs,
    recording,
    special_classes,
    statistics,
)
from leakcheck.flow.operations.coercion import cursor_in, known_table
from leakcheck.flow.operations.listed_files import spelt
from leakcheck.flow.operations.quotes import is_text, note_comparison, quoting
from leakcheck.flow.operations.row_filters import copied, stack_rows, without_rows
from leakcheck.flow.operations.written_dates import plus_span
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.budget import MAX_ITEMS
from leakcheck.flow.state.conditions import MAX_ATOMS, Atom, Either, Test, choice, negation, where
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.paths import PATHS, settled
from leakcheck.flow.state.strings import HOLE, FilePath, Loose, Perhaps
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    Bundle,
    Class,
    Deferred,
    DType,
    Function,
    Instance,
    Library,
    Map,
    Module,
    Seq,
    Unknown,
    Value,
    amount_of,
    blend,
    is_certain,
    is_number,
    text_of,
)

MAX_NUMBER = 1e30
_FOLDS = OPERATORS | COMPARISONS
_PLACEHOLDER = re.compile(r"%[-+ #0-9.]*[sdifr]")


def truth(value: Value) -> bool | None:
    """None when it could be either."""
    if isinstance(value, CONSTANTS):
        return bool(value)
    if isinstance(value, Seq | Map):
        return None if value.open else bool(value.items)
    if isinstance(value, Unknown | Table | Amount | Library | Either):
        return None
    return True


def condition(value: Value) -> Test | bool:
    """The test of whether it is true. Asked twice of one value, it is the same test."""
    return where(getattr(value, "paths", None) or value, _condition)


def _condition(value: Value) -> Test | bool:
    if isinstance(value, Unknown):
        return Atom(value.born, value) if value.test is None else value.test
    if isinstance(value, Library):
        return Atom(0, value)
    holds = value is not MISSING and truth(value)
    if holds is None:
        return Atom(value.born, value) if isinstance(value, Table) else Atom(HEAP.stamp(), None)
    return holds


def as_value(test: Test | bool, *causes: Value) -> Value:
    if isinstance(test, bool):
        return test
    result = blend(*causes)
    result.test = test
    return result


def _subject_of(option: Value) -> Unknown:
    """What the conditions on an option are about."""
    subject: Unknown = vars(option).setdefault("subject", Unknown())
    subject.born = 0
    return subject


def asked_of(option: Loose, question: Hashable, answer: Value) -> Value:
    """An option gives one answer to one question, so that branches on it stay in step."""
    known = _subject_of(option).member(question)
    if isinstance(answer, Loose):
        vars(answer)["subject"] = known
        return answer
    return as_value(Atom(0, known))


def _equality(left: Value, right: Value) -> Test | bool | None:
    """The test that something unknown equals a constant."""
    subject, constant = (right, left) if is_certain(left) else (left, right)
    if isinstance(subject, Loose) or "subject" in getattr(subject, "__dict__", ()):
        subject = _subject_of(subject)
    if not is_certain(constant) or not isinstance(subject, Unknown | Library):
        return None
    if isinstance(subject, Unknown) and subject.test is not None and isinstance(constant, bool):
        return subject.test if constant else negation(subject.test)
    return Atom(getattr(subject, "born", 0), subject, constant)


def _membership(container: Value, item: Value) -> Test | bool | None:
    if not isinstance(container, Seq | Map) or container.open or len(container.items) > MAX_ATOMS:
        return None
    test: Test | bool = False
    for member in container.items:
        if (equal := _equality(item, member)) is None:
            return None
        test = choice(equal, True, test)
    return test


def _undecided(test: Test | bool | None, wanted: bool, *causes: Value) -> Value:
    return blend(*causes) if test is None else as_value(test if wanted else negation(test), *causes)


def concatenated(*parts: str) -> Value:
    text = "".join(parts)
    if len(text) > MAX_ITEMS:
        return Unknown()
    return text if all(is_certain(part) for part in parts) else Loose(text)


def joined_path(*parts: Value) -> str:
    path = ""
    for part in map(text_of, parts):
        absolute = part.startswith("/") or part[1:3] in (":/", ":\\")
        path = part if absolute or not path else f"{path.rstrip('/')}/{part}"
    return path[:MAX_ITEMS]


@recording.of_operator
def binary(op: str, left: Value, right: Value, site: Site) -> Value:
    left, right = settled(left), settled(right)
    result = _operated(op, left, right, site)
    if op in ("+", "/") and type(result) is Table:
        result = spelt(result, site, left, right)
    if op in ("+", "%") and (is_text(left) or is_text(right)):
        return quoting(result, site, left, right)
    if type(result) is Unknown and result.scores:
        for table, factor in ((left, right), (right, left)):
            if isinstance(table, Unknown) and is_number(factor):
                result.records, result.is_record = table.records, table.is_record
        return batch_values.operated(op, left, right, result, site)
    return result


def _operated(op: str, left: Value, right: Value, site: Site) -> Value:
    if left is None or (right is None and not isinstance(left, str)):
        PATHS.rule_out()
    if is_number(left) and is_number(right):
        return _folded(op, left, right)
    if (own := special_classes.overloaded(op, left, right, site)) is not MISSING:
        return own
    if isinstance(left, Deferred) or isinstance(right, Deferred):
        return _deferred(binary, op, left, right, site)
    if isinstance(left, Table) or isinstance(right, Table):
        return _with_table(op, left, right, site)
    if op == "+" and isinstance(left, Bundle):
        return site.send(left, "__add__", right)
    if isinstance(left, str) or isinstance(right, str):
        return _with_text(op, left, right, site)
    if isinstance(left, Seq | Map) or isinstance(right, Seq | Map):
        return _with_collection(op, left, right)
    return _symbolic(op, left, right)


def _deferred(
    apply: Callable[[str, Value, Value, Site], Value], op: str, a: Value, b: Value, site: Site
) -> Deferred:
    site = site.having()

    def evaluate(table: Table) -> Value:
        site.run.spend(3)
        left, right = (v.evaluate(table) if isinstance(v, Deferred) else v for v in (a, b))
        return apply(op, left, right, site)

    return Deferred(evaluate)


def _folded(op: str, left: Any, right: Any) -> Value:
    if op not in _FOLDS or (op == "**" and is_number(right) and abs(right) > 64):
        return Unknown()
    try:
        result = _FOLDS[op](left, right)
    except (ArithmeticError, TypeError):
        return Unknown()
    return result if is_number(result) and abs(result) < MAX_NUMBER else Unknown()


def _with_table(op: str, left: Value, right: Value, site: Site) -> Value:
    lists = [
        v
        for v in (left, right)
        if isinstance(v, Seq) or getattr(v, "kind", "") in ("list", "index")
    ]
    if op == "+" and len(lists) == 2:
        return stack_rows([table for value in lists if (table := known_table(value, site))], site)
    if op == "-" and len(lists) == 2 and isinstance(left, Table) and left.kind == "index":
        return without_rows(left, right, site)  # sets of row numbers
    if op == "-" and isinstance(left, Table) and isinstance(right, Table):
        if left.kind == right.kind == "values":
            return without_rows(left, right, site)
    if op == "*" and len(lists) == 1 and isinstance(lists[0], Table):
        times = right if lists[0] is left else left
        # The row numbers of one class are a list to repeat; `np.arange(n)` is one to multiply.
        repeats = lists[0].kind == "list" or any(lists[0].rows.events(Where))
        if repeats and (not is_number(times) or (isinstance(times, int) and times > 1)):
            return copied(lists[0], site)
    return arithmetic.combine(op, left, right, site)


def _with_text(op: str, left: Value, right: Value, site: Site) -> Value:
    if op in ("+", "-") and isinstance(left, str):
        if moved := plus_span(left, 1 if op == "+" else -1, right):
            return moved
    if op == "+":
        return concatenated(text_of(left), text_of(right))
    if op == "/":
        return FilePath(joined_path(left, right))
    if op == "%" and isinstance(left, str):
        values = right.items if isinstance(right, Seq) else [right]
        pieces = _PLACEHOLDER.split(left)
        for value in values:
            learning.mention(site, value)
        if len(pieces) == len(values) + 1:
            fills = (
                part for v, p in zip(values, pieces[1:], strict=True) for part in (text_of(v), p)
            )
            return concatenated(pieces[0], *fills)
    return Unknown()


def _with_collection(op: str, left: Value, right: Value) -> Value:
    if isinstance(left, Map) and isinstance(right, Map) and op == "|":
        return Map(left.items | right.items, left.open or right.open)
    if op in ("+", "|") and not isinstance(left, Map) and not isinstance(right, Map):
        sides = [v if isinstance(v, Seq) else Seq([blend(v)], open=True) for v in (left, right)]
        if len(sides[0].items) + len(sides[1].items) <= MAX_ITEMS:
            kind = sides[0].kind
            made = Seq([*sides[0].items, *sides[1].items], kind, sides[0].open or sides[1].open)
            made.shaped_by = blend(sides[0].shaped_by, sides[1].shaped_by)
            return made
    if op == "*" and isinstance(left, Seq) and any(isinstance(i, Table) for i in left.items):
        return Seq(list(left.items[:8]) * 2)  # twice says all that more copies would
    if op == "*" and isinstance(left, Seq) and all(map(is_certain, left.items)):
        return Unknown()  # padding, whose length says nothing of any value
    if op in ("-", "&") and isinstance(left, Seq):
        if isinstance(right, Seq) or any(getattr(item, "is_name", False) for item in left.items):
            return difference(left, right, keep=op == "&")
    return blend(left, right)


def difference(items: Seq, others: Value, keep: bool = False) -> Seq:
    """The items that are not among the others or, with `keep`, those that are."""
    verdicts = ((item, contains(others, item)) for item in items.items)
    kept = (
        Perhaps(item) if inside is None and isinstance(item, str) else item
        for item, inside in verdicts
        if inside is None or inside == keep
    )
    made = Seq(kept, items.kind, items.open)
    made.shaped_by = blend(items.shaped_by, others)
    return made


def _symbolic(op: str, left: Value, right: Value) -> Value:
    result = blend(left, right)
    if op == "**" and right == 0.5:
        learning.take_root(result)
    if op == "/" and isinstance(right, Unknown) and right.is_spread:
        model_outputs.divided_by_spread(blend(left), right)
    if result.shaped or not all(
        isinstance(v, int | float | Amount | Unknown) for v in (left, right)
    ):
        return result
    a, b = amount_of(left), amount_of(right)
    if op in ("+", "-"):
        amount = a.plus(b) if op == "+" else a.minus(b)
    elif op == "*" and not (a.terms and b.terms):
        amount = a.times(b.constant) if a.terms else b.times(a.constant)
    elif op == "*" and (offset := _batch_offset(a, b) or _batch_offset(b, a)):
        amount = offset
    elif op in ("/", "//") and not b.terms and b.constant:
        amount = a.times(1 / b.constant)
    else:
        amount = Amount.of((op, a, b))
    if not amount.terms and abs(amount.constant) < MAX_NUMBER:
        return int(amount.constant)
    if len(amount.terms) > 8:
        return result
    if isinstance(left, Amount) or isinstance(right, Amount):
        return amount
    result.amount = amount
    loaded = [side.known_rows for side in (left, right) if isinstance(side, Unknown)]
    if op == "+" and len(loaded) == 2 and all(loaded):
        result.rows = algebra.union(loaded)  # if they are lists, they are joined
    else:
        result.like = next((side for side in (left, right) if isinstance(side, Unknown)), None)
    return result


def _batch_offset(number: Amount, size: Amount) -> Amount | None:
    """As in `(i + 1) * batch_size`."""
    found = cursor_in(number)
    if not found or len(number.terms) > 1 or found[1] != 1 or cursor_in(size):
        return None
    return Amount.of(found[0].times(size)).plus(size.times(number.constant))


@recording.of_operator
def compare(op: str, left: Value, right: Value, site: Site) -> Value:
    left, right = settled(left), settled(right)
    if op not in ("<", "<=", ">", ">=") and Table in (type(left), type(right)):
        note_comparison(site, left, right)
    if isinstance(left, DType) and op in ("==", "!=", "is", "is not", "in", "not in"):
        return _verdict(dtypes.matches(left.name, right), op in ("==", "is", "in"))
    if op in ("is", "is not"):
        if (same := _identical(left, right)) is None:
            return _undecided(_equality(left, right), op == "is")
        return same == (op == "is")
    if op in ("in", "not in"):
        if isinstance(left, Table) and left.kind == "row":
            is_filling = site.run.loops and isinstance(right, Seq | Map) and not right.items
            found = site.send(left, "isin", Unknown() if is_filling else right)
            return found if op == "in" else unary("not", found, site)
        inside = contains(right, left)
        if inside is None and isinstance(right, Loose) and is_certain(left):
            return _undecided(condition(asked_of(right, ("in", left), None)), op == "in")
        if inside is None:
            return _undecided(_membership(right, left), op == "in", right)
        return inside == (op == "in")
    if isinstance(left, Deferred) or isinstance(right, Deferred):
        return _deferred(compare, op, left, right, site)
    if isinstance(left, Table) or isinstance(right, Table):
        return arithmetic.combine(op, left, right, site)
    if is_certain(left) and is_certain(right):
        return _folded(op, left, right)
    if op in ("==", "!=") and right is None and isinstance(left, Seq | Map):
        return op == "!="
    if op in ("==", "!=") and _is_member(left) and _is_member(right):
        return (left is right) == (op == "==")
    if op in ("==", "!=") and isinstance(left, Seq) and left.kind == "names":
        if isinstance(right, str):  # a mask of columns stands for those that it picks
            return difference(left, Seq([right]), keep=op == "==")
    if op in ("==", "!="):
        return _undecided(_equality(left, right), op == "==", left, right)
    if op in (">", ">=") and isinstance(right, float):
        statistics.cut_off(left, right)
    result = blend(left, right)
    if isinstance(left, Unknown) and is_certain(right):
        result.test = Atom(left.born, (left, op, right))
    return learning.choose(site, result) if _picks_best(left, right, site) else result


def _is_member(value: Value) -> bool:
    return isinstance(value, Instance) and value.cls.members is not None


def _verdict(holds: bool | None, wanted: bool) -> Value:
    return Unknown() if holds is None else holds == wanted


def _picks_best(left: Value, right: Value, site: Site) -> bool:
    """Whether a score is compared with the best so far, and not with a fixed bar."""
    scored = [isinstance(value, Unknown) and bool(value.scores) for value in (left, right)]
    if all(scored):
        return True
    other = right if scored[0] else left
    bar = is_number(other) and 0 < other < 10
    return any(scored) and bool(site.run.loops) and not bar


def _identical(left: Value, right: Value) -> bool | None:
    if right is None and isinstance(left, Unknown) and left.choices:
        return False  # scores have picked it
    if isinstance(left, Unknown | Library) or isinstance(right, Unknown | Library):
        return None
    if isinstance(left, Table) and left.kind == "row":
        return None
    return bool(left is right or (is_certain(left) and type(left) is type(right) and left == right))


def contains(container: Value, item: Value) -> bool | None:
    if _is_member(item) and isinstance(container, Seq | Map) and not container.open:
        return item in container.items
    known = isinstance(item, CONSTANTS) and not (isinstance(item, str) and HOLE in item)
    if isinstance(container, Table):
        names = (key if isinstance(key, str | int) else Unknown() for key in container.columns)
        container = Seq(names, open=bool(container.rest))
    if isinstance(container, str) and known and isinstance(item, str):
        is_inside = item in container
        return is_inside if all(map(is_certain, (container, item))) else None
    if not isinstance(container, Seq | Map) or not known:
        return False if isinstance(container, Seq | Map) and truth(container) is False else None
    for member in container.items:
        if isinstance(member, CONSTANTS) and member == item:
            return None if isinstance(member, Perhaps) else True
    opaque = (
        not isinstance(m, (*CONSTANTS, Class, Function, Instance, Module)) for m in container.items
    )
    return None if container.open or isinstance(item, Loose) or any(opaque) else False


def unary(op: str, value: Value, site: Site) -> Value:
    if isinstance(value, Deferred):
        site = site.having()
        return Deferred(lambda table: unary(op, value.evaluate(table), site))
    if op == "-":
        return binary("*", value, -1, site)
    if isinstance(value, Table) and (op == "~" or value.kind == "row"):
        return recording.recorded(op, [value], {}, site, partial(arithmetic.negated, value, site))
    if op == "not" and (holds := truth(value)) is not None:
        return not holds
    result = blend(value)
    result.negates = value if isinstance(value, Unknown) else None
    result.test = negation(condition(value)) if op == "not" else None
    return result
