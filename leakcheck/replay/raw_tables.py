"""Read a table as the code's own call does, with nothing trimmed or mended."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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


class RawTables:
    """Reads each table once for all the models."""

    def __init__(self, store: TableStore, sources: Iterable[Source]) -> None:
        self._store = store
        self._readers = {source.path: source.reader.rpartition(".")[2] for source in sources}
        self._frames: dict[Recipe, pd.DataFrame] = {}

    def frame(self, read: Recipe) -> pd.DataFrame:
        if read not in self._frames:
            self._frames[read] = self._load(read)
        return self._frames[read]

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

    def _load(self, read: Recipe) -> pd.DataFrame:
        path = read.args[0]
        try:
            size = sum(file.stat().st_size for file in self._store.files(path))
        except TableError as error:
            raise _unreadable(error, path.name) from error
        if size > limits.MAX_FILE_BYTES:
            raise Refused(f"`{path.name}` is too large to replay")
        reader = self._readers.get(path)
        if reader == "read_sql_table":
            return self._from_sqlite(read)
        reader = reader if reader in _READERS else _BY_SUFFIX.get(path.suffix, "read_csv")
        options = {key: value for key, value in read.kwargs.items() if key not in _HARMLESS}
        for key, value in options.items():
            is_pattern = key in ("sep", "delimiter") and len(str(value)) > 1 and value != r"\s+"
            if key not in _OPTIONS or is_pattern or repr(OPAQUE) in repr(value):
                raise Refused(f"`{path.name}` is not read with this `{key}`")
        if "dtype" in options:
            options["dtype"] = _types(options["dtype"])
        try:
            return _read(str(reader), path, options | _READERS[str(reader)])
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


def _read(reader: str, path: Path, options: dict[str, object]) -> pd.DataFrame:
    if not isinstance(path, StorePath):
        return getattr(pd, reader)(path, **options)
    if reader == "read_parquet":
        return pd.read_parquet(str(path), filesystem=arrow_filesystem(path), **options)
    is_text = reader in ("read_csv", "read_json") and "compression" not in options
    with open_bytes(path) if is_text else path.open("rb") as file:
        return getattr(pd, reader)(file, **options)


def _types(given: object) -> object:
    if isinstance(given, dict):
        return {name: _types(each) for name, each in given.items()}
    return constant(given) if isinstance(given, Reference) else given


def _unreadable(error: TableError, name: str) -> Unmeasurable:
    if isinstance(error, AbsentTable):
        return Unmeasurable(f"`{name}` is not in the checkout")
    return Unmeasurable(f"`{name}` cannot be read: {error.reason}")
