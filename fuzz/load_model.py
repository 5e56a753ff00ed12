"""Fuzzes `demur.load_model`: a file either raises `ValueError` or gives a model that decides.

A flipped byte seldom gets past the archive's checksums, so most inputs edit the arrays, their
headers or the JSON document of a real model and pack a valid archive again.

Set DEMUR_FUZZ_TRACE when replaying an input to print its edits.
"""

import io
import json
import math
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from warnings import catch_warnings, simplefilter

import atheris
import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC, LinearSVC

# The package imports its modules on first use, which would be too late to instrument them.
with atheris.instrument_imports(include=["demur"]):
    import demur
    from demur import load_model
    from demur._cli.show import describe_model

Source = atheris.FuzzedDataProvider
Arrays = dict[str, np.ndarray]

STORED = Path(__file__).parent.parent / "tests" / "stored"
# A file may declare millions of features that it does not use, and rows for those are too slow.
MAX_FEATURES = 100_000

NUMBERS = (
    *(0, 1, -1, 2, 0.5, 1000, 2**31 - 1, -(2**31), 2**63 - 1),
    *(5e-324, 1e-40, 1e20, 3e38, 1e39, 1e154, 1e308, -1e308, math.inf, -math.inf, math.nan),
)
WORDS = (
    *("scaling", "linear", "kernel", "loss", "learned", "given", "rejector", "rbf", "poly"),
    *("coupling", "signed_sum", "prototypes", "log_probability", "offsets", "odds"),
    *("reranking", "neighbourhood", "familiarity", "dense", "sparse", "proba", "logits"),
    *("recalibration", "columns", "nonzero", "inf", "-inf", "nan"),
    *("MaxReject", "MaxRisk", "MaxMiss", "MinCost", "Threshold"),
    *("hinge", "hamming", "quadratic", "exponential", "logistic", "deviance", "uniform"),
    *("raw", "scaled", "sides", "erasure", "fill_twice", "margin", "probability", "", "\ud800"),
)
VALUES = (*NUMBERS, *WORDS, 10**400, None, True, [], [1.0], [[1, 2]], {}, [*"abc"], [1, "a", 0.5])
VALUES += (False, [-1], [0, 0], [2, 1, 0], [[-1, 0.5]], [[0, "nan"]], [{}], [None], ["inf", "-inf"])
DTYPES = ("f8", "f4", "f2", ">f8", "g", "c16", "i1", "i4", "i8", "u8", "?", "U2", "S2", "M8[s]")
DTYPES += ("m8[s]", "V8", "i4,f8", "(2,)f8,i1")
SHAPES = ((), (0,), (-1,), (-1, -1), (0, 2**62), (2**40,), (True,), (1,) * 70, (3, 0), (0, 0, 0))


def pick(source: Source, choices: Sequence[Any]) -> Any:
    return choices[source.ConsumeIntInRange(0, len(choices) - 1)]


def trace(*parts: Any) -> None:
    if "DEMUR_FUZZ_TRACE" in os.environ:
        print(*map(ascii, parts), file=sys.stderr)


def real_models(path: Path) -> Iterator[Arrays]:
    """The arrays of the stored models of every format, and of fresh ones with what those lack."""
    for stored in sorted(STORED.rglob("*.npz")):
        with np.load(stored) as archive:
            yield dict(archive)
    X, y = make_blobs(90, 2, cluster_std=3, random_state=0)
    names = np.array(["a", "b", "c"], object)[y]
    ecoc = partial(demur.ECOCClassifier, reject=demur.MaxReject(0.2), random_state=0)
    costs = demur.MinCost(error=np.triu(np.ones(3), 1) + 1 - np.eye(3), reject=0.3)
    rules = [demur.MaxReject(0.5, confidence_level=0.6), demur.MaxMiss(0.5, labels=[1])]
    words = csr_array((np.abs(X[:, 0]), (np.arange(90), 4 * y + np.arange(90) % 5)), (90, 1 << 15))
    # Wrong enough to be recalibrated.
    proba = softmax(X @ X[:3].T, axis=1)
    for model, rows, labels in (
        (ecoc(LinearSVC(), decoder="trimmed", reject=demur.Threshold(-0.5)), X, names),
        (ecoc(SVC(), decoder=demur.ROECOCDecoder()), X, names.astype(str)),
        (ecoc(LinearSVC(), reject=rules), X, y),
        (ecoc(LinearSVC(), reject=costs, class_weight={0: 2}, classes=[2, 0, 1]), X, y),
        (ecoc(LinearSVC()), words, y),
        (demur.RejectClassifier(SGDClassifier("log_loss", random_state=0)), X, names),
        (demur.RejectClassifier("precomputed", reject=costs, classes=[2, 0, 1]), proba, y),
        (demur.RejectClassifier(LinearSVC(), decoder="learned"), X, y),
        (demur.RejectClassifier("precomputed", scores="logits"), X[:, :1], y == 0),
    ):
        demur.compile_model(model.fit(rows, labels)).save(path)
        with np.load(path) as archive:
            yield dict(archive)


@atheris.instrument_func
def edit_array(source: Source, array: np.ndarray) -> np.ndarray:
    match source.ConsumeIntInRange(0, 5):
        case 0:
            return array.astype(pick(source, DTYPES))
        case 1:
            dimensions = range(source.ConsumeIntInRange(0, 3))
            return np.resize(array, [source.ConsumeIntInRange(0, 5) for _ in dimensions])
        case 2:
            return pick(source, (array.T, np.asfortranarray(array), array[None], array[1:]))
        case 3:
            return np.full_like(array, pick(source, NUMBERS))
        case _:
            array = array.copy()
            array.flat[source.ConsumeIntInRange(0, 255) % array.size] = pick(source, NUMBERS)
            return array


