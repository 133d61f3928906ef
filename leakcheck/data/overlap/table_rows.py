"""Copies among rows of numbers and categories: those that `check` counts, with every pair."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from leakcheck.core.errors import InputError
from leakcheck.core.store_paths import common_folder
from leakcheck.data.columns.judge import sample_rows
from leakcheck.data.copies.chance import chance_share
from leakcheck.data.copies.matching import repeats, twins
from leakcheck.data.copies.repeats import duplicate_rows, shared_rows
from leakcheck.data.overlap.item_batches import ItemReader
from leakcheck.data.overlap.overlap_records import CopyPair, ItemPlace, Uncompared
from leakcheck.data.overlap.shortlists import EqualByChance, Ruling
from leakcheck.data.read.fragments import Reader, open_frame, open_table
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
    rows = sample_rows(len(trained.schema.dtypes))
    train = test = scan(trained, View(theirs), Subject(), rows, columns)
    if is_within:
        copies, equal = duplicate_rows(train, len(train)), repeats(train.prints.content)
    else:
        test = scan(held, View(ours), Subject(), 1, train.plan)
        copies = shared_rows(test, train, len(test))
        equal = twins(test.prints.content, train.prints.content)
    held_out.count_rows(len(test), columns)
    training.count_rows(len(train), columns)

    originals = dict(copies.pairs)
    uncounted = {row + 1: other + 1 for row, other in np.transpose(equal).tolist()}
    uncounted = {row: other for row, other in uncounted.items() if row not in originals}
    sample = train.sample[train.uniform][list(train.plan.content)]
    if uncounted and len(test) * chance_share(sample, len(train)) < _UNLIKELY:
        originals, uncounted = originals | uncounted, {}
    name, their_name = ours.path.as_posix(), theirs.path.as_posix()
    for row, other in originals.items():
        verdict = _verdict(test, row - 1, train, other - 1)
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


def _verdict(test: Scan, row: int, train: Scan, other: int) -> tuple[str, float]:
    if test.prints.content[row] == train.prints.content[other]:
        is_whole = test.prints.whole[row] == train.prints.whole[other]
        return "identical" if is_whole else "reformatted", 1.0
    ours, theirs = test.prints.measures[:, row], train.prints.measures[:, other]
    return "edited", 1 - float(np.nanmean(abs(ours - theirs) / (abs(ours) + abs(theirs) + 1e-30)))
