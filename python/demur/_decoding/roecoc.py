"""ROECOC: columns that abstain at least cost, and a code whose zeros are rewritten."""

from numbers import Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arrays.functions import cost_bands
from .._arrays.records import Costs
from .._runtime.stages import LossDecoding
from .._stored import public
from .._validation.arrays import Array
from .._validation.parameters import expect_choice
from .base import Candidate, Decoder
from .held_out import CrossFit, HeldOut
from .loss import class_shares, loss_candidates

Recoding: TypeAlias = str | float | None

# What "auto" chooses from, the least invasive first.
_RECODINGS = (None, 0.99, 0.95, 0.9, 0.8, 0.7, 0.6, "plurality")
_PAPER_COSTS = Costs(6, 3, 1, 1)


@public
class ROECOCDecoder(Decoder):
    """Hamming decoding of columns that may abstain, on a re-encoded code.

    Parameters
    ----------
    costs : Costs, one for each column, or None
        They set each column's band. With None no column abstains; together with a share as
        `recode`, that is ReECOC.
    recode : "auto", "plurality", float or None
        How a zero of the code is rewritten from the column's answers on that class: to the most
        frequent answer, to a sign that at least this share of the class gives, or never. "auto"
        compares those on held-out rows, and rewrites nothing unless that is clearly better.
    decoding : {"fill_twice", "erasure"}
        The paper's rule, or the nearest row on the positions that did not abstain.
    confidence : {"auto", "loss", "margin"}
        As in `LossDecoder`. Rows with equal votes are ordered by their hinge margin.

    Attributes
    ----------
    code_book_ : array of shape (K, L)
        The code after re-encoding.
    bands_ : array of shape (L, 2), or None
    recode_ : "plurality", float or None
    """

    def __init__(
        self,
        costs: Costs | ArrayLike | None = _PAPER_COSTS,
        *,
        recode: Recoding = "auto",
        decoding: str = "fill_twice",
        confidence: str = "auto",
    ) -> None:
        self.costs = costs
        self.recode = recode
        self.decoding = decoding
        self.confidence = confidence

    def _fit(self, held: HeldOut, code: Array) -> tuple[list[Candidate], CrossFit]:
        expect_choice(self.decoding, "decoding", ("fill_twice", "erasure"))
        if not isinstance(self.recode, Real) or isinstance(self.recode, bool):
            expect_choice(self.recode, "recode, unless it is a share,", ("auto", "plurality", None))
        elif not 0 < float(self.recode) <= 1:
            raise ValueError(f"recode must be a share above 0 and at most 1, not {self.recode}")
        options: tuple[Recoding, ...] = (
            (self.recode,) if self.recode != "auto" else (None,) if code.all() else _RECODINGS
        )

        cross_fit: CrossFit = [
            (held[test], [*self._decodings(held[train], code, options)])
            for train, test in held.folds()
        ]
        chosen = _best_recoding(cross_fit, len(options))
        self.recode_ = options[chosen]
        (decoding,) = self._decodings(held, code, (self.recode_,))
        self.code_book_ = decoding.code
        self.bands_ = decoding.bands
        return loss_candidates(
            [decoding],
            [{"recode": self.recode_}],
            self.confidence,
            held,
            [(rows, [decodings[chosen]]) for rows, decodings in cross_fit],
        )

    def _decodings(
        self, held: HeldOut, code: Array, recodings: tuple[Recoding, ...]
    ) -> list[LossDecoding]:
        bands = (
            None
            if self.costs is None
            else cost_bands(
                held.y,
                held.scores,
                code,
                self.costs,
                sample_weight=held.weights,
                n_threads=held.n_threads,
            )
        )
        codes = [code]
        if recodings != (None,):
            ends = np.zeros((code.shape[1], 2)) if bands is None else bands
            sides = _core.band_sides(held.scores, ends)
            shares = [class_shares(held, sides == side, len(code)) for side in (-1, 0, 1)]
            codes = [_recoded(code, recoding, *shares) for recoding in recodings]
        return [
            LossDecoding(recoded, "hamming", "uniform", True, self.decoding, bands)
            for recoded in codes
        ]


def _recoded(code: Array, recoding: Recoding, minus: Array, abstain: Array, plus: Array) -> Array:
    if recoding is None:
        return code
    leading = np.maximum(minus, plus)
    enough = leading > abstain if recoding == "plurality" else leading >= np.float64(recoding)
    return np.where((code == 0) & enough, np.sign(plus - minus), code).astype(np.int8)


def _best_recoding(cross_fit: CrossFit, n_options: int) -> int:
    """The option with the fewest errors, among those a standard error ahead of the first."""
    if n_options == 1:
        return 0
    mass = np.concatenate([rows.mass for rows, _ in cross_fit])
    first, *others = (
        np.concatenate([rows.answers(decodings[option]) == rows.y for rows, decodings in cross_fit])
        for option in range(n_options)
    )
    best = 0
    most_gained = 0.0
    for option, right in enumerate(others, start=1):
        gained = mass @ (right.astype(float) - first)
        if gained > max(most_gained, np.sqrt(mass @ (right != first))):
            best = option
            most_gained = gained
    return best
