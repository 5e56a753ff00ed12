"""Training rows as they really come, and new rows from the same population to judge on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from datasets import load

SIMULATED = (
    *("clean", "repeated", "sorted", "grouped", "imbalanced", "noisy labels", "few rows"),
    "binary",
)
REAL_SETS = ("satimage", "pendigits", "page-blocks")
N_FEATURES = 10
GROUP_ROWS = 8


@dataclass
class Sample:
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None


def draw(kind: str, seed: int, folder: Path | None, n_rows: int, n_new: int) -> list[Sample]:
    """Rows to train on, more such rows to calibrate on, and plain new rows."""
    rng = np.random.default_rng(seed)
    if kind == "real":
        return _real(folder, REAL_SETS[seed % len(REAL_SETS)], n_rows, rng)
    n_classes = 2 if kind == "binary" else 4
    priors = np.array([0.7, 0.2, 0.07, 0.03]) if kind == "imbalanced" else None
    # Each two classes are equally far apart, so that no seed makes the targets trivial.
    centers = 2.1 * np.linalg.qr(rng.standard_normal((N_FEATURES, n_classes)))[0].T
    centers *= 0.8 if kind == "binary" else 1

    def blobs(size: int) -> Sample:
        y = rng.choice(n_classes, size, p=priors)
        X = centers[y] + rng.standard_normal((size, N_FEATURES))
        if kind == "noisy labels":
            y = np.where(rng.random(size) < 0.1, rng.integers(n_classes, size=size), y)
        return Sample(X, y)

    def in_groups(size: int, group_rows: int) -> Sample:
        """Near copies, such as several photographs of one thing."""
        things = blobs(size // group_rows)
        groups = rng.permutation(np.repeat(np.arange(len(things.y)), group_rows))
        jitter = 0.2 * rng.standard_normal((len(groups), N_FEATURES))
        return Sample(things.X[groups] + jitter, things.y[groups], groups)

    def as_it_comes() -> Sample:
        if kind == "grouped":
            return in_groups(2 * n_rows, GROUP_ROWS)
        sample = blobs(n_rows // 6 if kind == "few rows" else n_rows)
        rows = np.arange(len(sample.y))
        if kind == "repeated":
            tripled = rng.permutation(np.repeat(rows[: n_rows // 2], 3))
            rows = tripled if seed % 2 else rng.integers(n_rows, size=n_rows)
        if kind == "sorted":
            rows = np.lexsort((sample.X[:, 0], sample.y)) if seed % 2 else sample.y.argsort()
        return Sample(sample.X[rows], sample.y[rows])

    return [
        as_it_comes(),
        as_it_comes(),
        in_groups(n_new, 1) if kind == "grouped" else blobs(n_new),
    ]


def _real(folder: Path | None, name: str, n_rows: int, rng: np.random.Generator) -> list[Sample]:
    assert folder is not None
    X, y = load(folder, name)
    # The five largest classes keep the codes short, and every sample then has them all.
    largest = np.argsort(-np.bincount(y), kind="stable")[: 3 if name == "page-blocks" else 5]
    rows = rng.permutation(np.flatnonzero(np.isin(y, largest)))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = np.argmax(y[:, None] == largest, axis=1)
    return [Sample(X[part], y[part]) for part in np.split(rows, [n_rows, 2 * n_rows])]
