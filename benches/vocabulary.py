"""Stated against delivered rates, behind a vectoriser that is fitted in the same pipeline.

    python benches/vocabulary.py DATA

DATA holds clinc150.csv, with the columns `text` and `label`.
"""

import argparse
import warnings
from pathlib import Path

import demur
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer
from sklearn.svm import LinearSVC

PAIRS = (1, 2)
SVD = TruncatedSVD(100, random_state=0)
SIDE_BY_SIDE = [("words", TfidfVectorizer()), ("pairs", TfidfVectorizer(ngram_range=(2, 2)))]
VECTORISERS = {
    "TF-IDF of words": TfidfVectorizer(),
    "TF-IDF of words and pairs": TfidfVectorizer(ngram_range=PAIRS),
    "The same with `min_df=2`": TfidfVectorizer(ngram_range=PAIRS, min_df=2),
    "The same with `max_features=3000`": TfidfVectorizer(ngram_range=PAIRS, max_features=3000),
    "Two vectorisers side by side": FeatureUnion(SIDE_BY_SIDE),
    "The same with the weights 2 and 0.5": FeatureUnion(
        SIDE_BY_SIDE, transformer_weights={"words": 2, "pairs": 0.5}
    ),
    "Counts of words": CountVectorizer(),
    "Hashed words": HashingVectorizer(alternate_sign=False),
    "Counts, then `TruncatedSVD(100)`": make_pipeline(CountVectorizer(), SVD),
    "TF-IDF, `TruncatedSVD(100)`, `Normalizer`": make_pipeline(
        TfidfVectorizer(), SVD, Normalizer()
    ),
    "TF-IDF, then `TruncatedSVD(100)`": make_pipeline(TfidfVectorizer(), SVD),
    "TF-IDF, then `MaxAbsScaler`": make_pipeline(TfidfVectorizer(), MaxAbsScaler()),
}


def measure(tickets: pd.DataFrame, vectoriser: BaseEstimator, seed: int) -> list[float]:
    """The stated and the delivered reject rate and risk, and the delivered miss rate."""
    classes = np.random.default_rng(seed).permutation(np.setdiff1d(tickets["label"], ["oos"]))
    tickets = tickets[tickets["label"].isin([*classes[:40], "oos"])]
    train = tickets.sample(frac=0.6, random_state=seed)
    new = tickets.drop(train.index)
    rule = demur.MaxMiss(0.05, labels=["oos"])
    model = demur.ECOCClassifier(LinearSVC(), unknown="oos", reject=rule, random_state=seed)
    pipeline = make_pipeline(vectoriser, model).fit(train["text"], train["label"])
    decided = demur.decide(pipeline, new["text"])
    report = demur.reject_report(new["label"], decided, unknown="oos")
    stated = model.operating_point_
    missed = report.coverage[-1]
    return [stated.reject, 1 - report.total_coverage, stated.risk, report.total_risk, missed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "a vectoriser learned its vocabulary")
    tickets = pd.read_csv(options.data / "clinc150.csv", keep_default_na=False)

    print("| Features | Rejected, stated | Delivered | Risk, stated | Delivered | Missed |")
    print("|---|---|---|---|---|---|")
    for name, vectoriser in VECTORISERS.items():
        runs = np.array([measure(tickets, vectoriser, seed) for seed in range(options.seeds)])
        cells = " | ".join(f"{rate:.1%}" for rate in runs.mean(axis=0))
        noise = runs[:, -1].std(ddof=1) / np.sqrt(len(runs))
        print(f"| {name} | {cells} ± {100 * noise:.1f} |", flush=True)


if __name__ == "__main__":
    main()
