"""Frames of any library, through Narwhals."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Rows

if TYPE_CHECKING:
    from narwhals.stable.v2 import DataFrame


def as_frame(X: Rows) -> "DataFrame[Any] | None":
    """X as a Narwhals frame, or None if it is not a frame in memory."""
    if isinstance(X, np.ndarray):
        return None
    # Imported here because a model that is served arrays never needs it.
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame
    # Narwhals reads Arrow's record batches only as streams.
    return nw.from_arrow(X, backend="pyarrow") if hasattr(X, "column_names") else None


def column_names(X: Rows) -> tuple[Hashable, ...] | None:
    """The names in a frame. Numbered columns have none."""
    frame = as_frame(X)
    names = () if frame is None else tuple(frame.columns)
    return names if any(isinstance(name, str) for name in names) else None


def take_columns(X: Rows, places: Sequence[int]) -> Rows:
    """A frame's columns by position, since a library may read a name as a pattern."""
    frame = as_frame(X)
    assert frame is not None
    return frame[:, list(places)].to_native()


def axis_labels(values: object) -> tuple[tuple[Hashable, ...], ...]:
    """The labels along each axis of a frame or series, unless they only count."""
    axes = getattr(values, "axes", None) or [column_names(values) or ()]
    return tuple(tuple(axis) for axis in axes if type(axis).__name__ != "RangeIndex")
