"""Times demur's public calls from Python beside the fastest rival, with one thread on each side.

    python benches/speed.py [--data FOLDER] [--seed N] [--scale SHARE] [--avx2] [SECTION ...]

A job with no outside rival is timed against a plainer call of demur's, or alone. "Ratio" is the
other time over demur's, and "Floor" the time of a loop that only reads the input and writes the
results. The section "serving" needs real data, and is skipped without --data.
"""

import argparse
import warnings
from importlib import import_module
from pathlib import Path

import speed_environment

# Each section is the function of that name in its module.
MODULE_OF = {
    "decoding": "speed_arrays",
    "ranking": "speed_arrays",
    "sweeps": "speed_arrays",
    "one_row": "speed_arrays",
    "codes": "speed_arrays",
    "logits": "speed_scores",
    "calibration": "speed_scores",
    "frames": "speed_frames",
    "rules": "speed_options",
    "learned": "speed_options",
    "decisions": "speed_options",
    "wrapped": "speed_models",
    "features": "speed_models",
    "precomputed": "speed_models",
    "methods": "speed_models",
    "mapped": "speed_models",
    "serving": "speed_serving",
}
WITH_DATA = {"serving"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=", ".join(MODULE_OF))
    parser.add_argument(
        "--data", type=Path, help="a folder with letter, pendigits and isolet5 as CSV"
    )
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes and the scores")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the large inputs")
    parser.add_argument("--chart", type=Path, help="draws the jobs that have an outside rival")
    parser.add_argument(
        "--avx2",
        action="store_true",
        help="keeps demur, NumPy, OpenBLAS and Numba within AVX2; onnxruntime has no such switch, "
        "and still uses AVX-512",
    )
    options = parser.parse_args()
    possible = [name for name in MODULE_OF if options.data or name not in WITH_DATA]
    for name in options.sections:
        if name not in possible:
            parser.error(f"{name} needs --data" if name in WITH_DATA else f"no section {name}")
    options.sections = options.sections or possible
    return options


def run(options: argparse.Namespace) -> None:
    # These load the libraries, which must wait until the environment is set.
    import numpy as np
    import speed_chart
    from speed_report import Report

    warnings.filterwarnings("ignore", "The `probability`|Liblinear|The least populated|.*prob[AB]_")
    print(speed_environment.instruction_sets())
    report = Report()
    for name in options.sections:
        section = getattr(import_module(MODULE_OF[name]), name)
        data = [options.data] if name in WITH_DATA else []
        report.section(name)
        section(report, np.random.default_rng(options.seed), options.scale, *data)
    report.summarise()
    if options.chart:
        speed_chart.draw(report.jobs, options.chart)


def main() -> None:
    options = parse_options()
    speed_environment.restrict(options.avx2)
    run(options)


if __name__ == "__main__":
    main()
