"""What a model decided for each row."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._stored import Versioned, public
from .._validation.arrays import Array


@public
@dataclass(slots=True, eq=False)
class Decisions(Versioned):
    """One entry a row. `label` always names a class; `rejected` says whether to trust it."""

    label: Array
    rejected: Array
    confidence: Array
    runner_up: Array

    def __len__(self) -> int:
        return len(self.label)

    def to_dict(self) -> dict[str, Array]:
        """The four arrays by name, as frame libraries take them. Lazy ones are computed."""
        columns = {name: getattr(self, name) for name in self.__slots__}
        if hasattr(self.label, "__dask_graph__"):
            import dask

            # Computed one by one, each array would score all the rows again.
            (columns,) = dask.compute(columns)
        return {name: np.asarray(values) for name, values in columns.items()}

    def to_pandas(self, index: Any = None) -> Any:
        """A pandas frame, optionally with the index of the frame that was decided."""
        import pandas

        # pandas does not know NumPy's StringDType.
        columns = self.to_dict().items()
        return pandas.DataFrame(
            {name: a.astype(object) if a.dtype.kind == "T" else a for name, a in columns},
            index=index,
        )

    def to_polars(self) -> Any:
        """A polars frame."""
        import polars

        # From an object array polars would make a column of opaque objects.
        columns = self.to_dict().items()
        return polars.DataFrame(
            {name: a.tolist() if a.dtype.kind in "OT" else a for name, a in columns}
        )

    @classmethod
    def concatenate(cls, parts: Iterable["Decisions"]) -> "Decisions":
        """The decisions of several batches as one."""
        columns = zip(*(part.to_dict().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))
