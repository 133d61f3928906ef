"""How a block of statements ends. Where that differs between paths, it is an `Either` of ends."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple, TypeAlias

from leakcheck.flow.state.conditions import Either, Test, where
from leakcheck.flow.state.paths import PATHS
from leakcheck.flow.state.values import Absent, Value


class Jump(Enum):
    BREAK = "break"
    CONTINUE = "continue"


class Return(NamedTuple):
    value: Value


Exit: TypeAlias = Jump | Return | Absent | Either | None  # None goes on to the next statement


def either_exit(test: Test, yes: Exit, no: Exit) -> Exit:
    if yes is no:
        return yes
    if isinstance(yes, Return) and isinstance(no, Return):
        return Return(PATHS.join(test, yes.value, no.value))
    return Either(test, yes, no)


def when_left(leaving: Exit) -> Test | bool:
    return where(leaving, lambda end: end is not None)


def replaced(leaving: Exit, change: Callable[[Exit], Exit]) -> Exit:
    if not isinstance(leaving, Either):
        return change(leaving)
    return either_exit(leaving.test, replaced(leaving.yes, change), replaced(leaving.no, change))


def taken(leaving: Exit) -> Exit:
    """The end of those paths that leave the block."""
    if not isinstance(leaving, Either):
        return leaving
    yes, no = taken(leaving.yes), taken(leaving.no)
    return either_exit(leaving.test, yes, no) if yes and no else yes or no
