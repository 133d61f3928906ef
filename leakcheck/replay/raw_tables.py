"""Read a table as the code's own call does, with nothing trimmed or mended."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from leakcheck.core.store_paths import StorePath
from leakcheck.data.assembly.cut_offs import CutOff, cut_off
from leakcheck.data.assembly.join_records import Lateness
from leakcheck.data.assembly.pandas_calls import Refused, constant
from leakcheck.data.dataset import Dataset
from leakcheck.data.joined_rows import question_of
from leakcheck.data.read.arrow_stores import arrow_filesystem
from leakcheck.data.read.fragments import joined, stored_parts
from leakcheck.data.read.streams import open_bytes
from leakcheck.data.store import TableStore
from leakcheck.data.views import AbsentTable, TableError, TableRef
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Source
from leakcheck.facts.terms import OPAQUE, Reference
from leakcheck.replay import limits
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.row_samples import RowSample

_READERS = {
    "read_csv": {},
    "read_excel": {"engine": "calamine"},
    "read_feather": {},
    "read_json": {},
    "read_parquet": {"engine": "pyarrow"},
}
_BY_SUFFIX = {
    ".feather": "read_feather",
    ".json": "read_json",
    ".jsonl": "read_json",
    ".parquet": "read_parquet",
    ".xls": "read_excel",
    ".xlsx": "read_excel",
    "": "read_parquet",
}
_OPTIONS = frozenset(
    """columns comment compression date_format dayfirst decimal delimiter dtype encoding
    encoding_errors escapechar false_values header index_col keep_default_na lines low_memory
    na_filter na_values names nrows on_bad_lines orient parse_dates quotechar quoting sep sheet_name
    skip_blank_lines skipfooter skipinitialspace skiprows thousands true_values usecols""".split()
)
_HARMLESS = ("engine", "filters", "memory_map")  # filters are recorded as steps of their own
_PART_ROWS = 100_000


class RawTables:
    """Reads each table once for all the models."""

    def __init__(self, store: TableStore, sources: Iterable[Source]) -> None:
        self._store = store
        self._readers = {source.path: source.reader.rpartition(".")[2] for source in sources}
        self._frames: dict[Recipe, pd.DataFrame] = {}
        self._drawn: dict[tuple[Recipe, tuple[str, ...], float], pd.DataFrame] = {}

    def frame(self, read: Recipe, sample: RowSample | None = None) -> pd.DataFrame:
        if sample is None or read not in sample.reads:
            if read not in self._frames:
                (self._frames[read],) = self._parts(read)
            return self._frames[read]
        draw = read, sample.key, sample.share
        if draw not in self._drawn:
            parts = [self._frames[read]] if read in self._frames else self._parts(read, _PART_ROWS)
            self._drawn[draw] = _draw(parts, sample)
        return self._drawn[draw]

    def sample(self, read: Recipe, features: Sequence[str | None]) -> bool:
        """Take a table as the checks read it, with its features as numbers. True if it is whole."""
        path = read.args[0]
        try:
            frame, total = self._store.sample(TableRef(path, read.kwargs), limits.SAMPLE_ROWS)
        except TableError as error:
            raise _unreadable(error, path.name) from error
        texts = frame[list(features)].select_dtypes(exclude=["number", "bool"])
        codes = {name: texts[name].astype(object).rank(method="dense") for name in texts}
        self._frames[read] = frame.assign(**codes)
        return total == len(frame)

    def cut_off(self, dataset: Dataset, model: Model, late: Lateness) -> CutOff:
        try:
            table = self._store.assembled(dataset.view.table)
            return cut_off(table, question_of(dataset, model), late)
        except TableError as error:
            raise _unreadable(error, error.path.name) from error
        except Refused as error:
            raise Unmeasurable(str(error)) from error

    def _parts(self, read: Recipe, rows: int | None = None) -> Iterator[pd.DataFrame]:
        """Only a CSV file is read so many `rows` at a time, and then it may be of any size."""
        path = read.args[0]
        try:
            size = sum(file.stat().st_size for file in self._store.files(path))
        except TableError as error:
            raise _unreadable(error, path.name) from error
        reader = self._readers.get(path, "")
        if reader not in (*_READERS, "read_sql_table"):
            reader = _BY_SUFFIX.get(path.suffix, "read_csv")
        in_parts = {"chunksize": rows} if rows and reader == "read_csv" else {}
        if size > limits.MAX_FILE_BYTES and not in_parts:
            raise limits.TooLarge(limits.needs_run(f"`{path.name}` is too large to replay"))
        if reader == "read_sql_table":
            yield self._from_sqlite(read)
            return
        options = {key: value for key, value in read.kwargs.items() if key not in _HARMLESS}
        for key, value in options.items():
            is_pattern = key in ("sep", "delimiter") and len(str(value)) > 1 and value != r"\s+"
            if key not in _OPTIONS or is_pattern or repr(OPAQUE) in repr(value):
                raise Refused(f"`{path.name}` is not read with this `{key}`")
        if "dtype" in options:
            options["dtype"] = _types(options["dtype"])
        try:
            yield from _read(reader, path, options | _READERS[reader] | in_parts)
        except Exception as error:  # pandas raises all kinds, and quotes the data
            raise Refused(f"pandas cannot read `{path.name}` as the code asks") from error

    def _from_sqlite(self, read: Recipe) -> pd.DataFrame:
        """A query's steps take its dates for dates, though they are stored as text."""
        path = read.args[0]
        try:
            dtypes = self._store.schema(TableRef(path, read.kwargs)).dtypes
            frame = joined(list(stored_parts(path, read.kwargs, blanks=True))).to_pandas()
            dates = (name for name, dtype in dtypes.items() if dtype == "date")
            return frame.assign(**{n: pd.to_datetime(frame[n], format="ISO8601") for n in dates})
        except TableError as error:
            raise _unreadable(error, path.name) from error
        except (ValueError, TypeError) as error:
            raise Refused(f"a column of `{path.name}` mixes types or spellings of dates") from error


def _read(reader: str, path: Path, options: dict[str, object]) -> Iterator[pd.DataFrame]:
    with ExitStack() as files:
        source: object = path
        if isinstance(path, StorePath) and reader == "read_parquet":
            source, options = str(path), options | {"filesystem": arrow_filesystem(path)}
        elif isinstance(path, StorePath):
            is_text = reader in ("read_csv", "read_json") and "compression" not in options
            source = files.enter_context(open_bytes(path) if is_text else path.open("rb"))
        found = getattr(pd, reader)(source, **options)
        yield from files.enter_context(found) if "chunksize" in options else [found]


def _draw(parts: Iterable[pd.DataFrame], sample: RowSample) -> pd.DataFrame:
    """It is like a shorter file: where pandas numbers the rows, they are numbered anew."""
    kept, count = [], 0
    for part in parts:
        kept.append(sample.of(part, count))
        count += len(part)
    rows = pd.concat(
        kept, ignore_index=isinstance(part.index, pd.RangeIndex) and not part.index.name
    )
    # Parts with different categories are stacked as plain text.
    return rows.astype(dict.fromkeys(part.select_dtypes("category"), "category"))


def _types(given: object) -> object:
    if isinstance(given, dict):
        return {name: _types(each) for name, each in given.items()}
    return constant(given) if isinstance(given, Reference) else given


def _unreadable(error: TableError, name: str) -> Unmeasurable:
    if isinstance(error, AbsentTable):
        return Unmeasurable(f"`{name}` is not in the checkout")
    return Unmeasurable(f"`{name}` cannot be read: {error.reason}")
