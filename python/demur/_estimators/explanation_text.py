"""The sentences of an explanation."""

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._reject.cost_rule import MinCost
from .._reject.rule_list import RuleList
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
from .._validation.arrays import Array
from .operation import Operation

if TYPE_CHECKING:
    from .explanation import Explanation

_SHOWN_COLUMNS = 12
# A side of a code column with more classes than this is named after one of them.
_NAMED_CLASSES = 3
_REST = "the rest"
# A smaller fall from the probability to the confidence is not worth a sentence.
_NOTABLE_FALL = 0.005


def in_words(found: "Explanation") -> str:
    first, second = found.probabilities
    prediction = (
        f"The prediction is {_name(found.label)} (probability {first:.3f}), and the runner-up "
        f"is {_name(found.runner_up)} ({second:.3f})."
    )
    evidence = _numbered_columns(found) if found._evidence is None else found._evidence
    return "\n".join([_verdict(found), prediction, *_reasons(found), *found._notes, *evidence])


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


def _verdict(found: "Explanation") -> str:
    rules = RuleList(found.rule).given
    outcome = "Rejected" if found.rejected else "Accepted"
    if not rules:
        return f"{outcome}: the model has no rule for rejecting."
    named = " and ".join(map(str, rules)) if len(rules) <= 3 else f"{len(rules)} rules"
    return f"{outcome} under {named}: {_comparison(found)}."


def _comparison(found: "Explanation") -> str:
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


def _reasons(found: "Explanation") -> list[str]:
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


def confidence_notes(found: "Explanation", operation: Operation) -> tuple[str, ...]:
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


def describe_scores(
    found: "Explanation", decoding: Decoding, row: Array, pair: Array, labels: list[Any]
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


def _numbered_columns(found: "Explanation") -> tuple[str, ...]:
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


def _leaning(found: "Explanation", column: int, favoured: str, amount: float) -> str:
    if column in found.abstained:
        return "abstained"
    return f"favours {favoured} by {_amount(amount)}" if amount else "undecided"


def _amount(difference: float) -> str:
    size = abs(difference)
    return f"{size:.2f}" if 0.1 <= size < 1e6 else f"{size:.2g}"


def _column_lines(found: "Explanation", lines: list[str]) -> tuple[str, ...]:
    if hidden := len(found.columns) - len(lines):
        lines = [*lines, f"and {hidden} more with smaller scores"]
    section = ["The binary learners that separate the two classes:"] if lines else []
    section += [f"  {line}" for line in lines]
    if len(found.abstained):
        section.append(f"Of all the model's binary learners, {len(found.abstained)} abstained.")
    return tuple(section)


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


def _classifier_lines(
    found: "Explanation", measures: list[str], of_label: Array, of_runner_up: Array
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
