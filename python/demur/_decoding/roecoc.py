"""ROECOC: binary learners that abstain at the lowest cost, and a code whose zeros are rewritten."""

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
    """A Hamming decoder with abstaining learners and a re-encoded code (ROECOC).

    Each binary learner abstains inside the band of scores with the lowest held-out cost. A zero in
    the code is then replaced by the sign that the learner tends to give that class, without
    retraining (Lei, Song and Luo). The published method is `recode="plurality"`.

    Pass it as `decoder` to `ECOCClassifier`, which fits it.

    Parameters
    ----------
    costs : Costs, array-like of shape (n_learners, 4) or None, default=Costs(6, 3, 1, 1)
        The costs that set the bands, for all learners or for each one. With None no learner
        abstains; together with a float as `recode`, that is ReECOC.
    recode : {"auto", "plurality"}, float or None, default="auto"
        How a zero in the code is replaced, given the learner's outputs on that class. "plurality"
        takes the most frequent output. A float takes the more frequent sign if at least this
        fraction of the class gets it. None keeps the zeros. "auto" compares these on held-out rows,
        and keeps the zeros unless another choice is clearly better.
    decoding : {"fill_twice", "erasure"}, default="fill_twice"
        How abstentions are decoded. "fill_twice", the paper's method, fills them with -1 and then
        with +1, and takes the better of the two nearest classes. "erasure" takes the nearest class
        on the learners that did not abstain.
    confidence : {"auto", "loss", "margin"}, default="auto"
        The confidence measure: the negated Hamming loss of the best class, or its margin over the
        runner-up. "auto" uses the loss unless the margin is clearly better on held-out rows. Rows
        with equal votes are ranked by their hinge margin.

    Attributes
    ----------
    code_book_ : ndarray of shape (n_classes, n_learners)
        The code after re-encoding.
    bands_ : ndarray of shape (n_learners, 2) or None
        The band `(low, high)` of each learner, or None without costs.
    recode_ : "plurality", float or None
        The re-encoding in use.

    See Also
    --------
    cost_bands : Compute such bands from an array of scores.
    CodeDisplay : Plot the re-encoded code.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> decoder = ROECOCDecoder(Costs(6, 3, 1, 1), recode="plurality")
    >>> model = ECOCClassifier(LinearSVC(), code="ovo", decoder=decoder).fit(X, y)
    >>> model.decoder_.bands_.shape
    (3, 2)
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
            expect_choice(
                self.recode, "recode, unless it is a fraction,", ("auto", "plurality", None)
            )
        elif not 0 < float(self.recode) <= 1:
            raise ValueError(f"recode must be a fraction above 0 and at most 1, not {self.recode}")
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
