"""ROECOC: columns that abstain at least cost, and a code whose zeros are rewritten."""

from numbers import Real
from typing import Any

import numpy as np

from ._decoders import Decoder, class_shares, offer
from ._functions import cost_bands
from ._held_out import CrossFit, HeldOut, Outcome
from ._input import Array, expect_choice
from ._results import Costs
from ._state import Candidate, LossHead, Verdict

# What "auto" chooses from, the least invasive first.
_RECODINGS = (None, 0.99, 0.95, 0.9, 0.8, 0.7, 0.6, "plurality")
_PAPER_COSTS = Costs(6, 3, 1, 1)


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
        costs: Any = _PAPER_COSTS,
        *,
        recode: Any = "auto",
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
        options: tuple[Any, ...] = (
            (self.recode,) if self.recode != "auto" else (None,) if code.all() else _RECODINGS
        )

        cross_fit: CrossFit = [
            (held[test], [*self._heads(held[train], code, options)]) for train, test in held.folds()
        ]
        chosen = _best_recoding(cross_fit, len(options))
        self.recode_ = options[chosen]
        (head,) = self._heads(held, code, (self.recode_,))
        self.code_book_, self.bands_ = head.code, head.bands
        return offer(
            [head],
            [{"recode": self.recode_}],
            self.confidence,
            held,
            [(rows, [heads[chosen]]) for rows, heads in cross_fit],
        )

    def _heads(self, held: HeldOut, code: Array, recodings: tuple[Any, ...]) -> list[LossHead]:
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
            low, high = np.zeros((2, code.shape[1])) if bands is None else bands.T
            minus, plus = held.scores < low, held.scores > high
            shares = [
                class_shares(held, answer, len(code)) for answer in (minus, ~(minus | plus), plus)
            ]
            codes = [_recoded(code, recoding, *shares) for recoding in recodings]
        return [
            LossHead(recoded, "hamming", "uniform", True, self.decoding, bands) for recoded in codes
        ]


def _recoded(code: Array, recoding: Any, minus: Array, abstain: Array, plus: Array) -> Array:
    if recoding is None:
        return code
    leading = np.maximum(minus, plus)
    enough = leading > abstain if recoding == "plurality" else leading >= recoding
    return np.where((code == 0) & enough, np.sign(plus - minus), code).astype(np.int8)


def _best_recoding(cross_fit: CrossFit, n_options: int) -> int:
    """The option with the fewest errors, among those a standard error ahead of the first."""
    best, most_gained = 0, 0.0
    for option in range(n_options if n_options > 1 else 0):
        outcome = Outcome.of(cross_fit, option, Verdict())
        right = (outcome.decisions.label == outcome.y).astype(float)
        if option == 0:
            plain, mass = right, np.ones(len(right)) if outcome.weights is None else outcome.weights
        gained = mass @ (right - plain)
        if gained > max(most_gained, np.sqrt(mass @ np.abs(right - plain))):
            best, most_gained = option, gained
    return best
