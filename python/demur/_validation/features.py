"""The one check that new rows have the features that a model was fitted on."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .._stored import Versioned, private_record
from .arrays import Rows, as_array, expect_dimensions
from .frames import column_names, take_columns


@private_record
@dataclass(frozen=True)
class Features(Versioned):
    """How many features a model takes, and their names. Texts have neither."""

    count: int | None
    names: tuple[str, ...] | None = None

    def arrange(self, X: Rows, keep_lists: bool) -> Rows:
        """X with its columns in the fitted order. Frames are matched by name.

        With `keep_lists`, a list of rows stays one, as its
        entries may be of several types.
        """
        names = None if self.names is None else column_names(X)
        if names is not None:
            return X if names == self.names else take_columns(X, self._places(names))
        if self.count is None:
            return X if hasattr(X, "__len__") or hasattr(X, "shape") else as_array(X, "X")
        if keep_lists and isinstance(X, list) and X and np.ndim(X[0]):
            found = len(X[0])
        else:
            X = X if hasattr(X, "shape") else as_array(X, "X")
            # A learner that is called may take images, with further axes.
            if len(X.shape) < 2 or (len(X.shape) > 2 and not keep_lists):
                expect_dimensions(X, "X", 2)
            found = X.shape[1]
        if found != self.count:
            raise ValueError(
                f"X has {found} features, but demur is expecting {self.count} features as input"
            )
        return X

    def _places(self, names: tuple[Hashable, ...]) -> list[int]:
        assert self.names is not None
        place = {name: number for number, name in enumerate(names)}
        if place.keys() != set(self.names):
            missing = [name for name in self.names if name not in place]
            extra = [name for name in names if name not in self.names]
            raise ValueError(
                f"the columns of X differ from the model's feature names: it lacks {missing} and "
                f"has {extra or 'no other name'} besides; select the features, each once"
            )
        return [place[name] for name in self.names]


def features_of(X: Rows) -> Features:
    """The features of training rows."""
    names = column_names(X)
    if names is not None:
        if not all(isinstance(name, str) for name in names):
            raise TypeError(
                "some columns of X are named by strings and others are not; use "
                "X.columns = X.columns.astype(str)"
            )
        return Features(len(names), tuple(map(str, names)))
    if hasattr(X, "shape"):
        return Features(int(X.shape[1]) if len(X.shape) > 1 else None)
    if not hasattr(X, "__getitem__"):
        return Features(as_array(X, "X").shape[1])
    first = X[0] if len(X) else ""
    is_row = hasattr(first, "__len__") and not isinstance(first, str | bytes | dict)
    return Features(len(first) if is_row else None)
