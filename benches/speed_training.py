"""A whole `fit`, with its cross-validation and decoder, against one `fit` of a rival.

OMP_NUM_THREADS=1 python benches/speed_training.py FOLDER [--embeddings FOLDER]
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from datasets import load, load_texts
from demur import ECOCClassifier, MaxReject
from rivals import svc_with_probabilities
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

# A name, the rows, their labels, demur's learner, and the rival.
Job = tuple[str, Any, np.ndarray, Any, Any]


def seconds(model: Any, X: Any, y: np.ndarray) -> float:
    """The least of up to three turns, which end after three seconds."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 3:
        start = time.perf_counter()
        model.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def jobs(folder: Path, embeddings: Path | None) -> Iterator[Job]:
    for name in ("banking77", "clinc150") if embeddings else ():
        frame, vectors = load_texts(folder / "text", embeddings, name)
        train = ((frame["split"] == "train") & (frame["label"] != "oos")).to_numpy()
        y = frame["label"].to_numpy()[train]
        yield f"{name}, embeddings", vectors[train], y, LinearSVC(), LinearSVC()
        words = TfidfVectorizer(sublinear_tf=True).fit_transform(frame["text"][train])
        yield f"{name}, TF-IDF", words, y, LinearSVC(), LinearSVC()
    for name in ("segment", "satimage", "pendigits", "letter", "shuttle"):
        X, y = load(folder, name)
        yield name, scale(X), y, LinearSVC(), OneVsOneClassifier(LinearSVC())
        yield name, scale(X), y, SVC(C=10), svc_with_probabilities()
    X, y = make_classification(1_000_000, 16, n_informative=10, n_classes=5, random_state=0)
    yield "a million rows", X, y, LinearSVC(), OneVsOneClassifier(LinearSVC())
    yield "a million rows", X, y, LogisticRegression(), LogisticRegression()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--embeddings", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Data | Learner | Rival | demur, s | Rival, s | Ratio |\n" + "|---" * 6 + "|")
    for name, X, y, learner, rival in jobs(options.folder, options.embeddings):
        ours = seconds(ECOCClassifier(learner, reject=MaxReject(0.1)), X, y)
        theirs = seconds(rival, X, y)
        cells = [name, learner, type(rival).__name__, f"{ours:.2f}", f"{theirs:.2f}"]
        print(f"| {' | '.join(map(str, cells))} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
