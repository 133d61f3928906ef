"""The hash under which DVC or Git LFS keeps a table, which a checkout has without the data."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from leakcheck.core.store_paths import StorePath
from leakcheck.project.documents import read_document

_LFS_POINTER = re.compile(rb"version https://git-lfs.*?\soid sha256:(\w+)", re.DOTALL)


def version_of(path: Path, may_read: Callable[[Path], bool]) -> str | None:
    """A folder's hash stands for every file in it."""
    if isinstance(path, StorePath):
        return None
    folders = list(filter(may_read, path.parents))
    for folder in folders:
        for pointer in filter(may_read, [*sorted(folder.glob("?*.dvc")), folder / "dvc.lock"]):
            for output in _outputs(read_document(pointer)):
                tracked = Path(os.path.normpath(folder / str(output.get("path"))))
                found = output.get("md5") or output.get("etag") or output.get("checksum")
                if found and path.is_relative_to(tracked):
                    return f"DVC {found}"
    if not (may_read(path) and path.is_file()):
        return None
    with path.open("rb") as file:
        if pointed := _LFS_POINTER.match(file.read(1024)):
            return f"Git LFS {pointed[1].decode()}"
        attributes = filter(may_read, (folder / ".gitattributes" for folder in folders))
        if any(each.is_file() and b"filter=lfs" in each.read_bytes() for each in attributes):
            file.seek(0)
            return f"Git LFS {hashlib.file_digest(file, 'sha256').hexdigest()}"
    return None


def _outputs(document: Any) -> Iterator[dict[str, Any]]:
    """Those of a `.dvc` file, or of each stage in a lock file."""
    if isinstance(document, dict):
        if isinstance(outputs := document.get("outs"), list):
            yield from (output for output in outputs if isinstance(output, dict))
        for inner in document.values():
            yield from _outputs(inner)
