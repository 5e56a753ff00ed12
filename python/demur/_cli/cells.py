"""The cells of a file's column as numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._validation.arrays import Array

# How R, pandas and databases write an empty cell.
_MISSING = pa.array(["", "na", "n/a", "null", "none"])
_FLAGS = pa.array(["false", "true"])


def as_numbers(column: pa.Array, name: str, first_row: int) -> Array:
    """An empty cell becomes NaN."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_numbers(column.dictionary_decode(), name, first_row)
    if pa.types.is_temporal(kind) or pa.types.is_nested(kind):
        raise ValueError(f"the column {name!r} holds {kind}, but must hold numbers")
    if pa.types.is_floating(kind):
        return np.asarray(column.to_numpy(zero_copy_only=False))
    try:
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        pass
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(column))
    flags = pc.index_in(texts, _FLAGS).cast(texts.type)
    texts = pc.if_else(pc.is_in(texts, _MISSING), None, pc.coalesce(flags, texts))
    try:
        return np.asarray(texts.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        row = next(row for row in range(len(texts)) if not is_number(texts[row].as_py()))
        raise ValueError(
            f"row {first_row + row + 1} of the column {name!r} holds {column[row].as_py()!r:.60}, "
            "which is not a plain number; write it like 1234.5, or leave the cell empty"
        ) from None


def is_number(text: str | None) -> bool:
    try:
        pa.scalar(text, pa.string()).cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def is_text(cell: object) -> bool:
    """Whether a cell is a text that `as_numbers` cannot read."""
    if not isinstance(cell, str):
        return False
    word = cell.strip().lower()
    return word not in _MISSING.to_pylist() + _FLAGS.to_pylist() and not is_number(word)
