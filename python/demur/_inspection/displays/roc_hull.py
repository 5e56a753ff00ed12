"""The plot of a ROC hull and its cost band."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ... import _core
from ..._arrays.functions import cost_bands, roc_hull
from ..._arrays.records import Costs, RocHull
from ..._estimators.pipelines import last_step, transform
from ..._stored import public
from ..._validation.arrays import Array, Rows, as_floats, checked_weights
from ..._validation.labels import as_labels, positives
from .base import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
class RocHullDisplay(Display):
    """A ROC convex hull, with the tangents that find the ends of a cost band.

    `tangents` holds the false positive rate, true positive rate and slope of each.
    """

    def __init__(
        self,
        hull: RocHull,
        *,
        tangents: Sequence[tuple[float, float, float]] = (),
        band: Array | None = None,
    ) -> None:
        self.hull = hull
        self.tangents = list(tangents)
        self.band = band

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Rows,
        y: ArrayLike,
        *,
        column: int,
        costs: Costs | ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """One column's hull and best band on X, by default for the decoder's costs."""
        model = last_step(estimator)
        if not 0 <= column < model.code_book_.shape[1]:
            raise ValueError(
                f"column must be from 0 to {model.code_book_.shape[1] - 1}, not {column}"
            )
        # Unknown rows are on neither side.
        sides = np.r_[model.code_book_[:, column], 0][
            model._fitted.classes.numbers(as_labels(y, "y"))
        ]
        scores = model.column_scores(transform(estimator, X))[:, column]
        weights = checked_weights(sample_weight, len(sides))
        costs = getattr(model.decoder_, "costs", None) if costs is None else costs
        costs = np.asarray(costs)[column] if np.asarray(costs).ndim == 2 else costs
        seen = sides != 0
        return cls.from_predictions(
            sides[seen],
            scores[seen],
            costs=costs,
            sample_weight=None if weights is None else weights[seen],
            ax=ax,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        costs: Costs | ArrayLike | None = None,
        pos_label: object = None,
        sample_weight: ArrayLike | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """The hull of any binary scores; with `costs`, also their band and its tangents."""
        positive = positives(y_true, pos_label)
        scores = as_floats(y_score, "y_score", 1).astype(float)
        hull = roc_hull(positive, scores, sample_weight=sample_weight)
        if costs is None:
            return cls(hull).plot(ax)
        (band,) = cost_bands(
            positive, scores[:, None], [[-1], [1]], costs, sample_weight=sample_weight
        )
        weights = checked_weights(sample_weight, len(scores))
        total = np.bincount(positive, weights, 2)
        low, high = band
        called_positive = (scores > high, scores >= low)
        tangents = []
        for called, prices in zip(
            called_positive, _core.band_tangents(np.ravel(costs).tolist()), strict=False
        ):
            counts = np.bincount(positive[called], None if weights is None else weights[called], 2)
            fpr, tpr = counts / total
            # What calling every negative, or missing every positive, would cost.
            all_false_alarms, all_misses = total * prices
            slope = all_false_alarms / all_misses if all_misses else np.inf
            tangents.append((fpr, tpr, slope))
        return cls(hull, tangents=tangents, band=band).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        ax = self._axes(ax)
        (self.line_,) = ax.plot(self.hull.fpr, self.hull.tpr, ".-")
        self.tangent_lines_ = []
        labels = [f"hull, area {self.hull.auc:.3f}"]
        for number, (fpr, tpr, slope) in enumerate(self.tangents):
            color = f"C{number + 1}"
            self.tangent_lines_.append(
                ax.axline((fpr, tpr), slope=slope, color=color, linestyle="--", linewidth=1)
            )
            ax.plot(fpr, tpr, "o", color=color)
            end = (
                ""
                if self.band is None
                else f"{('high', 'low')[number]} = {self.band[1 - number]:.3g}, "
            )
            labels.append(f"{end}slope {slope:.3g}")
        ax.set(
            xlabel="False positive rate",
            ylabel="True positive rate",
            xlim=(-0.02, 1.02),
            ylim=(-0.02, 1.02),
            aspect="equal",
        )
        self._legend([self.line_, *self.tangent_lines_], labels, loc="lower right")
        return self
