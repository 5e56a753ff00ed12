"""Loss decoding and trimmed loss decoding."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._arrays.functions import as_decoding, rate_bands
from .._runtime.stages import Decoding, LossDecoding, Rejector
from .._stored import public
from .._validation.arrays import Array, as_array, as_floats
from .._validation.parameters import expect_choice
from .base import Candidate, Decoder
from .held_out import CrossFit, HeldOut
from .temperature import fit_temperature


def loss_candidates(
    decodings: list[LossDecoding],
    settings: list[dict[str, object]],
    confidence: str,
    held: HeldOut,
    cross_fit: CrossFit,
) -> tuple[list[Candidate], CrossFit]:
    """A decoder setting for each decoding and each confidence measure."""
    expect_choice(confidence, "confidence", ("auto", "loss", "margin"))
    measures = ("loss", "margin") if confidence == "auto" else (confidence,)
    candidates = []
    for decoding, named in zip(decodings, settings, strict=True):
        temperature = fit_temperature(decoding, held, len(decoding.code))
        candidates += [
            Candidate(decoding, Rejector(measure, temperature), {**named, "confidence": measure})
            for measure in measures
        ]
    return candidates, [
        (rows, [decoding for decoding in decodings for _ in measures])
        for rows, decodings in cross_fit
    ]


def class_shares(held: HeldOut, holds: Array, n_classes: int) -> Array:
    """For each class and binary learner, the fraction of the class's rows where `holds` is true."""
    members = sparse.csc_array(
        (held.mass, held.y, np.arange(len(held) + 1)), shape=(n_classes, len(held))
    )
    # One product for both, so that a column that always holds gets exactly 1.
    sums = [
        members @ np.c_[holds[:, start : start + 32], np.ones(len(held), bool)]
        for start in range(0, holds.shape[1], 32)
    ]
    return np.hstack([part[:, :-1] / np.where(part[:, -1:] > 0, part[:, -1:], 1) for part in sums])


@public
class LossDecoder(Decoder):
    """A decoder that predicts the class whose code row has the lowest loss on the scores.

    This is standard loss-based ECOC decoding, and the fastest decoder. Probabilities are the
    softmax of the negated losses, at a fitted temperature. It does not detect unfamiliar rows.

    Pass it as `decoder` to `ECOCClassifier`, which fits it.

    Parameters
    ----------
    loss : str, default="hinge"
        The loss of the margin z, which is a score times its code entry: "hinge" is max(0, 1 - z),
        "hamming" is 1 - sign(z), "linear" is 1 - z, "quadratic" is (1 - z)^2, "exponential" is
        exp(-z), "logistic" is log2(1 + exp(-z)), and "deviance" is log2(1 + exp(-2z)).
    weights : {"nonzero", "uniform", "accuracy"} or array-like, default="nonzero"
        The weight of each code entry in its class's loss. "nonzero" ignores the zeros of the code,
        "uniform" counts all entries equally, and "accuracy" uses each learner's held-out accuracy
        on each class. An array has the shape of `code_book_`, with its rows in the order of
        `classes_`.
    normalize : bool, default=True
        Whether to divide each class's loss by the sum of its weights.
    scale : {"max", "sign"}, optional
        How to rescale the scores first. "max" divides each learner's scores by their largest
        held-out magnitude and clips them to [-1, 1]. "sign" keeps only their signs.
    confidence : {"auto", "loss", "margin"}, default="auto"
        The confidence measure: the negated loss of the best class, or its margin over the
        runner-up. "auto" uses the loss unless the margin is clearly better on held-out rows.
        `operating_point_.settings` shows which is in use.

    Attributes
    ----------
    weights_ : str or ndarray of shape (n_classes, n_learners)
        The weights in use. With "accuracy", the measured accuracies.
    scales_ : ndarray of shape (n_learners,) or None
        With `scale="max"`, the divisor of each learner's scores.

    See Also
    --------
    decode : The same decoding on an array of scores.
    LearnedDecoder : The default decoder.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> decoder = LossDecoder("logistic", confidence="margin")
    >>> ECOCClassifier(LinearSVC(), decoder=decoder).fit(X, y).operating_point_.settings
    {'confidence': 'margin'}
    """

    def __init__(
        self,
        loss: str = "hinge",
        *,
        weights: str | ArrayLike = "nonzero",
        normalize: bool = True,
        scale: str | None = None,
        confidence: str = "auto",
    ) -> None:
        self.loss = loss
        self.weights = weights
        self.normalize = normalize
        self.scale = scale
        self.confidence = confidence

    def _fit(self, held: HeldOut, code: Array) -> tuple[list[Candidate], CrossFit]:
        decodings = self._decodings(held, code)
        self.weights_ = decodings[0].weights
        self.scales_ = decodings[0].scales
        cross_fit = [(held, list[Decoding](decodings))]
        if self._learns():
            cross_fit = [
                (held[test], list[Decoding](self._decodings(held[train], code)))
                for train, test in held.folds()
            ]
        return loss_candidates(
            decodings, self._describe(decodings), self.confidence, held, cross_fit
        )

    def _by_accuracy(self) -> bool:
        return isinstance(self.weights, str) and self.weights == "accuracy"

    def _learns(self) -> bool:
        return self.scale == "max" or self._by_accuracy()

    def _describe(self, decodings: list[LossDecoding]) -> list[dict[str, object]]:
        return [{}]

    def _decodings(self, held: HeldOut, code: Array) -> list[LossDecoding]:
        expect_choice(self.scale, "scale", (None, "max", "sign"))
        weights = _accuracies(held, code) if self._by_accuracy() else self.weights
        # A copy, so that the model outlives changes to the caller's array.
        decoding = LossDecoding(
            *as_decoding(
                code,
                self.loss,
                weights if isinstance(weights, str) else np.array(weights),
                self.normalize,
            )
        )
        if self.scale == "max":
            largest = np.maximum(held.scores.max(axis=0), -held.scores.min(axis=0)).astype(float)
            return [replace(decoding, reading="scaled", scales=np.where(largest > 0, largest, 1.0))]
        return [replace(decoding, reading="sides") if self.scale == "sign" else decoding]


