"""Reaching the model at the end of a Pipeline or inside a search."""

from collections.abc import Mapping, Sized
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._arrays.decisions import Decisions, refusals
from .._reject.audit import Audit, Audits
from .._runtime.batches import DecidesInBatches
from .._runtime.request import Request
from .._stored import public
from .._training.inputs import ONE_COLUMN, expect_same_rows
from .._validation.arrays import Array, Rows, count_rows
from .._validation.frames import column_labels, index_of
from .._validation.missing import apply_to_valid_rows
from .base import SelectiveClassifier
from .ecoc import ECOCClassifier
from .leakage import expect_unseen_by_steps


def unwrap(model: BaseEstimator) -> tuple[list[tuple[str, BaseEstimator]], BaseEstimator]:
    """The named steps that come before the innermost last one, and that one."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [], model
    steps = []
    for name, step in model.steps:
        # A frozen step in front stays frozen, which says that it was fitted on other rows.
        is_frozen_step = isinstance(step, FrozenEstimator) and step is not model.steps[-1][1]
        before, last = ([], step) if is_frozen_step else unwrap(step)
        steps += [*before, (name, last)]
    *before, (_, last) = steps
    return [(name, step) for name, step in before if step not in (None, "passthrough")], last


def last_step(model: BaseEstimator, kind: type = SelectiveClassifier) -> BaseEstimator:
    last = unwrap(model)[1]
    if not isinstance(last, kind):
        raise TypeError(
            "the model must be, or end in, a fitted ECOCClassifier or RejectClassifier, not "
            f"{type(last).__name__}"
        )
    return last


def last_ecoc(model: BaseEstimator) -> ECOCClassifier:
    last = unwrap(model)[1]
    if not isinstance(last, ECOCClassifier):
        raise TypeError(
            "only an ECOCClassifier has a code and binary learners, so the model must be, or end "
            f"in, one, not {type(last).__name__}"
        )
    check_is_fitted(last)
    return last


def transform(model: BaseEstimator, X: Rows) -> Rows:
    """X as the model's last step receives it."""
    rows = X
    for name, step in unwrap(model)[0]:
        # Counting rows would miss this for a frame with as many rows as columns.
        if hasattr(step, "build_analyzer") and column_labels(rows) is not None:
            raise ValueError(
                f"the step {name!r} takes texts, but got a frame and would read its column names "
                f"as the rows; {ONE_COLUMN}"
            )
        # A sampler has no transform, and acts only while fitting.
        rows = rows if hasattr(step, "fit_resample") else step.transform(rows)
    n_given = _known_count(X)
    n_found = _known_count(rows)
    if n_given is not None and n_found is not None:
        expect_same_rows(n_given, n_found)
    return rows


def _known_count(X: Rows) -> int | None:
    """The number of rows, or None for a stream, a dict of columns or a lazy collection."""
    if not isinstance(X, Sized) or isinstance(X, Mapping):
        return None
    shape = getattr(X, "shape", None) or (len(X),)
    return shape[0] if isinstance(shape[0], int) else None


class _WholePipeline(DecidesInBatches):
    def __init__(self, model: BaseEstimator) -> None:
        self.model = model
        self.last = last_step(model, DecidesInBatches)
        expect_unseen_by_steps(unwrap(model)[0], self.last)

    def _decide(self, X: Rows, request: Request) -> Decisions:
        if self.last is self.model:
            return self.last._decide(X, request)
        if not count_rows(X):
            # scikit-learn's transformers refuse an empty batch.
            return refusals(self._class_labels(), 0, 0.0, request.top)
        if request.rejects_invalid:
            rows, valid = apply_to_valid_rows(partial(transform, self.model), X)
            decided = self.last._decide(rows, request) if rows is not None else None
            decided = _with_refusals(decided, valid, self.last, request.top)
        else:
            decided = self.last._decide(transform(self.model, X), request)
        return decided._indexed(index_of(X))

    def _class_labels(self) -> Array:
        return self.last._class_labels()


def _with_refusals(
    decided: Decisions | None, valid: Array, last: BaseEstimator, top: int | None
) -> Decisions:
    """The decisions of the `valid` rows, and refusals for the others."""
    if decided is not None and valid.all():
        return decided
    stages = last._fitted.stages if isinstance(last, SelectiveClassifier) else last._stages
    refused = refusals(
        last._class_labels(), int(np.count_nonzero(~valid)), stages.rejector.least_confidence, top
    )
    if decided is None:
        return refused
    return Decisions.concatenate([decided, refused])[np.argsort(np.argsort(~valid, kind="stable"))]


