"""The tables at the URLs on the command line, and which of them a URL in the code names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from leakcheck.core.places import Located
from leakcheck.core.store_paths import StorePath
from leakcheck.project.discovery import SIDECAR_PREFIXES, TABLE_ENDINGS, entries_of, is_partitioned


class NamedStores:
    def __init__(self, named: Iterable[Path], data_dir: Path | None) -> None:
        self._named = [path for path in named if isinstance(path, StorePath)]
        self.tops = [*self._named, *([data_dir] if isinstance(data_dir, StorePath) else [])]

    @cached_property
    def tables(self) -> list[Path]:
        """A named file is one whatever its ending, and so is a partitioned folder."""
        return [table for top in self._named for table in _tables_at(top)]

    def at(self, parts: Sequence[str]) -> Located | None:
        """By a URL's scheme, bucket and key. The scheme may differ, as Spark's `s3a` does."""
        for top in self.tops:
            ours = tuple(filter(None, (top.parts[1].partition(":")[2], *top.parts[2:])))
            if tuple(parts[1 : len(ours) + 1]) == ours:
                path = top.joinpath(*parts[len(ours) + 1 :])
                return Located(path, path.exists())
        return None

    def namesakes(self, name: str) -> list[Path]:
        return [path for path in dict.fromkeys([*self.tops, *self.tables]) if path.name == name]


def _tables_at(path: StorePath) -> Iterator[StorePath]:
    if not path.is_dir() or is_partitioned(path, entries_of(path)):
        yield path
        return
    for inner in sorted(path.iterdir()):
        is_data = inner.is_dir() or inner.name.lower().endswith(TABLE_ENDINGS)
        if is_data and not inner.name.startswith((".", *SIDECAR_PREFIXES)):
            yield from _tables_at(inner)
