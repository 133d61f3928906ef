"""Find the file that a path in the code stands for, without leaving the project."""

from __future__ import annotations

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from leakcheck.core.places import Located
from leakcheck.core.store_paths import StorePath
from leakcheck.project.bounds import Bounds, is_part, is_under, resolved
from leakcheck.project.discovery import everything_under

if TYPE_CHECKING:
    from leakcheck.project.named_stores import NamedStores
    from leakcheck.project.survey import Survey

MAX_PATH_LENGTH = 1024
MAX_PATH_PARTS = 64
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+:/")
_ANCHOR = re.compile(r"[A-Za-z]:/|/|~")
_HOSTED = re.compile(r"(?:\.\./input|kaggle/input|content|g?drive/My ?Drive)/")
_OUTPUT_FOLDERS = ("/kaggle/working/", "/tmp/")
# Every other project has a file of such a name.
_COMMON_NAME = re.compile(r"(?:[xy]_)?(?:train|test|val|valid|data|dataset|model|config|params)\.")


class Locator:
    def __init__(
        self,
        bounds: Bounds,
        survey: Survey,
        stores: NamedStores,
        data_dir: Path | None,
        working_dir: Path,
    ) -> None:
        self._bounds = bounds
        self._survey = survey
        self._stores = stores
        self._data_dir = data_dir
        self._working_dir = working_dir
        self._spelled = cache(self._in_any_case)  # absent files share their absent folders
        self._spellings = cache(_spellings)
        self._is_plain_folder = cache(_is_plain_folder)

    def locate(self, written: str, near: Path, writing: bool) -> Located | None:
        text = written.replace("\\", "/")
        if len(text) > MAX_PATH_LENGTH or not text.strip() or not text.isprintable():
            return None
        if is_url := bool(_URL.match(text)):
            from urllib.parse import unquote

            text = unquote(re.split("[?#]", text)[0])
        parts = PurePosixPath(text).parts
        if len(parts) > MAX_PATH_PARTS or not text.isprintable():
            return None
        if not is_url and not _ANCHOR.match(text):
            return self._relative(parts, near, writing)
        if is_url and (stored := self._stores.at(parts)):
            return stored
        # Judged by its text first, so that nothing outside the project is touched.
        path = Path(os.path.normpath(text))
        if self._bounds.holds(path):
            found = self._existing(path, ())
            return Located(found, exists=True) if found else self._would_be(str(path))
        if writing or (text.startswith(_OUTPUT_FOLDERS) and self._is_written(parts, near)):
            return None
        return self._in_data_dir(parts[1:], guessed=True) or self._guess(parts, near)

    def matching(self, pattern: str, near: Path) -> list[str]:
        parts = pattern.replace("\\", "/").split("/")
        fixed = next((at for at, part in enumerate(parts) if re.search(r"[*?[]", part)), None)
        if fixed is None or not pattern.isprintable() or len(parts) > MAX_PATH_PARTS:
            return []
        start = "".join(f"{part}/" for part in parts[:fixed])
        folder = self.locate(start or ".", near, writing=False)
        if folder and isinstance(top := folder.path, StorePath):
            inner = (path.parts[len(top.parts) :] for path in top.matching(parts[fixed:]))
            return sorted({start + "/".join(names) for names in inner})
        if not folder or not folder.exists or _URL.match(pattern):
            return []
        found = self._matches(str(folder.path), parts[fixed:])
        return sorted({start + Path(path).relative_to(folder.path).as_posix() for path in found})

    def _matches(self, path: str, parts: Sequence[str]) -> Iterator[str]:
        """A folder out of bounds is given for all that it may hold, so the match is no table."""
        if not parts or (os.path.isdir(path) and not self._bounds.may_read(Path(path))):
            yield path
            return
        names = [name for found in self._spellings(path).values() for name in found]
        names = [name for name in names if name[0] != "." or parts[0].startswith(".")]
        if parts[0] == "**":
            yield from self._matches(path, parts[1:])
        for name in fnmatch.filter(names, parts[0]):
            child = os.path.join(path, name)
            if parts[0] != "**":
                yield from self._matches(child, parts[1:])
            elif os.path.islink(child) and os.path.isdir(child):
                yield child  # it may lead in a circle
            elif os.path.isdir(child):
                yield from self._matches(child, parts)

    def _relative(self, parts: tuple[str, ...], near: Path, writing: bool) -> Located | None:
        above = self._bounds.folders_above(near)
        bases = list(dict.fromkeys([*above, self._working_dir]))
        for base in bases:
            if found := self._existing(base, parts):
                return Located(found, exists=True)
        found_elsewhere = self._in_data_dir(parts, guessed=False)
        if found_elsewhere:
            return found_elsewhere
        would_be = self._absent(parts, near, bases)
        if writing or not parts or self._leaves_by_link(parts, bases):
            return would_be
        is_hosted = bool(_HOSTED.match("/".join(parts)))
        is_foreign = is_hosted or not would_be
        guess = self._guess(parts, near, own_only=not is_foreign)
        if guess and not is_hosted:
            # `build/train.csv` is not `data/train.csv`, though `train.csv` may be.
            ours = [part.lower() for part in parts if part != ".."]
            project = self._bounds.project_of(near)
            theirs = os.path.relpath(guess.path, project).lower().split(os.sep)
            agrees = all(a == b for a, b in zip(ours[::-1], theirs[::-1], strict=False))
            # Code that is run from the folder above starts each path with the project's own name.
            is_from_above = len(ours) == len(theirs) + 1 > 2
            if not agrees or (would_be and not is_from_above and self._is_written(parts, near)):
                return would_be
        return guess or would_be

    def _leaves_by_link(self, parts: Sequence[str], bases: list[Path]) -> bool:
        """Then the file is known to be elsewhere, and no namesake is it."""
        paths = (os.path.normpath(os.path.join(base, *parts)) for base in bases)
        return any(self._bounds.holds(p) and not self._bounds.may_read(p) for p in paths)

    def _is_written(self, parts: Sequence[str], near: Path) -> bool:
        project = self._bounds.project_of(near)
        return any(path.is_relative_to(project) for path in self._survey.writers(parts[-1]))

    def _in_data_dir(self, parts: Sequence[str], guessed: bool) -> Located | None:
        """The data folder may stand for any leading part of the path. So may a table's URL."""
        for start in range(len(parts)):
            if self._data_dir and (found := self._existing(self._data_dir, parts[start:])):
                return Located(found, exists=True, guessed=guessed)
        found = _closest_spelling(self._stores.namesakes(parts[-1]), parts) if parts else None
        return Located(found, exists=True, guessed=guessed) if found else None

    def _existing(self, base: Path, parts: Sequence[str]) -> Path | None:
        if isinstance(base, StorePath):
            return next(filter(StorePath.exists, [base.joinpath(*parts)]), None)
        found = self._spelled(os.path.normpath(os.path.join(base, *parts)))
        return Path(found) if found else None

    def _in_any_case(self, path: str) -> str | None:
        """Code from Windows and macOS need not spell a name as the disk does."""
        if not self._bounds.holds(path):
            return None
        if not os.path.exists(path):
            parent, name = os.path.split(path)
            folder = self._spelled(parent) if name else None
            names = self._spellings(folder).get(name.lower(), []) if folder else []
            if not folder or len(names) != 1:
                return None
            path = os.path.join(folder, names[0])
        path = self._bounds.real(path)
        return path if self._bounds.holds(path) and os.path.exists(path) else None

    def _absent(self, parts: Sequence[str], near: Path, bases: list[Path]) -> Located | None:
        """Start from the project's folder, so that scripts in different folders agree."""
        project = self._bounds.project_of(near)
        bases = [base for base in bases if is_under(base, project)] or bases
        if ".." not in parts:
            bases = [project, *bases]
        paths = [os.path.normpath(os.path.join(base, *parts)) for base in bases]
        paths = list(filter(self._bounds.holds, paths))
        housed = (path for path in paths if self._is_plain_folder(os.path.dirname(path)))
        return self._would_be(next(housed, paths[0])) if paths else None

    def _would_be(self, path: str) -> Located | None:
        path = self._bounds.real(path)
        return Located(Path(path), exists=False) if self._bounds.holds(path) else None

    def _guess(self, parts: Sequence[str], near: Path, own_only: bool = False) -> Located | None:
        """The only file of that base name in the nearest folder that has any."""
        name = parts[-1].lower()
        namesakes = self._by_name.get(name, [])
        folders = [*self._bounds.folders_above(near), *self._bounds.tops]
        for folder in folders if namesakes else ():
            prefix = os.path.join(folder, "")
            under = [Path(path) for path in namesakes if path.startswith(prefix)]
            if own_only or _COMMON_NAME.match(name):
                under = [path for path in under if not self._is_anothers(path, folder, near, parts)]
            if under:
                found = _closest_spelling(under, parts)
                if found and self._bounds.may_read(found) and os.path.exists(found):
                    return Located(resolved(found), exists=True, guessed=True)
                return None
        return None

    def _is_anothers(self, path: Path, common: Path, near: Path, parts: Sequence[str]) -> bool:
        """Whether it lies in a neighbouring project: one with code or a data folder of its own."""
        branch = common / path.relative_to(common).parts[0]
        if near.is_relative_to(branch):
            return True  # it was turned down a level below
        if is_part(branch):
            return False
        is_laid_out = path != branch and is_part(path.parent) and branch.name not in parts
        is_beside = self._bounds.project_of(near) != common
        return branch in self._survey.code_folders or (is_laid_out and is_beside)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in {path for top in self._bounds.tops for path in everything_under(top)}:
            index[os.path.basename(path).lower()].append(path)
        return index


def _spellings(folder: str) -> dict[str, list[str]]:
    """A folder's names, by their lower case."""
    names = defaultdict(list)
    with suppress(OSError):
        for name in os.listdir(folder):
            names[name.lower()].append(name)
    return names


def _closest_spelling(paths: list[Path], parts: Sequence[str]) -> Path | None:
    """Among namesakes, the only one whose folders end as the code's do."""
    for depth, part in enumerate(reversed(parts), 1):
        paths = [
            p for p in paths if len(p.parts) >= depth and p.parts[-depth].lower() == part.lower()
        ]
        if len(paths) <= 1:
            break
    return paths[0] if len(paths) == 1 else None


def _is_plain_folder(path: str) -> bool:
    """A folder that is there shows where the code is run, unless it is a package of that name."""
    return os.path.isdir(path) and not os.path.exists(os.path.join(path, "__init__.py"))
