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
    """Held-out rows, and the threshold for each answer that earlier rules have set.

    `plan` holds other rows, which a guarantee may use to aim its tests.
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
        """The same with these answers' thresholds raised to at least `threshold`."""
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
    """Picks a threshold on held-out rows. A new rule is one subclass."""

    confidence_level: float | None = None
    labels: tuple[Hashable, ...] | None = None
    # Whether the rule needs to know which rows are wrong.
    needs_labels: ClassVar[bool] = True

    @property
    def turn(self) -> Turn:
        return Turn.ALL_CLASSES if self.labels is None else Turn.SOME_CLASSES

    @abstractmethod
    def pick(self, calibration: Calibration) -> float:
        """The threshold for the rule's `answers`."""

    def answers(self, classes: Classes) -> Array:
        """Which answers the threshold applies to."""
        if self.labels is None:
            return np.ones(len(classes), bool)
        named = self._named(classes)
        if named[-1]:
            raise ValueError(
                f"{self} names the label of unknown rows, which is never an answer; use MaxMiss"
            )
        return named[:-1]

    def _named(self, classes: Classes) -> Array:
        """Which classes `labels` names; the last entry is for unknown rows."""
        assert self.labels is not None
        numbers = classes.numbers(np.fromiter(self.labels, object), f"`labels` of {self}")
        return np.bincount(numbers, minlength=len(classes) + 1) > 0

    def objective(self, calibration: Calibration) -> float:
        """What the rule makes least, when it has several candidates to choose from."""
        return calibration.rejected_share.rate

    def measure(self, calibration: Calibration) -> Target | None:
        """The rule's target beside the rate that the thresholds give, if it has a target."""
        return None

    def audit(self, sample: Calibration, point: OperatingPoint) -> Target | None:
        """`measure` on new rows, for a model that states `point`."""
        # A target that was met by rejecting all of its rows has nothing to break it.
        stated = point.class_thresholds
        thresholds = [
            stated.get(label, point.threshold) for label in sample.classes.labels.tolist()
        ]
        target = self.measure(sample)
        is_closed = np.isposinf(thresholds)[self.answers(sample.classes)].all()
        return None if is_closed and target is not None and not target.measured.n_rows else target

    def explain_failure(self, calibration: Calibration) -> str | None:
        """A warning that the rule is not met, or only by rejecting all of its rows."""
        return None

    def mean_cost(self, calibration: Calibration) -> float | None:
        return None

    def cost_table(self, classes: Classes) -> Array | None:
        """Costs by class, if the rule wants the answers of least expected cost."""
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
    """Rejects rows whose confidence is below a value of your choice.

    Parameters
    ----------
    value : float
        On the scale of `Decisions.confidence`. `with_reject` and `calibrate` keep the scale that
        the model has; `fit` uses the decoder's first one.
    labels : list of labels, optional
        The rule then binds only rows with one of these answers.

    Examples
    --------
    >>> Threshold(float("inf"), labels=["close_account"])  # This answer always goes to review.
    Threshold(value=inf, labels=('close_account',))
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
