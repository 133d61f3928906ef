"""Contents that stand in for files on disk: unsaved edits, a fix on trial, or an older commit."""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping
from pathlib import Path

from leakcheck.project.bounds import resolved


class Overlay:
    """It serves scripts, notebooks and the settings files that they load, but no table.

    A file need not exist on disk. One whose contents are None counts as absent.
    """

    def __init__(self, files: Mapping[Path, bytes | None] | None = None) -> None:
        self.files = {resolved(path): data for path, data in (files or {}).items()}
        self._names: dict[Path, set[str]] = {}
        for path in (path for path, data in self.files.items() if data is not None):
            for part in (path, *path.parents[:-1]):
                self._names.setdefault(part.parent, set()).add(part.name)

    def plus(self, files: Mapping[Path, bytes | None]) -> Overlay:
        return Overlay({**self.files, **files})

    def is_file(self, path: Path) -> bool:
        return self.files[path] is not None if path in self.files else os.path.isfile(path)

    def is_folder(self, path: Path) -> bool:
        return path in self._names or os.path.isdir(path)

    def names_in(self, folder: Path) -> set[str]:
        """Absent files may be among them. A folder that cannot be listed adds none."""
        try:
            on_disk = os.listdir(folder)
        except OSError:
            on_disk = []
        return {*on_disk, *self._names.get(folder, ())}

    def size(self, path: Path) -> int:
        return len(self.read(path)) if path in self.files else path.stat().st_size

    def read(self, path: Path, limit: int | None = None) -> bytes:
        if path not in self.files:
            with path.open("rb") as file:
                return file.read(limit)
        if (data := self.files[path]) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        return data[:limit]


DISK = Overlay()
