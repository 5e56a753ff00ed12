"""What every trainer is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from sklearn.base import BaseEstimator

from ..._decoding.held_out import HeldOut
from ..._validation.arrays import Array
from ..column_learners import ColumnLearners
from ..data import TrainingData
from ..splits import Split


@dataclass(frozen=True)
class Trainer(ABC):
    """Trains a binary learner for each code column."""

    learner: BaseEstimator
    n_jobs: int | None
    verbose: int

    def covers(self, data: TrainingData, splits: list[Split], final_rows: Array | None) -> bool:
        """Whether this trainer gives what the learner's own `fit` would."""
        return True

    @abstractmethod
    def train(
        self, code: Array, data: TrainingData, splits: list[Split], final_rows: Array | None
    ) -> tuple[ColumnLearners, HeldOut]:
        """The learners of `final_rows`, or else of the one split, and the held-out scores."""
