"""A multiclass classifier as the source of scores: its training, and its scores by class."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .._decoding.held_out import HeldOut
from .._runtime.engine import Engine
from .._stored import private_record
from .._validation.arrays import Array, Rows, as_array, count_rows, expect_finite
from .._validation.labels import class_numbers
from .data import TrainingData
from .scorer import Scorer
from .splits import Round, Split

# How far a class that the classifier never saw lies below its least score.
_ABSENT_GAP = 50.0


@private_record
@dataclass(frozen=True, eq=False)
class ClassifierScorer(Scorer):
    """A fitted classifier's "proba" or "logits", with a column for each of `classes`."""

    estimator: BaseEstimator
    scores: str
    classes: Array
    kernel_rows: Array | None = None

    def _build_engine(self) -> Engine:
        return Engine.for_scoring(len(self.classes), score=self.call)

    def call(self, X: Rows, first_row: int) -> Array:
        table = np.zeros((count_rows(X), len(self.classes)))
        if not len(table):
            return table
        X = X if self.kernel_rows is None else as_array(X, "X")[:, self.kernel_rows]
        known = class_numbers(
            np.asarray(self.estimator.classes_), self.classes, "the estimator's classes_"
        )
        if self.scores == "proba" or len(known) == 1:
            given = self.estimator.predict_proba(X)
        else:
            given = self.estimator.decision_function(X)
            given = np.c_[-given / 2, given / 2] if given.ndim == 1 else given
        if given.shape[1] != len(known):
            raise ValueError(
                f"the estimator gives {given.shape[1]} scores a row for {len(known)} classes; it "
                "must give one for each"
            )
        expect_finite(given, "the estimator's score", first_row)
        if self.scores == "logits":
            table[:] = given.min(axis=1, keepdims=True) - _ABSENT_GAP
        table[:, known] = given
        return table


def score_kind(estimator: BaseEstimator, asked: str) -> str:
    """Whether "proba" or "logits" are read from a classifier."""
    if asked == "proba" and hasattr(estimator, "predict_proba"):
        return "proba"
    if not hasattr(estimator, "decision_function"):
        raise TypeError(
            "estimator needs predict_proba, or decision_function for scores='logits', and "
            f"{estimator!r} lacks it"
        )
    inner = estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator
    for name, value in inner.get_params().items():
        if name.endswith("decision_function_shape") and value == "ovo":
            raise ValueError(
                "the estimator scores pairs, not classes; set decision_function_shape='ovr'"
            )
    return "logits"


def train_classifier(
    template: BaseEstimator,
    kind: str,
    classes: Array,
    data: TrainingData,
    splits: list[Split],
    final_rows: Array | None,
    n_jobs: int | None,
    verbose: int,
) -> tuple[ClassifierScorer, HeldOut]:
    """The classifier of `final_rows`, or else of the one split, and the held-out scores."""
    rounds: list[Round] = [*splits] if final_rows is None else [*splits, (final_rows, None)]
    tasks = (
        delayed(_train_once)(template, kind, classes, data, *split, keep=split is rounds[-1])
        for split in rounds
    )
    progress = tqdm(tasks, total=len(rounds), desc="Training", unit="fit", disable=not verbose)
    scorers, scores = zip(*Parallel(n_jobs=n_jobs)(progress), strict=True)
    blocks = ((split, slice(None), scores[split]) for split in range(len(splits)))
    return scorers[-1], data.held_out(splits, blocks, len(classes))


def _train_once(
    template: BaseEstimator,
    kind: str,
    classes: Array,
    data: TrainingData,
    train: Array,
    test: Array | None,
    keep: bool,
) -> tuple[ClassifierScorer | None, Array | None]:
    part = data[train]
    classes = _as_targets(classes)
    if part.y.min() == part.y.max():
        estimator = DummyClassifier().fit(part.X, classes[part.y])
    else:
        estimator = clone(template)
        estimator.fit(part.X, classes[part.y], **part.fit_params)
    scorer = ClassifierScorer(estimator, kind, classes, train if data.pairwise else None)
    held = None if test is None else scorer.call(data.features(test, np.arange(len(data.y))), 0)
    return scorer if keep else None, held


def _as_targets(classes: Array) -> Array:
    """The user's labels, which a class_weight may name, or numbers if scikit-learn refuses them."""
    plain = (
        np.array(classes.tolist())
        if classes.dtype == object and not isinstance(classes[0], str)
        else classes
    )
    return plain if plain.dtype.kind in "biufUO" else np.arange(len(classes))
