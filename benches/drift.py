"""How often `audit` raises an alarm on clean batches, and on spoilt ones.

python benches/drift.py [--seeds N]
"""

import argparse
import warnings

import numpy as np
from demur import ECOCClassifier, MaxReject, RejectClassifier
from promises import LEARNERS

N_CLASSES = 8
N_FEATURES = 10


def alarms(learner: str, n_rows: int, seed: int) -> list[bool]:
    rng = np.random.default_rng(seed)
    # The last two centers are out of scope.
    centers = 1.2 * rng.standard_normal((N_CLASSES + 2, N_FEATURES))

    def draw(size: int, classes: range = range(N_CLASSES)) -> tuple[np.ndarray, np.ndarray]:
        y = rng.choice(classes, size)
        return centers[y] + rng.standard_normal((size, N_FEATURES)), y

    estimator = LEARNERS[learner](seed)
    model = RejectClassifier(estimator, decoder="learned" if seed % 2 else None)
    if learner in ("linear", "SGD", "RBF") and seed % 2:
        model = ECOCClassifier(estimator)
    model.set_params(reject=MaxReject(0.1)).fit(*draw(n_rows))
    clean = draw(1_000_000 if learner == "linear" else 30_000)[0]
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
    print(
        "| Learner | Training rows | Clean, 1,000 rows | Clean, large | A column times 100 | A fifth "
        "out of scope |\n" + "|---" * 6 + "|"
    )
    for learner in LEARNERS:
        for n_rows in (300, 3000):
            shares = np.mean([alarms(learner, n_rows, seed) for seed in seeds], axis=0)
            cells = " | ".join(f"{share:.0%}" for share in shares)
            cells = " | ".join(f"{share:.0%}" for share in shares)
            print(f"| {learner} | {n_rows:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
