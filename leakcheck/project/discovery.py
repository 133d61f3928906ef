"""Find a project's files, as git and the settings see them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from leakcheck.core.places import Place, Skipped
from leakcheck.core.store_paths import StorePath
from leakcheck.project import git
from leakcheck.project.ignoring import Patterns, covers, gitignore, leaves_out
from leakcheck.project.overlay import Overlay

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
IMAGE_ENDINGS = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".jp2", ".avif"),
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
SIDECAR_PREFIXES = ("._", "~$")  # macOS's resource forks, and Excel's locks
FolderEntry = os.DirEntry[str] | StorePath


def entries_of(folder: str | os.PathLike[str]) -> Sequence[FolderEntry]:
    if isinstance(folder, StorePath):
        return sorted(folder.iterdir())
    with os.scandir(folder) as found:
        return sorted(found, key=lambda entry: entry.name)


def is_partitioned(folder: str | FolderEntry, entries: Sequence[FolderEntry]) -> bool:
    """Whether a folder is one Parquet table, as Spark, Dask and pyarrow write them."""
    parts = [entry for entry in entries if not entry.name.startswith(("_", "."))]
    if not parts:
        return False
    if all("=" in part.name and part.is_dir(follow_symlinks=False) for part in parts):
        return is_partitioned(parts[0], entries_of(parts[0]))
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
    doubtful: list[str] = field(default_factory=list)  # ignored, with no repository to ask

    def add(self, path: str) -> None:
        name = path.lower()
        if name.endswith(CODE_ENDINGS):
            self.code.append(Path(path))
        elif name.endswith(TABLE_ENDINGS):
            self.tables.append(Path(path))
        else:
            self.others.append(path)


def discover(tops: Sequence[Path], exclude: Sequence[Patterns], overlay: Overlay) -> Listing:
    """List the files under `tops`. Git's ignore rules apply below each top, not to it.

    Links are not followed: a target within bounds is listed where it really is.
    """
    listing = Listing()
    seen: set[str] = set()
    for top in map(str, tops):
        if os.path.isdir(top):
            _walk(top, exclude, listing, seen)
        elif os.path.isfile(top):
            listing.add(top)
    for path in overlay.files:
        if not path.exists() and any(map(path.is_relative_to, tops)) and not covers(exclude, path):
            listing.add(str(path))
    absent = {path for path, data in overlay.files.items() if data is None}
    listing.code = sorted(set(listing.code) - absent, key=str)
    listing.tables = sorted(dict.fromkeys(listing.tables), key=str)
    listing.others = sorted(set(listing.others))
    # An exported tree has lost its repository, and holds just what was tracked.
    reason = (
        "its code was not read: .gitignore covers it, and no repository says whether it is "
        "tracked; name it on the command line, or list it under `exclude`"
    )
    code = set(listing.code)
    hidden = (path for path in listing.doubtful if path not in seen and _hides_code(path, code))
    listing.skipped += (Skipped("code", Place(Path(path)), reason) for path in hidden)
    return listing


def _walk(top: str, exclude: Sequence[Patterns], listing: Listing, seen: set[str]) -> None:
    # With each folder go git's own answer, or outside a repository the patterns above it.
    pending: list[tuple[str, frozenset[str] | None, tuple[Patterns, ...]]] = [(top, None, ())]
    while pending:
        folder, ignored, patterns = pending.pop()
        if folder in seen:
            continue
        try:
            entries = entries_of(folder)
            if folder != top and any(entry.name in ENVIRONMENT_MARKERS for entry in entries):
                continue
            if is_partitioned(folder, entries):
                listing.tables.append(Path(folder))
                entries = []
            if folder == top or any(entry.name == ".git" for entry in entries):
                ignored, patterns = git.ignored_under(folder), ()
            files = (entry.name for entry in entries if entry.is_file(follow_symlinks=False))
            if ignored is None and ".gitignore" in files:
                patterns += (gitignore(folder),)
        except OSError as error:
            reason = f"the folder cannot be listed: {error.strerror}"
            listing.skipped.append(Skipped("code", Place(Path(folder)), reason, unreadable=True))
            entries = []
        seen.add(folder)
        for entry in entries:
            path, is_folder = os.fspath(entry), entry.is_dir(follow_symlinks=False)
            if (
                entry.name in TOOL_FOLDERS
                or entry.name.startswith(SIDECAR_PREFIXES)
                or leaves_out(exclude, path, is_folder)
                or path in (ignored or ())
            ):
                continue
            if leaves_out(patterns, path, is_folder):
                listing.doubtful.append(path)
            elif is_folder:
                pending.append((path, ignored, patterns))
            elif entry.is_file(follow_symlinks=False):
                listing.add(path)


def _hides_code(path: str, listed: set[Path]) -> bool:
    if os.path.islink(path) or any(os.path.exists(f"{path}/{n}") for n in ENVIRONMENT_MARKERS):
        return False
    paths = chain([path], everything_under(Path(path)))
    return any(each.lower().endswith(CODE_ENDINGS) and Path(each) not in listed for each in paths)


def everything_under(top: Path) -> Iterator[str]:
    """Every file and folder that may hold data, whether git ignores it or not."""
    for folder, folders, files in os.walk(top):
        if folder != str(top) and not ENVIRONMENT_MARKERS.isdisjoint((*folders, *files)):
            folders.clear()
            continue
        folders[:] = [name for name in folders if name not in TOOL_FOLDERS]
        for name in (*folders, *files):
            yield os.path.join(folder, name)
