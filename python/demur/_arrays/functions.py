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
    """Compute the convex hull of a ROC curve.

    The hull runs from (0, 0) to (1, 1) and has no collinear vertices. Its vertices are the
    thresholds that are optimal for some ratio of error costs.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels. Both a positive and a negative row must occur.
    y_score : array-like of shape (n_samples,)
        Scores that are higher for the positive class.
    pos_label : label, optional
        The positive class. It is required unless the labels are {0, 1} or {-1, 1}.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    RocHull
        The rates and the threshold at each vertex, and the area under the hull.

    See Also
    --------
    RocHullDisplay : Plot the hull.

    Examples
    --------
    >>> hull = roc_hull([0, 1, 0, 1], [0.2, 0.3, 0.5, 0.9])
    >>> hull.tpr
    array([0. , 0.5, 1. , 1. ])
    >>> hull.auc
    0.875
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
    """Find the abstention band with the lowest total cost for each binary learner.

    A learner predicts -1 below its band `(low, high)` and +1 above it, and abstains inside it, ends
    included. Each learner is evaluated on the classes that are not 0 in its code column.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The true class of each row, as a row number of `code`.
    scores : array-like of shape (n_samples, n_learners)
        The scores of the binary learners, one for each code column. A positive score favours the
        classes that are +1 in that column.
    code : array-like of shape (n_classes, n_learners)
        The code matrix, with entries -1, 0 and +1.
    costs : Costs or array-like of shape (n_learners, 4)
        The costs of errors and abstentions, for all learners or for each one. The columns of an
        array are in the order of `Costs`: `false_negative`, `false_positive`, `reject_positive`
        and `reject_negative`.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    ndarray of shape (n_learners, 2)
        The low and the high end of each band. Where abstaining does not pay, the band is empty:
        `low` is just above `high`.

    See Also
    --------
    rate_bands : Limit how often each learner abstains instead.
    decode : Decode scores with these bands.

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
    """Find each binary learner's band with the fewest errors at a given abstention rate.

    A learner predicts -1 below its band `(low, high)` and +1 above it, and abstains inside it, ends
    included. Each learner is evaluated on the classes that are not 0 in its code column.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The true class of each row, as a row number of `code`.
    scores : array-like of shape (n_samples, n_learners)
        The scores of the binary learners, one for each code column. A positive score favours the
        classes that are +1 in that column.
    code : array-like of shape (n_classes, n_learners)
        The code matrix, with entries -1, 0 and +1.
    rates : float or array-like of shape (n_rates,)
        The largest fraction of its rows on which a learner may abstain, from 0 to 1.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    ndarray of shape (n_learners, 2) or (n_rates, n_learners, 2)
        The low and the high end of each band, for one rate or for each of several. Where a learner
        abstains on no row, the band is empty: `low` is just above `high`.

    See Also
    --------
    cost_bands : Choose the bands by cost instead.
    trimmed_loss_hull : Compare the bands of several rates.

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
    """Decode binary learners' scores into the class with the lowest loss.

    A class's loss is the weighted sum, over the learners, of the loss of each score against the
    class's code entry. Ties go to the first class.

    Parameters
    ----------
    scores : array-like of shape (n_samples, n_learners)
        The scores of the binary learners, one for each code column. A positive score favours the
        classes that are +1 in that column.
    code : array-like of shape (n_classes, n_learners)
        The code matrix, with entries -1, 0 and +1.
    loss : str, default="hinge"
        The loss of the margin z, which is a score times its code entry: "hinge" is max(0, 1 - z),
        "hamming" is 1 - sign(z), "linear" is 1 - z, "quadratic" is (1 - z)^2, "exponential" is
        exp(-z), "logistic" is log2(1 + exp(-z)), and "deviance" is log2(1 + exp(-2z)).
    weights : {"nonzero", "uniform"} or array-like, default="nonzero"
        The weight of each code entry in its class's loss. "nonzero" ignores the zeros of the code,
        "uniform" counts all entries equally, and an array has the shape of `code`.
    normalize : bool, default=True
        Whether to divide each class's loss by the sum of its weights.
    bands : array-like of shape (n_learners, 2), optional
        An abstention band `(low, high)` for each learner, as from `cost_bands` or `rate_bands`. A
        score inside its band, ends included, counts as 0.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    Decoded
        Each row's best class and its loss, the runner-up, and the margin between them.

    Raises
    ------
    ValueError
        If a score is NaN or infinite, or the shapes do not match.

    See Also
    --------
    class_losses : Return the losses of all classes.
    LossDecoder : The same decoding inside an estimator.

    Examples
    --------
    >>> code = make_code("ovr", 3)
    >>> decoded = decode([[-1, 2, -1], [0.25, -1, 0.4]], code)
    >>> decoded.label, decoded.runner_up
    (array([1, 2]), array([0, 0]))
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
    """Compute the decoding loss of every class for each row.

    Parameters
    ----------
    scores : array-like of shape (n_samples, n_learners)
        The scores of the binary learners, one for each code column. A positive score favours the
        classes that are +1 in that column.
    code : array-like of shape (n_classes, n_learners)
        The code matrix, with entries -1, 0 and +1.
    loss : str, default="hinge"
        The loss of the margin z, which is a score times its code entry: "hinge" is max(0, 1 - z),
        "hamming" is 1 - sign(z), "linear" is 1 - z, "quadratic" is (1 - z)^2, "exponential" is
        exp(-z), "logistic" is log2(1 + exp(-z)), and "deviance" is log2(1 + exp(-2z)).
    weights : {"nonzero", "uniform"} or array-like, default="nonzero"
        The weight of each code entry in its class's loss. "nonzero" ignores the zeros of the code,
        "uniform" counts all entries equally, and an array has the shape of `code`.
    normalize : bool, default=True
        Whether to divide each class's loss by the sum of its weights.
    bands : array-like of shape (n_learners, 2), optional
        An abstention band `(low, high)` for each learner, as from `cost_bands` or `rate_bands`. A
        score inside its band, ends included, counts as 0.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        The losses, as float32 for float32 or float16 scores and otherwise as float64.

    See Also
    --------
    decode : Return only the two best classes, which needs less memory.

    Examples
    --------
    >>> class_losses([[-1, 2, -1]], make_code("ovr", 3), normalize=False)
    array([[5., 0., 5.]])
    """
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
    """Compute how the error falls as the least confident rows are rejected.

    Rows with equal confidence are always accepted or rejected together.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_pred : array-like of shape (n_samples,)
        The predicted labels.
    confidence : array-like of shape (n_samples,)
        Any score that is higher for predictions that are more likely to be correct.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    ErrorRejectCurve
        The reject rate, the error and the risk at every threshold.

    See Also
    --------
    ErrorRejectDisplay : Plot the curve.
    choose_threshold : Pick the threshold that meets a target.

    Examples
    --------
    >>> y_true = ["cat", "dog", "cat", "dog"]
    >>> y_pred = ["cat", "dog", "cat", "cat"]
    >>> confidence = [0.9, 0.8, 0.75, 0.25]
    >>> curve = error_reject_curve(y_true, y_pred, confidence)
    >>> curve.reject
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    >>> curve.error
    array([0.25, 0.  , 0.  , 0.  , 0.  ])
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
    """Compute the lower convex hull of several error-reject curves.

    The hull shows which curve is best at each reject rate. It picks that curve on the same rows
    that it is drawn on, so it is optimistic.

    Parameters
    ----------
    curves : iterable of ErrorRejectCurve or ErrorRejectHull
        The curves to combine.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    ErrorRejectHull
        The vertices of the hull, and the curve that each comes from.

    See Also
    --------
    error_reject_curve : Compute one curve.

    Examples
    --------
    >>> y_true, y_pred = [0, 1, 0, 1], [0, 1, 0, 0]
    >>> poor = error_reject_curve(y_true, y_pred, [0.6, 0.7, 0.8, 0.9])
    >>> good = error_reject_curve(y_true, y_pred, [0.9, 0.8, 0.7, 0.6])
    >>> poor.area(), error_reject_hull([poor, good]).area()
    (0.21875, 0.03125)
    """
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
    """Compute the error-reject hull of trimmed loss decoding over several sets of bands.

    The result equals that of calling `decode` and `error_reject_curve` for each set of bands, with
    the negated lowest loss as the confidence, and then `error_reject_hull`. The curves themselves
    are never built, which saves time and memory.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The true class of each row, as a row number of `code`.
    scores : array-like of shape (n_samples, n_learners)
        The scores of the binary learners, one for each code column. A positive score favours the
        classes that are +1 in that column.
    code : array-like of shape (n_classes, n_learners)
        The code matrix, with entries -1, 0 and +1.
    bands : array-like of shape (n_sets, n_learners, 2)
        The sets of abstention bands, as from `rate_bands` with several rates. A score inside its
        band counts as 0. For a single set, pass `bands[None]`.
    loss : str, default="hinge"
        The loss of the margin z, which is a score times its code entry: "hinge" is max(0, 1 - z),
        "hamming" is 1 - sign(z), "linear" is 1 - z, "quadratic" is (1 - z)^2, "exponential" is
        exp(-z), "logistic" is log2(1 + exp(-z)), and "deviance" is log2(1 + exp(-2z)).
    weights : {"nonzero", "uniform"} or array-like, default="nonzero"
        The weight of each code entry in its class's loss. "nonzero" ignores the zeros of the code,
        "uniform" counts all entries equally, and an array has the shape of `code`.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row.
    n_threads : int, optional
        The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

    Returns
    -------
    ErrorRejectHull
        The hull. Its `curve` is the index of the set of bands behind each vertex.

    See Also
    --------
    TrimmedLossDecoder : The same decoding inside an estimator.

    Examples
    --------
    >>> y, scores, code = [1, 0, 1, 0], [[-2], [-0.5], [0.5], [2]], [[1], [-1]]
    >>> bands = rate_bands(y, scores, code, [0, 0.5])
    >>> trimmed_loss_hull(y, scores, code, bands).reject
    array([0. , 0.5, 1. ])
    """
    decoding = as_decoding(code, loss, weights, True)
    sets = as_array(bands, "bands")
    if sets.ndim == 2:
        raise ValueError(
            f"bands has shape {sets.shape}, but must hold several sets of bands; for a single "
            "set, pass bands[None]"
        )
    sets = as_doubles(sets, "bands", 3)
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
