"""A model's classes, and the order in which its user listed them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._stored import Versioned, private_record
from .arrays import Array
from .labels import as_labels, class_numbers


@private_record
@dataclass(frozen=True, eq=False)
class Classes(Versioned):
    """`labels` is `classes_`. `order` holds each one's place in the user's list, if that differs.

    `unknown` is the label of rows that belong to no class. Its number follows the last class's.
    """

    labels: Array
    order: Array | None = None
    unknown: Hashable | None = None

    @classmethod
    def from_list(cls, listed: Array, unknown: Hashable | None = None) -> "Classes":
        order = np.argsort(listed, kind="stable").astype(np.int32)
        is_sorted = np.array_equal(order, np.arange(len(listed)))
        return cls(listed[order], None if is_sorted else order, unknown)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def listed(self) -> Array:
        """The labels in the order of the user's own scores, code and costs."""
        return self.labels if self.order is None else self.labels[np.argsort(self.order)]

    @property
    def with_unknown(self) -> Array:
        """Every label that a row may have, by number."""
        if self.unknown is None:
            return self.labels
        labels: list[Any] = [*self.labels.tolist(), self.unknown]
        return as_labels(labels, "classes")

    def sort(self, table: Array, axis: int = 0) -> Array:
        """A table with one entry for each listed class, in the order of `labels`."""
        return table if self.order is None else table.take(self.order, axis)

    def numbers(self, labels: Array, name: str = "y") -> Array:
        """Each label's class number."""
        known = ~is_unknown(labels, self.unknown)
        if known.all():
            return class_numbers(labels, self.labels, name)
        # A known label stands in, so that an error names the right row.
        numbers = np.full(len(labels), len(self))
        if known.any():
            filled = np.where(known, labels, labels[[known.argmax()]])
            numbers[known] = class_numbers(filled, self.labels, name)[known]
        return numbers


def is_unknown(labels: Array, unknown: Hashable | None) -> Array:
    if unknown is None:
        return np.zeros(len(labels), bool)
    return np.asarray(labels == unknown, bool)
