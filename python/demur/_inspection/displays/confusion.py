"""The plot of a confusion matrix with rejections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..._arrays.decisions import Decisions
from ..._estimators.pipelines import decide, last_step
from ..._stored import public
from ..._validation.arrays import Array, Rows
from ..reports import tally
from .base import Display, name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
class RejectConfusionDisplay(Display):
    """A confusion matrix with a last column for the rejected rows."""

    def __init__(self, matrix: Array, classes: Sequence[object] | Array) -> None:
        self.matrix = np.asarray(matrix)
        self.classes = list(classes)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Rows,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """The decisions of a fitted model or `Pipeline` on X."""
        return cls.from_predictions(
            y,
            decide(estimator, X),
            classes=last_step(estimator)._fitted.classes.with_unknown,
            sample_weight=sample_weight,
            ax=ax,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        decisions: Decisions,
        *,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Decisions that were already made."""
        found, matrix = tally(y_true, decisions, classes, sample_weight)
        return cls(matrix, found).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        ax = self._axes(ax)
        self.image_ = ax.imshow(self.matrix, cmap="Blues", vmin=0)
        ax.axvline(len(self.classes) - 0.5, color="black", linewidth=1)
        if len(self.classes) <= 20:
            for (row, column), count in np.ndenumerate(self.matrix):
                dark = count > self.matrix.max() / 2
                ax.text(
                    column,
                    row,
                    f"{count:.6g}",
                    ha="center",
                    va="center",
                    color="white" if dark else "black",
                    fontsize="small",
                )
        name_ticks(ax.xaxis, [*self.classes, "rejected"], rotation=90)
        name_ticks(ax.yaxis, self.classes)
        ax.set(xlabel="Decision", ylabel="True class")
        return self
