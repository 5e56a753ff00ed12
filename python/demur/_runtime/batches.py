"""`decide` for any input: one batch, an iterator of batches, or a Dask collection."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._arrays.decisions import Decisions, refusals
from .._validation.arrays import Array, Rows
from .._validation.missing import add_advice_on_invalid
from .partitions import decide_partitions
from .request import Request, as_request


class DecidesInBatches:
    """`decide` and `decide_batches` for a model that can decide one batch in memory."""

    def _decide(self, X: Rows, request: Request) -> Decisions:
        raise NotImplementedError

    def _class_labels(self) -> Array:
        raise NotImplementedError

    def _no_decisions(self, request: Request) -> Decisions:
        return refusals(self._class_labels(), 0, 0.0, request.top)

    def decide(
        self,
        X: Rows,
        *,
        top: int | None = None,
        invalid: str = "raise",
        n_threads: int | None = None,
    ) -> Any:
        """Predict the class of each row, and decide whether to reject the row.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix, iterator of those, or Dask collection
            The rows, with the features that the model was fitted on. If it was fitted on a
            DataFrame, the columns of a DataFrame are matched by name. An array is read by position.
        top : int, optional
            Also return this many best classes for each row, as `Decisions.top`.
        invalid : {"raise", "reject"}, default="raise"
            What to do with a row that holds a value the model cannot handle, such as NaN when the
            classifier does not support missing values. "reject" rejects that row and marks it
            `unfamiliar`, with the first class as a placeholder label and the lowest possible
            confidence. The other rows are decided as usual.
        n_threads : int, optional
            The number of threads. By default the estimator's `n_threads`, or else
            `OMP_NUM_THREADS`, or else all available cores. A Dask partition uses one by default.

        Returns
        -------
        Decisions
            Each row's `label`, `rejected`, `confidence`, `runner_up` and `unfamiliar`. For a Dask
            array these arrays are lazy. A Dask DataFrame gives a lazy DataFrame instead.

        Raises
        ------
        ValueError
            If the features differ from the fitted ones, or a row holds a value that the model
            cannot handle and `invalid` is "raise".

        See Also
        --------
        demur.decide : Decide through a `Pipeline` or a fitted search.

        Examples
        --------
        >>> proba = [[0.9, 0.1], [0.55, 0.45], [0.2, 0.8], [0.3, 0.7]]
        >>> y = [0, 1, 1, 1]
        >>> model = RejectClassifier("precomputed", reject=Threshold(0.75)).fit(proba, y)
        >>> decided = model.decide([[0.1, 0.9], [0.6, 0.4]])
        >>> decided.label, decided.rejected
        (array([1, 0]), array([False,  True]))
        >>> model.decide([[0.1, 0.9], [float("nan"), 0.4]], invalid="reject").unfamiliar
        array([False,  True])
        """
        request = as_request(top, invalid, n_threads)
        if type(X) is not np.ndarray:
            if isinstance(X, Iterator):
                batches = self.decide_batches(X, top=top, invalid=invalid, n_threads=n_threads)
                return Decisions.concatenate([self._no_decisions(request), *batches])
            # An xarray has this method even if it is in memory, and then has no graph.
            if hasattr(type(X), "__dask_graph__") and X.__dask_graph__() is not None:
                return decide_partitions(self, X, request._replace(n_threads=n_threads or 1))
        try:
            return self._decide(X, request)
        except ValueError as error:
            if not request.rejects_invalid:
                add_advice_on_invalid(error, X)
            raise

    def decide_batches(
        self,
        batches: Iterable[Rows],
        *,
        top: int | None = None,
        invalid: str = "raise",
        n_threads: int | None = None,
    ) -> Iterator[Decisions]:
        """Decide one batch at a time, for data that does not fit in memory.

        Parameters
        ----------
        batches : iterable of array-like, DataFrame or sparse matrix
            The batches, each as `decide` takes it. They are read only as results are requested.
        top : int, optional
            Also return this many best classes for each row, as `Decisions.top`.
        invalid : {"raise", "reject"}, default="raise"
            What to do with a row that holds a value the model cannot handle, such as NaN when the
            classifier does not support missing values. "reject" rejects that row and marks it
            `unfamiliar`, with the first class as a placeholder label and the lowest possible
            confidence. The other rows are decided as usual.
        n_threads : int, optional
            The number of threads. By default the estimator's `n_threads`, or else
            `OMP_NUM_THREADS`, or else all available cores.

        Yields
        ------
        Decisions
            The decisions of each batch in turn.

        See Also
        --------
        Decisions.concatenate : Join the results.
        """
        request = as_request(top, invalid, n_threads)
        if hasattr(batches, "shape"):
            raise TypeError("batches is a single batch; pass it to decide, or put it in a list")
        for number, batch in enumerate(batches):
            try:
                decisions = self._decide(batch, request)
            except (TypeError, ValueError) as error:
                if isinstance(error, ValueError) and not request.rejects_invalid:
                    add_advice_on_invalid(error, batch)
                error.add_note(
                    f"This happened in batch {number}; row numbers count from its start."
                )
                raise
            yield decisions
