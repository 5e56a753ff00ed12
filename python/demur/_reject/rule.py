"""What every rule is, and what it is given to pick its threshold."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum, auto
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._stored import Versioned, public
from .._validation.arrays import Array
from .._validation.classes import Classes
from .._validation.parameters import as_number
from .operating_point import OperatingPoint, Target
from .outcomes import Outcomes
from .shares import Share


@dataclass(frozen=True, eq=False)
class Calibration:
    """Held-out rows, and the threshold for each predicted class that earlier rules have set.

    `plan` holds other rows, from which a guarantee may choose which thresholds to test.
    """

    outcomes: Outcomes
    classes: Classes
    thresholds: Array
    plan: Outcomes | None = None

    @cached_property
    def accepted(self) -> Array:
        return self.outcomes.accepted(self.thresholds)

    @property
    def rejected_share(self) -> Share:
        return self.outcomes.share(~self.accepted, self.outcomes.everything)

    @property
    def error_share(self) -> Share:
        return self.outcomes.share(self.accepted & self.outcomes.wrong, self.outcomes.everything)

    def raised(self, answers: Array, threshold: float) -> "Calibration":
        """A copy with these predicted classes' thresholds raised to at least `threshold`."""
        floor = np.where(answers, threshold, -np.inf)
        if (floor <= self.thresholds).all():
            return self
        return replace(self, thresholds=np.maximum(self.thresholds, floor))


class Turn(IntEnum):
    """When a rule of a list picks. Each sees what those before it already reject."""

    FIXED = auto()
    SOME_CLASSES = auto()
    ALL_CLASSES = auto()
    BUDGET = auto()


class Rule(Versioned, ABC):
    """The base of all reject rules, each of which picks a threshold on held-out rows.

    A new rule is one subclass. The methods are for `RuleList` to call, not for users, so they are
    marked as private for the API reference.
    """

    confidence_level: float | None = None
    labels: tuple[Hashable, ...] | None = None
    # Whether the rule needs to know which rows are wrong.
    needs_labels: ClassVar[bool] = True

    @property
    def turn(self) -> Turn:
        """When the rule picks its threshold, relative to the others in a list.

        :meta private:
        """
        return Turn.ALL_CLASSES if self.labels is None else Turn.SOME_CLASSES

    @abstractmethod
    def pick(self, calibration: Calibration) -> float:
        """Choose the threshold for the predicted classes that `answers` selects.

        :meta private:
        """

    def answers(self, classes: Classes) -> Array:
        """Return a mask of the predicted classes that the threshold applies to.

        :meta private:
        """
        if self.labels is None:
            return np.ones(len(classes), bool)
        named = self._named(classes)
        if named[-1]:
            raise ValueError(
                f"{self} names the `unknown` label, which is never predicted; to limit how many "
                "such rows are accepted, use MaxMiss"
            )
        return named[:-1]

    def _named(self, classes: Classes) -> Array:
        """Which classes `labels` names; the last entry is for unknown rows."""
        assert self.labels is not None
        numbers = classes.numbers(np.fromiter(self.labels, object), f"`labels` of {self}")
        return np.bincount(numbers, minlength=len(classes) + 1) > 0

    def objective(self, calibration: Calibration) -> float:
        """Return the value to minimise when choosing among several decoder settings.

        :meta private:
        """
        return calibration.rejected_share.rate

    def measure(self, calibration: Calibration) -> Target | None:
        """Return the rule's target with the rate that the thresholds give, if it has a target.

        :meta private:
        """
        return None

    def audit(self, sample: Calibration, point: OperatingPoint) -> Target | None:
        """Measure the target on new rows, for a model whose operating point is `point`.

        :meta private:
        """
        # A target that was met by rejecting all of its rows has nothing to break it.
        stated = point.class_thresholds
        thresholds = [
            stated.get(label, point.threshold) for label in sample.classes.labels.tolist()
        ]
        target = self.measure(sample)
        is_closed = np.isposinf(thresholds)[self.answers(sample.classes)].all()
        return None if is_closed and target is not None and not target.measured.n_rows else target

    def explain_failure(self, calibration: Calibration) -> str | None:
        """Return the warning for a target that is not met, or only by rejecting all of its rows.

        :meta private:
        """
        return None

    def mean_cost(self, calibration: Calibration) -> float | None:
        """Return the mean cost per row, if the rule has costs.

        :meta private:
        """
        return None

    def cost_table(self, classes: Classes) -> Array | None:
        """Return the per-class costs, if the rule predicts the class of lowest expected cost.

        :meta private:
        """
        return None

    def _hold_labels(self) -> None:
        """Checks `labels`, and makes it a tuple so that the rule is immutable and comparable."""
        if self.labels is None:
            return
        if isinstance(self.labels, str | bytes) or not isinstance(self.labels, Iterable):
            raise TypeError(f"labels must be a list, such as [{self.labels!r}]")
        labels = tuple(
            label.item() if isinstance(label, np.number | np.str_) else label
            for label in self.labels
        )
        if not labels:
            raise ValueError("labels is empty; name at least one class")
        object.__setattr__(self, "labels", labels)

    def __repr__(self) -> str:
        shown = (field.name for field in fields(self) if field.repr)  # type: ignore[arg-type]
        values = {name: getattr(self, name) for name in shown}
        given = [f"{name}={value!r}" for name, value in values.items() if value is not None]
        return f"{type(self).__name__}({', '.join(given)})"


@public
@dataclass(frozen=True, repr=False)
class Threshold(Rule):
    """Reject rows whose confidence is below a fixed value.

    Unlike the other rules, it is not tuned on held-out rows and makes no promise about any rate.
    The model's `operating_point_` still shows the rates that it gave.

    Parameters
    ----------
    value : float
        The lowest confidence that is accepted, on the scale of `Decisions.confidence`. If the
        decoder offers several confidence measures, `fit` uses the first, while `with_reject` and
        `calibrate` keep the one that the model already uses.
    labels : list of labels, optional
        Apply the rule only to rows that are predicted as one of these classes. With a `value` of
        infinity, those predictions always go to review.

    See Also
    --------
    MaxReject : Choose the threshold from a review budget.
    MaxRisk : Choose the threshold from an error target.

    Examples
    --------
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed", reject=Threshold(0.75)).fit(proba, y)
    >>> model.decide(proba).rejected
    array([False,  True, False,  True])

    Send every prediction of class 1 to review:

    >>> model.with_reject(Threshold(float("inf"), labels=[1])).decide(proba).rejected
    array([False, False,  True,  True])
    """

    value: float
    labels: tuple[Hashable, ...] | None = field(default=None, kw_only=True)
    needs_labels = False

    def __post_init__(self) -> None:
        as_number(self.value, "value")
        self._hold_labels()

    @property
    def turn(self) -> Turn:
        return Turn.FIXED

    def pick(self, calibration: Calibration) -> float:
        return float(self.value)
