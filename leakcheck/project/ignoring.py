"""Patterns in the syntax of .gitignore: git's own, and the `exclude` setting."""

from __future__ import annotations

import fnmatch
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns:
    """They apply under `folder`, to a walk that does not enter the folders which they leave out.

    A usual .gitignore has over a hundred lines, and asking pathspec about every file would cost
    more than parsing it. So pathspec is asked only about names that some pattern ends in.
    """

    def __init__(self, folder: str | Path, lines: Iterable[str]) -> None:
        self._folder = os.path.join(folder, "")
        self._lines = [line for line in lines if line.strip() and not line.startswith("#")]
        self._names: set[str] = set()
        self._endings: tuple[str, ...] = ()
        globs = []
        for line in self._lines:
            name = line.removeprefix("!").rstrip().rstrip("/").rpartition("/")[2].lstrip()
            if not re.search(r"[*?[\\]", name):
                self._names.add(name)
            elif re.fullmatch(r"\*[^*?[\\]*", name):
                self._endings += (name[1:],)
            else:
                # What fnmatch might read differently from git is widened to a star.
                globs.append(fnmatch.translate(re.sub(r"\\.?|\[(?!\w+\]).*", "*", name)))
        self._globs = re.compile("|".join(globs) or "(?!)")

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True if they leave the path out, False if they bring it back, None if they are silent."""
        name = path.rpartition(os.sep)[2]
        may_match = name in self._names or name.endswith(self._endings) or self._globs.match(name)
        if not may_match or not path.startswith(self._folder):
            return None
        relative = path[len(self._folder) :] + ("/" if is_folder else "")
        return self._spec.check_file(relative).include

    @cached_property
    def _spec(self) -> GitIgnoreSpec:
        from pathspec import GitIgnoreSpec

        try:
            return GitIgnoreSpec.from_lines(self._lines)
        except (ValueError, re.error):  # git passes over a malformed line alone
            return GitIgnoreSpec.from_lines(filter(_is_pattern, self._lines))


def _is_pattern(line: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def exclusions(root: Path, lines: Sequence[str], setting: str = "exclude") -> tuple[Patterns, ...]:
    for line in lines:
        if not _is_pattern(line):
            raise InputError(f"`{setting}` has a malformed pattern: {line!r}")
    return (Patterns(root, lines),) if lines else ()


def typed_exclusions(root: Path, cwd: Path, lines: Sequence[str]) -> tuple[Patterns, ...]:
    """Those of `--exclude`. A name holds anywhere, and a path starts at the working directory."""
    paths = [line for line in lines if "/" in line.rstrip("/") and not line.startswith("**/")]
    start = re.sub(r"[][*?\\]", r"\\\g<0>", "/" + cwd.relative_to(cwd.anchor).as_posix())
    absolute = [posixpath.normpath(posixpath.join(start, path)) for path in paths]
    return (
        *exclusions(root, [line for line in lines if line not in paths], "--exclude"),
        *exclusions(Path(cwd.anchor), absolute, "--exclude"),
    )


def gitignore(folder: str) -> Patterns:
    return Patterns(
        folder, Path(folder, ".gitignore").read_text("utf-8-sig", "replace").split("\n")
    )


def leaves_out(rules: Sequence[Patterns], path: str, is_folder: bool) -> bool:
    """Later rules, which are those of deeper folders, win."""
    for rule in reversed(rules):
        if (verdict := rule.verdict(path, is_folder)) is not None:
            return verdict
    return False


def covers(rules: Sequence[Patterns], path: Path) -> bool:
    """Whether they leave out the path, or a folder above it."""
    return bool(rules) and any(
        leaves_out(rules, str(part), is_folder=part != path or os.path.isdir(path))
        for part in (path, *path.parents)
    )
