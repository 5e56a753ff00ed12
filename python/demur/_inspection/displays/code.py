"""The plot of a code matrix."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..._estimators.pipelines import last_step
from ..._stored import public
from ..._validation.arrays import Array, as_code
from .base import Display, name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
class CodeDisplay(Display):
    """A code matrix. With `before`, dots mark the entries that differ from that code."""

    def __init__(
        self,
        code: ArrayLike,
        *,
        classes: Sequence[object] | Array | None = None,
        before: ArrayLike | None = None,
    ) -> None:
        self.code = as_code(code)
        self.classes = list(range(len(self.code)) if classes is None else classes)
        self.before = self.code if before is None else as_code(before)
        if len(self.classes) != len(self.code) or self.before.shape != self.code.shape:
            raise ValueError(f"classes and before must match the code's shape {self.code.shape}")

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, recoded: bool = True, ax: "Axes | None" = None
    ) -> Self:
        """The code that a fitted `ECOCClassifier` decodes with, or the one it was trained on."""
        model = last_step(estimator)
        code = (
            getattr(model.decoder_, "code_book_", model.code_book_) if recoded else model.code_book_
        )
        return cls(code, classes=model.classes_, before=model.code_book_).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        ax = self._axes(ax)
        self.image_ = ax.imshow(
            self.code, cmap="RdBu", vmin=-1.4, vmax=1.4, aspect="auto", interpolation="nearest"
        )
        rows, columns = np.nonzero(self.code != self.before)
        (self.changes_,) = ax.plot(columns, rows, ".", color="white", markersize=4)
        name_ticks(ax.yaxis, self.classes)
        ax.locator_params(axis="x", integer=True)
        ax.set(
            xlabel="Column (blue +1, red -1" + (", dot re-encoded)" if len(rows) else ")"),
            ylabel="Class",
        )
        return self
