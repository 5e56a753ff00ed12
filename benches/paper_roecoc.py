"""The experiment of Lei, Song and Luo on re-encoding ECOC with a reject option (ROECOC).

Prints Markdown tables and saves the plots. See docs/papers.md.
"""

import sys
import warnings
from collections import defaultdict
from pathlib import Path

import demur
import numpy as np
from datasets import at_most, load
from matplotlib.figure import Figure
from papers import parse_options, print_table
from scipy import stats
from sklearn import clone, config_context
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

SETS = (
    "balance-scale",
    "dermatology",
    "ecoli",
    "glass",
    "iris",
    "new-thyroid",
    "satimage",
    "segment",
    "vehicle",
    "vowel",
    "wine",
    "yeast",
    "zoo",
)
QUICK_SETS = ("iris",)
MOST_ROWS = 1500
LEARNERS = {
    "logistic": LogisticRegression(solver="liblinear", intercept_scaling=10, random_state=0),
    "SVM": SVC(kernel="poly", degree=3, gamma="auto", coef0=1, C=2),
}
CODES = ("ovr", "dense", "discriminant", "sparse", "ovo")
COSTS = demur.Costs(6, 3, 1, 1)

HAMMING = "Hamming"
REECOC = "ReECOC"
LITERAL = "Literal ROECOC"
UNCODED = "ROECOC, recode=None"
DEFAULT = "Default ROECOC"
DECODERS = {
    # Uniform weights make a zero of the code cost half a mismatch, as it does in ROECOC.
    HAMMING: demur.LossDecoder("hamming", weights="uniform"),
    REECOC: demur.ROECOCDecoder(costs=None, recode=0.9),
    LITERAL: demur.ROECOCDecoder(COSTS, recode="plurality"),
    UNCODED: demur.ROECOCDecoder(COSTS, recode=None),
    DEFAULT: demur.ROECOCDecoder(COSTS),
    # Two controls: how much is gained by only ignoring the zeros, and by using the scores' sizes.
    "Hamming, zeros ignored": demur.LossDecoder("hamming"),
    "Hinge": demur.LossDecoder("hinge"),
}
NO_BANDS, ONE_CUT, BANDS = CUTS = ("Cut at 0", "Cut of least cost", "Bands")
ZEROS = "zeros"

Split = tuple[np.ndarray, np.ndarray]
# For each learner and set, and then each code and measure, one value a fold.
Results = dict[tuple[str, str], dict[tuple[str, str], np.ndarray]]


def folds(y: np.ndarray, n_folds: int) -> list[Split]:
    with warnings.catch_warnings():
        # ecoli, glass, yeast and zoo have classes with fewer rows than there are folds.
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(n_folds, shuffle=True, random_state=0).split(y, y))


def make_code(design: str, X: np.ndarray, y: np.ndarray, n_classes: int, seed: int) -> np.ndarray:
    if design == "discriminant":
        return demur.discriminant_code(X, y, random_state=seed)
    return demur.make_code(design, n_classes, zeros=1 / 3, random_state=seed)


def column_scores(
    learner: BaseEstimator, columns: np.ndarray, X: np.ndarray, y: np.ndarray, new: np.ndarray
) -> np.ndarray:
    """The scores on `new` of a learner for each column."""
    scores, learner = np.empty((len(new), columns.shape[1])), clone(learner)
    for column, sides in enumerate(columns[y].T):
        used = sides != 0
        if sides.min() < 0 < sides.max():
            with config_context(assume_finite=True, skip_parameter_validation=True):
                scores[:, column] = learner.fit(X[used], sides[used]).decision_function(new)
        else:
            # A small class is missing from this fold, so the column saw one side at most.
            scores[:, column] = np.sign(sides.sum())
    return scores


def mean_cost(scores: np.ndarray, sides: np.ndarray, bands: np.ndarray) -> float:
    """The mean over columns of a column's cost per row, on the classes that it was trained on."""
    low, high = bands.T
    minus, plus = scores < low, scores > high
    on_positive = np.where(minus, COSTS.false_negative, np.where(plus, 0, COSTS.reject_positive))
    on_negative = np.where(plus, COSTS.false_positive, np.where(minus, 0, COSTS.reject_negative))
    totals = (on_positive * (sides > 0) + on_negative * (sides < 0)).sum(axis=0)
    counts = (sides != 0).sum(axis=0)
    return float(np.mean(totals[counts > 0] / counts[counts > 0]))


