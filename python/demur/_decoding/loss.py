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
    """A candidate for each decoding and each confidence measure."""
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
    """For each class and column, the share of the class's rows for which `holds` is true."""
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
    """Picks the class whose code word has the least loss on the scores.

    Parameters
    ----------
    loss : {"hinge", "hamming", "linear", "quadratic", "exponential", "logistic", "deviance"}
    weights : {"nonzero", "uniform", "accuracy"} or array of shape (K, L)
        How much each entry of the code counts. "accuracy" is each column's held-out accuracy on
        each class.
    normalize : bool
        Whether a class's loss is divided by the sum of its weights.
    scale : {None, "max", "sign"}
        "max" divides each column by its largest held-out magnitude and clips to [-1, 1]; "sign"
        keeps only the sign.
    confidence : {"auto", "loss", "margin"}
        Minus the least loss, or the margin to the runner-up. "auto" offers both, in that order.

    Attributes
    ----------
    weights_ : str or array of shape (K, L)
    scales_ : array of shape (L,), or None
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
    # A class that no column was seen to get right still needs weights.
    return np.where(accuracies.any(axis=1, keepdims=True), accuracies, np.abs(code))


@public
class TrimmedLossDecoder(LossDecoder):
    """Loss decoding in which each column's least reliable scores count as 0.

    Parameters
    ----------
    rho : float or sequence of float, optional
        The shares of its rows on which a column may abstain; each gives a candidate. By default
        0 to 1 in steps of 0.05. The other parameters are those of `LossDecoder`.

    Attributes
    ----------
    rho_ : array of shape (R,)
    bands_ : array of shape (R, L, 2)
        In the units of the scores before any scaling.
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
            raise ValueError(f"rho must be one or more shares between 0 and 1, not {self.rho!r}")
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
