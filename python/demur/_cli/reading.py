"""Parquet and CSV files as batches of a model's features and of the columns to keep."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._runtime.compiled_model import CompiledModel
from .._validation.arrays import DOUBLE, VECTORISE_FIRST, Array
from .._validation.float_type import float_type
from .cells import as_numbers, is_number, is_text

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_LONGEST_HEADER = 1 << 20
# A batch has at most this many rows, and this many cells.
_BATCH_ROWS = 1 << 16
_BATCH_CELLS = 1 << 21
# What pandas calls the column of a stored index that has no name.
_INDEX_NAMES = ("", "Unnamed: 0")
# The header row is sought among this many.
_TITLE_ROWS = 20
_UNEVEN_ROWS = (
    "every line must have as many cells as the header, matching quotes and the same line end, in "
    "UTF-8. Look for mixed line ends, a line of spaces, or a note below the table"
)


class Batch(NamedTuple):
    features: Array
    kept: pa.RecordBatch


def find_files(pattern: str) -> list[Path]:
    if Path(pattern).is_dir():
        raise ValueError(
            f"{pattern} is a folder; name its files, as in '{Path(pattern, '*.parquet')}'"
        )
    names = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not names:
        raise ValueError(f"no file matches {pattern}")
    return [Path(name) for name in names]


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET_SUFFIXES


def have_same_header(first: Path, second: Path) -> bool:
    try:
        return _header(first) == _header(second)
    except pa.ArrowInvalid:  # Whatever else that is, it is not a table like the other.
        return False


def _header(path: Path) -> list[str] | bytes:
    """The columns of a Parquet file, or the first line of a CSV."""
    if is_parquet(path):
        return sorted(pq.read_schema(path).names)
    with path.open("rb") as file:
        return file.readline(_LONGEST_HEADER).rstrip()


def count_rows(paths: list[Path]) -> int | None:
    """The rows of all files, if they can be known without reading them."""
    if not all(map(is_parquet, paths)):
        return None
    return sum(pq.read_metadata(path).num_rows for path in paths)


class _OpenFile(NamedTuple):
    """The columns that the model reads, the type that they are scored in, and the file's rows."""

    features: list[str]
    dtype: np.dtype[Any]
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]


