"""The fastest NumPy and Numba versions of demur's computations that we could write.

They check no input, and do not survive losses that overflow.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from scipy.optimize import isotonic_regression

Array = np.ndarray


def _numpy_loss(loss: str, z: Array) -> Array:
    if loss == "hinge":
        return np.maximum(1 - z, 0)
    if loss == "hamming":
        return 1 - np.sign(z)
    if loss in ("linear", "quadratic"):
        return 1 - z if loss == "linear" else np.square(1 - z)
    if loss == "exponential":
        return np.exp(np.minimum(-z, 80))
    z = z + z if loss == "deviance" else z
    return (np.maximum(-z, 0) + np.log1p(np.exp(-np.abs(z)))) * 1.4426950408889634


def _sides(code: Array, weights: Array | None, dtype: Any) -> tuple[Array, Array]:
    weights = np.abs(code) if weights is None else weights * np.abs(code)
    shares = (weights / weights.sum(axis=1, keepdims=True)).astype(dtype)
    return np.ascontiguousarray((shares * (code > 0)).T), np.ascontiguousarray(
        (shares * (code < 0)).T
    )


def blocked_numpy(
    code: Array,
    loss: str,
    weights: Array | None,
    bands: Array | None,
    dtype: Any,
    table: bool = False,
) -> Callable[[Array], Any]:
    """Decoding in blocks that fit the cache, with one matrix product where one is enough."""
    plus, minus = _sides(code, weights, dtype)
    one_product, both = weights is None and code.all(), plus + minus
    low, high = (None, None) if bands is None else bands.T.astype(dtype)
    size = max(64, 65536 // max(code.shape))

    def decode(scores: Array) -> Any:
        n = len(scores)
        label, runner_up, least, margin = (
            np.empty(n, np.int64),
            np.empty(n, np.int64),
            np.empty(n, dtype),
            np.empty(n, dtype),
        )
        every = np.empty((n, len(code)), dtype) if table else None
        for start in range(0, n, size):
            rows = slice(start, start + size)
            f = (
                scores[rows]
                if low is None
                else scores[rows] * ((scores[rows] < low) | (scores[rows] > high))
            )
            if loss == "linear":
                losses = 1 - f @ (plus - minus)
            else:
                against = _numpy_loss(loss, -f)
                losses = (_numpy_loss(loss, f) - against) @ plus
                losses += against @ (both[:, :1] if one_product else both)
            if table:
                every[rows] = losses
                continue
            flat, firsts = losses.ravel(), np.arange(0, losses.size, len(code))
            label[rows] = losses.argmin(axis=1)
            least[rows] = flat[firsts + label[rows]]
            flat[firsts + label[rows]] = np.inf
            runner_up[rows] = losses.argmin(axis=1)
            margin[rows] = flat[firsts + runner_up[rows]] - least[rows]
        return every if table else (label, least, runner_up, margin)

    return decode


@cache
def _numba_kernel(loss: str, dtype: Any) -> Any:
    zero, one, cap, log2e = dtype(0), dtype(1), dtype(80), dtype(1.4426950408889634)
    slope = dtype(2 if loss == "deviance" else 1)
    kind = ["hinge", "hamming", "linear", "quadratic", "exponential", "logistic", "deviance"].index(
        loss
    )

    @numba.njit(fastmath=True, inline="always")
    def of(z: float) -> float:
        if kind == 0:
            return max(one - z, zero)
        if kind == 1:
            return one - np.sign(z)
        if kind <= 3:
            return one - z if kind == 2 else (one - z) * (one - z)
        if kind == 4:
            return np.exp(min(-z, cap))
        return (max(-slope * z, zero) + np.log1p(np.exp(-abs(slope * z)))) * log2e

    @numba.njit(fastmath=True, error_model="numpy")
    def kernel(
        scores: Array, low: Array, high: Array, starts: Array, slots: Array, shares: Array
    ) -> Any:
        n, width = scores.shape
        label, runner_up, least, margin = (
            np.empty(n, np.int64),
            np.empty(n, np.int64),
            np.empty(n, dtype),
            np.empty(n, dtype),
        )
        size = min(n, 128)
        sides, column, total = (
            np.empty((2 * width, size), dtype),
            np.empty(size, dtype),
            np.empty(size, dtype),
        )
        for start in range(0, n, size):
            count = min(size, n - start)
            for h in range(width):
                for i in range(count):
                    column[i] = scores[start + i, h]
                a, b, plus, minus = low[h], high[h], sides[2 * h], sides[2 * h + 1]
                for i in range(count):
                    f = zero if (a <= column[i]) & (column[i] <= b) else column[i]
                    plus[i], minus[i] = of(f), of(-f)
            best, second = least[start : start + count], margin[start : start + count]
            first, other = label[start : start + count], runner_up[start : start + count]
            best[:], second[:] = 3e38, 3e38
            for k in range(len(starts) - 1):
                total[:] = 0
                for t in range(starts[k], starts[k + 1], 4):
                    p, q, r, s = (
                        sides[slots[t]],
                        sides[slots[t + 1]],
                        sides[slots[t + 2]],
                        sides[slots[t + 3]],
                    )
                    wp, wq, wr, ws = shares[t], shares[t + 1], shares[t + 2], shares[t + 3]
                    for i in range(count):
                        total[i] += wp * p[i] + wq * q[i] + wr * r[i] + ws * s[i]
                for i in range(count):
                    value, wins = total[i], total[i] < best[i]
                    other[i] = first[i] if wins else (k if value < second[i] else other[i])
                    first[i] = k if wins else first[i]
                    second[i], best[i] = min(second[i], max(value, best[i])), min(value, best[i])
            second -= best
        return label, least, runner_up, margin

    return kernel


def fused_numba(
    code: Array, loss: str, weights: Array | None, bands: Array | None, dtype: Any
) -> Callable[[Array], Any]:
    """One fused loop, vectorised across rows, that skips the code's zeros."""
    by_slot = np.stack(_sides(code, weights, dtype), axis=1).reshape(-1, len(code)).T
    used = [np.flatnonzero(row) for row in by_slot]
    slots = [np.pad(row, (0, -len(row) % 4)) for row in used]
    shares = np.concatenate(
        [np.pad(row[own], (0, -len(own) % 4)) for row, own in zip(by_slot, used, strict=True)]
    )
    low, high = np.ascontiguousarray(
        (np.tile([1.0, 0.0], (code.shape[1], 1)) if bands is None else bands).T, dtype
    )
    plan = (low, high, np.cumsum([0, *map(len, slots)]), np.concatenate(slots), shares)
    kernel = _numba_kernel(loss, np.dtype(dtype).type)
    return lambda scores: kernel(scores, *plan)


