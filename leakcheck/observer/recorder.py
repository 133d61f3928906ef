"""Keep the list of what happens, and keep the observer's own trouble from the user's script."""

from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from leakcheck.core.errors import describe
from leakcheck.core.places import Place, Skipped
from leakcheck.observer import call_sites
from leakcheck.observer.call_sites import CallSite
from leakcheck.observer.happenings import Fitting, Folding, Happening
from leakcheck.observer.interception import Finish, Foreign, Invocation

if TYPE_CHECKING:
    from leakcheck.observer.sightings import Album

T = TypeVar("T")
CALLS_OF_A_LINE = 300
# While a report runs the user's estimators again: the threads that have no part in that.
BYSTANDERS: list[set[threading.Thread]] = []
Handler = Callable[["Recorder", CallSite, Invocation], Finish | None]


class Attached(Generic[T]):
    """Notes on objects, which need not be hashable, and which are not kept alive."""

    def __init__(self) -> None:
        self._notes: dict[int, tuple[weakref.ref[object], T]] = {}

    def get(self, owner: object) -> T | None:
        reference, note = self._notes.get(id(owner), (None, None))
        return note if reference and reference() is owner else None

    def put(self, owner: object, note: T) -> None:
        key = id(owner)
        self._notes[key] = weakref.ref(owner, lambda _: self._notes.pop(key, None)), note

    def forget(self, owner: object) -> None:
        self._notes.pop(id(owner), None)


class _ThreadState(threading.local):
    is_inside = False  # a call that is recorded as a whole
    began = 0.0
    listener: Callable[[Foreign], None] | None = None  # is told the predictions made inside it


class Recorder:
    def __init__(self, entry: Path) -> None:
        self.entry = entry
        self.happenings: list[Happening] = []
        self.unseen: dict[Skipped, None] = {}
        self.fittings: Attached[Fitting] = Attached()
        self.foldings: Attached[Folding] = Attached()  # by the generator of the folds
        self.packed: Attached[dict[str, Foreign]] = Attached()  # what boosters' containers hold
        self.undo = ExitStack()
        self.closing: list[Callable[[], None]] = []  # each adds what only the whole run shows
        self.thread = _ThreadState()
        self.is_running = True
        self._process = os.getpid()
        self._calls: Counter[CallSite] = Counter()
        self._busy: set[int] = set()  # the threads that are inside a call

    def __reduce__(self) -> tuple[object, ...]:
        """A watched method can be sent to another process, where nothing is recorded."""
        return _stopped, ()

    @cached_property
    def album(self) -> Album:
        # The script may set numpy's environment variables before it imports numpy.
        from leakcheck.observer.sightings import Album

        return Album()

    def is_on(self) -> bool:
        if not self.is_running or BYSTANDERS or os.getpid() != self._process:
            return False
        return not self.thread.is_inside or self.thread.listener is not None

    def stop(self) -> None:
        self.is_running = False
        self.undo.close()
        for conclude in self.closing:
            try:
                conclude()
            except Exception as error:
                self.fail(error)

    def add(self, happening: Happening) -> None:
        if isinstance(happening, Fitting):
            happening.seconds = time.perf_counter() - self.thread.began
        self.happenings.append(happening)

    def miss(self, kind: Literal["model", "code"], place: Place, reason: str) -> None:
        self.unseen[Skipped(kind, place, reason)] = None

    def fail(self, error: Exception) -> None:
        site = call_sites.call_site() or CallSite(Place(self.entry))
        reason = f"internal error while observing: {describe(error)}"
        self.unseen[Skipped("code", site.place, reason, unreadable=True)] = None

    def begin(self, watch: Watch, call: Invocation) -> Finish | None:
        site = call_sites.call_site()
        if self._busy and (not site or _is_library_task()):
            return None
        site = site or CallSite(Place(self.entry))
        self._calls[site] += watch.is_limited
        self._set_inside(True)
        self.thread.began = time.perf_counter()
        finish = None
        try:
            if self._calls[site] <= CALLS_OF_A_LINE:
                finish = watch.handler(self, site, call)
            else:
                reason = f"only the first {CALLS_OF_A_LINE} calls that are made here were observed"
                self.miss("code", site.place, reason)
                if watch.refits:
                    self.fittings.forget(call.args[0])
                finish = unchanged
        finally:
            self._set_inside(finish is not None)
        return finish

    def end(self) -> None:
        self.thread.listener = None
        self._set_inside(False)

    def _set_inside(self, is_inside: bool) -> None:
        self.thread.is_inside = is_inside
        (self._busy.add if is_inside else self._busy.discard)(threading.get_ident())


def _stopped() -> Recorder:
    recorder = Recorder(Path())
    recorder.stop()
    return recorder


def _is_library_task() -> bool:
    """Whether scikit-learn has sent this call to one of its own threads."""
    own = sys.modules.get("sklearn.utils.parallel")
    return bool(own) and any(frame.f_globals is vars(own) for frame in call_sites.stack())


def unchanged(result: T) -> T:
    return result


@dataclass(frozen=True)
class _Overhearing:
    listener: Callable[[Foreign], None]

    def __call__(self, result: T) -> T:
        self.listener(result)
        return result


class Watch(NamedTuple):
    """An `interception.Watcher`. Where the handler gives None, the calls inside are watched."""

    recorder: Recorder
    handler: Handler
    predicts: bool = False
    refits: bool = False
    is_limited: bool = True

    def enter(self, call: Invocation) -> Finish | None:
        recorder = self.recorder
        if not recorder.is_on():
            return None
        if listener := recorder.thread.listener:
            return _Overhearing(listener) if self.predicts else None
        try:
            return recorder.begin(self, call)
        except Exception as error:
            if _is_accepted(call):  # else the library is about to refuse it
                recorder.fail(error)
            return None

    def leave(self, finish: Finish | None, result: Foreign, failed: bool) -> Foreign:
        if finish is None:
            return result
        try:
            return result if failed else finish(result)
        except Exception as error:
            self.recorder.fail(error)
            return result
        finally:
            if not isinstance(finish, _Overhearing):
                self.recorder.end()


def _is_accepted(call: Invocation) -> bool:
    try:
        call.arguments()
    except TypeError:
        return False
    return True
