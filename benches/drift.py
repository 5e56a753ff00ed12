"""How often `audit` raises an alarm on clean batches, and on spoilt ones.

    python benches/drift.py [--seeds N]

A cell is the mean over the learners, and their range.
"""

import argparse
import warnings
from itertools import product

import numpy as np
from demur import ECOCClassifier, MaxReject, RejectClassifier
from promises import LEARNERS

N_CLASSES = 8
N_FEATURES = 10


def alarms(learner: str, decoder: str | None, n_rows: int, seed: int) -> list[bool]:
    rng = np.random.default_rng(seed)
    # The last two centers are out of scope.
    centers = 1.2 * rng.standard_normal((N_CLASSES + 2, N_FEATURES))

    def draw(size: int, classes: range = range(N_CLASSES)) -> tuple[np.ndarray, np.ndarray]:
        y = rng.choice(classes, size)
        return centers[y] + rng.standard_normal((size, N_FEATURES)), y

    estimator = LEARNERS[learner](seed)
    model = RejectClassifier(estimator, decoder=decoder)
    if learner in ("linear", "SGD", "RBF") and decoder:
        model = ECOCClassifier(estimator)
    model.set_params(reject=MaxReject(0.1)).fit(*draw(n_rows))
    clean = draw(1_000_000 if learner == "linear" else 20_000)[0]
    other_units = clean[:1000] * np.r_[100, np.ones(N_FEATURES - 1)]
    out_of_scope = np.r_[clean[:800], draw(200, range(N_CLASSES, N_CLASSES + 2))[0]]
    batches = clean[:1000], clean, other_units, out_of_scope
    return [model.audit(model.decide(batch)).drifted for batch in batches]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore")
    batches = "Clean, 1,000 rows | Clean, large | One feature times 100 | A fifth out of scope"
    print(f"| Decoder | Training rows | {batches} |\n" + "|---" * 6 + "|")
    for decoder, n_rows in product(("learned", None), (300, 3000)):
        found = [[alarms(name, decoder, n_rows, seed) for seed in seeds] for name in LEARNERS]
        cells = " | ".join(
            f"{shares.mean():.0%} ({shares.min():.0%} to {shares.max():.0%})"
            for shares in np.mean(found, axis=1).T
        )
        print(f"| {decoder} | {n_rows:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
