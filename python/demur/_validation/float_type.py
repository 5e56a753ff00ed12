"""The float type that columns of several types are scored in, for frames and files alike."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .arrays import DOUBLE, SINGLE, Array

# float32 holds every whole number up to this size.
EXACT_IN_SINGLE = 1 << 24


class Scoring(NamedTuple):
    """The float type for some columns, and whether that holds only if their integers are small."""

    dtype: np.dtype[Any]
    needs_small_integers: bool


@lru_cache(64)
def scoring_of(dtypes: frozenset[np.dtype[Any]]) -> Scoring:
    """float32 if a column is that and the others lose nothing in it, and else float64."""
    wider = [dtype for dtype in dtypes if not np.can_cast(dtype, SINGLE)]
    if SINGLE not in dtypes or any(dtype.kind not in "iu" for dtype in wider):
        return Scoring(DOUBLE, False)
    return Scoring(SINGLE, bool(wider))


def float_type(dtypes: Iterable[np.dtype[Any]], columns: Iterable[Array]) -> np.dtype[Any]:
    """The type for columns of these dtypes. Only the extremes of their integers matter."""
    scoring = scoring_of(frozenset(dtypes))
    if scoring.needs_small_integers and any(map(_has_large_integers, columns)):
        return DOUBLE
    return scoring.dtype


def _has_large_integers(column: Array) -> bool:
    if column.dtype.kind not in "iu":
        return False
    return max(-int(column.min(initial=0)), int(column.max(initial=0))) > EXACT_IN_SINGLE
