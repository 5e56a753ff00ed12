"""Why one row was decided as it was."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._arrays.decisions import Decisions
from .._reject.rule_list import Reject
from .._runtime.engine import Engine, ScoredRows
from .._runtime.stages import (
    Decoding,
    GivenScores,
    LearnedDecoding,
    LossDecoding,
    Rejector,
)
from .._stored import Versioned, public
from .._validation.arrays import Array
from .._validation.labels import class_numbers
from .explanation_text import confidence_notes, describe_scores, in_words
from .operation import Operation


@public
@dataclass(frozen=True, eq=False)
class Explanation(Versioned):
    """The decision for one row and the evidence for it, as returned by `explain`.

    Print it for a summary in words that names the classes.

    Attributes
    ----------
    rule : rule, list of rules or None
        The model's reject rule.
    threshold : float
        The threshold for the predicted class.
    confidence : float
        The row's confidence, which is compared with the threshold.
    rejected : bool
        Whether the row is rejected.
    label : label
        The predicted class.
    runner_up : label
        The second best class.
    probabilities : (float, float)
        The probabilities of `label` and of `runner_up`.
    columns : ndarray of int
        The code columns, or binary learners, that put these two classes on opposite sides. For a
        `RejectClassifier` they are the two classes' scores, or none without a decoder.
    scores : ndarray
        The score of each of those learners.
    signs : ndarray
        The code entry of `label` for each of those learners, -1 or +1. A learner favours `label` if
        its score has this sign.
    abstained : ndarray of int
        All code columns whose score fell inside their abstention band.
    unfamiliar : bool
        Whether the row is rejected because it is unlike the training rows.
    far : bool
        Whether the row is so far from the training rows that it has the lowest possible confidence.
    likeliest : label
        The most probable class. With per-class costs it can differ from `label`.
    overturned : label or None
        The class that the scores alone favour, if the learned decoder's distances to the training
        rows changed the prediction.
    expected_costs : (float, float, float) or None
        If per-class costs chose the prediction, the expected costs of predicting `label`, of
        predicting `runner_up`, and of a review.

    Examples
    --------
    >>> model = RejectClassifier("precomputed", classes=["card", "fraud"], reject=Threshold(0.9))
    >>> model = model.fit([[0.95, 0.05], [0.02, 0.98]], ["card", "fraud"])
    >>> explanation = model.explain([0.3, 0.7])
    >>> explanation.rejected, explanation.label, explanation.runner_up
    (True, 'fraud', 'card')
    """

    rule: Reject
    threshold: float
    confidence: float
    rejected: bool
    label: Hashable
    runner_up: Hashable
    probabilities: tuple[float, float]
    columns: Array
    scores: Array
    signs: Array
    abstained: Array
    unfamiliar: bool = False
    far: bool = False
    likeliest: Hashable | None = None
    overturned: Hashable | None = None
    expected_costs: tuple[float, float, float] | None = None
    # Sentences that need the model, which an explanation does not keep.
    _notes: tuple[str, ...] = ()
    _evidence: tuple[str, ...] | None = None

    def __str__(self) -> str:
        return in_words(self)


def explain(
    scored: ScoredRows, decided: Decisions, operation: Operation, classes: Array
) -> Explanation:
    candidate = operation.chosen.candidate
    decoding = candidate.decoding
    rejector = candidate.rejector
    labels = classes.tolist()
    pair = class_numbers(np.r_[decided.label, decided.runner_up], classes)
    label, runner_up = pair.tolist()
    without_costs = Engine.for_decoding(decoding, replace(rejector, costs=None))
    probabilities = without_costs.tabulate(scored, probabilities=True)[0]
    likeliest = label if rejector.costs is None else int(probabilities.argmax())
    by_scores = _best_without_distances(scored, decoding, likeliest)
    confidence = float(decided.confidence[0])
    row = scored.scores[0].astype(float)
    columns, signs = _opposing_columns(decoding, pair)
    explanation = Explanation(
        rule=operation.reject,
        threshold=float(np.broadcast_to(rejector.thresholds, len(classes))[label]),
        confidence=confidence,
        rejected=bool(decided.rejected[0]),
        label=labels[label],
        runner_up=labels[runner_up],
        probabilities=(float(probabilities[label]), float(probabilities[runner_up])),
        columns=columns,
        scores=row[columns],
        signs=signs,
        abstained=_abstaining_columns(decoding, row),
        unfamiliar=bool(decided.unfamiliar[0]),
        far=candidate.familiarity is not None and confidence <= rejector.least_confidence,
        likeliest=labels[likeliest],
        overturned=None if by_scores == likeliest else labels[by_scores],
        expected_costs=_expected_costs(scored, decoding, rejector, pair),
    )
    return replace(
        explanation,
        _notes=confidence_notes(explanation, operation),
        _evidence=describe_scores(explanation, decoding, row, pair, labels),
    )


def _opposing_columns(decoding: Decoding, pair: Array) -> tuple[Array, Array]:
    """The code columns that separate two classes, and the first class's sign in each."""
    if isinstance(decoding, GivenScores):
        return np.empty(0, np.intp), np.empty(0, np.int8)
    first, second = decoding.code[pair]
    columns = np.flatnonzero(first * second < 0)
    return columns, first[columns]


def _abstaining_columns(decoding: Decoding, row: Array) -> Array:
    if not isinstance(decoding, LossDecoding) or decoding.bands is None:
        return np.empty(0, np.intp)
    return np.flatnonzero(_core.band_sides(row[None], decoding.bands)[0] == 0)


def _best_without_distances(scored: ScoredRows, decoding: Decoding, likeliest: int) -> int:
    if not isinstance(decoding, LearnedDecoding) or decoding.reranking is None:
        return likeliest
    return int(Engine.for_decoding(replace(decoding, reranking=None)).predict(scored, None)[0])


def _expected_costs(
    scored: ScoredRows, decoding: Decoding, rejector: Rejector, pair: Array
) -> tuple[float, float, float] | None:
    costs = rejector.costs
    if costs is None:
        return None

    def expected(action: int) -> float:
        # The core's confidence is the expected cost of a review minus that of the best prediction.
        # If all predictions cost 0, it is the expected cost of whatever is in the review's row.
        table = np.zeros_like(costs)
        table[-1] = costs[action]
        engine = Engine.for_decoding(decoding, replace(rejector, costs=table))
        return float(engine.decide(scored).confidence[0])

    return expected(pair[0]), expected(pair[1]), expected(-1)
