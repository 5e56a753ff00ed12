"""Fitting the learned decoder's reranking of a shortlist of the leading classes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .._runtime.engine import Engine
from .._runtime.stages import KernelColumns, LearnedDecoding, Neighbourhood, Reranking
from .._validation.arrays import Array
from .familiarity.summaries import is_mostly_empty
from .held_out import HeldOut
from .mixing import RIDGE, Evidence
from .quantiles import weighted_quantile
from .spaces import Space

# The multiply-adds that a row may take if its learners have to be called, which takes longer still.
AMPLE_WORK = 1 << 17
_LEAST_WORK = 1500
# The cost of shortlisting a class and loading its point, counted as multiply-adds.
_CANDIDATE_WORK = 100
_MOST_PROTOTYPES = 8192
_MOST_CANDIDATES = 32
_MOST_FEATURES = 4096
# The shortlist holds the true class for one of these fractions of the initially wrong rows: the
# largest that leaves each class this many prototypes, or one for every two of its rows.
_COVERED_SHARES = (0.98, 0.95, 0.9, 0.8)
_AMPLE_PROTOTYPES = 64
# The shortlist reaches this far past those rows' gaps, so that it includes near misses.
_EXTRA_DEPTH = 2.0
# The log-likelihood that a space must add.
_LEAST_GAIN = 1.5
# The weights are fitted on at most this many rows times classes; more add only time.
_MOST_ENTRIES = 1 << 20
_MOST_CHOICES = 1 << 15
# Over the number of rows, a further ridge on a distance, since few rows place prototypes badly.
_FEW_ROWS_RIDGE = 30.0
_NEVER = -1e30


class Fold(NamedTuple):
    """Masks of the held-out rows to fit on and to judge, and the decoding without the latter.

    `thinner` is as `HeldOut.thinner`.
    """

    train: Array
    test: Array
    decoding: LearnedDecoding
    thinner: LearnedDecoding | None = None


def spare_work(scorer: Engine, n_classes: int) -> int:
    """How many multiply-adds distances may take, so that they stay in proportion to the scores."""
    if scorer.score is not None:
        return AMPLE_WORK
    n_inputs, n_columns = scorer.prepared(False).shape
    if isinstance(scorer.columns, KernelColumns):
        return max(800 * min(n_columns, 24), _LEAST_WORK)
    for_few_features = 280 * min(n_inputs, n_columns, 24) + 12 * min(n_classes, 30) ** 2
    return max(for_few_features, min(n_inputs * n_columns // 2, 1 << 15), _LEAST_WORK)


def add_reranking(
    held: HeldOut,
    folds: list[Fold],
    final: LearnedDecoding,
    n_prototypes: int | None,
    n_components: int | None,
) -> tuple[list[Fold], LearnedDecoding]:
    """The folds and the final decoding, with distances in the spaces where those help."""
    n_classes = len(final.code)
    rows = _Judged.of(held, folds, held.sample(max(_MOST_ENTRIES // n_classes, 2000)))
    gaps = rows.losses([None] * len(folds))
    gaps -= gaps.min(axis=1, keepdims=True)
    spaces = _spaces(held, final.scale, n_classes, n_components)
    ample = n_classes * min(_AMPLE_PROTOTYPES, held.mass.sum() / n_classes / 2)
    for share in _COVERED_SHARES:
        size, depth = _shortlist(gaps, rows.held, share)
        is_rival = _rivals(gaps, size, depth)
        has_rival = np.asarray(is_rival.any(axis=1))
        mean_candidates = float(
            np.average(is_rival.sum(axis=1) + has_rival, weights=rows.held.mass)
        )
        limits = [
            n_prototypes or _affordable(one, held, mean_candidates, n_classes) for one in spaces
        ]
        if n_prototypes or max(limits) >= min(ample, _MOST_PROTOTYPES):
            break
    if not has_rival.any():
        return folds, final
    kept = np.flatnonzero(has_rival)[rows.held[has_rival].sample(max(_MOST_CHOICES // size, 2000))]
    rows = rows.only(kept, np.sum(rows.held.mass, where=has_rival))

    by_fold = [
        [space.fit(fold.train, n_classes, limit) for fold in folds]
        for space, limit in zip(spaces, limits, strict=True)
    ]
    only_distance = np.array([0.0, 1.0])
    distances = [
        rows.losses([Reranking(size, depth, (one,), only_distance) for one in own])
        for own in by_fold
    ]
    evidence = _evidence(rows, gaps[kept], is_rival[kept], distances, size, held.mass.sum())
    # Few rows make few prototypes, which leaves time for more than one space.
    has_time = held.spare_work >= AMPLE_WORK or min(limits) >= len(spaces) * held.mass.sum()
    chosen, mix = _choose_spaces(evidence, len(spaces) if has_time else 1)
    if not chosen:
        return folds, final
    evidence = evidence.of_terms([0, *(1 + number for number in chosen)])

    def reranked(
        decoding: LearnedDecoding, own: list[Neighbourhood], mix: Array
    ) -> LearnedDecoding:
        return replace(decoding, reranking=Reranking(size, depth, tuple(own), mix))

    def fitted_on(mask: Array) -> list[Neighbourhood]:
        return [spaces[number].fit(mask, n_classes, limits[number]) for number in chosen]

    fitted = []
    for place, (fold, test) in enumerate(zip(folds, rows.tests, strict=True)):
        own_mix = evidence.of_rows(test if test.all() else ~test).fit(mix).weights
        decoding = reranked(fold.decoding, [by_fold[number][place] for number in chosen], own_mix)
        fewer = fold.train & folds[place - 1].train
        thinner = reranked(fold.decoding, fitted_on(fewer), own_mix) if len(folds) > 2 else None
        fitted.append(fold._replace(decoding=decoding, thinner=thinner))
    return fitted, reranked(final, fitted_on(np.ones(len(held), bool)), mix)


@dataclass(frozen=True, eq=False)
class _Judged:
    """Some held-out rows, which of them each fold judges, and the `mass` that they stand for."""

    held: HeldOut
    tests: list[Array]
    decodings: list[LearnedDecoding]
    mass: Array

    @classmethod
    def of(cls, held: HeldOut, folds: list[Fold], mask: Array) -> "_Judged":
        tests = [fold.test[mask] for fold in folds]
        mass = held.mass[mask] * (held.mass.sum() / held.mass[mask].sum())
        return cls(held[mask], tests, [fold.decoding for fold in folds], mass)

    def only(self, places: Array, own_mass: float) -> "_Judged":
        """These rows, as a sample of those whose weights sum to `own_mass`."""
        mask = np.bincount(places, minlength=len(self.held)) > 0
        mass = self.mass[mask] * (own_mass / self.held.mass[mask].sum())
        return _Judged(self.held[mask], [test[mask] for test in self.tests], self.decodings, mass)

    def losses(self, rerankings: list[Reranking] | list[None]) -> Array:
        """Each row's loss for each class, under its fold's decoding with that fold's reranking."""
        table = np.empty((len(self.held), len(self.decodings[0].code)))
        for test, decoding, reranking in zip(self.tests, self.decodings, rerankings, strict=True):
            table[test] = -self.held[test].class_scores(replace(decoding, reranking=reranking))
        return table


