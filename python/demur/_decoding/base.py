"""What every decoder is."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator

from .._runtime.stages import Decoding, Familiarity, Rejector
from .._stored import Versioned, private_record
from .._validation.arrays import Array
from .held_out import CrossFit, HeldOut


@private_record
@dataclass(frozen=True, eq=False)
class Candidate(Versioned):
    """One decoder setting that a rule may choose, with the `settings` that describe it."""

    decoding: Decoding
    rejector: Rejector
    settings: dict[str, object] = field(default_factory=dict)
    familiarity: Familiarity | None = None


class Decoder(Versioned, BaseEstimator):
    """The base of all decoders, which turn the learners' scores into a class and a confidence."""

    def _learns(self) -> bool:
        """Whether fitting learns enough that its rows can no longer serve as held-out rows."""
        return True

    def _check(self, code: Array) -> None:
        """Refuses impossible settings, before any learner is trained."""
        rows = HeldOut(np.zeros((1, code.shape[1])), np.zeros(1, np.int64), None, np.zeros(1, int))
        type(self)(**self.get_params())._fit(rows, code)

    def _fit(self, held: HeldOut, code: Array) -> tuple[list[Candidate], CrossFit]:
        """The decoder's settings, simplest first, and their decodings fitted without each fold."""
        raise NotImplementedError
