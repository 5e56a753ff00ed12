"""Applying the rules to predictions and confidences from any source."""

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
    """Choose the threshold that meets a rule, from any predictions and confidences.

    Use it when there are no per-class scores, as with a vendor's service, a language model's
    log-probability or a negated outlier score. The rows must be independent, and must not have been
    used to train whatever made the predictions.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_pred : array-like of shape (n_samples,)
        The predicted labels.
    confidence : array-like of shape (n_samples,)
        Any score that is higher for predictions that are more likely to be correct.
    rule : rule or list of rules
        The targets to meet. Per-class costs are in the order of the sorted labels, and never change
        the predictions.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights. A row with weight w counts as w copies of that row. A rule with
        `confidence_level` does not accept weights.

    Returns
    -------
    OperatingPoint
        The threshold and its rates. Accept a row if its confidence is at least
        `point.class_thresholds.get(label, point.threshold)`.

    Raises
    ------
    ValueError
        If the rules conflict, or a confidence is NaN or infinite.

    Warns
    -----
    UnattainableTargetWarning
        If a target can be met only by rejecting every row that it applies to.

    See Also
    --------
    RejectClassifier : Apply rules to a classifier or to its per-class scores.

    Examples
    --------
    >>> y_true = ["cat", "dog", "cat", "dog"]
    >>> y_pred = ["cat", "dog", "cat", "cat"]
    >>> confidence = [0.9, 0.8, 0.75, 0.25]
    >>> point = choose_threshold(y_true, y_pred, confidence, MaxReject(0.25))
    >>> point.threshold, point.reject, point.risk
    (0.5, 0.25, 0.0)
    """
    rules = RuleList(rule)
    n_rows = len(agree(y_true, y_pred))
    values = as_doubles(confidence, "confidence", 1)
    if len(values) != n_rows or not n_rows:
        raise ValueError(
            f"confidence has {len(values)} rows and y_true has {n_rows}; they must have the same "
            "length, of at least 1"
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
