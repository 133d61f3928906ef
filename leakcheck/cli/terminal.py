"""Manners on stdout and stderr."""

from __future__ import annotations

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from leakcheck.core import gate
from leakcheck.output.wording import harmless

_REDRAW_SECONDS = 0.3  # quicker work shows no bar
_BAR_WIDTH = 20
_LOG_SECONDS = 30


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or _is_terminal(sys.stdout)


def tell(message: str) -> None:
    """One line on stderr, with paths from the working directory."""
    here = os.path.join(os.getcwd(), "")
    message = message if here == os.sep else message.replace(here, "")
    print(harmless(gate.masked(message)), file=sys.stderr)


def _progress_lines() -> Callable[[str, int, int], None]:
    """For a log, where a long silence looks like a hang."""
    last = time.monotonic()

    def update(what: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            tell(f"{done}/{total} {what}")

    return update


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Callable[[str, int, int], None] | None]:
    """A bar on stderr, if that is a terminal. It is wiped at the end."""
    if quiet or not _is_terminal(sys.stderr):
        yield None if quiet else _progress_lines()
        return
    line = ""
    finished = threading.Event()

    def update(what: str, done: int, total: int) -> None:
        nonlocal line
        filled = _BAR_WIDTH * done // max(total, 1)
        line = f"[{'#' * filled:<{_BAR_WIDTH}}] {done}/{total} {harmless(what)}"

    def draw() -> None:
        while not finished.wait(_REDRAW_SECONDS):
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{line[:width]}\x1b[K", end="", file=sys.stderr, flush=True)

    # A thread, so that the bar appears during one long step too.
    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield update
    finally:
        finished.set()
        drawer.join()
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
