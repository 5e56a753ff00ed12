"""A fitted model as plain arrays, for serving without scikit-learn or pickle."""

import copy
import os
from functools import cached_property
from typing import Any

import numpy as np

from .._arrays.decisions import Decisions
from .._reject.audit import Audits, Promise
from .._reject.operating_point import OperatingPoint
from .._reject.rule_list import Reject
from .._stored import Versioned, public
from .._validation.arrays import Array, Rows
from .._validation.features import Features
from .._validation.labels import as_labels
from . import model_file
from .batches import DecidesInBatches
from .engine import Engine
from .predictor import Predictor
from .request import Request
from .stages import Stages


@public
class CompiledModel(Versioned, DecidesInBatches, Audits):
    """A fitted model as plain arrays, for serving without scikit-learn or pickle.

    Get one from `compile_model` or `load_model`; the constructor is not public. One instance can
    serve many threads at once. The reject rule is compiled in, so to change it, compile the
    estimator again.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The class labels.
    feature_names : tuple of str or None
        The names of the input columns, if the model has any. The columns of a DataFrame are then
        matched by name. An array is always read by position.
    n_features : int
        The number of input columns.
    threshold : float
        The confidence below which rows are rejected.
    rule : rule, list of rules or None
        The estimator's `reject`.
    operating_point : OperatingPoint or None
        The estimator's threshold and held-out rates. It is None in a file of format 1.

    See Also
    --------
    compile_model : Compile a fitted estimator.
    load_model : Load a saved model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> compiled = compile_model(ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(X, y))
    >>> compiled
    <CompiledModel: 4 features, 3 classes>
    >>> compiled.rule
    MaxReject(rate=0.1)
    >>> compiled.decide(X[:2]).label
    array([0, 0])
    """

    def __init__(
        self,
        classes: Array,
        feature_names: tuple[str, ...] | None,
        stages: Stages,
        promise: Promise | None = None,
    ) -> None:
        self.classes = classes
        self.feature_names = feature_names
        self._stages = Stages(*stages)
        self._promise = promise
        engine = Engine(self._stages)
        self.n_features = engine.n_inputs
        n_classes = engine.prepared(False).shape[1]
        engine.decide(np.empty((0, self.n_features)))  # This checks the stages against each other.
        if (
            classes.shape != (n_classes,)
            or len(set(as_labels(classes, "classes").tolist())) != n_classes
        ):
            raise ValueError(
                f"the decoder has {n_classes} classes, which need as many distinct labels"
            )
        if feature_names is not None and len(set(feature_names)) != self.n_features:
            raise ValueError(
                f"the model has {self.n_features} features, which need as many distinct names"
            )

    @property
    def threshold(self) -> float:
        """The confidence below which rows are rejected.

        Per-class rules can set higher thresholds; see `operating_point.class_thresholds`.
        """
        return float(self._stages.rejector.thresholds.min())

    @property
    def rule(self) -> Reject:
        """The estimator's rule or list of rules; None if it had none, or in a file of format 1."""
        return None if self._promise is None else copy.copy(self._promise.reject)

    @property
    def operating_point(self) -> OperatingPoint | None:
        """The estimator's `OperatingPoint`; None in a file of format 1, which does not store it."""
        return None if self._promise is None else self._promise.point

    def _stated(self) -> Promise:
        if self._promise is None:
            raise ValueError(
                "this model was saved without the held-out statistics that an audit compares "
                "with; compile the estimator again"
            )
        return self._promise

    @cached_property
    def _predictor(self) -> Predictor:
        features = Features(self.n_features, self.feature_names)
        return Predictor(features, self.classes, self._stages)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_predictor", None)
        return state

    def __repr__(self) -> str:
        return f"<CompiledModel: {self.n_features} features, {len(self.classes)} classes>"

    def predict(self, X: Rows, *, n_threads: int | None = None) -> Array:
        """Predict the most probable class of each row, without rejecting any.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The rows, with the features that the model was fitted on.
        n_threads : int, optional
            The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted classes.
        """
        return self._predictor.predict(X, n_threads)

    def predict_proba(self, X: Rows, *, n_threads: int | None = None) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix
            The rows, with the features that the model was fitted on.
        n_threads : int, optional
            The number of threads. By default `OMP_NUM_THREADS`, or else all available cores.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes`.
        """
        return self._predictor.probabilities(X, n_threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the model as an uncompressed `.npz` archive with no pickle in it.

        An existing file is replaced atomically, so a reader sees either the old model or the
        complete new one.

        Parameters
        ----------
        path : str or path-like
            The file to write. No suffix is added.

        Raises
        ------
        TypeError
            If the labels are Python objects other than strings, numbers and booleans.
        ValueError
            If the model is larger than 4 GiB.

        See Also
        --------
        load_model : Load the file.
        """
        model_file.write(path, self.classes, self.feature_names, self._stages, self._promise)

    def _decide(self, X: Rows, request: Request) -> Decisions:
        return self._predictor.decide(X, request)

    def _class_labels(self) -> Array:
        return self.classes


@public
def load_model(path: str | os.PathLike[str]) -> CompiledModel:
    """Load a model that `CompiledModel.save` wrote.

    Loading runs no code from the file, and imports neither scikit-learn nor SciPy. Files from
    earlier versions of demur load too.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    CompiledModel
        The model, ready to `decide`.

    Raises
    ------
    ValueError
        If the file is truncated, inconsistent, compressed, larger than 4 GiB, or in a newer format
        than this version of demur reads.

    See Also
    --------
    compile_model : Compile a fitted estimator.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> compiled = compile_model(ECOCClassifier(LinearSVC()).fit(X, y))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     compiled.save(f"{folder}/iris.npz")
    ...     served = load_model(f"{folder}/iris.npz")
    >>> served.predict(X[:2])
    array([0, 0])
    """
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            return CompiledModel(*model_file.read(file))
        except model_file.FAULTS as error:
            raise ValueError(f"cannot load the model in {os.fspath(path)!r}: {error}") from error
