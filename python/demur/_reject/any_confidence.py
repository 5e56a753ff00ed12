"""The rules on answers and confidences that come from anywhere."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .._stored import public
from .._validation.arrays import as_doubles, expect_finite
from .._validation.classes import Classes
from .._validation.labels import agree, as_labels, distinct
from .operating_point import OperatingPoint
from .outcomes import Outcomes, Truth
from .rule import Calibration, Rule
from .rule_list import RuleList


@public
def choose_threshold(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    confidence: ArrayLike,
    rule: Rule | Sequence[Rule],
    *,
    sample_weight: ArrayLike | None = None,
) -> OperatingPoint:
    """The threshold that a rule asks for, on anyone's answers and confidences.

    Parameters
    ----------
    y_true, y_pred : arrays of shape (n,)
        The true labels and the answers, for independent rows that were not used in training.
    confidence : array of shape (n,)
        Any number that is higher for more trustworthy answers, such as a vendor's score, a
        language model's log-probability, or minus an outlier score.
    rule : rule or list of rules
        Costs by class follow the sorted labels, and never change the answers.
    sample_weight : array of shape (n,), optional
        A weight acts as that many rows. A guarantee takes none.

    Returns
    -------
    OperatingPoint
        Accept the rows with `confidence >= point.class_thresholds.get(answer, point.threshold)`.

    Examples
    --------
    >>> confidence = [0.9, 0.8, 0.75, 0.25]
    >>> point = choose_threshold(list("abab"), list("abaa"), confidence, MaxReject(0.25))
    >>> point.threshold, point.risk
    (0.5, 0.0)
    """
    rules = RuleList(rule)
    n_rows = len(agree(y_true, y_pred))
    values = as_doubles(confidence, "confidence", 1)
    if len(values) != n_rows or not n_rows:
        raise ValueError(
            f"confidence has {len(values)} rows and y_true {n_rows}; give some of both"
        )
    expect_finite(values, "confidence")
    weights = rules.read_weights(sample_weight, n_rows)
    labels = np.concatenate([as_labels(y_true, "y_true"), as_labels(y_pred, "y_pred")])
    classes = Classes(distinct(labels, "y_true"))
    rules.check(classes)
    y, answers = np.split(classes.numbers(labels), 2)
    truth = Truth.weighted(y, weights)
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    outcomes = Outcomes.of(answers[rows], values[rows], truth[rows])
    solution = rules.solve(Calibration(outcomes, classes, np.full(len(classes), -np.inf)))
    solution.report()
    return rules.describe(solution.calibration, {})
