"""The weights of greatest likelihood for a sum of terms in a softmax."""

import numpy as np
from scipy.optimize import lsq_linear

from .._validation.arrays import Array


def fit_mix(terms: Array, weights: Array, ridge: Array, mix: Array) -> Array:
    """Weights of greatest penalised likelihood, none negative, by Newton's method from `mix`.

    `terms` are relative to each row's own class.
    """
    flat = terms.reshape(len(terms), -1)

    def evaluate(mix: Array) -> tuple[float, Array]:
        odds = (mix @ flat).reshape(terms.shape[1:])
        top = odds.max(axis=1, keepdims=True)
        np.exp(odds - top, out=odds)
        total = odds.sum(axis=1, keepdims=True)
        return float(weights @ (top + np.log(total))[:, 0] + ridge @ mix**2 / 2), odds / total

    loss, probabilities = evaluate(mix)
    for _ in range(100):
        means = np.einsum("tik,ik->ti", terms, probabilities)
        gradient = means @ weights + ridge * mix
        second_moments = (flat * (probabilities * weights[:, None]).ravel()) @ flat.T
        hessian = second_moments - (means * weights) @ means.T
        root = np.linalg.cholesky(hessian + np.diag(ridge + 1e-9 * np.abs(hessian).max()))
        step = _solve_nonnegative(root.T, root.T @ mix - np.linalg.solve(root, gradient)) - mix
        if -gradient @ step <= 1e-10 * weights.sum():
            return np.maximum(mix + step, 0)
        for _ in range(30):
            trial, probabilities = evaluate(mix + step)
            if trial <= loss:
                break
            step /= 2
        mix = np.maximum(mix + step, 0)
        loss = trial
    return mix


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
