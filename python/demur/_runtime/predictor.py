"""The one path from a user's rows to predictions, for estimators and compiled models alike."""

from dataclasses import replace

import numpy as np

from .._arrays.decisions import Decisions
from .._validation.arrays import Array, Rows, as_array
from .._validation.features import Features
from .._validation.frames import index_of
from .._validation.parameters import as_threads
from .engine import Engine, ScoreFunction
from .request import Request
from .stages import Stages


class Predictor:
    """Checks rows against the fitted features, and runs the stages on them."""

    def __init__(
        self,
        features: Features,
        classes: Array,
        stages: Stages,
        score: ScoreFunction | None = None,
    ) -> None:
        self._features = features
        self._row_shape = (features.count,)
        self._classes = classes
        takes_scores = getattr(stages.columns, "reads_scores", stages.columns is None)
        self._takes_one_score = takes_scores and score is None and features.count == 1
        self._engine = Engine(stages, score, classes)
        # Per-class costs change the labels of `decide`, but not the most probable class.
        self._engine_without_costs = self._engine
        if stages.rejector.costs is not None:
            plain = stages._replace(rejector=replace(stages.rejector, costs=None), familiarity=None)
            self._engine_without_costs = Engine(plain, score, classes)

    def arrange(self, X: Rows) -> Rows:
        if type(X) is np.ndarray and X.shape[1:] == self._row_shape:
            return X
        if self._takes_one_score:
            X = as_score_columns(X)
        return self._features.arrange(X, keep_lists=self._engine.score is not None)

    def decide(self, X: Rows, request: Request) -> Decisions:
        if request.top is not None and request.top > len(self._classes):
            raise ValueError(
                f"top is {request.top}, but there are only {len(self._classes)} classes; lower it"
            )
        decided = self._engine.decide(self.arrange(X), request)
        return decided if type(X) is np.ndarray else decided._indexed(index_of(X))

    def predict(self, X: Rows, n_threads: int | None) -> Array:
        return self._engine_without_costs.predict(self.arrange(X), as_threads(n_threads))

    def probabilities(self, X: Rows, n_threads: int | None) -> Array:
        engine = self._engine_without_costs
        return engine.tabulate(self.arrange(X), probabilities=True, n_threads=n_threads)

    def class_scores(self, X: Rows, n_threads: int | None) -> Array:
        return self._engine_without_costs.tabulate(self.arrange(X), n_threads=n_threads)


def as_score_columns(X: Rows) -> Rows:
    """A binary classifier's scores come as a vector, which is one column."""
    n_dimensions = len(X.shape) if hasattr(X, "shape") else as_array(X, "X").ndim
    return as_array(X, "X")[:, None] if n_dimensions == 1 else X
