"""Choosing a decoder setting and its thresholds, from held-out rows and the rules."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._decoding.base import Candidate
from .._decoding.recalibration import fit_recalibration
from .._reject.operating_point import OperatingPoint
from .._reject.outcomes import Outcomes
from .._reject.rule import Calibration
from .._reject.rule_list import Reject, RuleList, Solution
from .._stored import Versioned, private_record
from .._validation.arrays import Array
from .._validation.classes import Classes
from .judging import Judge

# Another decoder setting must have this many standard errors fewer errors than the simplest.
_EVIDENCE = 2.0
# The most probable classes are predicted instead of those of lowest expected cost if they cost less
# than this fraction of those.
_CLEARLY_CHEAPER = 0.98


@private_record
@dataclass(frozen=True, eq=False)
class Option(Versioned):
    """A decoder setting, its index among the decoder's, and how it decided the held-out rows."""

    number: int
    candidate: Candidate
    outcomes: Outcomes


@private_record
@dataclass(frozen=True, eq=False)
class Operation(Versioned):
    """The user's rules, the option that they chose with its thresholds, and the other options.

    `options` starts with the simplest decoder setting, followed by those that are clearly better at
    some reject rate.
    """

    reject: Reject
    chosen: Option
    point: OperatingPoint
    options: list[Option]


def judge_options(candidates: list[Candidate], judge: Judge) -> list[Option]:
    numbered = dict(enumerate(candidates))
    judged = map(Option, numbered, candidates, judge.outcomes(numbered))
    simplest = next(judged)
    better = (
        option
        for option in judged
        if _is_clearly_better(*option.outcomes.curve(), simplest.outcomes).any()
    )
    return [simplest, *better]


def rejudge(option: Option, options: list[Option], judge: Judge) -> Option:
    """An earlier option on the rows that `options` were judged on."""
    if option.candidate.rejector.costs is None:
        for other in options:
            if other.number == option.number:
                return other
    (outcomes,) = judge.outcomes({option.number: option.candidate})
    return replace(option, outcomes=outcomes)


def operate(
    reject: Reject,
    classes: Classes,
    options: list[Option],
    current: Option,
    judge: Judge | None = None,
    plan: Outcomes | None = None,
) -> Operation:
    """Applies rules. `current` has the scale of confidence that a `Threshold` refers to.

    Per-class costs need the rows themselves, from `judge`. `plan` holds the simplest decoder
    setting's outcomes on other rows, from which a guarantee chooses which thresholds to test.
    """
    rules = RuleList(reject)
    rules.check_detail(options[0].outcomes.detail)
    costs = rules.cost_table(classes)

    def solve(option: Option) -> Solution:
        same_scale = option.number == 0 and option.candidate.rejector.costs is None
        # However loose a rule is, it does not mean to accept rows that are far from all others.
        rejects_far = rules.tuned and option.candidate.familiarity is not None
        least = option.candidate.rejector.least_threshold if rejects_far else -np.inf
        thresholds = np.full(len(classes), least)
        return rules.solve(
            Calibration(option.outcomes, classes, thresholds, plan if same_scale else None)
        )

    # Choosing among decoder settings would be multiple testing, so a guarantee uses the simplest.
    choices = [current] if rules.keeps_scale else options[:1] if rules.guarantees else options
    option, solution = _choose(choices, solve, rules)
    if costs is not None:
        assert judge is not None
        by_cost = _with_costs(option, costs, judge)
        other = solve(by_cost)
        plain_cost = rules.objective(solution.calibration)
        if rules.guarantees or plain_cost >= _CLEARLY_CHEAPER * rules.objective(other.calibration):
            option = by_cost
            solution = other
    solution.report()

    thresholds = solution.calibration.thresholds
    point = rules.describe(solution.calibration, option.candidate.settings)
    stored = [replace(one, outcomes=one.outcomes.thinned(thresholds)) for one in options]
    outcomes = (
        stored[options.index(option)].outcomes
        if option in options
        else option.outcomes.thinned(thresholds)
    )
    rejector = replace(
        option.candidate.rejector,
        thresholds=thresholds if point.class_thresholds else thresholds[:1],
    )
    chosen = Option(option.number, replace(option.candidate, rejector=rejector), outcomes)
    return Operation(copy.copy(reject), chosen, point, stored)


def _choose(
    options: list[Option], solve: Callable[[Option], Solution], rules: RuleList
) -> tuple[Option, Solution]:
    """The first option, unless another is clearly better where the rules put its thresholds."""
    simplest, *others = options
    eligible = [(simplest, solve(simplest))]
    for option in others:
        solution = solve(option)
        reject = solution.calibration.rejected_share.rate
        error = solution.calibration.error_share.rate
        if solution.clash is None and _is_clearly_better(reject, error, simplest.outcomes):
            eligible.append((option, solution))
    return min(
        eligible, key=lambda pair: (pair[1].clash is not None, rules.objective(pair[1].calibration))
    )


def _is_clearly_better(reject: Array | float, error: Array | float, rival: Outcomes) -> Array:
    rival_reject, rival_error = rival.curve()
    theirs = rival_error[np.maximum(np.searchsorted(rival_reject, reject, "right") - 1, 0)]
    n_rows = rival.share(rival.everything, rival.everything).n_rows / rival.rows_per_unit
    return np.asarray(theirs - error > _EVIDENCE * np.sqrt((theirs + error) / n_rows))


def _with_costs(option: Option, costs: Array, judge: Judge) -> Option:
    """The same decoding, predicting the class with the lowest expected cost."""
    plain = option.candidate
    n_classes = costs.shape[1]
    recalibration = fit_recalibration(
        judge.cross_fit, option.number, plain, judge.n_rows, n_classes
    )
    rejector = replace(
        plain.rejector, costs=np.ascontiguousarray(costs), recalibration=recalibration
    )
    return rejudge(replace(option, candidate=replace(plain, rejector=rejector)), [], judge)
