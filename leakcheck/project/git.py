"""Ask git what it ignores and what has changed, without letting its settings start a program."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.errors import InputError

_SECONDS = 60
_EMPTY = "LEAKCHECK_EMPTY"
# A hook's environment names its own repository, which need not be the one that is asked about.
_OF_A_HOOK = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
# A partial clone fetches what it lacks, with a command that its settings choose.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}


class ChangedFile(NamedTuple):
    """How the working tree differs from a commit at one path."""

    path: Path
    old_path: Path | None = None  # None if it was added, and another if it was renamed
    old_blob: str | None = None  # None unless it was a plain file


def ignored_under(folder: str) -> frozenset[str] | None:
    """The untracked files and folders that git ignores. None if no repository tracks the folder.

    Where git is missing or refuses, any file may be tracked, so none is ignored.
    """
    top = repository_of(Path(folder))
    if top is None or (str(top) != folder and _answer(top, folder, "check-ignore", ".")):
        return None
    listed = _answer(top, folder, "ls-files", "-zoi", "--exclude-standard", "--directory")
    names = filter(None, listed.split("\0"))
    return frozenset(os.path.normpath(os.path.join(folder, name)) for name in names)


def repository_of(folder: Path) -> Path | None:
    return next((up for up in (folder, *folder.parents) if os.path.exists(up / ".git")), None)


def changes_since(top: Path, ref: str) -> list[ChangedFile]:
    """Since the commit that `ref` and HEAD last shared. Uncommitted and untracked files count."""
    commit = _answer(top, top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not commit:
        _git(top, top, "rev-parse")  # it may be missing, or refuse the repository
        raise InputError(f"git knows no commit `{ref}`; a CI checkout may have to fetch it")
    base = _answer(top, top, "merge-base", commit.strip(), "HEAD").strip()
    if not base:
        raise InputError(f"HEAD shares no commit with `{ref}`; a shallow clone must be deepened")
    # To compare a file, git would run its filter, which is a program that the settings name.
    filters = _answer(top, top, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    options = "--raw", "-z", "-M", "--no-abbrev", "--no-relative", "--ignore-submodules=dirty"
    raw = _git(top, top, "diff", *options, base, "--", unset=filters.split("\0")[:-1])
    fields, changes = iter(os.fsdecode(raw).split("\0")[:-1]), {}
    for heading in fields:
        mode, _, blob, _, status = heading.split()
        old = top / next(fields)
        path = top / next(fields) if status.startswith("R") else old
        was = None if status == "A" else old
        changes[path] = ChangedFile(path, was, blob if mode.startswith(":100") else None)
    untracked = os.fsdecode(_git(top, top, "ls-files", "-zo", "--exclude-standard"))
    for name in untracked.split("\0")[:-1]:
        changes.setdefault(top / name, ChangedFile(top / name))
    return list(changes.values())


def blob_contents(top: Path, blobs: Sequence[str]) -> Iterator[bytes]:
    stream = BytesIO(_git(top, top, "cat-file", "--batch", given=blobs))
    for blob in blobs:
        _, kind, *size = stream.readline().split()
        if kind != b"blob":
            raise InputError(f"git lacks the object {blob}; a partial clone must fetch it")
        yield stream.read(int(size[0]) + 1)[:-1]


def _answer(top: Path, folder: str | Path, *arguments: str) -> str:
    """What it prints, or nothing if it fails."""
    try:
        return os.fsdecode(_git(top, folder, *arguments))
    except InputError:
        return ""


def _git(
    top: Path,
    folder: str | Path,
    *arguments: str,
    unset: Sequence[str] = (),
    given: Sequence[str] = (),
) -> bytes:
    import shutil
    import subprocess

    program = shutil.which("git")
    if not program or not os.path.isabs(program):  # else the checkout could supply it
        raise InputError("git is not installed")
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    emptied = (f"--config-env={name}={_EMPTY}" for name in unset)
    settings = f"--work-tree={top}", "-c", "core.fsmonitor=", *emptied
    try:
        done = subprocess.run(
            [program, "-C", folder, *settings, *arguments],
            env=environment | _OFFLINE | {_EMPTY: ""},
            input="".join(f"{line}\n" for line in given).encode(),
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise InputError(f"git did not answer: {type(error).__name__}") from error
    if done.returncode:
        complaint = os.fsdecode(done.stderr).partition("\n")[0]
        raise InputError(f"`git {arguments[0]}` failed: {complaint}")
    return done.stdout
