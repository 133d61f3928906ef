"""The patterns of `match`."""

from __future__ import annotations

import ast
from functools import reduce

from leakcheck.flow.operations import access, operators
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.conditions import Test, choice
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.values import Library, Seq, Unknown, Value


def match(pattern: ast.pattern, subject: Value, site: Site) -> Value:
    """Whether the subject fits. The pattern's names are bound as if it did."""
    return operators.as_value(_test(pattern, subject, site))


def _test(pattern: ast.pattern, subject: Value, site: Site) -> Test | bool:
    run, subject = site.run, operand(subject)
    parts: list[tuple[ast.pattern, Value]] = []
    fits: Value = Unknown()
    match pattern:
        case ast.MatchValue(expected):
            fits = operators.compare("==", subject, run.evaluate(expected), site)
        case ast.MatchSingleton(constant):
            fits = operators.compare("is", subject, constant, site)
        case ast.MatchAs(inner, name):
            if name:
                run.bind(name, subject)
            fits, parts = True, [(inner, subject)] if inner else []
        case ast.MatchOr(options):
            tests = (_test(option, subject, site) for option in options)
            return reduce(lambda a, b: choice(a, True, b), tests)
        case ast.MatchSequence(items) if not any(isinstance(i, ast.MatchStar) for i in items):
            if isinstance(subject, Seq) and not subject.open:
                fits = len(subject.items) == len(items)
            parts = list(zip(items, access.unpack(subject, len(items), site), strict=True))
        case ast.MatchMapping(keys, items):
            found = (access.get_item(subject, run.evaluate(key), site) for key in keys)
            parts = list(zip(items, found, strict=True))
        case ast.MatchClass(cls, _, names, items):
            fits = site.call(Library("builtins.isinstance"), subject, run.evaluate(cls))
            found = (run.attribute(subject, name, site.having()) for name in names)
            parts = list(zip(items, found, strict=True))
    test = operators.condition(fits)
    for part, value in parts if test is not False else ():
        test = choice(test, _test(part, value, site), False)
    return test
