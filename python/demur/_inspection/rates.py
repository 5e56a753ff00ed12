"""The rates of a report: shares of some rows for each class, with their intervals."""

from dataclasses import dataclass

import numpy as np

from .._reject.shares import Share
from .._validation.arrays import Array
from .tally import wrong_answers


@dataclass(frozen=True, eq=False)
class Rates:
    """For each class, a `part` of the weight `whole`.

    `squares` sums the squared weights within each whole. Without it there are no intervals.
    """

    part: Array
    whole: Array
    squares: Array | None = None
    # The weight that counts as 1 in `squares`, which keeps huge and tiny weights in range.
    unit: float = 1.0

    @property
    def rate(self) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.part / self.whole)

    def intervals(self) -> Array:
        """A row of 95% bounds for each class, from the effective count; NaN for no rows."""
        bounds = np.full((len(self.part), 2), np.nan)
        if self.squares is not None:
            rate = np.minimum(self.rate, 1)
            for place in np.flatnonzero(self.squares):
                n_rows = (self.whole[place] / self.unit) ** 2 / self.squares[place]
                bounds[place] = Share(rate[place], n_rows).interval()
        return bounds

    def pooled(self) -> "Rates":
        """All classes as one."""
        squares = None if self.squares is None else self.squares.sum(keepdims=True)
        return Rates(
            self.part.sum(keepdims=True), self.whole.sum(keepdims=True), squares, self.unit
        )

    def worst_first(self) -> Array:
        """The classes by falling rate, then by falling count. Those with no rows come last."""
        return np.lexsort((-self.whole, -self.part, -self.rate))


@dataclass(frozen=True, eq=False)
class ClassRates:
    """`coverage`, `risk` and `miss` are by true class."""

    coverage: Rates
    risk: Rates
    miss: Rates
    answer_risk: Rates | None

    @classmethod
    def from_matrix(cls, matrix: Array, squares: Array | None) -> "ClassRates":
        """From the two matrices of a `Tally`."""
        unit = 1.0 if squares is None else float(matrix.sum())
        squares = matrix if squares is None else squares
        wrong = wrong_answers(matrix)
        support = matrix.sum(axis=1)
        accepted = matrix[:, :-1]
        accepted_squares = squares[:, :-1]
        return cls(
            Rates(accepted.sum(axis=1), support, squares.sum(axis=1), unit),
            Rates(wrong.sum(axis=1), accepted.sum(axis=1), accepted_squares.sum(axis=1), unit),
            Rates(wrong.sum(axis=1), support, squares.sum(axis=1), unit),
            Rates(wrong.sum(axis=0), accepted.sum(axis=0), accepted_squares.sum(axis=0), unit),
        )

    @classmethod
    def from_shares(cls, support: Array, coverage: Array, risk: Array) -> "ClassRates":
        """From a stored report without a matrix, which has neither predictions nor weights."""
        accepted = support * np.nan_to_num(coverage)
        wrong = accepted * np.nan_to_num(risk)
        return cls(Rates(accepted, support), Rates(wrong, accepted), Rates(wrong, support), None)
