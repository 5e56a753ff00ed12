"""All that a fitted estimator knows, in one record that is only ever replaced whole."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._decoding.base import Candidate
from .._reject.audit import Promise
from .._reject.drift import Reference
from .._reject.operating_point import OperatingPoint
from .._reject.outcomes import Outcomes
from .._reject.rule_list import Reject, RuleList
from .._runtime.predictor import Predictor
from .._runtime.stages import Stages
from .._stored import Versioned, private_record
from .._training.parts import members_of
from .._training.scorer import Scorer
from .._training.seen_rows import SeenRows
from .._validation.arrays import Rows
from .._validation.cells import as_cells, row_hashes
from .._validation.classes import Classes
from .._validation.features import Features
from .operation import Operation, operate


@private_record
@dataclass(frozen=True, eq=False)
class FittedModel(Versioned):
    """A fitted estimator's state.

    `plan` holds the outcomes on the rows of `fit`, from which a later guarantee chooses which
    thresholds to test. `calibrated` says that the operating point comes from rows given after
    `fit`.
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

    @cached_property
    def point(self) -> OperatingPoint:
        """The operating point, with the share of unknown rows that its rates assume."""
        outcomes = self.operation.chosen.outcomes
        if self.classes.unknown is None or outcomes.detail != "classes":
            return self.operation.point
        share = outcomes.share(outcomes.truth == len(self.classes), outcomes.everything)
        return self.operation.point._assuming(self.classes.unknown, share.rate)

    @cached_property
    def promise(self) -> Promise:
        operation = self.operation
        thresholds = np.broadcast_to(self.stages.rejector.thresholds, len(self.classes))
        reference = Reference.of(operation.chosen.outcomes, thresholds)
        return Promise(self.classes, operation.reject, operation.point, reference)

    def with_reject(self, reject: Reject) -> "FittedModel":
        """The model under rules that need no rows."""
        rules = RuleList(reject)
        rules.check(self.classes)
        if rules.guarantees:
            raise ValueError(
                "a guarantee needs rows that were not used for training or tuning; call "
                f"calibrate(X, y, reject={rules.guarantees[0]}) with new rows"
            )
        if rules.cost_table(self.classes) is not None:
            raise ValueError(
                "per-class costs change the predictions, so with_reject cannot apply them; call "
                "calibrate(X, y, reject=MinCost(...)) with new rows"
            )
        operation = operate(reject, self.classes, self.operation.options, self.operation.chosen)
        return replace(self, operation=operation)


def expect_new_to_frozen_models(estimator: object, X: Rows, n_threads: int | None) -> None:
    """A frozen demur model knows the rows that it was trained on, unlike other classifiers."""
    for member in members_of(estimator):
        fitted = getattr(member, "_fitted", None) if isinstance(member, FrozenEstimator) else None
        if isinstance(fitted, FittedModel) and fitted.seen is not None:
            fitted.seen.expect_new(row_hashes(as_cells(X), True, n_threads))
