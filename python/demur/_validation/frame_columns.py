"""A frame of numbers as its columns, which the core reads where they lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array, Rows
from .float_type import float_type
from .frames import are_numbers, as_frame, is_pandas_frame
from .small_frames import as_table

# Taking a column out of a frame costs about as much as copying this many rows of it.
_FEWEST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class FrameColumns:
    """Columns of numbers, and the float type that they are scored in."""

    columns: list[Array]
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0]), len(self.columns)

    def __getitem__(self, rows: slice) -> "FrameColumns":
        return FrameColumns([column[rows] for column in self.columns], self.dtype)

    def for_the_core(self, dtype: np.dtype[Any]) -> list[Array]:
        return [np.require(column, dtype, ["C", "A"]) for column in self.columns]


def as_numeric_rows(X: Rows) -> Rows:
    """A frame of plain numbers as `FrameColumns` or an array. Anything else stays as it is."""
    if not hasattr(type(X), "columns"):
        return X
    is_small = hasattr(X, "shape") and X.shape[0] < _FEWEST_ROWS
    if is_small and (table := as_table(X)) is not None:
        return table
    columns = _columns_of(X)
    if not columns or any(column.dtype.kind not in "biuf" for column in columns):
        return X
    return FrameColumns(columns, float_type((column.dtype for column in columns), columns))


def _columns_of(X: Rows) -> list[Array]:
    """The columns of a frame, or none if its dtypes show that they are not all numbers."""
    if is_pandas_frame(X):
        is_plain = all(isinstance(dtype, np.dtype) for dtype in X.dtypes)
        return [column.to_numpy() for _, column in X.items()] if is_plain else []
    frame = as_frame(X)
    if frame is None or not are_numbers(set(frame.schema.values())):
        return []
    return [column.to_numpy() for column in frame.iter_columns()]
