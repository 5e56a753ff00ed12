"""Runs fitted state through the core, a block of rows at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._arrays.decisions import Decisions
from .._validation.arrays import (
    DOUBLE,
    HALF,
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
from .._validation.cells import as_cells
from .._validation.core_rows import as_core_rows, as_csr_arrays
from .._validation.frame_columns import FrameColumns, as_numeric_rows
from .._validation.frames import is_pandas
from .._validation.missing import apply_to_valid_rows
from .._validation.parameters import as_threads
from .request import PLAIN, Request
from .stages import (
    Columns,
    Decoding,
    Familiarity,
    GivenScores,
    KernelColumns,
    LinearColumns,
    Rejector,
    Stages,
)

# A block has at most this many rows, and this many entries if it has to be copied.
BLOCK_ROWS = 1 << 18
BLOCK_ENTRIES = 1 << 22


# Maps a block of rows, and the number of its first row, to scores.
ScoreFunction: TypeAlias = Callable[[Rows, int], Array]


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The scores of some `rows` of `features`, for stages that start at the scores."""

    scores: Array
    features: Rows
    rows: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.scores.shape

    def __getitem__(self, part: slice) -> "ScoredRows":
        return ScoredRows(self.scores[part], self.features, self.rows[part])


class _Converted(NamedTuple):
    """A block as the core takes it, and the model of its float type."""

    model: _core.Model
    rows: Rows
    features: Rows | None
    dtype: np.dtype[Any]


