"""The estimators and compiled models against scikit-learn, onnxruntime and NumPy."""

import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import baselines
import demur
import numpy as np
import onnxruntime
from datasets import load
from demur import ECOCClassifier, MaxReject
from scipy import sparse
from scipy.special import softmax
from skl2onnx import to_onnx
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.multiclass import OneVsOneClassifier, OutputCodeClassifier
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


def numpy_learned(model: ECOCClassifier) -> Callable[[np.ndarray], Any]:
    """The default model's computation in float32 blocks, from its private state."""
    decoding = model._fitted.stages.decoding
    coupling, signed_sum, nearness = decoding.terms
    single = np.float32
    k, pairs, others = len(decoding.code), coupling.pairs, signed_sum.columns
    weights = np.vstack([np.c_[e.coef_, e.intercept_] for e in model.estimators_]) / decoding.scale
    later, earlier = np.tril_indices(k, -1)
    # All that is linear in the features folds into one product.
    point = nearness.projection @ weights
    point[:, -1] += nearness.offsets
    maps = [
        coupling.slope * decoding.code[later, pairs, None] * weights[pairs],
        decoding.mix[1] / 2 * decoding.code[:, others] @ weights[others],
        point,
    ]
    folded = np.vstack(maps).T.astype(single)
    doubled, norms = (
        (-2 * nearness.prototypes).astype(single),
        (nearness.prototypes**2).sum(axis=1, keepdims=True).astype(single),
    )
    ends, mix = np.cumsum(nearness.counts), decoding.mix.astype(single)

    def decide_block(X: np.ndarray) -> tuple[np.ndarray, ...]:
        odds, logits, points = np.split(
            X @ folded[:-1] + folded[-1], [len(pairs), len(pairs) + k], axis=1
        )
        wins = 1 / (1 + np.exp(np.clip(-odds, -16, 16)))
        r = np.zeros((len(X), k, k), single)
        r[:, later, earlier], r[:, earlier, later] = wins, 1 - wins
        system = -r * r.transpose(0, 2, 1)
        system[:, range(k), range(k)] = single(1.0001) * np.einsum("nji,nji->ni", r, r)
        p = np.linalg.solve(system, np.ones((len(X), k, 1), single))[..., 0]
        distances = doubled @ points.T + norms
        nearest = (
            np.array([part.min(axis=0) for part in np.split(distances, ends[:-1])]).T
            + np.einsum("ij,ij->i", points, points)[:, None]
        )
        logits = (
            logits
            + mix[0] * np.log(np.maximum(p / p.sum(axis=1, keepdims=True), 1e-12))
            - mix[2] * np.log(np.maximum(nearest, 0) + single(0.05))
        )
        label, confidence = (
            logits.argmax(axis=1),
            1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1),
        )
        logits[np.arange(len(X)), label] = -np.inf
        return (
            label,
            confidence < model.operating_point_.threshold,
            confidence,
            logits.argmax(axis=1),
        )

    return lambda X: [
        np.concatenate(part)
        for part in zip(
            *(decide_block(X[at : at + 512]) for at in range(0, len(X), 512)), strict=True
        )
    ]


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
        fused = numpy_learned(model)
        assert (fused(single[:2000])[0] == model.predict(single[:2000])).mean() > 0.995
        report.compare(
            "default, linear, against NumPy",
            describe(single, name),
            deciding(model, single),
            {"NumPy": partial(fused, single)},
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
            SVC(C=10, probability=True).fit(X, y),
        )
        report.compare(
            "default, RBF",
            describe(rows, name),
            deciding(model, rows),
            {"SVC.predict_proba": partial(peer.predict_proba, rows)},
        )


def fitting(report: Report, rng: np.random.Generator, scale: float, folder: Path) -> None:
    for name in ("letter", "pendigits"):
        X, y, _ = standardised(folder, name, rng, int(4000 * scale))
        peer = OutputCodeClassifier(SVC(C=10), random_state=0)
        report.compare(
            "fit, RBF",
            describe(X, name),
            lambda n, X=X, y=y: ECOCClassifier(SVC(C=10), n_threads=n).fit(X, y),
            {"OutputCodeClassifier": partial(peer.fit, X, y)},
        )
    overhead_header()
    X, y, _ = standardised(folder, "letter", rng, int(10_000 * scale))
    for learner in (LinearSVC(), LogisticRegression()):
        for decoder in ("auto", "loss", "trimmed", "roecoc"):
            time_overhead(
                ECOCClassifier(learner, decoder=decoder, reject=RULE),
                X,
                y,
                f"letter, {type(learner).__name__}, {decoder}",
            )


def overhead_header() -> None:
    print("\n| fit | Whole | Learners' own | On top | Peak MB |\n|---|---|---|---|---|")


def time_overhead(model: ECOCClassifier, X: np.ndarray, y: np.ndarray, about: str) -> None:
    kind, inside = type(model.estimator), []
    original = kind.fit

    def timed(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        fitted = original(*arguments, **options)
        inside.append(time.perf_counter() - start)
        return fitted

    with mock.patch.object(kind, "fit", timed):
        start = time.perf_counter()
        peak = peak_megabytes(lambda: model.fit(X, y))
        whole = time.perf_counter() - start
    print(
        f"| {describe(X, about)} | {show_time(whole)} | {show_time(sum(inside))} | "
        f"{whole / sum(inside) - 1:.0%} | {peak:.0f} |",
        flush=True,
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


def growth(report: Report, rng: np.random.Generator, scale: float) -> None:
    overhead_header()
    for n, n_classes in [(1e5, 5), (1e6, 5), (1e4, 10), (1e4, 100), (1e4, 1000)]:
        X, y = blobs(rng, max(int(n * scale), 2 * n_classes), 16, n_classes)
        time_overhead(ECOCClassifier(LinearSVC(), reject=RULE), X, y, f"{n_classes:,} classes")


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
            extra = peak_megabytes(partial(model.decide, rows)) - n * 25 / 1e6
            print(f"| {describe(rows)} | {show_time(time.perf_counter() - start)} | {extra:.0f} |")
