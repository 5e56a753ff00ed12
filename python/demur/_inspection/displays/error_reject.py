"""The plot of errors against rejections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..._arrays.decisions import Decisions
from ..._arrays.functions import error_reject_curve, error_reject_hull
from ..._arrays.records import ErrorRejectCurve
from ..._estimators.pipelines import last_step, transform
from ..._stored import public
from ..._validation.arrays import Rows
from ..._validation.parameters import expect_choice
from ..reports import reject_report
from .base import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
class ErrorRejectDisplay(Display):
    """Error-reject curves, their hull if there are several, and the operating point.

    Parameters
    ----------
    curves : sequence of ErrorRejectCurve
    names : sequence of str, optional
    operating_point : (reject, error, risk), optional

    Attributes
    ----------
    lines_, hull_line_, point_, ax_, figure_
        The artists, after `plot`.
    """

    def __init__(
        self,
        curves: Sequence[ErrorRejectCurve],
        *,
        names: Sequence[str] | None = None,
        operating_point: tuple[float, float, float] | None = None,
    ) -> None:
        self.curves = list(curves)
        self.operating_point = operating_point
        self.names = (
            [f"curve {n}" for n in range(len(self.curves))] if names is None else list(names)
        )
        self.hull = error_reject_hull(self.curves)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Rows,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        **options: Any,
    ) -> Self:
        """A curve for each rho of a fitted model or `Pipeline`, and where its rule lands on X.

        `options` go to `plot`.
        """
        model = last_step(estimator)
        X = transform(estimator, X)
        measure = model.operating_point_.settings.get("confidence")
        curves = [
            pair
            for pair in model.error_reject_curves(X, y, sample_weight=sample_weight)
            if pair[0].get("confidence") == measure
        ]
        title = type(model).__name__ if name is None else name
        names = [
            f"{title}, rho = {settings['rho']:g}" if "rho" in settings else title
            for settings, _ in curves
        ]
        point = _rates_of(y, model.decide(X), sample_weight)
        return cls([curve for _, curve in curves], names=names, operating_point=point).plot(
            **options
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        confidence: ArrayLike,
        *,
        threshold: float | None = None,
        sample_weight: ArrayLike | None = None,
        name: str = "classifier",
        **options: Any,
    ) -> Self:
        """The curve of any predictions, with the point of `threshold` marked."""
        curve = error_reject_curve(y_true, y_pred, confidence, sample_weight=sample_weight)
        point = None
        if threshold is not None:
            at = np.searchsorted(curve.thresholds, threshold)
            point = (curve.reject[at], curve.error[at], curve.risk[at])
        return cls([curve], names=[name], operating_point=point).plot(**options)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        max_reject: float = 1.0,
        measure: str = "error",
        **line_options: Any,
    ) -> Self:
        """Draws "error" or "risk" up to a reject rate. The hull belongs to the error alone."""
        expect_choice(measure, "measure", ("error", "risk"))
        ax = self._axes(ax)
        crowded = len(self.curves) > 6
        self.lines_ = []
        for number, curve in enumerate(self.curves):
            faint = {"color": "0.7", "linewidth": 0.6, "zorder": 1} if crowded and number else {}
            end = np.searchsorted(curve.reject, max_reject) + 1
            self.lines_ += ax.plot(
                curve.reject[:end], getattr(curve, measure)[:end], **{**line_options, **faint}
            )
        handles = self.lines_[:2] if crowded else [*self.lines_]
        labels = (
            [self.names[0], f"{len(self.curves) - 1} other curves"] if crowded else [*self.names]
        )
        self.hull_line_ = self.point_ = None
        if len(self.curves) > 1 and measure == "error":
            (self.hull_line_,) = ax.plot(self.hull.reject, self.hull.error, "k--", linewidth=1.2)
            handles = [*handles, self.hull_line_]
            labels = [*labels, "convex hull"]
        if self.operating_point is not None:
            reject = self.operating_point[0]
            height = self.operating_point[1 if measure == "error" else 2]
            (self.point_,) = ax.plot(
                reject,
                height,
                "o",
                color=self.lines_[0].get_color(),
                markeredgecolor="black",
                zorder=5,
                clip_on=reject > max_reject,
            )
            handles = [*handles, self.point_]
            labels = [*labels, f"operating point: {reject:.1%} rejected, {measure} {height:.1%}"]
        wrong = (
            "Wrong and accepted, of all rows" if measure == "error" else "Wrong, of accepted rows"
        )
        ax.set(xlabel="Rejected, of all rows", ylabel=wrong, xlim=(0, max_reject))
        ax.set_ylim(bottom=0, auto=None)
        self._legend(handles, labels, loc="upper right", fontsize="small")
        return self


def _rates_of(
    y: ArrayLike, decisions: Decisions, sample_weight: ArrayLike | None
) -> tuple[float, float, float]:
    report = reject_report(y, decisions, sample_weight=sample_weight)
    risk = report.total_risk if report.total_coverage else 0.0
    return 1 - report.total_coverage, risk * report.total_coverage, risk
