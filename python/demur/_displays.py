"""Plots, in the manner of scikit-learn's displays. They need matplotlib."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._functions import cost_bands, error_reject_curve, error_reject_hull, roc_hull
from ._input import Array, as_code, as_floats, checked_weights, expect_choice
from ._labels import as_labels, class_numbers, positives
from ._pipelines import decide, last_step, transform
from ._reports import reject_report, tally
from ._results import Costs, Decisions, ErrorRejectCurve, RocHull

# More tick labels than this would overlap.
_MOST_TICKS = 50


class _Display:
    def _axes(self, ax: Any) -> Any:
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError(
                    "plots need matplotlib; install it, or demur's extra 'plot'"
                ) from error
            ax = plt.subplots(layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        return ax

    def _legend(self, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
        # Labels are set afterwards, as text: matplotlib reads "$" as maths and hides a leading "_".
        earlier = self.ax_.get_legend()
        if earlier is not None:
            handles = [*earlier.legend_handles, *handles]
            labels = [*(text.get_text() for text in earlier.get_texts()), *labels]
        for text, label in zip(
            self.ax_.legend(handles, ["label"] * len(labels), **options).get_texts(),
            labels,
            strict=True,
        ):
            text.set(text=label, parse_math=False, usetex=False)


def _name_ticks(axis: Any, names: Sequence[Any], **options: Any) -> None:
    shown = range(len(names) - 1, -1, -(len(names) // _MOST_TICKS + 1))[::-1]
    axis.set_ticks(
        list(shown),
        [str(names[place]) for place in shown],
        parse_math=False,
        usetex=False,
        **options,
    )


class ErrorRejectDisplay(_Display):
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
        self.curves, self.operating_point = list(curves), operating_point
        self.names = (
            [f"curve {n}" for n in range(len(self.curves))] if names is None else list(names)
        )
        self.hull = error_reject_hull(self.curves)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        **options: Any,
    ) -> Self:
        """A curve for each rho of a fitted model or `Pipeline`, and where its rule lands on X.

        `options` go to `plot`.
        """
        model, X = last_step(estimator), transform(estimator, X)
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
        point = _landing(y, model.decide(X), sample_weight)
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
        curve, point = (
            error_reject_curve(y_true, y_pred, confidence, sample_weight=sample_weight),
            None,
        )
        if threshold is not None:
            at = np.searchsorted(curve.thresholds, threshold)
            point = (curve.reject[at], curve.error[at], curve.risk[at])
        return cls([curve], names=[name], operating_point=point).plot(**options)

    def plot(
        self,
        ax: Any = None,
        *,
        max_reject: float = 1.0,
        measure: str = "error",
        **line_options: Any,
    ) -> Self:
        """Draws "error" or "risk" up to a reject rate. The hull belongs to the error alone."""
        expect_choice(measure, "measure", ("error", "risk"))
        ax, crowded = self._axes(ax), len(self.curves) > 6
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
            handles, labels = [*handles, self.hull_line_], [*labels, "convex hull"]
        if self.operating_point is not None:
            reject, height = (
                self.operating_point[0],
                self.operating_point[1 if measure == "error" else 2],
            )
            (self.point_,) = ax.plot(
                reject,
                height,
                "o",
                color=self.lines_[0].get_color(),
                markeredgecolor="black",
                zorder=5,
                clip_on=reject > max_reject,
            )
            handles, labels = (
                [*handles, self.point_],
                [*labels, f"operating point: {reject:.1%} rejected, {measure} {height:.1%}"],
            )
        wrong = (
            "Wrong and accepted, of all rows" if measure == "error" else "Wrong, of accepted rows"
        )
        ax.set(xlabel="Rejected, of all rows", ylabel=wrong, xlim=(0, max_reject))
        ax.set_ylim(bottom=0, auto=None)
        self._legend(handles, labels, loc="upper right", fontsize="small")
        return self


def _landing(y: ArrayLike, decisions: Decisions, sample_weight: Any) -> tuple[float, float, float]:
    report = reject_report(y, decisions, sample_weight=sample_weight)
    risk = report.total_risk if report.total_coverage else 0.0
    return 1 - report.total_coverage, risk * report.total_coverage, risk


class RejectConfusionDisplay(_Display):
    """A confusion matrix with a last column for the rejected rows."""

    def __init__(self, matrix: Array, classes: Sequence[Any] | Array) -> None:
        self.matrix, self.classes = np.asarray(matrix), list(classes)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """The decisions of a fitted model or `Pipeline` on X."""
        return cls.from_predictions(
            y,
            decide(estimator, X),
            classes=last_step(estimator).classes_,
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
        ax: Any = None,
    ) -> Self:
        """Decisions that were already made."""
        found, matrix = tally(y_true, decisions, classes, sample_weight)
        return cls(matrix, found).plot(ax)

    def plot(self, ax: Any = None) -> Self:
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
        _name_ticks(ax.xaxis, [*self.classes, "rejected"], rotation=90)
        _name_ticks(ax.yaxis, self.classes)
        ax.set(xlabel="Decision", ylabel="True class")
        return self


class CodeDisplay(_Display):
    """A code matrix. With `before`, dots mark the entries that differ from that code."""

    def __init__(
        self, code: ArrayLike, *, classes: Any = None, before: ArrayLike | None = None
    ) -> None:
        self.code = as_code(code)
        self.classes = list(range(len(self.code)) if classes is None else classes)
        self.before = self.code if before is None else as_code(before)
        if len(self.classes) != len(self.code) or self.before.shape != self.code.shape:
            raise ValueError(f"classes and before must match the code's shape {self.code.shape}")

    @classmethod
    def from_estimator(cls, estimator: Any, *, recoded: bool = True, ax: Any = None) -> Self:
        """The code that a fitted `ECOCClassifier` decodes with, or the one it was trained on."""
        model = last_step(estimator)
        code = (
            getattr(model.decoder_, "code_book_", model.code_book_) if recoded else model.code_book_
        )
        return cls(code, classes=model.classes_, before=model.code_book_).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        ax = self._axes(ax)
        self.image_ = ax.imshow(
            self.code, cmap="RdBu", vmin=-1.4, vmax=1.4, aspect="auto", interpolation="nearest"
        )
        rows, columns = np.nonzero(self.code != self.before)
        (self.changes_,) = ax.plot(columns, rows, ".", color="white", markersize=4)
        _name_ticks(ax.yaxis, self.classes)
        ax.locator_params(axis="x", integer=True)
        ax.set(
            xlabel="Column (blue +1, red -1" + (", dot re-encoded)" if len(rows) else ")"),
            ylabel="Class",
        )
        return self


class RocHullDisplay(_Display):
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
        self.hull, self.tangents, self.band = hull, list(tangents), band

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        column: int,
        costs: Any = None,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """One column's hull and best band on X, by default for the decoder's costs."""
        model = last_step(estimator)
        if not 0 <= column < model.code_book_.shape[1]:
            raise ValueError(
                f"column must be from 0 to {model.code_book_.shape[1] - 1}, not {column}"
            )
        sides = model.code_book_[class_numbers(as_labels(y, "y"), model.classes_), column]
        scores, weights = (
            model.column_scores(transform(estimator, X))[:, column],
            checked_weights(sample_weight, len(sides)),
        )
        costs = getattr(model.decoder_, "costs", None) if costs is None else costs
        costs = costs[column] if np.ndim(costs) == 2 else costs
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
        costs: Any = None,
        pos_label: Any = None,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
    ) -> Self:
        """The hull of any binary scores; with `costs`, also their band and its tangents."""
        positive, scores = (
            positives(y_true, pos_label),
            as_floats(y_score, "y_score", 1).astype(float),
        )
        hull = roc_hull(positive, scores, sample_weight=sample_weight)
        if costs is None:
            return cls(hull).plot(ax)
        (band,) = cost_bands(
            positive, scores[:, None], [[-1], [1]], costs, sample_weight=sample_weight
        )
        weights = checked_weights(sample_weight, len(scores))
        total = np.bincount(positive, weights, 2)
        missed, false_alarm, reject_positive, reject_negative = Costs(*costs)
        # Each end of the band, by the rows called positive there and the prices of its two errors.
        ends = [(scores > band[1], false_alarm, missed)]
        if reject_positive / missed + reject_negative / false_alarm < 1:
            ends = [
                (scores > band[1], false_alarm - reject_negative, reject_positive),
                (scores >= band[0], reject_negative, missed - reject_positive),
            ]
        tangents = []
        for called, negative_price, positive_price in ends:
            fpr, tpr = (
                np.bincount(positive[called], None if weights is None else weights[called], 2)
                / total
            )
            tangents.append(
                (
                    fpr,
                    tpr,
                    negative_price * total[0] / (positive_price * total[1])
                    if positive_price
                    else np.inf,
                )
            )
        return cls(hull, tangents=tangents, band=band).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        ax = self._axes(ax)
        (self.line_,) = ax.plot(self.hull.fpr, self.hull.tpr, ".-")
        self.tangent_lines_, labels = [], [f"hull, area {self.hull.auc:.3f}"]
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
