"""What guaranteeing a risk of 4% costs in rejections, against an oracle and against MAPIE.

    python benches/guarantee.py [SCORES.npz ...] [--trials N]

Each trial draws 4,000 calibration rows from a population: simulated probabilities, or the `scores`
and `y` of a file. Risk and rejections are measured on the whole population.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from demur import MaxRisk, RejectClassifier, error_reject_curve
from mapie.risk_control import (
    BinaryClassificationController,
    BinaryRisk,
    MultiClassificationLTTController,
)
from scipy.special import softmax

RULE, N_ROWS, N_FIT_ROWS = MaxRisk(0.04, confidence_level=0.95), 4000, 200
# MAPIE marks a rejection with NaN, which differs from itself.
ACCEPTED_ERRORS = BinaryRisk(
    lambda y, guess: guess != y, lambda y, guess: guess == guess, higher_is_better=False
)


def simulated(sharpness: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    logits = sharpness * rng.standard_normal((500_000, 5))
    return softmax(logits, axis=1), (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def mapie_threshold(proba: np.ndarray, y: np.ndarray) -> float:
    controller = MultiClassificationLTTController(
        lambda X: X,
        [ACCEPTED_ERRORS],
        [RULE.rate],
        RULE.confidence_level,
        classes=np.arange(proba.shape[1]),
    )
    # Its best case: the loosest threshold that it certifies.
    return min(controller.calibrate(proba, y).valid_predict_params, default=np.inf)


def compare(
    name: str, proba: np.ndarray, y: np.ndarray, trials: int, rng: np.random.Generator
) -> None:
    curve, found = error_reject_curve(y, proba.argmax(axis=1), proba.max(axis=1)), []
    model = RejectClassifier("precomputed", classes=np.arange(proba.shape[1]), random_state=rng)
    for _ in range(trials):
        first, rows = rng.integers(len(y), size=N_FIT_ROWS), rng.integers(len(y), size=N_ROWS)
        calibrated = (
            model.set_params(reject=None)
            .fit(proba[first], y[first])
            .calibrate(proba[rows], y[rows], reject=RULE)
            .operating_point_
        )
        fitted = model.fit(proba[rows], y[rows]).operating_point_
        found.append(
            [calibrated.threshold, fitted.threshold, mapie_threshold(proba[rows], y[rows])]
        )
    points = np.searchsorted(curve.thresholds, found)
    rejected, broken = (
        curve.reject[points].mean(axis=0),
        ((curve.risk[points] > RULE.rate) & (curve.reject[points] < 1)).mean(axis=0),
    )
    cells = " | ".join(
        f"{share:.1%} ({failures:.1%})" for share, failures in zip(rejected, broken, strict=True)
    )
    print(
        f"| {name} | {curve.reject[np.argmax(curve.risk <= RULE.rate)]:.1%} | {cells} |", flush=True
    )


def compare_by_class(
    name: str, proba: np.ndarray, y: np.ndarray, trials: int, rng: np.random.Generator
) -> None:
    """A guaranteed precision for the answer 0 alone, against the same target on all answers."""
    answer, confidence = proba.argmax(axis=1), proba.max(axis=1)
    own = answer == 0
    model = RejectClassifier("precomputed", classes=np.arange(proba.shape[1]), random_state=rng)
    found = []
    for _ in range(trials):
        rows = rng.integers(len(y), size=N_ROWS)
        rule = MaxRisk(RULE.rate, RULE.confidence_level, labels=[0])
        point = model.set_params(reject=rule).fit(proba[rows], y[rows]).operating_point_
        controller = BinaryClassificationController(
            lambda X: np.c_[1 - X, X], "precision", 1 - RULE.rate, RULE.confidence_level
        )
        controller.calibrate((own * confidence)[rows], (y[rows] == 0).astype(int))
        thresholds = [
            point.class_thresholds.get(0, -np.inf),
            np.min(controller.valid_predict_params, initial=np.inf),
        ]
        accepted = confidence[own] >= np.c_[thresholds]
        risks = (accepted & (y[own] != 0)).sum(axis=1) / np.maximum(accepted.sum(axis=1), 1)
        on_all = model.set_params(reject=RULE).fit(proba[rows], y[rows]).operating_point_.threshold
        found.append(
            [
                *(1 - accepted.mean(axis=1)) * own.mean(),
                *(risks > RULE.rate),
                (confidence < on_all).mean(),
            ]
        )
    ours, theirs, our_breaks, their_breaks, on_all = np.mean(found, axis=0)
    cells = f"{ours:.1%} ({our_breaks:.1%}) | {theirs:.1%} ({their_breaks:.1%}) | {on_all:.1%}"
    print(f"| {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--trials", type=int, default=500)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore")
    populations = {f"simulated, logits x {size}": simulated(size, rng) for size in (3, 5, 10)}
    for path in options.files:
        with np.load(path) as arrays:
            proba = arrays["scores"].astype(float)
            populations[path.stem] = proba / proba.sum(axis=1, keepdims=True), arrays["y"]
    print("Mean share of all rows rejected (share of trials that broke the target)\n")
    print(
        "| Population | Oracle | demur, `calibrate` | demur, `fit` | MAPIE |\n" + "|---" * 5 + "|"
    )
    for name, population in populations.items():
        compare(name, *population, options.trials, rng)
    print(
        "\n| Population | demur, one class | MAPIE, one class | demur, all |\n" + "|---" * 4 + "|"
    )
    for name, population in populations.items():
        compare_by_class(name, *population, options.trials, rng)


if __name__ == "__main__":
    main()
