"""All that a fitted estimator knows, in one record that is only ever replaced whole."""

from dataclasses import dataclass
from functools import cached_property

from .._decoding.base import Candidate
from .._reject.frontier import Frontier
from .._runtime.predictor import Predictor
from .._runtime.stages import Stages
from .._stored import Versioned, private_record
from .._training.scorer import Scorer
from .._validation.arrays import Array
from .._validation.features import Features
from .operation import Operation


@private_record
@dataclass(frozen=True, eq=False)
class FittedModel(Versioned):
    """`plan` holds the rates on the rows of `fit`, by which a later guarantee aims its tests."""

    features: Features
    classes: Array
    scorer: Scorer
    candidates: list[Candidate]
    operation: Operation
    plan: Frontier
    decoder_rows: int | None

    @property
    def stages(self) -> Stages:
        chosen = self.operation.chosen
        return Stages(None, self.scorer.engine.columns, chosen.decoding, chosen.rejector)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.features, self.classes, self.stages, self.scorer.engine.score)
