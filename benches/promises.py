"""The rates that demur promises, against those that new rows get.

    python benches/promises.py [--data FOLDER] [--seeds N] [--jobs N] [--only WORD ...] [--cells]

A cell is a rule, a route, a learner and a kind of data; the cells cover every pair of those. A cell
passes if, within its sampling error, the mean delivered rate is at most 1.1 times the promised one,
and a guarantee breaks no more often than its level allows. Rejecting all delivers a risk of 0.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sklearn
from demur import (
    Decisions,
    ECOCClassifier,
    MaxMiss,
    MaxReject,
    MaxRisk,
    MinCost,
    RejectClassifier,
    Threshold,
)
from joblib import Parallel, delayed
from populations import SIMULATED, Sample, draw
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

LEVEL = 0.9
RULES: dict[str, Callable[[int], Any]] = {
    "MaxReject": lambda k: MaxReject(0.1),
    "MaxReject, guaranteed": lambda k: MaxReject(0.1, LEVEL),
    "MaxRisk": lambda k: MaxRisk(0.08),
    "MaxRisk, guaranteed": lambda k: MaxRisk(0.08, LEVEL),
    "MaxRisk by class": lambda k: MaxRisk(0.06, labels=[1]),
    "MaxRisk by class, guaranteed": lambda k: MaxRisk(0.1, LEVEL, labels=[1]),
    "MaxMiss": lambda k: MaxMiss(0.08, labels=[1]),
    "MaxMiss, guaranteed": lambda k: MaxMiss(0.1, LEVEL, labels=[1]),
    "a list": lambda k: [MaxRisk(0.1), MaxRisk(0.06, labels=[0]), MaxMiss(0.1, labels=[1])],
    "a list, guaranteed": lambda k: [MaxRisk(0.12, LEVEL), MaxRisk(0.08, LEVEL, labels=[0])],
    "MinCost": lambda k: MinCost(4, 1),
    "MinCost by class": lambda k: MinCost((1 - np.eye(k)) * np.c_[[3, 12, 3, 3, 3][:k]], 1),
    "Threshold": lambda k: Threshold(0.7),
}
ROUTES = ("fit", "calibrate", "with_reject", "frozen", "adopted", "precomputed")
LEARNERS: dict[str, Callable[[int], Any]] = {
    "linear": lambda seed: LinearSVC(random_state=seed),
    "SGD": lambda seed: SGDClassifier(random_state=seed),
    "RBF": lambda seed: SVC(C=3),
    "forest": lambda seed: RandomForestClassifier(20, random_state=seed),
    "boosting": lambda seed: HistGradientBoostingClassifier(
        max_iter=15, learning_rate=0.3, max_leaf_nodes=8, max_bins=32
    ),
    "naive Bayes": lambda seed: GaussianNB(),
    "nearest neighbour": lambda seed: KNeighborsClassifier(7),
}
# The reasons for which a call may be refused.
TRUE_REFUSALS = ("a guarantee needs independent rows", "call calibrate(X, y, reject=")


class Cell(NamedTuple):
    rule: str
    route: str
    learner: str
    data: str


class Trial(NamedTuple):
    """For each rule of the cell, what it promised and delivered; and the stated intervals' luck."""

    promised: list[float]
    delivered: list[float]
    rejected: float
    reject_in_interval: bool
    risk_in_interval: bool


@dataclass
class Result:
    cell: Cell
    trials: list[Trial]
    refusal: str | None = None

    @property
    def is_guarantee(self) -> bool:
        return "guaranteed" in self.cell.rule

    def column(self, name: str) -> np.ndarray:
        return np.array([getattr(trial, name) for trial in self.trials], float)

    @property
    def ratio(self) -> float:
        """The mean delivered rate over the promised one, for the cell's worst rule."""
        promised = np.maximum(self.column("promised").mean(axis=0), 1e-12)
        return float((self.column("delivered").mean(axis=0) / promised).max())

    @property
    def broken(self) -> int:
        return int((self.column("delivered") > self.column("promised")).sum(axis=0).max())

    @property
    def passes(self) -> bool:
        if self.refusal is not None:
            return any(reason in self.refusal for reason in TRUE_REFUSALS)
        if self.is_guarantee:
            return bool(stats.binom.sf(self.broken - 1, len(self.trials), 1 - LEVEL) > 0.005)
        excess = self.column("delivered") - 1.1 * self.column("promised")
        return bool((excess.mean(axis=0) <= 2 * stats.sem(excess, axis=0)).all())


