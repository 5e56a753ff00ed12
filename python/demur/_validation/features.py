"""The one check that new rows have the features that a model was fitted on."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .._stored import Versioned, private_record
from .arrays import VECTORISE_FIRST, Rows, as_array, expect_dimensions, expect_unmasked, holds_text
from .frames import (
    are_shuffled_numbers,
    as_frame,
    column_labels,
    is_pandas_frame,
    stored_index,
    take_columns,
)


@private_record
@dataclass(frozen=True)
class Features(Versioned):
    """How many features a model takes, and their names. Texts have neither.

    `labels` are those of a frame whose columns are not named by strings. The remaining fields are
    what a row loses when it is taken out of its frame: the frame's library, the places of its
    columns of text, and the places and categories of its categorical columns.
    """

    count: int | None
    names: tuple[str, ...] | None = None
    labels: tuple[Hashable, ...] | None = None
    library: str | None = None
    texts: tuple[int, ...] = ()
    categories: tuple[tuple[int, tuple[Hashable, ...]], ...] = ()

    def arrange(self, X: Rows, keep_lists: bool) -> Rows:
        """X with its columns in the fitted order. Frames are matched by name.

        With `keep_lists`, a list of rows stays one, as its entries may be of several types.
        """
        expect_unmasked(X, "X")
        labels = None if self.count is None else column_labels(X)
        if labels is not None:
            if labels == (self.names or self.labels):
                return X
            if index := self._spare_index(X, labels):
                places = [place for place, label in enumerate(labels) if label not in index]
                return self.arrange(take_columns(X, places), keep_lists)
            if self._is_matched_by_name(labels):
                return take_columns(X, self._places(labels))
            if are_shuffled_numbers(labels):
                raise ValueError(
                    f"the columns of X are numbered {list(labels)}, but the model was not fitted "
                    "on columns with those numbers; put them in the order of the training data, "
                    "and pass X.to_numpy()"
                )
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
        # A learner that is called may take texts among its features.
        if found < self.count and not keep_lists and holds_text(X):
            raise ValueError(f"X holds text, but {VECTORISE_FIRST}")
        if found != self.count:
            raise ValueError(
                f"X has {found} features, but demur is expecting {self.count} features as input"
            )
        return X

    def _spare_index(self, X: Rows, labels: tuple[Hashable, ...]) -> list[str]:
        """The columns of a stored pandas index that the model was not fitted on."""
        if self.names is None and len(labels) == self.count:
            return []
        return [
            name for name in stored_index(X) if name in labels and name not in (self.names or ())
        ]

    def _is_matched_by_name(self, labels: tuple[Hashable, ...]) -> bool:
        fitted = self.names or self.labels
        if fitted is None:
            return False
        # A file turns the label 2 into "2".
        if sorted(map(str, labels)) == sorted(map(str, fitted)):
            return True
        if any(isinstance(label, str) for label in labels):
            return self.names is not None
        # Columns with the default numbers 0, 1, 2, ... are read by position, as in an array.
        return self.labels is not None and labels != tuple(range(len(labels)))

    def _places(self, labels: tuple[Hashable, ...]) -> list[int]:
        fitted = [str(label) for label in self.names or self.labels or ()]
        place = {str(label): number for number, label in enumerate(labels)}
        if place.keys() != set(fitted) or not len(place) == len(labels) == len(fitted):
            missing = [name for name in fitted if name not in place]
            extra = [name for name in place if name not in fitted]
            faults = [f"lacks {missing}"] if missing else []
            if extra:
                faults.append(f"has the extra columns {extra}")
            fault = " and ".join(faults) or "repeats a column"
            raise ValueError(
                f"the columns of X differ from the model's feature names: it {fault}; select "
                "exactly the fitted features, each once"
            )
        return [place[name] for name in fitted]


def features_of(X: Rows) -> Features:
    """The features of training rows."""
    labels = column_labels(X)
    if labels is not None:
        return _with_column_types(_labelled_features(labels), X)
    if hasattr(X, "shape"):
        return Features(int(X.shape[1]) if len(X.shape) > 1 else None)
    if not hasattr(X, "__getitem__"):
        return Features(as_array(X, "X").shape[1])
    first = X[0] if len(X) else ""
    is_row = hasattr(first, "__len__") and not isinstance(first, str | bytes | dict)
    return Features(len(first) if is_row else None)


def _labelled_features(labels: tuple[Hashable, ...]) -> Features:
    named = [isinstance(label, str) for label in labels]
    if not any(named):
        # Labels of other types, such as dates, would tie a stored model to their library.
        plain = (label if isinstance(label, int | float) else str(label) for label in labels)
        return Features(len(labels), labels=tuple(plain))
    if not all(named):
        raise TypeError(
            "some columns of X are named by strings and others are not; use "
            "X.columns = X.columns.astype(str)"
        )
    return Features(len(labels), tuple(map(str, labels)))


def _with_column_types(features: Features, X: Rows) -> Features:
    if not is_pandas_frame(X):
        frame = as_frame(X)
        assert frame is not None
        return replace(features, library=frame.implementation.value)
    texts = []
    categories = []
    for place, dtype in enumerate(X.dtypes):
        if dtype.name == "category":
            categories.append((place, tuple(dtype.categories.tolist())))
        elif dtype.kind in "OU":
            texts.append(place)
    return replace(features, library="pandas", texts=tuple(texts), categories=tuple(categories))
