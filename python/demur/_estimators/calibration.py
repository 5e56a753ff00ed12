"""Setting a fitted model's operating point from new rows, and refusing rows that would mislead."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .._decoding.column_order import expect_column_order
from .._reject.outcomes import Outcomes, Truth
from .._reject.rule_list import Reject, RuleList
from .._reject.shares import p_values, percent
from .._training.repeats import find_repeats
from .._training.scorer import PrecomputedScorer
from .._validation.arrays import Array, Rows, as_array, as_doubles, count_rows
from .._validation.cells import as_cells, row_hashes
from .fitted import FittedModel
from .judging import NewRows
from .operation import judge_options, operate, rejudge

# Drift seldom moves the odds of rejection by this factor; labelling one side only does.
_IMPLAUSIBLE_ODDS = 20.0
_SIGNIFICANCE = 0.01


def calibrated(
    fitted: FittedModel,
    reject: Reject,
    X: Rows,
    y: Array | None,
    weights: Array | None,
    sampling_rate: ArrayLike | None,
    n_threads: int | None,
) -> FittedModel:
    """`y` holds class numbers, and X is in the fitted order."""
    rules = RuleList(reject)
    rules.check(fitted.classes)
    rules.check_detail("none" if y is None else "classes")
    cells = as_cells(X)
    counted = slice(None) if weights is None else weights > 0
    if fitted.seen is not None:
        fitted.seen.expect_new(row_hashes(cells, True, n_threads)[counted])
    truth = find_repeats(cells, y, weights, n_threads).truth
    if sampling_rate is not None:
        truth = _reweighted(truth, _as_rates(sampling_rate, count_rows(X), rules))

    rows = NewRows(fitted.scorer, fitted.candidates, X, cells, truth, n_threads)
    if y is not None and isinstance(fitted.scorer, PrecomputedScorer):
        held, decodings = next(iter(rows))
        expect_column_order(held, decodings[0])
    judge = rows.judge()
    options = judge_options(fitted.candidates, judge)
    current = rejudge(fitted.operation.chosen, options, judge)
    _expect_both_sides(fitted, current.outcomes)
    operation = operate(reject, fitted.classes, options, current, judge, fitted.plan)
    return replace(fitted, operation=operation, calibrated=True)


def _as_rates(sampling_rate: ArrayLike, n_rows: int, rules: RuleList) -> Array:
    given = as_array(sampling_rate, "sampling_rate")
    rates = as_doubles(given if given.ndim else np.full(n_rows, given), "sampling_rate", 1)
    if len(rates) != n_rows:
        raise ValueError(f"sampling_rate has {len(rates)} rows, but X has {n_rows}")
    is_chance = (rates > 0) & (rates <= 1)
    if not is_chance.all():
        row = is_chance.argmin()
        raise ValueError(
            f"sampling_rate is {rates[row]} at row {row}; it is the probability that the row was "
            "selected for labelling, so it must be above 0 and at most 1"
        )
    if rules.guarantees and rates.min() < rates.max():
        raise ValueError(
            "a guarantee needs rows that all had the same chance of being labelled; use a uniform "
            "sample, or drop confidence_level"
        )
    return rates


def _reweighted(truth: Truth, rates: Array) -> Truth:
    """Inverse probability weights: a row stands for 1 / rate rows, but is one observation."""
    if rates.min() == rates.max():
        return truth
    factors = rates.min() / rates
    weights = factors if truth.weights is None else factors * truth.weights
    unit_weights = factors if truth.unit_weights is None else factors * truth.unit_weights
    return replace(truth, weights=weights, unit_weights=unit_weights)


def _expect_both_sides(fitted: FittedModel, outcomes: Outcomes) -> None:
    """Refuses rows that are nearly all accepted or nearly all rejected, unlike what is stated."""
    point = fitted.operation.point
    if point.reject in (0, 1):
        return
    thresholds = fitted.operation.chosen.candidate.rejector.thresholds
    accepted = outcomes.accepted(np.broadcast_to(thresholds, len(fitted.classes)))
    found = outcomes.share(~accepted, outcomes.everything)
    # Too few rejected rows, or by symmetry too few accepted ones.
    rate, stated, least = (
        (found.rate, point.reject, point.reject_interval[0])
        if found.rate < 0.5
        else (1 - found.rate, 1 - point.reject, 1 - point.reject_interval[1])
    )
    is_lopsided = _IMPLAUSIBLE_ODDS * rate * (1 - stated) < stated * (1 - rate)
    n_rows = found.n_rows / outcomes.rows_per_unit
    if is_lopsided and p_values(np.array([rate * n_rows]), n_rows, least)[0] < _SIGNIFICANCE:
        side = "accepted" if found.rate < 0.5 else "reviewed"
        raise ValueError(
            f"the model rejects {percent(found.rate)} of these rows, but rejected "
            f"{percent(point.reject)} of its held-out rows, so they look like {side} rows only, "
            "and rates measured on them would be biased. Pass both accepted and rejected rows, "
            "with each row's probability of being labelled as sampling_rate=; for a guarantee, "
            "pass a uniform random sample. If the data really has drifted this far, call "
            "model.with_reject(None).calibrate(X, y, reject=rule)"
        )
