"""A few rows of a frame are read as they would be among many."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from demur import RejectClassifier
from demur._validation.frame_columns import FrameColumns, as_numeric_rows
from sklearn.linear_model import LogisticRegression
from support import assert_same

LIBRARIES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]
# Each kind of column, and whether float32 holds it.
COLUMNS = [
    (np.array([0.1, -2.5, 3], np.float32), True),
    (np.array([0.1, -2.5, 3]), False),
    (np.array([1.0, 2, 3]), False),
    (np.array([True, False, True]), True),
    (np.array([-128, 0, 127], np.int8), True),
    (np.array([65535, 0, 1], np.uint16), True),
    (np.array([2**24, -5, 1], np.int32), True),
    (np.array([2**24 + 1, -5, 1], np.int32), False),
    (np.array([2**32 - 1, 0, 1], np.uint32), False),
    (np.array([-7, 0, 9]), True),
    (np.array([2**63 + 2**11, 0, 9], np.uint64), False),
]


@pytest.mark.parametrize("make", LIBRARIES)
@pytest.mark.parametrize("n_rows", [1, 3, 3000])
def test_values_and_float_type(make, n_rows):
    for chosen in combinations_with_replacement(COLUMNS, 3):
        columns = [np.resize(column, n_rows) for column, _ in chosen]
        has_single = any(column.dtype == np.float32 for column in columns)
        dtype = np.float32 if has_single and all(fits for _, fits in chosen) else np.float64
        rows = as_numeric_rows(make(dict(zip("abc", columns, strict=True))))
        if isinstance(rows, FrameColumns):
            rows = np.column_stack(rows.for_the_core(rows.dtype))
        assert rows.dtype == dtype
        assert np.array_equal(rows.T, [column.astype(dtype) for column in columns])


@pytest.fixture(scope="module")
def model():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    return RejectClassifier(LogisticRegression()).fit(X, X["a"] > X["b"])


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("value", [True, 1, 1.5])
@pytest.mark.parametrize("first", [True, 0.5])
def test_a_null_is_a_missing_value(model, make, value, first):
    frame = make({"a": [first, first], "b": [None, value]})
    for rows in (frame, frame[:1]):
        with pytest.raises(ValueError, match="row 0, column 1"):
            model.decide(rows)
    assert model.decide(frame, invalid="reject").unfamiliar.tolist() == [True, False]


def test_arrow_tables_of_no_and_of_several_chunks(model):
    table = pa.table({"a": [0.5, -1.0], "b": [True, False]})
    assert len(model.decide(table[:0])) == 0
    assert_same(model.decide(pa.concat_tables([table[:1], table[1:]])), model.decide(table))


@pytest.mark.parametrize("column", [["x"], pa.array(["x"]).dictionary_encode(), [[1.0, 2.0]]])
def test_arrow_columns_that_are_no_numbers(model, column):
    with pytest.raises(ValueError, match="must hold numbers"):
        model.decide(pa.table({"a": [0.5], "b": column}))
