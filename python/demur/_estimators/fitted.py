"""All that a fitted estimator knows, in one record that is only ever replaced whole."""

from dataclasses import dataclass, replace
from functools import cached_property

from .._decoding.base import Candidate
from .._reject.outcomes import Outcomes
from .._reject.rule_list import Reject, RuleList
from .._runtime.predictor import Predictor
from .._runtime.stages import Stages
from .._stored import Versioned, private_record
from .._training.scorer import Scorer
from .._training.seen_rows import SeenRows
from .._validation.classes import Classes
from .._validation.features import Features
from .operation import Operation, operate


@private_record
@dataclass(frozen=True, eq=False)
class FittedModel(Versioned):
    """`plan` holds the outcomes on the rows of `fit`, by which a later guarantee aims its tests.

    `calibrated` says that the operating point comes from rows that were given after `fit`.
    """

    features: Features
    classes: Classes
    scorer: Scorer
    candidates: list[Candidate]
    operation: Operation
    plan: Outcomes
    seen: SeenRows | None
    calibrated: bool = False

    @property
    def stages(self) -> Stages:
        chosen = self.operation.chosen.candidate
        return Stages(
            None, self.scorer.engine.columns, chosen.decoding, chosen.rejector, chosen.familiarity
        )

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.features, self.classes.labels, self.stages, self.scorer.engine.score)

    def with_reject(self, reject: Reject) -> "FittedModel":
        """The model under rules that need no rows."""
        rules = RuleList(reject)
        rules.check(self.classes)
        if rules.guarantees:
            raise ValueError(
                "a guarantee needs rows that nothing was chosen on; call calibrate(X, y, "
                f"reject={rules.guarantees[0]}) with new rows"
            )
        if rules.cost_table(self.classes) is not None:
            raise ValueError(
                "costs by class change the labels, so they need rows; call calibrate(X, y, "
                "reject=MinCost(...))"
            )
        operation = operate(reject, self.classes, self.operation.options, self.operation.chosen)
        return replace(self, operation=operation)
