"""The plot of a confusion matrix with rejections."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..._arrays.decisions import Decisions
from ..._estimators.pipelines import decide, last_step
from ..._stored import public
from ..._validation.arrays import Array, Rows
from ..._validation.parameters import as_count
from ..report_text import class_names, format_count
from ..tally import Tally, commonest_confusions, wrong_answers
from .base import Display, name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_CLASSES = 30
_LONGEST_NAME = 50
_FONT_POINTS = 9.0
_CELL_INCHES = 0.26
_LETTER_INCHES = 0.068
_RIGHT_COLOR = (0.80, 0.89, 0.96, 1.0)
_REJECTED_COLOR = (0.9, 0.9, 0.9, 1.0)


@public
class RejectConfusionDisplay(Display):
    """Plot of a confusion matrix with an extra column for the rejected rows.

    Errors are red, correct predictions blue and rejections grey. Create one with `from_estimator`
    or `from_predictions`. It needs matplotlib.

    Parameters
    ----------
    matrix : array-like of shape (n_classes, n_classes + 1)
        The result of `reject_confusion_matrix`.
    classes : sequence of labels
        The label of each row of `matrix`.
    unknown : label, optional
        The label in `classes` that marks rows of no known class.

    Attributes
    ----------
    shown_classes_ : list
        The classes that were drawn, from top to bottom.
    image_ : matplotlib.image.AxesImage
        The image of the matrix.
    ax_ : matplotlib.axes.Axes
        The axes that were drawn on.
    figure_ : matplotlib.figure.Figure
        The figure that holds them.

    See Also
    --------
    reject_confusion_matrix : Compute the matrix.

    Examples
    --------
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed", reject=MaxReject(0.25)).fit(proba, y)
    >>> display = RejectConfusionDisplay.from_predictions(y, model.decide(proba))
    >>> display.matrix
    array([[1, 0, 0],
           [0, 2, 1]])
    """

    def __init__(
        self, matrix: Array, classes: Sequence[object] | Array, *, unknown: Hashable | None = None
    ) -> None:
        self.matrix = np.asarray(matrix)
        self.classes = list(classes)
        self.unknown = unknown

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: Rows,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        ax: "Axes | None" = None,
        max_classes: int | None = _MAX_CLASSES,
    ) -> Self:
        """Plot the confusion matrix of a fitted model on labelled rows.

        Parameters
        ----------
        estimator : estimator
            A fitted demur estimator, or a `Pipeline` or fitted search that ends in one.
        X : array-like, DataFrame or sparse matrix
            Rows that the model was not trained on.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        max_classes : int or None, default=30
            With more classes than this, only the most confused ones are drawn, and the column
            "other classes" holds their remaining predictions. None draws every class.

        Returns
        -------
        RejectConfusionDisplay
            The display, already plotted.
        """
        classes = last_step(estimator)._fitted.classes
        return cls.from_predictions(
            y,
            decide(estimator, X),
            classes=classes.labels,
            sample_weight=sample_weight,
            unknown=classes.unknown,
            ax=ax,
            max_classes=max_classes,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        decisions: Decisions,
        *,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        unknown: Hashable | None = None,
        ax: "Axes | None" = None,
        max_classes: int | None = _MAX_CLASSES,
    ) -> Self:
        """Plot the confusion matrix of existing decisions.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The true labels.
        decisions : Decisions
            The result of `decide` for the same rows.
        classes : array-like of shape (n_classes,), optional
            The labels, in the order to list them. By default the sorted labels that occur.
        sample_weight : array-like of shape (n_samples,), optional
            Row weights. A row with weight w counts as w copies of that row.
        unknown : label, optional
            The estimator's `unknown` label. Such rows are errors if accepted. The label is listed
            last, unless `classes` contains it. It is required if `classes` leaves it out, or if its
            type differs from that of the classes.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.
        max_classes : int or None, default=30
            With more classes than this, only the most confused ones are drawn, and the column
            "other classes" holds their remaining predictions. None draws every class.

        Returns
        -------
        RejectConfusionDisplay
            The display, already plotted.
        """
        tally = Tally(y_true, decisions, classes, sample_weight, unknown)
        display = cls(tally.matrix(), tally.classes, unknown=unknown)
        return display.plot(ax, max_classes=max_classes)

    def plot(self, ax: "Axes | None" = None, *, max_classes: int | None = _MAX_CLASSES) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created, large enough for every name and
            count.
        max_classes : int or None, default=30
            With more classes than this, only the most confused ones are drawn, and the column
            "other classes" holds their remaining predictions. None draws every class.

        Returns
        -------
        RejectConfusionDisplay
            This display.
        """
        n_labels = len(self.classes)
        n_classes = sum(label != self.unknown for label in self.classes)
        limit = n_labels if max_classes is None else as_count(max_classes, "max_classes", 2)
        is_cut = n_labels > limit
        shown = _most_confused(self.matrix, limit) if is_cut else list(range(n_labels))
        self.shown_classes_ = [self.classes[place] for place in shown]
        names = [_shortened(name) for name in class_names(self.shown_classes_, self.unknown)]
        cells = _cut(self.matrix, shown) if is_cut else self.matrix
        answers = [*names, "other classes", "rejected"] if is_cut else [*names, "rejected"]

        is_own_figure = ax is None
        ax = self._axes(ax, figsize=_figure_inches(cells, answers))
        points = _FONT_POINTS if is_own_figure else _fitting_points(ax, len(answers))
        self._draw_cells(cells, points)
        name_ticks(ax.xaxis, answers, most=len(answers), rotation=90, fontsize=points)
        name_ticks(ax.yaxis, names, most=len(names), fontsize=points)
        ax.set(xlabel="Predicted class", ylabel="True class")
        if is_cut:
            ax.set_title(
                f"The most confused of {n_classes:,} classes, with "
                f"{format_count(wrong_answers(cells).sum())} of the "
                f"{format_count(wrong_answers(self.matrix).sum())} errors",
                fontsize=points + 1,
            )
        return self

    def _draw_cells(self, cells: Array, points: float) -> None:
        ax = self.ax_
        n_rows, n_columns = cells.shape
        wrong = wrong_answers(cells)
        # Correct predictions far outnumber errors, so only the errors set the colour scale.
        darkest = wrong.max() or 1
        self.image_ = ax.imshow(
            cells, cmap="Reds", vmin=0, vmax=darkest, aspect="auto", interpolation="nearest"
        )
        cover = np.zeros((n_rows, n_columns, 4))
        cover[cells == 0] = 1.0
        cover[range(n_rows), range(n_rows)] = _RIGHT_COLOR
        cover[:, -1] = _REJECTED_COLOR
        ax.imshow(cover, aspect="auto", interpolation="nearest")
        ax.hlines(np.arange(n_rows) + 0.5, -0.5, n_columns - 0.5, "0.85", linewidth=0.5)
        ax.vlines(np.arange(n_columns) + 0.5, -0.5, n_rows - 0.5, "0.85", linewidth=0.5)
        ax.axvline(n_rows - 0.5, color="black", linewidth=1)
        for row, column in np.argwhere(cells):
            is_dark = column < n_columns - 1 and wrong[row, column] > 0.6 * darkest
            ax.text(
                column,
                row,
                format_count(cells[row, column]),
                ha="center",
                va="center",
                color="white" if is_dark else "black",
                fontsize=points - 1,
                in_layout=False,
            )


