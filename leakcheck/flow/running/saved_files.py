"""Which entry saves which file, and which loads it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from leakcheck.flow.running.addresses import Address
from leakcheck.flow.running.inputs import Files
from leakcheck.flow.state.drafts import UnknownStep
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.values import Value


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
        for name in saved.address.found_as:
            self.saved[name] = [*(other for other in self.saved[name] if other != saved), saved]

    def writers(self, address: Address, files: Files) -> list[Saved]:
        candidates = self.saved.get(address.base_name, ())
        found = [saved for saved in candidates if saved.address.matches(address, files)]
        exact = [saved for saved in found if saved.address.text == address.text]
        return exact if exact and HOLE in address.text else found

    def forget(self, entries: set[Path]) -> None:
        for name, saves in self.saved.items():
            self.saved[name] = [saved for saved in saves if saved.entry not in entries]
