"""The saved-model format: an .npz archive of arrays, and one JSON document that names them."""

import json
import math
import os
import secrets
import tokenize
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ._input import Array
from ._state import KernelColumns, LearnedHead, LinearColumns, LossHead, Scaling, Stages, Verdict

FORMAT_VERSION = 1
MAX_BYTES = 1 << 32

# What reading a damaged archive, array header or document can raise.
FAULTS = (
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)

_RECORDS: dict[str, tuple[Any, ...]] = {
    "scaling": (Scaling,),
    "columns": (LinearColumns, KernelColumns),
    "head": (LossHead, LearnedHead),
    "verdict": (Verdict,),
}
_MAY_BE_INFINITE = ("bands", "threshold")
_PLAIN = (str, int, float, bool)


def write(
    path: str | os.PathLike[str],
    classes: Array,
    feature_names: tuple[str, ...] | None,
    stages: Stages,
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
    for role, record in zip(_RECORDS, stages, strict=True):
        document[role] = None if record is None else {"kind": record.kind}
        for field in fields(record) if record is not None else ():
            value = getattr(record, field.name)
            if isinstance(value, np.ndarray):
                arrays[f"{role}.{field.name}"] = value
            else:
                document[role][field.name] = value
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    _expect_size(sum(array.nbytes for array in arrays.values()), MAX_BYTES)

    target = Path(path).resolve()
    # A missing folder is then reported under its own name, not the draft's.
    target.parent.stat()
    draft = target.with_name(f".demur-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(file: BinaryIO) -> tuple[Array, tuple[str, ...] | None, Stages]:
    arrays = _read_arrays(file)
    if "format_version" not in arrays:
        raise ValueError("it is not a demur model")
    if (version := arrays.pop("format_version").item()) != FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, and this demur reads {FORMAT_VERSION}; upgrade demur"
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
    names = document["feature_names"]
    scaling, columns, head, verdict = (_read_record(role, document, arrays) for role in _RECORDS)
    if arrays:
        raise ValueError(f"it holds arrays that belong to no part of a model: {list(arrays)}")
    return (
        classes,
        None if names is None else tuple(_listed(names, "feature_names", (str,))),
        (scaling, columns, head, verdict),
    )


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
            raise ValueError("its arrays are compressed, and demur stores them as they are")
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
                stream.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(
                    stream, allow_pickle=False
                )
    return arrays


def _read_record(role: str, document: dict[str, Any], arrays: dict[str, Array]) -> Any:
    if document[role] is None and role in ("scaling", "columns"):
        return None
    values = dict(document[role])
    record = {record.kind: record for record in _RECORDS[role]}[values.pop("kind")]
    for field in fields(record):
        if field.name not in values:
            values[field.name] = arrays.pop(f"{role}.{field.name}")
        value = values[field.name]
        if (
            isinstance(value, float | np.ndarray)
            and field.name not in _MAY_BE_INFINITE
            and not np.isfinite(value).all()
        ):
            raise ValueError(f"{role}.{field.name} is not finite")
    return record(**values)
