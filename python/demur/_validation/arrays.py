"""Users' numbers as the arrays that the core borrows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .frames import date_columns, is_pandas

Array: TypeAlias = NDArray[Any]
# Whatever a user passes as X: an array, a frame, a sparse matrix, a list of texts.
Rows: TypeAlias = Any

SINGLE = np.dtype(np.float32)
DOUBLE = np.dtype(np.float64)
HALF = np.dtype(np.float16)
_SIGNS = np.dtype(np.int8)
VECTORISE_FIRST = (
    "the model takes numbers; vectorise the texts first, with the vectoriser or the embedding "
    "model that it was trained behind"
)


def is_sparse(values: object) -> bool:
    # Asking SciPy would import it, which a served model has no other use for. A pandas frame would
    # search its columns for the name, so its class is asked.
    return hasattr(type(values), "tocsr")


def count_rows(X: Rows) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def as_array(values: ArrayLike, name: str) -> Array:
    if type(values) is np.ndarray:
        return values
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, but must be dense; call .toarray() on it")
    expect_unmasked(values, name)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from error


def expect_unmasked(values: object, name: str) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; drop or fill them")


def expect_no_dates(values: Rows, name: str) -> None:
    if columns := date_columns(values):
        raise TypeError(
            f"{name} must hold real numbers, but column {columns[0]!r} holds dates or times; drop "
            "it, or turn it into numbers, such as days since a fixed date"
        )


def holds_text(values: Rows) -> bool:
    """Whether the first entries include a text that does not spell a number."""
    if getattr(getattr(values, "dtype", None), "kind", "O") not in "OUT":
        return False
    first = np.asarray(values).ravel()[:100].tolist()
    return any(isinstance(value, str) and not _spells_number(value) for value in first)


def _spells_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def expect_dimensions(array: Rows, name: str, ndim: int) -> None:
    if len(array.shape) == ndim:
        return
    if not array.shape and array.dtype == object:
        raise TypeError(
            f"{name} must be an array or a frame in memory, not {type(array.item()).__name__}"
        )
    if name == "X" and holds_text(array):
        raise ValueError(f"X holds text, but {VECTORISE_FIRST}")
    advice = "."
    if name in ("X", "scores"):
        advice = (
            ". Reshape your data to one row per sample; for a single sample, use .reshape(1, -1)."
        )
    raise ValueError(f"{name} must be {ndim}-dimensional, but has shape {array.shape}{advice}")


def as_floats(values: ArrayLike, name: str, ndim: int) -> Array:
    """Native float32 or float64 with contiguous rows or columns, in place if it is that already."""
    if type(values) is not np.ndarray and not is_pandas(values):
        # Beside numbers, polars turns dates into numbers too. pandas keeps them, to fail below.
        expect_no_dates(values, name)
    array = as_array(values, name)
    expect_dimensions(array, name, ndim)
    dtype = array.dtype
    if dtype == HALF:
        return _widened(array)
    if dtype is not SINGLE and dtype is not DOUBLE:
        if dtype.kind in "cmMV":
            raise TypeError(f"{name} must hold real numbers, but has dtype {dtype}")
        try:
            array = array.astype(SINGLE if dtype.char == "f" else DOUBLE, copy=False)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(
                f"{name} must hold numbers and no missing value, {_describe_non_number(array)}"
            ) from error
    flags = array.flags
    if flags.aligned and (flags.forc or _has_contiguous_lines(array)):
        return array
    return array.copy()


def _widened(halves: Array) -> Array:
    """The same values as float32. NumPy's own conversion takes longer than scoring them."""
    halves = halves if halves.flags.forc and halves.flags.aligned else halves.copy()
    singles = np.empty_like(halves, SINGLE)
    _core.widen_halves(halves.view(np.uint16), singles, 1)
    return singles


def _place(row: int, *columns: int) -> str:
    return f"row {row}" + "".join(f", column {column}" for column in columns)


def _describe_non_number(array: Array) -> str:
    for index, value in np.ndenumerate(array):
        try:
            float(value)
        except (TypeError, ValueError, OverflowError):
            return f"but holds {value!s:.40} at {_place(*index)}; convert or fill that value"
    return f"but has dtype {array.dtype}"


def is_borrowed(values: object, dtypes: list[np.dtype[Any]]) -> bool:
    """Whether this is an array of one of `dtypes` that the core can read where it is."""
    if not isinstance(values, np.ndarray) or values.dtype not in dtypes:
        return False
    return values.flags.aligned and values.flags.forc


def _has_contiguous_lines(array: Array) -> bool:
    return array.ndim == 2 and min(array.strides) == array.itemsize


def as_doubles(values: ArrayLike, name: str, ndim: int) -> Array:
    return np.ascontiguousarray(as_floats(values, name, ndim), dtype=DOUBLE)


def expect_finite(array: Array, name: str, first_row: int = 0) -> None:
    if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        row, *columns = np.argwhere(~np.isfinite(array))[0]
        place = _place(first_row + row, *columns)
        raise ValueError(f"{name} is NaN or infinite at {place}; drop or fill that value")


def as_weights(sample_weight: ArrayLike | None) -> Array | None:
    """Weights for the core, which checks their values."""
    return None if sample_weight is None else as_doubles(sample_weight, "sample_weight", 1)


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array | None:
    """Weights for Python code."""
    weights = as_weights(sample_weight)
    if weights is not None:
        _core.check_weights(weights, n_rows)
    return weights


def as_code(code: ArrayLike) -> Array:
    """A code as int8. The core checks the entries that arrive in that type."""
    array = as_array(code, "code")
    if array.dtype is _SIGNS and array.ndim == 2 and array.flags.forc:
        return array
    if isinstance(code, str):
        raise TypeError(f"code must be a matrix; build one with make_code({code!r}, n_classes)")
    expect_dimensions(array, "code", 2)
    _core.check_code_shape(*array.shape)
    entries = as_floats(array, "code", 2)
    invalid = (entries != 0) & (np.abs(entries) != 1)
    if invalid.any():
        row, column = np.argwhere(invalid)[0]
        raise ValueError(
            f"code holds {entries[row, column]:g} at row {row}, column {column}; "
            "entries must be -1, 0 or 1"
        )
    return np.ascontiguousarray(entries, dtype=_SIGNS)


def as_class_numbers(y: ArrayLike) -> Array:
    """Row numbers of a code as int64. The core checks their range."""
    array = as_array(y, "y")
    expect_dimensions(array, "y", 1)
    if array.dtype.kind not in "biu":
        array = as_floats(array, "y", 1)
        invalid = ~(np.abs(array) < 2**31) | (array != np.floor(array))
        if invalid.any():
            row = invalid.argmax()
            raise ValueError(
                f"y holds {array[row]} at row {row}; it must be a row number of the code"
            )
    array = np.ascontiguousarray(array, dtype=np.int64)
    return array if array.flags.aligned else array.copy()
