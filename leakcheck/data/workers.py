"""Map a pure function over items, on this machine's threads or on a cluster.

Results come in the items' order, so they do not depend on who made them. For a cluster, the
function and the items must pickle.
"""

from __future__ import annotations

import os
import pickle
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

from leakcheck.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")
K = TypeVar("K")
H = TypeVar("H")
H_co = TypeVar("H_co", covariant=True)
_MOST_THREADS = 4  # each has a fragment in memory, and more gain little under the GIL
_UNSPILLED_BYTES = 1 << 22


class ClusterError(InputError):
    """The cluster could not do the job. It is no fault of a table, so it ends the run."""


class Held(Protocol[H_co]):
    """A value that stays with the workers. It may stand anywhere in a function or an item."""

    def get(self) -> H_co:
        """Only within a task."""


@dataclass(frozen=True)
class AtHand(Generic[H_co]):
    value: H_co

    def get(self) -> H_co:
        return self.value


class Workers(ABC):
    count: int  # how many tasks run at once

    @abstractmethod
    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
        """Only a few items are taken ahead of the result that was last asked for."""

    @abstractmethod
    def hold(
        self,
        function: Callable[[T], tuple[R, Mapping[K, H]]],
        items: Iterable[T],
        briefly: bool = False,
    ) -> Generator[tuple[R, dict[K, Held[H]]], None, None]:
        """As `map`, for a function that gives a small result and some large values.

        Those stay with the workers, who may move them to disk unless they are held `briefly`.
        """

    def share(self, value: H) -> Held[H]:
        """For a large value that many tasks need."""
        [(_, held)] = self.hold(_as_held, [value], briefly=True)
        return held[0]


def _as_held(value: H) -> tuple[None, dict[int, H]]:
    return None, {0: value}


def in_order(
    start: Callable[[T], Callable[[], R]], items: Iterable[T], ahead: int
) -> Generator[R, None, None]:
    """`start` begins the work on an item, and gives the call that waits for its result."""
    running: deque[Callable[[], R]] = deque()
    coming, failure = iter(items), None
    while True:
        try:
            running.append(start(next(coming)))
        except StopIteration:
            break
        except InputError as error:  # the earlier items come first, as they would in a plain loop
            failure = error
            break
        if len(running) > ahead:
            yield running.popleft()()
    while running:
        yield running.popleft()()
    if failure:
        raise failure


class Threads(Workers):
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: Callable[[], ThreadPoolExecutor | None] = lambda: None

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
        """Maps that feed one another share the threads, which end with the last of them."""
        pool = self._pool() or ThreadPoolExecutor(self.count)
        self._pool = weakref.ref(pool)
        return in_order(lambda item: pool.submit(function, item).result, items, self.count)

    def hold(
        self,
        function: Callable[[T], tuple[R, Mapping[K, H]]],
        items: Iterable[T],
        briefly: bool = False,
    ) -> Generator[tuple[R, dict[K, Held[H]]], None, None]:
        keep: Callable[[H], Held[H]] = AtHand if briefly else partial(_Spilled, _SpillFile())

        def run(item: T) -> tuple[R, dict[K, Held[H]]]:
            result, values = function(item)
            return result, {key: keep(value) for key, value in values.items()}

        return self.map(run, items)


class _SpillFile:
    """It has no name on disk, and is gone with the last value in it."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(_UNSPILLED_BYTES)  # noqa: SIM115
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)


class _Spilled(Generic[H]):
    def __init__(self, spill: _SpillFile, value: H) -> None:
        self._spill = spill
        with spill.lock:
            self._start = spill.file.seek(0, os.SEEK_END)
            try:
                pickle.dump(value, spill.file, pickle.HIGHEST_PROTOCOL)
                spill.file.flush()
            except OSError as error:
                raise InputError(
                    f"the rows' hashes cannot be kept in the temporary folder: {error.strerror}; "
                    "name another in TMPDIR"
                ) from error

    def get(self) -> H:
        with self._spill.lock:
            self._spill.file.seek(self._start)
            value: H = pickle.load(self._spill.file)
        return value

    def __reduce__(self) -> tuple[type, tuple[H]]:
        return AtHand, (self.get(),)


THREADS: Workers = Threads(min(os.cpu_count() or 1, _MOST_THREADS))
WORKERS: ContextVar[Workers] = ContextVar("WORKERS", default=THREADS)
