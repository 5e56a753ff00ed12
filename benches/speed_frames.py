"""Data frames as input and as output, against demur on arrays."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from demur import RejectClassifier
from sklearn.linear_model import LogisticRegression
from speed_calls import RULE, Serial, deciding
from speed_inputs import blobs, describe, draw_size, row_counts
from speed_report import Report

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "Arrow": pa.table}


def mixed_columns(X: np.ndarray) -> dict[str, np.ndarray]:
    """Columns of float32, but for one of integers and one of booleans."""
    columns = {f"x{i}": column.astype(np.float32) for i, column in enumerate(X.T[2:])}
    return columns | {"count": np.round(X[:, 0]).astype(np.int64), "flag": X[:, 1] > 0}


def time_frames(report: Report, model: Any, unnamed: Any, columns: dict[str, np.ndarray]) -> None:
    """`unnamed` is `model` fitted on an array, which takes one without a warning."""
    array = np.stack(list(columns.values()), axis=1, dtype=np.float32)
    shape = describe(array, f"{len(model.classes_)} classes")
    plain = deciding(unnamed, array)
    size = ", one row" * (len(array) == 1)
    for name, make in LIBRARIES.items():
        ours = deciding(model, make(columns))
        report.against_own(f"{name} frame{size}", shape, ours, "array", plain)
    decided = plain(1)
    for method in ("to_polars", "to_pandas"):
        ours = Serial(getattr(decided, method))
        report.against_own(f"{method}{size}", f"{shape}, text labels", ours, "decide", plain)


def frames(report: Report, rng: np.random.Generator, scale: float) -> None:
    for least, most in [(8, 32), (32, 256)]:
        n_features = draw_size(rng, least, most)
        counts = row_counts(2e7 / max(n_features, 20), scale)
        X, y = blobs(rng, max(counts), n_features, draw_size(rng, 3, 30))
        labels = np.char.add("class ", y[:2000].astype(str))
        frame = pd.DataFrame(mixed_columns(X[:2000]))
        model, unnamed = (
            RejectClassifier(LogisticRegression(), reject=RULE).fit(rows, labels)
            for rows in (frame, frame.to_numpy(np.float32))
        )
        for n in (1, *counts):
            time_frames(report, model, unnamed, mixed_columns(X[:n]))
