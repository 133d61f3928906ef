"""What `leakcheck overlap` does, for the command line and the Python API alike."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from leakcheck.core.store_paths import named_path
from leakcheck.data.cache import Cache
from leakcheck.data.overlap.copy_finder import CopyFinder
from leakcheck.data.overlap.overlap_records import Corpus, Overlap


def find_overlap(
    train: str | os.PathLike[str],
    test: str | os.PathLike[str],
    columns: Iterable[str],
    progress: Callable[[str, int, int], None] | None = None,
) -> Overlap:
    """It reads no settings, and keeps its cache in the working directory."""
    named = tuple(columns)
    finder = CopyFinder(Cache(Path.cwd()), progress=progress)
    return finder.between(*(Corpus((named_path(side),), named) for side in (train, test)))
