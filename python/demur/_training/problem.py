"""What one call of `fit` has to learn from."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._reject.rule_list import RuleList
from .._reject.shares import rows_needed
from .._validation.arrays import Array, Rows
from .._validation.cells import as_cells
from .._validation.classes import Classes
from .._validation.features import Features
from .._validation.parameters import Seed
from .data import TrainingData
from .repeats import Repeats
from .splits import (
    CrossValidation,
    Split,
    assumes_independent_rows,
    is_one_split,
    make_splits,
    reserve,
)


@dataclass(frozen=True, eq=False)
class Problem:
    """One call of `fit`: the data, the rows that may be trained on, and how to split them.

    `examples` are the rows of no known class, and `cells` is X as plain numbers.
    `member_params` are the parameters for the `fit` of each classifier of a pool.
    """

    data: TrainingData
    cells: Rows
    rows: Array
    examples: Array
    repeats: Repeats
    member_params: list[dict[str, Any]]
    classes: Classes
    class_weight: Array | None
    features: Features
    column_labels: tuple[tuple[Hashable, ...], ...]
    cv: CrossValidation
    split_params: dict[str, Any]
    random_state: Seed
    generator: np.random.Generator

    @cached_property
    def splits(self) -> list[Split]:
        data = self.data
        return make_splits(
            self.cv,
            data.X,
            data.y,
            self.rows,
            self.repeats.units,
            self.generator,
            self.split_params,
        )

    def for_member(self, X: Rows, fit_params: dict[str, Any]) -> "Problem":
        """The same rows and splits, for one classifier of a pool."""
        data = replace(self.data, X=X, fit_params=fit_params)
        member = replace(self, data=data, examples=self.examples[:0])
        vars(member)["splits"] = self.splits
        return member

    @property
    def cells_to_score(self) -> Rows:
        return self.cells if self.data.as_new is None else as_cells(self.data.as_new)

    @property
    def final_rows(self) -> Array | None:
        """The rows of the final training. After one validation split there is none."""
        return None if is_one_split(self.cv) else self.rows

    @property
    def trained_rows(self) -> Array:
        """The rows that the final learners see."""
        return self.splits[0][0] if is_one_split(self.cv) else self.rows


def set_aside(problem: Problem, share: float, rules: RuleList) -> tuple[Problem, Array | None]:
    """The problem without the rows that will certify a guarantee, and those rows.

    A `share` of 1 means that nothing is learned, so other rows are needed only to choose which
    thresholds to test. If there are too few rows to spare any, none are set aside.
    """
    has_groups = any(value is not None for value in problem.split_params.values())
    if has_groups or not assumes_independent_rows(problem.cv):
        raise ValueError(
            "a guarantee needs independent rows, but groups or a custom cv suggest that these are "
            "not. Fit without confidence_level, then calibrate on one row from each new group; "
            "or, if the rows are independent, pass cv as a number"
        )
    needed = max(
        rows_needed(getattr(rule, "rate", 1), rule.confidence_level) for rule in rules.guarantees
    )
    everything = np.union1d(problem.rows, problem.examples)
    if share == 1 and 0.9 * len(everything) < 1.1 * needed:
        return problem, None
    reserved = reserve(min(share, 0.9), everything, problem.repeats.units, problem.generator)[1]
    rows = np.setdiff1d(problem.rows, reserved)
    if not len(rows):
        raise ValueError("a guarantee leaves no rows of a known class to fit on; give more rows")
    return replace(problem, rows=rows, examples=np.setdiff1d(problem.examples, reserved)), reserved
