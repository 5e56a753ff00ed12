"""Errors left at the same reject rate: demur's defaults against scikit-learn's options.

    python benches/quality.py FOLDER [--sets NAME ...] [--splits N] [--jobs N] [--choices]

The measure is the area under the error-reject curve up to 30% rejected, on test rows, as a ratio
to that of `SVC(probability=True)`. Features are standardised on the training rows, which are two
thirds of a set and at most 2,000.
"""

import argparse
import time
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from datasets import load
from demur import ECOCClassifier, MaxReject, error_reject_curve
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

GROUPS = {
    "Sets that the defaults were tuned on": "cardiotocography ecoli glass letter pendigits "
    "satimage segment vehicle vowel yeast",
    "Sets kept aside": "abalone balance-scale dermatology iris isolet5 new-thyroid page-blocks "
    "shuttle soybean wine zoo",
}
PEER = "SVC(probability=True)"


def split(y: np.ndarray, seed: int, most: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    """Stratified training and test rows; scikit-learn's splitter refuses classes of one row."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(y))
    rows = rows[np.argsort(y[rows], kind="stable")]
    training = (
        np.diff(np.floor(min(2 / 3, most / len(y)) * np.arange(len(y) + 1) + rng.random())) > 0
    )
    return rng.permutation(rows[training]), rng.permutation(rows[~training])[:10_000]


def methods(kernel: str, seed: int, choices: bool) -> dict[str, Any]:
    learner, peer = (
        (LinearSVC(), SVC(kernel="linear")) if kernel == "linear" else (SVC(C=10), SVC(C=10))
    )
    found = {
        PEER: peer.set_params(probability=True, random_state=seed),
        "demur": ECOCClassifier(learner, reject=MaxReject(0.1), random_state=seed),
    }
    if choices:
        pairs = [
            ("ovo", "learned"),
            ("ovr", "learned"),
            ("ovo+ovr", "loss"),
            ("ovo", "loss"),
            ("ovr", "loss"),
        ]
        return found | {
            f"{code}, {name}": ECOCClassifier(learner, code=code, decoder=name, random_state=seed)
            for code, name in pairs
        }
    found["CalibratedClassifierCV"] = CalibratedClassifierCV(learner, ensemble=False)
    found["OutputCodeClassifier"] = OutputCodeClassifier(learner, random_state=seed)
    return found | (
        {"LogisticRegression": LogisticRegression(max_iter=1000)} if kernel == "linear" else {}
    )


def predictions(
    model: Any, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(model, CalibratedClassifierCV):
        # It refuses a class with fewer rows than folds, so it goes without those.
        X, y = (part[np.bincount(y)[y] >= 5] for part in (X, y))
    model.fit(X, y)
    if isinstance(model, ECOCClassifier):
        decided = model.decide(X_test)
        return decided.label, decided.confidence
    if isinstance(model, OutputCodeClassifier):
        scores = np.column_stack(
            [np.ravel(learner.decision_function(X_test)) for learner in model.estimators_]
        )
        distances = pairwise_distances(scores, model.code_book_)
        return model.classes_[distances.argmin(axis=1)], np.diff(np.sort(distances)[:, :2])[:, 0]
    proba = model.predict_proba(X_test)
    return model.classes_[proba.argmax(axis=1)], proba.max(axis=1)


def measure(
    X: np.ndarray, y: np.ndarray, kernel: str, seed: int, choices: bool
) -> dict[str, float]:
    """Each method's mean error over the reject rates, and what demur's 10% budget rejects."""
    warnings.simplefilter("ignore")
    train, test = split(y, seed)
    X, found = StandardScaler().fit(X[train]).transform(X), {}
    for name, model in methods(kernel, seed, choices).items():
        label, confidence = predictions(model, X[train], y[train], X[test])
        found[name] = error_reject_curve(y[test], label, confidence).area(0.3) / 0.3
        if name == "demur":
            rejected = (confidence < model.operating_point_.threshold).mean()
    return found | {"rejected": rejected}


def print_table(title: str, rows: dict[str, dict[str, float]]) -> None:
    names = [name for name in next(iter(rows.values())) if name not in (PEER, "rejected")]
    print(
        f"\n### {title}\n\n| Set | Peer's mean error | {' | '.join(names)} | Rejected for 10% |\n"
        + "|---" * (len(names) + 3)
        + "|"
    )
    ratios = np.array([[row[name] / row[PEER] for name in names] for row in rows.values()])
    for (data_set, row), own in zip(rows.items(), ratios, strict=True):
        print(
            f"| {data_set} | {row[PEER]:.2%} | {' | '.join(f'{ratio:.2f}' for ratio in own)} | "
            f"{row['rejected']:.1%} |"
        )
    print(
        "| **geometric mean** | | "
        f"{' | '.join(f'**{mean:.3f}**' for mean in np.exp(np.log(ratios).mean(axis=0)))} | |",
        flush=True,
    )


def regimes(folder: Path) -> None:
    """The default against other choices, with few and many rows and with other kinds of learner."""
    choices = [
        ("auto", "auto"),
        ("ovo", "learned"),
        ("ovr", "learned"),
        ("ovo", "loss"),
        ("ovr", "loss"),
    ]
    names = " | ".join(", ".join(choice) for choice in choices[1:])
    print(f"\n### Ratios to the default\n\n| Learner | Rows | {names} |\n" + "|---" * 6 + "|")
    sets = [
        load(folder, name)
        for name in ("cardiotocography", "pendigits", "satimage", "segment", "yeast")
    ]
    for learner in (
        LinearSVC(),
        LogisticRegression(),
        GaussianNB(var_smoothing=1e-3),
        DecisionTreeClassifier(min_samples_leaf=5),
    ):
        for most, seeds in ((100, range(4)), (2000, range(1))):
            areas = np.zeros((len(sets), len(choices)))
            for (row, (X, y)), seed in product(enumerate(sets), seeds):
                train, test = split(y, seed, most)
                X = StandardScaler().fit(X[train]).transform(X)
                for column, (code, decoder) in enumerate(choices):
                    model = ECOCClassifier(learner, code=code, decoder=decoder, random_state=seed)
                    areas[row, column] += error_reject_curve(
                        y[test], *predictions(model, X[train], y[train], X[test])
                    ).area(0.3)
            ratios = np.exp(np.log(areas[:, 1:] / areas[:, :1]).mean(axis=0))
            print(
                f"| {type(learner).__name__} | {most:,} | "
                f"{' | '.join(f'{ratio:.2f}' for ratio in ratios)} |",
                flush=True,
            )


def many_classes() -> None:
    """The learned decoder's mean error and fit time for each code, on seeded clusters."""
    codes, rng = ("ovo+ovr", "ovr", "dense", "ovr+dense"), np.random.default_rng(0)
    print(f"\n| Classes | Features | Clusters a class | {' | '.join(codes)} |\n" + "|---" * 7 + "|")
    shapes = ((20, 2, 1.4), (128, 1, 0.45))
    for n_classes, (n_features, clusters, spread) in product((50, 100, 1000), shapes):
        n_train = (30 if n_classes < 1000 else 8) * n_classes
        cluster = np.arange(n_train + 5000) % (clusters * n_classes)
        X = spread * rng.standard_normal((clusters * n_classes, n_features))[cluster]
        X, y, cells = X + rng.standard_normal(X.shape), cluster % n_classes, []
        for code in codes:
            if n_classes == 1000 and "ovo" in code:
                cells.append("")
                continue
            learner = LinearSVC(C=0.1 if n_features < 100 else 0.01)
            model, start = (
                ECOCClassifier(learner, code=code, decoder="learned", cv=3, random_state=0),
                time.perf_counter(),
            )
            curve = error_reject_curve(
                y[n_train:], *predictions(model, X[:n_train], y[:n_train], X[n_train:])
            )
            cells.append(f"{curve.area(0.3) / 0.3:.1%}, {time.perf_counter() - start:.1f} s")
        print(f"| {n_classes:,} | {n_features} | {clusters} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", help="by default all, in two groups")
    parser.add_argument("--splits", type=int, default=5, help="four times as many under 1,000 rows")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--choices", action="store_true", help="other codes and decoders as rivals")
    parser.add_argument("--many-classes", action="store_true", help="codes for 50 to 1,000 classes")
    parser.add_argument("--regimes", action="store_true", help="few rows, and other learners")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.regimes:
        return regimes(options.folder)
    if options.many_classes:
        return many_classes()
    for group, names in (
        {"Chosen sets": " ".join(options.sets)} if options.sets else GROUPS
    ).items():
        for kernel in ("linear", "RBF"):
            rows = {}
            for name in names.split():
                X, y = load(options.folder, name)
                seeds = range(options.splits * (4 if len(y) < 1000 else 1))
                runs = Parallel(options.jobs)(
                    delayed(measure)(X, y, kernel, seed, options.choices) for seed in seeds
                )
                rows[name] = {method: np.mean([run[method] for run in runs]) for method in runs[0]}
            print_table(f"{group}, {kernel}", rows)


if __name__ == "__main__":
    main()
