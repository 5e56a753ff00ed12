"""Solving linear learners: together by matrix products if they share their rows, else singly.

Learners that train on the same rows take a step together with two products, which BLAS does far
faster than as many passes over the rows. The method is nonlinear conjugate gradients (Polak and
Ribiere) in float32. It is preconditioned by the Hessian that a learner would have if all its rows
had their mean curvature, which on the principal axes is diagonal. The core's Newton method solves
all other learners, and finishes any that have not converged.
"""

import numpy as np

from ... import _core
from ..._validation.arrays import Array, is_sparse
from .design import Design
from .rounds import Rounds

# With fewer features, Newton's method is quicker; with more, the principal axes take too long.
_FEWEST_FEATURES = 73
_MOST_FEATURES = 4200
_FEWEST_COLUMNS = 4
_MOST_STEPS = 150
# What float32 can reach.
_LEAST_TOLERANCE = 1e-11
# A fold only scores its held-out rows, for which ten times the error is still about a hundredth.
_FOLD_SLACK = 100
_LARGEST_SQUARE = 1e12
# The core reads a learner's scores as whole vectors of this many numbers.
_ROW_MULTIPLE = 16


def solve(design: Design, rounds: Rounds, n_threads: int | None) -> tuple[Array, Array, bool]:
    """The coefficients and the steps of each learner and round, and whether all converged."""
    shape = rounds.side_costs.shape[:2]
    coefficients = np.zeros((*shape, design.width))
    steps = np.zeros(shape, int)
    is_started = _share_their_rows(design, rounds)
    is_solved = is_started.copy()
    if is_started.any():
        found = _solve_together(design, rounds.of_columns(is_started), n_threads)
        coefficients[is_started], steps[is_started], is_solved[is_started] = found
    converged = True
    for columns, resumes in ((~is_started, False), (is_started & ~is_solved, True)):
        if columns.any():
            own = coefficients if columns.all() else coefficients[columns]
            taken, ended = _core.fit_linear(
                design.core_rows, design, rounds.of_columns(columns), own, resumes, n_threads
            )
            coefficients[columns] = own
            steps[columns] += np.reshape(taken, own.shape[:2])
            converged &= all(ended)
    return coefficients, steps, converged


def _share_their_rows(design: Design, rounds: Rounds) -> Array:
    """The code columns that are worth solving together: those that train on most rows."""
    class_rows = np.bincount(rounds.labels, minlength=len(rounds.code))
    is_full = 2 * (class_rows @ (rounds.code != 0)) > len(rounds.labels)
    is_worthwhile = (
        not is_sparse(design.rows)
        and _FEWEST_FEATURES <= design.width <= min(_MOST_FEATURES, len(rounds.labels))
        and is_full.sum() >= _FEWEST_COLUMNS
        and design.principal[1].max() * max(rounds.side_costs.max(), 1) < _LARGEST_SQUARE
    )
    return np.asarray(is_full & is_worthwhile)


def _solve_together(
    design: Design, rounds: Rounds, n_threads: int | None
) -> tuple[Array, Array, Array]:
    """The coefficients and steps of each learner and round, and which learners converged."""
    axes, _, rotated = design.principal
    start = np.zeros((rounds.code.shape[1], design.width), np.float32)
    solutions = []
    for number, weights in enumerate(rounds.weights):
        rows = np.flatnonzero(weights)
        padded = np.resize(rows, -(-len(rows) // _ROW_MULTIPLE) * _ROW_MULTIPLE)
        negative, positive = rounds.side_costs[:, number].T
        class_costs = np.where(rounds.code > 0, positive, negative) * rounds.code
        costs = class_costs.T.astype(np.float32).take(rounds.labels[padded], axis=1)
        costs *= weights[padded].astype(np.float32)
        costs[:, len(rows) :] = 0
        tolerance = max(design.tolerance * (_FOLD_SLACK if number else 1), _LEAST_TOLERANCE)
        solutions.append(_minimise(design, rotated[padded], costs, start, tolerance, n_threads))
        start = solutions[0][0]
    coefficients, steps = (np.stack(values, axis=1) for values in zip(*solutions, strict=True))
    is_solved = (steps < _MOST_STEPS).all(axis=1) & (design.tolerance >= _LEAST_TOLERANCE)
    return np.nan_to_num(coefficients) @ axes.T, steps, np.asarray(is_solved)


def _minimise(
    design: Design, rows: Array, costs: Array, start: Array, tolerance: float, n_threads: int | None
) -> tuple[Array, Array]:
    """The coefficients of one round, and the steps that each learner took."""
    penalties = design.penalties.astype(np.float32)
    squares = design.principal[1].astype(np.float32)
    found = start.copy()
    steps = np.full(len(start), _MOST_STEPS)
    # These hold only the learners that have not converged.
    columns = np.arange(len(start))
    coefficients = start.copy()
    scores = start @ rows.T
    moves = np.zeros_like(scores)
    searches = np.zeros((len(start), 4))
    direction = np.zeros_like(start)
    last_gradient = np.zeros_like(start)
    last_gain = np.full(len(start), np.inf)
    for step in range(_MOST_STEPS):
        searched = _core.search_lines(design.objective, costs, scores, moves, searches, n_threads)
        length, losses, curvature = searched.astype(np.float32).T
        coefficients += length[:, None] * direction
        found[columns] = coefficients
        gradient = moves @ rows + penalties * coefficients
        scaled = gradient / (penalties + curvature[:, None] * squares + 1e-30)
        gain = _dots(gradient, scaled)
        kept = np.maximum(gain - _dots(last_gradient, scaled), 0) / last_gain
        # A direction that does not descend starts the method again.
        kept[kept * _dots(gradient, direction) > gain / 2] = 0
        direction = kept[:, None].astype(np.float32) * direction - scaled
        last_gradient = gradient
        last_gain = gain

        is_done = gain <= tolerance * (_dots(coefficients, penalties * coefficients) + losses)
        if is_done.any():
            steps[columns[is_done]] = step
            state = columns, coefficients, scores, costs, direction, gradient, gain, length
            columns, coefficients, scores, costs, direction, last_gradient, last_gain, length = (
                values[~is_done] for values in state
            )
            if not len(columns):
                break
        moves = np.matmul(direction, rows.T, out=moves[: len(columns)])
        searches = np.c_[
            _dots(last_gradient, direction),
            _dots(penalties * coefficients, direction),
            _dots(penalties * direction, direction),
            np.where(length > 0, length, 1),
        ].copy()
    return found, steps


def _dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", a, b), float)
