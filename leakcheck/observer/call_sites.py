"""Which line of the user's own code a library call comes from."""

from __future__ import annotations

import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.observer.interception import HIDDEN_FILE

_OWN_FOLDERS = Path(sysconfig.get_path("stdlib")).resolve(), Path(__file__).resolve().parents[1]


class CallSite(NamedTuple):
    place: Place
    via: tuple[Place, ...] = ()  # the calls that lead to it, outermost first


def stack() -> Iterator[FrameType]:
    """The callers of the watched call, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame := frame and frame.f_back:
        if frame.f_code.co_filename != HIDDEN_FILE and package_of(frame) != "leakcheck":
            yield frame


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_library(frame: FrameType) -> bool:
    return _is_installed(frame.f_code.co_filename)


@cache
def _is_installed(filename: str) -> bool:
    path = Path(_resolved(filename))
    is_package = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_command = path.parent == Path(sysconfig.get_path("scripts")).resolve()
    is_own = filename.startswith("<frozen ") or any(map(path.is_relative_to, _OWN_FOLDERS))
    return is_package or is_command or is_own


def call_site() -> CallSite | None:
    """Code that has no source, as under `exec`, counts as the line that runs it."""
    places = [
        _place(frame.f_code, frame.f_code.co_filename, frame.f_lasti)
        for frame in stack()
        if not is_library(frame) and _has_source(frame.f_code.co_filename)
    ]
    return CallSite(places[0], tuple(places[:0:-1])) if places else None


@cache
def _resolved(filename: str) -> str:
    return os.path.realpath(filename)


@cache
def _has_source(filename: str) -> bool:
    """A notebook's cells are in `linecache` alone."""
    return os.path.isfile(filename) or (filename != "<string>" and filename in linecache.cache)


@lru_cache(4096)
def _place(code: CodeType, filename: str, offset: int) -> Place:
    """Equal code in two files compares equal, so the file's name is a part of the key."""
    line, end_line, column, end_column = next(islice(code.co_positions(), offset // 2, None))
    return Place(Path(_resolved(filename)), line, None, column, end_line, end_column)
