"""Runs fitted state through the core, a block of rows at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._arrays.decisions import Decisions
from .._validation.arrays import (
    DOUBLE,
    SINGLE,
    Array,
    Rows,
    as_array,
    as_floats,
    count_rows,
    expect_dimensions,
    is_borrowed,
    is_sparse,
)
from .._validation.parameters import as_threads
from .stages import Columns, Decoding, GivenScores, KernelColumns, LinearColumns, Rejector, Stages

# A block has at most this many rows, and this many entries if it has to be copied.
BLOCK_ROWS = 1 << 18
BLOCK_ENTRIES = 1 << 22


# Maps a block of rows, and the number of its first row, to scores.
ScoreFunction: TypeAlias = Callable[[Rows, int], Array]


class Engine:
    """Rows of features, or of scores if the stages have no columns, to decisions.

    `score` stands in for the columns when the learners must be called.
    """

    def __init__(
        self, stages: Stages, score: ScoreFunction | None = None, classes: Array | None = None
    ) -> None:
        self.stages = stages
        self.columns = stages.columns
        self.score = score
        self._prepared: dict[bool, _core.Model] = {}
        self._takes_as_is: dict[np.dtype[Any], _core.Model] = {}
        numbers = classes is None or (
            classes.dtype == np.int64 and np.array_equal(classes, range(len(classes)))
        )
        self._labels = None if numbers else classes

    @classmethod
    def for_decoding(cls, decoding: Decoding, rejector: Rejector | None = None) -> "Engine":
        """From scores to class numbers."""
        return cls(Stages(None, None, decoding, rejector or Rejector()))

    @classmethod
    def for_scoring(
        cls, n_scores: int, columns: Columns | None = None, score: ScoreFunction | None = None
    ) -> "Engine":
        """From features to scores, which `tabulate` gives."""
        return cls(Stages(None, columns, GivenScores("columns", n_scores), Rejector()), score)

    def prepared(self, single: bool) -> _core.Model:
        model = self._prepared.get(single)
        if model is None:
            model = self._prepared[single] = _core.Model(
                Stages(*map(_aligned, self.stages)), single
            )
            if self.score is None:
                self._takes_as_is[SINGLE if single else DOUBLE] = model
        return model

    def decide(self, X: Rows, n_threads: int | None = None) -> Decisions:
        """Decisions with the labels of `classes`, or without those with class numbers."""
        n_threads = None if n_threads is None else as_threads(n_threads)
        # A small, plain array is the call that a service makes, and every microsecond shows in it.
        if type(X) is np.ndarray and X.ndim == 2 and len(X) <= BLOCK_ROWS:
            model = self._takes_as_is.get(X.dtype)
            if model is not None and X.flags.carray:
                return self._labelled(*model.decide(X, 0, n_threads))
        X = self._sliceable(X)
        if count_rows(X) <= self._block_rows(X):
            return self._decide_block(X, 0, n_threads)
        dtypes = (np.int64 if self._labels is None else self._labels.dtype, bool, DOUBLE)
        whole = Decisions(*(np.empty(count_rows(X), dtype) for dtype in (*dtypes, dtypes[0])))
        for rows, block in self._blocks(X):
            part = self._decide_block(block, rows.start, n_threads)
            for name, values in part.to_dict().items():
                getattr(whole, name)[rows] = values
        return whole

    def tabulate(
        self, X: Rows, *, probabilities: bool = False, n_threads: int | None = None
    ) -> Array:
        """Each class's probability, or else minus its loss."""
        X = self._sliceable(X)
        table = None
        for rows, block in self._blocks(X):
            model, block, dtype = self._convert(block, rows.start)
            if table is None:
                table = np.empty((count_rows(X), model.shape[1]), dtype)
            # Frames and learners may give blocks of different types.
            out = table[rows] if dtype == table.dtype else np.empty_like(table[rows], dtype)
            model.tabulate(block, rows.start, probabilities, out, as_threads(n_threads))
            if out.base is not table:
                table[rows] = out
        assert table is not None
        return table

    def _decide_block(self, block: Rows, first: int, n_threads: int | None) -> Decisions:
        model, block, _ = self._convert(block, first)
        return self._labelled(*model.decide(block, first, n_threads))

    def _labelled(
        self, label: Array, rejected: Array, confidence: Array, second: Array
    ) -> Decisions:
        labels = self._labels
        if labels is None:
            return Decisions(label, rejected, confidence, second)
        return Decisions(labels[label], rejected, confidence, labels[second])

    def _sliceable(self, X: Rows) -> Rows:
        if is_sparse(X):
            return X.tocsr()
        if hasattr(X, "map_partitions"):
            raise TypeError("X is a Dask frame, which only decide takes; call that, or compute X")
        if self.score is None and not (hasattr(X, "shape") and hasattr(X, "__getitem__")):
            X = as_array(X, "X")
        if self.score is None and isinstance(X, np.ndarray):
            expect_dimensions(X, "X", 2)
        return X

    def _block_rows(self, X: Rows) -> int:
        if self.score is None and type(self.columns) is not KernelColumns and is_borrowed(X):
            return BLOCK_ROWS
        shape = getattr(X, "shape", ())
        width = X.nnz // max(count_rows(X), 1) if is_sparse(X) else math.prod(shape[1:])
        if self.score is not None:
            width += self.prepared(False).shape[0]
        return max(1, min(BLOCK_ROWS, BLOCK_ENTRIES // max(width, 1)))

    def _blocks(self, X: Rows) -> Iterator[tuple[slice, Rows]]:
        """At least one block, so that an empty batch is checked like any other."""
        n_rows = count_rows(X)
        size = self._block_rows(X)
        if n_rows <= size:
            yield slice(0, n_rows), X
            return
        for start in range(0, n_rows, size):
            rows = slice(start, start + size)
            yield rows, X.iloc[rows] if hasattr(X, "iloc") else X[rows]

    def _convert(self, block: Rows, first: int) -> tuple[_core.Model, Rows, np.dtype[Any]]:
        if self.score is not None:
            block = self.score(block, first)
        # Kernels always run in float64, as they do in libsvm.
        double = type(self.columns) is KernelColumns
        if type(block) is not np.ndarray and self.columns is not None and is_sparse(block):
            return self._convert_sparse(block, double)
        block = as_floats(block, "X", 2)
        if double:
            block = block.astype(DOUBLE, copy=False)
        return self.prepared(block.itemsize == 4), block, block.dtype

    def _convert_sparse(self, block: Rows, double: bool) -> tuple[_core.Model, Rows, np.dtype[Any]]:
        expect_dimensions(block, "X", 2)
        if isinstance(self.columns, LinearColumns) and not block.has_canonical_format:
            # Sums in the order of the columns give the same bits as dense rows.
            block = block.copy()
            block.sum_duplicates()
        values = as_floats(block.data, "X", 1)
        dtype = DOUBLE if double or values.itemsize == 8 else SINGLE
        indices, offsets = (
            np.ascontiguousarray(a, np.int32) for a in (block.indices, block.indptr)
        )
        rows = (values.astype(dtype, copy=False), indices, offsets, block.shape[1])
        return self.prepared(dtype is SINGLE), rows, dtype


def _aligned(value: Any) -> Any:
    """Arrays unpickled from a network buffer, as Dask does it, may start at any byte."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if isinstance(value, tuple):
        return tuple(map(_aligned, value))
    if hasattr(value, "kind"):
        return type(value)(**{name: _aligned(field) for name, field in vars(value).items()})
    return value
