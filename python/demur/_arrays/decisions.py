"""What a model decided for each row."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._stored import Versioned, public
from .._validation.arrays import Array, as_doubles
from .._validation.frames import as_frame, index_of
from .._validation.parameters import as_count
from .._validation.read_back import read_back_labels
from .decisions_text import describe_decisions
from .numbered_labels import NumberedLabels, pandas_column, polars_column

_COLUMNS = ("label", "rejected", "confidence", "runner_up", "unfamiliar")
_LABEL_FIELDS = ("label", "runner_up", "top")
# Fewer text labels than this are looked up at once, which is quicker than keeping their numbers.
_FEWEST_NUMBERED = 200


class _Extras(Versioned):
    """What `Decisions` holds outside its dataclass fields, as it is not a result.

    `_index` is that of the pandas input. `_numbered` holds fields of text labels as class numbers.
    Each becomes an array when it is first read, and a frame is built without that array.
    """

    __slots__ = ("_index", "_numbered")
    _index: Any
    _numbered: dict[str, NumberedLabels]

    if not TYPE_CHECKING:  # A type checker would take any name for an attribute.

        def __getattr__(self, name: str) -> Array:
            if name in _LABEL_FIELDS and name in getattr(self, "_numbered", ()):
                setattr(self, name, self._numbered[name].to_numpy())
            return object.__getattribute__(self, name)

    def _keep_numbers(self, classes: Array) -> Self:
        """Moves the class numbers out of the label fields, which `__getattr__` then fills."""
        self._numbered = {}
        for name in _LABEL_FIELDS:
            if (numbers := getattr(self, name)) is not None:
                self._numbered[name] = NumberedLabels(classes, numbers)
                delattr(self, name)
        return self

    def _compact(self, name: str) -> Any:
        """A field, as `NumberedLabels` if it has those and the user has not changed it."""
        numbered = getattr(self, "_numbered", {}).get(name)
        if not self._is_filled(name):
            return numbered
        values = getattr(self, name)
        return numbered if numbered is not None and numbered.matches(values) else values

    def _is_filled(self, name: str) -> bool:
        try:
            object.__getattribute__(self, name)
        except AttributeError:
            return False
        return True

    def _map(self, function: Callable[[Any], Any]) -> Self:
        """A copy with `function` applied to each field and its class numbers, filling no field."""
        mapped = object.__new__(type(self))
        mapped._numbered = {}
        for name in (*_COLUMNS, "top"):
            numbered = getattr(self, "_numbered", {}).get(name)
            if self._is_filled(name):
                values = getattr(self, name)
                setattr(mapped, name, None if values is None else function(values))
                # The user may have put an array of another shape in this field.
                if numbered is not None and np.shape(values) != numbered.shape:
                    continue
            if numbered is not None:
                mapped._numbered[name] = function(numbered)
        return mapped

    def _indexed(self, index: Any) -> Self:
        self._index = index
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_index": self._index}


@public
@dataclass(slots=True, eq=False, repr=False)
class Decisions(_Extras):
    """The predicted class of each row, and whether the row is rejected.

    `decide` returns this record. Index it like an array, as in `decided[~decided.rejected]`; a
    single position gives a batch of one row. Printing it shows a summary and the first rows, and
    never computes the lazy decisions of a Dask array.

    You can also build one from the arrays below, in this order. The last two are optional.

    Attributes
    ----------
    label : ndarray of shape (n_samples,)
        The predicted class, with the dtype of the model's classes. A rejected row has one too; only
        `rejected` marks a rejection. NumPy cuts a text that you assign here to the length of the
        longest class, so to add a label such as "needs review", use `np.where` or `to_pandas`.
    rejected : ndarray of bool of shape (n_samples,)
        Whether the row is rejected, and so goes to review.
    confidence : ndarray of shape (n_samples,)
        The value that is compared with the threshold. By default it is the probability of the
        predicted class, which the learned decoder lowers for unfamiliar rows. The other decoders
        use a negated loss or a margin, and per-class costs the expected saving from not reviewing.
    runner_up : ndarray of shape (n_samples,)
        The second best class.
    unfamiliar : ndarray of bool of shape (n_samples,)
        True if the row is rejected because it is unlike the training rows or holds a value that the
        model cannot handle, and not because two classes are close.
    top : ndarray of shape (n_samples, k) or None
        With `decide(X, top=k)`, the k best classes, best first.

    See Also
    --------
    reject_report : Compare decisions with the true labels.

    Examples
    --------
    >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
    >>> y = [0, 1, 1, 1]
    >>> model = RejectClassifier("precomputed", reject=MaxReject(0.25)).fit(proba, y)
    >>> decided = model.decide(proba)
    >>> decided
    Decisions for 4 rows: 3 accepted, 1 rejected (25.0%).
      accepted 0, confidence 0.9, runner-up 1
      rejected 0, confidence 0.55, runner-up 1
      accepted 1, confidence 0.8, runner-up 0
      accepted 1, confidence 0.7, runner-up 0
    >>> decided[~decided.rejected].label
    array([0, 1, 1])
    """

    label: Array
    rejected: Array
    confidence: Array
    runner_up: Array
    unfamiliar: Array = None  # type: ignore[assignment]
    top: Array | None = None

    def __post_init__(self) -> None:
        self._index = None
        if self.unfamiliar is None:
            self.unfamiliar = np.zeros(len(self.label), bool)

    def _labelled(self, classes: Array) -> Self:
        """Replaces class numbers by their labels, in place."""
        if len(self.label) < _FEWEST_NUMBERED or classes.dtype.kind not in "UO":
            self.label = classes[self.label]
            self.runner_up = classes[self.runner_up]
            self.top = None if self.top is None else classes[self.top]
            return self
        return self._keep_numbers(classes.copy())

    def __len__(self) -> int:
        return len(self.rejected)

    def __repr__(self) -> str:
        if hasattr(self.label, "__dask_graph__"):
            return "Lazy decisions; to_dict() or to_pandas() computes them."
        return describe_decisions(self)

    def __getitem__(self, rows: Any) -> "Decisions":
        """The decisions of some rows, by position. A single position gives a batch of one."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
            rows = rows if rows.size else rows.astype(int)
        taken = self._map(lambda values: values[rows])
        return taken._indexed(None if self._index is None else self._index[rows])

    def review(self, n: int) -> "Decisions":
        """Reject exactly `n` rows, to fill a review queue of a fixed size.

        The least confident accepted rows are added to the rejected ones, with ties going to the
        earlier row. A rejected row is never accepted.

        Parameters
        ----------
        n : int
            The number of rows to reject. If the batch has fewer rows, all are rejected.

        Returns
        -------
        Decisions
            The same predictions, with a new `rejected`.

        Raises
        ------
        ValueError
            If more than `n` rows are already rejected. To rank by confidence alone, decide with
            `model.with_reject(None)`.

        Examples
        --------
        >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
        >>> y = [0, 1, 1, 1]
        >>> decided = RejectClassifier("precomputed").fit(proba, y).decide(proba)
        >>> decided.review(2).rejected
        array([False,  True, False,  True])
        """
        rejected = np.array(self.rejected, bool)
        more = min(as_count(n, "n", 0), len(self)) - np.count_nonzero(rejected)
        if more < 0:
            raise ValueError(
                f"the model's rule already rejects {n - more:,} rows, which is more than {n:,}; to "
                "review only the least confident rows, decide with model.with_reject(None)"
            )
        if more:
            confidence = np.where(rejected, np.inf, self.confidence)
            last = np.partition(confidence, more - 1)[more - 1]
            below = confidence < last
            tied = np.flatnonzero((confidence == last) & ~rejected)
            rejected |= below
            rejected[tied[: more - np.count_nonzero(below)]] = True
        reviewed = self._map(lambda values: values)
        reviewed.rejected = rejected
        return reviewed._indexed(self._index)

    def to_dict(self) -> dict[str, Array]:
        """Return the arrays by name, computing any that are lazy.

        Returns
        -------
        dict of str to ndarray
            The keys are `label`, `rejected`, `confidence`, `runner_up` and `unfamiliar`, and with
            `top` also `top_1`, `top_2` and so on. The arrays are not copies.
        """
        return _as_columns({name: getattr(self, name) for name in (*_COLUMNS, "top")})

    def _compact_columns(self) -> dict[str, Array | NumberedLabels]:
        return _as_columns({name: self._compact(name) for name in (*_COLUMNS, "top")})

    def to_pandas(self, index: Any = None) -> Any:
        """Convert the decisions to a pandas DataFrame.

        Parameters
        ----------
        index : array-like, optional
            The index of the result. By default that of the pandas DataFrame that was passed to
            `decide`, so that the two can be joined.

        Returns
        -------
        pandas.DataFrame
            A row for each decision, with copies of the columns of `to_dict`.
        """
        import pandas

        columns = {name: pandas_column(values) for name, values in self._compact_columns().items()}
        return pandas.DataFrame(columns, index=self._index if index is None else index)

    def to_polars(self) -> Any:
        """Convert the decisions to a polars DataFrame.

        Returns
        -------
        polars.DataFrame
            A row for each decision, with copies of the columns of `to_dict`.
        """
        import polars

        columns = {name: polars_column(values) for name, values in self._compact_columns().items()}
        return polars.DataFrame(columns)

    @classmethod
    def from_frame(cls, frame: Any) -> "Decisions":
        """Read decisions back from a table, for example to audit a scored file.

        This is the inverse of `to_pandas` and `to_polars`. It also removes the apostrophe that
        `demur score` puts before a label such as "-ve" in a CSV file.

        Parameters
        ----------
        frame : pandas, polars or Arrow table
            It needs the columns `label`, `rejected`, `confidence` and `runner_up`. The columns
            `unfamiliar`, `top_1`, `top_2` and so on are read if present, and others are ignored.

        Returns
        -------
        Decisions
            The decisions, with the index of a pandas DataFrame kept.

        Raises
        ------
        ValueError
            If a required column is missing, or a label is empty.
        """
        table = as_frame(frame)
        if table is None:
            raise TypeError(
                "frame must be an in-memory pandas, polars or Arrow table, not "
                f"{type(frame).__name__}"
            )
        if missing := [name for name in _COLUMNS[:4] if name not in table.columns]:
            raise ValueError(
                f"the frame lacks the columns {missing}; pass a table from Decisions.to_pandas or "
                "demur score"
            )
        names = [
            name
            for name in table.columns
            if name in _COLUMNS or re.fullmatch(r"top_\d+", str(name))
        ]
        columns = {
            name: table[name].to_numpy()
            if name in ("rejected", "confidence", "unfamiliar")
            else read_back_labels(table[name], name)
            for name in names
        }
        for name in {"rejected", "unfamiliar"} & columns.keys():
            if not np.isin(columns[name], (False, True)).all():
                raise ValueError(f"the column {name!r} must hold only true and false")
            columns[name] = columns[name].astype(bool)
        columns["confidence"] = as_doubles(columns["confidence"], "confidence", 1)
        return cls._from_columns(columns)._indexed(index_of(frame))

    def _computed(self) -> "Decisions":
        """The same decisions in memory. Lazy ones are computed once."""
        return self._from_columns(self.to_dict())

    @classmethod
    def _from_columns(cls, columns: Mapping[str, Array]) -> "Decisions":
        """The inverse of `to_dict`."""
        ranks = takewhile(columns.__contains__, (f"top_{rank}" for rank in count(1)))
        shortlist = [columns[name] for name in ranks]
        top = np.stack(shortlist, axis=1) if shortlist else None
        return cls(**{name: columns[name] for name in _COLUMNS if name in columns}, top=top)

    @classmethod
    def concatenate(cls, parts: Iterable["Decisions"]) -> "Decisions":
        """Join the decisions of several batches.

        Parameters
        ----------
        parts : iterable of Decisions
            At least one batch. All must have been decided with the same `top`.

        Returns
        -------
        Decisions
            All rows in order. A pandas index is kept if every batch has one.

        Raises
        ------
        ValueError
            If there is no batch, or the batches differ in `top`.
        """
        batches = list(parts)
        tables = [batch.to_dict() for batch in batches]
        if not tables:
            raise ValueError("parts is empty; pass the decisions of at least one batch")
        if any(table.keys() != tables[0].keys() for table in tables):
            raise ValueError("the parts differ in `top`; decide every batch with the same one")
        whole = cls._from_columns(
            {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        )
        indexes = [batch._index for batch in batches if len(batch)]
        if indexes and all(index is not None for index in indexes):
            whole._index = indexes[0].append(indexes[1:])
        return whole


def _as_columns(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Decisions` in memory, with a column for each rank of `top`."""
    if hasattr(fields["label"], "__dask_graph__"):
        import dask

        # Computed one by one, each array would score all the rows again.
        (fields,) = dask.compute(fields)
    columns = {
        name: values if isinstance(values, NumberedLabels) else np.asarray(values)
        for name, values in fields.items()
        if values is not None
    }
    if (top := columns.pop("top", None)) is not None:
        columns |= {f"top_{rank + 1}": top[:, rank] for rank in range(top.shape[1])}
    return columns


def refusals(classes: Array, n_rows: int, confidence: float, top: int | None) -> Decisions:
    """Decisions for rows that cannot be scored: rejected, with the classes as placeholders."""
    ranked = np.tile(classes[: max(top or 0, 2)], (n_rows, 1))
    flags = np.ones((2, n_rows), bool)
    shortlist = ranked[:, :top] if top else None
    return Decisions(
        ranked[:, 0], flags[0], np.full(n_rows, confidence), ranked[:, 1], flags[1], shortlist
    )
