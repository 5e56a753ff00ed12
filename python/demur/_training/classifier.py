"""A multiclass classifier as the source of scores: its training, and its scores by class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .._decoding.held_out import HeldOut
from .._runtime.engine import Engine
from .._runtime.stages import LinearColumns
from .._stored import private_record
from .._validation.arrays import Array, Rows, as_array, count_rows, expect_finite, is_sparse
from .._validation.labels import class_numbers
from .answers import expect_answers_follow_scores
from .column_learners import is_linear
from .data import TrainingData
from .inputs import (
    copy_rows,
    expect_plain_rows,
    expect_same_rows,
    may_overwrite_rows,
    with_sorted_indices,
)
from .log_proba import has_exact_log_proba, log_proba, margin_link
from .parts import all_parts, will_have
from .routing import fit_learner
from .scorer import Scorer
from .splits import Split, as_rounds

# How far a class that the classifier never saw lies below its least score.
_ABSENT_GAP = 50.0
_FAR_BELOW = 1e3
# The final classifier has no held-out rows, so its predictions are checked on training rows.
_CHECKED_ROWS = 1000


@private_record
@dataclass(frozen=True, eq=False)
class ClassifierScorer(Scorer):
    """A fitted classifier's "proba", "log_proba" or "logits", with a column for each class.

    `classes` holds the label by which the classifier knows each column's class.
    """

    estimator: BaseEstimator
    scores: str
    classes: Array
    kernel_rows: Array | None = None

    @property
    def learners(self) -> list[object]:
        return [self.estimator]

    def _build_engine(self) -> Engine:
        # A wrapper may change the rows, and a frozen one does not.
        is_frozen = isinstance(self.estimator, FrozenEstimator)
        columns = self.as_linear(self.estimator.estimator if is_frozen else self.estimator)
        return Engine.for_scoring(len(self.classes), columns, None if columns else self.call)

    @cached_property
    def known(self) -> Array:
        """The number of each class that the classifier knows, in the order of its own scores."""
        own = np.asarray(self.estimator.classes_)
        return class_numbers(own, self.classes, "the estimator's classes_")

    def as_linear(self, final: BaseEstimator) -> LinearColumns | None:
        """The scores as a map of what the innermost classifier reads, if they are known as one."""
        if not is_linear(final) or self.kernel_rows is not None:
            return None
        link = (1.0, False) if self.scores == "logits" else margin_link(final)
        if link is None or len(self.known) < len(self.classes):
            return None
        factor, log_sigmoid = link
        slopes = np.atleast_2d(final.coef_.toarray() if is_sparse(final.coef_) else final.coef_)
        margins = np.c_[slopes, np.broadcast_to(final.intercept_, len(slopes))].astype(float)
        if len(margins) == 1:
            margins = factor * np.r_[-margins, margins] / 2
        margins = margins[np.argsort(self.known)]
        return LinearColumns(
            margins[:, :-1].copy(),
            margins[:, -1].copy(),
            log_sigmoid=log_sigmoid,
            softmax=self.scores == "proba",
        )

    def arrangement(self) -> LinearColumns:
        """From the classifier's own probabilities or margins to a score for each class."""
        slopes = np.eye(len(self.classes))[:, self.known]
        if self.scores != "logits":
            return LinearColumns(slopes, np.zeros(len(slopes)), reads_scores=True)
        intercepts = -_FAR_BELOW * (1 - slopes.sum(axis=1))
        if len(self.known) == 2:
            slopes = slopes @ [[-0.5], [0.5]]
        return LinearColumns(slopes, intercepts, reads_scores=True)

    @cached_property
    def _may_overwrite_rows(self) -> bool:
        return may_overwrite_rows(self.estimator)

    def estimator_input(self, X: Rows) -> Rows:
        expect_plain_rows(X, self.estimator)
        if self.kernel_rows is not None:
            return as_array(X, "X")[:, self.kernel_rows]
        return copy_rows(X) if self._may_overwrite_rows else X

    def call(self, X: Rows, first_row: int) -> Array:
        table = np.zeros((count_rows(X), len(self.classes)))
        if not len(table):
            return table
        known = self.known
        given = self._own_scores(self.estimator_input(X))
        expect_same_rows(len(table), len(given))
        if given.shape[1] != len(known):
            raise ValueError(
                f"the estimator gives {given.shape[1]} scores per row for {len(known)} classes; it "
                "must give one for each class"
            )
        # A logit of -inf is a probability of 0.
        finite = given if self.scores == "proba" else np.where(np.isneginf(given), 0, given)
        expect_finite(finite, "the estimator's score", first_row)
        if self.scores == "logits":
            table[:] = finite.min(axis=1, keepdims=True) - _ABSENT_GAP
        elif self.scores == "log_proba":
            table[:] = -np.inf
        table[:, known] = given
        return table

    def _own_scores(self, X: Rows) -> Array:
        if self.scores == "log_proba":
            return log_proba(self.estimator, X)
        if self.scores == "proba" or len(self.estimator.classes_) == 1:
            return np.asarray(self.estimator.predict_proba(X))
        margins = np.asarray(self.estimator.decision_function(X))
        if margins.ndim > 1:
            return margins
        logits = np.c_[-margins / 2, margins / 2]
        # The other logit is then -inf, which says all.
        return np.where(np.isposinf(logits), 0, logits)


