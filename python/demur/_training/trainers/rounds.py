"""What the trainers that solve all binary learners in the core share."""

import copy
from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone
from sklearn.base import BaseEstimator
from sklearn.utils import gen_batches
from tqdm.auto import tqdm

from ..._validation.arrays import Array, is_sparse
from ..data import TrainingData
from ..splits import Split

# Each round holds a weight for every row, so very many splits are left to the general trainer.
_MOST_WEIGHTS = 1 << 27
# Past this size of a feature, a weight or a cost, the solvers' sums could overflow.
_LARGEST = 1e15


class Rounds(NamedTuple):
    """The core's `Rounds`. The first gives the final learners, and the last are the splits'."""

    labels: Array
    code: Array
    weights: Array
    side_costs: Array

    def of_columns(self, columns: slice | Array) -> "Rounds":
        code = np.ascontiguousarray(self.code[:, columns])
        return self._replace(code=code, side_costs=self.side_costs[columns])

    def batches(self, size: int, verbose: int) -> Iterator[tuple[slice, "Rounds"]]:
        """At most `size` code columns at a time."""
        n_columns, n_rounds, _ = self.side_costs.shape
        size = min(size, max(n_columns // 8, 8)) if verbose else size
        with training_progress(n_columns * n_rounds, verbose) as progress:
            for columns in gen_batches(n_columns, max(size, 1)):
                yield columns, self.of_columns(columns)
                progress.update(n_rounds * (columns.stop - columns.start))


def training_progress(n_fits: int, verbose: int) -> tqdm:
    return tqdm(total=n_fits, desc="Training binary learners", unit="fit", disable=not verbose)


def pose_rounds(
    learner: BaseEstimator,
    cost: float,
    code: Array,
    data: TrainingData,
    splits: list[Split],
    final_rows: Array | None,
) -> tuple[Rounds, Array]:
    """The rounds, and each learner's constant score in each; NaN where it has both labels."""
    trained = [train for train, _ in splits]
    trained = trained if final_rows is None else [final_rows, *trained]
    weights = np.array([np.bincount(rows, minlength=len(data.y)) for rows in trained], float)
    weights *= data.fit_params.get("sample_weight", 1.0)
    class_mass = np.array([np.bincount(data.y, own, len(code)) for own in weights])
    side_mass = np.stack([(class_mass @ (code == side)).T for side in (-1, 1)], axis=2)
    is_filled = side_mass > 0
    has_two_sides = is_filled.all(axis=2)

    side_costs = float(cost) * np.stack([has_two_sides] * 2, axis=2)
    if learner.class_weight == "balanced":
        side_costs *= side_mass.mean(axis=2, keepdims=True) / np.where(is_filled, side_mass, 1)
    elif learner.class_weight is not None:
        side_costs *= [learner.class_weight.get(side, 1.0) for side in (0, 1)]
    constants = np.where(has_two_sides, np.nan, is_filled @ [-1.0, 1.0])
    labels = np.ascontiguousarray(data.y, np.int64)
    return Rounds(labels, code, weights, np.ascontiguousarray(side_costs)), constants


def is_plain_problem(
    learner: BaseEstimator, cost: object, data: TrainingData, splits: list[Split]
) -> bool:
    """Whether `pose_rounds` says all that the learner's own `fit` would be told."""
    if data.fit_params.keys() - {"sample_weight"} or len(splits) * len(data.y) > _MOST_WEIGHTS:
        return False
    if learner.get_params().get("verbose") or hasattr(learner, "_skl_callbacks"):
        return False
    weights = data.fit_params.get("sample_weight", np.ones(len(data.y)))
    if not isinstance(weights, np.ndarray) or weights.shape != data.y.shape:
        return False
    class_weight = learner.class_weight
    # Versions of scikit-learn differ on whether "balanced" counts rows or their weights.
    if class_weight == "balanced" and data.fit_params:
        return False
    factors = [cost, *(class_weight.values() if isinstance(class_weight, dict) else ())]
    if not all(isinstance(factor, Real) and 0 < float(factor) < _LARGEST for factor in factors):
        return False
    values = data.X.data if is_sparse(data.X) else data.X
    largest = max(values.max(initial=0), -values.min(initial=0), weights.max())
    return bool(weights.min() >= 0 and largest < _LARGEST)


def fitted_template(learner: BaseEstimator, X: Any) -> BaseEstimator:
    """The learner, fitted on two rows like those of X. Its own `fit` thus checks its parameters."""
    rows = np.array([[-1.0], [1.0]], X.dtype)
    return clone(learner).fit(type(X)(rows) if is_sparse(X) else rows, np.arange(2))


def with_solution(template: BaseEstimator, **attributes: Any) -> BaseEstimator:
    """A copy of a fitted learner, with other fitted attributes."""
    learner = copy.copy(template)
    vars(learner).update(attributes)
    return learner
