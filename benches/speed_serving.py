"""Models of real tables against scikit-learn, onnxruntime and the bare product."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import demur
import numpy as np
import onnxruntime
from datasets import load
from demur import ECOCClassifier
from rivals import svc_with_probabilities
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.multiclass import OneVsOneClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from speed_calls import RULE, deciding
from speed_inputs import describe
from speed_report import Report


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


def serving(report: Report, rng: np.random.Generator, scale: float, folder: Path) -> None:
    for name in ("letter", "pendigits", "isolet5"):
        X, y, rest = standardised(folder, name, rng, 4000)
        wide = X.shape[1] > 100
        n = max(int((2e4 if wide else 2e5) * scale), 20)
        bulk = rest[rng.integers(len(rest), size=n)]
        learner = LinearSVC(C=0.01 if wide else 1)
        # scikit-learn's rivals would take many seconds a turn on all the rows.
        time_linear(report, name, learner, X, y, bulk[: n // 10])
        time_compiled(report, name, learner, X, y, bulk.astype(np.float32))
        time_rbf(report, name, X, y, bulk[: n // 20])


def time_linear(
    report: Report, name: str, learner: LinearSVC, X: np.ndarray, y: np.ndarray, bulk: np.ndarray
) -> None:
    model = ECOCClassifier(learner, reject=RULE).fit(X, y)
    peer = OneVsOneClassifier(learner).fit(X, y)
    for job, rows in [
        ("default, linear", bulk),
        ("default, linear", bulk.astype(np.float32)),
        ("default, linear, one row", bulk[:1]),
    ]:
        rivals = {"OneVsOneClassifier": partial(peer.predict, rows)}
        report.compare(job, describe(rows, name), deciding(model, rows), rivals)


def time_compiled(
    report: Report, name: str, learner: LinearSVC, X: np.ndarray, y: np.ndarray, bulk: np.ndarray
) -> None:
    peer = clone(learner).fit(X, y)
    runtime = onnx_labels(peer, bulk)
    weights = np.ascontiguousarray(peer.coef_.T, bulk.dtype)
    for decoder in ("loss", "learned"):
        model = ECOCClassifier(learner, code="ovr", decoder=decoder, reject=RULE).fit(X, y)
        compiled = demur.compile_model(model)
        for size, rows, rivals in [
            ("bulk", bulk, {"onnxruntime": partial(runtime, bulk)}),
            ("against the product", bulk, {"X @ W": partial(np.matmul, bulk, weights)}),
            ("one row", bulk[:1], {"onnxruntime": partial(runtime, bulk[:1])}),
        ]:
            job = f"compiled ovr, {decoder}, {size}"
            report.compare(job, describe(rows, name), deciding(compiled, rows), rivals)


def time_rbf(report: Report, name: str, X: np.ndarray, y: np.ndarray, bulk: np.ndarray) -> None:
    model = ECOCClassifier(SVC(C=10), reject=RULE).fit(X, y)
    peer = svc_with_probabilities().fit(X, y)
    for rows in (bulk, bulk.astype(np.float32)):
        rivals = {"SVC.predict_proba": partial(peer.predict_proba, rows)}
        report.compare("default, RBF", describe(rows, name), deciding(model, rows), rivals)
