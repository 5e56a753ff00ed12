"""`demur score`: reading, deciding and writing run side by side, a batch apart."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from .._reject.audit import describe_changes
from .._reject.shares import percent
from .._runtime.compiled_model import CompiledModel, load_model
from .._runtime.engine import Engine
from .._runtime.request import as_request
from .._validation.arrays import Array
from .reading import Batch, Reader, count_rows, find_files, have_same_header
from .writing import expect_writable, writer

_Item = TypeVar("_Item")


def score_files(
    model_path: str, pattern: str, output: str, keep: list[str], top: int | None
) -> str:
    """Writes the decisions of all files that match `pattern`, and returns a summary."""
    model = load_model(model_path)
    paths = find_files(pattern)
    target = Path(output)
    expect_writable(target)
    if target.exists() and any(map(target.samefile, [Path(model_path), *paths])):
        raise ValueError(f"the output {output} is also an input; name another file")
    # A shell turns a glob without quotes into two names, of which the second would be lost.
    if target.exists() and have_same_header(target, paths[0]):
        raise ValueError(
            f"the output {output} has the same columns as the input, so it may be an input file "
            "and is not overwritten; name another file, and put any glob in quotes"
        )
    if top is not None and not 1 <= top <= len(model.classes):
        raise ValueError(f"--top must be from 1 to the model's {len(model.classes)} classes")
    reader = Reader(model, list(dict.fromkeys(keep)))
    scorer = _Scorer(model, top)
    batches = _ahead(chain.from_iterable(map(reader.batches, paths)))
    tables = _ahead(map(scorer.decide, batches))
    schema = next(tables).schema
    with (
        writer(target, schema) as write,
        tqdm(
            total=count_rows(paths), unit=" rows", unit_scale=True, leave=False, disable=None
        ) as bar,
    ):
        for table in filter(len, tables):
            # Files may differ in the types of the columns that are kept.
            write(table.cast(schema))
            bar.update(len(table))
    return scorer.summary()


def _ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """The same items, each made on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


@dataclass
class _Scorer:
    """Decides batches, and counts what the summary needs."""

    model: CompiledModel
    top: int | None
    n_rows: int = 0
    n_rejected: int = 0
    n_incomplete: int = 0
    drift_counts: Array | int = 0

    def __post_init__(self) -> None:
        # Class numbers are quicker to count, and to turn into Arrow's texts.
        self.engine = Engine(self.model._stages)
        self.labels = pa.array(self.model.classes.tolist())

    def decide(self, batch: Batch) -> pa.RecordBatch:
        decided = self.engine.decide(batch.features, as_request(self.top, "reject", None))
        self.n_rows += len(decided)
        self.n_rejected += int(np.count_nonzero(decided.rejected))
        refused = decided.unfamiliar & (
            decided.confidence == self.model._stages.rejector.least_confidence
        )
        self.n_incomplete += int((~np.isfinite(batch.features[refused])).any(axis=1).sum())
        if self.model._promise is not None:
            self.drift_counts += self.model._promise.reference.count(
                decided.label, decided.rejected, decided.unfamiliar, decided.confidence
            )
        columns = {
            name: self.labels.take(values) if values.dtype.kind == "i" else pa.array(values)
            for name, values in decided.to_dict().items()
        }
        names = []
        for name in batch.kept.schema.names:
            while name in columns or name in names:
                name = f"input_{name}"
            names.append(name)
        return pa.record_batch([*batch.kept.columns, *columns.values()], names=[*names, *columns])

    def summary(self) -> str:
        if not self.n_rows:
            return "Scored 0 rows."
        share = percent(self.n_rejected / self.n_rows)
        lines = [f"Scored {self.n_rows:,} rows, and rejected {self.n_rejected:,} ({share})."]
        if self.n_incomplete:
            lines.append(
                f"{self.n_incomplete:,} of the rejected rows have empty or infinite cells."
            )
        promise = self.model._promise
        if promise is None:
            lines.append(
                "Drift was not checked: the model file has format 1. Compile the model again."
            )
        else:
            changes = promise.reference.changes(np.asarray(self.drift_counts), self.model.classes)
            lines.append(describe_changes(changes))
        return "\n".join(lines)
