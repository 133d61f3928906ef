"""A store's files as pyarrow reads them, which is never through a client of its own."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileType, FSSpecHandler, PyFileSystem

from leakcheck.core.store_paths import StorePath


def arrow_file(path: Path) -> pa.NativeFile:
    """A store's has no buffer, so that only the ranges that are asked for are fetched."""
    if isinstance(path, StorePath):
        return pa.PythonFile(path.open("rb", buffering=0), mode="r")
    return pa.OSFile(str(path))


def arrow_filesystem(path: Path) -> PyFileSystem | None:
    """It knows each file by its `str`."""
    return PyFileSystem(_StoreHandler(path)) if isinstance(path, StorePath) else None


class _StoreHandler(FSSpecHandler):  # type: ignore[misc]
    def __init__(self, top: StorePath) -> None:
        super().__init__(None)
        self._top = top

    def get_type_name(self) -> str:
        return "leakcheck"

    def get_file_info(self, paths: Iterable[str]) -> list[FileInfo]:
        return [_info(self._top / path) for path in paths]

    def get_file_info_selector(self, selector: FileSelector) -> list[FileInfo]:
        return list(map(_info, (self._top / selector.base_dir).matching(["**", "*"])))

    def open_input_file(self, path: str) -> pa.NativeFile:
        return arrow_file(self._top / path)


def _info(path: StorePath) -> FileInfo:
    kind = FileType.Directory if path.is_dir() else FileType.File
    return FileInfo(str(path), kind, size=path.stat().st_size)
