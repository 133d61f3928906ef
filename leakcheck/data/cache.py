"""What is kept between runs: answers about tables as plain JSON, and facts under lock.

An entry is used only if it is whole, and was made from these very files by this very code in this
very folder. Any other is as good as none, and so is a cache that cannot be written.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leakcheck.core import atomic
from leakcheck.core.errors import InputError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

CACHE_FOLDER = ".leakcheck_cache"
_READERS = ("pandas", "pyarrow", "sqlglot", "yaml")  # another version may read a file otherwise
_NONCE_BYTES = 12


class Cache:
    def __init__(self, root: Path) -> None:
        self._folder = root / CACHE_FOLDER
        self._marker = self._folder / ".gitignore"

    def get(self, question: object, stamps: object) -> Any:
        with suppress(OSError, ValueError):
            seal, answer = self._read("table", question)
            if seal.decode() == self._seal(question, stamps, answer.decode()).hex():
                return json.loads(answer)
        return None

    def put(self, question: object, stamps: object, answer: object) -> None:
        """It replaces the answer for older files, so the cache does not grow as a table changes."""
        text = json.dumps(answer)
        with suppress(OSError, InputError):
            self._prepare()
            self._write("table", question, self._seal(question, stamps, text).hex(), text.encode())

    def unlock(self, name: str, key_for: Callable[[Any], str]) -> bytes | None:
        """What `lock` was given, if `key_for` makes the same key from its hint."""
        with suppress(OSError, ValueError):
            label, body = self._read("facts", name)
            seal, hint = json.loads(label)
            if seal == self._seal(name, hint).hex():
                from cryptography.exceptions import InvalidTag

                with suppress(InvalidTag):
                    cipher, data = self._cipher(key_for(hint)), b64decode(body)
                    return cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], label)
        return None

    def lock(self, name: str, hint: object, key: str, data: bytes) -> None:
        """Only the hint can be read without the key, which is stored nowhere."""
        with suppress(OSError, InputError):
            self._prepare()
            label, nonce = (
                json.dumps([self._seal(name, hint).hex(), hint]),
                os.urandom(_NONCE_BYTES),
            )
            locked = self._cipher(key).encrypt(nonce, data, label.encode())
            self._write("facts", name, label, b64encode(nonce + locked))

    def _cipher(self, key: str) -> AESGCM:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(self._seal("key", key))

    def _seal(self, *parts: object) -> bytes:
        """The file system sets the marker's number and time, so a checkout cannot bring them."""
        marker = self._marker.lstat()
        return _digest([marker.st_ino, marker.st_ctime_ns, _code_stamp(), *parts])

    def _prepare(self) -> None:
        if self._folder.is_symlink():
            raise OSError("it leads elsewhere")
        if not os.path.lexists(self._marker):
            atomic.write_text(self._marker, "*\n")

    def _entry(self, kind: str, question: object) -> Path:
        return self._folder / f"{kind}-{_digest(question).hex()}"

    def _read(self, kind: str, question: object) -> tuple[bytes, bytes]:
        entry = self._entry(kind, question)
        if self._folder.is_symlink() or entry.is_symlink() or not entry.is_file():
            raise OSError("it is no entry")
        label, _, body = entry.read_bytes().partition(b"\n")
        return label, body

    def _write(self, kind: str, question: object, label: str, body: bytes) -> None:
        atomic.write_bytes(self._entry(kind, question), f"{label}\n".encode() + body, durable=False)


def _digest(value: object) -> bytes:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=16).digest()


@cache
def _code_stamp() -> str:
    """The version alone would not tell two builds between releases apart."""
    files = [spec.origin for spec in map(find_spec, _READERS) if spec and spec.origin]
    for folder, inner, names in os.walk(Path(__file__).parents[1]):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        files += (os.path.join(folder, name) for name in sorted(names))
    stamps = ((file, os.stat(file)) for file in files)
    return _digest([sys.version, *((file, s.st_size, s.st_mtime_ns) for file, s in stamps)]).hex()
