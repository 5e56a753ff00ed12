"""Code columns for the pairs of classes that are most often confused."""

import math

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.base import BaseEstimator

from .._arrays.codes import code_of_pairs
from .._decoding.held_out import HeldOut
from .._decoding.temperature import fit_temperature
from .._runtime.stages import GivenScores, Rejector
from .._validation.arrays import Array, Rows, is_sparse
from .column_learners import is_linear

PAIRS_PER_CLASS = 3
# Up to this many pairs are cheap: all those of 12 classes, or for other than linear learners of 50.
_CHEAP_LINEAR_PAIRS = 66
_CHEAP_PAIRS = 1225
# Pairs fade out between these numbers of features, as each class becomes linearly separable from
# the rest.
_FADING_FEATURES = (64, 320)
# But with few rows for each feature, one-vs-rest overfits, and dense rows get pairs again.
_RISING_FEATURES_PER_ROW = (0.1, 0.5)
# Those are all the pairs of the first number of classes, and none at the second.
_FADING_CLASSES = (30, 70)
_MOST_ENTRIES = 1 << 19


def affordable_pairs(learner: BaseEstimator, X: Rows, n_classes: int) -> int:
    """How many one-vs-one learners `code="auto"` adds to the one-vs-rest learners."""
    linear = is_linear(learner)
    n_pairs = max(_CHEAP_LINEAR_PAIRS if linear else _CHEAP_PAIRS, PAIRS_PER_CLASS * n_classes)
    if linear or is_sparse(X):
        n_pairs = int(np.interp(X.shape[1], _FADING_FEATURES, [n_pairs, 0]))
    if linear and not is_sparse(X):
        most = np.interp(n_classes, _FADING_CLASSES, [math.comb(_FADING_CLASSES[0], 2), 0])
        n_more = np.interp(X.shape[1] / X.shape[0], _RISING_FEATURES_PER_ROW, [0, most])
        n_pairs = max(n_pairs, int(n_more))
    return min(n_pairs, math.comb(n_classes, 2))


def confused_pairs(held: HeldOut, n_pairs: int, connected: bool) -> Array:
    """Code columns for the pairs that the one-vs-rest scores `held` confuse most.

    Only a temperature is fitted to the labels. Counting errors would pick exactly the pairs that
    correct these rows, so the rates measured on them would be optimistic. `connected` puts every
    class in at least one pair.
    """
    n_classes = held.scores.shape[1]
    logits = GivenScores("logits", n_classes)
    sample = held[held.sample(max(_MOST_ENTRIES // n_classes, 10 * n_classes))]
    temperature = fit_temperature(logits, sample, n_classes)
    probabilities = sample.probabilities(logits, Rejector("odds", temperature))
    confusion = np.triu((probabilities.T * sample.mass) @ probabilities + 1e-12, 1)
    if connected:
        confusion[minimum_spanning_tree(-confusion).nonzero()] = np.inf
    earlier, later = np.triu_indices(n_classes, 1)
    chosen = np.sort(np.argsort(-confusion[earlier, later], kind="stable")[:n_pairs])
    return code_of_pairs(n_classes, earlier[chosen], later[chosen])
