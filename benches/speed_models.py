"""The estimators on synthetic rows, against scikit-learn and NumPy."""

import tempfile
import time
from functools import partial
from pathlib import Path

import baselines
import demur
import numpy as np
from demur import ECOCClassifier, MaxReject, RejectClassifier
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from speed_calls import RULE, Serial, calling, deciding
from speed_inputs import blobs, describe, draw_size, labelled, row_counts
from speed_report import Report
from timing import peak_megabytes, show_time


def wrapped(report: Report, rng: np.random.Generator, scale: float) -> None:
    for least, most in [(4, 16), (16, 100), (100, 800)]:
        n_features = draw_size(rng, least, most)
        n_classes = draw_size(rng, 2, 50)
        counts = row_counts(2e7 / max(n_features, n_classes, 20), scale)
        X, y = blobs(rng, max(counts), n_features, n_classes)
        for dtype in (np.float32, np.float64):
            # scikit-learn computes in float32 only if it was also fitted in it.
            typed = X.astype(dtype)
            model = RejectClassifier(LogisticRegression(), reject=RULE).fit(typed[:2000], y[:2000])
            for n in (1, *counts):
                rows = typed[:n]
                report.compare(
                    "wrapped logistic" + ", one row" * (n == 1),
                    describe(rows, f"{n_classes} classes"),
                    deciding(model, rows),
                    {"predict_proba": partial(model.estimator_.predict_proba, rows)},
                )


def features(report: Report, rng: np.random.Generator, scale: float) -> None:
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


def precomputed(report: Report, rng: np.random.Generator, scale: float) -> None:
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


def methods(report: Report, rng: np.random.Generator, scale: float) -> None:
    X, y = blobs(rng, int(2e5 * scale) + 2000, 20, 10)
    model, peer = (
        make(LinearSVC()).fit(X[:2000], y[:2000]) for make in (ECOCClassifier, OneVsOneClassifier)
    )
    for method in ("predict", "predict_proba", "decision_function", "column_scores"):
        report.compare(
            "other methods",
            f"{method}, {describe(X)}",
            calling(model, method, X),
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
        Serial(partial(demur.reject_report, y, decided)),
        {"confusion_matrix": partial(confusion_matrix, y, decided.label)},
    )
    time_without_rivals(report, model, X, y)


def time_without_rivals(
    report: Report, model: ECOCClassifier, X: np.ndarray, y: np.ndarray
) -> None:
    compiled = demur.compile_model(model)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        calls = {
            "with_reject": partial(model.with_reject, MaxReject(0.2)),
            "explain": partial(model.explain, X[0]),
            "compile_model": partial(demur.compile_model, model),
            "save": partial(compiled.save, path),
            "load_model": partial(demur.load_model, path),
        }
        for job, call in calls.items():
            report.alone(job, f"{len(model.classes_)} classes", Serial(call))
    report.alone("discriminant_code", describe(X), Serial(partial(demur.discriminant_code, X, y)))
    report.alone("error_reject_curves", describe(X), calling(model, "error_reject_curves", X, y))


def mapped(report: Report, rng: np.random.Generator, scale: float) -> None:
    print("| Mapped file | Time | MB beyond the results and the file |\n|---|---|---|")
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
