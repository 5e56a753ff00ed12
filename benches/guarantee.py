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
from mapie.risk_control import BinaryRisk, MultiClassificationLTTController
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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--trials", type=int, default=500)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore")
    print("Mean share rejected (share of trials that broke the target)\n")
    print(
        "| Population | Oracle | demur, `calibrate` | demur, `fit` | MAPIE |\n|---|---|---|---|---|"
    )
    for sharpness in (3, 5, 10):
        compare(f"simulated, logits x {sharpness}", *simulated(sharpness, rng), options.trials, rng)
    for path in options.files:
        with np.load(path) as arrays:
            proba = arrays["scores"].astype(float)
            compare(
                path.stem,
                proba / proba.sum(axis=1, keepdims=True),
                arrays["y"],
                options.trials,
                rng,
            )


if __name__ == "__main__":
    main()
