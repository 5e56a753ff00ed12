"""The one way from a user's rows to answers, for estimators and compiled models alike."""

from dataclasses import replace

import numpy as np

from .._arrays.decisions import Decisions
from .._validation.arrays import Array, Rows
from .._validation.features import Features
from .engine import Engine, ScoreFunction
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
        self._engine = Engine(stages, score, classes)
        # Costs by class change the answers of `decide`, but not the most probable class.
        self._engine_without_costs = self._engine
        if stages.rejector.costs is not None:
            plain = stages._replace(rejector=replace(stages.rejector, costs=None))
            self._engine_without_costs = Engine(plain, score, classes)

    def arrange(self, X: Rows) -> Rows:
        if type(X) is np.ndarray and X.shape[1:] == self._row_shape:
            return X
        return self._features.arrange(X, keep_lists=self._engine.score is not None)

    def decide(self, X: Rows, n_threads: int | None) -> Decisions:
        return self._engine.decide(self.arrange(X), n_threads)

    def no_decisions(self) -> Decisions:
        labels = self._classes[:0]
        return Decisions(labels, np.empty(0, bool), np.empty(0), labels)

    def predict(self, X: Rows, n_threads: int | None) -> Array:
        return self._engine_without_costs.decide(self.arrange(X), n_threads).label

    def probabilities(self, X: Rows, n_threads: int | None) -> Array:
        engine = self._engine_without_costs
        return engine.tabulate(self.arrange(X), probabilities=True, n_threads=n_threads)

    def class_scores(self, X: Rows, n_threads: int | None) -> Array:
        return self._engine_without_costs.tabulate(self.arrange(X), n_threads=n_threads)
