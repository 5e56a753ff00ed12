"""The learned decoder: the weights that mix its terms of evidence."""

from dataclasses import replace

import numpy as np

from .._runtime.stages import (
    ClassOffsets,
    Decoding,
    HingeLoss,
    LearnedDecoding,
    Rejector,
    SignedSum,
)
from .._stored import public
from .._validation.arrays import Array
from .._validation.parameters import as_count
from .base import Candidate, Decoder
from .coupling import fit_coupling, pair_columns
from .evidence import Evidence
from .held_out import CrossFit, HeldOut
from .mixing import fit_mix
from .prototypes import PrototypeEvidence

# The mix is fitted on at most this many rows times classes; more add only time.
_MIX_ENTRIES = 1 << 19


@public
class LearnedDecoder(Decoder):
    """Learns from held-out scores how to weigh three kinds of evidence for each class.

    They are the coupled one-vs-one probabilities (for other codes, the hinge loss), the signed sum
    of the other columns, and the distance to the class's nearest prototype among the held-out
    scores. The confidence is the top probability, lowered for a row that is unlike the training
    rows, and 0 for one that is far from them.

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
        The weights of the three terms. With `class_weight`, a fourth is that of its logarithm.
    """

    def __init__(self, *, n_prototypes: int = 512, n_components: int = 24) -> None:
        self.n_prototypes = n_prototypes
        self.n_components = n_components

    def _check(self, code: Array) -> None:
        as_count(self.n_prototypes, "n_prototypes", 0)
        as_count(self.n_components, "n_components")

    def _evidence(
        self, held: HeldOut, sample: HeldOut, code: Array, scale: float
    ) -> list[Evidence]:
        """The terms to mix. `sample` is enough of `held` to fit a number or two."""
        pairs = pair_columns(code)
        others = np.setdiff1d(np.arange(code.shape[1]), pairs).astype(np.int32)
        # A class that the learners know but these rows lack would lose to every prototype.
        n_prototypes = self.n_prototypes if held.covers_classes else 0
        evidence = [
            Evidence(fit_coupling(sample, code, pairs, scale) if len(pairs) else HingeLoss()),
            Evidence(SignedSum(others)),
            PrototypeEvidence(held, len(code), scale, n_prototypes, self.n_components),
        ]
        if held.class_weight is not None:
            weights = np.maximum(held.class_weight / held.class_weight.max(), 1e-12)
            evidence.append(Evidence(ClassOffsets(np.log(weights))))
        return evidence

    def _fit(self, held: HeldOut, code: Array) -> tuple[list[Candidate], CrossFit]:
        sampled = held.sample(max(_MIX_ENTRIES // len(code), 2000))
        sample = held[sampled]
        scale = _typical_magnitude(sample, code)
        evidence = self._evidence(held, sample, code, scale)

        def unmixed(rows: Array) -> LearnedDecoding:
            terms = tuple(source.fit(rows) for source in evidence)
            return LearnedDecoding(code, scale, terms, np.zeros(len(terms)))

        # Each row's evidence comes from terms that were fitted without it.
        folds = [(test, unmixed(train)) for train, test in held.folds()]
        values = np.empty((len(evidence), len(sample), len(code)))
        for test, decoding in folds:
            for number, term in enumerate(decoding.terms):
                alone = replace(decoding, terms=(term,), mix=np.ones(1))
                values[number, test[sampled]] = sample[test[sampled]].class_scores(alone)
        values -= values[:, np.arange(len(sample)), sample.y][:, :, None]

        weights = sample.mass
        if held.class_weight is not None:
            weights = weights * held.class_weight[sample.y]
        weights = weights * (held.mass.sum() / (weights.sum() or 1.0))
        ridge = np.array([source.ridge(held.mass.sum()) for source in evidence])
        self.mix_ = fit_mix(values, weights, ridge, np.zeros(len(evidence)))
        cross_fit: list[tuple[HeldOut, list[Decoding]]] = []
        for test, decoding in folds:
            mix = fit_mix(values, weights * ~test[sampled], ridge, self.mix_)
            cross_fit.append((held[test], [replace(decoding, mix=mix)]))
        final = replace(unmixed(np.ones(len(held), bool)), mix=self.mix_)
        return [Candidate(final, Rejector("odds"))], cross_fit


def _typical_magnitude(held: HeldOut, code: Array) -> float:
    """The geometric mean, which makes the decoder indifferent to the scores' unit and outliers."""
    row, column = np.nonzero((code[held.y] != 0) & (held.scores != 0))
    if not len(row):
        return 1.0
    logarithms = np.log(np.abs(held.scores[row, column].astype(float)))
    return max(float(np.exp(np.average(logarithms, weights=held.mass[row]))), 1e-300)
