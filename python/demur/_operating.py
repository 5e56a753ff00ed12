"""From candidates, held-out rows and a rule to the way that a model operates."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from ._frontier import Frontier, cheapest
from ._guarantee import certify
from ._held_out import CrossFit, Outcome
from ._input import Array
from ._results import OperatingPoint
from ._rules import MaxReject, MaxRisk, MinCost, Rule, is_guarantee
from ._state import Candidate


@dataclass(frozen=True, eq=False)
class Operation:
    """The rule, the candidate that it chose with its threshold, and what else it could have."""

    rule: Rule
    chosen: Candidate
    point: OperatingPoint
    frontier: Frontier


def operate(
    rule: Rule,
    candidates: list[Candidate],
    cross_fit: CrossFit,
    classes: Array,
    plan: Frontier | None,
) -> Operation:
    """`plan` is a frontier from other rows, which a guarantee uses to aim its tests."""
    n_rows, total_weight = (
        sum(len(rows) for rows, _ in cross_fit),
        sum(rows.mass.sum() for rows, _ in cross_fit),
    )
    curves = (
        Outcome.of(cross_fit, number, candidate.verdict).points()
        for number, candidate in enumerate(candidates)
    )
    simplest = next(curves)
    frontier = Frontier.of(chain([simplest], curves), n_rows, total_weight, rule)
    if isinstance(rule, MaxReject | MaxRisk) and is_guarantee(rule):
        # Choosing among candidates would be more tests, so a guarantee keeps to the simplest.
        point = certify(rule, simplest, n_rows, plan)
        return _at(point, rule, candidates[0], frontier, confidence_level=rule.confidence_level)
    if not (isinstance(rule, MinCost) and rule.by_class):
        return switch(rule, candidates, frontier)

    number, costs = int(frontier.pick(None)["candidate"]), rule.table(classes)
    candidate = replace(
        candidates[number], verdict=replace(candidates[number].verdict, costs=costs)
    )
    outcome = Outcome.of(cross_fit, number, candidate.verdict)
    shares = (np.ones(n_rows) if outcome.weights is None else outcome.weights) / total_weight
    if_accepted, if_rejected = (
        shares * costs[outcome.decisions.label, outcome.y],
        shares * costs[-1, outcome.y],
    )
    point, cost = cheapest(outcome.points(), outcome.decisions.confidence, if_accepted, if_rejected)
    return _at(point, rule, candidate, frontier, cost=cost)


def switch(rule: Rule, candidates: list[Candidate], frontier: Frontier) -> Operation:
    """Applies a rule that needs no rows."""
    if is_guarantee(rule):
        raise ValueError(
            "a guarantee needs rows that nothing was chosen on; call calibrate(X, y, "
            f"reject={rule}) with new rows"
        )
    if isinstance(rule, MinCost) and rule.by_class:
        raise ValueError(
            "costs by class change the labels, so they need rows; call calibrate(X, y, "
            "reject=MinCost(...))"
        )
    point = frontier.pick(rule)
    cost = (
        float(rule.error * point["error"] + rule.reject * point["reject"])
        if isinstance(rule, MinCost)
        else None
    )
    return _at(point, rule, candidates[int(point["candidate"])], frontier, cost=cost)


def _at(
    point: Array, rule: Rule, candidate: Candidate, frontier: Frontier, **more: Any
) -> Operation:
    threshold, reject, error, risk = (
        float(point[name]) for name in ("threshold", "reject", "error", "risk")
    )
    chosen = replace(candidate, verdict=replace(candidate.verdict, threshold=threshold))
    summary = OperatingPoint(
        threshold, reject, error, risk, frontier.n_rows, dict(candidate.settings), **more
    )
    return Operation(rule, chosen, summary, frontier)
