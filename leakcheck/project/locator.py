"""Find the file that a path in the code stands for, without leaving the project."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from leakcheck.flow.inputs import Located
from leakcheck.project.discovery import everything_under

MAX_PATH_LENGTH = 1024
_URL = re.compile(r"[a-z][a-z0-9+]+:/", re.IGNORECASE)
_ANCHOR = re.compile(r"[a-z]:/|/|~", re.IGNORECASE)


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, this takes a link loop as it stands."""
    return Path(os.path.realpath(path))


class Locator:
    """`bounds` are the root, the named paths and the data folder, with links resolved."""

    def __init__(
        self, root: Path, named: Sequence[Path], data_dir: Path | None, working_dir: Path
    ) -> None:
        self._root = root
        self._data_dir = data_dir
        self._working_dir = working_dir
        self._bounds = list(dict.fromkeys([root, *named, *([data_dir] if data_dir else [])]))
        self._prefixes = tuple(os.path.join(bound, "") for bound in self._bounds)
        self._absent: dict[tuple[str, ...], list[tuple[Path, Path]]] = defaultdict(list)

    def may_read(self, path: Path) -> bool:
        return self._within(resolved(path))

    def _within(self, path: Path) -> bool:
        return os.path.join(path, "").startswith(self._prefixes)

    def folders_above(self, near: Path) -> Iterator[Path]:
        """The folder of `near`, then its parents as far as they are within bounds."""
        yield near.parent
        for folder in near.parent.parents:
            if not self._within(folder):
                break
            yield folder

    def locate(self, written: str, near: Path) -> Located | None:
        if not written.strip() or len(written) > MAX_PATH_LENGTH or "\0" in written:
            return None
        text = written.replace("\\", "/")
        if _URL.match(text):
            return self._guess(PurePosixPath(unquote(re.split("[?#]", text)[0])).parts, near)
        parts = PurePosixPath(text).parts
        if _ANCHOR.match(text):
            # Judged by its text first, so that nothing outside the project is touched.
            path = Path(os.path.normpath(text))
            if not self._within(path):
                return self._guess(parts, near)
            if found := self._existing(Path(path.anchor), path.parts[1:]):
                return Located(found, exists=True)
            return self._would_be(path)
        return self._relative(parts, near)

    def _relative(self, parts: tuple[str, ...], near: Path) -> Located | None:
        bases = list(dict.fromkeys([*self.folders_above(near), self._root, self._working_dir]))
        for base in bases:
            if found := self._existing(base, parts):
                return Located(found, exists=True)
        if self._data_dir:
            for start in range(len(parts)):
                if found := self._existing(self._data_dir, parts[start:]):
                    return Located(found, exists=True)
        return self._guess(parts, near) or self._absent_file(parts, bases)

    def _existing(self, base: Path, parts: Sequence[str]) -> Path | None:
        path = Path(os.path.normpath(base.joinpath(*parts)))
        if not self._within(path):
            return None
        found = resolved(path) if os.path.exists(path) else self._in_other_case(path)
        return found if found and self._within(found) else None

    def _in_other_case(self, path: Path) -> Path | None:
        """Code from Windows and macOS need not spell a name as the disk does."""
        if os.path.exists(path):
            return resolved(path)
        folder = self._in_other_case(path.parent) if self._within(path.parent) else None
        if not folder or not self._within(folder):
            return None
        try:
            names = [name for name in os.listdir(folder) if name.lower() == path.name.lower()]
        except OSError:
            return None
        if len(names) != 1 or not os.path.exists(folder / names[0]):
            return None
        return resolved(folder / names[0])

    def _absent_file(self, parts: tuple[str, ...], bases: list[Path]) -> Located | None:
        """Scripts in different folders agree on it when they start from the same base."""
        paths = [Path(os.path.normpath(base.joinpath(*parts))) for base in bases]
        paths = [path for path in paths if self._within(path)]
        if not paths:
            return None
        return self._would_be(paths[0] if ".." in parts else paths[-1])

    def _would_be(self, path: Path) -> Located | None:
        path = resolved(path)
        return Located(path, exists=False) if self._within(path) else None

    def _guess(self, parts: Sequence[str], near: Path) -> Located | None:
        """The only file of that base name in the nearest folder that has any."""
        namesakes = self._by_name.get(parts[-1].lower(), []) if parts else []
        if not namesakes:
            return None
        for folder in (*self.folders_above(near), *self._bounds):
            prefix = os.path.join(folder, "")
            if under := [path for path in namesakes if path.startswith(prefix)]:
                found = resolved(Path(under[0]))
                if len(under) == 1 and self._within(found) and found.exists():
                    return Located(found, exists=True, guessed=True)
                return None
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = {path for bound in self._bounds for path in everything_under(bound)}
        index = defaultdict(list)
        for path in sorted(paths):
            index[os.path.basename(path).lower()].append(path)
        return index
