"""How held-out rows were decided: all that a rule needs to set a threshold."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._stored import Versioned, private_record
from .._validation.arrays import Array
from .shares import Share
from .sorting import Groups, sort_with_order

# A model stores up to this many rows one by one, and past that about `_STORED_CELLS` cells.
_WHOLE_ROWS = 1 << 15
_STORED_CELLS = 60_000
_FEWEST_LEVELS = 512
_MOST_LEVELS = 8192


@dataclass(frozen=True, eq=False)
class Truth:
    """The class numbers of some rows, if they are known, and how much each row counts.

    Copies of one row are one observation. `unit_weights` holds, for each row, the weight of the
    observation that it is part of. In intervals each observation counts `rows_per_unit` times,
    since users' weights add rows. Rows of one of `groups` may err together.
    """

    y: Array | None
    weights: Array | None = None
    unit_weights: Array | None = None
    rows_per_unit: float = 1.0
    groups: Array | None = None

    @classmethod
    def weighted(
        cls,
        y: Array | None,
        weights: Array | None,
        copies: Array | None = None,
        unit_weights: Array | None = None,
    ) -> "Truth":
        """From the user's weights. Each row is one of `copies` rows of its observation."""
        if weights is None:
            return cls(
                y, None, None if copies is None or copies.max() == 1 else copies.astype(float)
            )
        shares = weights / weights.max()
        unit_shares = shares if unit_weights is None else unit_weights / weights.max()
        effective = shares.sum() ** 2 / (shares @ unit_shares)
        # Weights add rows, but weights that were scaled down take none away.
        n_rows = min(max(float(weights.sum()), float(np.count_nonzero(weights))), 1e12)
        n_rows /= 1 if copies is None else np.average(copies, weights=shares)
        return cls(y, shares, unit_shares, float(n_rows / effective))

    def __getitem__(self, rows: Array) -> "Truth":
        arrays: dict[str, Any] = {
            name: a[rows] for name, a in vars(self).items() if isinstance(a, np.ndarray)
        }
        return replace(self, **arrays)


@dataclass(frozen=True, eq=False)
class Sweep:
    """For each threshold, how many independent rows count against a target, and out of how many."""

    lowest: Array
    thresholds: Array
    count: Array
    n_rows: Array


