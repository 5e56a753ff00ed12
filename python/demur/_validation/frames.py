"""Frames of any library, through Narwhals."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from narwhals.stable.v2 import DataFrame

    from .arrays import Rows


def as_frame(X: "Rows") -> "DataFrame[Any] | None":
    """X as a Narwhals frame, or None if it is not a frame in memory."""
    if not hasattr(X, "columns"):
        return None
    # Imported here because a model that is served arrays never needs it.
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame
    # Narwhals reads Arrow's record batches only as streams.
    return nw.from_arrow(X, backend="pyarrow") if hasattr(X, "column_names") else None


def is_pandas(X: "Rows") -> bool:
    """Whether X is a frame or series of pandas, or of a library that copies its interface."""
    return _is_pandas_class(X.__class__)


@lru_cache(64)
def _is_pandas_class(container: type) -> bool:
    # A frame's own `__getattr__` takes as long to say no as the core takes to decide a row.
    return hasattr(container, "iloc") and hasattr(container, "axes")


def is_pandas_frame(X: "Rows") -> bool:
    """Such a frame is read directly: Narwhals refuses the repeated numbers that `concat` leaves."""
    return is_pandas(X) and X.ndim == 2


def index_of(X: "Rows") -> Any:
    """The index of a pandas frame or series, and else None."""
    return X.index if is_pandas(X) else None


def take_rows(X: "Rows", rows: Any) -> "Rows":
    """Some rows of any container, by their positions."""
    if is_pandas(X):
        return X.iloc[rows]
    if (frame := as_frame(X)) is not None:
        return frame[rows].to_native()
    return [X[row] for row in rows] if isinstance(X, list | tuple) else X[rows]


def are_numbers(dtypes: Iterable[Any]) -> bool:
    """Whether all of these Narwhals dtypes are numeric or boolean."""
    # Narwhals 2.0 has no `is_boolean`.
    return all(dtype.is_numeric() or str(dtype) == "Boolean" for dtype in dtypes)


def column_labels(X: "Rows") -> tuple[Hashable, ...] | None:
    """The labels of a frame's columns, of whatever type."""
    if is_pandas_frame(X):
        labels = tuple(X.columns.tolist())
        # Narwhals names the columns that repeat, which is an error unless they are numbered.
        if len(set(labels)) == len(labels) or X.columns.dtype.kind in "iu":
            return labels
    elif hasattr(X, "__array__"):
        # Wrapping a frame in Narwhals takes ten times as long as deciding a row.
        is_arrow = hasattr(type(X), "column_names") and hasattr(X, "schema")
        names = X.schema.names if is_arrow else getattr(X, "columns", None)
        if isinstance(names, list) and {*map(type, names)} == {str} and len({*names}) == len(names):
            return tuple(names)
    frame = as_frame(X)
    return None if frame is None else tuple(frame.columns)


def column_names(X: "Rows") -> tuple[Hashable, ...] | None:
    """The names in a frame. Numbered columns have none."""
    labels = column_labels(X) or ()
    return labels if any(isinstance(label, str) for label in labels) else None


def are_shuffled_numbers(labels: Sequence[Hashable]) -> bool:
    """Whether labels are distinct whole numbers that do not ascend, such as 2, 0, 1."""
    numbers = [int(label) for label in labels if isinstance(label, int | np.integer)]
    return len(set(numbers)) == len(labels) and any(a > b for a, b in pairwise(numbers))


def take_columns(X: "Rows", places: Sequence[int]) -> "Rows":
    """A frame's columns by position, since a library may read a name as a pattern."""
    frame = as_frame(X)
    assert frame is not None
    return frame[:, list(places)].to_native()


def stored_index(X: "Rows") -> list[str]:
    """The columns in which an Arrow table keeps the index of the pandas frame that it came from."""
    schema = X.schema if hasattr(type(X), "column_names") and hasattr(X, "schema") else None
    metadata = getattr(schema, "pandas_metadata", None) or {}
    # A range is described by a dict, and has no column.
    return [name for name in metadata.get("index_columns", []) if isinstance(name, str)]


def date_columns(X: "Rows") -> list[Hashable]:
    """The labels of the columns that hold dates, times or durations."""
    if isinstance(X, np.ndarray):
        return list(range(X.shape[1])) if X.ndim == 2 and X.dtype.kind in "mM" else []
    if is_pandas_frame(X):
        dated = [dtype.kind in "mM" for dtype in X.dtypes]
        return X.columns[dated].tolist() if any(dated) else []
    frame = as_frame(X)
    if frame is None:
        return []
    return [name for name, dtype in frame.schema.items() if dtype.is_temporal()]


def axis_labels(values: "Rows") -> tuple[tuple[Hashable, ...], ...]:
    """The labels along each axis of a frame or series. A default index has none."""
    if is_pandas(values):
        return tuple(() if _is_default_index(axis) else tuple(axis) for axis in values.axes)
    names = column_names(values)
    if names is None or names == tuple(f"column_{place}" for place in range(len(names))):
        return ()  # Those are the names that polars gives to the columns of an array.
    return ((), names)


def score_labels(X: "Rows") -> tuple[tuple[Hashable, ...], ...]:
    """The labels of the columns of precomputed scores, as `expect_class_order` takes them."""
    # Without its rows, a long frame has no index to be listed.
    return axis_labels(X.iloc[:0] if is_pandas_frame(X) else X)[1:]


def _is_default_index(axis: Any) -> bool:
    return type(axis).__name__ == "RangeIndex" and (axis.start, axis.step) == (0, 1)


def expect_same_order(index: Any, labels: "Rows", name: str) -> None:
    """Refuses pandas `labels` whose index is the decisions' `index` in another order."""
    own = index_of(labels)
    if index is None or own is None or len(own) != len(index) or own.equals(index):
        return
    # Lists also compare indexes that differ only in their dtype.
    given = own.tolist()
    expected = index.tolist()
    if given != expected and Counter(given) == Counter(expected):
        raise ValueError(
            f"{name} has the same index as the decisions, but in another order, and rows are "
            f"paired by position. To align them, pass {name}.loc[decisions.to_pandas().index]; if "
            f"the positions already match, pass {name}.to_numpy()"
        )
