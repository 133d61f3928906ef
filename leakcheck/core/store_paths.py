"""Files at a URL, as paths. Only `named_path` makes one, of what the user typed, and so only that
opens a connection: a path that is made from text stays on this machine."""

from __future__ import annotations

import fnmatch
import io
import os
import re
import stat
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, ClassVar, Self

from leakcheck.core.object_stores import ObjectStore, store_at, url_of

if TYPE_CHECKING:
    _LocalPath = Path
else:
    _LocalPath = type(Path())  # `Path` itself has subclasses only from Python 3.12

_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
_BUFFER = 1 << 20


def named_path(name: str | os.PathLike[str]) -> Path:
    """For an argument of the command line or the API, and nothing else."""
    if isinstance(name, str) and _URL.match(name):
        return _path_in(*store_at(name))
    return name if isinstance(name, Path) else Path(name)


def named_paths(name: str | os.PathLike[str]) -> Sequence[Path]:
    """No shell expands a pattern in a URL. One that matches nothing stays as it is."""
    path = named_path(name)
    return (path.matches() if isinstance(path, StorePath) else []) or [path]


def is_stored(path: Path) -> bool:
    return isinstance(path, StorePath) and path.exists()


def relative_name(path: Path, start: Path) -> Path:
    """On Windows there is no relative path to another drive, and nowhere is there one to a URL."""
    is_apart = isinstance(path, StorePath) or path.drive != start.drive
    return path if is_apart else Path(os.path.relpath(path, start))


def common_folder(paths: Sequence[Path]) -> Path:
    """`os.path.commonpath`, which would forget a store."""
    return type(paths[0])(os.path.commonpath(paths))


def _path_in(store: ObjectStore, parts: tuple[str, ...]) -> StorePath:
    # A path's relatives have its class and none of its state, so each store has a class.
    bound: type[StorePath] = type("StorePath", (StorePath,), {"store": store})
    return bound("/", *parts)


class StorePath(_LocalPath):
    """`as_posix` and f-strings give its URL, without credentials. Its `str` is `/s3:bucket/key`,
    which is absent to `os` and sends no library to the network.

    Nothing exists outside the URL that was named. Its methods raise `StoreError`.
    """

    store: ClassVar[ObjectStore]

    def as_posix(self) -> str:
        return url_of(self.parts[1:])

    def __format__(self, spec: str) -> str:
        return format(self.as_posix(), spec)

    def __reduce__(self) -> tuple[Callable[..., StorePath], tuple[object, ...]]:
        return _path_in, (self.store.narrowed(self.parts[1:]), self.parts[1:])

    def exists(self, *, follow_symlinks: bool = True) -> bool:
        return self.store.entry(self.parts[1:]) is not None

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return bool((entry := self.store.entry(self.parts[1:])) and entry.is_folder)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self.exists() and not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    def iterdir(self) -> Generator[Self, None, None]:
        return (self / name for name in self.store.listing(self.parts[1:]))

    def matches(self) -> list[Self]:
        """What it stands for, taken as a glob."""
        top = next((each for each in (self, *self.parents) if each.exists()), self)
        return sorted(top.matching(self.parts[len(top.parts) :]))

    def matching(self, pattern: Sequence[str]) -> Iterator[Self]:
        """What lies under it at the parts of a glob."""
        if not pattern:
            yield self
            return
        is_deep = pattern[0] == "**"
        if is_deep:
            yield from self.matching(pattern[1:])
        for inner in sorted(self.iterdir()):
            if fnmatch.fnmatchcase(inner.name, pattern[0]) and not inner.name.startswith("."):
                yield from inner.matching(pattern if is_deep else pattern[1:])

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """The object's version stands in the inode's place."""
        entry = self.store.found(self.parts[1:])
        mode = stat.S_IFDIR if entry.is_folder else stat.S_IFREG
        return os.stat_result((mode, entry.version, 0, 1, 0, 0, entry.size, 0, 0, 0))

    def open(self, mode: str = "rb", buffering: int = _BUFFER) -> IO[Any]:  # type: ignore[override]
        """For reading bytes. Each read that the buffer cannot serve is one request."""
        if mode != "rb":
            raise io.UnsupportedOperation("a store's objects are only read, as bytes")
        return io.BufferedReader(self.store.ranges(self.parts[1:]), max(buffering, 1))
