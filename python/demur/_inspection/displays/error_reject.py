"""The plot of errors against rejections."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..._arrays.functions import error_reject_curve, error_reject_hull
from ..._arrays.records import ErrorRejectCurve
from ..._estimators.pipelines import last_step, transform
from ..._reject.rate_rules import MaxReject, MaxRisk
from ..._reject.rule_list import Reject, RuleList
from ..._reject.shares import percent
from ..._stored import public
from ..._validation.arrays import Rows
from ..._validation.parameters import expect_choice
from ..reports import RejectReport, reject_report
from .band import Band
from .base import Display

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# Artists and their labels, for the legend.
Entries: TypeAlias = list[tuple[Any, str]]

# With more curves than this, only the model's own has a colour and a name.
_MOST_NAMED = 6
_BAND_LABEL = "95% interval at each threshold"
_AXIS_LABELS = {
    "error": "Error (accepted and wrong, % of all rows)",
    "risk": "Risk (wrong, % of accepted rows)",
}


@public
class ErrorRejectDisplay(Display):
    """Plot of error-reject curves, with the targets, the operating point and a confidence band.

    Create one with `from_estimator` or `from_predictions`; only those draw the band, because it
    needs the rows. With several curves, their convex hull is drawn too. It needs matplotlib.

    Parameters
    ----------
    curves : sequence of ErrorRejectCurve
        The results of `error_reject_curve`.
    names : sequence of str, optional
        The name of each curve in the legend.
    operating_point : (float, float, float), optional
        The reject rate, error and risk of a point to mark.
    target : rule or list of rules, optional
        Each `MaxReject`, and each `MaxRisk` without `labels`, is drawn as a line. Other rules limit
        rates that these axes do not show.

    Attributes
    ----------
    hull : ErrorRejectHull
        The lower convex hull of the curves.
    lines_ : list of matplotlib.lines.Line2D
        The curves.
    hull_line_ : matplotlib.lines.Line2D or None
        The hull, if it is drawn.
    point_ : matplotlib.lines.Line2D or None
        The marker of the operating point, if it is drawn.
    band_ : matplotlib.collections.PolyCollection or None
        The confidence band, if it is drawn.
    target_lines_ : list of matplotlib.lines.Line2D
        The targets.
    ax_ : matplotlib.axes.Axes
        The axes that were drawn on.
    figure_ : matplotlib.figure.Figure
        The figure that holds them.

    See Also
    --------
    error_reject_curve : Compute a curve.

    Examples
    --------
    >>> y_true = ["cat", "dog", "cat", "dog"]
    >>> y_pred = ["cat", "dog", "cat", "cat"]
    >>> confidence = [0.9, 0.8, 0.75, 0.25]
    >>> display = ErrorRejectDisplay.from_predictions(
    ...     y_true, y_pred, confidence, threshold=0.5, target=MaxRisk(0.1), measure="risk"
    ... )
    >>> display.point_.get_xydata()
    array([[0.25, 0.  ]])
    """

    def __init__(
        self,
        curves: Sequence[ErrorRejectCurve],
        *,
        names: Sequence[str] | None = None,
        operating_point: tuple[float, float, float] | None = None,
        target: Reject = None,
    ) -> None:
        self.curves = list(curves)
        self.operating_point = operating_point
        self.target = target
        self.names = (
            [f"curve {n}" for n in range(len(self.curves))] if names is None else list(names)
        )
        self.hull = error_reject_hull(self.curves)
        # The curve that the operating point and the band belong to.
        self._own_curve = 0
        self._band: Band | None = None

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
        """Plot a fitted model's curve, its targets, and its operating point on labelled rows.

        A `TrimmedLossDecoder` gets a curve for each value of `rho`. A curve uses one threshold for
        all classes, so under per-class rules the operating point can lie off it.

        Parameters
        ----------
        estimator : estimator
            A fitted demur estimator, or a `Pipeline` or fitted search that ends in one.
        X : array-like, DataFrame or sparse matrix
            Rows that the model was not trained on.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. The confidence band uses the effective sample size.
        name : str, optional
            The name in the legend. By default the estimator's class name.
        **options
            Passed to `plot`: `ax`, `max_reject`, `measure`, `band`, and line properties.

        Returns
        -------
        ErrorRejectDisplay
            The display, already plotted.
        """
        model = last_step(estimator)
        X = transform(estimator, X)
        own_settings = model.operating_point_.settings
        found = [
            (settings, curve)
            for settings, curve in model.error_reject_curves(X, y, sample_weight=sample_weight)
            if settings.get("confidence") == own_settings.get("confidence")
        ]
        all_settings = [settings for settings, _ in found]
        title = type(model).__name__ if name is None else name
        names = [
            f"{title}, rho = {settings['rho']:g}" if "rho" in settings else title
            for settings in all_settings
        ]
        decided = model.decide(X)
        unknown = model._fitted.classes.unknown
        report = reject_report(y, decided, sample_weight=sample_weight, unknown=unknown)
        display = cls(
            [curve for _, curve in found],
            names=names,
            operating_point=_point_of(report),
            target=model._fitted.operation.reject,
        )
        display._own_curve = all_settings.index(own_settings)
        display._band = Band.from_predictions(y, decided.label, decided.confidence, sample_weight)
        return display.plot(**options)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        confidence: ArrayLike,
        *,
        threshold: float | None = None,
        target: Reject = None,
        sample_weight: ArrayLike | None = None,
        name: str = "classifier",
        **options: Any,
    ) -> Self:
        """Plot the curve of any predictions and confidences.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The true labels.
        y_pred : array-like of shape (n_samples,)
            The predicted labels.
        confidence : array-like of shape (n_samples,)
            Any score that is higher for predictions that are more likely to be correct.
        threshold : float, optional
            A threshold whose operating point is marked.
        target : rule or list of rules, optional
            Targets to draw as lines, such as `MaxRisk(0.02)`.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. The confidence band uses the effective sample size.
        name : str, default="classifier"
            The name in the legend.
        **options
            Passed to `plot`: `ax`, `max_reject`, `measure`, `band`, and line properties.

        Returns
        -------
        ErrorRejectDisplay
            The display, already plotted.
        """
        curve = error_reject_curve(y_true, y_pred, confidence, sample_weight=sample_weight)
        point = None
        if threshold is not None:
            at = np.searchsorted(curve.thresholds, threshold)
            point = (curve.reject[at], curve.error[at], curve.risk[at])
        display = cls([curve], names=[name], operating_point=point, target=target)
        display._band = Band.from_predictions(y_true, y_pred, confidence, sample_weight)
        return display.plot(**options)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        max_reject: float = 1.0,
        measure: str = "error",
        band: bool = True,
        **line_options: Any,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on, which several displays may share. By default a new figure is
            created.
        max_reject : float, default=1.0
            The reject rate at which the horizontal axis ends.
        measure : {"error", "risk"}, default="error"
            Whether to show accepted wrong predictions as a fraction of all rows or of the accepted
            rows. Only "error" has a hull.
        band : bool, default=True
            Whether to shade the exact 95% confidence interval. It holds at each threshold
            separately, not for the whole curve at once.
        **line_options
            Passed to matplotlib's `plot` for each curve.

        Returns
        -------
        ErrorRejectDisplay
            This display.
        """
        expect_choice(measure, "measure", tuple(_AXIS_LABELS))
        ax = self._axes(ax)
        entries = self._draw_curves(measure, max_reject, line_options)
        entries += self._draw_hull(measure)
        entries += self._draw_point(measure, max_reject)
        shared = self._draw_band(self._band if band else None, measure, max_reject)
        shared += self._draw_targets(measure)
        entries += [entry for entry in shared if not self._is_in_legend(entry[1])]

        ax.set(
            xlabel="Reject rate (% of all rows)", ylabel=_AXIS_LABELS[measure], xlim=(0, max_reject)
        )
        ax.autoscale_view(scalex=False)
        ax.set_ylim(bottom=0, auto=None)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(_as_percent)
        handles, labels = zip(*entries, strict=True)
        self._legend(handles, labels, loc="upper right", fontsize="small")
        return self

    def _draw_curves(self, measure: str, max_reject: float, options: dict[str, Any]) -> Entries:
        crowded = len(self.curves) > _MOST_NAMED
        faint = {"color": "0.7", "linewidth": 0.6, "zorder": 1} if crowded else {}
        self.lines_: list[Line2D] = []
        for number, curve in enumerate(self.curves):
            style = options if number == self._own_curve else options | faint
            end = np.searchsorted(curve.reject, max_reject) + 1
            self.lines_ += self.ax_.plot(curve.reject[:end], getattr(curve, measure)[:end], **style)
        entries = list(zip(self.lines_, self.names, strict=True))
        if not crowded:
            return entries
        own = entries.pop(self._own_curve)
        return [own, (entries[0][0], f"{len(entries)} other curves")]

    def _draw_hull(self, measure: str) -> Entries:
        self.hull_line_ = None
        if len(self.curves) < 2 or measure != "error":
            return []
        (self.hull_line_,) = self.ax_.plot(self.hull.reject, self.hull.error, "k--", linewidth=1.2)
        return [(self.hull_line_, "convex hull")]

    def _draw_point(self, measure: str, max_reject: float) -> Entries:
        self.point_ = None
        if self.operating_point is None:
            return []
        reject, error, risk = self.operating_point
        height = error if measure == "error" else risk
        (self.point_,) = self.ax_.plot(
            reject,
            height,
            "o",
            color=self.lines_[self._own_curve].get_color(),
            markeredgecolor="black",
            zorder=5,
            clip_on=reject > max_reject,
        )
        label = f"operating point: {percent(reject)} rejected, {measure} {percent(height)}"
        return [(self.point_, label)]

    def _draw_band(self, band: Band | None, measure: str, max_reject: float) -> Entries:
        from matplotlib.collections import PolyCollection
        from matplotlib.patches import Patch

        self.band_ = None
        if band is None:
            return []
        reject, low, high = band.bounds(measure, max_reject)
        outline = np.column_stack([np.r_[reject, reject[::-1]], np.r_[low, high[::-1]]])
        color = self.lines_[self._own_curve].get_color()
        self.band_ = PolyCollection([outline], facecolors=color, alpha=0.18, linewidths=0)
        # The risk of the last few rows could be anything, which must not set the scale.
        self.ax_.add_collection(self.band_, autolim=False)
        self.ax_.update_datalim([(reject[0], high[0])])
        return [(Patch(color="0.85"), _BAND_LABEL)]

    def _draw_targets(self, measure: str) -> Entries:
        style: dict[str, Any] = {"color": "firebrick", "linewidth": 1.2}
        entries = []
        for rule in RuleList(self.target).given:
            if isinstance(rule, MaxReject):
                line = self.ax_.axvline(rule.rate, linestyle="-.", **style)
                entries.append((line, f"target: at most {_as_percent(rule.rate)} rejected"))
            elif isinstance(rule, MaxRisk) and rule.labels is None:
                # The same risk allows fewer errors as fewer rows are accepted.
                heights = [rule.rate, rule.rate if measure == "risk" else 0]
                (line,) = self.ax_.plot([0, 1], heights, linestyle=":", **style)
                label = f"target: at most {_as_percent(rule.rate)} of accepted rows wrong"
                entries.append((line, label))
        self.target_lines_ = [line for line, _ in entries]
        return entries


def _point_of(report: RejectReport) -> tuple[float, float, float]:
    risk = report.total_risk if report.total_coverage else 0.0
    return 1 - report.total_coverage, risk * report.total_coverage, risk


def _as_percent(share: float, _tick_number: float = 0) -> str:
    return f"{100 * share:.6g}%"
