"""Text labels as class numbers, which are far smaller and quicker to convert."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._validation.arrays import Array

# Rows whose labels stay in the cache while they are compared.
_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class NumberedLabels:
    """`classes[numbers]`, for classes that are fixed-width texts or Python objects."""

    classes: Array
    numbers: Array

    def to_numpy(self) -> Array:
        return self.classes.take(self.numbers)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numbers.shape

    def __getitem__(self, part: Any) -> "NumberedLabels":
        return NumberedLabels(self.classes, self.numbers[part])

    def matches(self, labels: object) -> bool:
        """Whether `labels` is an array with the very bytes of `to_numpy`."""
        if not isinstance(labels, np.ndarray) or labels.dtype != self.classes.dtype:
            return False
        blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, len(labels), _BLOCK_ROWS))
        return labels.shape == self.shape and all(
            self[rows].to_numpy().tobytes() == labels[rows].tobytes() for rows in blocks
        )


def pandas_column(values: Array | NumberedLabels) -> Any:
    import pandas

    if isinstance(values, NumberedLabels):
        return pandas.Series(values.classes).array.take(values.numbers)
    # pandas does not know NumPy's StringDType.
    return values.astype(object) if values.dtype.kind == "T" else values


def polars_column(values: Array | NumberedLabels) -> Any:
    import polars

    if isinstance(values, NumberedLabels):
        return polars_column(values.classes).gather(values.numbers)
    if values.dtype.kind == "U":
        # polars reads a list of texts faster than an array of them.
        return polars.Series(values.tolist(), dtype=polars.String)
    if values.dtype.kind in "OT":
        # From an object array polars would make a column of opaque objects.
        return polars.Series(values.tolist())
    # polars borrows an array of numbers, so a later edit of the decisions would reach the table.
    return polars.Series(values.copy())