def nested_records(value: Any, path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(value, dict) and path:
        yield path, value
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from nested_records(entry, f"{path}.{key}" if path else key)


@atheris.instrument_func
def edit(source: Source, arrays: Arrays, document: dict[str, Any]) -> None:
    """Changes, drops or moves one array or one value of the document."""
    places = {name: (document, name) for name in (*document, "classes")}
    records = dict(nested_records(document))
    for path, record in records.items():
        places |= {f"{path}.{field}": (record, field) for field in record}
        for field, entries in record.items():
            if isinstance(entries, list):
                places |= {f"{path}.{field}.{i}": (entries, i) for i in range(len(entries))[:3]}
    for name in arrays:
        path, _, field = name.rpartition(".")
        if path in records:
            places[name] = (records[path], field)
    action = pick(source, ("array", "array", "array", "value", "value", "drop", "copy", "twin"))
    name = pick(source, sorted(arrays if action == "array" else places))
    parent, key = places.get(name, ({}, name))
    if action == "array":
        arrays[name] = edit_array(source, arrays[name])
        trace(action, name, arrays[name])
        return
    arrays.pop(name, None)
    if action in ("value", "twin"):
        other, field = places[pick(source, sorted(places))]
        value = pick(source, VALUES) if action == "value" else other[field]
        parent[key] = json.loads(json.dumps(value))
        trace(action, name, value)
        return
    with suppress(KeyError):  # An array has no entry in the document.
        del parent[key]
    if action == "copy":
        arrays[name] = arrays[pick(source, sorted(arrays))]
    trace(action, name, arrays.get(name))


def edit_bytes(source: Source, content: bytes) -> bytes:
    start = source.ConsumeIntInRange(0, len(content))
    new = source.ConsumeBytes(source.ConsumeIntInRange(0, 8))
    end = start + pick(source, (len(new), len(new), 0, 1, len(content)))
    trace("bytes", start, content[start:end][:20], new)
    return content[:start] + new + content[end:]


def as_member(array: np.ndarray, **header: Any) -> bytes:
    stream = io.BytesIO()
    header = np.lib.format.header_data_from_array_1_0(array) | header
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + array.tobytes("F" if header["fortran_order"] else "C")


@atheris.instrument_func
def damaged(source: Source, model: Arrays) -> bytes:
    arrays = dict(model)
    document = json.loads(arrays.pop("document").tobytes())
    layer = pick(source, ("values", "values", "values", "text", "header", "member", "archive"))
    for _ in range(source.ConsumeIntInRange(1, 4) if layer == "values" else 0):
        # NumPy refuses some edits, such as NaN in an array of integers.
        with suppress(ValueError, TypeError, LookupError, ArithmeticError), catch_warnings():
            simplefilter("ignore")
            edit(source, arrays, document)
    text = json.dumps(document).encode()
    text = edit_bytes(source, text) if layer == "text" else text
    arrays["document"] = np.frombuffer(text, np.uint8)

    members = {name: as_member(array) for name, array in arrays.items()}
    name = pick(source, sorted(members))
    if layer == "header":
        shape = pick(source, (arrays[name].shape, *SHAPES))
        descr = pick(source, (arrays[name].dtype.str, "O", "U0", "V0", [], *DTYPES))
        trace(layer, name, shape, descr)
        members[name] = as_member(arrays[name], shape=shape, descr=descr)
    elif layer == "member":
        trace(layer, name)
        members[name] = edit_bytes(source, members[name])

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member)
    return edit_bytes(source, file.getvalue()) if layer == "archive" else file.getvalue()


@atheris.instrument_func
def check(models: list[Arrays], path: Path, data: bytes) -> None:
    source = Source(data)
    number = source.ConsumeIntInRange(0, len(models) - 1)
    trace("model", number)
    path.write_bytes(damaged(source, models[number]))
    try:
        model = load_model(path)
    except ValueError:
        return
    describe_model(model)
    if model.n_features <= MAX_FEATURES:
        use(source, model)


@atheris.instrument_func
def use(source: Source, model: demur.CompiledModel) -> None:
    # More than a strip of rows, some of them positive with a sum of 1 for models of probabilities.
    n_rows = pick(source, (19, 1, 150)) if model.n_features < 1000 else 2
    rng, shape = np.random.default_rng(0), (n_rows, model.n_features)
    rows = (
        rng.normal(0, 3, shape)
        if source.ConsumeBool()
        else rng.dirichlet(np.ones(shape[1]), n_rows)
    )
    invalid, top = pick(source, ("raise", "reject")), pick(source, (None, 1, len(model.classes)))
    halves, singles = rows.astype(np.float16), rows.astype(np.float32)
    for X in (rows, singles, pick(source, (halves, csr_array(rows), csr_array(singles)))):
        trace("decide", type(X), X.dtype, shape, invalid, top)
        try:
            decided = model.decide(X, top=top, invalid=invalid)
            probabilities = model.predict_proba(X)
        except ValueError:  # Scores may overflow.
            continue
        except TypeError as error:  # A model of scores takes no sparse rows.
            if "must be dense" in str(error):
                continue
            raise
        assert decided.label.shape == (n_rows,)
        str(decided)
        with suppress(ValueError):  # The file may promise nothing.
            str(model.audit(decided))
        with suppress(ValueError):
            str(model.audit(decided, np.resize(model.classes, n_rows)))
        assert not np.isnan(decided.confidence).any(), f"NaN confidence in {X.dtype}"
        assert not np.isnan(probabilities).any(), f"NaN probability in {X.dtype}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        atheris.Setup(sys.argv, partial(check, list(real_models(path)), path))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