class Engine:
    """Rows of features, or of scores if the stages have no columns, to decisions.

    `score` stands in for the columns when the learners must be called. Stages that start at the
    scores and also read features take `ScoredRows`, or a table of the scores and then the features.
    """

    def __init__(
        self, stages: Stages, score: ScoreFunction | None = None, classes: Array | None = None
    ) -> None:
        # The core reads a tile's scores and its features from the same place, or from two.
        self._arrangement = None
        columns = stages.columns
        reads_more = stages.familiarity is not None or stages.decoded_features
        if isinstance(columns, LinearColumns) and columns.reads_scores and reads_more:
            self._arrangement = columns
            stages = stages._replace(columns=None)
        self.stages = stages
        self.columns = stages.columns
        self.score = score
        self._takes_both = self.columns is None and score is None and stages.judged_features > 0
        self._core_reads_input = (
            score is None and not self._takes_both and self._arrangement is None
        )
        self._prepared: dict[bool, _core.Model] = {}
        self._takes_as_is: dict[np.dtype[Any], _core.Model] = {}
        numbers = classes is None or (
            classes.dtype == np.int64 and np.array_equal(classes, range(len(classes)))
        )
        self._labels = None if numbers else classes

    @classmethod
    def for_decoding(
        cls,
        decoding: Decoding,
        rejector: Rejector | None = None,
        familiarity: Familiarity | None = None,
    ) -> "Engine":
        """From scores to class numbers."""
        return cls(Stages(None, None, decoding, rejector or Rejector(), familiarity))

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
            if self._core_reads_input:
                self._takes_as_is |= dict.fromkeys([HALF, SINGLE] if single else [DOUBLE], model)
        return model

    @cached_property
    def _needs_float64(self) -> bool:
        return type(self.columns) is KernelColumns and not self.columns.suits_float32()

    @property
    def n_inputs(self) -> int:
        """The columns of an input that holds the scores or the features, or both."""
        n_first = self.prepared(False).shape[0]
        if self._arrangement is not None:
            n_first = self._arrangement.coefficients.shape[1]
        return n_first + (self.stages.judged_features if self._takes_both else 0)

    def decide(self, X: Rows, request: Request = PLAIN) -> Decisions:
        """Decisions with the labels of `classes`, or without those with class numbers."""
        if type(X) is not np.ndarray:
            X = self._sliceable(X)
        # A small, plain array is the call that a service makes, and every microsecond shows in it.
        if type(X) is np.ndarray:
            model = self._takes_as_is.get(X.dtype)
            flags = X.flags
            if model and flags.forc and flags.aligned and X.ndim == 2 and len(X) <= BLOCK_ROWS:
                found = model.decide(
                    X, None, 0, request.top, request.rejects_invalid, request.n_threads
                )
                decided = Decisions(*found)
                return decided if self._labels is None else decided._labelled(self._labels)
            X = self._sliceable(X)
        decided = self._decide_in_blocks(X, request)
        return decided if self._labels is None else decided._labelled(self._labels)

    def _decide_in_blocks(self, X: Rows, request: Request) -> Decisions:
        size = self._block_rows(X)
        n_rows = count_rows(X)
        # Scored rows may be a later block of the user's input, whose row numbers errors must give.
        offset = int(X.rows[0]) if isinstance(X, ScoredRows) and n_rows else 0
        if n_rows <= size:
            model, block, features, _ = self._convert(X, offset, request)
            return Decisions(*model.decide(block, features, offset, *request))
        results = _empty_results(n_rows, request.top)
        for rows, block in self._blocks(X, size):
            first = offset + rows.start
            model, block, features, _ = self._convert(block, first, request)
            places = tuple(None if result is None else result[rows] for result in results)
            model.decide_into(
                block, features, first, places, request.rejects_invalid, request.n_threads
            )
        return Decisions(*results)

    def predict(self, X: Rows, n_threads: int | None) -> Array:
        """The labels alone, which spares measuring how confident they are."""
        X = self._sliceable(X)
        parts = []
        for rows, block in self._blocks(X, self._block_rows(X)):
            model, block, features, _ = self._convert(block, rows.start)
            parts.append(model.predict(block, features, rows.start, n_threads))
        numbers = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return numbers if self._labels is None else self._labels[numbers]

    def tabulate(
        self,
        X: Rows,
        *,
        probabilities: bool = False,
        n_threads: int | None = None,
        first_row: int = 0,
    ) -> Array:
        """Each class's probability, or else minus its loss. Errors count rows from `first_row`."""
        X = self._sliceable(X)
        table = None
        for rows, block in self._blocks(X, self._block_rows(X)):
            first = first_row + rows.start
            model, block, features, dtype = self._convert(block, first)
            if table is None:
                table = np.empty((count_rows(X), model.shape[1]), dtype)
            # Frames and learners may give blocks of different types.
            out = table[rows] if dtype == table.dtype else np.empty_like(table[rows], dtype)
            model.tabulate(block, features, first, probabilities, out, as_threads(n_threads))
            if out.base is not table:
                table[rows] = out
        assert table is not None
        return table

    def tabulate_in_blocks(self, X: Rows, n_threads: int | None) -> Iterator[tuple[slice, Array]]:
        """`tabulate` for a table too large to hold."""
        size = max(BLOCK_ENTRIES // self.prepared(False).shape[1], 1)
        for rows, block in self._blocks(self._sliceable(X), size):
            if self._is_own_table(block):
                yield rows, block
            else:
                yield rows, self.tabulate(block, n_threads=n_threads, first_row=rows.start)

    def _is_own_table(self, block: Rows) -> bool:
        """Whether `tabulate` would only copy the block, and find no fault in it."""
        decoding = self.stages.decoding
        passes_on = isinstance(decoding, GivenScores) and decoding.scores == "columns"
        if not (passes_on and self._core_reads_input and self.columns is None):
            return False
        if not (
            type(block) is np.ndarray
            and is_borrowed(block, [SINGLE, DOUBLE])
            and block.flags.c_contiguous
        ):
            return False
        # One quick pass: the sum of squares is finite only if every score is.
        with np.errstate(all="ignore"):
            return bool(np.isfinite(np.vdot(block, block)))

    def _score_valid_rows(self, score: ScoreFunction, block: Rows, first: int) -> Array:
        """A row that the learners cannot take gets NaN, which the core then rejects."""
        scores, valid = apply_to_valid_rows(lambda rows: score(rows, first), block)
        if scores is not None and valid.all():
            return scores
        table = np.full((len(valid), self.prepared(False).shape[0]), np.nan)
        if scores is not None:
            table[valid] = scores
        return table

    def _sliceable(self, X: Rows) -> Rows:
        if is_sparse(X):
            return X.tocsr()
        if hasattr(type(X), "map_partitions"):
            raise TypeError(
                "X is a Dask DataFrame, which only decide accepts; call decide, or pass X.compute()"
            )
        if self._core_reads_input:
            X = as_numeric_rows(X)
        if self.score is None and not (hasattr(X, "shape") and hasattr(X, "__getitem__")):
            X = as_array(X, "X")
        if self.score is None and isinstance(X, np.ndarray):
            expect_dimensions(X, "X", 2)
        return X

    def _block_rows(self, X: Rows) -> int:
        if self.score is None and not self._needs_float64:
            if type(X) is FrameColumns:
                return BLOCK_ROWS
            if is_borrowed(X, [HALF, SINGLE, DOUBLE]):
                # Threads start anew for each block, and these blocks cost no memory.
                return BLOCK_ROWS * (64 if self._core_reads_input else 1)
        shape = getattr(X, "shape", ())
        width = X.nnz // max(count_rows(X), 1) if is_sparse(X) else math.prod(shape[1:])
        if self.score is not None:
            width += self.prepared(False).shape[0]
        return max(1, min(BLOCK_ROWS, BLOCK_ENTRIES // max(width, 1)))

    def _blocks(self, X: Rows, size: int) -> Iterator[tuple[slice, Rows]]:
        """At least one block, so that an empty batch is checked like any other."""
        n_rows = count_rows(X)
        if n_rows <= size:
            yield slice(0, n_rows), X
            return
        for start in range(0, n_rows, size):
            rows = slice(start, start + size)
            yield rows, X.iloc[rows] if is_pandas(X) else X[rows]

    def _convert(self, block: Rows, first: int, request: Request | None = None) -> _Converted:
        """Without a `request`, no confidence is asked for."""
        stages = self.stages
        reads_features = stages.decoded_features if request is None else stages.judged_features
        rejects_invalid = request is not None and request.rejects_invalid
        features = None
        if isinstance(block, ScoredRows):
            features = block.features[block.rows] if reads_features else None
            block = block.scores
        elif self.score is not None:
            features = as_cells(block) if reads_features else None
        elif self._takes_both:
            block, features = self._split(block)
        if self._arrangement is not None:
            given = as_floats(_with_nan(block), "X", 2)
            slopes = self._arrangement.coefficients.astype(given.dtype)
            with np.errstate(invalid="ignore"):
                block = given @ slopes.T + self._arrangement.intercepts.astype(given.dtype)
        model, rows, dtype = self._convert_input(block, first, rejects_invalid)
        return _Converted(
            model, rows, None if features is None else as_core_rows(features, dtype), dtype
        )

    def _split(self, table: Rows) -> tuple[Array, Rows]:
        n_scores = self.n_inputs - self.stages.judged_features
        if is_sparse(table):
            return table[:, :n_scores].toarray(), table[:, n_scores:]
        table = as_floats(_with_nan(table), "X", 2)
        return table[:, :n_scores], table[:, n_scores:]

    def _convert_input(
        self, block: Rows, first: int, rejects_invalid: bool
    ) -> tuple[_core.Model, Rows, np.dtype[Any]]:
        if self.score is not None and rejects_invalid:
            block = self._score_valid_rows(self.score, block, first)
        elif self.score is not None:
            block = self.score(block, first)
        elif rejects_invalid:
            block = _with_nan(block)
        double = self._needs_float64
        if is_borrowed(block, [HALF]) and block.ndim == 2 and not double:
            return self.prepared(True), block, SINGLE
        if type(block) is not np.ndarray and self.columns is not None and is_sparse(block):
            rows = as_csr_arrays(block, DOUBLE if double else None)
            return self.prepared(rows[0].itemsize == 4), rows, rows[0].dtype
        if type(block) is FrameColumns:
            dtype = DOUBLE if double else block.dtype
            return self.prepared(dtype == SINGLE), block.for_the_core(dtype), dtype
        block = as_floats(block, "X", 2)
        if double:
            block = block.astype(DOUBLE, copy=False)
        return self.prepared(block.itemsize == 4), block, block.dtype


def _empty_results(n_rows: int, top: int | None) -> tuple[Any, ...]:
    """Arrays for the core to fill, in the order of the fields of `Decisions`."""
    return (
        np.empty(n_rows, np.int64),
        np.zeros(n_rows, bool),
        np.empty(n_rows),
        np.empty(n_rows, np.int64),
        np.zeros(n_rows, bool),
        None if top is None else np.empty((n_rows, top), np.int64),
    )


def _with_nan(rows: Rows) -> Rows:
    """The missing value of pandas' nullable columns is no number."""
    return rows.to_numpy(na_value=np.nan) if is_pandas(rows) else rows


def _aligned(value: Any) -> Any:
    """Arrays unpickled from a network buffer, as Dask does it, may start at any byte."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if isinstance(value, tuple):
        return tuple(map(_aligned, value))
    if hasattr(value, "kind"):
        return type(value)(**{name: _aligned(field) for name, field in vars(value).items()})
    return value
