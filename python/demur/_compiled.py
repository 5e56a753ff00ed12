"""A fitted model as plain arrays, for serving without scikit-learn or pickle."""

import os
from typing import Any

import numpy as np

from . import _model_file
from ._batches import DecidesInBatches
from ._engine import Engine
from ._input import Array, column_names
from ._labels import as_labels
from ._results import Decisions
from ._state import Stages


class CompiledModel(DecidesInBatches):
    """What `compile_model` and `load_model` return. One may serve many threads at once.

    Attributes
    ----------
    classes : array of shape (K,)
    feature_names : tuple of str, or None
        If the model was fitted on a frame, the columns of later frames are matched by name.
    n_features : int
    threshold : float
        Rows with a lower confidence are rejected.
    """

    def __init__(
        self,
        classes: Array,
        feature_names: tuple[str, ...] | None,
        stages: Stages,
    ) -> None:
        scaling, columns, head, verdict = stages
        self.classes, self.feature_names, self.threshold = classes, feature_names, verdict.threshold
        self._engine = Engine(columns, head, verdict, scaling=scaling, classes=classes)
        self.n_features, n_classes = self._engine.prepared(False).shape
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

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.classes, self.feature_names, self._engine.stages)

    def __repr__(self) -> str:
        return f"<CompiledModel: {self.n_features} features, {len(self.classes)} classes>"

    def predict(self, X: Any, *, n_threads: int | None = None) -> Array:
        """The most probable class of each row, rejected or not."""
        if self._engine.verdict.costs is None:
            return self._decide(X, n_threads).label
        return self.classes.take(self.predict_proba(X, n_threads=n_threads).argmax(axis=1))

    def predict_proba(self, X: Any, *, n_threads: int | None = None) -> Array:
        """The n x K probabilities, in the order of `classes`."""
        return self._engine.tabulate(self._in_order(X), probabilities=True, n_threads=n_threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes to exactly this path. A reader sees the old file or the whole new one."""
        _model_file.write(path, self.classes, self.feature_names, self._engine.stages)

    def _decide(self, X: Any, n_threads: int | None) -> Decisions:
        return self._engine.decide(X if type(X) is np.ndarray else self._in_order(X), n_threads)

    def _no_decisions(self) -> Decisions:
        return self._decide(np.empty((0, self.n_features)), 1)

    def _in_order(self, X: Any) -> Any:
        """A frame with its columns in the order of the features."""
        names = column_names(X)
        if names is None or self.feature_names is None or names == self.feature_names:
            return X
        if sorted(names, key=str) != sorted(self.feature_names):
            missing = [name for name in self.feature_names if name not in names]
            extra = [name for name in names if name not in self.feature_names]
            raise ValueError(
                f"the columns of X differ from the model's feature names: it lacks {missing} and "
                f"has {extra or 'no other name'} besides; select model.feature_names, each once"
            )
        return (
            X[list(self.feature_names)]
            if hasattr(X, "iloc")
            else X.select(list(self.feature_names))
        )


def load_model(path: str | os.PathLike[str]) -> CompiledModel:
    """Reads what `CompiledModel.save` wrote. It runs no code from the file.

    A file that is truncated, inconsistent, too large or of a newer format raises `ValueError`.
    """
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            return CompiledModel(*_model_file.read(file))
        except _model_file.FAULTS as error:
            raise ValueError(f"cannot load the model in {os.fspath(path)!r}: {error}") from error