def covering_cells(kinds: tuple[str, ...]) -> list[Cell]:
    """Few cells in which every two values of different factors meet, picked greedily."""
    cells = [Cell(*values) for values in product(RULES, ROUTES, LEARNERS, kinds)]
    cells = [cells[place] for place in np.random.default_rng(0).permutation(len(cells))]
    pairs = {cell: set(combinations(enumerate(cell), 2)) for cell in cells}
    uncovered = set().union(*pairs.values())
    chosen = []
    while uncovered:
        # Of equally useful cells, one that will not be refused measures more.
        best = max(cells, key=lambda cell: len(pairs[cell] & uncovered) - _is_refused(cell) / 2)
        chosen.append(best)
        uncovered -= pairs[best]
    return chosen


def _is_refused(cell: Cell) -> bool:
    needs_rows = "guaranteed" in cell.rule or cell.rule == "MinCost by class"
    in_groups = cell.data == "grouped" and "guaranteed" in cell.rule and cell.route != "calibrate"
    return in_groups or (cell.route == "with_reject" and needs_rows)


def build(cell: Cell, rule: Any, train: Sample, other: Sample, seed: int) -> tuple[Any, Callable]:
    """The fitted model, and what turns new features into its input."""
    learner = LEARNERS[cell.learner](seed)

    def fitted(
        kind: type, first: Any, X: np.ndarray, rows: Sample, reject: Any, **more: Any
    ) -> Any:
        if rows.groups is None:
            return kind(first, reject=reject, random_state=seed, **more).fit(X, rows.y)
        with sklearn.config_context(enable_metadata_routing=True):
            model = kind(first, reject=reject, cv=GroupKFold(5), random_state=seed, **more)
            return model.fit(X, rows.y, groups=rows.groups)

    # Both estimators take turns, except that a code over ensembles would take too long.
    by_code = seed // 2 % 2 == 0 and cell.learner not in ("forest", "boosting")
    kind = ECOCClassifier if by_code else RejectClassifier
    if cell.route == "fit":
        return fitted(kind, learner, train.X, train, rule), np.asarray
    if cell.route == "with_reject":
        return fitted(kind, learner, train.X, train, None).with_reject(rule), np.asarray
    if cell.route == "calibrate":
        rows = np.arange(len(other.y))
        if other.groups is not None and "guaranteed" in cell.rule:
            rows = np.unique(other.groups, return_index=True)[1]
        model = fitted(kind, learner, train.X, train, None)
        return model.calibrate(other.X[rows], other.y[rows], reject=rule), np.asarray
    if cell.route == "adopted":
        cv = 5 if other.groups is None else list(GroupKFold(5).split(other.X, None, other.groups))
        theirs = OneVsRestClassifier(learner).fit(train.X, train.y)
        options = {"reject": rule, "cv": cv, "random_state": seed}
        return ECOCClassifier.from_sklearn(theirs, other.X, other.y, **options), np.asarray
    learner.fit(train.X, train.y)
    if cell.route == "frozen":
        return fitted(RejectClassifier, FrozenEstimator(learner), other.X, other, rule), np.asarray
    has_proba = hasattr(learner, "predict_proba")
    score = learner.predict_proba if has_proba else learner.decision_function
    if by_code:
        columns = (
            (lambda X: 2 * score(X)[:, -1 if cell.data == "binary" else 0 :] - 1)
            if has_proba
            else score
        )
        options = {"code": "ovr", "decoder": "learned"}
        return fitted(
            ECOCClassifier, "precomputed", columns(other.X), other, rule, **options
        ), columns
    scores = "proba" if has_proba else "logits"
    return fitted(
        RejectClassifier, "precomputed", score(other.X), other, rule, scores=scores
    ), score