def _accuracies(held: HeldOut, code: Array) -> Array:
    right = np.where(code[held.y] > 0, held.scores > 0, held.scores < 0)
    accuracies = class_shares(held, right, len(code)) * (code != 0)
    # A class that no learner got right on the held-out rows still needs weights.
    return np.where(accuracies.any(axis=1, keepdims=True), accuracies, np.abs(code))


@public
class TrimmedLossDecoder(LossDecoder):
    """A loss decoder that replaces each binary learner's least reliable scores with 0.

    Each learner abstains inside a band of scores, chosen to leave the fewest held-out errors at the
    abstention rate `rho` (Simeone, Marrocco and Tortorella). The reject rule chooses among the
    values of `rho`, so the predicted classes can change with the rule.

    Pass it as `decoder` to `ECOCClassifier`, which fits it.

    Parameters
    ----------
    loss : str, default="hinge"
        The loss of the margin z, which is a score times its code entry: "hinge" is max(0, 1 - z),
        "hamming" is 1 - sign(z), "linear" is 1 - z, "quadratic" is (1 - z)^2, "exponential" is
        exp(-z), "logistic" is log2(1 + exp(-z)), and "deviance" is log2(1 + exp(-2z)).
    rho : float or array-like of float, optional
        The abstention rates to try, each the largest fraction of its rows on which a learner may
        abstain. The lowest is used unless another is clearly better on held-out rows. By default 0
        to 1 in steps of 0.05.
    weights : {"nonzero", "uniform", "accuracy"} or array-like, default="nonzero"
        The weight of each code entry in its class's loss. "nonzero" ignores the zeros of the code,
        "uniform" counts all entries equally, and "accuracy" uses each learner's held-out accuracy
        on each class. An array has the shape of `code_book_`, with its rows in the order of
        `classes_`.
    normalize : bool, default=True
        Whether to divide each class's loss by the sum of its weights.
    scale : {"max", "sign"}, optional
        How to rescale the scores first. "max" divides each learner's scores by their largest
        held-out magnitude and clips them to [-1, 1]. "sign" keeps only their signs.
    confidence : {"auto", "loss", "margin"}, default="auto"
        The confidence measure: the negated loss of the best class, or its margin over the
        runner-up. "auto" uses the loss unless the margin is clearly better on held-out rows.
        `operating_point_.settings` shows which is in use.

    Attributes
    ----------
    rho_ : ndarray of shape (n_rates,)
        The abstention rates that were tried, sorted.
    bands_ : ndarray of shape (n_rates, n_learners, 2)
        The band `(low, high)` for each rate and learner, in the units of the unscaled scores.
    weights_ : str or ndarray of shape (n_classes, n_learners)
        The weights in use. With "accuracy", the measured accuracies.
    scales_ : ndarray of shape (n_learners,) or None
        With `scale="max"`, the divisor of each learner's scores.

    See Also
    --------
    rate_bands : Compute such bands from an array of scores.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> decoder = TrimmedLossDecoder(rho=[0, 0.1])
    >>> model = ECOCClassifier(LinearSVC(), code="ovo", decoder=decoder).fit(X, y)
    >>> model.decoder_.bands_.shape
    (2, 3, 2)
    """

    def __init__(
        self,
        loss: str = "hinge",
        *,
        rho: ArrayLike | None = None,
        weights: str | ArrayLike = "nonzero",
        normalize: bool = True,
        scale: str | None = None,
        confidence: str = "auto",
    ) -> None:
        super().__init__(
            loss, weights=weights, normalize=normalize, scale=scale, confidence=confidence
        )
        self.rho = rho

    def _learns(self) -> bool:
        return True

    def _rates(self) -> Array:
        if self.rho is None:
            return np.arange(21) / 20
        rates = np.unique(as_floats(np.atleast_1d(as_array(self.rho, "rho")), "rho", 1))
        if not len(rates) or not ((rates >= 0) & (rates <= 1)).all():
            raise ValueError(f"rho must be one or more fractions between 0 and 1, not {self.rho!r}")
        return rates

    def _describe(self, decodings: list[LossDecoding]) -> list[dict[str, object]]:
        self.rho_ = self._rates()
        self.bands_ = np.array([decoding.bands for decoding in decodings])
        return [{"rho": rho} for rho in self.rho_.tolist()]

    def _decodings(self, held: HeldOut, code: Array) -> list[LossDecoding]:
        (decoding,) = super()._decodings(held, code)
        sets = rate_bands(
            held.y,
            held.scores,
            code,
            self._rates(),
            sample_weight=held.weights,
            n_threads=held.n_threads,
        )
        return [replace(decoding, bands=bands) for bands in sets]
