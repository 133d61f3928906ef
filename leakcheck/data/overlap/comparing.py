"""The pipeline: index the held-out side, stream training past it, and confirm each candidate."""

from __future__ import annotations

import random
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from leakcheck.core.errors import InputError, unknown_name
from leakcheck.data.overlap.file_matcher import FileMatcher
from leakcheck.data.overlap.item_batches import ItemReader
from leakcheck.data.overlap.overlap_records import (
    AbsentItems,
    CopyPair,
    Extent,
    ItemPlace,
    Medium,
    Overlap,
    Uncompared,
)
from leakcheck.data.overlap.record_fields import names_answer
from leakcheck.data.overlap.record_texts import text_batches
from leakcheck.data.overlap.shortlists import (
    BatchDigest,
    EqualByChance,
    ItemColumns,
    Load,
    Matcher,
    Ruling,
    already_read,
    batched,
)
from leakcheck.data.overlap.text_matcher import TextMatcher
from leakcheck.data.views import OutOfReach, TableError
from leakcheck.data.workers import WORKERS, Held

C = TypeVar("C")
E = TypeVar("E")
MOST_PROBES = 20_000  # within one collection, copies are sought for a sample of this many items
_FILES = 256  # in a batch


@dataclass
class Sweep:
    training: ItemReader
    held_out: ItemReader
    is_within: bool  # both read the same collection
    progress: Callable[[str, int, int], None]

    def run(self) -> Overlap:
        if not self._is_wanted():
            return Overlap(Extent({}), Extent({}))
        shared = self._shared_media()
        # The products are small, so more threads would only spin. Pillow warns of odd files.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            rulings = [ruling for medium in shared for ruling in self._rulings(medium)]
        for side in self.held_out, self.training:
            if not any(side.counts.values()):
                raise _nothing_read(side)
        pairs = [r for r in rulings if isinstance(r, CopyPair)]
        pairs = [p for p in pairs if not self.is_within or p.held_out != p.training]
        pairs.sort(key=lambda p: (p.held_out, -p.similarity, p.kind != "identical", p.training))
        closest: dict[tuple[ItemPlace, ItemPlace], CopyPair] = {}
        for pair in pairs:  # a record's prompt and answer, or a long file's pieces, are one place
            closest.setdefault(pair[:2], pair._replace(similarity=round(pair.similarity, 2)))
        copies = {pair.held_out for pair in pairs}
        by_chance = {r for r in rulings if isinstance(r, EqualByChance) and r.place not in copies}
        skipped = [*self.held_out.skipped, *self.training.skipped, *self._unmatched(shared)]
        skipped += (ruling for ruling in rulings if isinstance(ruling, Uncompared))
        return Overlap(
            self.held_out.extent,
            self.training.extent,
            tuple(closest.values()),
            tuple(dict.fromkeys(skipped)),
            len({each.place for each in by_chance}),
            len({each.place for each in by_chance if each.is_stock}),
        )

    def _is_wanted(self) -> bool:
        """A side that could not be read is, so that its fault is told."""
        media, names = self.training.media, self.held_out.column_names
        wanted = self.training.inventory.corpus.media
        if wanted and media and media.isdisjoint(wanted):
            return False
        return not self.held_out.inventory.corpus.needs_answers or any(map(names_answer, names))

    def _shared_media(self) -> list[Medium]:
        sides = self.training, self.held_out
        for side in sides:
            if not side.media:
                raise _nothing_read(side)
        known = self.training.column_names | self.held_out.column_names
        for name in chain.from_iterable(side.inventory.corpus.columns for side in sides):
            if name not in known:
                raise InputError(unknown_name("column", name, known))
        if shared := sorted(self.training.media & self.held_out.media):
            return shared
        first, second = (
            f"{_name(side)} holds {' and '.join(f'{m}s' for m in sorted(side.media))}"
            for side in sides
        )
        raise InputError(
            f"{first}, but {second}; name the columns to compare with `leakcheck overlap --column`"
        )

    def _unmatched(self, shared: list[Medium]) -> Iterator[Uncompared]:
        for side in self.held_out, self.training:
            for medium in sorted(side.media.difference(shared)):
                reason = f"its {medium}s were not compared, since the other side has none"
                yield Uncompared(ItemPlace(_name(side)), reason, is_failure=False)

    def _rulings(self, medium: Medium) -> Iterator[Ruling]:
        if medium == "row":
            from leakcheck.data.overlap.table_rows import copied_rows

            self.progress("comparing rows", 0, 1)
            return copied_rows(self.training, self.held_out, self.is_within)
        if medium == "text":
            start = text_batches(self.training.aside().texts(with_answers=True))
            matcher = partial(TextMatcher, is_within=self.is_within)
            texts = self.held_out.texts(with_answers=False)
            loads = self.training.text_loads(WORKERS.get())
            return self._matched(matcher, texts, start, loads, medium)
        first, files = (
            batched(side.stored(medium), lambda _: 1, _FILES)
            for side in (self.training.aside(), self.training)
        )
        stored = self.held_out.stored(medium), first, map(already_read, files), medium
        if medium == "file":
            return self._matched(FileMatcher, *stored)
        from leakcheck.data.overlap.picture_matcher import PictureMatcher

        return self._matched(PictureMatcher, *stored)

    def _matched(
        self,
        matcher_of: Callable[[ItemColumns[C], ItemColumns[C]], Matcher[C, E]],
        held_out: Iterable[ItemColumns[C]],
        start: Iterator[ItemColumns[C]],
        loads: Iterator[Load[C]],
        medium: Medium,
    ) -> Iterator[Ruling]:
        """`start` gives the first batch of training, which shows the matcher what is common."""
        noun = f"{medium}s"
        self.progress(f"reading the held-out {noun}", 0, 1)
        probes = _gathered(held_out, MOST_PROBES if self.is_within else None)
        if self.is_within and len(probes) < (total := self.held_out.counts[medium]):
            self.held_out.counts[medium] = len(probes)
            reason = f"copies were sought for a sample of {len(probes):,} of its {total:,} {noun}"
            yield Uncompared(ItemPlace(_name(self.held_out)), reason, is_failure=False)
        if not probes:
            return
        matcher, workers = matcher_of(probes, next(start, ItemColumns())), WORKERS.get()

        def reported(digest: BatchDigest[E]) -> BatchDigest[E]:
            read, total = self.training.counts[medium], len(self.training.inventory.members)
            self.progress(f"files, {read:,} training {noun}", self.training.finished, total)
            return digest

        summarise = partial(_summarised, workers.share(matcher))
        digest: BatchDigest[E] = BatchDigest()
        for each in workers.map(summarise, loads):
            digest = digest.merge(reported(each))
        self.progress("confirming the candidates", 0, 1)
        yield from digest.skipped
        yield from matcher.confirm(digest)


