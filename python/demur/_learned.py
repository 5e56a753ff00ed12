"""Fitting the learned decoder. The core computes its terms; here they get their weights."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from ._decoders import Decoder
from ._engine import Engine
from ._held_out import CrossFit, HeldOut
from ._input import Array, as_count
from ._prototypes import condense, principal_axes, whitening
from ._state import Candidate, LearnedHead, Verdict

# Bounds on the rows used, as rows times classes and rows times columns; more add only time.
_MIX_ENTRIES = 1 << 19
_PROTOTYPE_ENTRIES = 1 << 24
_PROTOTYPE_ROWS = 1 << 16
# The ridge on every weight, which keeps a separable fit finite.
_RIDGE = 0.01
# Over the number of rows, the further ridge on the prototypes, which few rows cannot place.
_DOUBT = 100.0
# The core shrinks larger scores than this, in units of the scale.
_LARGEST_SCORE = 1e4


class LearnedDecoder(Decoder):
    """Learns from held-out scores how to weigh three kinds of evidence for each class.

    They are the coupled one-vs-one probabilities (for other codes, the hinge loss), the signed sum
    of the other columns, and the distance to the class's nearest prototype among the held-out
    scores. The confidence is the top probability.

    Parameters
    ----------
    n_prototypes : int
        The most prototypes over all classes, but at least one for each; 0 leaves them out. More
        can fit large data better, and take more time for each row.
    n_components : int
        The dimensions in which distances are measured.

    Attributes
    ----------
    mix_ : array of shape (3,)
        The weights of the three terms.
    """

    def __init__(self, *, n_prototypes: int = 512, n_components: int = 24) -> None:
        self.n_prototypes = n_prototypes
        self.n_components = n_components

    def _check(self, code: Array) -> None:
        as_count(self.n_prototypes, "n_prototypes", 0)
        as_count(self.n_components, "n_components")

    def _fit(self, held: HeldOut, code: Array) -> tuple[list[Candidate], CrossFit]:
        rows = held.sample(max(_MIX_ENTRIES // len(code), 2000))
        some = held[rows]
        base = _base(some, code)
        with_prototypes = self._prototype_fitter(base, held)
        folds = [(test, with_prototypes(train)) for train, test in held.folds()]

        # Each row's distances are to prototypes that it had no part in.
        terms = np.empty((3, len(some), len(code)))
        terms[0], terms[1] = _term(base, 0, some), _term(base, 1, some)
        for test, head in folds:
            terms[2, test[rows]] = _term(head, 2, some[test[rows]])
        terms -= terms[:, np.arange(len(some)), some.y][:, :, None]
        weights = some.mass * (held.mass.sum() / some.mass.sum())
        ridge = np.array([_RIDGE, _RIDGE, _RIDGE + _DOUBT / weights.sum()])
        self.mix_ = _fit_mix(terms, weights, ridge, np.zeros(3))

        cross_fit: CrossFit = [
            (
                held[test],
                [replace(head, mix=_fit_mix(terms, weights * ~test[rows], ridge, self.mix_))],
            )
            for test, head in folds
        ]
        final = replace(with_prototypes(np.ones(len(held), bool)), mix=self.mix_)
        return [Candidate(final, Verdict("probability"))], cross_fit

    def _prototype_fitter(self, head: LearnedHead, held: HeldOut) -> Callable[[Array], LearnedHead]:
        """What gives `head` the prototypes of the rows that a mask selects."""
        n_classes, n_columns = head.code.shape
        if not self.n_prototypes:
            return lambda _: head
        rows = held.sample(
            min(max(_PROTOTYPE_ENTRIES // n_columns, 8 * n_classes), _PROTOTYPE_ROWS)
        )
        some = held[rows]
        scores, y, mass = _scaled(some.scores, head.scale), some.y, some.mass
        center, axes = principal_axes(scores, mass, self.n_components)
        points = scores @ axes - center @ axes

        def fit(among: Array) -> LearnedHead:
            own = among[rows]
            turn = whitening(points[own], y[own], mass[own], n_classes)
            prototypes, counts = condense(
                points[own] @ turn, y[own], mass[own], n_classes, self.n_prototypes
            )
            projection = np.ascontiguousarray((axes @ turn).T)
            return replace(
                head,
                projection=projection,
                offsets=-projection @ center,
                prototypes=prototypes,
                prototype_counts=counts,
            )

        return fit


def _scaled(scores: Array, scale: float) -> Array:
    bound = min(_LARGEST_SCORE * scale, float(np.finfo(float).max))
    scaled = np.clip(scores.astype(float, copy=False), -bound, bound)
    scaled /= scale
    return scaled


def _base(held: HeldOut, code: Array) -> LearnedHead:
    """A head with its scale and slope, and one prototype that tells no class from another."""
    signs = code[held.y]
    row, column = np.nonzero(signs)
    margins, weights = held.scores[row, column].astype(float) * signs[row, column], held.mass[row]
    sized = margins != 0
    # The geometric mean makes the decoder indifferent to the scores' unit, and to outliers.
    scale = (
        float(np.exp(np.average(np.log(np.abs(margins[sized])), weights=weights[sized])))
        if sized.any()
        else 1.0
    )
    pairs, slope = _pair_columns(code), 0.0
    if len(pairs):
        paired = np.isin(column, pairs)
        class_mass = np.bincount(held.y, held.mass)[held.y[row[paired]]]
        slope = _platt_slope(
            _scaled(margins[paired], scale), (class_mass + 1) / (class_mass + 2), weights[paired]
        )
    counts = np.eye(1, len(code), dtype=np.int32)[0]
    return LearnedHead(
        code,
        scale,
        pairs,
        slope,
        np.zeros(3),
        np.zeros((1, code.shape[1])),
        np.zeros(1),
        np.zeros((1, 1)),
        counts,
    )


def _pair_columns(code: Array) -> Array:
    """The column of each pair of classes in the core's order, or none if some pair lacks one."""
    columns = np.flatnonzero(np.count_nonzero(code, axis=0) == 2)
    earlier, later = np.sort(
        [code[:, columns].argmax(axis=0), code[:, columns].argmin(axis=0)], axis=0
    )
    found, first = np.unique(later * (later - 1) // 2 + earlier, return_index=True)
    complete = len(code) > 2 and len(found) == len(code) * (len(code) - 1) // 2
    return columns[first if complete else slice(0)].astype(np.int32)


def _platt_slope(margins: Array, targets: Array, weights: Array) -> float:
    """One slope for all pairs: as good as one for each, and a small class cannot upset it."""
    slope = 0.0
    # From 0, Newton's steps rise to the optimum without overshooting.
    for _ in range(50):
        p = expit(slope * margins)
        step = (
            (weights * margins) @ (targets - p) / ((weights * margins**2) @ (p * (1 - p)) + 1e-300)
        )
        slope += step
        if slope <= 0 or abs(step) <= 1e-8 * slope:
            break
    return max(float(slope), 0.0)


def _term(head: LearnedHead, number: int, rows: HeldOut) -> Array:
    alone = replace(head, mix=np.eye(3)[number])
    return Engine(None, alone, Verdict()).tabulate(rows.scores, n_threads=rows.n_threads)


def _fit_mix(terms: Array, weights: Array, ridge: Array, mix: Array) -> Array:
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
        hessian = (flat * (probabilities * weights[:, None]).ravel()) @ flat.T - (
            means * weights
        ) @ means.T
        root = np.linalg.cholesky(hessian + np.diag(ridge + 1e-9 * np.abs(hessian).max()))
        step = nnls(root.T, root.T @ mix - np.linalg.solve(root, gradient))[0] - mix
        if -gradient @ step <= 1e-10 * weights.sum():
            return np.maximum(mix + step, 0)
        for _ in range(30):
            trial, probabilities = evaluate(mix + step)
            if trial <= loss:
                break
            step /= 2
        mix, loss = np.maximum(mix + step, 0), trial
    return mix
