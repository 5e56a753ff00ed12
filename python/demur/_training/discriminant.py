"""Discriminant codes: a tree of classes, split where the data separates them best."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_array, gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from .._arrays.codes import make_code
from .._decoding.groups import averager
from .._stored import public
from .._validation.arrays import Array, Rows, checked_weights
from .._validation.labels import as_labels, class_numbers, distinct
from .._validation.parameters import Seed, as_generator, expect_choice

# Kernel means are estimated from about this many rows, as their cost grows with its square.
_KERNEL_ROWS = 4000
# Every split of up to this many classes is tried.
_EXHAUSTIVE_CLASSES = 12
# The search takes time in the cube of the classes.
_MAX_CLASSES = 2000


@public
def discriminant_code(
    X: ArrayLike,
    y: ArrayLike,
    *,
    criterion: str = "mutual_information",
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
) -> Array:
    """Learn a code from a tree of classes, split where the features separate them best.

    Each node of the tree becomes a code column, so the code needs one binary learner fewer than
    there are classes.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The training features. Both criteria use distances, so scale the features first.
    y : array-like of shape (n_samples,)
        The true labels, of at most 2,000 classes.
    criterion : {"mutual_information", "fisher"}, default="mutual_information"
        What each split maximises: the quadratic mutual information between the features and the
        side of the split, or Fisher's ratio.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row.
    random_state : int, RandomState or Generator, optional
        Seeds the sample from which the mutual information is estimated when there are more than
        4,000 rows.

    Returns
    -------
    ndarray of int8 of shape (n_classes, n_classes - 1)
        The code, with its rows in the order of the sorted labels.

    See Also
    --------
    make_code : Build a code that needs no data.

    Examples
    --------
    >>> X = [[0], [1], [10], [11], [12], [13]]
    >>> discriminant_code(X, ["a", "a", "b", "b", "c", "c"])
    array([[ 1,  0],
           [-1,  1],
           [-1, -1]], dtype=int8)
    """
    labels = as_labels(y, "y")
    classes = distinct(labels, "y")
    weights = checked_weights(sample_weight, len(labels))
    return learn_code(
        X, class_numbers(labels, classes), weights, len(classes), random_state, criterion
    )


def learn_code(
    X: Rows, y: Array, weights: Array | None, n_classes: int, random_state: Seed, criterion: str
) -> Array:
    expect_choice(criterion, "criterion", ("mutual_information", "fisher"))
    X = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    if X.shape[0] != len(y):
        raise ValueError(f"X has {X.shape[0]} rows, but y has {len(y)}")
    if n_classes < 2:
        raise ValueError("y has 1 class, but a code needs at least 2")
    if n_classes > _MAX_CLASSES:
        raise ValueError(
            f"y has {n_classes} classes, over a discriminant code's limit of {_MAX_CLASSES}; use "
            "another design, such as 'ovr' or 'dense'"
        )
    weights = np.ones(len(y)) if weights is None else weights
    weights = weights / weights.sum()
    # Both criteria are free of the unit, and this keeps squares finite.
    X = X / (abs(X).max() or 1.0)
    if not sparse.issparse(X):
        X = X - weights @ X
    # A class without rows still needs a leaf.
    priors = np.maximum(np.bincount(y, weights, n_classes), 1e-12)
    average = averager(y, weights, n_classes)
    means = average @ X
    squares = average @ row_norms(X, squared=True)
    table = safe_sparse_dot(means, means.T, dense_output=True)
    if criterion == "fisher":
        return _grow_tree(table, priors, squares)

    variance = priors @ squares - priors @ table @ priors
    rows = np.flatnonzero(weights)
    if len(rows) > _KERNEL_ROWS:
        rows = as_generator(random_state).permutation(rows)
        rows = rows[np.argsort(y[rows], kind="stable")]
        place_in_class = np.arange(len(rows)) - np.searchsorted(y[rows], y[rows])
        rows = rows[place_in_class < max(_KERNEL_ROWS // n_classes, 4)]
    X = X[rows]
    average = averager(y[rows], weights[rows], n_classes)
    table = np.zeros((n_classes, n_classes))
    for block in gen_batches(len(rows), 1000):
        kernel = rbf_kernel(X, X[block], gamma=1 / variance if variance > 1e-300 else 1.0)
        table += average[:, block] @ (average @ kernel).T
    return _grow_tree(table, priors, None)


def _grow_tree(table: Array, priors: Array, squares: Array | None) -> Array:
    """`table` holds the class means' inner products, and `squares` asks for Fisher's ratio."""
    code = np.zeros((len(table), len(table) - 1), np.int8)
    pending = [np.arange(len(table))]
    for column in code.T:
        members = pending.pop(0)
        node = _Node(
            table[np.ix_(members, members)],
            priors[members],
            None if squares is None else squares[members],
        )
        side = node.best_split()
        column[members] = np.where(side == side[0], 1, -1)
        pending += [part for part in (members[side], members[~side]) if len(part) > 1]
    return code


class _Node:
    """The classes that one code column splits."""

    def __init__(self, table: Array, priors: Array, squares: Array | None) -> None:
        self.priors = priors / priors.sum()
        self.table = table
        self.squares = squares
        self.weighted = table * np.outer(self.priors, self.priors)

    def best_split(self) -> Array:
        count = len(self.priors)
        if count <= _EXHAUSTIVE_CLASSES:
            return self._best_of(make_code("exhaustive", count).T > 0)[0]
        # Start from the best cut along the means' main axis, then move one class at a time.
        centred = self.table - self.table @ self.priors
        centred -= self.priors @ centred
        axis = centred[np.diag(centred).argmax()]
        for _ in range(20):
            axis = centred @ (self.priors * axis)
            axis /= np.abs(axis).max() or 1.0
        side, merit = self._best_of(axis.argsort().argsort() <= np.arange(count - 1)[:, None])
        for _ in range(20):
            moves = side ^ np.eye(count, dtype=bool)
            moved, gained = self._best_of(moves[moves.any(axis=1) & ~moves.all(axis=1)])
            if gained <= merit:
                break
            side = moved
            merit = gained
        return side

    def _best_of(self, sides: Array) -> tuple[Array, float]:
        left = sides.astype(float)
        right = (~sides).astype(float)
        p = left @ self.priors
        q = right @ self.priors
        from_left = left @ self.weighted
        from_right = self.weighted.sum(axis=0) - from_left
        own_left = (from_left * left).sum(axis=1) / p**2
        own_right = (from_right * right).sum(axis=1) / q**2
        distance = own_left + own_right - 2 * (from_left * right).sum(axis=1) / (p * q)
        if self.squares is None:
            merit = (p * q) ** 2 * distance
        else:
            second = self.priors * self.squares
            scatter = left @ second / p - own_left + right @ second / q - own_right
            merit = distance / np.maximum(scatter, 1e-12 * second.sum() + 1e-300)
        return sides[merit.argmax()], merit.max()
