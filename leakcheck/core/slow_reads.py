"""The one place where a read of data can be put off, as the language server does."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class SlowRead(NamedTuple, Generic[T]):
    path: Path
    question: str  # equal for two reads that give the same answer on the same files
    stamps: object  # differs once the files have changed
    compute: Callable[[], T]
    is_header: bool = False  # the code is traced differently once it is known

    def answer(self) -> T:
        """At once, unless a scheduler is set. That may raise `InputError` for one not yet made."""
        scheduler = READ_SCHEDULER.get()
        return scheduler(self) if scheduler else self.compute()


class ReadScheduler(Protocol):
    def __call__(self, read: SlowRead[T]) -> T: ...


READ_SCHEDULER: ContextVar[ReadScheduler | None] = ContextVar("READ_SCHEDULER", default=None)
