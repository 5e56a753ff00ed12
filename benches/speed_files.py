"""`demur score` against pandas with scikit-learn's `predict_proba` and a threshold.

    python benches/speed_files.py [--rows N] [--format csv]

Each side is a whole process, with its imports, and may use every core.
"""

import argparse
import contextlib
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import demur
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

BLOCK_ROWS = 1_000_000
RIVAL = """
import pickle, sys
import numpy as np, pandas as pd
model = pickle.load(open("rival.pickle", "rb"))
frame = getattr(pd, f"read_{sys.argv[1]}")(f"in.{sys.argv[1]}")
proba = model.predict_proba(frame[model.feature_names_in_])
confidence = proba.max(axis=1)
label = pd.Categorical.from_codes(proba.argmax(axis=1), model.classes_)
decided = frame[["id"]].assign(label=label, rejected=confidence < 0.5, confidence=confidence)
decided.to_parquet("rival.parquet")
"""
# A child's peak memory starts at its parent's, so each command gets a small parent of its own.
LAUNCH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(*arguments: str) -> tuple[float, float]:
    """The least seconds of three runs, and the peak megabytes."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        printed = subprocess.check_output(
            [sys.executable, "-c", LAUNCH, sys.executable, *arguments]
        )
        times.append(time.perf_counter() - start)
    return min(times), int(printed.split()[-1]) / 1000


def write_input(frame: pd.DataFrame, n_rows: int, suffix: str) -> None:
    rng = np.random.default_rng(0)
    schema = pa.Table.from_pandas(frame.assign(id=0), preserve_index=False).schema
    with (csv.CSVWriter if suffix == "csv" else pq.ParquetWriter)(f"in.{suffix}", schema) as writer:
        for start in range(0, n_rows, BLOCK_ROWS):
            rows = frame.sample(min(BLOCK_ROWS, n_rows - start), replace=True, random_state=rng)
            rows += rng.normal(scale=0.01, size=rows.shape)
            writer.write_table(
                pa.Table.from_pandas(rows.assign(id=start + np.arange(len(rows))), schema)
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    options = parser.parse_args()
    X, y = make_classification(20_000, 16, n_informative=10, n_classes=10, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x")
    labels = np.char.add("class ", y.astype(str))
    rule = demur.MaxReject(0.1)
    models = {
        "wrapped logistic regression": demur.RejectClassifier(LogisticRegression(), reject=rule),
        "default ECOC": demur.ECOCClassifier(LinearSVC(), reject=rule),
    }
    print("| Rows | Model | demur | Rival | Ratio | Peak MB | Rival's MB |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("rival.pickle").write_bytes(pickle.dumps(LogisticRegression().fit(frame, labels)))
        for n_rows in options.rows:
            write_input(frame, n_rows, options.format)
            theirs, their_peak = measure("-c", RIVAL, options.format)
            for name, model in models.items():
                demur.compile_model(model.fit(frame, labels)).save("model.npz")
                files = f"in.{options.format}", "out.parquet"
                ours, peak = measure("-m", "demur", "score", "model.npz", *files, "--keep", "id")
                print(
                    f"| {n_rows:,} | {name} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x "
                    f"| {peak:.0f} | {their_peak:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
