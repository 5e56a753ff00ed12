"""The plot of a ROC hull and its cost band."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ... import _core
from ..._arrays.functions import cost_bands, roc_hull
from ..._arrays.records import Costs, RocHull
from ..._estimators.pipelines import last_ecoc, transform
from ..._stored import public
from ..._validation.arrays import Array, Rows, as_floats, checked_weights
from ..._validation.labels import as_labels, positives
from .base import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
class RocHullDisplay(Display):
    """Plot of a ROC convex hull, with the tangents that give the ends of an abstention band.

    Create one with `from_estimator` or `from_predictions`. It needs matplotlib.

    Parameters
    ----------
    hull : RocHull
        The result of `roc_hull`.
    tangents : sequence of (float, float, float), default=()
        The false positive rate, true positive rate and slope of each tangent. That of the band's
        high end comes first.
    band : array-like of shape (2,), optional
        The band `(low, high)`, whose ends are shown in the legend.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The hull.
    tangent_lines_ : list of matplotlib.lines.Line2D
        The tangents.
    ax_ : matplotlib.axes.Axes
        The axes that were drawn on.
    figure_ : matplotlib.figure.Figure
        The figure that holds them.

    See Also
    --------
    roc_hull : Compute the hull.
    cost_bands : Compute the band.

    Examples
    --------
    >>> y_true, y_score = [0, 1, 0, 1], [1, 2, 3, 4]
    >>> display = RocHullDisplay.from_predictions(y_true, y_score, costs=Costs(6, 3, 1, 1))
    >>> display.band
    array([1.5, 3.5])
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
        """Plot the ROC hull of one binary learner of a fitted `ECOCClassifier`.

        Only the rows of the classes that the learner was trained on are used. The band is the best
        one for these rows, so it can differ from the decoder's.

        Parameters
        ----------
        estimator : estimator
            A fitted `ECOCClassifier`, or a `Pipeline` or fitted search that ends in one.
        X : array-like, DataFrame or sparse matrix
            Rows that the model was not trained on.
        y : array-like of shape (n_samples,)
            The true labels.
        column : int
            The index of the learner's code column.
        costs : Costs or array-like of shape (n_learners, 4), optional
            The costs that set the band. By default those of a `ROECOCDecoder`; with other decoders
            no band is drawn.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        RocHullDisplay
            The display, already plotted.
        """
        model = last_ecoc(estimator)
        if not 0 <= column < model.code_book_.shape[1]:
            raise ValueError(
                "column must be the index of a code column, from 0 to "
                f"{model.code_book_.shape[1] - 1}, not {column}"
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
        """Plot the ROC hull of any binary scores.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The true labels.
        y_score : array-like of shape (n_samples,)
            Scores that are higher for the positive class.
        costs : Costs, optional
            Also find the abstention band with the lowest cost, and draw its tangents.
        pos_label : label, optional
            The positive class. It is required unless the labels are {0, 1} or {-1, 1}.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        RocHullDisplay
            The display, already plotted.
        """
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
        """Draw the hull and its tangents.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        RocHullDisplay
            This display.
        """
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
