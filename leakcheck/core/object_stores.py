"""What lies under one URL, through fsspec. No credential gets from here into a name or an error."""

from __future__ import annotations

import errno
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from leakcheck.core.errors import InputError, StoreError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer
    from fsspec import AbstractFileSystem

Parts = tuple[str, ...]  # such as `s3:bucket`, then the key's
Details = Mapping[str, object]  # of an object or a folder, from fsspec
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "http": "http", "https": "http"}
# A password may hold any character. Azure's `container@` is no credential.
_URL = re.compile(
    r"(?s)(?P<scheme>[\w+.-]+)://"
    r"(?P<login>[^/:?]*:(?!\d+/).*@|(?<!abfs://)(?<!abfss://)[^/?]*@)?"
    r"(?P<host>[^/?#]*)(?P<key>[^?]*)"
)
_VERSION_KEYS = ("etag", "generation", "lastmodified", "last-modified", "last_modified", "mtime")
_FOLDER_MARKS = ("/", "_$folder$")  # empty objects that consoles and Hadoop leave
_SMALL_READ, _SMALL_READS_KEPT = 1 << 20, 32


class StoreEntry(NamedTuple):
    name: str  # as the file system knows it, which may be with a signature
    is_folder: bool
    size: int
    version: int  # differs once it has been written again


def url_of(parts: Parts) -> str:
    return "/".join(parts).replace(":", "://", 1)


def store_at(url: str) -> tuple[ObjectStore, Parts]:
    """The store, and the URL's place in it. That of a pattern starts at the folder before `*`."""
    if re.search(r"::[\w+.-]+://", url) or not (found := _URL.match(url)):
        raise InputError("URLs that are chained with `::` are not read; name the table's own URL")
    scheme, host, key = found["scheme"].lower(), found["host"], found["key"]
    shown, extra = f"{scheme}://{host}{key}", _EXTRAS.get(scheme)
    if extra and not host:
        raise InputError(f"{shown}: the URL names no bucket or host")
    if found["login"] and extra in ("s3", "gcs"):
        raise InputError(f"{shown}: credentials go in the environment or a profile, not in the URL")
    fixed = re.split(r"/[^/]*\*", key)[0]
    try:
        from fsspec.core import url_to_fs

        url = scheme + url[len(scheme) : None if fixed == key else found.start("key") + len(fixed)]
        # Else a second run in one process would get the first one's listings and credentials.
        system, name = url_to_fs(url, skip_instance_cache=True)
    except ImportError as error:
        wanted = f"'leakcheck-lint[{extra}]'" if extra else f"fsspec, and its package for {scheme}"
        raise InputError(f"{shown}: to read it, run: pip install {wanted}") from error
    except Exception as error:
        raise StoreError(f"{shown}: {_cause(error, scheme)}") from None

    def parts(key: str) -> Parts:
        names = (unquote(key) if extra == "http" else key).split("/")
        return f"{scheme}:{host}", *(name for name in names if name not in ("", "."))

    return ObjectStore(system, parts(fixed), name), parts(key)


