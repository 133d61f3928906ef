"""Read a script or a notebook, within limits."""

from __future__ import annotations

from pathlib import Path

from leakcheck.core.errors import InputError
from leakcheck.project.code import CodeFile
from leakcheck.project.overlay import Overlay
from leakcheck.project.scripts import read_script

MAX_SCRIPT_BYTES = 5_000_000
MAX_NOTEBOOK_BYTES = 300_000_000
LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def is_notebook(path: Path) -> bool:
    return path.name.lower().endswith(".ipynb")


def code_bytes(path: Path, overlay: Overlay) -> bytes:
    """Raises `InputError` if they cannot be had."""
    limit = MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_SCRIPT_BYTES
    try:
        if overlay.size(path) > limit:
            raise InputError(f"it is larger than the limit of {limit // 10**6} MB")
        data = overlay.read(path)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
    if data.startswith(LFS_POINTER):
        raise InputError("it is a Git LFS pointer, not the file itself: run `git lfs pull`")
    return data


def read_code(path: Path, data: bytes) -> CodeFile:
    """Raises `InputError` for a file that gives nothing at all."""
    if not is_notebook(path):
        return read_script(path, data)
    from leakcheck.project.notebooks import read_notebook

    return read_notebook(path, data)
