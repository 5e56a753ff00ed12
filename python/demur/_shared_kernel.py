"""What RBF support vector machines can share across columns and folds."""

from typing import Any

import numpy as np
from sklearn import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from . import _core
from ._input import Array, is_sparse
from ._learners import is_svm
from ._splits import Blocks, Split

# The kernel matrix then takes 400 MB, and each thread may copy as much of it.
_MOST_ROWS = 10_000


def with_one_gamma(learner: Any, X: Any, rows: Array) -> Any:
    """Resolves `gamma="scale"` on all training rows, as multiclass `SVC` does."""
    if not (
        is_svm(learner)
        and learner.gamma == "scale"
        and learner.kernel in ("rbf", "poly", "sigmoid")
    ):
        return learner
    X = X[rows].astype(float)
    variance = X.multiply(X).mean() - X.mean() ** 2 if is_sparse(X) else X.var()
    return clone(learner).set_params(
        gamma=float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
    )


def fold_bounds(
    learner: Any, splits: list[Split], n_rows: int, fit_params: dict[str, Any]
) -> Array | None:
    """Each split's bound on each row's dual, if the core can train this learner's folds."""
    if type(learner) is not SVC or (learner.kernel, learner.class_weight, learner.max_iter) != (
        "rbf",
        None,
        -1,
    ):
        return None
    if n_rows > _MOST_ROWS or fit_params.keys() - {"sample_weight"} or len(splits) > 100:
        return None
    copies = np.array([np.bincount(train, minlength=n_rows) for train, _ in splits])
    bounds = copies * (learner.C * np.asarray(fit_params.get("sample_weight", 1.0), float))
    # The core works in float32, which cannot meet a tighter tolerance or hold larger duals.
    return bounds if learner.tol >= 1e-4 and bounds.min() >= 0 and bounds.max() <= 1e4 else None


def fold_scores(
    learner: Any,
    code: Array,
    X: Any,
    y: Array,
    splits: list[Split],
    bounds: Array,
    n_threads: int | None,
) -> Blocks:
    """The scores of each split's held-out rows."""
    held = np.concatenate([test for _, test in splits])
    order = np.r_[held, np.setdiff1d(np.arange(len(y)), held)]
    X = X[order].astype(float)
    if not is_sparse(X):
        # Distances from dot products lose their digits far from the origin.
        X -= X.mean(axis=0)
    kernel = np.empty((len(y), len(y)), np.float32)
    for block in gen_batches(len(y), 128):
        values = rbf_kernel(
            X[block], X[block.start :], gamma=None if learner.gamma == "auto" else learner.gamma
        )
        kernel[block, block.start :] = values
        kernel[block.start :, block] = values.T
    ends = np.cumsum([len(test) for _, test in splits]).tolist()
    folds = list(zip(np.ascontiguousarray(bounds[:, order]), [0, *ends[:-1]], ends, strict=True))
    scores = _core.svm_fold_scores(kernel, y[order], code, folds, learner.tol, n_threads).T
    return ((split, slice(None), scores[start:end]) for split, (_, start, end) in enumerate(folds))
