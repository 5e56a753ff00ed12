"""The estimators and compiled models against scikit-learn, onnxruntime and NumPy."""

import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import baselines
import demur
import numpy as np
import onnxruntime
from datasets import load
from demur import ECOCClassifier, MaxReject
from rivals import svc_with_probabilities
from scipy import sparse
from scipy.special import softmax
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from speed_arrays import describe, labelled
from timing import Report, best_times, peak_megabytes, show_time

warnings.filterwarnings("ignore", "The `probability`|Liblinear|The least populated|.*prob[AB]_")
RULE = MaxReject(0.1)


def standardised(
    folder: Path, name: str, rng: np.random.Generator, n_train: int
) -> tuple[np.ndarray, ...]:
    X, y = load(folder, name)
    order = rng.permutation(len(y))
    X, y, n_train = (
        StandardScaler().fit_transform(X)[order],
        y[order],
        min(n_train, 2 * len(y) // 3),
    )
    return X[:n_train], y[:n_train], X[n_train:]


def onnx_labels(classifier: LinearSVC, X: np.ndarray) -> Callable[[np.ndarray], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(classifier, X[:1]).SerializeToString(), options)
    return lambda rows: session.run(["label"], {"X": rows})


def deciding(model: Any, X: Any) -> Callable[[int], Any]:
    return lambda n_threads: model.decide(X, n_threads=n_threads)


def serving(report: Report, rng: np.random.Generator, scale: float, folder: Path) -> None:
    for name in ("letter", "pendigits", "isolet5"):
        X, y, rest = standardised(folder, name, rng, 4000)
        wide = X.shape[1] > 100
        bulk = rest[rng.integers(len(rest), size=int((2e4 if wide else 2e5) * scale))]
        single, learner = bulk.astype(np.float32), LinearSVC(C=0.01 if wide else 1)
        model, peer = (
            ECOCClassifier(learner, reject=RULE).fit(X, y),
            OneVsOneClassifier(learner).fit(X, y),
        )
        for rows in (bulk, single):
            report.compare(
                "default, linear",
                describe(rows, name),
                deciding(model, rows),
                {"OneVsOneClassifier": partial(peer.predict, rows)},
            )
        report.compare(
            "default, linear, one row",
            name,
            deciding(model, bulk[:1]),
            {"OneVsOneClassifier": partial(peer.predict, bulk[:1])},
        )

        runtime = onnx_labels(clone(learner).fit(X, y), single)
        for decoder in ("loss", "learned"):
            compiled = demur.compile_model(
                ECOCClassifier(learner, code="ovr", decoder=decoder, reject=RULE).fit(X, y)
            )
            for job, rows in (("bulk", single), ("one row", single[:1])):
                report.compare(
                    f"compiled ovr, {decoder}, {job}",
                    describe(rows, name),
                    deciding(compiled, rows),
                    {"onnxruntime": partial(runtime, rows)},
                )

        rows = bulk[: len(bulk) // 20]
        model, peer = (
            ECOCClassifier(SVC(C=10), reject=RULE).fit(X, y),
            svc_with_probabilities().fit(X, y),
        )
        report.compare(
            "default, RBF",
            describe(rows, name),
            deciding(model, rows),
            {"SVC.predict_proba": partial(peer.predict_proba, rows)},
        )


def blobs(
    rng: np.random.Generator, n: int, n_features: int, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    y = np.arange(n) % n_classes
    centers = rng.standard_normal((n_classes, n_features)) * 3 / n_features**0.5
    return centers[y] + rng.standard_normal((n, n_features)), y


def methods(report: Report, rng: np.random.Generator, scale: float) -> None:
    X, y = blobs(rng, int(5e4 * scale) + 1000, 768, 20)
    model = ECOCClassifier(LinearSVC(C=0.001), code="ovo", decoder="loss", cv=0.2).fit(
        X[:1000], y[:1000]
    )
    weights = np.vstack([learner.coef_ for learner in model.estimators_]).T
    for rows in (X.astype(np.float32), X):
        report.compare(
            "wide features",
            describe(rows, "190 columns"),
            deciding(model, rows),
            {"the product alone": partial(np.matmul, rows, weights.astype(rows.dtype))},
        )
    rows = sparse.csr_array(np.where(rng.random(X.shape) < 0.03, X, 0))
    report.compare(
        "sparse features",
        f"{len(X):,} x 768, 3% stored",
        deciding(model, rows),
        {"the product alone": partial(rows.dot, np.ascontiguousarray(weights))},
    )

    X, y = blobs(rng, int(2e5 * scale) + 2000, 20, 10)
    model, peer = (
        make(LinearSVC()).fit(X[:2000], y[:2000]) for make in (ECOCClassifier, OneVsOneClassifier)
    )
    for method in ("predict", "predict_proba", "decision_function", "column_scores"):
        report.compare(
            "other methods",
            f"{method}, {describe(X)}",
            lambda n, method=method: getattr(model.set_params(n_threads=n), method)(X),
            {"OneVsOneClassifier": partial(peer.decision_function, X)},
        )
    other, peer = (
        make(GaussianNB()).fit(X[:2000], y[:2000])
        for make in (partial(ECOCClassifier, code="ovo"), OneVsOneClassifier)
    )
    report.compare(
        "other learners",
        describe(X[:20_000], "GaussianNB"),
        deciding(other, X[:20_000]),
        {"OneVsOneClassifier": partial(peer.predict, X[:20_000])},
    )
    decided = model.decide(X)
    report.compare(
        "reports",
        f"{len(y):,} rows",
        lambda _: demur.reject_report(y, decided),
        {"confusion_matrix": partial(confusion_matrix, y, decided.label)},
    )

    code = demur.make_code("dense", 26, n_columns=64, random_state=rng)
    y, scores = labelled(rng, code, int(1e6 * scale) + 5000, "normal", np.float32)
    scores += 2 * rng.standard_normal(scores.shape, np.float32)
    for decoder in ("loss", "trimmed", "roecoc", "learned"):
        fitted = ECOCClassifier("precomputed", code=code, decoder=decoder, reject=RULE).fit(
            scores[:5000], y[:5000]
        )
        report.compare(
            "decide, precomputed",
            describe(scores, decoder),
            deciding(fitted, scores),
            {
                "NumPy, hinge": partial(
                    baselines.blocked_numpy(code, "hinge", None, None, np.float32), scores
                )
            },
        )

    logits = scores @ code.T.astype(np.float32) / 5
    wrapper = demur.RejectClassifier("precomputed", scores="logits", reject=RULE).fit(logits, y)

    def top_probability() -> tuple[np.ndarray, np.ndarray]:
        return logits.argmax(axis=1), np.concatenate(
            [softmax(block, axis=1).max(axis=1) for block in np.array_split(logits, 500)]
        )

    def calibrate() -> float:
        label, confidence = top_probability()
        reject, _, _, thresholds = baselines.error_reject_curve(label == y, confidence)
        return thresholds[np.searchsorted(reject, 0.1)]

    report.compare(
        "RejectClassifier",
        describe(logits, "decide"),
        deciding(wrapper, logits),
        {"NumPy": top_probability},
    )
    report.compare(
        "RejectClassifier",
        describe(logits, "calibrate"),
        lambda n: wrapper.set_params(n_threads=n).calibrate(logits, y),
        {"NumPy": calibrate},
    )

    with tempfile.TemporaryDirectory() as folder:
        compiled, path = demur.compile_model(model), Path(folder) / "model.npz"
        calls = {
            "with_reject": lambda: model.with_reject(MaxReject(0.2)),
            "explain": lambda: model.explain(X[0]),
            "compile_model": lambda: demur.compile_model(model),
            "save": lambda: compiled.save(path),
            "load_model": lambda: demur.load_model(path),
            "discriminant_code": lambda: demur.discriminant_code(X, np.arange(len(X)) % 10),
            "error_reject_curves": lambda: model.error_reject_curves(X, np.arange(len(X)) % 10),
            "to_pandas": decided.to_pandas,
        }
        print("\n| Call with no rival, 10 classes | Time |\n|---|---|")
        for name, call in calls.items():
            print(f"| {name} | {show_time(best_times(call)[0])} |")


def mapped(report: Report, rng: np.random.Generator, scale: float) -> None:
    print("\n| Mapped file | Time | MB beyond the results and the file |\n|---|---|---|")
    for n_features, n_classes, dtype in [(16, 10, np.float32), (12, 4, np.int16)]:
        X, y = blobs(rng, 10_000, n_features, n_classes)
        X, n = (10 * X).astype(dtype), max(int(2000 * scale), 1) * len(X)
        model = demur.compile_model(
            ECOCClassifier(LinearSVC(), reject=RULE).fit(X[:2000], y[:2000])
        )
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder) / "rows.npy", np.tile(X, (n // len(X), 1)))
            rows = np.load(Path(folder) / "rows.npy", mmap_mode="r")
            # Reading it once makes the file resident before the measurement starts.
            rows.max()
            start = time.perf_counter()
            extra = peak_megabytes(partial(model.decide, rows)) - n * 26 / 1e6
            print(f"| {describe(rows)} | {show_time(time.perf_counter() - start)} | {extra:.0f} |")
