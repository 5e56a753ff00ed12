"""The results of a large batch, which the core fills in block by block."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._arrays.decisions import Decisions
from .._validation.arrays import Array


class Results:
    """Class numbers are written in place. Other labels are looked up while a block is in cache."""

    def __init__(self, n_rows: int, top: int | None, labels: Array | None) -> None:
        self._labels = labels
        label_type = np.int64 if labels is None else labels.dtype
        self.decisions = Decisions(
            label=np.empty(n_rows, label_type),
            rejected=np.zeros(n_rows, bool),
            confidence=np.empty(n_rows),
            runner_up=np.empty(n_rows, label_type),
            unfamiliar=np.zeros(n_rows, bool),
            top=None if top is None else np.empty((n_rows, top), label_type),
        )

    @contextmanager
    def places(self, rows: slice) -> Iterator[tuple[Any, ...]]:
        """Where the core writes these rows, in the order of the fields of `Decisions`."""
        whole = self.decisions
        answers = [whole.label[rows], whole.runner_up[rows]]
        if whole.top is not None:
            answers.append(whole.top[rows])
        numbers = answers
        if self._labels is not None:
            numbers = [np.empty(answer.shape, np.int64) for answer in answers]
        yield (
            numbers[0],
            whole.rejected[rows],
            whole.confidence[rows],
            numbers[1],
            whole.unfamiliar[rows],
            None if whole.top is None else numbers[2],
        )
        if self._labels is not None:
            for found, answer in zip(numbers, answers, strict=True):
                # The default mode would go through a buffer.
                self._labels.take(found, out=answer, mode="clip")