def _most_confused(matrix: Array, limit: int) -> list[int]:
    """The classes of the most common confusions, side by side, and then the most rejected."""
    confused = [place for pair in commonest_confusions(matrix) for place in pair]
    rejected = np.argsort(matrix[:, -1], kind="stable")[::-1].tolist()
    return list(dict.fromkeys(confused + rejected))[:limit]


def _cut(matrix: Array, shown: list[int]) -> Array:
    """The rows of some classes, with all other predicted classes in one column."""
    rows = matrix[shown]
    others = np.delete(rows[:, :-1], shown, axis=1).sum(axis=1)
    return np.column_stack([rows[:, shown], others, rows[:, -1]])


def _shortened(name: str) -> str:
    """Long names often share their start, so the middle goes."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _figure_inches(cells: Array, names: list[str]) -> tuple[float, float]:
    margin = 0.8 + _LETTER_INCHES * max(map(len, names))
    digits = max(len(format_count(count)) for count in np.unique(cells))
    cell_width = max(_CELL_INCHES, _LETTER_INCHES * (digits + 1))
    n_rows, n_columns = cells.shape
    return margin + max(cell_width * n_columns, 4.5), margin + max(_CELL_INCHES * n_rows, 3.5)


def _fitting_points(ax: "Axes", n_names: int) -> float:
    """A font size at which names do not overlap on the user's axes."""
    side_points = 72 * min(ax.bbox.size) / ax.figure.dpi
    return float(np.clip(0.7 * side_points / n_names, 2, _FONT_POINTS))
