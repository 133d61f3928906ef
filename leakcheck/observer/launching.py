"""Run a script or a module as `python` would."""

from __future__ import annotations

import importlib.util
import os
import runpy
import sys
import threading
import traceback
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from types import TracebackType

from leakcheck.core.errors import InputError
from leakcheck.observer.call_sites import is_library


class Ending(Enum):
    FINISHED = ""
    FAILED = "the run failed, so the report has only what was seen until then"
    INTERRUPTED = "the run was interrupted, so the report has only what was seen until then"


class Launcher:
    def __init__(self, target: str, arguments: Sequence[str], *, is_module: bool) -> None:
        self._target, self._arguments, self._is_module = target, arguments, is_module
        self.script = None if is_module else Path(target).resolve()
        self._folder = str(self.script.parent) if self.script else os.getcwd()
        if self.script and self.script.suffix == ".ipynb":
            raise InputError(f"{target}: in a notebook, use `with leakcheck.observe() as result:`")
        if self.script and not self.script.is_file():
            raise InputError(f"{target}: no such script")
        self._globals: object = None  # the script's tables live as long as they would in Python

    def run(self) -> Ending:
        """It prints the script's traceback, if any, and restores the folder and the paths."""
        process, folder, paths, streams = (
            os.getpid(),
            os.getcwd(),
            sys.path[:],
            (sys.stdout, sys.stderr),
        )
        sys.argv = [self._target, *self._arguments]
        sys.path[: 0 if sys.flags.safe_path else 1] = [self._folder]
        try:
            ending = self._ending(process)
        finally:
            for stream in (sys.stdout, sys.stderr):
                if not getattr(stream, "closed", False):
                    stream.flush()
            sys.stdout, sys.stderr = streams
            sys.path[:] = paths
            os.chdir(folder)
        if os.getpid() != process:  # a child of `os.fork`, which has no report to write
            os._exit(0 if ending is Ending.FINISHED else 1)
        return ending

    def _ending(self, process: int) -> Ending:
        package = self._target.partition(".")[0]
        if self._is_module and not (package and importlib.util.find_spec(package)):
            raise InputError(f"-m {self._target}: no such module")
        try:
            if self._is_module:
                self._globals = runpy.run_module(self._target, None, "__main__", alter_sys=True)
            else:
                self._globals = _run_script(self._target)
            _await_threads()
        except SystemExit as stop:
            if os.getpid() != process:
                raise
            if not isinstance(stop.code, int | None):
                print(stop.code, file=sys.stderr)
            self._globals = stop
            return Ending.FAILED if stop.code not in (None, 0) else Ending.FINISHED
        except BaseException as error:
            self._globals = error.with_traceback(own := _own_part(error.__traceback__))
            sys.excepthook(type(error), error, own)
            return Ending.INTERRUPTED if isinstance(error, KeyboardInterrupt) else Ending.FAILED
        return Ending.FINISHED


def _run_script(script: str) -> object:
    """`runpy.run_path` gives `__file__` and `sys.argv[0]` one value, and Python does not."""
    path = os.path.abspath(script)
    main = sys.modules["__main__"] = type(sys)("__main__")
    vars(main).update(__file__=path, __cached__=None, __builtins__=sys.modules["builtins"])
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(main))
    return main


def _await_threads() -> None:
    """As Python does before it exits. A pool's idle workers would never end."""
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        frame = sys._current_frames().get(thread.ident or 0)
        frames = traceback.walk_stack(frame) if frame and not thread.daemon else ()
        if not all(is_library(each) for each, _ in frames):
            thread.join()


def _own_part(trace: TracebackType | None) -> TracebackType | None:
    while trace and trace.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        trace = trace.tb_next
    return trace