def _shortlist(gaps: Array, held: HeldOut, share: float) -> tuple[int, float]:
    """How many classes a row's shortlist may have, and how far behind the best they may be."""
    n_classes = gaps.shape[1]
    if held.spare_work >= AMPLE_WORK and n_classes <= _MOST_CANDIDATES:
        return n_classes, -_NEVER
    own = gaps[np.arange(len(held)), held.y]
    ranks = np.count_nonzero(gaps <= own[:, None], axis=1)
    wrong = ranks > 1
    if held.mass[wrong].sum() < 5:
        return min(n_classes, 4), 8.0
    size = weighted_quantile(ranks[wrong], held.mass[wrong], share)
    depth = weighted_quantile(own[wrong], held.mass[wrong], share)
    return min(int(size), _MOST_CANDIDATES), float(depth) + _EXTRA_DEPTH


def _rivals(gaps: Array, size: int, depth: float) -> Array:
    """Each row's shortlisted classes other than its best, as the core picks them."""
    is_rival = gaps < depth
    if size < gaps.shape[1]:
        is_rival &= gaps < np.partition(gaps, size, axis=1)[:, [size]]
    is_rival[np.arange(len(gaps)), gaps.argmin(axis=1)] = False
    return is_rival


def _spaces(held: HeldOut, scale: float, n_classes: int, rank: int | None) -> list[Space]:
    spaces = [Space.of_scores(held, scale, rank or int(np.clip(0.6 * n_classes, 24, 40)))]
    if held.features is not None and held.features.shape[1] <= _MOST_FEATURES:
        n_features = held.features.shape[1]
        # The projection may take a quarter of the work, and is of little use with few axes.
        rank = rank or min(held.spare_work // (4 * n_features), held.spare_work // 400 + 12, 64)
        is_worthwhile = rank >= min(n_features, max(n_classes // 2, 8), 24)
        if is_worthwhile and not is_mostly_empty(held.features, held.rows):
            spaces.append(Space.of_features(held, rank))
    return spaces


def _affordable(space: Space, held: HeldOut, mean_candidates: float, n_classes: int) -> int:
    """How many prototypes the work budget allows, given the average size of a shortlist."""
    for_candidate = (held.spare_work - space.axes.size) / max(
        mean_candidates, 0.1
    ) - _CANDIDATE_WORK
    for_class = max(for_candidate / (space.axes.shape[1] + 2), 8)
    return min(int(for_class) * n_classes, _MOST_PROTOTYPES)


def _evidence(
    rows: _Judged, gaps: Array, is_rival: Array, distances: list[Array], size: int, n_rows: float
) -> Evidence:
    """The terms are the gap and each distance.

    The choices are the best class, its rivals, and last all other classes as one.
    """
    y = rows.held.y
    listed = np.argsort(np.where(is_rival, gaps, np.inf), axis=1, kind="stable")[:, : size - 1]
    is_listed = np.take_along_axis(is_rival, listed, axis=1).T
    terms = np.zeros((1 + len(distances), size + 1, len(y)))
    for term, losses in zip(terms, [gaps, *distances], strict=True):
        term[1:size] -= is_listed * np.take_along_axis(losses, listed, axis=1).T
    best = gaps.argmin(axis=1)
    others = np.where(is_rival, _NEVER, -gaps)
    others[np.arange(len(y)), best] = _NEVER
    offsets = np.vstack(
        [np.zeros(len(y)), np.where(is_listed, 0, _NEVER), logsumexp(others, axis=1)]
    )
    right = np.vstack([best == y, is_listed & (y == listed.T), np.ones(len(y), bool)]).argmax(
        axis=0
    )
    terms -= terms[:, right, np.arange(len(y))][:, None]
    offsets -= offsets[right, np.arange(len(y))]
    class_weight = rows.held.class_weight
    mass = rows.mass if class_weight is None else rows.mass * class_weight[y]
    mass = mass * (rows.mass.sum() / (mass.sum() or 1.0))
    ridge = RIDGE + np.r_[0, np.full(len(distances), _FEW_ROWS_RIDGE / n_rows)]
    return Evidence(terms, mass, ridge, offsets)


def _choose_spaces(evidence: Evidence, most: int) -> tuple[list[int], Array]:
    """Adds the space that gains most, while one gains enough. Also returns the weights."""
    chosen: list[int] = []
    mix = evidence.of_terms([0]).fit(np.ones(1))
    while len(chosen) < most:
        trials = {}
        for number in sorted(set(range(len(evidence.terms) - 1)) - set(chosen)):
            terms = [0, *(1 + space for space in [*chosen, number])]
            trials[number] = evidence.of_terms(terms).fit(np.r_[mix.weights, 0])
        number = min(trials, key=lambda number: trials[number].loss)
        if trials[number].loss > mix.loss - _LEAST_GAIN:
            break
        chosen.append(number)
        mix = trials[number]
    return chosen, mix.weights
