"""A frame of numbers as its columns, which the core reads where they lie."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import DOUBLE, SINGLE, Array, Rows, as_array
from .frames import are_numbers, as_frame, is_pandas_frame

# Taking a column out of a frame costs about as much as copying this many rows of it.
_FEWEST_ROWS = 2000
# float32 holds every whole number up to this size.
_EXACT_IN_SINGLE = 1 << 24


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
    if is_pandas_frame(X):
        if len(X) < _FEWEST_ROWS and _is_settled(table := X.to_numpy(), lambda: X.dtypes.tolist()):
            return table
        if not all(isinstance(dtype, np.dtype) for dtype in X.dtypes):
            return X
        columns = [column.to_numpy() for _, column in X.items()]
    elif (frame := as_frame(X)) is not None:
        dtypes = set(frame.schema.values())
        if not are_numbers(dtypes):
            return X
        if len(frame) < _FEWEST_ROWS and _is_settled(table := as_array(X, "X"), lambda: dtypes):
            return table
        columns = [column.to_numpy() for column in frame.iter_columns()]
    else:
        return X
    if not columns or any(column.dtype.kind not in "biuf" for column in columns):
        return X
    is_single = any(column.dtype == SINGLE for column in columns) and all(
        map(_fits_single, columns)
    )
    return FrameColumns(columns, SINGLE if is_single else DOUBLE)


def _is_settled(table: Array, dtypes: Callable[[], Iterable[object]]) -> bool:
    """Whether a frame's own array has the float type that its columns would be scored in."""
    if table.dtype != DOUBLE:
        return bool(table.dtype == SINGLE)
    # The values are far quicker to ask than pandas' dtypes.
    with np.errstate(over="ignore", invalid="ignore"):
        needs_double = (np.abs(table.astype(SINGLE) - table) > 0).any()
    return bool(needs_double) or all(str(dtype).lower() != "float32" for dtype in set(dtypes()))


def _fits_single(column: Array) -> bool:
    if np.can_cast(column.dtype, SINGLE):
        return True
    if column.dtype.kind == "f":
        return False
    lowest, highest = int(column.min(initial=0)), int(column.max(initial=0))
    return max(-lowest, highest) <= _EXACT_IN_SINGLE
