"""Scores of rows that their learners never saw: what decoders and rules are fitted on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from .._arrays.decisions import Decisions
from .._runtime.engine import Engine, ScoredRows
from .._runtime.request import Request
from .._runtime.stages import Decoding, Familiarity, Rejector
from .._validation.arrays import Array, Rows
from .groups import evenly_scattered

N_FOLDS = 5


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Scores, class numbers and weights above 0, and where in X each of these `rows` is.

    `splits` numbers the split that held a row out, and rows of one of `units` share a fold. A
    decoder should favour each class by its `class_weight`. `covers_classes` is false if the
    learners know a class of which there are next to no rows here. `familiarity` was fitted
    without these rows. `features` holds all rows of X if those are numbers, and `spare_work` is
    how many multiply-adds a decoder may spend on a row's distances. The prototypes of `thinner`
    were fitted without one more fold.
    """

    scores: Array
    y: Array
    weights: Array | None
    rows: Array
    splits: Array | None = None
    units: Array | None = None
    n_threads: int | None = None
    class_weight: Array | None = None
    covers_classes: bool = True
    familiarity: Familiarity | None = None
    features: Rows | None = None
    spare_work: int = 0
    thinner: Decoding | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, mask: Array) -> "HeldOut":
        # The rows of one split lie together, and need no copy.
        first = mask.argmax()
        count = np.count_nonzero(mask)
        rows: slice | Array = (
            slice(first, first + count) if mask[first : first + count].all() else mask
        )
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        names = ("scores", "y", "weights", "rows", "splits", "units")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def joined(self, other: "HeldOut") -> "HeldOut":
        """These rows and then the other's, which count as held out by the first one's split."""
        if self.splits is not None:
            other = replace(other, splits=np.full(len(other), self.splits[0]))
        more = other._arrays()
        arrays: dict[str, Any] = {
            name: np.concatenate([values, more[name]]) for name, values in self._arrays().items()
        }
        return replace(self, **arrays)

    @property
    def mass(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def _canonical_order(self) -> Array:
        """The rows by class, in an order that does not depend on how they arrived."""
        some = np.nan_to_num(self.scores[:, :: self.scores.shape[1] // 16 + 1])
        key = np.einsum("ij,j->i", some, 1 / (32.0 + np.arange(some.shape[1])))
        order = np.argsort(key) if self.weights is None else np.lexsort((self.weights, key))
        # A stable sort of small integers is a radix sort.
        classes = self.y[order].astype(np.min_scalar_type(self.y.max(initial=0)))
        return order[np.argsort(classes, kind="stable")]

    @property
    def scored(self) -> ScoredRows:
        return ScoredRows(self.scores, self.features, self.rows)

    def decide(self, decoding: Decoding, rejector: Rejector) -> Decisions:
        engine = Engine.for_decoding(decoding, rejector, self.familiarity)
        return engine.decide(self.scored, Request(n_threads=self.n_threads))

    def probabilities(self, decoding: Decoding, rejector: Rejector) -> Array:
        engine = Engine.for_decoding(decoding, rejector)
        return engine.tabulate(self.scored, probabilities=True, n_threads=self.n_threads)

    def class_scores(self, decoding: Decoding) -> Array:
        """Minus each class's loss, for each row."""
        return Engine.for_decoding(decoding).tabulate(self.scored, n_threads=self.n_threads)

    def answers(self, decoding: Decoding) -> Array:
        """Each row's class of least loss."""
        return Engine.for_decoding(decoding).predict(self.scored, self.n_threads)

    def sample(self, limit: int) -> Array:
        """A mask of at most `limit` rows, with each class in proportion."""
        mask = np.full(len(self), len(self) <= limit)
        if len(self) > limit:
            # The golden ratio spaces the rows evenly, and never in step with the folds.
            phases = evenly_scattered(len(self))
            mask[self._canonical_order[np.argpartition(phases, limit)[:limit]]] = True
        return mask

    def folds(self) -> Iterator[tuple[Array, Array]]:
        """Masks of the rows to fit a decoder on, and of the rows to judge it on."""
        if self.splits is not None and self.splits.any():
            fold = self.splits % N_FOLDS
        else:
            fold = np.empty(len(self), np.int64)
            fold[self._canonical_order] = self._unit_ranks() % N_FOLDS
        for number in np.unique(fold):
            test = fold == number
            # A single fold has no others to be fitted on.
            yield test if test.all() else ~test, test

    def _unit_ranks(self) -> Array:
        """In the canonical order, the number of each row's unit by its first appearance."""
        if self.units is None:
            return np.arange(len(self))
        units = self.units[self._canonical_order]
        _, firsts, unit = np.unique(units, return_index=True, return_inverse=True)
        return np.asarray(firsts.argsort().argsort()[unit])


# Parts of the rows, each with every decoder setting's decoding as fitted without that part.
CrossFit: TypeAlias = Iterable[tuple[HeldOut, list[Decoding]]]
