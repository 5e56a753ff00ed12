"""The reject rules around any classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from ._engine import Engine
from ._held_out import CrossFit, fit_temperature
from ._input import Array, as_array, count_rows, expect_choice, expect_finite
from ._labels import class_numbers, expect_class_order, listed_classes
from ._rules import Rule
from ._selective import SelectiveClassifier, as_given_scores, as_indexable
from ._splits import is_one_split, make_splits
from ._state import Candidate, GivenHead, Verdict
from ._training import Training, seeded

# How far a class that the classifier never saw lies below its least score.
_ABSENT_GAP = 50.0


@dataclass(frozen=True, eq=False)
class ClassScores:
    """A fitted classifier's "proba" or "logits", with a column for each of `classes`."""

    estimator: Any
    scores: str
    classes: Array
    kernel_rows: Array | None = None

    def __call__(self, X: Any, first_row: int) -> Array:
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


class RejectClassifier(SelectiveClassifier):
    """Any classifier, rejecting the rows on which its top probability is lowest.

    Parameters
    ----------
    estimator : classifier, FrozenEstimator or "precomputed"
        A frozen one is not trained, and all rows count as held out. With "precomputed", X holds
        n x K held-out scores in the order of `classes`.
    scores : {"proba", "logits"}
        What precomputed scores are; logits go through a softmax. For an estimator, "logits" asks
        for `decision_function`, which is also used where there is no `predict_proba`, and whose
        softmax gets a fitted temperature.
    reject, cv, classes, n_jobs, random_state, verbose, n_threads
        As in `ECOCClassifier`.

    Attributes
    ----------
    classes_ : array of shape (K,)
    estimator_ : classifier or None
    operating_point_ : OperatingPoint

    Examples
    --------
    >>> from demur import MaxReject
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> model = RejectClassifier("precomputed", reject=MaxReject(0.25)).fit(proba, [0, 1, 1, 1])
    >>> model.decide(proba).rejected
    array([False,  True, False, False])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        reject: Rule = None,
        cv: Any = 5,
        classes: Any = None,
        scores: str = "proba",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.reject = reject
        self.cv = cv
        self.classes = classes
        self.scores = scores
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.n_threads = n_threads

    def _trains(self) -> bool:
        return not isinstance(self.estimator, str | FrozenEstimator)

    def _kind(self) -> str:
        proba = isinstance(self.estimator, str) or hasattr(self.estimator, "predict_proba")
        return self.scores if proba else "logits"

    def _fits_temperature(self) -> bool:
        return not isinstance(self.estimator, str) and self._kind() == "logits"

    def _accept_training(self, X: Any) -> Any:
        expect_choice(self.scores, "scores", ("proba", "logits"))
        if isinstance(self.estimator, str):
            return as_given_scores(X)
        if self._kind() == "logits":
            if not hasattr(self.estimator, "decision_function"):
                raise TypeError(
                    "estimator needs predict_proba, or decision_function for scores='logits', and "
                    f"{self.estimator!r} lacks it"
                )
            inner = (
                self.estimator.estimator
                if isinstance(self.estimator, FrozenEstimator)
                else self.estimator
            )
            if any(
                name.endswith("decision_function_shape") and value == "ovo"
                for name, value in inner.get_params().items()
            ):
                raise ValueError(
                    "the estimator scores pairs, not classes; set decision_function_shape='ovr'"
                )
        return as_indexable(X, self.estimator)

    def _find_classes(self, labels: Array, weights: Array | None) -> Array:
        if isinstance(self.estimator, FrozenEstimator) and self.classes is None:
            if not hasattr(self.estimator, "classes_"):
                raise ValueError("the frozen estimator is not a fitted classifier; fit it first")
            return listed_classes(self.estimator.classes_, labels)
        return super()._find_classes(labels, weights)

    def _guarantee_share(self) -> float:
        return 0.3 if self._trains() else 0.9 if self._fits_temperature() else 1.0

    def _train(
        self,
        data: Training,
        rows: Array,
        generator: np.random.Generator,
        split_params: dict[str, Any],
    ) -> tuple[list[Candidate], CrossFit]:
        n_classes = len(self.classes_)
        self._scores: ClassScores | None = None
        if self._trains():
            splits = make_splits(self.cv, data.X, data.y, rows, generator, split_params)
            estimator = seeded(self.estimator, self.random_state, generator)
            rounds = [*splits, (rows, None)] if not is_one_split(self.cv) else splits
            tasks = (
                delayed(_train_once)(
                    estimator, self._kind(), self.classes_, data, *split, split is rounds[-1]
                )
                for split in rounds
            )
            results = Parallel(n_jobs=self.n_jobs)(
                tqdm(
                    tasks, total=len(rounds), desc="Training", unit="fit", disable=not self.verbose
                )
            )
            self._scores = results[-1][0]
            held = data.held_out(
                splits, ((n, slice(None), results[n][1]) for n in range(len(splits))), n_classes
            )
        elif isinstance(self.estimator, FrozenEstimator):
            self._scores = ClassScores(self.estimator, self._kind(), self.classes_)
            held = data.as_held_out(self._build_scorer().tabulate(data.X), rows)
        elif data.X.shape[1] != n_classes:
            raise ValueError(
                f"X has {data.X.shape[1]} columns, but there are {n_classes} classes; give a "
                "column for each, and list in `classes` any that y lacks"
            )
        else:
            expect_class_order((tuple(getattr(self, "feature_names_in_", ())),), self.classes_, "X")
            held = data.as_held_out(data.X, rows)
        self.estimator_ = None if self._scores is None else self._scores.estimator
        head = GivenHead(self._kind(), n_classes)
        temperature = fit_temperature(head, held, n_classes) if self._fits_temperature() else 1.0
        return [Candidate(head, Verdict("probability", temperature))], [(held, [head])]

    def _build_scorer(self) -> Engine:
        return Engine(None, GivenHead("columns", len(self.classes_)), Verdict(), self._scores)


def _train_once(
    template: Any,
    kind: str,
    classes: Array,
    data: Training,
    train: Array,
    test: Array | None,
    keep: bool,
) -> tuple[ClassScores | None, Any]:
    part, classes = data[train], _as_targets(classes)
    if part.y.min() == part.y.max():
        estimator = DummyClassifier().fit(part.X, classes[part.y])
    else:
        estimator = clone(template)
        estimator.fit(part.X, classes[part.y], **part.fit_params)
    scores = ClassScores(estimator, kind, classes, train if data.pairwise else None)
    held = None if test is None else scores(data.features(test, np.arange(len(data.y))), 0)
    return scores if keep else None, held


def _as_targets(classes: Array) -> Array:
    """The user's labels, which a class_weight may name, or numbers if scikit-learn refuses them."""
    plain = (
        np.array(classes.tolist())
        if classes.dtype == object and not isinstance(classes[0], str)
        else classes
    )
    return plain if plain.dtype.kind in "biufUO" else np.arange(len(classes))