def _summarised(matcher: Held[Matcher[C, E]], load: Load[C]) -> BatchDigest[E]:
    """One task. A worker that lacks the files must not call each of them unreadable."""
    digest: BatchDigest[E] = BatchDigest()
    try:
        for batch in load():
            if isinstance(file := batch.contents[0], Path) and not file.exists():
                raise OutOfReach(file, "it is absent")
            digest = digest.merge(matcher.get().summarise(batch))
    except OutOfReach:
        raise
    except TableError as error:
        damage = Uncompared(ItemPlace(error.path.as_posix()), error.reason)
        return digest.merge(BatchDigest(skipped=(damage,)))
    return digest


def _gathered(parts: Iterable[ItemColumns[C]], most: int | None) -> ItemColumns[C]:
    """All of them, or a seeded sample."""
    items: ItemColumns[C] = ItemColumns()
    lots, seen = random.Random(0), 0
    for part in parts:
        room = len(part) if most is None else most - len(items)
        items.extend(part.cut(slice(room)))
        for at in range(room, len(part)):
            if (slot := lots.randrange(seen + at + 1)) < len(items):
                items.paths[slot], items.rows[slot] = part.place(at)
                items.contents[slot] = part.contents[at]
        seen += len(part)
    return items


def _name(side: ItemReader) -> str:
    return ", ".join(path.as_posix() for path in side.inventory.corpus.paths)


def _nothing_read(side: ItemReader) -> InputError:
    if side.skipped:
        error = AbsentItems if side.lacks_files else InputError
        return error(f"{side.skipped[0].place}: {side.skipped[0].reason}")
    return AbsentItems(f"{_name(side)}: there is nothing in it to compare")