def promised_and_delivered(
    rule: Any, model: Any, decided: Decisions, y: np.ndarray
) -> tuple[float, float]:
    accepted = ~decided.rejected
    wrong = accepted & (decided.label != y)
    point = model.operating_point_
    if isinstance(rule, MaxReject):
        return rule.rate, decided.rejected.mean()
    if isinstance(rule, MaxMiss):
        return rule.rate, wrong[np.isin(y, rule.labels)].mean()
    if isinstance(rule, MaxRisk):
        bound = accepted & (rule.labels is None or np.isin(decided.label, rule.labels))
        return rule.rate, wrong[bound].sum() / max(bound.sum(), 1)
    if isinstance(rule, MinCost):
        errors = np.array(rule.error)[y, decided.label] if rule.by_class else rule.error * wrong
        return point.cost, np.where(accepted, errors, rule.reject).mean()
    return np.nan_to_num(point.risk), wrong.sum() / max(accepted.sum(), 1)


def run(
    cell: Cell, seeds: range, folder: Path | None = None, n_rows: int = 1000, n_new: int = 10_000
) -> Result:
    trials = []
    for seed in seeds:
        train, other, new = draw(cell.data, seed, folder, n_rows, n_new)
        rule = RULES[cell.rule](new.y.max() + 1)
        try:
            with warnings.catch_warnings(action="ignore"):
                model, prepare = build(cell, rule, train, other, seed)
        except ValueError as error:
            return Result(cell, [], str(error))
        decided = model.decide(prepare(new.X))
        rules = rule if isinstance(rule, list) else [rule]
        rates = [promised_and_delivered(one, model, decided, new.y) for one in rules]
        rejected = decided.rejected.mean()
        risk = promised_and_delivered(MaxRisk(1), model, decided, new.y)[1]
        point = model.operating_point_
        trials.append(
            Trial(
                promised=[promised for promised, _ in rates],
                delivered=[delivered for _, delivered in rates],
                rejected=rejected,
                reject_in_interval=point.reject_interval[0] <= rejected <= point.reject_interval[1],
                risk_in_interval=point.risk_interval[0] <= risk <= point.risk_interval[1],
            )
        )
    return Result(cell, trials)


def print_cell(result: Result) -> None:
    verdict = "pass" if result.passes else "FAIL"
    if result.refusal is not None:
        figures = f"refused: {result.refusal[:50]} | | | | |"
    else:
        means = (result.column(name).mean() for name in Trial._fields[2:])
        figures = f"{result.ratio:.2f} | {result.broken} | " + "".join(f"{m:.0%} | " for m in means)
    print(f"| {' | '.join(result.cell)} | {figures} {verdict} |", flush=True)


def print_summary(results: list[Result], factor: str) -> None:
    print(
        f"\n| By {factor} | Cells | Refused | Failed | Estimates: delivered over promised, mean "
        "(worst) | Guarantees broken | Reject rate in its interval | Risk in its interval |\n"
        + "|---" * 8
        + "|"
    )
    for value in sorted({getattr(result.cell, factor) for result in results}):
        own = [result for result in results if getattr(result.cell, factor) == value]
        ran = [result for result in own if result.refusal is None]
        ratios = [result.ratio for result in ran if not result.is_guarantee]
        broken = [result.broken / len(result.trials) for result in ran if result.is_guarantee]
        inside = [[result.column(name).mean() for name in Trial._fields[3:]] for result in ran]
        cells = [value, len(own), len(own) - len(ran), sum(not result.passes for result in own)]
        cells.append(f"{np.mean(ratios):.2f} ({max(ratios):.2f})" if ratios else "")
        cells.append(f"{np.mean(broken):.1%}" if broken else "")
        cells += [f"{share:.0%}" for share in np.mean(inside, axis=0)] if ran else ["", ""]
        print("| " + " | ".join(map(str, cells)) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="adds the real sets of this folder")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", nargs="*", default=[], help="cells with all of these values")
    parser.add_argument("--cells", action="store_true", help="prints each cell as it ends")
    options = parser.parse_args()
    cells = covering_cells((*SIMULATED, "real") if options.data else SIMULATED)
    cells = [cell for cell in cells if set(options.only) <= set(cell)]
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    if options.cells:
        print(
            "| Rule | Route | Learner | Data | Delivered over promised | Trials over | Rejected | "
            "Reject rate in its interval | Risk in its interval | |\n" + "|---" * 10 + "|"
        )
    results = []
    parallel = Parallel(options.jobs, return_as="generator")
    for result in parallel(delayed(run)(cell, seeds, options.data) for cell in cells):
        results.append(result)
        if options.cells:
            print_cell(result)
    for factor in Cell._fields:
        print_summary(results, factor)


if __name__ == "__main__":
    main()
