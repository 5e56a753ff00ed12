"""A few rows of pandas, polars or Arrow as one array.

Narwhals takes longer to wrap a frame than the core takes to decide a row, and so does taking out a
single column. So these three libraries are asked directly, for their dtypes and for all values.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Rows
from .float_type import EXACT_IN_SINGLE, scoring_of
from .frames import is_pandas_frame

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_PLAIN_NUMBERS = [*_INTEGERS, "float32", "float64", "bool"]
_PLAIN_DTYPES = frozenset(map(np.dtype, _PLAIN_NUMBERS))


def as_table(X: Rows) -> Array | None:
    """The values in the float type that they are scored in, or None if that takes a closer look."""
    library = _LIBRARIES.get("pandas" if is_pandas_frame(X) else _library_of(X.__class__))
    if library is None:
        return None
    dtypes = library.dtypes(X)
    distinct = frozenset(dtypes)
    if not distinct or not distinct <= _PLAIN_DTYPES:
        return None
    scoring = scoring_of(distinct)
    table = library.values(X, dtypes, scoring.dtype)
    if table is None or not scoring.needs_small_integers:
        return table
    return table if np.abs(table).max(initial=0) < EXACT_IN_SINGLE else None


@lru_cache(64)
def _library_of(container: type) -> str | None:
    is_frame = container.__name__ in ("DataFrame", "Table", "RecordBatch")
    return container.__module__.partition(".")[0] if is_frame else None


def _pandas_dtypes(X: Rows) -> Sequence[Any]:
    # `dtypes` builds a Series, which takes longer than the rest of a call for one row.
    try:
        return list(X._mgr.get_dtypes().tolist())
    except AttributeError:
        return list(X.dtypes)


def _pandas_values(X: Rows, dtypes: Sequence[Any], dtype: np.dtype[Any]) -> Array:
    return np.asarray(X.to_numpy(dtype))


def _polars_dtypes(X: Rows) -> Sequence[Any]:
    return list(map(_from_polars, {*map(type, X.dtypes)}))


@cache
def _from_polars(dtype_class: type) -> np.dtype[Any] | None:
    name = dtype_class.__name__.replace("Boolean", "bool").lower()
    return np.dtype(name) if name in _PLAIN_NUMBERS else None


def _polars_values(X: Rows, dtypes: Sequence[Any], dtype: np.dtype[Any]) -> Array | None:
    if len(X) == 1:
        # `to_numpy` would first cast each column of another type.
        return np.array(X.rows(), dtype)
    table = X.to_numpy()
    # Missing values among booleans alone make objects.
    return None if table.dtype == object else np.asarray(table, dtype)


def _arrow_dtypes(X: Rows) -> Sequence[Any]:
    # A schema's bytes come twice as fast as its types, and a service sees the same few schemas.
    return _from_arrow(X.schema.serialize().to_pybytes())


@lru_cache(16)
def _from_arrow(schema: bytes) -> tuple[Any, ...]:
    import pyarrow

    # Beside signed integers, a tensor would wrap the largest uint64 around.
    dtypes = _PLAIN_DTYPES - {np.dtype(np.uint64)}
    by_id = {pyarrow.from_numpy_dtype(dtype).id: dtype for dtype in dtypes}
    types = pyarrow.ipc.read_schema(pyarrow.py_buffer(schema)).types
    return tuple(by_id.get(arrow_type.id) for arrow_type in types)


@lru_cache(16)
def _stand_ins(dtypes: tuple[Any, ...]) -> tuple[list[int], list[int]]:
    """The places of the booleans, and of all columns with a number in place of each boolean."""
    flags = [place for place, dtype in enumerate(dtypes) if dtype.kind == "b"]
    number = next((place for place in range(len(dtypes)) if place not in flags), 0)
    return flags, [number if dtype.kind == "b" else place for place, dtype in enumerate(dtypes)]


def _arrow_values(X: Rows, dtypes: Sequence[Any], dtype: np.dtype[Any]) -> Array | None:
    batches = X.to_batches() if hasattr(X, "to_batches") else [X]
    # Tensors came with pyarrow 16.
    if len(batches) != 1 or not hasattr(batches[0], "to_tensor"):
        return None
    (batch,) = batches
    # A tensor cannot hold booleans, so those are filled in afterwards.
    flags, places = _stand_ins(tuple(dtypes))
    try:
        tensor = (batch.select(places) if flags else batch).to_tensor()
    except TypeError:
        return None  # A value is missing, or all columns are booleans.
    table = np.array(tensor.to_numpy(), dtype)
    for place in flags:
        column = batch.column(place)
        if column.null_count:
            return None
        table[:, place] = column.to_numpy(zero_copy_only=False)
    return table


class _Library(NamedTuple):
    """How to get a frame's dtypes, as NumPy's where they are plain numbers, and its values."""

    dtypes: Callable[[Rows], Sequence[Any]]
    values: Callable[[Rows, Sequence[Any], np.dtype[Any]], Array | None]


_LIBRARIES: dict[str | None, _Library] = {
    "pandas": _Library(_pandas_dtypes, _pandas_values),
    "polars": _Library(_polars_dtypes, _polars_values),
    "pyarrow": _Library(_arrow_dtypes, _arrow_values),
}
