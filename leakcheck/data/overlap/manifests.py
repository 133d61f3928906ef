"""The folders from which the paths in a table may start."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from leakcheck.core.store_paths import StorePath
from leakcheck.data.overlap.inventory import medium_by_name
from leakcheck.data.overlap.record_fields import stored_in
from leakcheck.project.discovery import entries_of

_FOLDERS_ABOVE = 2
_LEVELS_BELOW = 3


def homes_of(table: Path, cells: Iterable[object], may_read: Callable[[Path], bool]) -> list[Path]:
    """The usual ones, or else the one folder nearby that has most of the files in these cells."""
    table = table.absolute()
    usual = [*table.parents[: _FOLDERS_ABOVE + 1], Path.cwd()]
    usual = list(dict.fromkeys([*usual, table.with_suffix(""), table.parent / "images"]))
    stored = (each for cell in cells for each in stored_in(cell))
    names = [n.replace("\\", "/") for n in stored if isinstance(n, str) and medium_by_name(n)]

    def found_in(folder: Path) -> int:
        return sum(map(is_file, filter(may_read, (folder / name for name in names))))

    if not names or any(map(found_in, usual)):
        return usual
    for top in filter(may_read, table.parents[:2]):
        homes = [f for f in _folders_under(top, may_read) if 2 * found_in(f) > len(names)]
        # `train_images` and `test_images` may well number their files alike.
        if homes[1:]:
            homes = [home for home in homes if table.stem in str(home.relative_to(top))]
        if len(homes) == 1:
            return homes
    return usual


def is_file(path: Path) -> bool:
    """A cell may be no path at all, such as one that is too long."""
    return path.is_file() if isinstance(path, StorePath) else os.path.isfile(path)


def _folders_under(
    top: Path, may_read: Callable[[Path], bool], levels: int = _LEVELS_BELOW
) -> Iterator[Path]:
    folders: list[Path] = []
    with suppress(OSError):
        folders += (
            top / e.name for e in entries_of(top) if not e.name.startswith(".") and e.is_dir()
        )
    for folder in filter(may_read, folders):
        yield folder
        if levels > 1:
            yield from _folders_under(folder, may_read, levels - 1)
