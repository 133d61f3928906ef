"""Tables of any library as pandas, numpy or scipy ones, and hashes of their rows and columns.

Numbers are hashed as 32-bit floats, so a cast or another container changes no hash. Large ones,
such as keys and times, keep all of their digits.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from leakcheck.observer.interception import Foreign

Matrix = Foreign  # a DataFrame, a Series, an array or a CSR matrix
Hashes = NDArray[np.uint64]
Indices = NDArray[np.signedinteger[Any]]
_BLOCK_CELLS, _BLOCK_ROWS = 1 << 18, 16
_SPARSE_COLUMNS = 300
_LARGEST_EXACT = 1 << 24
_ODD = np.uint64(0x9E3779B97F4A7C15)


def as_matrix(value: Foreign) -> Matrix | None:
    """None for what cannot be read without effects, such as a generator or a lazy frame."""
    package = type(value).__module__.partition(".")[0]
    if package in ("polars", "pyarrow") and hasattr(type(value), "to_pandas"):
        value = value.to_pandas()
    elif package == "torch" and hasattr(value, "detach"):
        value = value.detach().cpu()
        value = (value.float() if value.is_floating_point() else value).numpy()
    elif isinstance(value, list | tuple | range):
        is_text = bool(value) and isinstance(value[0], str)
        try:
            value = np.array(value, dtype=object if is_text else None)
        except (ValueError, TypeError, RuntimeError):  # ragged
            value = pd.Series(list(value), dtype=object).to_numpy()
    elif isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        value = pd.Series(value)
    if sparse.issparse(value):
        return value.tocsr()
    if isinstance(value, np.ndarray) and value.ndim:
        return np.asarray(value)
    return value if isinstance(value, pd.DataFrame | pd.Series) else None


def width_of(matrix: Matrix) -> int:
    return int(np.prod(matrix.shape[1:]))


def names_of(matrix: Matrix) -> tuple[str, ...] | None:
    labels = [matrix.name] if isinstance(matrix, pd.Series) else getattr(matrix, "columns", ())
    return tuple(map(str, labels)) if any(isinstance(label, str) for label in labels) else None


def size_of(matrix: Matrix) -> int:
    """In bytes, roughly."""
    return 12 * int(matrix.nnz) if sparse.issparse(matrix) else 8 * int(matrix.size)


def is_flat(matrix: Matrix) -> bool:
    """Whether it can be judged as a frame."""
    return bool(matrix.shape[1] <= _SPARSE_COLUMNS if sparse.issparse(matrix) else matrix.ndim < 3)


def rows_of(matrix: Matrix, rows: Indices | slice) -> Matrix:
    return matrix.iloc[rows] if hasattr(matrix, "iloc") else matrix[rows]


def columns_of(matrix: Matrix, columns: Indices | list[int]) -> Matrix:
    return matrix.iloc[:, columns] if hasattr(matrix, "iloc") else matrix[:, columns]


def as_frame(matrix: Matrix) -> pd.DataFrame:
    """The frame may share its memory."""
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    if isinstance(matrix, np.ndarray):
        return pd.DataFrame(matrix.reshape(len(matrix), -1), copy=False).infer_objects()
    return pd.DataFrame(matrix)


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    if sparse.issparse(matrices[0]):
        return sparse.vstack(matrices, format="csr")
    if all(hasattr(matrix, "iloc") for matrix in matrices):
        return pd.concat(matrices, ignore_index=True)
    return np.concatenate([np.asarray(matrix) for matrix in matrices])


def row_hashes(matrix: Matrix) -> Hashes:
    weights = _weights(width_of(matrix))
    hashes = np.zeros(matrix.shape[0], np.uint64)
    for rows, columns, cells in _blocks(matrix):
        hashes[rows] += cells @ weights[columns]
    return hashes


def column_hashes(matrix: Matrix) -> Hashes:
    """Each depends on the order of its values. That of a constant column is zero."""
    weights = _weights(matrix.shape[0]).copy()
    weights[:1] -= weights.sum(keepdims=True)
    hashes = np.zeros(width_of(matrix), np.uint64)
    for rows, columns, cells in _blocks(matrix):
        hashes[columns] += cells.T @ weights[rows]
    return hashes


@lru_cache(2)
def _weights(count: int) -> Hashes:
    return np.random.PCG64(0).random_raw(count) | np.uint64(1)


def _blocks(matrix: Matrix) -> Iterator[tuple[slice, slice | Indices, Foreign]]:
    """The cells' hashes, a little at a time, with the rows and columns that they are of."""
    whole = slice(None)
    if sparse.issparse(matrix):
        parts = _of_numbers(matrix.data), matrix.indices, matrix.indptr
        yield whole, whole, sparse.csr_array(parts, shape=matrix.shape)
        return
    numeric: slice | Indices = whole
    if not (isinstance(matrix, np.ndarray) and matrix.dtype.kind in "biuf"):
        frame = as_frame(matrix)
        is_numeric = are_numeric(frame)
        for index in np.flatnonzero(~is_numeric):
            yield whole, slice(index, index + 1), _of_column(frame.iloc[:, index])[:, None]
        matrix, numeric = frame, np.flatnonzero(is_numeric)
    step = max(_BLOCK_ROWS, _BLOCK_CELLS // max(1, width_of(matrix)))
    for start in range(0, len(matrix), step):
        block = rows_of(matrix, rows := slice(start, start + step))
        block = block.iloc[:, numeric].to_numpy(float) if hasattr(block, "iloc") else block
        yield rows, numeric, _of_numbers(block.reshape(len(block), -1))


def are_numeric(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Which columns are numpy's own numbers."""
    return np.array([isinstance(each, np.dtype) and each.kind in "biuf" for each in frame.dtypes])


def _of_column(column: pd.Series) -> Hashes:
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = np.append(_of_column(pd.Series(column.cat.categories)), _of_numbers([np.nan]))
        return np.asarray(known[column.cat.codes], np.uint64)
    column = column.infer_objects()
    if column.dtype.kind in "biuf":
        return _of_numbers(column.to_numpy(float, na_value=np.nan))
    try:
        codes, values = column.factorize()
    except TypeError:  # lists or dicts
        codes, values = column.map(repr).factorize()
    known = np.append(pd.util.hash_array(np.asarray(values.astype(str), object)), _ODD)
    return np.asarray(known[codes], np.uint64)


def _of_numbers(values: Foreign) -> Hashes:
    """Zero hashes to zero, so that a sparse matrix is like a dense one."""
    with np.errstate(all="ignore"):
        narrow = np.add(values, 0, dtype=np.float32, casting="unsafe")  # which makes -0 into 0
    narrow[narrow != narrow] = np.nan
    hashes: Hashes = narrow.view(np.uint32).astype(np.uint64)
    if (is_large := np.abs(narrow) >= _LARGEST_EXACT).any():
        hashes[is_large] = np.asarray(values)[is_large].astype(np.float64).view(np.uint64)
        hashes[is_large] ^= hashes[is_large] >> np.uint64(31)
    hashes *= _ODD
    hashes ^= hashes >> np.uint64(29)
    return hashes
