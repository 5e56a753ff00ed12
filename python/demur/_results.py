"""The records that calls return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ._input import Array


class Costs(NamedTuple):
    """What a column pays for each outcome but a right answer."""

    false_negative: float
    false_positive: float
    reject_positive: float
    reject_negative: float


@dataclass(slots=True, eq=False)
class RocHull:
    """The upper convex hull of a ROC curve; `score >= threshold` is positive.

    `auc` is the area under the hull, which is at least that under the curve.
    """

    fpr: Array
    tpr: Array
    thresholds: Array
    auc: float


@dataclass(slots=True, eq=False)
class Decoded:
    """Each row's best class and its loss, the second class, and how much more loss that has."""

    label: Array
    loss: Array
    runner_up: Array
    margin: Array


def _area(reject: Array, height: Array, max_reject: float) -> float:
    if not 0 <= max_reject <= 1:
        raise ValueError(f"max_reject must be between 0 and 1, not {max_reject}")
    if not len(reject):
        return 0.0
    inside = np.searchsorted(reject, max_reject)
    x = np.append(reject[:inside], max_reject)
    y = np.append(height[:inside], np.interp(max_reject, reject, height))
    return float(np.diff(x) @ (y[1:] + y[:-1]) / 2)


@dataclass(slots=True, eq=False)
class ErrorRejectCurve:
    """What accepting rows with `confidence >= threshold` gives, for every threshold.

    `error` is the share of all rows that are accepted and wrong, and `risk` the share of accepted
    rows that are wrong.
    """

    reject: Array
    error: Array
    risk: Array
    thresholds: Array

    def area(self, max_reject: float = 1.0) -> float:
        """The area under `error` up to a reject rate."""
        return _area(self.reject, self.error, max_reject)

    @property
    def aurc(self) -> float:
        """The area under `risk`."""
        return _area(self.reject, self.risk, 1.0)


@dataclass(slots=True, eq=False)
class ErrorRejectHull:
    """The lower convex hull of several curves; `curve` is the one that each vertex comes from."""

    reject: Array
    error: Array
    thresholds: Array
    curve: Array

    def area(self, max_reject: float = 1.0) -> float:
        """The area under `error` up to a reject rate."""
        return _area(self.reject, self.error, max_reject)


@dataclass(frozen=True)
class OperatingPoint:
    """A model's threshold, and the rates that it gave on held-out rows.

    `settings` names the decoder's chosen candidate. `cost` is the mean cost under `MinCost`, and
    `confidence_level` is set only when the rule's target is guaranteed.
    """

    threshold: float
    reject: float
    error: float
    risk: float
    n_rows: int
    settings: dict[str, Any] = field(default_factory=dict)
    cost: float | None = None
    confidence_level: float | None = None


@dataclass(slots=True, eq=False)
class Decisions:
    """One entry a row. `label` always names a class; `rejected` says whether to trust it."""

    label: Array
    rejected: Array
    confidence: Array
    runner_up: Array

    def __len__(self) -> int:
        return len(self.label)

    def to_dict(self) -> dict[str, Array]:
        """The four arrays by name, as frame libraries take them. Lazy ones are computed."""
        return {name: np.asarray(getattr(self, name)) for name in self.__slots__}

    def to_pandas(self, index: Any = None) -> Any:
        """A pandas frame, optionally with the index of the frame that was decided."""
        import pandas

        return pandas.DataFrame(self.to_dict(), index=index)

    def to_polars(self) -> Any:
        """A polars frame."""
        import polars

        # From an object array polars would make a column of opaque objects.
        columns = self.to_dict().items()
        return polars.DataFrame(
            {name: a.tolist() if a.dtype == object else a for name, a in columns}
        )

    @classmethod
    def concatenate(cls, parts: Iterable["Decisions"]) -> "Decisions":
        """The decisions of several batches as one."""
        columns = zip(*(part.to_dict().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))
