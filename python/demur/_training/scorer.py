"""What gives a fitted model the scores that it decodes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._runtime.engine import Engine
from .._runtime.stages import LinearColumns
from .._stored import Versioned, private_record
from .._validation.arrays import Array, Rows


class Scorer(Versioned, ABC):
    @cached_property
    def engine(self) -> Engine:
        """The engine whose `tabulate` gives the scores."""
        return self._build_engine()

    @property
    def learners(self) -> list[object]:
        """The fitted estimators behind the scores."""
        return []

    @abstractmethod
    def _build_engine(self) -> Engine: ...


@private_record
@dataclass(frozen=True, eq=False)
class PrecomputedScorer(Scorer):
    """The input is the scores, or a binary score that `columns` turns into one for each class."""

    n_scores: int
    columns: LinearColumns | None = None

    def _build_engine(self) -> Engine:
        return Engine.for_scoring(self.n_scores, self.columns)


@private_record
@dataclass(frozen=True, eq=False)
class PooledScorer(Scorer):
    """The scores of several classifiers, side by side."""

    members: tuple[Scorer, ...]

    @property
    def learners(self) -> list[object]:
        return [learner for member in self.members for learner in member.learners]

    def _build_engine(self) -> Engine:
        width = sum(member.engine.prepared(False).shape[1] for member in self.members)
        return Engine.for_scoring(width, score=self.call)

    def call(self, X: Rows, first_row: int) -> Array:
        return np.hstack([one.engine.tabulate(X, first_row=first_row) for one in self.members])
