"""Runs the extension on inputs of many sizes and layouts, to compare processors or under valgrind.

The first run fits some models and records its results in the folder. Later runs compare theirs.
"""

import argparse
import itertools
import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import demur
import numpy as np
from scipy import sparse

FEATURES, CLASSES = 9, 5
# Every float16 is a float32 too, and is scored as one.
TOLERANCES = {"float16": 1e-4, "float32": 1e-4, "float64": 1e-9}
LOSSES = ("hinge", "hamming", "linear", "quadratic", "exponential", "logistic", "deviance")


def sample(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Built from integers, so that every processor starts from the same bits."""
    rng, y = np.random.default_rng(rows), np.arange(rows) % CLASSES
    X = rng.integers(-(1 << 16), 1 << 16, (rows, columns)) / (1 << 15)
    return X + 2 * (np.arange(columns) % CLASSES == y[:, None]), y


def save_models(folder: Path) -> None:
    from sklearn.svm import SVC, LinearSVC

    for name, learner, decoder in (
        ("linear", LinearSVC(), "auto"),
        ("trimmed", LinearSVC(), "trimmed"),
        ("rbf", SVC(), "auto"),
        ("poly", SVC(kernel="poly"), demur.ROECOCDecoder()),
    ):
        model = demur.ECOCClassifier(
            learner, decoder=decoder, reject=demur.MaxReject(0.1), random_state=0
        )
        demur.compile_model(model.fit(*sample(150, FEATURES))).save(folder / f"{name}.demur")


def layouts(X: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The padded ones end where their memory does, so that valgrind sees a read past the end."""
    padded = np.pad(X, (3, 0))
    yield "C", X
    yield "F", np.asfortranarray(X)
    if len(X) < 10_000:
        yield "padded C", padded[3:, 3:]
        yield "padded F", np.asfortranarray(padded)[3:, 3:]
        yield "reversed", X[::-1].copy()[::-1]


def calls(folder: Path) -> Iterator[tuple[str, Any]]:
    code = demur.make_code("sparse", CLASSES, random_state=0)
    yield "code", code
    models = {path.stem: demur.load_model(path) for path in sorted(folder.glob("*.demur"))}
    for rows, dtype in itertools.product((1, 2, 17, 3001, 70_001), TOLERANCES):
        scores, y = sample(rows, code.shape[1])
        scores, X = scores.astype(dtype), sample(rows, FEATURES)[0].astype(dtype)
        forms = list(layouts(X))
        if dtype != "float16":  # SciPy has no sparse float16.
            forms.append(("sparse", sparse.csr_array(np.maximum(X, 0))))
        for layout, array in forms:
            for name, model in models.items():
                yield f"{name} decide {rows} {dtype} {layout}", model.decide(array, top=3)
                yield f"{name} proba {rows} {dtype} {layout}", model.predict_proba(array)
        for layout, array in layouts(scores):
            case = f"{rows} {dtype} {layout}"
            for loss in LOSSES:
                yield f"decode {loss} {case}", demur.decode(array, code, loss=loss)
            yield f"class_losses {case}", demur.class_losses(array, code)
            if rows < CLASSES:
                continue
            bands = demur.rate_bands(y, array, code, [0.05, 0.2])
            yield f"rate_bands {case}", bands
            yield f"cost_bands {case}", demur.cost_bands(y, array, code, [1, 1, 0.3, 0.3])
            yield f"trimmed_loss_hull {case}", demur.trimmed_loss_hull(y, array, code, bands)
            yield f"roc_hull {case}", demur.roc_hull(y == 0, array[:, 0], sample_weight=y + 1)
            curve = demur.error_reject_curve(y, array[:, :CLASSES].argmax(axis=1), array[:, 0])
            yield f"error_reject_curve {case}", curve
            yield f"error_reject_hull {case}", demur.error_reject_hull([curve])


def results(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    for name, result in calls(folder):
        if is_dataclass(result):
            for field in fields(result):
                if (value := getattr(result, field.name)) is not None:
                    yield f"{name} {field.name}", np.asarray(value)
        else:
            yield name, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    record = folder / "results.npz"
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        save_models(folder)
        np.savez(record, **dict(results(folder)))
        print(f"Recorded the results in {record}")
        return
    equal, close, different = 0, 0, 0
    with np.load(record) as recorded:
        for name, found in results(folder):
            expected = recorded[name]
            tolerance = max(TOLERANCES.get(word, 0) for word in name.split())
            if np.array_equal(found, expected):
                equal += 1
            elif found.shape == expected.shape and np.allclose(
                found, expected, tolerance, tolerance
            ):
                close += 1
            else:
                different += 1
                print(f"Differs: {name}")
    print(f"{equal} arrays are equal, {close} differ by rounding, and {different} differ by more.")
    sys.exit(different > 0)


if __name__ == "__main__":
    main()