def ranked(positive: Array, scores: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """The distinct scores, and the total and the positive weight below each and below infinity."""
    if weights is not None:
        order = scores.argsort()
        ordered, sides, weights = scores[order], positive[order], weights[order]
    elif scores.dtype == np.float32:
        # One integer sort carries the labels along.
        bits = (scores + np.float32(0)).view(np.int32)
        keys = np.empty((len(scores), 2), np.int32)
        keys[:, 0], keys[:, 1] = positive, bits ^ ((bits >> 31) & 0x7FFFFFFF)
        keys.view(np.int64).ravel().sort()
        ordered, sides = keys[:, 1], keys[:, 0]
    else:
        # Two sorts of values and a merge beat one argsort.
        runs = [np.sort(scores.compress(~positive)), np.sort(scores.compress(positive))]
        joined = np.concatenate(runs)
        order = joined.argsort(kind="stable")
        ordered, sides = joined[order], order >= len(runs[0])
    cuts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
    positives = np.zeros(len(scores) + 1, np.int64 if weights is None else float)
    np.cumsum(sides if weights is None else sides * weights, out=positives[1:])
    values = ordered[cuts[:-1]]
    if values.dtype == np.int32:
        values = (values ^ ((values >> 31) & 0x7FFFFFFF)).view(np.float32)
    return values, cuts if weights is None else np.r_[0, weights.cumsum()][cuts], positives[cuts]


def roc_hull(
    positive: Array, scores: Array, weights: Array | None = None
) -> tuple[Array, Array, Array]:
    values, below, positives = ranked(positive, scores, weights)
    sizes = np.diff(below).astype(float)
    ends = isotonic_regression(np.diff(positives) / sizes, weights=sizes).blocks
    return values[ends[:-1]], below[ends], positives[ends]


def error_reject_curve(
    right: Array, confidence: Array, weights: Array | None = None
) -> tuple[Array, ...]:
    values, below, rights = ranked(right, confidence, weights)
    accepted = below[-1] - below
    wrong = accepted - (rights[-1] - rights)
    return below / below[-1], wrong / below[-1], wrong / np.maximum(accepted, 1e-300), values


def lower_hull(x: Array, y: Array) -> Array:
    """The vertices among points with rising x."""
    steps = np.diff(x)
    return isotonic_regression(np.diff(y) / steps, weights=steps).blocks


def error_reject_hull(curves: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    hulls = [(x[at], y[at]) for x, y in curves for at in [lower_hull(x, y)]]
    x, y = (np.concatenate(part) for part in zip(*hulls, strict=True))
    order = np.lexsort((y, x))
    order = order[np.r_[True, np.diff(x[order]) > 0]]
    at = order[lower_hull(x[order], y[order])]
    return x[at], y[at]


def rate_bands(
    y: Array, scores: Array, code: Array, rates: Array, weights: Array | None = None
) -> list[Any]:
    found = []
    for signs, column in zip(code.T, scores.T, strict=True):
        sides = signs[y]
        rows = slice(None) if signs.all() else np.flatnonzero(sides)
        values, below, positives = ranked(
            sides[rows] > 0, column[rows], None if weights is None else weights[rows]
        )
        negatives, cuts = below - positives, np.arange(len(below))
        if weights is None:
            # By row, so that each rate is two slices: a cut inside a tie moves inwards.
            upper, lower = (
                np.repeat(cuts, np.r_[np.diff(below), 1]),
                np.repeat(cuts, np.r_[1, np.diff(below)]),
            )
            gain, loss = negatives[upper].astype(np.int32), positives[lower].astype(np.int32)
        for rate in rates:
            if weights is None:
                width = int(rate * below[-1])
                best = (loss[: len(loss) - width] - gain[width:]).argmin()
                ends = [lower[best], upper[best + width]]
            else:
                lowers = np.searchsorted(below, below - rate * below[-1])
                best = (positives[lowers] - negatives).argmin()
                ends = [lowers[best], best]
            found.append(values[np.minimum(ends, len(values) - 1)])
    return found


def trimmed_loss_hull(
    y: Array, scores: Array, decoders: list[Callable[[Array], Any]]
) -> tuple[Array, Array]:
    hulls = []
    for decode in decoders:
        label, least, _, _ = decode(scores)
        _, below, rights = roc_hull(label == y, -least)
        hulls.append((below / len(y), (len(y) - below - rights[-1] + rights) / len(y)))
    return error_reject_hull(hulls)


def _best_of_two(logits: Array) -> tuple[Array, Array, Array]:
    gap = logits[:, 1] - logits[:, 0]
    label = gap > 0
    return label, ~label, 1 + np.exp(-np.abs(gap))


def _best_across_rows(logits: Array) -> tuple[Array, Array, Array]:
    """NumPy reduces short rows slowly, so this transposes them. For up to 256 classes."""
    n, n_classes = logits.shape
    shifted = logits.T.copy()
    shifted -= shifted.max(axis=0)
    numbers = np.arange(n_classes, dtype=np.uint8)[:, None]
    label = ((shifted == 0).view(np.uint8) * numbers).max(axis=0)
    shifted.ravel()[label * np.intp(n) + np.arange(n)] = -np.inf
    second = shifted == shifted.max(axis=0)
    runner_up = (second.view(np.uint8) * numbers).max(axis=0)
    np.exp(shifted, out=shifted)
    return label, runner_up, 1 + shifted.sum(axis=0)


def _best_along_rows(logits: Array) -> tuple[Array, Array, Array]:
    n_classes = logits.shape[1]
    label = logits.argmax(axis=1)
    tops = np.arange(0, logits.size, n_classes) + label
    shifted = logits - logits.ravel()[tops][:, None]
    shifted.ravel()[tops] = -np.inf
    runner_up = shifted.argmax(axis=1)
    np.exp(shifted, out=shifted)
    return label, runner_up, 1 + shifted @ np.ones(n_classes, logits.dtype)


def _decide_in_blocks(
    best: Callable[[Array], tuple[Array, Array, Array]], logits: Array, threshold: float
) -> tuple[Array, ...]:
    n = len(logits)
    label = np.empty(n, np.int64)
    runner_up = np.empty(n, np.int64)
    confidence = np.empty(n, logits.dtype)
    rejected = np.empty(n, bool)
    size = max(64, 262144 // logits[0].nbytes)
    for start in range(0, n, size):
        rows = slice(start, start + size)
        label[rows], runner_up[rows], total = best(logits[rows])
        np.divide(1, total, out=confidence[rows])
        np.less(confidence[rows], threshold, out=rejected[rows])
    return label, runner_up, confidence, rejected


def decide_on_logits(logits: Array, threshold: float) -> dict[str, Callable[[], Any]]:
    """Each way that suits the shape to get label, runner-up, top probability and rejection."""
    n_classes = logits.shape[1]
    ways = {"NumPy along rows": _best_along_rows}
    if n_classes <= 256:
        ways["NumPy across rows"] = _best_across_rows
    if n_classes == 2:
        ways["NumPy sigmoid"] = _best_of_two
    return {name: partial(_decide_in_blocks, way, logits, threshold) for name, way in ways.items()}