def score_kind(estimator: BaseEstimator, asked: str) -> str:
    """Whether "proba", "log_proba" or "logits" are read from a classifier."""
    if asked == "proba" and will_have(estimator, "predict_proba"):
        return "log_proba" if has_exact_log_proba(estimator) else "proba"
    if not will_have(estimator, "decision_function"):
        raise TypeError(
            "estimator needs predict_proba, or decision_function for scores='logits', and "
            f"{estimator!r} lacks it"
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
    rounds = as_rounds(splits, final_rows)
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
    targets = _numbered(classes, part.y) if _needs_numbers(template) else _as_targets(classes)
    X = with_sorted_indices(part.X)
    if part.y.min() == part.y.max():
        estimator = DummyClassifier().fit(X, targets[part.y])
    else:
        estimator = clone(template)
        X = copy_rows(X) if may_overwrite_rows(template) else X
        fit_learner(estimator, X, targets[part.y], part.fit_params)
    scorer = ClassifierScorer(estimator, kind, targets, train if data.pairwise else None)
    shown = data.to_score(train[:_CHECKED_ROWS] if test is None else test)
    # Each split is checked, since a search may pick other parameters in each.
    expect_answers_follow_scores(scorer, shown)
    held = None if test is None else scorer.call(shown, 0)
    return scorer if keep else None, held


def _as_targets(classes: Array) -> Array:
    """The user's labels, which a class_weight may name, or numbers if scikit-learn refuses them."""
    if classes.dtype.kind == "T":
        return classes.astype(object)
    plain = (
        np.array(classes.tolist())
        if classes.dtype == object and not isinstance(classes[0], str)
        else classes
    )
    # The only objects that scikit-learn takes are strings.
    is_taken = plain.dtype.kind in "biufU" or isinstance(plain[0], str)
    return plain if is_taken else np.arange(len(classes))


def _needs_numbers(template: BaseEstimator) -> bool:
    """XGBoost takes no labels but 0 to k - 1, each of which must occur."""
    bases = (base for part in all_parts(template) for base in type(part).__mro__)
    return any(base.__module__.startswith("xgboost.") for base in bases)


def _numbered(classes: Array, y: Array) -> Array:
    """A number for each class: first those that occur in y, in the order of their labels."""
    by_label = np.argsort(classes)
    occurs = np.isin(by_label, y)
    return np.argsort(np.r_[by_label[occurs], by_label[~occurs]])