@dataclass(frozen=True)
class Reader:
    model: CompiledModel
    keep: list[str]

    def batches(self, path: Path) -> Iterator[Batch]:
        """At least one, so that an empty file still gives the types of its columns."""
        size = int(np.clip(_BATCH_CELLS // self.model.n_features, 1, _BATCH_ROWS))
        first_row = 0
        try:
            read = self._read_parquet if is_parquet(path) else self._read_csv
            file = read(path, size)
            yield self._split(pa.RecordBatch.from_pylist([], file.schema), file, 0)
            for batch in file.batches:
                yield self._split(batch, file, first_row)
                first_row += len(batch)
        except Exception as error:
            raise ValueError(f"cannot read {path}: {_cause(error)}") from error

    def _read_parquet(self, path: Path, size: int) -> _OpenFile:
        # Without a buffer, each column of a whole row group would be held in memory.
        file = pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        schema = file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        features = self._features(schema.names, index, file.iter_batches(1))
        wanted = list(dict.fromkeys([*features, *self.keep]))
        dtype = _float_type_of(file, features, size)
        batches = file.iter_batches(size, columns=wanted, use_threads=False)
        return _OpenFile(features, dtype, schema, batches)

    def _read_csv(self, path: Path, size: int) -> _OpenFile:
        import duckdb

        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        connection.execute("SET enable_progress_bar = false")
        # All cells are read as text, so that an id keeps its leading zeros.
        table = connection.read_csv(
            glob.escape(str(path.absolute())),
            header=False,
            all_varchar=True,
            comment="",
            hive_partitioning=False,
        )
        batches = filter(len, map(_without_empty_rows, table.to_arrow_reader(size)))
        first = next(batches, None)
        if first is None:
            raise ValueError("it is empty and has no header row")
        place, names = self._header(first)
        index = [name for name in names[:1] if name in _INDEX_NAMES]
        body = first[place + 1 :].rename_columns(names)
        features = self._features(names, index, [body])
        named = chain([body], (batch.rename_columns(names) for batch in batches))
        return _OpenFile(features, DOUBLE, body.schema, named)

    def _header(self, batch: pa.RecordBatch) -> tuple[int, list[str]]:
        """The place of the header row, and its names. A spreadsheet pads a title to a whole row."""
        rows = [
            [(cell or "").strip() for cell in row.values()]
            for row in batch[:_TITLE_ROWS].to_pylist()
        ]
        if self.model.feature_names is not None:
            wanted = set(self.model.feature_names)
            return max(enumerate(rows), key=lambda pair: len(wanted.intersection(pair[1])))
        names = [name for name in rows[0] if name not in (*self.keep, "")]
        counts_columns = names == [str(place) for place in range(len(names))]
        if any(map(is_number, names)) and not counts_columns:
            raise ValueError("its first row holds numbers; add a header row that names the columns")
        return 0, rows[0]

    def _features(
        self, names: list[str], index: list[str], head: Iterable[pa.RecordBatch]
    ) -> list[str]:
        """The file's columns that the model reads, in its order. Only an error reads `head`."""
        features = list(self.model.feature_names or ())
        if missing := [name for name in [*features, *self.keep] if name not in names]:
            is_unsplit = len(names) == 1 and any(name in names[0] for name in missing)
            cause = f"; {_UNEVEN_ROWS}" if is_unsplit else ""
            raise ValueError(
                f"it lacks the columns {_some(missing)}. Its header row holds {_some(names)}{cause}"
            )
        if repeated := [name for name in [*features, *self.keep] if names.count(name) > 1]:
            raise ValueError(f"it has several columns named {repeated[0]!r}; keep one")
        if features:
            return features
        columns = [name for name in names if name not in index]
        others = [name for name in columns if name not in self.keep]
        if len(others) == self.model.n_features:
            return others
        if len(others) < self.model.n_features and (texts := _text_columns(head, others)):
            raise ValueError(f"it holds text in {_some(texts)}, but {VECTORISE_FIRST}")
        raise ValueError(
            f"the model has no feature names and takes {self.model.n_features} columns by "
            f"position, but the file has {len(others)} that are not in --keep: {_some(others)}"
        )

    def _split(self, batch: pa.RecordBatch, file: _OpenFile, first_row: int) -> Batch:
        table = np.empty((len(batch), len(file.features)), file.dtype, order="F")
        for place, name in enumerate(file.features):
            table[:, place] = as_numbers(batch[name], name, first_row)
        return Batch(table, batch.select(self.keep))


def _float_type_of(file: pq.ParquetFile, features: list[str], size: int) -> np.dtype[Any]:
    """That of the whole file as one frame, so that no row depends on the batch that it is in."""
    schema = file.schema_arrow
    empty = [pa.array([], schema.field(name).type) for name in features]
    dtypes = {column.to_numpy(zero_copy_only=False).dtype for column in empty}
    if float_type(dtypes, []) == DOUBLE:
        return DOUBLE
    whole = [name for name in features if not pa.types.is_floating(schema.field(name).type)]
    extremes = []
    for batch in file.iter_batches(size, columns=whole, use_threads=False) if whole else ():
        for column in batch:
            # In a frame, an empty cell turns a column of integers or booleans into another type.
            if column.null_count:
                return DOUBLE
            values = column.to_numpy(zero_copy_only=False)
            extremes.append(np.array([values.min(initial=0), values.max(initial=0)]))
    return float_type(dtypes, extremes)


def _text_columns(head: Iterable[pa.RecordBatch], names: list[str]) -> list[str]:
    """Those of `names` whose cell in the first row is a text."""
    rows: list[dict[str, object]] = next((batch[:1].to_pylist() for batch in head), [])
    return [name for row in rows for name in names if is_text(row[name])]


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not batch.column(0).null_count:
        return batch
    return batch.filter(np.any([column.is_valid().to_numpy(False) for column in batch], axis=0))


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(f"{name!r:.60}" for name in names[:8]) + more


def _cause(error: Exception) -> str:
    """DuckDB goes on to list options of its own, which users of the command cannot set."""
    if "Error when sniffing" in str(error):
        return _UNEVEN_ROWS
    return re.split(r"Possible [Ff]ixes|Possible Solution|The search space", str(error))[0]
