"""The array functions, for people who already have scores."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._stored import public
from .._validation.arrays import (
    Array,
    as_array,
    as_class_numbers,
    as_code,
    as_doubles,
    as_floats,
    as_weights,
)
from .._validation.labels import agree, positives
from .._validation.parameters import as_threads
from .records import Costs, Decoded, ErrorRejectCurve, ErrorRejectHull, RocHull


@public
def roc_hull(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: object = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> RocHull:
    """The ROC convex hull, from (0, 0) to (1, 1), with no collinear vertices.

    Parameters
    ----------
    y_true : array of shape (n,)
        Labels {0, 1} or {-1, 1}, or any labels together with `pos_label`.
    y_score : array of shape (n,)
        Scores that are higher for the positive class.

    Examples
    --------
    >>> roc_hull([0, 1, 0, 1], [0.2, 0.3, 0.5, 0.9]).tpr
    array([0. , 0.5, 1. , 1. ])
    """
    positive = positives(y_true, pos_label)
    scores = as_floats(y_score, "y_score", 1)
    return RocHull(
        *_core.roc_hull(positive, scores, as_weights(sample_weight), as_threads(n_threads))
    )


@public
def cost_bands(
    y: ArrayLike,
    scores: ArrayLike,
    code: ArrayLike,
    costs: Costs | ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Array:
    """For each column, the band `(low, high)` in which abstaining gives the least total cost.

    Parameters
    ----------
    y : array of shape (n,)
        Row numbers of the code.
    scores : array of shape (n, L)
    code : array of shape (K, L)
    costs : Costs, or one for each column

    Examples
    --------
    >>> cost_bands([1, 0, 1, 0], [[1], [2], [3], [4]], [[1], [-1]], Costs(6, 3, 1, 1))
    array([[1.5, 3.5]])
    """
    table = as_doubles(np.atleast_2d(as_array(costs, "costs")), "costs", 2)
    if table.shape[1] != 4:
        raise ValueError(f"costs needs the four numbers {Costs._fields}, not {table.shape[1]}")
    return _core.cost_bands(
        *_labelled(y, scores),
        as_code(code),
        table.tolist(),
        as_weights(sample_weight),
        as_threads(n_threads),
    )


@public
def rate_bands(
    y: ArrayLike,
    scores: ArrayLike,
    code: ArrayLike,
    rates: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Array:
    """For each column, the band of fewest errors that abstains on at most a share of its rows.

    The arguments are those of `cost_bands`. One rate gives an L x 2 array, and R rates R x L x 2.

    Examples
    --------
    >>> rate_bands([1, 0, 1, 0], [[1], [2], [3], [4]], [[1], [-1]], 0.5)
    array([[1.5, 3.5]])
    """
    shares = as_array(rates, "rates")
    listed = as_floats(np.atleast_1d(shares), "rates", 1).tolist()
    bands = _core.rate_bands(
        *_labelled(y, scores),
        as_code(code),
        listed,
        as_weights(sample_weight),
        as_threads(n_threads),
    )
    return bands if shares.ndim else bands[0]


@public
def decode(
    scores: ArrayLike,
    code: ArrayLike,
    *,
    loss: str = "hinge",
    weights: str | ArrayLike = "nonzero",
    normalize: bool = True,
    bands: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Decoded:
    """The class of least loss for each row, and the runner-up.

    Parameters
    ----------
    scores : array of shape (n, L)
    code : array of shape (K, L)
    loss : {"hinge", "hamming", "linear", "quadratic", "exponential", "logistic", "deviance"}
    weights : {"nonzero", "uniform"} or array of shape (K, L)
        How much each entry of the code counts.
    normalize : bool
        Whether a class's loss is divided by the sum of its weights.
    bands : array of shape (L, 2), optional
        A score inside its column's band counts as 0.

    Examples
    --------
    >>> decode([[-1, 2, -1], [0.25, -1, 0.4]], [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]).label
    array([1, 2])
    """
    decoding = as_decoding(code, loss, weights, normalize)
    bands = None if bands is None else as_doubles(bands, "bands", 2)
    return Decoded(
        *_core.decode(as_floats(scores, "scores", 2), decoding, bands, as_threads(n_threads))
    )


@public
def class_losses(
    scores: ArrayLike,
    code: ArrayLike,
    *,
    loss: str = "hinge",
    weights: str | ArrayLike = "nonzero",
    normalize: bool = True,
    bands: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Array:
    """The n x K losses of every class. The arguments are those of `decode`."""
    decoding = as_decoding(code, loss, weights, normalize)
    matrix = as_floats(scores, "scores", 2)
    bands = None if bands is None else as_doubles(bands, "bands", 2)
    losses = np.empty((len(matrix), len(decoding[0])), matrix.dtype)
    _core.class_losses(matrix, decoding, bands, losses, as_threads(n_threads))
    return losses


@public
def error_reject_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    confidence: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> ErrorRejectCurve:
    """The errors that are left as the least confident rows are rejected.

    Examples
    --------
    >>> error_reject_curve(["a", "b"], ["a", "a"], [0.9, 0.6]).error
    array([0.5, 0. , 0. ])
    """
    correct = agree(y_true, y_pred)
    values = as_floats(confidence, "confidence", 1)
    return ErrorRejectCurve(
        *_core.error_reject_curve(correct, values, as_weights(sample_weight), as_threads(n_threads))
    )


@public
def error_reject_hull(
    curves: Iterable[ErrorRejectCurve | ErrorRejectHull], *, n_threads: int | None = None
) -> ErrorRejectHull:
    """The lower convex hull of the points of several curves."""
    parts = ("reject", "error", "thresholds")
    try:
        arrays = [[as_doubles(getattr(curve, part), part, 1) for part in parts] for curve in curves]
    except AttributeError as error:
        raise TypeError("curves must be a list of results of error_reject_curve") from error
    return ErrorRejectHull(*_core.error_reject_hull(arrays, as_threads(n_threads)))


@public
def trimmed_loss_hull(
    y: ArrayLike,
    scores: ArrayLike,
    code: ArrayLike,
    bands: ArrayLike,
    *,
    loss: str = "hinge",
    weights: str | ArrayLike = "nonzero",
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> ErrorRejectHull:
    """The hull of the curves of trimmed loss decoding under each of R x L x 2 `bands`.

    The confidence is minus the least loss. The result is that of `decode`, `error_reject_curve`
    and `error_reject_hull`, but no curve is built.
    """
    decoding = as_decoding(code, loss, weights, True)
    sets = as_doubles(bands, "bands", 3)
    if sets.shape[1] != decoding[0].shape[1]:
        raise ValueError(
            f"bands has shape {sets.shape}, but needs {decoding[0].shape[1]} bands in each set"
        )
    return ErrorRejectHull(
        *_core.trimmed_loss_hull(
            *_labelled(y, scores), decoding, sets, as_weights(sample_weight), as_threads(n_threads)
        )
    )


def _labelled(y: ArrayLike, scores: ArrayLike) -> tuple[Array, Array]:
    return as_class_numbers(y), as_floats(scores, "scores", 2)


def as_decoding(
    code: ArrayLike, loss: str, weights: str | ArrayLike, normalize: bool
) -> tuple[Array, str, str | Array, bool]:
    """The settings of loss decoding, in the types that the core takes."""
    if not isinstance(loss, str):
        raise TypeError(f"loss must be the name of a loss, not {loss!r}")
    if normalize not in (True, False):
        raise TypeError(f"normalize must be True or False, not {normalize!r}")
    if not isinstance(weights, str):
        weights = as_doubles(weights, "weights", 2)
    return as_code(code), loss, weights, bool(normalize)
