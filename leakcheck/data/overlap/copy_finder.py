"""The one door to the search for copies. An answer comes from the cache or from the files."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from leakcheck.data.cache import Cache
from leakcheck.data.overlap.inventory import take_inventory
from leakcheck.data.overlap.overlap_records import Corpus, Overlap
from leakcheck.data.read.read_options import parsing_options
from leakcheck.data.read.table_files import stamp


class CopyFinder:
    """Its methods raise `InputError` if a side has nothing that can be compared."""

    def __init__(
        self,
        cache: Cache | None = None,
        may_read: Callable[[Path], bool] = lambda path: True,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self._cache = cache
        self._may_read = may_read
        self._progress = progress or (lambda *_: None)

    def between(self, training: Corpus, held_out: Corpus) -> Overlap:
        """The held-out items that have a copy in training."""
        return self._answer(training, held_out)

    def within(self, corpus: Corpus) -> Overlap:
        """The items that have a copy in the same collection, which a random split would part."""
        return self._answer(corpus)

    def _answer(self, *sides: Corpus) -> Overlap:
        inventories = [take_inventory(side, self._may_read) for side in sides]
        question = ["overlap", os.getcwd(), *map(_asked, sides)]
        stamps = [[[[str(f), _stamp(f)] for f in each.files], each.skipped] for each in inventories]
        saved = self._cache.get(question, stamps) if self._cache else None
        if saved and all(_stamp(Path(file)) == was for file, was in saved["named"].items()):
            return Overlap.from_json(saved["overlap"])

        from leakcheck.data.overlap.comparing import Sweep
        from leakcheck.data.overlap.item_batches import ItemReader

        named: dict[str, str] = {}  # files that tables name. Stamps are taken before any reading.

        def watch(file: Path) -> None:
            named.setdefault(str(file), _stamp(file))

        training, held_out = (ItemReader(inventories[at], self._may_read, watch) for at in (0, -1))
        found = Sweep(training, held_out, len(sides) == 1, self._progress).run()
        if self._cache:
            self._cache.put(question, stamps, {"named": named, "overlap": found.to_json()})
        return found


def _asked(side: Corpus) -> str:
    rest = side._replace(options=parsing_options(side.options), view=None)
    return repr((rest, side.view and side.view.conditions))


def _stamp(file: Path) -> str:
    try:
        return str(stamp([file])[0][1:])
    except (OSError, ValueError):
        return "absent"
