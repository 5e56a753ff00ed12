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
    """What `compile_model` and `load_model` return. One may serve many threads at once.

    Attributes
    ----------
    classes : array of shape (K,)
    feature_names : tuple of str, or None
        If the model was fitted on a frame, the columns of later frames are matched by name.
    n_features : int
    threshold : float
        Rows with a lower confidence are rejected; a rule by class may ask more of its answers. To
        change it, compile the estimator again.
    rule : rule, list of rules, or None
        What the estimator was asked for.
    operating_point : OperatingPoint or None
        The rates that it stated. Both are None for a file of format 1, which does not hold them.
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
        return float(self._stages.rejector.thresholds.min())

    @property
    def rule(self) -> Reject:
        return None if self._promise is None else copy.copy(self._promise.reject)

    @property
    def operating_point(self) -> OperatingPoint | None:
        return None if self._promise is None else self._promise.point

    def _stated(self) -> Promise:
        if self._promise is None:
            raise ValueError(
                "this model was saved without its held-out rows' shares, which an audit compares "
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
        """The most probable class of each row, rejected or not."""
        return self._predictor.predict(X, n_threads)

    def predict_proba(self, X: Rows, *, n_threads: int | None = None) -> Array:
        """The n x K probabilities, in the order of `classes`."""
        return self._predictor.probabilities(X, n_threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes to exactly this path. A reader sees the old file or the whole new one."""
        model_file.write(path, self.classes, self.feature_names, self._stages, self._promise)

    def _decide(self, X: Rows, request: Request) -> Decisions:
        return self._predictor.decide(X, request)

    def _class_labels(self) -> Array:
        return self.classes


@public
def load_model(path: str | os.PathLike[str]) -> CompiledModel:
    """Reads what `CompiledModel.save` wrote. It runs no code from the file.

    A file that is truncated, inconsistent, too large or of a newer format raises `ValueError`.
    """
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            return CompiledModel(*model_file.read(file))
        except model_file.FAULTS as error:
            raise ValueError(f"cannot load the model in {os.fspath(path)!r}: {error}") from error