def compare(
    code: np.ndarray,
    held: np.ndarray,
    y_held: np.ndarray,
    inner: list[Split],
    scores: np.ndarray,
    y: np.ndarray,
) -> dict[str, float]:
    """Fits every decoder on out-of-fold scores, and judges it on the test rows' `scores`."""
    found = {ZEROS: float(np.mean(code == 0))}
    for method, decoder in DECODERS.items():
        model = demur.ECOCClassifier(
            "precomputed", code=code, decoder=decoder, cv=inner, classes=np.arange(len(code))
        )
        found[method] = 100 * model.fit(held, y_held).score(scores, y)
    # Abstaining that costs as much as an error never pays, which leaves the best single cut.
    never = demur.Costs(*COSTS[:2], *COSTS[:2])
    for name, bands in (
        (NO_BANDS, np.tile([np.nextafter(0, 1), 0], (code.shape[1], 1))),
        (ONE_CUT, demur.cost_bands(y_held, held, code, never)),
        (BANDS, demur.cost_bands(y_held, held, code, COSTS)),
    ):
        found[name] = mean_cost(scores, code[y], bands)
    return found


def measure(
    folder: Path, name: str, learner_name: str, n_folds: int
) -> dict[tuple[str, str], np.ndarray]:
    X, y = at_most(*load(folder, name), MOST_ROWS)
    learner, n_classes, found = LEARNERS[learner_name], int(y.max()) + 1, defaultdict(list)
    for fold, (train, test) in enumerate(folds(y, n_folds)):
        scaler = StandardScaler().fit(X[train])
        known, labels, new = scaler.transform(X[train]), y[train], scaler.transform(X[test])
        codes = [make_code(design, known, labels, n_classes, fold) for design in CODES]
        # A column is trained once, however many codes and decoders use it.
        columns, places = np.unique(np.hstack(codes), axis=1, return_inverse=True)
        inner, held = folds(labels, 5), np.empty((len(train), columns.shape[1]))
        for fit, out in inner:
            held[out] = column_scores(learner, columns, known[fit], labels[fit], known[out])
        scores = column_scores(learner, columns, known, labels, new)
        parts = np.split(places.ravel(), np.cumsum([code.shape[1] for code in codes])[:-1])
        for design, code, part in zip(CODES, codes, parts, strict=True):
            values = compare(code, held[:, part], labels, inner, scores[:, part], y[test])
            for key, value in values.items():
                found[design, key].append(value)
    return {key: np.array(values) for key, values in found.items()}


def by_set(results: Results, learner: str, code: str, key: str) -> np.ndarray:
    """A measure's mean over the folds, for each set."""
    return np.array([r[code, key].mean() for (used, _), r in results.items() if used == learner])


def gains(results: Results, learner: str, code: str, method: str, base: str) -> np.ndarray:
    return by_set(results, learner, code, method) - by_set(results, learner, code, base)


