"""What is known of the data. A check never waits for a read: it asks for one, and runs again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import TracebackType
from typing import Any, NoReturn, TypeVar

from leakcheck.core.slow_reads import READ_SCHEDULER, ReadScheduler, SlowRead
from leakcheck.data.views import TableError

T = TypeVar("T")
Postponed = list[SlowRead[Any]]


class ReadMemory:
    """Unlike the cache on disk, it keeps failures, recomputed scores and counts of copies too."""

    def __init__(self) -> None:
        self._outcomes: dict[str, tuple[object, Callable[[], Any]]] = {}

    @contextmanager
    def postponing(self) -> Iterator[Postponed]:
        """In this thread, a read that was not made yet is listed and fails."""
        postponed: Postponed = []
        with _scheduled_by(partial(self._recalled, postponed)):
            yield postponed

    @contextmanager
    def reading(self) -> Iterator[None]:
        """In this thread, it is made and remembered."""
        with _scheduled_by(self._made):
            yield

    def catch_up(self, postponed: Postponed) -> None:
        for read in postponed:
            with suppress(Exception):  # it is kept, and the next check reports it
                self._made(read)

    def _known(self, read: SlowRead[T]) -> Callable[[], T] | None:
        stamps, outcome = self._outcomes.get(read.question, (None, None))
        return outcome if stamps == read.stamps else None

    def _recalled(self, postponed: Postponed, read: SlowRead[T]) -> T:
        if outcome := self._known(read):
            return outcome()
        postponed.append(read)
        raise TableError(read.path, "it is still being read")

    def _made(self, read: SlowRead[T]) -> T:
        if not (outcome := self._known(read)):
            outcome = _outcome(read)
            self._outcomes[read.question] = read.stamps, outcome
        return outcome()


def _outcome(read: SlowRead[T]) -> Callable[[], T]:
    try:
        answer = read.compute()
    except Exception as error:
        return partial(_raise, error, error.__traceback__)
    return lambda: answer


def _raise(error: Exception, first: TracebackType | None) -> NoReturn:
    """With its first traceback, which would else grow and keep every check alive."""
    raise error.with_traceback(first)


@contextmanager
def _scheduled_by(scheduler: ReadScheduler) -> Iterator[None]:
    token = READ_SCHEDULER.set(scheduler)
    try:
        yield
    finally:
        READ_SCHEDULER.reset(token)
