"""Turning losses into probabilities."""

import numpy as np
from scipy.optimize import brentq

from .._runtime.stages import Decoding
from .held_out import HeldOut
from .quantiles import weighted_quantile

# A temperature is one number, so this many losses are plenty for it.
_TEMPERATURE_ENTRIES = 1 << 16


def fit_temperature(decoding: Decoding, held: HeldOut, n_classes: int) -> float:
    """The temperature at which the softmax of minus the losses is most likely."""
    held = held[held.sample(max(_TEMPERATURE_ENTRIES // n_classes, 1000))]
    scores = held.class_scores(decoding).astype(float) / 2
    behind = scores.max(axis=1, keepdims=True) - scores
    row, column = np.nonzero(behind)
    unit = float(weighted_quantile(behind[row, column], held.mass[row], 0.5)) if len(row) else 1.0
    behind = np.minimum(behind, unit * 1e6 if unit < 1e300 else np.inf) / unit
    shares = held.mass / held.mass.sum()
    # Platt's smoothed targets keep the temperature above 0 when no row is wrong.
    smoothing = 1 / (held.mass.sum() + 2)
    observed = shares @ (
        (1 - smoothing) * behind[np.arange(len(held)), held.y] + smoothing * behind.mean(axis=1)
    )

    def excess(log_sharpness: float) -> float:
        odds = np.exp(-np.exp(log_sharpness) * behind)
        return float(shares @ (np.einsum("ik,ik->i", odds, behind) / odds.sum(axis=1)) - observed)

    low = -7.0
    high = 14.0
    if excess(low) <= 0:
        root = low
    elif excess(high) >= 0:
        root = high
    else:
        root = brentq(excess, low, high, xtol=1e-8)
    return float(np.clip(2 * unit / float(np.exp(root)), 1e-300, 1e300))