@private_record
@dataclass(frozen=True, eq=False)
class Outcomes(Versioned):
    """Rows, grouped into cells by confidence level, predicted class (`answer`) and true class.

    `lowest` is the lowest confidence in each level, and `thresholds` lie between the levels, from
    -inf to inf. Level -1 holds rows that are always rejected. `squares` sums each row's weight
    times its observation's, which gives the effective sample size of any cells: weight^2 / squares.
    `detail` is "classes", "errors" if only right and wrong are known, or "none" without labels.
    `unusual` is the weight of the rows that are marked unfamiliar if they are rejected.
    """

    lowest: Array
    thresholds: Array
    level: Array
    answer: Array
    truth: Array
    weight: Array
    squares: Array
    n_rows: int
    rows_per_unit: float
    detail: str
    unusual: Array | None = None

    @classmethod
    def of(
        cls,
        answer: Array,
        confidence: Array,
        truth: Truth,
        refused: Array | None = None,
        rounding: float = 0.0,
        unusual: Array | None = None,
    ) -> "Outcomes":
        """Confidences that differ by the relative `rounding` or less share a level."""
        lowest, thresholds, level = _levels(confidence, rounding)
        if refused is not None:
            level[refused] = -1

        y = answer if truth.y is None else truth.y
        weight = np.ones(len(y)) if truth.weights is None else truth.weights
        squares = weight if truth.unit_weights is None else weight * truth.unit_weights
        if truth.groups is not None:
            squares = squares * _design_effect(answer != y, weight, squares, truth.groups)
        number = np.min_scalar_type(max(answer.max(), y.max()))
        return cls(
            lowest,
            thresholds,
            level,
            answer.astype(number),
            y.astype(number),
            weight,
            squares,
            len(y),
            truth.rows_per_unit,
            "none" if truth.y is None else "classes",
            None if unusual is None else weight * unusual,
        )

    @cached_property
    def wrong(self) -> Array:
        return np.asarray(self.answer != self.truth)

    @cached_property
    def everything(self) -> Array:
        return np.ones(len(self.level), bool)

    @cached_property
    def _is_unweighted(self) -> bool:
        """Whether each cell is one independent row, so that counting can replace summing."""
        return self.squares is self.weight and bool((self.weight == 1).all())

    def accepted(self, thresholds: Array) -> Array:
        """The cells that are accepted, given a threshold for each predicted class."""
        first_level = self.lowest.searchsorted(thresholds)
        if (first_level == first_level[0]).all():
            return np.asarray(self.level >= int(first_level[0]))
        return np.asarray(self.level >= first_level[self.answer])

    def weight_of(self, cells: Array) -> float:
        return self._sum(self.weight, cells)

    def _sum(self, values: Array, cells: Array) -> float:
        """The sum of `weight` or `squares` over some cells."""
        if self._is_unweighted:
            return float(np.count_nonzero(cells))
        # `sum(where=cells)` takes several times as long.
        return float((values * cells).sum())

    def share(self, part: Array, whole: Array) -> Share:
        """The share of the cells `whole` that are also in `part`."""
        weight = self.weight_of(whole)
        if not weight:
            return Share(math.nan, 0.0)
        n_rows = weight * (weight / self._sum(self.squares, whole)) * self.rows_per_unit
        return Share(self.weight_of(part & whole) / weight, float(n_rows))

    def sum_accepted(self, values: Array, cells: Array) -> Array:
        """For each threshold, the sum of `values` over those of `cells` that it accepts."""
        chosen = slice(None) if cells.all() else np.flatnonzero(cells)
        summed = None if values is self.weight and self._is_unweighted else values[chosen]
        by_level = np.bincount(self.level[chosen], summed, len(self.thresholds))
        from_the_top = by_level[::-1]
        from_the_top.cumsum(out=from_the_top)
        return by_level.astype(float, copy=False)

    def sweep_of_accepted(self, part: Array, cells: Array) -> Sweep:
        """The share of `part` among those of `cells` that each threshold accepts."""
        weight = self.sum_accepted(self.weight, cells)
        count = self.sum_accepted(self.weight, part & cells)
        if self.squares is self.weight:
            return Sweep(self.lowest, self.thresholds, count, weight)
        squares = self.sum_accepted(self.squares, cells)
        worth = weight / np.where(squares > 0, squares, 1)
        return Sweep(self.lowest, self.thresholds, count * worth, weight * worth)

    def sweep_of(self, weight: Array, whole: Array) -> Sweep:
        """A `weight` for each threshold, as a share of the cells `whole`."""
        total = self.weight_of(whole)
        worth = total / self._sum(self.squares, whole) if total else 0.0
        n_rows = np.broadcast_to(total * worth, len(weight))
        return Sweep(self.lowest, self.thresholds, weight * worth, n_rows)

    def curve(self) -> tuple[Array, Array]:
        """The shares of all rows that each threshold rejects, and that it accepts wrongly."""
        cells = self.level >= 0
        total = self.weight.sum()
        reject = (total - self.sum_accepted(self.weight, cells)) / total
        return reject, self.sum_accepted(self.weight, cells & self.wrong) / total

    def thinned(self, keep: Array) -> "Outcomes":
        """Fewer levels, so that a stored model does not grow with its rows.

        The rates at the thresholds that remain are exact, and those of `keep` do remain.
        """
        if len(self.level) <= _WHOLE_ROWS:
            return self
        n_pairs = len(Groups(self._pairs[0]).keys)
        n_levels = int(np.clip(_STORED_CELLS // n_pairs, _FEWEST_LEVELS, _MOST_LEVELS))
        # Small budgets are the common ones, so the levels are finest where few rows are rejected.
        spaced = (np.linspace(0, 1, n_levels, endpoint=False) ** 2 * len(self.lowest)).astype(int)
        starts = np.union1d(spaced, np.searchsorted(self.lowest, keep))
        return self.merged(starts[starts < len(self.lowest)])

    @property
    def _pairs(self) -> tuple[Array, int]:
        """Each cell's predicted and true class as the two digits of one number, and their base."""
        base = int(max(self.answer.max(), self.truth.max())) + 1
        number = np.min_scalar_type(-(base**2))
        return self.answer.astype(number) * base + self.truth.astype(number), base

    def merged(self, starts: Array) -> "Outcomes":
        """With one level from each of the levels `starts` up to the next."""
        level_type = np.min_scalar_type(-len(starts) - 1)
        # Keys count the levels from 1, and the last entry gives level -1 the key 0.
        numbers = np.append(np.arange(1, len(starts) + 1), 0).astype(level_type)
        sizes = np.append(np.diff(starts, append=len(self.lowest)), 1)
        pair, base = self._pairs
        keys = numbers.repeat(sizes).take(self.level).astype(np.int64)
        keys *= base**2
        keys += pair
        cells = Groups(keys)
        level, pair = np.divmod(cells.keys, base**2)
        answer, truth = np.divmod(pair, base)
        weight = cells.counts.astype(float) if self._is_unweighted else cells.sum(self.weight)
        return replace(
            self,
            lowest=self.lowest[starts],
            thresholds=np.append(self.thresholds[starts], np.inf),
            level=(level - 1).astype(level_type),
            answer=answer.astype(self.answer.dtype),
            truth=truth.astype(self.truth.dtype),
            weight=weight,
            squares=weight if self.squares is self.weight else cells.sum(self.squares),
            unusual=None if self.unusual is None else cells.sum(self.unusual),
        )


def _levels(confidence: Array, rounding: float) -> tuple[Array, Array, Array]:
    """The `lowest`, `thresholds` and `level` of `Outcomes`."""
    rising, order = sort_with_order(confidence.astype(float, copy=False))
    is_first = np.append(True, rising[1:] > rising[:-1])
    if rounding:
        # Halves cannot overflow.
        half = rising / 2
        is_first[1:] &= np.diff(half) > rounding * np.maximum(np.abs(half[:-1]), 0.5)
    lowest = rising.compress(is_first)
    highest = rising[:-1].compress(is_first[1:]) if rounding else lowest[:-1]

    thresholds = np.empty(len(lowest) + 1)
    thresholds[[0, -1]] = -np.inf, np.inf
    middle = np.multiply(highest, 0.5, out=thresholds[1:-1])
    middle += lowest[1:] * 0.5
    # Between neighbouring floats there is no other.
    np.copyto(middle, lowest[1:], where=~(middle > highest))

    is_first[0] = False
    level = np.empty(len(order), np.int32)
    level[order] = is_first.cumsum(dtype=np.int32)
    return lowest, thresholds, level


def _design_effect(wrong: Array, weight: Array, squares: Array, groups: Array) -> float:
    """How many times the variance of the error rate exceeds that of independent rows."""
    rate = np.average(wrong, weights=weight)
    by_group = np.bincount(groups, weight * (wrong - rate))
    n_groups = len(np.unique(groups))
    if n_groups < 2 or rate in (0, 1):
        return 1.0
    variance = by_group @ by_group * n_groups / (n_groups - 1)
    return max(float(variance / (rate * (1 - rate) * squares.sum())), 1.0)
