"""Inputs for the speed benchmark, drawn from a seed."""

import numpy as np

SMALL = 1000


def draw_size(rng: np.random.Generator, least: int, most: int) -> int:
    """A size that is as likely to be small as to be large, in proportion."""
    return int(np.exp(rng.uniform(np.log(least), np.log(most))))


def row_counts(large: float, scale: float) -> tuple[int, int]:
    """The rows of a small input and of a large one."""
    return SMALL, max(int(large * scale), 2 * SMALL)


def draw(rng: np.random.Generator, signs: np.ndarray, spread: str, dtype: type) -> np.ndarray:
    """Scores that lean towards `signs`."""
    noise = rng.standard_normal(signs.shape, np.float32 if dtype is np.float32 else float)
    if spread == "heavy-tailed":
        noise /= np.sqrt(rng.standard_exponential(signs.shape, noise.dtype) + 1e-12)
    scores = noise + signs
    if spread == "saturated":
        scores = (1 + np.tanh(4 * scores)) / 2
    return np.round(2 * scores) / 2 if spread == "tied" else scores


def labelled(
    rng: np.random.Generator, code: np.ndarray, n: int, spread: str, dtype: type, order: str = "C"
) -> tuple[np.ndarray, np.ndarray]:
    y = rng.integers(len(code), size=n)
    scores = draw(rng, code[y], spread, dtype)
    if spread == "sorted":
        rows = scores[:, 0].argsort()
        y, scores = y[rows], scores[rows]
    return y, np.asarray(scores, order=order)


def blobs(
    rng: np.random.Generator, n: int, n_features: int, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    y = np.arange(n) % n_classes
    centers = rng.standard_normal((n_classes, n_features)) * 3 / n_features**0.5
    return centers[y] + rng.standard_normal((n, n_features)), y


def labelled_logits(
    rng: np.random.Generator, n: int, n_classes: int, dtype: type = np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and the calibrated logits of a classifier that is right in most rows."""
    y = rng.integers(n_classes, size=n)
    lead = 1.5 + 0.45 * float(np.log(n_classes))
    logits = rng.standard_normal((n, n_classes), dtype)
    logits[np.arange(n), y] += lead
    logits *= lead
    return y, logits


def describe(scores: np.ndarray, *more: object) -> str:
    order = "F order" if scores.ndim == 2 and not scores.flags.c_contiguous else ""
    return ", ".join(
        str(part)
        for part in (" x ".join(f"{size:,}" for size in scores.shape), scores.dtype, order, *more)
        if part
    )
