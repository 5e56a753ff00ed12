"""Reads handwritten digits with a review budget of 5%, and compares demur with a plain threshold.

Every rival rejects exactly as many rows as demur does: those with its lowest top score.
"""

import argparse
from pathlib import Path

import numpy as np
from demur import ECOCClassifier, ErrorRejectDisplay, MaxReject
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

BUDGET = 0.05
PLOTTED_RIVAL = "logistic regression, C=3"
RIVALS = {
    "logistic regression, C=1": LogisticRegression(C=1, max_iter=1000),
    PLOTTED_RIVAL: LogisticRegression(C=3, max_iter=1000),
    "logistic regression, C=10": LogisticRegression(C=10, max_iter=1000),
    "random forest": RandomForestClassifier(random_state=0),
    "RBF SVM, C=10": OneVsRestClassifier(SVC(C=10)),
}


def split(seed: int) -> list[np.ndarray]:
    X, y = load_digits(return_X_y=True)
    return train_test_split(X / 16, y, test_size=0.5, random_state=seed)


def fit_demur(X: np.ndarray, y: np.ndarray) -> ECOCClassifier:
    return ECOCClassifier(LinearSVC(), reject=MaxReject(BUDGET)).fit(X, y)


def answers_and_confidences(rival: BaseEstimator, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    has_probabilities = hasattr(rival, "predict_proba")
    scores = rival.predict_proba(X) if has_probabilities else rival.decision_function(X)
    return rival.classes_[scores.argmax(axis=1)], scores.max(axis=1)


def count_accepted_errors(seed: int) -> tuple[np.ndarray, dict[str, int]]:
    """The rows that demur rejects, and the wrong answers that each model lets through."""
    X_train, X_new, y_train, y_new = split(seed)
    decided = fit_demur(X_train, y_train).decide(X_new)
    n_rejected = decided.rejected.sum()
    errors = {"demur, LinearSVC": (decided.label != y_new)[~decided.rejected].sum()}
    for name, rival in RIVALS.items():
        answers, confidences = answers_and_confidences(rival.fit(X_train, y_train), X_new)
        accepted = confidences.argsort(kind="stable")[n_rejected:]
        errors[name] = (answers != y_new)[accepted].sum()
    return decided.rejected, errors


def print_comparison(n_splits: int) -> None:
    rejected, errors = zip(*map(count_accepted_errors, range(n_splits)), strict=True)
    shares = np.mean(rejected, axis=1)
    print(
        f"On {n_splits} splits with {len(rejected[0])} new rows each, {shares.mean():.1%} go to "
        f"review ({shares.min():.1%} to {shares.max():.1%}); the budget is {BUDGET:.0%}."
    )
    print("Wrong answers that get through, in all and on each split:")
    for name in errors[0]:
        counts = [on_split[name] for on_split in errors]
        print(f"  {name:<26}{sum(counts):>4} |{''.join(f'{count:>3}' for count in counts)}")


def save_plot(path: Path) -> None:
    X_train, X_new, y_train, y_new = split(0)
    model = fit_demur(X_train, y_train)
    options = {"max_reject": 0.2, "measure": "risk", "band": False, "linewidth": 2}
    display = ErrorRejectDisplay.from_estimator(model, X_new, y_new, name="demur", **options)
    answers, confidences = answers_and_confidences(
        RIVALS[PLOTTED_RIVAL].fit(X_train, y_train), X_new
    )
    ErrorRejectDisplay.from_predictions(
        y_new,
        answers,
        confidences,
        threshold=np.sort(confidences)[model.decide(X_new).rejected.sum()],
        name="a threshold on logistic regression",
        ax=display.ax_,
        **options,
    )
    display.ax_.set(xlabel="Rows sent to review", ylabel="Wrong answers among the accepted rows")
    display.ax_.set_xticks(np.arange(5) * 0.05)
    display.figure_.set_size_inches(7, 4)
    path.parent.mkdir(parents=True, exist_ok=True)
    display.figure_.savefig(path, dpi=110, bbox_inches="tight")
    print(f"Saved the curves of the first split to {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", type=Path, default=Path("out/error-reject.png"))
    parser.add_argument("--splits", type=int, default=10, help="how many random splits to compare")
    options = parser.parse_args()
    if options.splits < 1:
        parser.error("--splits must be at least 1")
    print_comparison(options.splits)
    save_plot(options.plot)


if __name__ == "__main__":
    main()
