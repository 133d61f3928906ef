"""Parquet and Feather: a file, or a folder of them with `key=value` partitions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from leakcheck.core.store_paths import StorePath
from leakcheck.data.read.arrow_stores import arrow_file, arrow_filesystem
from leakcheck.data.read.blocks import Block, Cutting, SizedFile
from leakcheck.data.read.cells import CellSpelling
from leakcheck.data.read.typed_formats import largest_part, regrouped, rows_in

_PARTS_A_BLOCK = 8  # at least, if the row groups are small
_FOOTERS_A_TASK = 16
_FAR_BUFFER = 1 << 19  # of each column


class _Dataset:
    spelling = CellSpelling()

    def __init__(self, path: Path, files: list[Path], kind: str) -> None:
        self._dataset = ds.dataset(
            [str(file) for file in files],
            format=kind,
            filesystem=arrow_filesystem(path),
            partitioning="hive" if path.is_dir() else None,
            partition_base_dir=str(path),
        )
        self._schema = self._dataset.schema
        saved = (self._schema.pandas_metadata or {}).get("index_columns", ())
        self.index = tuple(name for name in saved if isinstance(name, str))


class Feather(_Dataset):
    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path, files, "ipc")

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        rows = rows_in(size, len(self._schema))
        batches = (
            pa.Table.from_batches([batch])
            for file in self._dataset.get_fragments()
            for batch in file.to_batches(self._schema, batch_size=rows, batch_readahead=1)
        )
        return regrouped(batches, size, self._schema)


class _Partition(NamedTuple):
    file: SizedFile
    keys: dict[str, pa.Scalar]  # from the names of its folders

    @contextmanager
    def opened(self, may_stop_early: bool = False) -> Iterator[pq.ParquetFile]:
        """On disk, pages are streamed. A store is asked for whole row groups, in few requests,
        unless they are large and only their start may be wanted."""
        with self.file.opened(arrow_file) as stream:
            if not isinstance(self.file.path, StorePath):
                yield pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
                return
            footer = pq.read_metadata(stream)
            chunks = footer.num_row_groups * footer.num_columns
            buffer = _FAR_BUFFER if may_stop_early and self.file.size > chunks * _FAR_BUFFER else 0
            yield pq.ParquetFile(stream, metadata=footer, buffer_size=buffer, pre_buffer=not buffer)

    def read(
        self, size: int, groups: Iterable[int] | None = None, unwanted: Collection[str] = ()
    ) -> Iterator[pa.Table]:
        with self.opened(may_stop_early=groups is None) as file:
            wanted = [name for name in file.schema_arrow.names if name not in unwanted]
            columns = wanted if wanted and unwanted else None
            for at in range(file.num_row_groups) if groups is None else groups:
                group = file.metadata.row_group(at)
                fitting = largest_part(size) * group.num_rows // max(group.total_byte_size, 1)
                rows = max(min(rows_in(size, group.num_columns), fitting), 1)
                for batch in file.iter_batches(rows, [at], columns, use_threads=False):
                    part = pa.Table.from_batches([batch])
                    for name, key in self.keys.items():
                        if name not in batch.schema.names:
                            part = part.append_column(name, pa.repeat(key, len(batch)))
                    yield part


class Parquet(_Dataset):
    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path, files, "parquet")
        self._partitions = [
            _Partition(SizedFile.at(file), self._keys(fragment))
            for file, fragment in zip(files, self._dataset.get_fragments(), strict=True)
        ]
        self.size = sum(partition.file.size for partition in self._partitions)

    def _keys(self, fragment: ds.Fragment) -> dict[str, pa.Scalar]:
        keys = ds.get_partition_keys(fragment.partition_expression)
        return {name: pa.scalar(keys[name], self._schema.field(name).type) for name in sorted(keys)}

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        parts = chain.from_iterable(partition.read(size) for partition in self._partitions)
        return regrouped(parts, size, self._schema)

    def blocks(self, cutting: Cutting) -> Iterator[Block]:
        starts = range(0, len(self._partitions), _FOOTERS_A_TASK)
        tasks = (self._partitions[at : at + _FOOTERS_A_TASK] for at in starts)
        footers = chain.from_iterable(cutting.workers.map(_row_groups, tasks))
        most_rows = _PARTS_A_BLOCK * rows_in(cutting.size, len(self._schema))
        read = partial(_read, size=cutting.size, schema=self._schema, unwanted=cutting.unwanted)
        chosen: list[tuple[_Partition, list[int]]] = []
        rows = size = 0
        for partition, groups in zip(self._partitions, footers, strict=True):
            for at, count in enumerate(groups):
                if not (at and chosen):
                    chosen.append((partition, []))
                chosen[-1][1].append(at)
                rows += count
                size += partition.file.size // len(groups)
                if rows >= most_rows or size >= _PARTS_A_BLOCK * cutting.size:
                    yield Block(rows, partial(read, chosen), size)
                    chosen, rows, size = [], 0, 0
        yield Block(rows, partial(read, chosen), size)


def _row_groups(partitions: Sequence[_Partition]) -> list[list[int]]:
    """How many rows each group of each file has."""
    found = []
    for partition in partitions:
        with partition.opened() as file:
            found.append(
                [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]
            )
    return found


def _read(
    chosen: Sequence[tuple[_Partition, list[int]]],
    size: int,
    schema: pa.Schema,
    unwanted: Collection[str],
) -> Iterator[pa.Table]:
    parts = chain.from_iterable(each.read(size, groups, unwanted) for each, groups in chosen)
    return regrouped(parts, size, schema)
