"""The saved-model format: an .npz archive of arrays, and one JSON document that names them."""

import json
import math
import os
import tokenize
import zipfile
import zlib
from dataclasses import fields
from typing import Any, BinaryIO, get_args

import numpy as np

from .._migration import upgrade_file
from .._reject.audit import Promise
from .._validation.arrays import Array
from .atomic import replacing
from .promise_document import describe_promise, read_promise
from .stages import (
    Columns,
    Decoding,
    Familiarity,
    GivenScores,
    Neighbourhood,
    Recalibration,
    Rejector,
    Reranking,
    Scaling,
    Stages,
    Summary,
    Term,
)

FORMAT_VERSION = 2
MAX_BYTES = 1 << 32

# What reading a damaged archive, array header or document can raise.
FAULTS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)

# The records that each stage, or each entry of a list, may be.
_RECORDS: dict[str, tuple[Any, ...]] = {
    "scaling": (Scaling,),
    "columns": get_args(Columns),
    "decoding": get_args(Decoding),
    "terms": get_args(Term),
    "reranking": (Reranking,),
    "spaces": (Neighbourhood,),
    "rejector": (Rejector,),
    "recalibration": (Recalibration,),
    "familiarity": (Familiarity,),
    "summary": get_args(Summary),
}
_OPTIONAL = ("scaling", "columns", "reranking", "recalibration", "familiarity")
_MAY_BE_INFINITE = ("bands", "thresholds")
_PLAIN = (str, int, float, bool)


def write(
    path: str | os.PathLike[str],
    classes: Array,
    feature_names: tuple[str, ...] | None,
    stages: Stages,
    promise: Promise | None,
) -> None:
    arrays: dict[str, Any] = {"format_version": np.array(FORMAT_VERSION)}
    document: dict[str, Any] = {"feature_names": feature_names}
    if classes.dtype.hasobject:
        document["classes"] = [
            label.item() if isinstance(label, np.generic) else label for label in classes
        ]
        if not all(type(label) in _PLAIN for label in document["classes"]):
            raise TypeError("only classes that are strings, numbers or booleans can be saved")
    else:
        arrays["classes"] = classes
    for role, record in stages._asdict().items():
        document[role] = None if record is None else _describe(record, role, arrays)
    document["promise"] = None if promise is None else describe_promise(promise)
    arrays["document"] = np.frombuffer(json.dumps(document, allow_nan=False).encode(), np.uint8)
    _expect_size(sum(array.nbytes for array in arrays.values()), MAX_BYTES)

    with replacing(path) as file:
        np.savez(file, **arrays)


def _describe(record: Any, path: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """A record's entry in the document. Its arrays go to `arrays`, named by their path."""
    entry = {"kind": record.kind}
    for name, value in vars(record).items():
        if isinstance(value, np.ndarray):
            arrays[f"{path}.{name}"] = value
        elif isinstance(value, tuple):
            entry[name] = [
                _describe(part, f"{path}.{name}.{number}", arrays)
                for number, part in enumerate(value)
            ]
        elif hasattr(value, "kind"):
            entry[name] = _describe(value, f"{path}.{name}", arrays)
        else:
            entry[name] = value
    return entry


def read(file: BinaryIO) -> tuple[Array, tuple[str, ...] | None, Stages, Promise | None]:
    arrays = _read_arrays(file)
    if "format_version" not in arrays:
        raise ValueError("it is not a demur model")
    version = arrays.pop("format_version").item()
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"it has format version {version}, and this demur reads up to {FORMAT_VERSION}; "
            "upgrade demur"
        )
    document = json.loads(arrays.pop("document").tobytes())
    if "classes" in arrays:
        classes = arrays.pop("classes")
        if classes.dtype.kind == "U":
            # NumPy takes any four bytes for a character, and Python does not.
            classes.astype(classes.dtype.newbyteorder("<")).tobytes().decode(
                "utf-32-le", "surrogatepass"
            )
    else:
        classes = np.array(_listed(document["classes"], "classes", _PLAIN), dtype=object)
    for path, array in arrays.items():
        _insert(document, path, array)
    if version == 1:
        document = upgrade_file(document)
    names = document["feature_names"]
    stages = Stages(*(_read_record(role, document[role]) for role in Stages._fields))
    return (
        classes,
        None if names is None else tuple(_listed(names, "feature_names", (str,))),
        stages,
        None if document["promise"] is None else read_promise(document["promise"], classes),
    )


def _insert(document: dict[str, Any], path: str, array: Array) -> None:
    *parents, name = path.split(".")
    entry = document
    for parent in parents:
        entry = entry[int(parent)] if isinstance(entry, list) else entry[parent]
    if not parents or not isinstance(entry, dict) or name in entry:
        raise ValueError(f"the array {path} belongs to no part of a model")
    entry[name] = array


def _listed(values: Any, name: str, types: tuple[type, ...]) -> list[Any]:
    if not isinstance(values, list) or not all(type(value) in types for value in values):
        raise ValueError(f"{name} is not a list of plain values")
    return values


def _expect_size(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"the model's arrays take {size:,} bytes, over the limit of {limit:,}")


def _read_arrays(file: BinaryIO) -> dict[str, Array]:
    arrays = {}
    file_size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError(
                "its arrays are compressed, but demur reads only uncompressed model files"
            )
        # So no array can be larger than the file, whatever the file declares.
        _expect_size(sum(member.file_size for member in members), min(file_size, MAX_BYTES))
        for member in members:
            with archive.open(member) as stream:
                if np.lib.format.read_magic(stream) != (1, 0):
                    raise ValueError(f"{member.filename} has an unknown header")
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                if (
                    math.prod(shape) * max(dtype.itemsize, 1) != member.file_size - stream.tell()
                    or max(shape, default=0) > file_size
                ):
                    raise ValueError(
                        f"{member.filename} declares a shape that its size does not match"
                    )
                if dtype.kind == "c":
                    raise ValueError(f"{member.filename} holds complex numbers")
                stream.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(
                    stream, allow_pickle=False
                )
    return arrays


def _read_record(role: str, entry: dict[str, Any] | None) -> Any:
    if entry is None and role in _OPTIONAL:
        return None
    values = dict(entry or {})
    record = {record.kind: record for record in _RECORDS[role]}[values.pop("kind")]
    if odd := values.keys() ^ {field.name for field in fields(record)}:
        raise ValueError(f"{role} has missing or unknown fields: {sorted(odd)}")
    for name, value in values.items():
        if name in ("terms", "spaces"):
            values[name] = tuple(_read_record(name, term) for term in value)
        elif name in _RECORDS and role not in ("terms", "summary"):
            values[name] = _read_record(name, value)
        must_be_finite = isinstance(value, float | np.ndarray) and name not in _MAY_BE_INFINITE
        if must_be_finite and not np.isfinite(value).all():
            raise ValueError(f"{role}.{name} is not finite")
    if record is GivenScores and values["scores"] == "columns":
        raise ValueError(
            "its decoding stage only passes the scores on, so it cannot predict a class"
        )
    return record(**values)
