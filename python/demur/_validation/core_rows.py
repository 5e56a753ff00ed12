"""Dense and sparse rows as the arrays that the core borrows."""

from typing import Any

import numpy as np

from .arrays import Array, Rows, as_floats, expect_dimensions, is_sparse


def as_csr_arrays(X: Rows, dtype: np.dtype[Any] | None = None) -> tuple[Array, Array, Array, int]:
    """The values, column indices, row offsets and width of a CSR matrix."""
    expect_dimensions(X, "X", 2)
    if not X.has_canonical_format:
        # Sums in the order of the columns give the same bits as dense rows.
        X = X.copy()
        X.sum_duplicates()
    values = as_floats(X.data, "X", 1)
    indices = np.ascontiguousarray(X.indices, np.int32)
    offsets = np.ascontiguousarray(X.indptr, np.int32)
    return (
        values if dtype is None else values.astype(dtype, copy=False),
        indices,
        offsets,
        X.shape[1],
    )


def as_core_rows(X: Rows, dtype: np.dtype[Any]) -> Rows:
    if is_sparse(X):
        return as_csr_arrays(X.tocsr(), dtype)
    with np.errstate(over="ignore"):
        return as_floats(X, "X", 2).astype(dtype, copy=False)