def half_width(values: np.ndarray) -> float:
    """Of the 95% t interval of the mean; one value has none."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)) if len(values) > 1 else 0


def interval(values: np.ndarray, style: str = ".1f") -> str:
    spread = f" ± {half_width(values):{style.lstrip('+')}}" if len(values) > 1 else ""
    return f"{values.mean():{style}}{spread}"


def report(results: Results) -> None:
    for learner in LEARNERS:
        print_table(
            f"Accuracy in %, {learner}, with 95% intervals over the folds:",
            ["Set", "Code", *DECODERS],
            (
                [name, code, *(interval(result[code, method]) for method in DECODERS)]
                for (used, name), result in results.items()
                for code in CODES
                if used == learner
            ),
        )
    cases = [(learner, code) for learner in LEARNERS for code in CODES]
    rivals = [method for method in DECODERS if method != HAMMING]
    print_table(
        "Mean accuracy of Hamming decoding in %, and points gained, with 95% intervals over sets:",
        ["Learner", "Code", HAMMING, *rivals],
        (
            [
                *case,
                f"{by_set(results, *case, HAMMING).mean():.1f}",
                *(interval(gains(results, *case, method, HAMMING), "+.1f") for method in rivals),
            ]
            for case in cases
        ),
    )
    print_table(
        "Mean cost of a column on a test row:",
        ["Learner", "Code", "Zeros", *CUTS, "Sets where bands beat the cut at 0"],
        (
            [
                *case,
                f"{by_set(results, *case, ZEROS).mean():.0%}",
                *(f"{by_set(results, *case, cut).mean():.3f}" for cut in CUTS),
                str((gains(results, *case, BANDS, NO_BANDS) < 0).sum()),
            ]
            for case in cases
        ),
    )
    checks = [((learner, "ovr"), HAMMING, 0) for learner in LEARNERS]
    checks += [(case, UNCODED, -1) for case in cases]
    rows = []
    for case, base, least in checks:
        gained = gains(results, *case, DEFAULT, base)
        holds = gained.mean() > least if base == HAMMING else gained.mean() >= least
        figures = [interval(gained, "+.2f"), f"{gained.min():+.2f}", "yes" if holds else "NO"]
        rows.append([*case, base, *figures])
    print_table(
        "Checks: default ROECOC beats Hamming with ovr, and is within a point of recode=None:",
        ["Learner", "Code", "Against", "Mean gain in points", "Worst set", "Holds"],
        rows,
    )


def plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    grid = figure.subplots(2, len(LEARNERS), sharex=True, sharey="row")
    lines = (
        (REECOC, "#009e73", "^"),
        (LITERAL, "#d55e00", "s"),
        (UNCODED, "#999999", "v"),
        (DEFAULT, "#0072b2", "o"),
    )
    for learner, (top, bottom) in zip(LEARNERS, grid.T, strict=True):
        zeros = {code: by_set(results, learner, code, ZEROS).mean() for code in CODES}
        codes = sorted(CODES, key=zeros.__getitem__)

        # The codes stand evenly spaced, because ovr and dense both have no zeros.
        places = np.arange(len(codes))
        for number, (method, color, marker) in enumerate(lines):
            gained = [gains(results, learner, code, method, HAMMING) for code in codes]
            means, widths = [g.mean() for g in gained], [half_width(g) for g in gained]
            shifted = places + 0.1 * (number - 1.5)
            top.errorbar(shifted, means, widths, fmt=marker, color=color, label=method)
        for shift, cut, color in ((-0.05, ONE_CUT, "#cc79a7"), (0.05, BANDS, "black")):
            saved = [gains(results, learner, code, NO_BANDS, cut) for code in codes]
            means, widths = [s.mean() for s in saved], [half_width(s) for s in saved]
            bottom.errorbar(places + shift, means, widths, fmt="D", color=color, label=cut)
        top.set_title(f"Learner: {learner}")
        bottom.set_xticks(places, [f"{code}\n{zeros[code]:.0%}" for code in codes])
        bottom.set_xlabel("Code, and its mean share of zeros")
        for axes in (top, bottom):
            axes.axhline(0, color="black", linewidth=0.8)
            axes.grid(axis="y", alpha=0.3)
    grid[0, 0].set_ylabel("Accuracy gained over Hamming, points")
    grid[1, 0].set_ylabel("Column cost saved over a cut at 0")
    grid[0, 1].legend(loc="upper left")
    grid[1, 1].legend(loc="upper left")
    figure.suptitle("Gain against the share of zeros: means and 95% intervals over data sets")
    figure.savefig(path, dpi=100)


def main() -> None:
    options = parse_options(__doc__, SETS, QUICK_SETS, "3 folds, on iris.csv only")
    n_folds = 3 if options.quick else 10

    results: Results = {}
    for name in options.names:
        for learner in LEARNERS:
            print(f"{name}, {learner}", file=sys.stderr)
            results[learner, name] = measure(options.data, name, learner, n_folds)
    report(results)
    plot(results, options.out / "paper-roecoc-gain.png")


if __name__ == "__main__":
    main()
