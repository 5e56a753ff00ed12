"""Errors left at the same reject rate: demur against a threshold on what users would pick.

    python benches/quality.py tables FOLDER [--sets NAME ...] [--splits N] [--jobs N]
    python benches/quality.py texts FOLDER --embeddings FOLDER
    python benches/quality.py choices FOLDER [--sets NAME ...] [--splits N] [--jobs N]

The measure is the area under the error-reject curve on test rows: the mean error as up to 30% are
rejected. Tables are standardised on their training rows, which are two thirds and at most 5,000.
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from datasets import by_class, load, load_texts
from demur import ECOCClassifier, RejectClassifier, error_reject_curve
from joblib import Parallel, delayed
from rivals import svc_with_probabilities
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

GROUPS = {
    "Sets that the defaults were tuned on": "cardiotocography ecoli glass letter pendigits "
    "satimage segment vehicle vowel yeast",
    "Other sets": "abalone balance-scale dermatology iris isolet5 new-thyroid page-blocks "
    "shuttle soybean wine zoo",
}
RIVALS = ("SVC", "extra trees", "forest", "boosting")
CHOICES = ("ovo+ovr", "ovr+confusion", "ovr")


def split(y: np.ndarray, seed: int, most: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    """Stratified training and test rows; scikit-learn's splitter refuses classes of one row."""
    rng = np.random.default_rng(seed)
    rows = by_class(y, rng)
    training = (
        np.diff(np.floor(min(2 / 3, most / len(y)) * np.arange(len(y) + 1) + rng.random())) > 0
    )
    return rng.permutation(rows[training]), rng.permutation(rows[~training])[:10_000]


def area(model: Any, X: Any, y: np.ndarray) -> float:
    if hasattr(model, "decide"):
        decided = model.decide(X)
        label, confidence = decided.label, decided.confidence
    else:
        proba = model.predict_proba(X)
        # Minus the others' sum does not tie where the top probability rounds to 1.
        label, confidence = (
            model.classes_[proba.argmax(axis=1)],
            -np.sort(proba)[:, :-1].sum(axis=1),
        )
    return error_reject_curve(y, label, confidence).area(0.3) / 0.3


def against_rivals(X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, Any]:
    def learned(estimator: Any) -> RejectClassifier:
        return RejectClassifier(estimator, decoder="learned", random_state=seed).fit(X, y)

    forest = learned(RandomForestClassifier())
    pool = learned([ECOCClassifier(SVC(C=10)), HistGradientBoostingClassifier()])
    return {
        "SVC": svc_with_probabilities(seed).fit(X, y),
        "extra trees": ExtraTreesClassifier(random_state=seed).fit(X, y),
        "forest": forest.estimator_,
        "boosting": pool.estimator_[1],
        "logistic": LogisticRegression(max_iter=1000).fit(X, y),
        "linear ECOC": ECOCClassifier(LinearSVC(), random_state=seed).fit(X, y),
        "RBF ECOC": pool.estimator_[0],
        "wrapped forest": forest,
        "wrapped boosting": learned(HistGradientBoostingClassifier()),
        "pool": pool,
    }


def rival_columns(areas: dict[str, float]) -> dict[str, float]:
    best = min(areas[name] for name in RIVALS)
    return {
        "Best rival's mean error, %": 100 * best,
        "Pool / best": areas["pool"] / best,
        "RBF ECOC / best": areas["RBF ECOC"] / best,
        "Wrapped forest / forest": areas["wrapped forest"] / areas["forest"],
        "Wrapped boosting / boosting": areas["wrapped boosting"] / areas["boosting"],
        "Linear ECOC / logistic": areas["linear ECOC"] / areas["logistic"],
    }


def among_choices(X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, Any]:
    pairs = [("auto", "auto"), *((code, name) for name in ("learned", "loss") for code in CHOICES)]
    return {
        f"{code}, {name}": ECOCClassifier(LinearSVC(), code=code, decoder=name).fit(X, y)
        for code, name in pairs
    }


def choice_columns(areas: dict[str, float]) -> dict[str, float]:
    default = areas.pop("auto, auto")
    return {name: value / default for name, value in areas.items()}


def measure(fit: Callable, X: np.ndarray, y: np.ndarray, seed: int) -> dict[str, float]:
    warnings.simplefilter("ignore")
    train, test = split(y, seed, 5000)
    X = StandardScaler().fit(X[train]).transform(X)
    models = fit(X[train], y[train], seed)
    return {name: area(model, X[test], y[test]) for name, model in models.items()}


def print_table(title: str, rows: dict[str, dict[str, float]]) -> None:
    names = list(next(iter(rows.values())))
    print(f"\n{title}\n\n| Set | {' | '.join(names)} |\n" + "|---" * (len(names) + 1) + "|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row.values())} |")
    means = np.exp(np.log([list(row.values()) for row in rows.values()]).mean(axis=0))
    print(f"| **Geometric mean** | {' | '.join(f'**{mean:.2f}**' for mean in means)} |", flush=True)


def tables(options: argparse.Namespace, fit: Callable, columns: Callable) -> None:
    groups = {"Chosen sets": " ".join(options.sets)} if options.sets else GROUPS
    for group, names in groups.items():
        rows = {}
        for name in names.split():
            X, y = load(options.folder, name)
            seeds = range(options.splits * (4 if len(y) < 1000 else 1))
            runs = Parallel(options.jobs)(delayed(measure)(fit, X, y, seed) for seed in seeds)
            # An area of 0 has no ratio, so every area gets a hundredth of an error more.
            least = 0.01 / len(y)
            rows[name] = columns(
                {key: np.mean([run[key] for run in runs]) + least for key in runs[0]}
            )
        print_table(group, rows)


def texts(folder: Path, embeddings: Path) -> None:
    tables: dict[str, dict[str, dict[str, float]]] = {"Embeddings": {}, "TF-IDF": {}}
    for name in ("banking77", "clinc150"):
        frame, vectors = load_texts(folder, embeddings, name)
        y = frame["label"].to_numpy()
        train, test = (
            np.flatnonzero((frame["split"] == part) & (y != "oos")) for part in ("train", "test")
        )
        words = TfidfVectorizer(sublinear_tf=True).fit(frame["text"][train])
        for rows, X in zip(tables.values(), (vectors, words.transform(frame["text"])), strict=True):

            def fitted_area(
                model: Any, X: Any = X, y: Any = y, parts: Any = (train, test)
            ) -> float:
                return area(model.fit(X[parts[0]], y[parts[0]]), X[parts[1]], y[parts[1]])

            best = min(
                fitted_area(LogisticRegression(C=C, max_iter=1000)) for C in (3, 10, 30, 100)
            )
            rows[name] = {"Logistic regression's mean error, %": 100 * best}
            for learner in (LinearSVC(), LogisticRegression(), LogisticRegression(C=30)):
                rows[name][f"ECOC of `{learner}`"] = fitted_area(ECOCClassifier(learner)) / best
    for title, rows in tables.items():
        print_table(title, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["tables", "texts", "choices"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", help="by default all, in two groups")
    parser.add_argument("--splits", type=int, default=2, help="four times as many under 1,000 rows")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--embeddings", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.kind == "texts":
        texts(options.folder, options.embeddings)
    elif options.kind == "choices":
        tables(options, among_choices, choice_columns)
    else:
        tables(options, against_rivals, rival_columns)


if __name__ == "__main__":
    main()
