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
    """One way of decoding that a rule may pick, and the settings that name it."""

    decoding: Decoding
    rejector: Rejector
    settings: dict[str, object] = field(default_factory=dict)
    familiarity: Familiarity | None = None


class Decoder(Versioned, BaseEstimator):
    """Settings for turning column scores into a class and a confidence."""

    def _learns(self) -> bool:
        """Whether fitting learns more than a number or two, so that its rows are no longer new."""
        return True

    def _check(self, code: Array) -> None:
        """Refuses impossible settings, before any learner is trained."""
        rows = HeldOut(np.zeros((1, code.shape[1])), np.zeros(1, np.int64), None, np.zeros(1, int))
        type(self)(**self.get_params())._fit(rows, code)

    def _fit(self, held: HeldOut, code: Array) -> tuple[list[Candidate], CrossFit]:
        """The candidates, simplest first, and their decodings as fitted without each fold."""
        raise NotImplementedError
