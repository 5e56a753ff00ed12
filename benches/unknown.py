"""How well the default model rejects rows that are unlike its training rows.

    python benches/unknown.py tables FOLDER [--sets NAME ...]
    python benches/unknown.py texts FOLDER --embeddings FOLDER

The first changes test rows of tables, and counts those that the loosest rule rejects. The second
needs `clinc150.csv` and `banking77.csv` (columns split, text, label), and beside each name an
`.npy` file of sentence embeddings; `gibberish.txt` and `gibberish.npy` there hold non-texts.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from datasets import load, load_texts
from demur import ECOCClassifier, MaxRisk, error_reject_curve
from quality import split
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

LOOSEST = MaxRisk(1.0)
TABLES = (
    "balance-scale cardiotocography dermatology ecoli glass iris new-thyroid page-blocks pendigits "
    "satimage segment shuttle vehicle vowel wine yeast zoo"
)


def changed_rows(X: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Copies of X with one feature of each row spoilt, and noise ten times as wide as the data."""
    cells = np.arange(len(X)), rng.integers(X.shape[1], size=len(X))
    changed = {}
    for name, values in (("-999", -999), ("9999", 9999), ("x 100", 100 * X[cells])):
        rows = X.copy()
        rows[cells] = values
        changed[name] = rows[rows[cells] != X[cells]]
    noise = X.mean(axis=0) + 10 * X.std(axis=0) * rng.standard_normal(X.shape)
    return changed | {"noise": noise}


def area_ratio(model: ECOCClassifier, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The area with the model's confidence, and with its top probability alone."""
    decided = model.decide(X)
    confidences = decided.confidence, model.predict_proba(X).max(axis=1)
    return np.array([error_reject_curve(y, decided.label, c).area(0.3) for c in confidences])


def tables(folder: Path, names: list[str], n_splits: int) -> None:
    print("| Set | Learner | Ordinary | -999 | 9999 | x 100 | Noise | Area |\n" + "|---" * 8 + "|")
    table = []
    for name in names:
        X, y = load(folder, name)
        for learner in (LinearSVC(), SVC(C=10)):
            rejected, areas = [], np.zeros(2)
            for seed in range(n_splits * (4 if len(y) < 1000 else 1)):
                train, test = split(y, seed)
                scale = StandardScaler().fit(X[train]).transform
                model = ECOCClassifier(learner, reject=LOOSEST, random_state=seed)
                model.fit(scale(X[train]), y[train])
                batches = [X[test], *changed_rows(X[test], np.random.default_rng(seed)).values()]
                rejected.append([model.decide(scale(rows)).rejected.mean() for rows in batches])
                areas += area_ratio(model, scale(X[test]), y[test])
            table.append([*np.mean(rejected, axis=0), areas[0] / areas[1]])
            shares = " | ".join(f"{share:.1%}" for share in table[-1][:-1])
            print(
                f"| {name} | {type(learner).__name__} | {shares} | {table[-1][-1]:.2f} |",
                flush=True,
            )
    shares = " | ".join(f"{share:.1%}" for share in np.mean(table, axis=0)[:-1])
    print(f"| mean | | {shares} | {np.exp(np.log(np.array(table)[:, -1]).mean()):.3f} |")


def accepted_unknown(confidence: np.ndarray, is_unknown: np.ndarray) -> str:
    """The share of unknown rows that are accepted when a tenth of the others are rejected."""
    return f"{(confidence[is_unknown] >= np.quantile(confidence[~is_unknown], 0.1)).mean():.1%}"


def texts(folder: Path, embeddings: Path) -> None:
    odd_texts = (embeddings / "gibberish.txt").read_text(encoding="utf-8").splitlines()
    odd_embeddings = np.load(embeddings / "gibberish.npy")
    for name in ("banking77", "clinc150"):
        frame, X = load_texts(folder, embeddings, name)
        y = frame["label"].to_numpy(object, copy=True)
        test = (frame["split"] == "test").to_numpy()
        if name == "banking77":
            y[np.isin(y, np.random.default_rng(1).permutation(np.unique(y))[:19])] = "oos"
        train = (frame["split"] == "train").to_numpy() & (y != "oos")
        is_unknown = y[test] == "oos"
        known = test & (y != "oos")
        peer = LogisticRegression(C=30, max_iter=1000).fit(X[train], y[train])
        found = accepted_unknown(peer.predict_proba(X[test]).max(axis=1), is_unknown)
        print(f"{name}, logistic regression: {found} of unknown rows accepted", flush=True)

        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(frame["text"][train])
        runs = [
            ("embeddings", X, odd_embeddings, train),
            ("TF-IDF", words.transform(frame["text"]), words.transform(odd_texts), train),
        ]
        if name == "clinc150":
            runs.append(
                ("embeddings and examples", X, odd_embeddings, train | (~test & (y == "oos")))
            )
        for title, rows, odd, fitted in runs:
            model = ECOCClassifier(LinearSVC(), unknown="oos", reject=LOOSEST, random_state=0)
            decided = model.fit(rows[fitted], y[fitted]).decide(rows[test])
            areas = area_ratio(model, rows[known], y[known])
            print(
                f"{name}, {title}: {accepted_unknown(decided.confidence, is_unknown)} of unknown "
                f"rows accepted; area {areas[0] / areas[1]:.2f}; the loosest rule rejects "
                f"{decided.rejected[~is_unknown].mean():.2%} of ordinary rows and "
                f"{model.decide(odd).rejected.mean():.1%} of gibberish",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["tables", "texts"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="*", default=TABLES.split())
    parser.add_argument("--splits", type=int, default=2, help="four times as many under 1,000 rows")
    parser.add_argument("--embeddings", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.kind == "tables":
        tables(options.folder, options.sets, options.splits)
    else:
        texts(options.folder, options.embeddings)


if __name__ == "__main__":
    main()
