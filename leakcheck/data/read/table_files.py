"""A table's files: whether they are there, and whether they have changed."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from leakcheck.data.views import AbsentTable, TableError
from leakcheck.project.discovery import entries_of

LFS_POINTER = b"version https://git-lfs"
_BESIDE_PARTITIONS = (".crc", ".json", ".md", ".txt", ".dvc")


def data_files(path: Path, may_read: Callable[[Path], bool] = lambda path: True) -> list[Path]:
    """The file itself, or the partitions under a folder. Raises if there is no data to read."""
    if not may_read(path):
        raise AbsentTable(path, "it lies outside the project; name its folder with --data-dir")
    try:
        files = _partitions(path) if path.is_dir() else [path] if path.is_file() else []
        if not files:
            pointed = path.with_name(f"{path.name}.dvc").is_file()
            raise AbsentTable(
                path, "the data is absent" + ": only its DVC pointer is here" * pointed
            )
        if not all(may_read(file) for file in files if file.is_symlink()):
            raise TableError(path, "one of its partitions is a link that leaves the project")
        if first_bytes(files[0]).startswith(LFS_POINTER):
            raise AbsentTable(path, "the data is absent: only its Git LFS pointer is here")
    except OSError as error:
        raise TableError(path, f"cannot be read: {error.strerror}") from error
    return files


def first_bytes(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(32)


def stamp(files: list[Path]) -> list[tuple[object, ...]]:
    """Differs after any write: the change time cannot be set back, as the other time can."""
    statuses = [(file.name, file.stat()) for file in files]
    return [
        (name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        for name, status in statuses
    ]


def _partitions(folder: Path) -> list[Path]:
    entries = [entry for entry in entries_of(folder) if not entry.name.startswith(("_", "."))]
    names = (entry.name for entry in entries if entry.is_file())
    files = [folder / name for name in names if not name.endswith(_BESIDE_PARTITIONS)]
    folders = (folder / entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    return files + [file for inner in folders for file in _partitions(inner)]