@public
def decide(
    model: BaseEstimator,
    X: Rows,
    *,
    top: int | None = None,
    invalid: str = "raise",
    n_threads: int | None = None,
) -> Any:
    """Decide with a demur model at the end of a `Pipeline` or inside a fitted search.

    Those wrappers have no `decide` method. This function applies their preprocessing steps and then
    calls that of the demur model.

    Parameters
    ----------
    model : estimator
        A fitted demur model, or a `Pipeline`, `FrozenEstimator` or fitted search that ends in one.
    X : array-like, DataFrame, sparse matrix, iterator of those, or Dask collection
        The rows, as the first step of `model` takes them.
    top : int, optional
        Also return this many best classes for each row, as `Decisions.top`.
    invalid : {"raise", "reject"}, default="raise"
        What to do with a row that holds a value the model cannot handle, such as NaN when the
        classifier does not support missing values. "reject" rejects that row and marks it
        `unfamiliar`, with the first class as a placeholder label and the lowest possible
        confidence. The other rows are decided as usual.
    n_threads : int, optional
        The number of threads. By default the estimator's `n_threads`, or else `OMP_NUM_THREADS`, or
        else all available cores. A Dask partition uses one by default.

    Returns
    -------
    Decisions
        The decisions. For a Dask array their arrays are lazy. A Dask DataFrame gives a lazy
        DataFrame instead.

    Raises
    ------
    TypeError
        If `model` does not end in a demur model.
    ValueError
        If the model has a guarantee from `fit`, but an earlier step such as `SelectKBest` was
        fitted on the labels of the held-out rows, or a step such as `TruncatedSVD` hides the words
        of a TF-IDF vocabulary that was fitted on them. That leakage makes the rates optimistic.
        Also if the steps change the number of rows, as a vectoriser does that is given a frame
        instead of its column of texts.

    Warns
    -----
    UserWarning
        For the same leakage under a rule without a guarantee.

    See Also
    --------
    demur.calibrate : Calibrate through the same wrappers.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> last = ECOCClassifier(LinearSVC(), reject=MaxReject(0.1))
    >>> pipeline = make_pipeline(StandardScaler(), last).fit(X, y)
    >>> decide(pipeline, X[:2]).label
    array([0, 0])
    """
    return _WholePipeline(model).decide(X, top=top, invalid=invalid, n_threads=n_threads)


@public
def calibrate(
    model: BaseEstimator, X: Rows, y: ArrayLike | None = None, **options: Any
) -> BaseEstimator:
    """Calibrate a demur model at the end of a `Pipeline` or inside a fitted search.

    This applies the preprocessing steps and then calls the demur model's `calibrate`, which sets
    the threshold from the new rows. Nothing is retrained.

    Parameters
    ----------
    model : estimator
        A fitted demur estimator, or a `Pipeline` or fitted search that ends in one. It is changed
        in place.
    X : array-like, DataFrame or sparse matrix
        Rows that the model was not trained on, as its first step takes them.
    y : array-like of shape (n_samples,), optional
        The true labels. `MaxReject` and `Threshold` need none.
    **options
        The options `reject`, `sample_weight` and `sampling_rate` of `ECOCClassifier.calibrate`.

    Returns
    -------
    estimator
        The same `model`.

    See Also
    --------
    ECOCClassifier.calibrate : The method that this calls, with its errors and warnings.
    demur.decide : Decide through the same wrappers.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.svm import LinearSVC
    >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
    >>> pipeline = make_pipeline(StandardScaler(), ECOCClassifier(LinearSVC()))
    >>> pipeline = pipeline.fit(X[:1000], y[:1000])
    >>> pipeline = calibrate(pipeline, X[1000:], reject=MaxReject(0.2))
    >>> round(pipeline[-1].operating_point_.reject, 2)
    0.2
    """
    last_step(model).calibrate(transform(model, X), y, **options)
    return model


@public
def audit(model: BaseEstimator, decisions: Decisions, y: ArrayLike | None = None) -> Audit:
    """Audit the decisions of a demur model at the end of a `Pipeline` or inside a fitted search.

    This checks the decisions for drift, and with labels whether the rules still hold.

    Parameters
    ----------
    model : estimator
        A fitted demur model, or a `Pipeline`, `FrozenEstimator` or fitted search that ends in one.
    decisions : Decisions
        The result of `demur.decide` for a whole batch, or for a random sample of it.
    y : array-like of shape (n_samples,), optional
        The true labels of those rows, which must be a random sample of accepted and rejected rows
        alike. They are paired with the decisions by position.

    Returns
    -------
    Audit
        The findings. Print it for a summary.

    See Also
    --------
    ECOCClassifier.audit : The method that this calls, with its errors.
    demur.decide : Decide through the same wrappers.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.svm import LinearSVC
    >>> X, y = make_blobs(2000, 6, cluster_std=5, random_state=0)
    >>> last = ECOCClassifier(LinearSVC(), reject=MaxReject(0.1))
    >>> pipeline = make_pipeline(StandardScaler(), last).fit(X[:1000], y[:1000])
    >>> audit(pipeline, decide(pipeline, X[1000:])).drifted
    False
    """
    last: Audits = last_step(model, Audits)
    return last.audit(decisions, y)
