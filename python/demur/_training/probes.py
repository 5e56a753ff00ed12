"""Training rows that both a cross-validation model and the final model score.

The final model is trained on more rows, so its confidences are not those of the models that scored
the held-out rows: usually higher, and for stochastic solvers anything. No row is new to it. But on
rows that both were trained on the two can be compared fairly, and without labels.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from .._decoding.held_out import HeldOut
from .._validation.arrays import Array
from .problem import Problem
from .scorer import Scorer
from .splits import Split

# More rows than this add only time.
_MOST_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Probes:
    """The same rows, scored by the model of the split in `by_folds.splits` and by the final one.

    `growth` is the share of the final model's rows that the others lacked.
    """

    by_folds: HeldOut
    by_final: HeldOut
    growth: float


# Trains for some splits, and returns the final scorer and the scores of each split's test rows.
Train: TypeAlias = Callable[[list[Split]], tuple[Scorer, HeldOut]]


def train_with_probes(problem: Problem, train: Train) -> tuple[Scorer, HeldOut, Probes | None]:
    splits = problem.splits
    if problem.final_rows is None:
        return *train(splits), None
    probes = _deal_probes(splits, problem.rows, len(problem.data.y))
    scorer, scored = train(
        [(fitted, np.r_[test, own]) for (fitted, test), own in zip(splits, probes, strict=True)]
    )
    sizes = [
        size
        for (_, test), own in zip(splits, probes, strict=True)
        for size in (len(test), len(own))
    ]
    is_probe = np.repeat(np.arange(len(sizes)) % 2 == 1, sizes)
    if not is_probe.any():
        return scorer, scored, None
    by_folds = scored[is_probe]
    X = problem.data.to_score(by_folds.rows)
    scores = scorer.engine.tabulate(X, n_threads=problem.data.n_threads)
    growth = 1 - float(np.mean([len(fitted) for fitted, _ in splits])) / len(problem.rows)
    return scorer, scored[~is_probe], Probes(by_folds, replace(by_folds, scores=scores), growth)


def _deal_probes(splits: list[Split], rows: Array, n_rows: int) -> list[Array]:
    """For each split, some of its training rows. No row goes to two splits."""
    chosen = np.zeros(n_rows, bool)
    chosen[np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]] = True
    probes = []
    for number, (fitted, _) in enumerate(splits):
        # The rows that the next split holds out are like any others, and are no other split's.
        following = splits[(number + 1) % len(splits)][1] if len(splits) > 1 else fitted
        probes.append(np.intersect1d(following[chosen[following]], fitted[chosen[fitted]]))
    return probes
