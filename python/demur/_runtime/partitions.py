"""Deciding a Dask array or frame lazily, one partition at a time."""

import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays.decisions import Decisions
from .._validation.arrays import Array, Rows, expect_dimensions
from .request import PLAIN, Request

if TYPE_CHECKING:
    from .batches import DecidesInBatches


def decide_partitions(model: "DecidesInBatches", X: Rows, request: Request) -> Any:
    import dask

    empty = model._no_decisions(request)
    # A copy outlives a later `calibrate`, and one key in the graph sends it to each worker once.
    shared = dask.delayed(copy.deepcopy(model), traverse=False)
    if hasattr(X, "map_partitions"):
        labelled = (name for name in empty.to_dict() if name.startswith(("label", "runner", "top")))
        types = dict.fromkeys(labelled, _pandas_label_type(model))
        meta = empty.to_pandas(X._meta.index).astype(types)
        return X.map_partitions(
            partial(_decide_frame, request=request, types=types), shared, meta=meta
        )
    X = X.data if hasattr(X, "dims") else X  # The Dask array inside an xarray.
    expect_dimensions(X, "X", 2)
    dtypes = {name: values.dtype for name, values in empty.to_dict().items()}
    # A record cannot hold NumPy's StringDType.
    fields = np.dtype([(name, "O" if d.kind == "T" else d) for name, d in dtypes.items()])
    records = X.rechunk({1: -1}).map_blocks(
        partial(_decide_chunk, request=request, fields=fields),
        shared,
        drop_axis=1,
        meta=np.empty(0, fields),
    )
    return Decisions._from_columns(
        {name: records[name].astype(dtype) for name, dtype in dtypes.items()}
    )


def _pandas_label_type(model: "DecidesInBatches") -> Any:
    """Dask must know it before any row is decided, and cannot write a column of mere objects."""
    import pandas

    empty = model._no_decisions(PLAIN)
    if empty.label.dtype.kind not in "OUT":
        return empty.to_pandas()["label"].dtype
    examples = pandas.Series(
        model._class_labels().tolist() if empty.label.dtype == object else [""]
    )
    # Before pandas 3, texts are objects unless a type is asked for.
    is_text = examples.dtype == object and isinstance(examples[0], str)
    return pandas.StringDtype() if is_text else examples.dtype


def _decide_frame(
    frame: Rows, model: "DecidesInBatches", request: Request, types: dict[str, Any]
) -> Any:
    return model._decide(frame, request).to_pandas(frame.index).astype(types)


def _decide_chunk(
    chunk: Rows, model: "DecidesInBatches", request: Request, fields: np.dtype[Any]
) -> Array:
    records = np.empty(chunk.shape[0], fields)
    for name, values in model._decide(chunk, request).to_dict().items():
        records[name] = values
    return records
