"""Answers about tables, kept between runs as plain JSON.

An entry is used only if it is whole and was made from these very files by this very code. Any
other is as good as none, and so is a cache that cannot be written.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from leakcheck.core import atomic
from leakcheck.core.errors import InputError

CACHE_FOLDER = ".leakcheck_cache"


class Cache:
    def __init__(self, root: Path) -> None:
        self._folder = root / CACHE_FOLDER

    def get(self, question: object, stamps: object) -> Any:
        entry = self._entry(question)
        try:
            if self._is_linked(entry) or not entry.is_file():
                return None
            seal, _, answer = entry.read_text(encoding="ascii").partition("\n")
            return json.loads(answer) if seal == _seal(question, stamps, answer) else None
        except (OSError, ValueError):
            return None

    def put(self, question: object, stamps: object, answer: object) -> None:
        """It replaces the answer for older files, so the cache does not grow as a table changes."""
        entry, text = self._entry(question), json.dumps(answer)
        ignore = self._folder / ".gitignore"
        with suppress(OSError, InputError):
            if self._is_linked(entry):
                return
            self._folder.mkdir(exist_ok=True)
            if not os.path.lexists(ignore):
                atomic.write_text(ignore, "*\n")
            atomic.write_text(entry, f"{_seal(question, stamps, text)}\n{text}")

    def _entry(self, question: object) -> Path:
        return self._folder / f"table-{_digest(question)}"

    def _is_linked(self, entry: Path) -> bool:
        return self._folder.is_symlink() or entry.is_symlink()


def _seal(question: object, stamps: object, answer: str) -> str:
    return _digest([question, stamps, _code_stamp(), answer])


def _digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=16).hexdigest()


@cache
def _code_stamp() -> list[object]:
    """The version alone would not tell two builds between releases apart."""
    from leakcheck.core.version import __version__

    modules = [(path.name, path.stat()) for path in Path(__file__).parent.rglob("*.py")]
    return [__version__, sorted((name, s.st_size, s.st_mtime_ns) for name, s in modules)]
