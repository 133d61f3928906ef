"""Trace entries, on several processes if there are many."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from leakcheck.engine.job import Job
from leakcheck.engine.scope import NamedPaths
from leakcheck.flow.packing import packed, unpacked
from leakcheck.flow.running.footprints import Footprint, tied
from leakcheck.flow.traced_groups import TracedGroup
from leakcheck.project.closure import closure
from leakcheck.project.settings import Settings

BYTES_FOR_A_WORKER = 500_000  # of code; less is traced before a process has started
MOST_WORKERS = 8
_BATCHES_FOR_A_WORKER = 4
_own_job: list[Job] = []  # in a worker


def traced_here(job: Job, entries: Sequence[Path]) -> list[TracedGroup]:
    from leakcheck.flow.program import trace_groups
    from leakcheck.libraries.loading import own_calls

    calls = own_calls(job.settings.calls, f"{job.settings.file}: `calls`")
    return trace_groups(entries, job.scope, job.store.header, job.store.profiled, calls)


def traced_elsewhere(job: Job, entries: Sequence[Path]) -> Iterator[TracedGroup]:
    """What the workers do not deliver, for whatever cause, is left to this process."""
    size = sum(map(job.scope.code_size, entries))
    count = min(job.settings.processes, MOST_WORKERS, size // BYTES_FOR_A_WORKER)
    if count < 2:
        return
    batches = _batches(job.scope, entries, size / count / _BATCHES_FOR_A_WORKER)
    if len(batches[0]) > 0.8 * len(entries):
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    # Else a new interpreter would import modules from the working directory: the project's code.
    os.environ["PYTHONSAFEPATH"] = "1"
    start = partial(_start, job.settings, job.scope.maker, job.cwd)
    with suppress(BrokenExecutor, OSError, NotImplementedError):
        pool = ProcessPoolExecutor(count, get_context("spawn"), start)
        try:
            for done, groups in enumerate(pool.map(_packed_groups, batches), 1):
                job.progress("Reading code", done, len(batches))
                yield from map(unpacked, groups)
        finally:
            pool.shutdown(cancel_futures=True)


def _batches(scope: NamedPaths, entries: Sequence[Path], size: float) -> list[list[Path]]:
    """The longest first. Entries that import one module stay together, as neighbours mostly do."""
    position = {entry: at for at, entry in enumerate(entries)}
    files = [*entries, *closure(entries, scope.imports) - position.keys()]
    imports = [Footprint(gives={path}, takes=set(scope.imports(path))) for path in files]
    batches: list[list[Path]] = []
    room = 0.0
    for group in tied(imports, scope):
        if room <= 0:
            batches.append([])
            room = size
        batches[-1] += (files[at] for at in group if at < len(entries))
        room -= sum(scope.code_size(files[at]) for at in group)
    return sorted((sorted(each, key=position.__getitem__) for each in batches), key=len)[::-1]


def _start(settings: Settings, scope: Callable[[Settings], NamedPaths], cwd: Path) -> None:
    import atexit
    import gc

    gc.set_threshold(1_000_000, 50, 100)
    atexit.register(gc.freeze)  # else it takes seconds to free its syntax trees, one by one
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent says that it was interrupted
    _own_job.append(Job("check", settings, scope(settings), cwd))


def _packed_groups(entries: Sequence[Path]) -> list[bytes]:
    groups = []
    for group in traced_here(_own_job[0], entries):
        with suppress(pickle.PicklingError, RecursionError):
            groups.append(packed(group))
    return groups
