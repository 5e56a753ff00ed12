"""Why one row was decided as it was."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._arrays.decisions import Decisions
from .._reject.cost_rule import MinCost
from .._reject.rule_list import Reject, RuleList
from .._runtime.engine import Engine, ScoredRows
from .._runtime.stages import (
    ClassOffsets,
    Decoding,
    GivenScores,
    LearnedDecoding,
    LogProbability,
    LossDecoding,
    Rejector,
    SignedSum,
)
from .._stored import Versioned, public
from .._validation.arrays import Array
from .._validation.labels import class_numbers
from .operation import Operation

_SHOWN_COLUMNS = 12
# A side of a code column with more classes than this is named after one of them.
_NAMED_CLASSES = 3
_REST = "the rest"
# A smaller fall from the probability to the confidence is not worth a sentence.
_NOTABLE_FALL = 0.005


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
        first, second = self.probabilities
        answer = (
            f"The prediction is {_name(self.label)} (probability {first:.3f}), and the runner-up "
            f"is {_name(self.runner_up)} ({second:.3f})."
        )
        evidence = self._evidence
        if evidence is None:
            evidence = _numbered_columns(self)
        return "\n".join([_verdict(self), answer, *_reasons(self), *self._notes, *evidence])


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
        _notes=_confidence_notes(explanation, operation),
        _evidence=_evidence(explanation, decoding, row, pair, labels),
    )


# What the model made of the row.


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


def _classifier_measures(decoding: LearnedDecoding) -> list[str]:
    """What kind of scores each classifier gives; empty if the scores are binary learners'."""
    n_classes = len(decoding.code)
    measures: dict[int, str] = {}
    for term in decoding.terms:
        if isinstance(term, LogProbability | SignedSum):
            measure = "probability" if isinstance(term, LogProbability) else "score"
            measures |= dict.fromkeys(np.unique(term.columns // n_classes).tolist(), measure)
        elif not isinstance(term, ClassOffsets):
            return []
    return [measures[block] for block in sorted(measures)] if decoding.code.all() else []


# The decision in words.


def _name(label: Hashable) -> str:
    if not isinstance(label, str):
        return f"class {label}"
    return label if label.strip() and label.isprintable() else repr(label)


def _distinguishable(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with enough digits that they read the same only if they are."""
    for digits in range(3, 18):
        texts = f"{first:.{digits}g}", f"{second:.{digits}g}"
        if first == second or texts[0] != texts[1]:
            break
    return texts


def _verdict(found: Explanation) -> str:
    rules = RuleList(found.rule).given
    outcome = "Rejected" if found.rejected else "Accepted"
    if not rules:
        return f"{outcome}: the model has no rule for rejecting."
    named = " and ".join(map(str, rules)) if len(rules) <= 3 else f"{len(rules)} rules"
    return f"{outcome} under {named}: {_comparison(found)}."


def _comparison(found: Explanation) -> str:
    if found.threshold == math.inf:
        return f"every row predicted as {_name(found.label)} goes to review"
    if found.far and found.rejected:
        return "the row is unlike the training rows"
    # A rule that needs no rejections still has a tiny threshold, which only far rows are below.
    least = (Rejector("probability").least_threshold, Rejector("loss").least_threshold, -math.inf)
    if found.threshold in least and not found.rejected:
        return "this class needs no minimum confidence"
    confidence, threshold = _distinguishable(found.confidence, found.threshold)
    relation = "is below" if found.rejected else "reaches"
    if found.expected_costs is None:
        return f"confidence {confidence} {relation} the threshold {threshold}"
    return (
        f"the expected saving from skipping the review, {confidence}, {relation} the threshold "
        f"{threshold}"
    )


def _reasons(found: Explanation) -> list[str]:
    lines = []
    if found.far:
        lines.append("The row is so far from the training rows that these numbers mean little.")
    elif found.unfamiliar:
        lines.append("The row is unlike the training rows.")
    if found.overturned is not None:
        lines.append(
            f"The scores alone favour {_name(found.overturned)}, but the row's distances from each "
            f"class's training rows put {_name(found.likeliest)} ahead."
        )
    if found.expected_costs is not None:
        of_label, of_runner_up, of_review = found.expected_costs
        lines.append(
            f"The expected cost is {of_label:.3g} for predicting {_name(found.label)}, "
            f"{of_runner_up:.3g} for predicting {_name(found.runner_up)}, and {of_review:.3g} for "
            "a review."
        )
        if found.likeliest != found.label:
            lines.append(
                f"The most probable class is {_name(found.likeliest)}, but predicting it has a "
                "higher expected cost."
            )
    return lines


def _confidence_notes(found: Explanation, operation: Operation) -> tuple[str, ...]:
    """Where the confidence and the threshold come from, if that is not plain."""
    if found.far or found.threshold == math.inf:
        return ()
    candidate = operation.chosen.candidate
    rejector = candidate.rejector
    lines = []
    if rejector.is_probability:
        fall = found.probabilities[0] - found.confidence
        if candidate.familiarity is not None and fall > _NOTABLE_FALL:
            lines.append(
                "The chance that the row belongs to no known class lowers its confidence from "
                f"{found.probabilities[0]:.3f} to {found.confidence:.3f}."
            )
    elif rejector.costs is None and rejector.confidence == "margin":
        lines.append("The confidence is the runner-up's loss minus the predicted class's.")
    elif rejector.costs is None:
        lines.append("The confidence is the negated loss of the predicted class.")
    if found.label in operation.point.class_thresholds:
        lines.append(f"A per-class rule gives {_name(found.label)} its own threshold.")
    elif isinstance(found.rule, MinCost):
        lines.append("The threshold is the one with the lowest cost on held-out rows.")
    return tuple(lines)


# The scores in words.


def _evidence(
    found: Explanation, decoding: Decoding, row: Array, pair: Array, labels: list[Any]
) -> tuple[str, ...]:
    if isinstance(decoding, GivenScores):
        return ()
    if isinstance(decoding, LearnedDecoding) and (measures := _classifier_measures(decoding)):
        scores = (row[decoding.code[number] > 0] for number in pair)
        return _classifier_lines(found, measures, *scores)
    leanings = row
    if isinstance(decoding, LossDecoding) and decoding.reading not in ("raw", "scaled"):
        # Such a decoder asks on which side of its band a score is, and a band need not hold 0.
        leanings = row if decoding.bands is None else row - row.clip(*decoding.bands.T)
    for_label = leanings[found.columns] * found.signs
    lines = []
    for place in _strongest(for_label):
        column = found.columns[place]
        word = decoding.code[:, column]
        own, other = (_side(word, number, labels) for number in pair)
        contest = f"{other} against {own}" if own == _REST else f"{own} against {other}"
        favoured = own if for_label[place] > 0 else other
        lines.append(f"{contest}: {_leaning(found, column, favoured, for_label[place])}")
    return _column_lines(found, lines)


def _numbered_columns(found: Explanation) -> tuple[str, ...]:
    """For an explanation pickled by an earlier version, which lacks each learner's classes."""
    for_label = found.scores * found.signs
    lines = []
    for place in _strongest(for_label):
        column = found.columns[place]
        favoured = _name(found.label if for_label[place] > 0 else found.runner_up)
        lines.append(
            f"binary learner {column}: {_leaning(found, column, favoured, for_label[place])}"
        )
    return _column_lines(found, lines)


def _strongest(leanings: Array) -> Array:
    return np.argsort(-np.abs(leanings), kind="stable")[:_SHOWN_COLUMNS]


def _side(word: Array, number: int, labels: list[Any]) -> str:
    """The classes on one class's side of a code column, starting with that class."""
    members = np.flatnonzero(word == word[number])
    allies = members[members != number]
    if len(members) == len(word) - 1 > 1:
        return _REST
    if len(members) > _NAMED_CLASSES:
        return f"{_name(labels[number])} with {len(allies)} others"
    return " + ".join(_name(labels[member]) for member in (number, *allies))


def _leaning(found: Explanation, column: int, favoured: str, amount: float) -> str:
    if column in found.abstained:
        return "abstained"
    return f"favours {favoured} by {_amount(amount)}" if amount else "undecided"


def _amount(difference: float) -> str:
    size = abs(difference)
    return f"{size:.2f}" if 0.1 <= size < 1e6 else f"{size:.2g}"


def _column_lines(found: Explanation, lines: list[str]) -> tuple[str, ...]:
    if hidden := len(found.columns) - len(lines):
        lines = [*lines, f"and {hidden} more with smaller scores"]
    section = ["The binary learners that separate the two classes:"] if lines else []
    section += [f"  {line}" for line in lines]
    if len(found.abstained):
        section.append(f"Of all the model's binary learners, {len(found.abstained)} abstained.")
    return tuple(section)


def _classifier_lines(
    found: Explanation, measures: list[str], of_label: Array, of_runner_up: Array
) -> tuple[str, ...]:
    label = _name(found.label)
    runner_up = _name(found.runner_up)
    lines = [f"{label} against {runner_up}, before decoding:"]
    blocks = zip(measures, of_label, of_runner_up, strict=True)
    for number, (measure, first, second) in enumerate(blocks, 1):
        who = f"classifier {number}" if len(measures) > 1 else "the classifier"
        favoured = label if first > second else runner_up
        leaning = f"favours {favoured} by {_amount(first - second)}"
        leaning = "is undecided" if first == second else leaning
        lines.append(f"  {who} {leaning} ({measure} {first:.3g} against {second:.3g})")
    return tuple(lines)
