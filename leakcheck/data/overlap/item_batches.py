"""Read one side as a stream of batches of texts, pictures or other files."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from leakcheck.data.overlap.inventory import Inventory, SideFile
from leakcheck.data.overlap.manifests import homes_of, is_file
from leakcheck.data.overlap.overlap_records import Extent, ItemPlace, Medium, Uncompared
from leakcheck.data.overlap.record_fields import (
    Fields,
    choose_fields,
    stored_in,
)
from leakcheck.data.overlap.record_texts import TextBlock, text_batches, texts_in
from leakcheck.data.overlap.shortlists import ItemColumns, Load, Stored, already_read
from leakcheck.data.read.damage import naming_damage
from leakcheck.data.read.fragments import open_table, stored_blocks, stored_parts
from leakcheck.data.read.streams import encoding_of, open_text, pieces
from leakcheck.data.read.table_files import data_files, first_bytes
from leakcheck.data.views import Subject, TableError, TableRef
from leakcheck.data.workers import Workers

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

T = TypeVar("T")
_PIECE = 1 << 20  # characters
_LINE = 1 << 24
_SAMPLED_ROWS = 100
_SOUGHT = 20  # of a column's paths, to find the folder that they start from


class ItemReader:
    """What cannot be read goes into `skipped`, and the rest is still read."""

    def __init__(
        self,
        inventory: Inventory,
        may_read: Callable[[Path], bool],
        watch: Callable[[Path], None],
    ) -> None:
        """`watch` hears of each file that a table names, before it is read."""
        self.inventory = inventory
        self._may_read = may_read
        self._watch = watch
        self.skipped = list(inventory.skipped)
        self.counts: Counter[str] = Counter()
        self.finished = 0  # members
        self.lacks_files = False  # that its tables name
        self._homes: dict[SideFile, list[Path]] = {}
        self._kept: dict[SideFile, NDArray[np.int64]] = {}  # the numbers of the rows that count
        self.column_names: dict[str, None] = {}
        self._fields: dict[SideFile, Fields] = {}
        for member in inventory.members:
            try:
                self._fields[member] = self._fields_of(member)
            except TableError as error:
                self.skipped.append(Uncompared(ItemPlace(member.name), error.reason))

    @property
    def media(self) -> set[Medium]:
        return {fields.medium for fields in self._fields.values()}

    @property
    def extent(self) -> Extent:
        used = (fields for fields in self._fields.values() if self.counts[fields.medium])
        columns = dict.fromkeys(name for fields in used for name in fields.compared)
        return Extent(dict(+self.counts), tuple(columns))

    def count_rows(self, rows: int, columns: list[str]) -> None:
        """Plain rows are read by `table_rows`."""
        self.counts["row"] = rows
        self._fields |= dict.fromkeys(self.members("row"), Fields("row", tuple(columns)))

    def members(self, medium: Medium) -> list[SideFile]:
        return [member for member, fields in self._fields.items() if fields.medium == medium]

    def table(self, member: SideFile) -> TableRef:
        corpus = self.inventory.corpus
        options = ({} if corpus.view else _evident_options(member.files[0])) | dict(corpus.options)
        return TableRef(member.path, options, member.files)

    def texts(
        self, with_answers: bool, members: Iterable[SideFile] = ()
    ) -> Iterator[ItemColumns[str]]:
        read_table = partial(self._record_texts, with_answers)
        return self._each(members or self.members("text"), read_table, self._file_texts)

    def text_loads(self, workers: Workers) -> Iterator[Load[str]]:
        """The training texts. The tasks read a table, unless only some of its rows count."""
        read_table = partial(self._text_blocks, workers)
        for is_whole, members in groupby(self.members("text"), self._is_whole_table):
            if is_whole:
                yield from self._each(members, read_table, read_table)
            else:
                yield from map(already_read, text_batches(self.texts(True, members)))

    def stored(self, medium: Medium) -> Iterator[ItemColumns[Stored]]:
        return self._each(self.members(medium), self._record_files, self._whole_file)

    def aside(self) -> ItemReader:
        """A twin, whose reading counts for nothing here."""
        twin = copy(self)
        twin.counts, twin.skipped = Counter(), []
        return twin

    def _each(
        self,
        members: Iterable[SideFile],
        read_table: Callable[[SideFile], Iterator[T]],
        read_file: Callable[[SideFile], Iterator[T]],
    ) -> Iterator[T]:
        for member in members:
            try:
                yield from read_table(member) if member.form == "table" else read_file(member)
            except TableError as error:
                self.skipped.append(Uncompared(ItemPlace(member.name), error.reason))
            self.finished += 1

    def _whole_file(self, member: SideFile) -> Iterator[ItemColumns[Stored]]:
        self.counts[member.form] += 1
        yield ItemColumns([member.name], [None], [member.files[0].absolute()])

    def _fields_of(self, member: SideFile) -> Fields:
        if member.form != "table":
            return Fields("text" if member.form == "lines" else member.form, ())
        head = next(self._parts(member), None)
        if head is None:
            raise TableError(member.files[0], "cannot be read: it has no rows")
        part = head[1]
        self.column_names |= dict.fromkeys(part.column_names)
        corpus = self.inventory.corpus
        named = [name for name in corpus.columns if name in part.column_names]
        sample = {name: part[name][:_SAMPLED_ROWS].to_pylist() for name in part.column_names}
        cells = (cell for column in sample.values() for cell in column[:_SOUGHT])
        self._homes[member] = homes_of(member.files[0], cells, self._may_read)
        return choose_fields(
            sample, named, lambda name: bool(self._located(member, name)), corpus.inputs
        )

    def _is_whole_table(self, member: SideFile) -> bool:
        corpus = self.inventory.corpus
        view, is_cut = corpus.view, corpus.options.get("nrows") or corpus.options.get("skipfooter")
        is_filtered = view and (view.conditions or corpus.unique_by or is_cut)
        return member.form == "table" and not is_filtered

    def _kept_parts(self, member: SideFile) -> Iterator[tuple[Sequence[int], pa.Table]]:
        """Without the rows that the code filters out, or drops as duplicates."""
        corpus = self.inventory.corpus
        if not corpus.view or self._is_whole_table(member):
            yield from self._parts(member)
            return
        from leakcheck.data.scan.sampling import Quota
        from leakcheck.data.scan.scanning import scan

        if member not in self._kept:
            view = corpus.view._replace(distinct=bool(corpus.unique_by))
            found = scan(open_table(view.table), view, Subject(), Quota(1), corpus.unique_by)
            self._kept[member] = found.numbers.fetch()
        kept = self._kept[member]
        for rows, part in self._parts(member):
            start, stop = kept.searchsorted([rows.start, rows.stop])
            if start < stop:
                yield kept[start:stop].tolist(), part.take(kept[start:stop] - rows.start)

    def _parts(self, member: SideFile) -> Iterator[tuple[range, pa.Table]]:
        """With their rows' numbers. A view's are those that the other checks give them."""
        options, row = self.table(member).options, 1
        blanks = not self.inventory.corpus.view
        for part in chain.from_iterable(stored_parts(f, options, blanks) for f in member.files):
            if len(set(part.column_names)) < part.num_columns:
                raise TableError(member.files[0], "two of its columns have the same name")
            if len(part):
                yield range(row, row + len(part)), part
            row += len(part)

    def _record_texts(self, with_answers: bool, member: SideFile) -> Iterator[ItemColumns[str]]:
        for rows, part in self._kept_parts(member):
            self.counts["text"] += len(rows)
            yield from texts_in(part, member.name, rows, self._fields[member], with_answers)

    def _text_blocks(self, workers: Workers, member: SideFile) -> Iterator[Load[str]]:
        options, fields, row = self.table(member).options, self._fields[member], 1
        blanks = not self.inventory.corpus.view
        unwanted = frozenset(self.column_names).difference(fields.compared, fields.answers)
        for file in member.files:
            for block in stored_blocks(file, options, blanks, workers, unwanted):
                self.counts["text"] += block.rows
                yield TextBlock(member.path, fields, row, block).batches
                row += block.rows

    def _file_texts(self, member: SideFile) -> Iterator[ItemColumns[str]]:
        file, row = data_files(member.files[0])[0], 1
        with naming_damage(file), open_text(file, encoding_of(file)) as stream:
            if member.form == "text":
                self.counts["text"] += 1
                for piece in pieces(stream, _PIECE):
                    yield ItemColumns([member.name], [None], [piece])
            while lines := stream.readlines(_PIECE):
                self.counts["text"] += len(lines) - sum(map(str.isspace, lines))
                yield ItemColumns(
                    [member.name] * len(lines), list(range(row, row + len(lines))), lines
                )
                row += len(lines)

    def _record_files(self, member: SideFile) -> Iterator[ItemColumns[Stored]]:
        fields = self._fields[member]
        for rows, part in self._kept_parts(member):
            items: ItemColumns[Stored] = ItemColumns()
            for name in filter(part.column_names.__contains__, fields.compared):
                for row, cell in zip(rows, part[name].to_pylist(), strict=True):
                    for stored in stored_in(cell):
                        place = ItemPlace(member.name, row)
                        if (
                            found := self._located(member, stored)
                            if isinstance(stored, str)
                            else stored
                        ):
                            items.add(place, found)
                        else:
                            self.lacks_files = True
                            self.skipped.append(
                                Uncompared(place, f"the file in `{name}` was not found")
                            )
            self.counts[fields.medium] += len(set(items.rows))
            yield items

    def _located(self, member: SideFile, written: str) -> Path | None:
        files = (folder / written.replace("\\", "/") for folder in self._homes[member])
        for file in filter(self._may_read, files):
            self._watch(file)
            if is_file(file):
                return file
        return None


def _evident_options(file: Path) -> dict[str, object]:
    """What the code that reads the file would say, and its first two lines show."""
    endings = {ending.lower() for ending in file.suffixes[-2:]} & {".json", ".csv"}
    if not endings or first_bytes(file).startswith((b"PAR1", b"ARROW1")):
        return {}
    with naming_damage(file), open_text(file, encoding_of(file), "replace") as stream:
        lines = (line.strip("\ufeff\r\n ") for line in iter(lambda: stream.readline(_LINE), ""))
        first, second, *_ = *islice(filter(None, lines), 2), "", ""
    if ".csv" in endings:  # one column of sentences is not to be cut at its spaces
        is_one_column = first.strip('"').isidentifier() and not re.search(r"\t|;\S|\|", second)
        return {"sep": ","} if is_one_column else {}
    try:  # Hugging Face, among others, writes JSON Lines under the ending `.json`
        record = json.loads(first) if first.startswith("{") else {}
    except ValueError:
        return {}
    is_record = any(isinstance(value, str) for value in record.values())
    return {"lines": True} if record and (second or is_record) else {}
