"""Tables whose cells have types: Arrow streams, JSON, and frames in memory."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from leakcheck.core import gate
from leakcheck.data.read.blocks import Block, Cutting
from leakcheck.data.read.cells import CellSpelling
from leakcheck.data.read.streams import pieces
from leakcheck.data.read.text_blocks import PlainText

_BYTES_A_CELL = 6  # as text, which is what sizes are given in
_LARGEST_PART = 1 << 23  # bytes, however long the cells are


class ArrowStream:
    """Arrow's streaming format, in which Hugging Face saves its data sets."""

    spelling = CellSpelling()
    index: tuple[str, ...] = ()

    def __init__(self, path: Path) -> None:
        self._path = path

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        with self._path.open("rb") as file, pa.ipc.open_stream(file) as stream:
            batches = (pa.Table.from_batches([batch]) for batch in stream)
            yield from regrouped(batches, size, stream.schema)


class JsonLines:
    spelling = CellSpelling()
    index: tuple[str, ...] = ()

    def __init__(self, open_text: Callable[[], TextIO]) -> None:
        self._open_text = open_text

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        with self._open_text() as stream:
            yield from (_parse_lines(piece.encode()) for piece in pieces(stream, size * 2))


class PlainJsonLines(JsonLines):
    def __init__(self, open_text: Callable[[], TextIO], plain: PlainText) -> None:
        super().__init__(open_text)
        self._plain, self.size = plain, plain.file.size

    def blocks(self, cutting: Cutting) -> Iterator[Block]:
        return self._plain.blocks(0, "", _parse_lines, cutting._replace(size=cutting.size * 2))


def _parse_lines(data: bytes, is_last: bool = False) -> pa.Table:
    import pyarrow.json

    data = data.removeprefix(codecs.BOM_UTF8)
    options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    try:
        return pyarrow.json.read_json(pa.py_buffer(data), options)
    except pa.ArrowInvalid:  # a key holds values of several types
        return _from_records(data.splitlines())


def _from_records(lines: list[bytes]) -> pa.Table:
    import pandas as pd

    try:
        records = [json.loads(line) for line in lines if line.strip()]
    except json.JSONDecodeError as error:
        raise ValueError(f"a line is not JSON ({error.msg})") from error
    if not all(isinstance(record, dict) for record in records):
        raise ValueError("a line is not a JSON object")
    return to_arrow(pd.DataFrame.from_records(records))


class InMemory:
    spelling = CellSpelling()
    index: tuple[str, ...] = ()

    def __init__(self, frame: Any) -> None:
        self._table = to_arrow(frame)

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        rows = rows_in(size, self._table.num_columns)
        return (self._table.slice(at, rows) for at in range(0, max(len(self._table), 1), rows))


def read_json(open_text: Callable[[], TextIO], orient: str | None) -> InMemory:
    import pandas as pd

    with open_text() as stream:
        frame = pd.read_json(stream, orient=orient)
    return InMemory(frame.set_axis(gate.column_names(list(map(str, frame.columns))), axis=1))


def to_arrow(frame: Any) -> pa.Table:
    """A pandas DataFrame, without its index, or anything that exports an Arrow stream."""
    if not hasattr(frame, "iloc"):
        return pa.table(frame)
    names = [str(name) for name in frame.columns]
    return pa.table([_to_array(column) for _, column in frame.items()], names=names)


def _to_array(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of several types
        return pa.array(column.astype(object).map(str, na_action="ignore"), from_pandas=True)


def rows_in(size: int, width: int) -> int:
    return max(1, size // (_BYTES_A_CELL * max(width, 1)))


def largest_part(size: int) -> int:
    return max(_LARGEST_PART, 2 * size)


def regrouped(parts: Iterable[pa.Table], size: int, schema: pa.Schema) -> Iterator[pa.Table]:
    """Small partitions, put together until they are worth a pass."""
    held: list[pa.Table] = []
    rows, stored, any_given = 0, 0, False
    for part in parts:
        held.append(part)
        rows, stored = rows + len(part), stored + part.get_total_buffer_size()
        if 2 * rows >= rows_in(size, len(schema)) or 2 * stored >= largest_part(size):
            yield pa.concat_tables(held, promote_options="permissive")
            held, rows, stored, any_given = [], 0, 0, True
    if held or not any_given:
        yield pa.concat_tables(held or [schema.empty_table()], promote_options="permissive")
