"""Find a project's files, as git and the settings see them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.places import InputError, Place, Skipped

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

CODE_ENDINGS = (".py", ".ipynb")
PARQUET_ENDINGS = (".parquet", ".pq", ".parq")
TABLE_ENDINGS = (
    *PARQUET_ENDINGS,
    *(".feather", ".arrow", ".xlsx", ".xlsm", ".xls"),
    *(
        text + packing
        for text in (".csv", ".tsv", ".tab", ".jsonl", ".ndjson")
        for packing in ("", ".gz", ".bz2", ".xz", ".zst", ".zip")
    ),
)
# Folders that tools make. They hold copies of the project's files, or other people's code.
TOOL_FOLDERS = frozenset(
    {
        *(".git", ".hg", ".svn", ".dvc", ".tox", ".nox", ".eggs", ".pixi", ".venv", ".direnv"),
        *(".ipynb_checkpoints", ".virtual_documents", "__marimo__", "__pycache__", "__MACOSX"),
        *(".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".leakcheck_cache"),
        *("site-packages", "dist-packages", "__pypackages__", "node_modules"),
    }
)
ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})


class Patterns(NamedTuple):
    """Patterns in the syntax of .gitignore, which apply under `folder`."""

    folder: str  # ends in a separator
    spec: GitIgnoreSpec

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True if they leave the path out, False if they bring it back, None if they are silent."""
        if not path.startswith(self.folder):
            return None
        relative = path[len(self.folder) :] + ("/" if is_folder else "")
        return self.spec.check_file(relative).include


def patterns(folder: str | Path, lines: Iterable[str]) -> tuple[Patterns, ...]:
    """Nothing when no line holds a pattern, which spares the import."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    if not lines:
        return ()
    from pathspec import GitIgnoreSpec

    return (Patterns(os.path.join(folder, ""), GitIgnoreSpec.from_lines(lines)),)


def exclusions(root: Path, lines: Sequence[str]) -> tuple[Patterns, ...]:
    try:
        return patterns(root, lines)
    except ValueError as error:
        raise InputError(f"`exclude` has a bad pattern: {error}") from error


def leaves_out(rules: Sequence[Patterns], path: str, is_folder: bool) -> bool:
    for rule in reversed(rules):
        if (verdict := rule.verdict(path, is_folder)) is not None:
            return verdict
    return False


def _gitignore(folder: str) -> tuple[Patterns, ...]:
    file = Path(folder, ".gitignore")
    if file.is_symlink() or not file.is_file():  # git follows no link to one either
        return ()
    lines = file.read_text("utf-8-sig", "replace").splitlines()
    try:
        return patterns(folder, lines)
    except ValueError:
        return patterns(folder, filter(_is_pattern, lines))


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec rejects the whole file."""
    try:
        patterns("", [line])
    except ValueError:
        return False
    return True


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        return sorted(found, key=lambda entry: entry.name)


def is_environment(entries: Iterable[os.DirEntry[str]]) -> bool:
    return any(entry.name in ENVIRONMENT_MARKERS for entry in entries)


def is_partitioned(folder: str, entries: Sequence[os.DirEntry[str]]) -> bool:
    """Whether a folder is one Parquet table, as Spark, Dask and pyarrow write them."""
    parts = [entry for entry in entries if not entry.name.startswith(("_", "."))]
    if not parts:
        return False
    if all("=" in part.name and part.is_dir(follow_symlinks=False) for part in parts):
        return is_partitioned(parts[0].path, entries_of(parts[0].path))
    if not all(part.name.endswith(PARQUET_ENDINGS) and part.is_file() for part in parts):
        return False
    name = os.path.basename(folder)
    if name.endswith(PARQUET_ENDINGS) or "=" in name:
        return True
    return all(part.name.startswith(("part-", "part.", "part_")) for part in parts)


@dataclass
class Listing:
    """What lies under some folders. Paths have their links resolved, and come sorted."""

    code: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def add(self, path: str) -> None:
        name = path.lower()
        if name.endswith(CODE_ENDINGS):
            self.code.append(Path(path))
        elif name.endswith(TABLE_ENDINGS):
            self.tables.append(Path(path))
        else:
            self.others.append(path)


def discover(tops: Iterable[Path], exclude: Sequence[Patterns]) -> Listing:
    """List the files under `tops`. Git's ignore rules apply below each top, not to it.

    Links are not followed: a target within bounds is listed where it really is.
    """
    listing = Listing()
    seen: set[str] = set()

    def visit(top: str, inherited: tuple[Patterns, ...]) -> None:
        pending = [(top, inherited)]
        while pending:
            folder, ignored = pending.pop()
            if folder in seen:
                continue
            seen.add(folder)
            try:
                entries = entries_of(folder)
                if folder != top and is_environment(entries):
                    continue
                if is_partitioned(folder, entries):
                    listing.tables.append(Path(folder))
                    continue
                if any(entry.name == ".gitignore" for entry in entries):
                    ignored += _gitignore(folder)
            except OSError as error:
                reason = f"the folder cannot be listed: {error.strerror}"
                listing.skipped.append(Skipped(Place(Path(folder)), reason, unreadable=True))
                continue
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if not is_folder and not entry.is_file(follow_symlinks=False):
                    continue
                if entry.name in TOOL_FOLDERS or entry.name.startswith(("._", "~$")):
                    continue
                if any(leaves_out(rules, entry.path, is_folder) for rules in (exclude, ignored)):
                    continue
                if is_folder:
                    pending.append((entry.path, ignored))
                else:
                    listing.add(entry.path)

    for top in tops:
        if top.is_dir():
            visit(str(top), ())
        elif top.is_file():
            listing.add(str(top))
    listing.code = sorted(set(listing.code), key=str)
    listing.tables = sorted(set(listing.tables), key=str)
    listing.others = sorted(set(listing.others))
    return listing


def everything_under(top: Path) -> Iterator[str]:
    """Every file and folder that may hold data, whether git ignores it or not."""
    for folder, folders, files in os.walk(top):
        if folder != str(top) and not ENVIRONMENT_MARKERS.isdisjoint((*folders, *files)):
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in TOOL_FOLDERS]
        for name in (*folders, *files):
            yield os.path.join(folder, name)