class ObjectStore:
    """Each folder is listed once. After one failure every call fails, so none goes unnoticed."""

    def __init__(
        self, system: AbstractFileSystem, top: Parts, name: str, known: StoreEntry | None = None
    ) -> None:
        self._system, self._top, self._name, self._known = system, top, name, known
        self._listings: dict[Parts, dict[str, StoreEntry]] = {}
        self._failure: str | None = None
        # A file's start and its footer are read many times.
        self._recall = lru_cache(_SMALL_READS_KEPT)(self._fetch)

    def __reduce__(self) -> tuple[type[ObjectStore], tuple[object, ...]]:
        return ObjectStore, (self._system, self._top, self._name, self._known)

    def narrowed(self, parts: Parts) -> ObjectStore:
        """All that a worker needs to read there."""
        entry = self.entry(parts)
        return ObjectStore(self._system, parts, entry.name, entry) if entry else self

    def entry(self, parts: Parts) -> StoreEntry | None:
        if self._failure:
            raise StoreError(self._failure)
        if parts[: len(self._top)] != self._top:
            return None
        if parts != self._top:
            return self.listing(parts[:-1]).get(parts[-1])
        if not self._known:
            with self._failing(parts):
                self._known = _entry(self._name, self._system.info(self._name))
        return self._known

    def found(self, parts: Parts) -> StoreEntry:
        if entry := self.entry(parts):
            return entry
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))

    def listing(self, parts: Parts) -> Mapping[str, StoreEntry]:
        folder = self.entry(parts)
        if folder and folder.is_folder and parts not in self._listings:
            top = folder.name.rstrip("/")
            with self._failing(parts):
                found = _listings(parts, top, self._system.ls(top, detail=True))
                # Partitions are listed in a request for every thousand, and not in one each.
                if any("=" in name and entry.is_folder for name, entry in found[parts].items()):
                    found = _listings(parts, top, self._system.find(top, detail=True).values())
            self._listings |= found
        return self._listings.get(parts, {})

    def ranges(self, parts: Parts) -> io.RawIOBase:
        return _Ranges(partial(self._read, parts), self.found(parts).size)

    def _read(self, parts: Parts, start: int, stop: int) -> bytes:
        return (self._fetch if stop - start > _SMALL_READ else self._recall)(parts, start, stop)

    def _fetch(self, parts: Parts, start: int, stop: int) -> bytes:
        entry = self.found(parts)
        with self._failing(parts):
            # One byte past the end shows an object that has grown.
            data: bytes = self._system.cat_file(
                entry.name, start=start, end=stop + (stop == entry.size)
            )
            if len(data) != stop - start:
                raise StoreError("it changed while it was read, or its server gives no ranges")
        return data

    @contextmanager
    def _failing(self, parts: Parts) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each store's library has errors of its own
            url = url_of(parts)
            self._failure = f"{url}: {_cause(error, url.partition(':')[0])}"
            raise StoreError(self._failure) from None


def _listings(
    parts: Parts, top: str, listed: Iterable[Details]
) -> dict[Parts, dict[str, StoreEntry]]:
    """Of the folder `top` and those under it. A folder wins over an object of its name."""
    found: dict[Parts, dict[str, StoreEntry]] = {parts: {}}
    for details in listed:
        entry = _entry(str(details["name"]), details)
        way = entry.name.removeprefix(top).strip("/").split("/")
        if not way[0] or (entry.name.endswith(_FOLDER_MARKS) and not entry.is_folder):
            continue
        for depth, name in enumerate(way):
            listing = found.setdefault((*parts, *way[:depth]), {})
            if entry.is_folder or way[depth + 1 :]:
                listing[name] = StoreEntry("/".join([top, *way[: depth + 1]]), True, 0, 0)
            else:
                listing.setdefault(name, entry)
    return found


def _entry(name: str, details: Details) -> StoreEntry:
    is_folder, size = details["type"] == "directory", details.get("size")
    if not is_folder and not isinstance(size, int):
        raise StoreError("its server does not give its size")
    marks = sorted(str(mark) for key, mark in details.items() if key.lower() in _VERSION_KEYS)
    # With nothing that would show a change, no two runs see the same version.
    version = hashlib.blake2b(repr((name, marks or os.urandom(8))).encode(), digest_size=7)
    return StoreEntry(
        name, is_folder, size if isinstance(size, int) else 0, int.from_bytes(version.digest())
    )


def _cause(error: BaseException, scheme: str) -> str:
    """Never a library's own words, which may quote a key or a signed URL."""
    # For HTTP, fsspec calls every failure a missing file.
    if isinstance(error, FileNotFoundError) and _EXTRAS.get(scheme) == "http":
        error = error.__cause__ or error
    status, kind = getattr(error, "status", None), type(error).__name__
    if isinstance(error, StoreError):
        return str(error)
    if isinstance(error, FileNotFoundError) or status == 404:
        return "no such bucket, object or folder"
    if isinstance(error, PermissionError) or status in (401, 403):
        return "access was refused; check the credentials, and that they may list and read it"
    return f"the store could not be read ({kind}); check its address, the network and credentials"


class _Ranges(io.RawIOBase):
    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self._size, self._at = read, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readall(self) -> bytes:
        return self.read(max(0, self._size - self._at)) or b""

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        count = max(0, min(len(view), self._size - self._at))
        if count:
            view[:count] = self._read(self._at, self._at + count)
        self._at += count
        return count
