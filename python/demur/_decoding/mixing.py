"""The weights of greatest likelihood for a sum of terms in a softmax."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from .._validation.arrays import Array

# The ridge on every weight, which keeps a separable fit finite.
RIDGE = 0.01


class Mix(NamedTuple):
    weights: Array
    loss: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each term, choice and row, how far the choice is ahead of the row's right one.

    A choice's logit is the weighted sum of those, plus its entry in `offsets`. Each row has a
    `mass`, and each term a `ridge`, the penalty on the square of its weight.
    """

    terms: Array
    mass: Array
    ridge: Array
    offsets: Array | float = 0.0

    def of_terms(self, kept: Array | list[int]) -> "Evidence":
        return replace(self, terms=self.terms[kept], ridge=self.ridge[kept])

    def of_rows(self, mask: Array) -> "Evidence":
        return replace(self, mass=self.mass * mask)

    def _evaluate(self, mix: Array) -> tuple[float, Array]:
        odds = np.tensordot(mix, self.terms, 1)
        odds += self.offsets
        top = odds.max(axis=0)
        odds -= top
        # The floor spares `exp` and the products their slow subnormal numbers.
        np.exp(odds.clip(min=-100, out=odds), out=odds)
        total = odds.sum(axis=0)
        odds /= total
        return float(self.mass @ (top + np.log(total)) + self.ridge @ mix**2 / 2), odds

    def fit(self, start: Array | None = None) -> Mix:
        """Weights of greatest penalised likelihood, none negative, by Newton's method."""
        mix = np.zeros(len(self.terms)) if start is None else start
        flat = self.terms.reshape(len(mix), -1)
        loss, probabilities = self._evaluate(mix)
        for _ in range(100):
            expected = self.terms * probabilities
            means = expected.sum(axis=1)
            gradient = means @ self.mass + self.ridge * mix
            expected *= self.mass
            hessian = expected.reshape(flat.shape) @ flat.T - (means * self.mass) @ means.T
            root = np.linalg.cholesky(hessian + np.diag(self.ridge + 1e-9 * np.abs(hessian).max()))
            step = _solve_nonnegative(root.T, root.T @ mix - np.linalg.solve(root, gradient)) - mix
            # Newton's steps shrink so fast that after this one next to nothing is left to gain.
            if -gradient @ step <= 1e-3 * min(loss, 1):
                return Mix(np.maximum(mix + step, 0), loss)
            for _ in range(30):
                trial, probabilities = self._evaluate(mix + step)
                if trial <= loss:
                    break
                step /= 2
            mix = np.maximum(mix + step, 0)
            loss = trial
        return Mix(mix, loss)


def _solve_nonnegative(matrix: Array, target: Array) -> Array:
    """The least-squares solution with no negative entry."""
    # The solver's tolerance is absolute, so the problem is brought to unit scale.
    lengths = np.linalg.norm(matrix, axis=0)
    size = np.linalg.norm(target) or 1.0
    # Not `nnls`, which in SciPy 1.12 can cycle until it raises.
    result = lsq_linear(
        matrix / lengths, target / size, (0, np.inf), method="bvls", tol=1e-14, max_iter=100
    )
    return np.asarray(result.x * size / lengths)
