"""Which of the project's files a split of a Hugging Face data set is read from."""

from __future__ import annotations

import posixpath
import re

from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.operations.storage import address_of
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Value, items_of, text_of

_BUILDERS = ("json", "text", "csv", "parquet", "arrow", "imagefolder", "audiofolder", "videofolder")
# The words by which the library tells a split's folders and files.
_SPLIT_WORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test", "testing", "eval", "evaluation"),
}
_ALL_WORDS = {word for words in _SPLIT_WORDS.values() for word in words}


def of_split(split: str, path: Value, files: Value, site: Site) -> list[Value]:
    """For `load_dataset`. None for a data set on the hub."""
    folder = site.arg(2, "data_dir")
    if path not in _BUILDERS:
        if not isinstance(path, str) or not _is_local(path, site):
            return []
        folder = path if folder is None else joined_path(path, folder)
    if files is not None:
        return [each if folder is None else joined_path(folder, each) for each in items_of(files)]
    if folder is None:
        return []
    for within in folder, joined_path(folder, "data"):
        if named := _named_for_splits(within, site):
            words = _SPLIT_WORDS.get(split, (split,))
            return [entry for entry, found in named.items() if found.intersection(words)]
    return [folder] if split == "train" else []


def saved_splits(folder: Value, site: Site) -> list[str] | None:
    """For `load_from_disk`. No names for a single data set, and None if it is not known which."""
    shared, located = site.run.shared, address_of(folder, site).located
    if located and located.exists:
        index = shared.files.document(located.path / "dataset_dict.json")
        return list(map(str, index.get("splits", ()))) if isinstance(index, dict) else []
    if located and shared.profiled(located.path):
        return []
    return sorted(_ALL_WORDS) if located and shared.profiled(located.path / "train") else None


def _is_local(path: str, site: Site) -> bool:
    """A name on the hub looks like a path, so a namesake elsewhere in the project is not it."""
    shared, located = site.run.shared, address_of(path, site).located
    if path.startswith((".", "/", "~")) and not (located and located.exists):
        return True
    if not located or located.guessed or path.endswith(".py"):
        return False
    if not located.exists:
        return any(shared.profiled(located.path / name) for name in ("", *_SPLIT_WORDS["train"]))
    return not shared.files.matching(joined_path(path, "*.py"), site.run.entry)  # a loading script


def _named_for_splits(folder: Value, site: Site) -> dict[str, set[str]]:
    """The entries of the folder whose names hold a split's word, and those words."""
    shared, located = site.run.shared, address_of(folder, site).located
    entries = shared.files.matching(joined_path(text_of(folder), "*"), site.run.entry)
    if located and not located.exists:
        known = (word for word in sorted(_ALL_WORDS) if shared.profiled(located.path / word))
        entries = [joined_path(folder, word) for word in known]
    words = {e: _ALL_WORDS & {*re.split(r"[-._ 0-9]", posixpath.basename(e))} for e in entries}
    return {entry: found for entry, found in words.items() if found}
