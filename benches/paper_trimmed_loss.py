"""The experiment of Simeone, Marrocco and Tortorella on trimmed loss decoding.

Prints Markdown tables and saves one plot for each kernel. See docs/papers.md.
"""

import sys
from pathlib import Path

import demur
import numpy as np
from datasets import at_most, by_class, load
from matplotlib.figure import Figure
from papers import parse_options, print_table
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

# The code length and the number of rows, from the paper's table 2.
SETS = {
    "abalone": (30, 4177),
    "ecoli": (62, 341),
    "glass": (31, 214),
    "letter": (63, 5003),
    "vowel": (14, 435),
    "yeast": (31, 1484),
}
QUICK_SETS = ("glass",)
KERNELS = ("linear", "RBF")
RATES = np.arange(31) / 100

LOSS = "Loss decoding"
HULL = "Hull on test rows"
VALIDATED = "rho from validation"
SELECTED = "demur's selection"
OWN_HULL = "Hull of rho = 0"
UNSCALED = "Unscaled"
MARGIN = "Unscaled, margin"
RIVALS = (HULL, OWN_HULL, VALIDATED, SELECTED, UNSCALED, MARGIN)
# Not errors: whether each way of choosing left rho = 0.
VALIDATED_TRIMS = "validation trims"
SELECTED_TRIMS = "demur trims"

# For each kernel and set, and then each method, an array of runs x reject rates.
Results = dict[tuple[str, str], dict[str, np.ndarray]]


def split(y: np.ndarray, generator: np.random.Generator) -> list[np.ndarray]:
    """70/15/15 in each class. scikit-learn would refuse abalone's classes of one row."""
    deal = np.zeros(20, int)
    deal[[0, 7, 13]], deal[[3, 10, 17]] = 1, 2
    part = np.resize(np.roll(deal, generator.integers(20)), len(y))
    rows = by_class(y, generator)
    return [rows[part == number] for number in range(3)]


def column_scores(
    X: np.ndarray, y: np.ndarray, train: np.ndarray, code: np.ndarray, kernel: str
) -> np.ndarray:
    """The scores of all rows, from SVMs that share one kernel matrix to save time."""
    X = StandardScaler().fit(X[train]).transform(X)
    squares = (X[train] ** 2).sum(axis=1)
    if kernel == "RBF":
        # sigma = 1
        gram, squares = rbf_kernel(X, X[train], gamma=0.5), 2 - 2 * np.exp(-squares / 2)
    else:
        gram = linear_kernel(X, X[train])
    # SVMlight's default C, from the rows' mean distance to the origin in the kernel's space.
    svm = SVC(kernel="precomputed", C=np.sqrt(squares).mean() ** -2)
    square = gram[train]
    duals, intercepts = np.zeros((len(train), code.shape[1])), np.zeros(code.shape[1])
    for column, sides in enumerate(code[y[train]].T):
        if sides.min() == sides.max():
            # The other side holds only classes too small to reach the training rows.
            intercepts[column] = sides[0]
            continue
        svm.fit(square, sides)
        duals[svm.support_, column], intercepts[column] = svm.dual_coef_[0], svm.intercept_[0]
    return gram @ duals + intercepts


def errors(curve: demur.ErrorRejectCurve | demur.ErrorRejectHull) -> np.ndarray:
    """Every method is read at the same test reject rates, so that errors alone differ."""
    return np.interp(RATES, curve.reject, curve.error)


def compare(
    scores: np.ndarray, y: np.ndarray, valid: np.ndarray, test: np.ndarray, code: np.ndarray
) -> dict[str, np.ndarray]:
    """Each method's test error at each reject rate."""

    def fit(decoder: demur.LossDecoder) -> demur.ECOCClassifier:
        return demur.ECOCClassifier(
            "precomputed", code=code, decoder=decoder, classes=np.arange(len(code))
        ).fit(scores[valid], y[valid])

    def curves(model: demur.ECOCClassifier, rows: np.ndarray) -> list[demur.ErrorRejectCurve]:
        return [curve for _, curve in model.error_reject_curves(scores[rows], y[rows])]

    trimmed = fit(demur.TrimmedLossDecoder("hinge", scale="max", confidence="loss"))
    tested = curves(trimmed, test)
    table, places = np.array([errors(curve) for curve in tested]), np.arange(len(RATES))
    # Of equals, argmin takes the least rho.
    validated = np.argmin([errors(curve).round(12) for curve in curves(trimmed, valid)], axis=0)
    points = [trimmed.with_reject(demur.MaxReject(rate)).operating_point_ for rate in RATES]
    selected = np.searchsorted(trimmed.decoder_.rho_, [point.settings["rho"] for point in points])
    (plain,) = curves(fit(demur.LossDecoder("hinge", scale="max", confidence="loss")), test)
    (unscaled,) = curves(fit(demur.LossDecoder("hinge", confidence="loss")), test)
    (margin,) = curves(fit(demur.LossDecoder("hinge", confidence="margin")), test)
    return {
        LOSS: errors(plain),
        HULL: errors(demur.error_reject_hull(tested)),
        # A hull lies below a jagged curve even without trimming; this measures by how much.
        OWN_HULL: errors(demur.error_reject_hull([plain])),
        VALIDATED: table[validated, places],
        SELECTED: table[selected, places],
        UNSCALED: errors(unscaled),
        MARGIN: errors(margin),
        VALIDATED_TRIMS: validated > 0,
        SELECTED_TRIMS: selected > 0,
    }


