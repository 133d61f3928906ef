"""Tables whose cells have types: Parquet, Feather, JSON, and frames in memory."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from leakcheck.core import gate
from leakcheck.data.read.arrow_stores import arrow_file, arrow_filesystem
from leakcheck.data.read.cells import Spelling
from leakcheck.data.read.streams import pieces

_BYTES_A_CELL = 6  # as text, which is what sizes are given in


class Columnar:
    """A Parquet or Feather file, or a folder of them with `key=value` partitions."""

    spelling = Spelling()

    def __init__(self, path: Path, files: list[Path], kind: str) -> None:
        import pyarrow.dataset as ds

        self._dataset = ds.dataset(
            [str(file) for file in files],
            format=kind,
            filesystem=arrow_filesystem(path),
            partitioning="hive" if path.is_dir() else None,
            partition_base_dir=str(path),
        )
        self._kind, self._path = kind, path
        saved = (self._dataset.schema.pandas_metadata or {}).get("index_columns", ())
        self.index = tuple(name for name in saved if isinstance(name, str))

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        schema = self._dataset.schema
        rows = rows_in(size, len(schema))
        return _joined(self._batches(rows, text), rows, schema)

    def _batches(self, rows: int, text: frozenset[str]) -> Iterator[pa.Table]:
        import pyarrow.dataset as ds
        import pyarrow.parquet as pq

        schema = self._dataset.schema
        for fragment in self._dataset.get_fragments():
            if self._kind != "parquet":
                batches = fragment.to_batches(schema, batch_size=rows, batch_readahead=1)
                yield from (pa.Table.from_batches([batch]) for batch in batches)
                continue
            keys = ds.get_partition_keys(fragment.partition_expression)
            # The dataset's own scanner holds whole row groups in memory; this streams pages.
            with arrow_file(type(self._path)(fragment.path)) as stream:
                file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
                for batch in file.iter_batches(rows, use_threads=False):
                    part = pa.Table.from_batches([batch])
                    for name in keys.keys() - set(batch.schema.names):
                        key = pa.scalar(keys[name], schema.field(name).type)
                        part = part.append_column(name, pa.repeat(key, len(batch)))
                    yield part


class ArrowStream:
    """Arrow's streaming format, in which Hugging Face saves its data sets."""

    spelling = Spelling()
    index: tuple[str, ...] = ()

    def __init__(self, path: Path) -> None:
        self._path = path

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        with self._path.open("rb") as file, pa.ipc.open_stream(file) as stream:
            batches = (pa.Table.from_batches([batch]) for batch in stream)
            yield from _joined(batches, rows_in(size, len(stream.schema)), stream.schema)


class JsonLines:
    spelling = Spelling()
    index: tuple[str, ...] = ()

    def __init__(self, open_text: Callable[[], TextIO]) -> None:
        self._open_text = open_text

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        import pyarrow.json

        with self._open_text() as stream:
            for piece in pieces(stream, size * 2):
                data = piece.lstrip("\ufeff").encode()
                options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
                try:
                    yield pyarrow.json.read_json(pa.py_buffer(data), options)
                except pa.ArrowInvalid:  # a key holds values of several types
                    yield _from_records(data.splitlines())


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
    spelling = Spelling()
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


def _joined(parts: Iterable[pa.Table], rows: int, schema: pa.Schema) -> Iterator[pa.Table]:
    """Small partitions, put together until they are worth a pass."""
    held: list[pa.Table] = []
    count, any_given = 0, False
    for part in parts:
        held.append(part)
        count += len(part)
        if 2 * count >= rows:
            yield pa.concat_tables(held, promote_options="permissive")
            held, count, any_given = [], 0, True
    if held or not any_given:
        yield pa.concat_tables(held or [schema.empty_table()], promote_options="permissive")
