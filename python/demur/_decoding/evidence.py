"""A term of the learned decoder, while it is being fitted."""

from .._runtime.stages import Term
from .._validation.arrays import Array

# The ridge on every weight, which keeps a separable fit finite.
_RIDGE = 0.01


class Evidence:
    """A term that is the same for every fold. One that learns from rows overrides `fit`."""

    def __init__(self, term: Term) -> None:
        self.term = term

    def fit(self, rows: Array) -> Term:
        """The term as fitted on the held-out rows that the mask `rows` selects."""
        return self.term

    def ridge(self, n_rows: float) -> float:
        """The penalty on the square of this term's weight."""
        return _RIDGE
