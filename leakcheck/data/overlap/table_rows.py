"""Copies among rows of numbers and categories: those that `check` counts, with every pair."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakcheck.core.errors import InputError
from leakcheck.core.store_paths import common_folder
from leakcheck.data.copies.chance import chance_share
from leakcheck.data.copies.equal_hashes import ListedMatches
from leakcheck.data.copies.repeats import count_copies, equal_in
from leakcheck.data.overlap.item_batches import ItemReader
from leakcheck.data.overlap.overlap_records import CopyPair, ItemPlace, Uncompared
from leakcheck.data.overlap.shortlists import EqualByChance, Ruling
from leakcheck.data.read.fragments import Reader, open_frame, open_table
from leakcheck.data.scan.sampling import Quota, judged_quota
from leakcheck.data.scan.scanning import Scan, scan
from leakcheck.data.views import Subject, TableRef, View

_UNLIKELY = 0.01  # equal rows that chance would give; below it, even a single one counts


def copied_rows(training: ItemReader, held_out: ItemReader, is_within: bool) -> Iterator[Ruling]:
    ours, theirs = _stacked(held_out), _stacked(training)
    trained = open_table(theirs)
    held = _named_alike(open_table(ours), ours, trained)
    wanted = training.inventory.corpus.columns or _columns(trained)
    columns = sorted({*wanted} & {*_columns(held)} & {*_columns(trained)})
    if not columns:
        raise InputError(f"{theirs.path} and {ours.path} have no column in common")
    train = scan(trained, View(theirs), Subject(), judged_quota(trained), columns)
    test = train if is_within else scan(held, View(ours), Subject(), Quota(1), train.plan)
    copies = count_copies(test, train, len(test))
    equal = equal_in("content", test, train, ListedMatches(len(test)))
    held_out.count_rows(len(test), columns)
    training.count_rows(len(train), columns)

    originals = dict(copies.pairs)
    pairs = zip((equal.rows + 1).tolist(), (equal.originals + 1).tolist(), strict=True)
    uncounted = {row: other for row, other in pairs if row not in originals}
    sample = train.sample[train.uniform][list(train.plan.content)]
    if uncounted and len(test) * chance_share(sample, len(train)) < _UNLIKELY:
        originals, uncounted = originals | uncounted, {}
    name, their_name = ours.path.as_posix(), theirs.path.as_posix()
    verdicts = _verdicts(test, train, np.array([*originals.items()], np.intp).reshape(-1, 2) - 1)
    for (row, other), verdict in zip(originals.items(), verdicts, strict=True):
        yield CopyPair(ItemPlace(name, row), ItemPlace(their_name, other), *verdict)
    yield from (EqualByChance(ItemPlace(name, row)) for row in uncounted)
    yield from (Uncompared(ItemPlace(their_name), limit, False) for limit in copies.unchecked)


def _stacked(side: ItemReader) -> TableRef:
    """Several files are one table, whose rows are numbered through."""
    tables = [side.table(member) for member in side.members("row")]
    if len(tables) == 1:
        return tables[0]
    folder = common_folder([table.path for table in tables])
    files = tuple(file for table in tables for file in table.paths)
    return TableRef(folder, tables[0].options, files)


def _columns(reader: Reader) -> list[str]:
    return [name for name, dtype in reader.schema.dtypes.items() if dtype]


def _named_alike(held: Reader, table: TableRef, trained: Reader) -> Reader:
    """Tables of one width that share few names are matched by the columns' order."""
    ours, theirs = _columns(held), _columns(trained)
    if len(ours) != len(theirs) or 2 * len({*ours} & {*theirs}) >= len(ours):
        return held
    return open_frame(TableRef(table.path), held.read().rename_columns(theirs))


def _verdicts(test: Scan, train: Scan, pairs: NDArray[np.intp]) -> Iterator[tuple[str, float]]:
    def of_pairs(name: str, pairs: NDArray[np.intp]) -> Iterator[tuple[Any, Any]]:
        ours, theirs = test.arrays[name].take(pairs[:, 0]), train.arrays[name].take(pairs[:, 1])
        yield from zip(ours, theirs, strict=True)

    equal = np.array([ours == theirs for ours, theirs in of_pairs("content", pairs)], bool)
    whole = (ours == theirs for ours, theirs in of_pairs("whole", pairs))
    edited = of_pairs("measures", pairs[~equal])
    for is_equal, is_whole in zip(equal, whole, strict=True):
        if is_equal:
            yield "identical" if is_whole else "reformatted", 1.0
        else:
            ours, theirs = next(edited)
            gaps = abs(ours - theirs) / (abs(ours) + abs(theirs) + 1e-30)
            yield "edited", 1 - float(np.nanmean(gaps))
