"""The chart of the speed benchmark."""

from pathlib import Path

import matplotlib.pyplot as plt
from speed_report import Job


def draw(jobs: dict[str, Job], path: Path) -> None:
    """A row for each job with an outside rival, and in it a dot for each input."""
    ratios = {name: job.ratios for name, job in jobs.items() if job.outside_rival}
    if not ratios:
        raise SystemExit("No chart: none of these sections has an outside rival.")
    figure, ax = plt.subplots(figsize=(9, 0.22 * len(ratios) + 1), layout="constrained")
    for row, values in enumerate(ratios.values()):
        colours = ["C0" if value >= 1 else "C3" for value in values]
        ax.scatter(values, [row] * len(values), s=18, alpha=0.7, c=colours)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(
        xscale="log",
        xlabel="Times faster than the fastest rival; one dot an input",
        ylim=(len(ratios) - 0.5, -0.5),
    )
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.set_yticks(range(len(ratios)), list(ratios))
    ax.grid(axis="both", alpha=0.25)
    figure.savefig(path, dpi=110)