def measure(folder: Path, name: str, kernel: str, n_runs: int) -> dict[str, np.ndarray]:
    length, n_rows = SETS[name]
    X, y = at_most(*load(folder, name), n_rows)
    n_classes, runs = int(y.max()) + 1, []
    # A copy of a set with fewer classes may not have that many distinct columns.
    length = min(length, 2 ** (n_classes - 1) - 1)
    for run in range(n_runs):
        code = demur.make_code("dense", n_classes, n_columns=length, random_state=run)
        train, valid, test = split(y, np.random.default_rng(run))
        runs.append(compare(column_scores(X, y, train, code, kernel), y, valid, test, code))
    return {method: np.array([run[method] for run in runs]) for method in runs[0]}


def mean_error(runs: np.ndarray) -> float:
    """The area under the mean curve, over the width of the range."""
    return float(np.average(runs.mean(axis=0), weights=np.r_[1, [2] * (len(RATES) - 2), 1]))


def area_ratio(result: dict[str, np.ndarray], method: str) -> float:
    # An easy set can leave no errors at all, and two such methods are equal.
    return max(mean_error(result[method]), 1e-9) / max(mean_error(result[LOSS]), 1e-9)


def report(results: Results) -> None:
    ratios = np.array([[area_ratio(result, m) for m in RIVALS] for result in results.values()])
    rows = [
        [name, kernel, f"{mean_error(result[LOSS]):.1%}", *(f"{ratio:.3f}" for ratio in row)]
        for ((kernel, name), result), row in zip(results.items(), ratios, strict=True)
    ]
    rows.append(["Geometric mean", "", "", *(f"{r:.3f}" for r in np.exp(np.log(ratios).mean(0)))])
    print_table(
        "Area under the error-reject curve up to reject 0.3, against loss decoding:",
        ["Set", "SVM", "Mean error of loss decoding", *RIVALS],
        rows,
    )
    print_table(
        "Share of runs and reject rates with rho above 0:",
        ["Choice", "Share"],
        (
            [method, f"{np.mean([result[key] for result in results.values()]):.1%}"]
            for method, key in ((VALIDATED, VALIDATED_TRIMS), (SELECTED, SELECTED_TRIMS))
        ),
    )


def plot(results: Results, kernel: str, path: Path) -> None:
    names = [name for used, name in results if used == kernel]
    n_across = min(len(names), 3)
    n_down = -(-len(names) // n_across)
    figure = Figure(figsize=(max(3.4 * n_across, 9), 2.8 * n_down + 0.7), layout="constrained")
    lines = (
        (LOSS, "Loss decoding", "black", "-"),
        (HULL, "Trimmed, hull drawn on test rows", "#0072b2", "--"),
        (VALIDATED, "Trimmed, rho chosen on validation rows", "#d55e00", "-."),
    )
    for place, name in enumerate(names, start=1):
        axes = figure.add_subplot(n_down, n_across, place)
        for method, label, color, style in lines:
            mean = results[kernel, name][method].mean(axis=0)
            axes.plot(RATES, 100 * mean, style, color=color, label=label)
        axes.set(title=name, xlabel="Reject rate", ylabel="Error, % of all rows", xlim=(0, 0.3))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(f"Mean error-reject curves on test rows, {kernel} SVM")
    figure.savefig(path, dpi=100)


def main() -> None:
    options = parse_options(__doc__, SETS, QUICK_SETS, "2 runs, on glass.csv only")
    n_runs = 2 if options.quick else 12

    results: Results = {}
    for kernel in KERNELS:
        for name in options.names:
            print(f"{name}, {kernel}", file=sys.stderr)
            results[kernel, name] = measure(options.data, name, kernel, n_runs)
        plot(results, kernel, options.out / f"paper-trimmed-{kernel.lower()}.png")
    report(results)


if __name__ == "__main__":
    main()
