"""Times demur's public calls from Python beside the fastest rival, with one thread on each side.

    python benches/speed.py [--data FOLDER] [--seed N] [--scale SHARE] [--chart FILE] [SECTION ...]

The sections that need real data are skipped without --data.
"""

import argparse
import os
from pathlib import Path

# Libraries read these when they are imported.
for variable in (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
):
    os.environ[variable] = "1"

import matplotlib.pyplot as plt  # noqa: E402
import numpy as np  # noqa: E402
import speed_arrays  # noqa: E402
import speed_models  # noqa: E402
from timing import Report  # noqa: E402

SECTIONS = {
    "decoding": speed_arrays.decoding,
    "ranking": speed_arrays.ranking,
    "sweeps": speed_arrays.sweeps,
    "one_row": speed_arrays.one_row,
    "codes": speed_arrays.codes,
    "methods": speed_models.methods,
    "mapped": speed_models.mapped,
}
WITH_DATA = {"serving": speed_models.serving}


def chart(ratios: dict[str, list[float]], path: Path) -> None:
    figure, ax = plt.subplots(figsize=(8, 0.25 * len(ratios) + 1), layout="constrained")
    for row, values in enumerate(ratios.values()):
        ax.scatter(
            values,
            [row] * len(values),
            s=18,
            alpha=0.7,
            c=["C0" if value >= 1 else "C3" for value in values],
        )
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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS | WITH_DATA))
    parser.add_argument(
        "--data", type=Path, help="a folder with letter, pendigits and isolet5 as CSV"
    )
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes and the scores")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the large inputs")
    parser.add_argument("--chart", type=Path)
    options, report = parser.parse_args(), Report()
    for name in options.sections or [*SECTIONS, *(WITH_DATA if options.data else ())]:
        arguments = (report, np.random.default_rng(options.seed), options.scale)
        report.section(name)
        WITH_DATA[name](*arguments, options.data) if name in WITH_DATA else SECTIONS[name](
            *arguments
        )
    print(
        "\n### summary\n\n| Job | Inputs | Geometric mean | Least | Most |\n|---|---|---|---|---|"
    )
    for job, values in report.ratios.items():
        print(
            f"| {job} | {len(values)} | {np.exp(np.log(values).mean()):.1f}x | {min(values):.1f}x "
            f"| {max(values):.1f}x |"
        )
    if options.chart:
        chart(report.ratios, options.chart)


if __name__ == "__main__":
    main()
