"""Rows of any container as a matrix of floats, and a hash of each."""

import math
import zlib
from numbers import Real

import numpy as np

from .. import _core
from .arrays import Array, Rows, as_floats, is_sparse
from .core_rows import as_csr_arrays
from .frames import are_numbers, as_frame, is_pandas_frame
from .labels import is_missing


def as_cells(X: Rows) -> Rows:
    """X as a dense or sparse matrix of floats. A missing entry is NaN, and a text its checksum."""
    if is_sparse(X):
        return X.tocsr()
    if is_pandas_frame(X):
        columns = [column.to_numpy() for _, column in X.items()]
    elif (frame := as_frame(X)) is not None:
        columns = [column.to_numpy() for column in frame.iter_columns()]
    else:
        # A list of texts would make an array as wide as the longest.
        is_text = (
            isinstance(X, list | tuple) and len(X) and any(isinstance(row, str) for row in X[:100])
        )
        array = np.array(X, object) if is_text else _as_regular(X)
        array = array.reshape(len(array), math.prod(array.shape[1:]))
        if array.dtype.kind in "biuf":
            return as_floats(array, "X", 2)
        columns = list(array.T)
    return np.array([_as_numbers(column) for column in columns]).T


def holds_only_numbers(X: Rows) -> bool:
    if is_sparse(X):
        return True
    if is_pandas_frame(X):
        return all(dtype.kind in "biuf" for dtype in X.dtypes)
    if (frame := as_frame(X)) is not None:
        return are_numbers(frame.schema.dtypes())
    return not isinstance(X[0], str) and _as_regular(X).dtype.kind in "biuf"


def _as_regular(X: Rows) -> Array:
    try:
        return np.asarray(X)
    except ValueError:
        return np.fromiter(X, object)  # Sequences of several lengths, such as lists of words.


def _as_numbers(column: Array) -> Array:
    if column.dtype.kind in "biuf":
        return column.astype(float)
    return np.fromiter(map(_as_number, column), float, len(column))


def _as_number(value: object) -> float:
    if not isinstance(value, str):
        if isinstance(value, Real):
            return float(value)
        if not hasattr(value, "__len__") and is_missing(value):
            return math.nan
    checksum = zlib.crc32(str(value).encode(errors="surrogatepass"))
    # 23 bits as digits and 9 as an exponent make a whole number that a float32's digits hold.
    return math.ldexp(checksum % 2**23 + 2**23, checksum >> 23)


def row_hashes(cells: Rows, rounded: bool, n_threads: int | None) -> Array:
    """A 64-bit hash of each row, the same in every process, layout and float type.

    `rounded` looks at the digits of a float32 only, so that a row is known again as one.
    """
    if not is_sparse(cells):
        return _core.row_hashes(cells, cells.itemsize == 4, rounded, n_threads)
    rows = as_csr_arrays(cells)
    return _core.row_hashes(rows, rows[0].itemsize == 4, rounded, n_threads)
