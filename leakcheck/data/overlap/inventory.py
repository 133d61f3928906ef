"""Which files a side consists of, and how each is to be read. It opens few, and imports little."""

from __future__ import annotations

import glob
import mimetypes
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.core.store_paths import StorePath
from leakcheck.data.overlap.overlap_records import (
    ONLY_LABELS,
    AbsentItems,
    Corpus,
    ItemPlace,
    Uncompared,
)
from leakcheck.data.read.table_files import LFS_POINTER, data_files, first_bytes
from leakcheck.project.discovery import (
    IMAGE_ENDINGS,
    SIDECAR_PREFIXES,
    TABLE_ENDINGS,
    TOOL_FOLDERS,
    entries_of,
)

Form = Literal["table", "lines", "text", "image", "file"]
_OTHER_MEDIA = (".flac", ".ogg", ".m4a", ".mkv", ".npy", ".npz", ".dcm", ".nii", ".pt", ".pdf")
_RECORDS = re.compile(r"\.(json|ods|xlsb)(\.(gz|bz2|xz|zst|zip))?$")
_LINES = re.compile(r"\.(txt|text)(\.(gz|bz2|xz|zst|zip))?$")
_ABOUT_THE_DATA = re.compile(
    r"(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini|_success|_(common_)?metadata"
    r"|dataset_infos?\.json|.*\.(dvc|crc)"
)
_MEDIA_A_LIST = 3  # texts and tables that are so outnumbered describe the other files
_FILES_A_SHARD = 200  # more JSON files than this in a folder are documents, and not shards


class SideFile(NamedTuple):
    form: Form
    files: tuple[Path, ...]  # several for the shards of one table
    path: Path

    @property
    def name(self) -> str:
        """As places show it."""
        return self.path.as_posix()


class Inventory(NamedTuple):
    corpus: Corpus
    members: list[SideFile]
    skipped: list[Uncompared]

    @property
    def files(self) -> list[Path]:
        return [file for member in self.members for file in member.files]


def take_inventory(corpus: Corpus, may_read: Callable[[Path], bool]) -> Inventory:
    found = Inventory(corpus, [], [])
    if corpus.view:
        parts = tuple(file for path in corpus.paths for file in data_files(path, may_read))
        found.members.append(SideFile("table", parts, corpus.view.table.path))
        return found
    for path in corpus.paths:
        if not path.exists() and (matches := _matches(path)):
            each = (file for m in matches for file in _files_at(m, found.skipped))
            found.members.extend(_members(path, dict.fromkeys(each), may_read, found.skipped))
        elif not path.exists() and not path.with_name(f"{path.name}.dvc").exists():
            raise AbsentItems(f"{path}: no such file or folder")
        elif not path.is_dir() or not may_read(path):
            form = "lines" if _LINES.search(path.name.lower()) else _form(path)
            is_table = form == "text" and path.suffix.lower() in (".data", ".dat")
            parts = tuple(data_files(path, may_read))
            found.members.append(SideFile("table" if is_table else form, parts, path))
        elif (path / "dataset_dict.json").exists():
            splits = ", ".join(sorted(each.name for each in path.iterdir() if each.is_dir()))
            raise InputError(f"{path} holds several splits; name one of its folders: {splits}")
        elif (path / "state.json").exists() and (shards := _matches(path / "data-*.arrow")):
            found.members.append(SideFile("table", tuple(shards), path))
        else:
            files = _files_at(path, found.skipped)
            found.members.extend(_members(path, files, may_read, found.skipped))
    for member in found.members[:1]:
        with suppress(OSError):  # it is listed when it is read
            if first_bytes(member.files[0]).startswith(LFS_POINTER):
                raise AbsentItems(f"{member.name}: only its Git LFS pointer is here")
    return found


def medium_by_name(name: str) -> Literal["image", "file"] | None:
    name = name.lower()
    if name.endswith(IMAGE_ENDINGS):
        return "image"
    sort = mimetypes.types_map.get(os.path.splitext(name)[1], "")
    return "file" if sort.startswith(("audio", "video")) or name.endswith(_OTHER_MEDIA) else None


def _matches(pattern: Path) -> list[Path]:
    if isinstance(pattern, StorePath):
        return [*pattern.matches()]
    top = next(filter(Path.exists, pattern.parents), Path())
    names = glob.glob(str(pattern.relative_to(top)), root_dir=top, recursive=True)
    return [top / name for name in sorted(names)]


def _files_at(path: Path, skipped: list[Uncompared]) -> Iterable[Path]:
    return _walk(path, set(), skipped) if path.is_dir() else [path]


def _members(
    top: Path, files: Iterable[Path], may_read: Callable[[Path], bool], skipped: list[Uncompared]
) -> list[SideFile]:
    members = []
    for file in files:
        try:
            if not may_read(file):
                raise PermissionError(0, "it lies outside the project")
            if not file.is_file():
                raise OSError(0, "it is a broken link, or no ordinary file")
            members.append(SideFile(_form(file), (file,), file))
        except OSError as error:
            skipped.append(
                Uncompared(ItemPlace(file.as_posix()), f"cannot be read: {error.strerror}")
            )
    media = [member for member in members if member.form in ("image", "file")]
    stems = {member.files[0].stem for member in media}
    others = [m for m in members if m.form in ("table", "text") and m.files[0].stem not in stems]
    kept = media if len(media) > _MEDIA_A_LIST * len(others) else media + others
    if left_out := len(members) - len(kept):
        reason = f"{left_out:,} {ONLY_LABELS}"
        skipped.append(Uncompared(ItemPlace(top.as_posix()), reason, is_failure=False))
    members = kept
    if sum(member.name.endswith(".json") for member in members) > _FILES_A_SHARD:
        return [m._replace(form="text") if m.name.endswith(".json") else m for m in members]
    return members


def _walk(folder: Path, above: set[str], skipped: list[Uncompared]) -> Iterator[Path]:
    """Links are followed, since splits are often made of them."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        entries = entries_of(folder)
    except OSError as error:
        skipped.append(
            Uncompared(ItemPlace(folder.as_posix()), f"cannot be read: {error.strerror}")
        )
        return
    for entry in entries:
        if entry.name.startswith((".", *SIDECAR_PREFIXES)) or entry.name in TOOL_FOLDERS:
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from _walk(folder / entry.name, above | {real}, skipped)
        elif not _ABOUT_THE_DATA.fullmatch(entry.name.lower()):
            yield folder / entry.name


def _form(file: Path) -> Form:
    name = file.name.lower()
    if medium := medium_by_name(name):
        return medium
    if name.endswith(TABLE_ENDINGS) or _RECORDS.search(name):
        return "table"
    if _LINES.search(name) or not file.is_file():
        return "text"
    with file.open("rb") as stream:
        head = stream.read(4096)
    if head.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        return "image"
    is_binary = re.search(rb"[\x00-\x06]", head) and not head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return "file" if is_binary else "text"
