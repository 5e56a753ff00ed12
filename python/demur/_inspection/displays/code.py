"""The plot of a code matrix."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..._estimators.pipelines import last_ecoc
from ..._stored import public
from ..._validation.arrays import Array, as_code
from .base import Display, name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
class CodeDisplay(Display):
    """Plot of a code matrix, with +1 in blue and -1 in red.

    Create one with `from_estimator`, or call `CodeDisplay(code).plot()`. It needs matplotlib.

    Parameters
    ----------
    code : array-like of shape (n_classes, n_learners)
        The code matrix, with entries -1, 0 and +1.
    classes : sequence of labels, optional
        The label of each row of `code`. By default the row numbers.
    before : array-like of shape (n_classes, n_learners), optional
        The code before re-encoding. Dots mark the entries that differ from it.

    Attributes
    ----------
    image_ : matplotlib.image.AxesImage
        The image of the code.
    changes_ : matplotlib.lines.Line2D
        The dots on the re-encoded entries.
    ax_ : matplotlib.axes.Axes
        The axes that were drawn on.
    figure_ : matplotlib.figure.Figure
        The figure that holds them.

    See Also
    --------
    make_code : Build a code.

    Examples
    --------
    >>> display = CodeDisplay(make_code("ovo", 3), classes=["cat", "dog", "fox"]).plot()
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['cat', 'dog', 'fox']
    """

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
        """Plot the code of a fitted `ECOCClassifier`.

        Parameters
        ----------
        estimator : estimator
            A fitted `ECOCClassifier`, or a `Pipeline` or fitted search that ends in one.
        recoded : bool, default=True
            Whether to show the code after a `ROECOCDecoder` has re-encoded it, with dots on the
            changed entries. False shows the code that the learners were trained on.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        CodeDisplay
            The display, already plotted.
        """
        model = last_ecoc(estimator)
        code = (
            getattr(model.decoder_, "code_book_", model.code_book_) if recoded else model.code_book_
        )
        return cls(code, classes=model.classes_, before=model.code_book_).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw the code.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is created.

        Returns
        -------
        CodeDisplay
            This display.
        """
        ax = self._axes(ax)
        self.image_ = ax.imshow(
            self.code, cmap="RdBu", vmin=-1.4, vmax=1.4, aspect="auto", interpolation="nearest"
        )
        rows, columns = np.nonzero(self.code != self.before)
        (self.changes_,) = ax.plot(columns, rows, ".", color="white", markersize=4)
        name_ticks(ax.yaxis, self.classes)
        ax.locator_params(axis="x", integer=True)
        ax.set(
            xlabel="Binary learner (blue +1, red -1" + (", dot re-encoded)" if len(rows) else ")"),
            ylabel="Class",
        )
        return self
