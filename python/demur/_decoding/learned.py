"""The learned decoder: the weights that mix its terms of evidence."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._runtime.stages import (
    ClassOffsets,
    Decoding,
    GivenScores,
    HingeLoss,
    LearnedDecoding,
    LogProbability,
    Rejector,
    SignedSum,
    Term,
)
from .._stored import public
from .._validation.arrays import Array
from .._validation.parameters import as_count
from .base import Candidate, Decoder
from .coupling import fit_coupling, pair_columns
from .held_out import CrossFit, HeldOut
from .mixing import RIDGE, Evidence
from .reranking import Fold, add_reranking

# The mix is fitted on at most this many rows times classes; more add only time.
_MIX_ENTRIES = 1 << 16
_FEWEST_ROWS = 2000
# Where few rows are wrong, this spreads the weight over the classifiers that agree.
_POOLING_RIDGE = 0.5
# Added to a probability before its logarithm. Trees need the first, and sharp models the second.
_FLOORS = (1e-2, 1e-6)


@public
class LearnedDecoder(Decoder):
    """A decoder that learns from held-out rows how to combine the evidence for each class.

    It first combines the scores with fitted weights. For binary learners it uses the coupled
    one-vs-one probabilities or the hinge loss, and the signed sum of the other scores; for a
    multiclass classifier, its log-probabilities. It then reranks the leading classes by the row's
    distance from each class's nearest prototype, a cluster centre of its training rows. Distances
    are measured in the scores or in the features, whichever helps.

    The confidence is the highest probability, lowered for a row that is unlike the training rows. A
    row that is far from them has confidence 0. All rules that are tuned on held-out rows reject it,
    however loose they are.

    Pass it as `decoder` to `ECOCClassifier` or `RejectClassifier`, which fit it.

    Parameters
    ----------
    n_prototypes : int, optional
        The maximum number of prototypes over all classes, with at least one for each class. Fewer
        make scoring faster, and 0 switches reranking off. By default the number keeps the time for
        distances in proportion to that for the scores, and is at most 8,192.
    n_components : int, optional
        The maximum number of dimensions in which distances are measured. By default it depends on
        the data, and is at most 64.

    Attributes
    ----------
    mix_ : ndarray
        The fitted weights. The first two belong to the first two score terms and the third to the
        distances. Any others belong to further terms: confused pairs of classes, further
        classifiers, and `class_weight`.

    See Also
    --------
    LossDecoder : A faster decoder that uses only the scores.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ECOCClassifier(LinearSVC(), decoder=LearnedDecoder(n_prototypes=32)).fit(X, y)
    >>> model.decide([[-999, 3.0, 1.5, 0.2]]).confidence
    array([0.])
    """

    def __init__(self, *, n_prototypes: int | None = None, n_components: int | None = None) -> None:
        self.n_prototypes = n_prototypes
        self.n_components = n_components

    def _check(self, code: Array) -> None:
        if self.n_prototypes is not None:
            as_count(self.n_prototypes, "n_prototypes", 0)
        if self.n_components is not None:
            as_count(self.n_components, "n_components")

    def _fit(self, held: HeldOut, code: Array) -> tuple[list[Candidate], CrossFit]:
        sampled = _sampled(held, code)
        sample = held[sampled]
        scale = _typical_magnitude(sample, code[sample.y] != 0)
        return self._mix(held, sampled, code, scale, _column_terms(sample, code, scale), RIDGE)

    def _fit_classifiers(
        self, held: HeldOut, members: Sequence[GivenScores]
    ) -> tuple[list[Candidate], CrossFit]:
        """`_fit` for the scores of some classifiers, side by side."""
        n_classes = members[0].n_classes
        columns = [
            np.arange(n_classes) if one.order is None else one.order for one in members
        ] + n_classes * np.arange(len(members))[:, None]
        code = np.full((n_classes, columns.size), -1, np.int8)
        code[np.arange(n_classes), columns] = 1
        sampled = _sampled(held, code)
        is_margin = np.repeat([one.scores != "proba" for one in members], n_classes)
        scale = _typical_magnitude(held[sampled], is_margin)
        terms: list[Term] = []
        for member, own in zip(members, columns.astype(np.int32), strict=True):
            if member.scores == "proba":
                floors = (float(np.clip(floor / scale, 1e-30, 1e30)) for floor in _FLOORS)
                terms += [LogProbability(own, floor) for floor in floors]
            else:
                terms += [SignedSum(np.sort(own), 1.0), SignedSum(np.sort(own))]
        return self._mix(held, sampled, code, scale, terms, _POOLING_RIDGE)

    def _mix(
        self,
        held: HeldOut,
        sampled: Array,
        code: Array,
        scale: float,
        terms: list[Term],
        ridge: float,
    ) -> tuple[list[Candidate], CrossFit]:
        sample = held[sampled]
        mass = sample.mass
        if held.class_weight is not None:
            shares = np.maximum(held.class_weight / held.class_weight.max(), 1e-12)
            terms = [*terms, ClassOffsets(np.log(shares))]
            mass = mass * held.class_weight[sample.y]
        alone = (LearnedDecoding(code, scale, (term,), np.ones(1)) for term in terms)
        values = np.array([sample.class_scores(decoding).T for decoding in alone], float)
        values -= values[:, sample.y, np.arange(len(sample))][:, None]
        mass = mass * (held.mass.sum() / (mass.sum() or 1.0))
        evidence = Evidence(values, mass, np.full(len(terms), ridge))
        final = LearnedDecoding(code, scale, tuple(terms), evidence.fit().weights)
        # Each row is judged by weights and prototypes that were fitted without it.
        folds = [
            Fold(
                train,
                test,
                replace(final, mix=evidence.of_rows(train[sampled]).fit(final.mix).weights),
            )
            for train, test in held.folds()
        ]
        # A class that the learners know but these rows lack would lose to every prototype.
        if self.n_prototypes != 0 and held.covers_classes:
            folds, final = add_reranking(held, folds, final, self.n_prototypes, self.n_components)
        of_distances = 0.0 if final.reranking is None else final.reranking.mix[1:].sum()
        self.mix_ = np.insert(final.mix, 2, of_distances)
        cross_fit: list[tuple[HeldOut, list[Decoding]]] = [
            (replace(held[fold.test], thinner=fold.thinner), [fold.decoding]) for fold in folds
        ]
        return [Candidate(final, Rejector("odds"))], cross_fit


def _sampled(held: HeldOut, code: Array) -> Array:
    return held.sample(max(_MIX_ENTRIES // len(code), _FEWEST_ROWS))


def _column_terms(sample: HeldOut, code: Array, scale: float) -> list[Term]:
    pairs = pair_columns(code)
    columns = np.arange(code.shape[1], dtype=np.int32)
    if len(pairs):
        return [fit_coupling(sample, code, pairs, scale), SignedSum(np.setdiff1d(columns, pairs))]
    is_pair = np.count_nonzero(code, axis=0) == 2
    if len(code) == 2 or not is_pair.any():
        return [HingeLoss(), SignedSum(columns)]
    # Some classes are in more pairs than others, so winning one must earn nothing.
    others = columns[~is_pair]
    return [SignedSum(others, 1.0), SignedSum(others), SignedSum(columns[is_pair], 0.0)]


def _typical_magnitude(held: HeldOut, counted: Array) -> float:
    """The geometric mean, which makes the decoder indifferent to the scores' unit and outliers."""
    row, column = np.nonzero(counted & (held.scores != 0))
    if not len(row):
        return 1.0
    logarithms = np.log(np.abs(held.scores[row, column].astype(float)))
    return max(float(np.exp(np.average(logarithms, weights=held.mass[row]))), 1e-300)
