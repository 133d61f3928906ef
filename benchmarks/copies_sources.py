"""The public texts and pictures among which copies are planted. They belong to their authors."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from fetch import git, rows_of


class Sources:
    """Reads the commits in `copies.tsv` from the clones that `fetch.py` made."""

    def __init__(self, clones: Path) -> None:
        self._clones = clones
        self._rows = {row["name"]: row for row in rows_of("copies.tsv")}

    def read(self, name: str, path: str) -> bytes:
        return self._git(name, "show", f"{self._rows[name]['commit']}:{path}")

    def json(self, name: str, path: str) -> Any:
        return json.loads(self.read(name, path))

    def field(self, name: str, path: str, key: str) -> list[str]:
        return [json.loads(line)[key] for line in self.read(name, path).splitlines()]

    def rows(self, name: str, path: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(self.read(name, path).decode(), newline="")))

    def photos(self, name: str, folder: str, part: slice = slice(None)) -> list[bytes]:
        listing = self._git(
            name, "ls-tree", "-rz", "--name-only", self._rows[name]["commit"], folder
        )
        paths = [p for p in listing.decode().split("\0") if p.lower().endswith((".jpg", ".jpeg"))]
        return [self.read(name, path) for path in paths[part]]

    def _git(self, name: str, *arguments: str) -> bytes:
        clone = self._clones / self._rows[name]["repo"].replace("/", "+")
        return git(clone / "repo" if (clone / "repo").is_dir() else clone, *arguments)
