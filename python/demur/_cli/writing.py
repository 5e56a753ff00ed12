"""Decisions as a Parquet or CSV file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from .._runtime.atomic import replacing
from .._validation.read_back import FORMULA, PLAIN_NUMBER
from .reading import is_parquet


def expect_writable(path: Path) -> None:
    if not is_parquet(path) and path.suffix.lower() != ".csv":
        raise ValueError(f"the output {path} must end in .parquet or .csv")
    if path.exists() and not path.is_file():
        raise ValueError(f"the output {path} exists and is not a regular file; name another")


@contextmanager
def writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """A function that writes a batch. The file appears only if the block ends well."""
    with replacing(path) as file:
        if is_parquet(path):
            # Confidences and ids seldom repeat, so a dictionary of them would only cost time.
            repeating = [
                name for name in schema.names if name.startswith(("label", "runner", "top_"))
            ]
            with pq.ParquetWriter(file, schema, use_dictionary=repeating) as output:
                yield output.write_batch
        else:
            first = _as_inert_text(pa.RecordBatch.from_pylist([], schema))
            with csv.CSVWriter(file, first.schema) as output:
                yield lambda batch: output.write_batch(_as_inert_text(batch))


def _as_inert_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    names = _inert(pa.array(batch.schema.names)).to_pylist()
    return pa.record_batch([_inert(column) for column in batch], names=names)


def _inert(column: pa.Array) -> pa.Array:
    """An apostrophe in front keeps a spreadsheet from running a text as a formula."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if not any(word in str(column.type) for word in ("string", "binary")):
        return column
    texts = column.cast(pa.string())
    is_formula = pc.match_substring_regex(texts, FORMULA)
    if not pc.any(is_formula).as_py():
        return texts
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, PLAIN_NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
