"""Read a script, a notebook or a query, within limits."""

from __future__ import annotations

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from leakcheck.core.errors import InputError
from leakcheck.project.code import Cell, CodeFile
from leakcheck.project.documents import QUERY_ENDING
from leakcheck.project.overlay import Overlay
from leakcheck.project.scripts import read_script

MAX_SCRIPT_BYTES = 5_000_000
MAX_NOTEBOOK_BYTES = 300_000_000
LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def is_notebook(path: Path) -> bool:
    return path.name.lower().endswith(".ipynb")


def is_query(path: Path) -> bool:
    return path.name.lower().endswith(QUERY_ENDING)


def _query_text(data: bytes) -> str:
    """What does not decode is in a comment or a constant, whose letters do not matter here."""
    encoding = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", data.decode(encoding, "replace")).replace("\0", " ")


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
    if is_query(path):
        return CodeFile(path, [Cell(None, _query_text(data), None)])
    if not is_notebook(path):
        return read_script(path, data)
    from leakcheck.project.notebooks import read_notebook

    return read_notebook(path, data)
