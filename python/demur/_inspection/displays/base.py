"""What all displays share: their axes, and labels that stay text."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


# More tick labels than this would overlap.
_MOST_TICKS = 50


class Display:
    def _axes(self, ax: "Axes | None", **figure_options: Any) -> "Axes":
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError(
                    "plots need matplotlib; install it, or install demur[plot]"
                ) from error
            ax = plt.subplots(layout="constrained", **figure_options)[1]
        self.ax_ = ax
        self.figure_ = ax.figure
        return ax

    def _is_in_legend(self, label: str) -> bool:
        legend = self.ax_.get_legend()
        return legend is not None and any(text.get_text() == label for text in legend.get_texts())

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


def name_ticks(
    axis: "Axis", names: Sequence[object], most: int = _MOST_TICKS, **options: Any
) -> None:
    step = math.ceil(len(names) / most)
    shown = range(len(names) - 1, -1, -step)[::-1]
    axis.set_ticks(
        list(shown),
        [str(names[place]) for place in shown],
        parse_math=False,
        usetex=False,
        **options,
    )
