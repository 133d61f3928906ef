"""Whether a path that one piece of code reads is one that another writes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import Located
from leakcheck.flow.state.strings import HOLE

if TYPE_CHECKING:
    from leakcheck.flow.running.inputs import Files


class Address(NamedTuple):
    """A path as far as it is known."""

    text: str
    located: Located | None
    tail: tuple[str, ...]  # its last parts that are certain
    project: Path
    piped: bool = False  # a table whose path only the command line gives
    is_folder: bool = False  # it stands for the files in it

    @property
    def base_name(self) -> str:
        if self.piped:
            return ""
        return self.tail[-1] + "/" * self.is_folder if self.tail else self.text

    @property
    def found_as(self) -> tuple[str, ...]:
        """The base names of the addresses that it can match."""
        return self.base_name, *(f"{name}/" for name in self.tail[-2:-1])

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

    def plain(self) -> Address:
        """Without what the interpreter notes on its text."""
        return self._replace(text=str(self.text))
