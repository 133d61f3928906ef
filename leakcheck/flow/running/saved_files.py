"""Which entry saves which file, and which loads it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Located
from leakcheck.flow.running.inputs import Files
from leakcheck.flow.state.drafts import UnknownStep
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.values import Value


class Address(NamedTuple):
    """A path as far as it is known."""

    text: str
    located: Located | None
    tail: tuple[str, ...]  # its last parts that are certain
    project: Path
    piped: bool = False  # a table whose path only the command line gives
    is_folder: bool = False  # it stands for the files in it

    def matches(self, other: Address, files: Files) -> bool:
        if other.is_folder:
            folder = self.tail[:-1]
            shared = min(len(folder), len(other.tail))
            return self.project == other.project and folder[-shared:] == other.tail[-shared:]
        if self.piped and other.piped:
            return self.project == other.project
        if self.located and other.located and self.located.path == other.located.path:
            return True
        if HOLE in self.text and self.text == other.text:
            return True
        shared = min(len(self.tail), len(other.tail))
        if self.located and other.located and self.located.exists and other.located.exists:
            return files.are_copies(self.located.path, other.located.path)
        if not shared or self.project != other.project:
            return False
        return self.tail[-shared:] == other.tail[-shared:]


class Saved(NamedTuple):
    address: Address
    entry: Path
    is_table: bool
    via: frozenset[Path]  # the other files whose code does it
    mark: UnknownStep | None = None  # it only hands the file to a program that may change it


class SavedFiles:
    def __init__(self) -> None:
        self.saved: dict[str, list[Saved]] = defaultdict(list)  # by base name, and by `folder/`
        self.saves = 0
        self.unnamed: dict[str, UnknownStep] = {}  # prepared tables, by a pattern of their paths
        self.contents: dict[Path, Mapping[str, Value]] = {}  # as each entry left them, by address
        self.loaded: dict[Path, list[Address]] = defaultdict(list)  # by entry

    def add(self, saved: Saved) -> None:
        self.saves += 1
        folders = (f"{name}/" for name in saved.address.tail[-2:-1])
        for name in (_base_name(saved.address), *folders):
            self.saved[name] = [*(other for other in self.saved[name] if other != saved), saved]

    def writers(self, address: Address, files: Files) -> list[Saved]:
        candidates = self.saved.get(_base_name(address), ())
        found = [saved for saved in candidates if saved.address.matches(address, files)]
        exact = [saved for saved in found if saved.address.text == address.text]
        return exact if exact and HOLE in address.text else found

    def forget(self, entries: set[Path]) -> None:
        for name, saves in self.saved.items():
            self.saved[name] = [saved for saved in saves if saved.entry not in entries]


def _base_name(address: Address) -> str:
    if address.piped:
        return ""
    return address.tail[-1] + "/" * address.is_folder if address.tail else address.text
