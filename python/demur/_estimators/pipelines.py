"""Reaching the model at the end of a Pipeline or inside a search."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._arrays.decisions import Decisions
from .._runtime.batches import DecidesInBatches
from .._stored import public
from .._validation.arrays import Rows, count_rows
from .base import SelectiveClassifier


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
        before, last = unwrap(step)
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


def transform(model: BaseEstimator, X: Rows) -> Rows:
    """X as the model's last step receives it."""
    for _, step in unwrap(model)[0]:
        # A sampler has no transform, and acts only while fitting.
        X = X if hasattr(step, "fit_resample") else step.transform(X)
    return X


class _WholePipeline(DecidesInBatches):
    def __init__(self, model: BaseEstimator) -> None:
        self.model = model
        self.last = last_step(model, DecidesInBatches)

    def _decide(self, X: Rows, n_threads: int | None) -> Decisions:
        if not count_rows(X) and self.last is not self.model:
            # scikit-learn's transformers refuse an empty batch.
            return self._no_decisions()
        return self.last._decide(transform(self.model, X), n_threads)

    def _no_decisions(self) -> Decisions:
        return self.last._no_decisions()


@public
def decide(model: BaseEstimator, X: Rows, *, n_threads: int | None = None) -> Any:
    """The decisions of a demur model, also at the end of a `Pipeline` or inside a fitted search.

    X may be anything that the model's own `decide` takes.
    """
    return _WholePipeline(model).decide(X, n_threads=n_threads)
