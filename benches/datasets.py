"""Reads and samples the data sets that the benchmarks are pointed at."""

from pathlib import Path

import numpy as np
import pandas as pd


def load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Features and class numbers from `name.csv`, whose last column is the class.

    An empty cell becomes its column's median.
    """
    frame = pd.read_csv(Path(folder) / f"{name}.csv")
    features = frame.iloc[:, :-1].astype(float)
    X = np.ascontiguousarray(features.fillna(features.median()))
    return X, np.unique(frame.iloc[:, -1].to_numpy(), return_inverse=True)[1]


def load_texts(folder: Path, embeddings: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The columns split, text and label of `name.csv`, and each row's embedding from `name.npy`."""
    return pd.read_csv(folder / f"{name}.csv"), np.load(embeddings / f"{name}.npy")


def by_class(y: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Shuffled rows, class after class, so that evenly spaced picks are stratified."""
    rows = generator.permutation(len(y))
    return rows[np.argsort(y[rows], kind="stable")]


def at_most(X: np.ndarray, y: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A set as it is, or a fixed stratified sample if it has more rows."""
    if len(y) <= n_rows:
        return X, y
    rows = by_class(y, np.random.default_rng(0))[np.arange(n_rows) * len(y) // n_rows]
    return X[rows], y[rows]
