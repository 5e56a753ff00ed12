"""The main job: read handwritten digits, and send at most 10% of them to review."""

import argparse
from pathlib import Path

from demur import ECOCClassifier, ErrorRejectDisplay, MaxReject, reject_report
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", type=Path, default=Path("out/error-reject.png"))
    plot = parser.parse_args().plot

    X, y = load_digits(return_X_y=True)
    X_train, X_new, y_train, y_new = train_test_split(X / 16, y, test_size=0.6, random_state=0)
    display = None
    for decoder, name in (("trimmed", "trimmed loss"), ("auto", "default")):
        model = ECOCClassifier(LinearSVC(), decoder=decoder, reject=MaxReject(0.10), random_state=0)
        decided = model.fit(X_train, y_train).decide(X_new)
        wrong, rejected = decided.label != y_new, decided.rejected
        print(
            f"The {name} decoder rejected {rejected.sum()} of {len(y_new)} rows "
            f"({rejected.mean():.1%})."
        )
        print(
            f"  Error: {wrong.mean():.2%} before, {wrong[~rejected].mean():.2%} among the accepted."
        )
        print(f"  The first rejected rows: {rejected.nonzero()[0][:10].tolist()}")
        ax = display.ax_ if display else None
        display = ErrorRejectDisplay.from_estimator(
            model, X_new, y_new, name=name, max_reject=0.3, ax=ax
        )

    print(f"\n{reject_report(y_new, decided)}")
    familiar = ~decided.unfamiliar
    closest_call = X_new[familiar][decided.confidence[familiar].argmin()]
    print(f"\nThe closest call:\n{model.explain(closest_call)}")
    plot.parent.mkdir(parents=True, exist_ok=True)
    display.figure_.savefig(plot, dpi=110)
    print(f"\nSaved the curves to {plot}")


if __name__ == "__main__":
    main()
