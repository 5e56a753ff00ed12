"""Input that comes in pieces: iterators of batches, and Dask collections."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._arrays.decisions import Decisions
from .._validation.arrays import Array, Rows, expect_dimensions


class DecidesInBatches:
    """`decide` and `decide_batches` for a model that can decide one batch in memory."""

    def _decide(self, X: Rows, n_threads: int | None) -> Decisions:
        raise NotImplementedError

    def _no_decisions(self) -> Decisions:
        raise NotImplementedError

    def _class_labels(self) -> Array:
        raise NotImplementedError

    def decide(self, X: Rows, *, n_threads: int | None = None) -> Any:
        """Each row's label, whether it is rejected, its confidence and its runner-up.

        Parameters
        ----------
        X : array, frame, sparse matrix, iterator of those, or Dask array or frame
        n_threads : int, optional
            By default `OMP_NUM_THREADS`, else the available cores.

        Returns
        -------
        Decisions
            For a Dask array its four arrays are lazy, and a Dask frame gives a lazy frame.
        """
        if type(X) is not np.ndarray:
            if isinstance(X, Iterator):
                return Decisions.concatenate(
                    [self._no_decisions(), *self.decide_batches(X, n_threads=n_threads)]
                )
            # An xarray has this method even if it is in memory, and then has no graph.
            if hasattr(X, "__dask_graph__") and X.__dask_graph__() is not None:
                return _decide_partitions(self, X, n_threads or 1)
        return self._decide(X, n_threads)

    def decide_batches(
        self, batches: Iterable[Rows], *, n_threads: int | None = None
    ) -> Iterator[Decisions]:
        """The decisions of each batch in turn, so that nothing needs to fit in memory at once."""
        if hasattr(batches, "shape"):
            raise TypeError("batches is a single batch; pass it to decide, or put it in a list")
        for number, batch in enumerate(batches):
            try:
                decisions = self._decide(batch, n_threads)
            except (TypeError, ValueError) as error:
                error.add_note(f"This is batch {number}, and rows count from its start.")
                raise
            yield decisions


def _decide_partitions(model: DecidesInBatches, X: Rows, n_threads: int) -> Any:
    import dask

    empty = model._no_decisions()
    # A copy outlives a later `calibrate`, and one key in the graph sends it to each worker once.
    shared = dask.delayed(copy.deepcopy(model), traverse=False)
    if hasattr(X, "map_partitions"):
        label_type = _pandas_label_type(model)
        types = {"label": label_type, "runner_up": label_type}
        meta = empty.to_pandas(X._meta.index).astype(types)
        return X.map_partitions(_decide_frame, shared, n_threads, types, meta=meta)
    X = X.data if hasattr(X, "dims") else X  # The Dask array inside an xarray.
    expect_dimensions(X, "X", 2)
    dtypes = {name: values.dtype for name, values in empty.to_dict().items()}
    # A record cannot hold NumPy's StringDType.
    fields = np.dtype([(name, "O" if d.kind == "T" else d) for name, d in dtypes.items()])
    records = X.rechunk({1: -1}).map_blocks(
        _decide_chunk, shared, n_threads, fields, drop_axis=1, meta=np.empty(0, fields)
    )
    return Decisions(*(records[name].astype(dtype) for name, dtype in dtypes.items()))


def _pandas_label_type(model: DecidesInBatches) -> Any:
    """Dask must know it before any row is decided, and cannot write a column of mere objects."""
    import pandas

    empty = model._no_decisions()
    if empty.label.dtype.kind not in "OUT":
        return empty.to_pandas()["label"].dtype
    examples = pandas.Series(
        model._class_labels().tolist() if empty.label.dtype == object else [""]
    )
    # Before pandas 3, texts are objects unless a type is asked for.
    is_text = examples.dtype == object and isinstance(examples[0], str)
    return pandas.StringDtype() if is_text else examples.dtype


def _decide_frame(
    frame: Rows, model: DecidesInBatches, n_threads: int, types: dict[str, Any]
) -> Any:
    return model._decide(frame, n_threads).to_pandas(frame.index).astype(types)


def _decide_chunk(
    chunk: Rows, model: DecidesInBatches, n_threads: int, fields: np.dtype[Any]
) -> Array:
    records = np.empty(chunk.shape[0], fields)
    for name, values in model._decide(chunk, n_threads).to_dict().items():
        records[name] = values
    return records
