"""A Dask cluster as the workers. Dask schedules, retries and spills; nothing here does."""

from __future__ import annotations

import io
import logging
import pickle
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from operator import getitem, itemgetter
from typing import Any, Generic, TypeVar

import cloudpickle
import dask.config
import dask.utils
from distributed import Client, Future, KilledWorker, get_worker

from leakcheck.core import gate
from leakcheck.core.version import __version__
from leakcheck.data.views import OutOfReach
from leakcheck.data.workers import WORKERS, AtHand, ClusterError, Held, Workers, in_order

T = TypeVar("T")
R = TypeVar("R")
K = TypeVar("K")
H = TypeVar("H")
_AHEAD = 3  # tasks for each thread, so that none waits for the client
_FEWEST_THREADS = 2  # a cluster that grows with its load may have none yet
_LOOK_SECONDS = 1


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within, `WORKERS` are those of the scheduler at `address`."""
    settings = {"distributed.admin.large-graph-warning-threshold": "1TB"}
    with dask.config.set(settings), _without_logs():
        try:
            client = Client(address, set_as_default=False, direct_to_workers=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = "nothing answers there" if isinstance(error, OSError) else gate.cause_of(error)
            raise ClusterError(f"--scheduler {address}: cannot connect: {cause}") from error
        with client:
            cluster = Cluster(client)
            cluster.check_workers()
            token = WORKERS.set(cluster)
            try:
                yield
            finally:
                WORKERS.reset(token)


@contextmanager
def _without_logs() -> Iterator[None]:
    """Dask logs a traceback for each failure that the run then reports in one line."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)


class Cluster(Workers):
    def __init__(self, client: Client) -> None:
        self._client = client
        self._task = _task_runner(__version__)
        self._patience = dask.utils.parse_timedelta(
            dask.config.get("distributed.comm.timeouts.connect")
        )
        with _naming_failure():
            self.count = max(sum(client.nthreads().values()), _FEWEST_THREADS)

    def check_workers(self) -> None:
        """Each task checks its worker too, but a small job may not reach them all."""
        with _naming_failure():
            self._client.run(self._task)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
        def start(item: T) -> Callable[[], R]:
            return partial(self._result, self._submit(function, item))

        return in_order(start, items, _AHEAD * self.count)

    def hold(
        self,
        function: Callable[[T], tuple[R, Mapping[K, H]]],
        items: Iterable[T],
        briefly: bool = False,
    ) -> Generator[tuple[R, dict[K, Held[H]]], None, None]:
        def finish(
            whole: Future[tuple[object, ...]], note: Future[tuple[R, list[K]]]
        ) -> tuple[R, dict[K, Held[H]]]:
            result, keys = self._result(note)
            with _naming_failure():
                places = range(1, len(keys) + 1)
                parts = self._client.map(getitem, [whole] * len(keys), places, pure=False)
            return result, {key: _OnCluster(part) for key, part in zip(keys, parts, strict=True)}

        def start(item: T) -> Callable[[], tuple[R, dict[K, Held[H]]]]:
            whole = self._submit(partial(_laid_out, function), item)
            with _naming_failure():
                return partial(finish, whole, self._client.submit(itemgetter(0), whole, pure=False))

        return in_order(start, items, _AHEAD * self.count)

    def _submit(self, function: Callable[[T], R], item: T) -> Future[R]:
        """As bytes, so that the scheduler needs no leakcheck, and the worker is checked first."""
        packed = io.BytesIO()
        packer = _TaskPacker(packed)
        packer.dump((function, item))
        with _naming_failure():
            return self._client.submit(self._task, packed.getvalue(), *packer.needed, pure=False)

    def _result(self, future: Future[R]) -> R:
        manned = time.monotonic()
        with _naming_failure():
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(_LOOK_SECONDS)
                if future.done() or self._client.nthreads():
                    manned = time.monotonic()
                elif time.monotonic() - manned > self._patience:
                    raise ClusterError(f"the cluster has had no worker for {self._patience:g} s")
        with _naming_failure(in_task=future.status == "error"):
            result: R = future.result()
        return result


def _laid_out(function: Callable[[T], tuple[R, Mapping[K, H]]], item: T) -> tuple[object, ...]:
    result, values = function(item)
    return (result, list(values)), *values.values()


class _OnCluster(Generic[H]):
    def __init__(self, future: Future[Any]) -> None:
        self.future = future

    def get(self) -> H:
        raise AssertionError("a task gets the value in its place")


class _TaskPacker(cloudpickle.Pickler):  # type: ignore[misc]
    """It sets the held values aside, for Dask to bring to the task."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.needed: list[Future[Any]] = []

    def persistent_id(self, value: object) -> int | None:
        if not isinstance(value, _OnCluster):
            return None
        self.needed.append(value.future)
        return len(self.needed) - 1


def run_packed(packed: bytes, values: tuple[object, ...]) -> object:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return AtHand(values[place])

    function, item = Unpacker(io.BytesIO(packed)).load()
    try:
        return function(item)
    except OutOfReach as error:
        raise ClusterError(
            f"worker {get_worker().address} cannot read {error.path}: {error.reason}; "
            "every worker needs the same files at the same path"
        ) from None


def _task_runner(version: str) -> Callable[..., Any]:
    """An inner function is sent as code, so it also runs on a worker that lacks leakcheck."""
    module = __name__

    def leakcheck_task(packed: bytes = b"", *values: object) -> object:
        from importlib import import_module
        from socket import gethostname

        try:
            from leakcheck.core.version import __version__ as found

            if found == version:
                run = import_module(module).run_packed
        except ImportError:
            found = ""
        if found != version:
            has = f"has leakcheck {found}" if found else "cannot import leakcheck"
            raise ImportError(
                f"a worker on {gethostname()} {has}; on every worker, run "
                f"`pip install 'leakcheck-lint[dask]=={version}'`"
            )
        return run(packed, values) if packed else None

    return leakcheck_task


@contextmanager
def _naming_failure(in_task: bool = False) -> Iterator[None]:
    """A task's own errors pass, as they do on threads."""
    try:
        yield
    except ImportError as error:
        raise ClusterError(str(error)) from error
    except KilledWorker as error:
        raise ClusterError(
            f"one task was on {error.allowed_failures + 1} workers as they died, last on "
            f"{error.last_worker.address}; they may need more memory"
        ) from error
    except Exception as error:
        if isinstance(error, ClusterError) or (in_task and not isinstance(error, CancelledError)):
            raise
        raise ClusterError(
            "the connection to the cluster was lost, or the work was cancelled there "
            f"({type(error).__name__})"
        ) from error
