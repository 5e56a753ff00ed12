"""From candidates, held-out rows and a rule to the way that a model operates."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from .._arrays.decisions import Decisions
from .._arrays.functions import error_reject_curve
from .._decoding.base import Candidate
from .._decoding.held_out import CrossFit, decide_held_out, truth_of
from .._reject.frontier import Frontier, cheapest, points_of
from .._reject.operating_point import OperatingPoint
from .._reject.rules import Rule, checked_rule, is_guarantee
from .._stored import Versioned, private_record
from .._validation.arrays import Array


@private_record
@dataclass(frozen=True, eq=False)
class Operation(Versioned):
    """The rule, the candidate that it chose with its threshold, and what else it could have."""

    rule: Rule | None
    chosen: Candidate
    point: OperatingPoint
    frontier: Frontier


def operate(
    reject: Rule | None,
    candidates: list[Candidate],
    cross_fit: CrossFit,
    classes: Array,
    plan: Frontier | None,
) -> Operation:
    rule = checked_rule(reject)
    y, weights = truth_of(cross_fit)
    total_weight = len(y) if weights is None else weights.sum()
    first_rows = cross_fit[0][0]

    def points(decided: Decisions, candidate: Candidate) -> Array:
        curve = error_reject_curve(
            y,
            decided.label,
            decided.confidence,
            sample_weight=weights,
            n_threads=first_rows.n_threads,
        )
        rounding = 4 * float(np.finfo(first_rows.scores.dtype).eps)
        return points_of(curve, rounding if candidate.decoding.kind == "loss" else 0.0)

    curves = (
        points(decide_held_out(cross_fit, number, candidate.rejector), candidate)
        for number, candidate in enumerate(candidates)
    )
    simplest = next(curves)
    frontier = Frontier.of(chain([simplest], curves), len(y), total_weight, rule.best)
    if is_guarantee(rule):
        point = rule.certify(simplest, len(y), plan)
        return _at(point, reject, candidates[0], frontier, confidence_level=rule.confidence_level)
    costs = rule.cost_table(classes)
    if costs is None:
        return switch(reject, candidates, frontier, classes)
    number = int(rule.pick(frontier)["candidate"])
    candidate = replace(
        candidates[number], rejector=replace(candidates[number].rejector, costs=costs)
    )
    decided = decide_held_out(cross_fit, number, candidate.rejector)
    shares = (np.ones(len(y)) if weights is None else weights) / total_weight
    point, cost = cheapest(
        points(decided, candidate),
        decided.confidence,
        shares * costs[decided.label, y],
        shares * costs[-1, y],
    )
    return _at(point, reject, candidate, frontier, cost=cost)


def switch(
    reject: Rule | None, candidates: list[Candidate], frontier: Frontier, classes: Array
) -> Operation:
    """Applies a rule that needs no rows."""
    rule = checked_rule(reject)
    if is_guarantee(rule):
        raise ValueError(
            "a guarantee needs rows that nothing was chosen on; call calibrate(X, y, "
            f"reject={rule}) with new rows"
        )
    if rule.cost_table(classes) is not None:
        raise ValueError(
            "costs by class change the labels, so they need rows; call calibrate(X, y, "
            "reject=MinCost(...))"
        )
    point = rule.pick(frontier)
    return _at(
        point, reject, candidates[int(point["candidate"])], frontier, cost=rule.mean_cost(point)
    )


def _at(
    point: Array, rule: Rule | None, candidate: Candidate, frontier: Frontier, **more: Any
) -> Operation:
    threshold, reject, error, risk = (
        float(point[name]) for name in ("threshold", "reject", "error", "risk")
    )
    chosen = replace(candidate, rejector=replace(candidate.rejector, threshold=threshold))
    summary = OperatingPoint(
        threshold, reject, error, risk, frontier.n_rows, dict(candidate.settings), **more
    )
    return Operation(rule, chosen, summary, frontier)
