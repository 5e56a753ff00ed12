"""One row, as users take it out of their data, made into a batch of one."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from .arrays import Rows, as_array, is_sparse
from .features import Features
from .frames import is_pandas


def one_row(row: Rows, features: Features) -> Rows:
    """A batch of the kind that the model was fitted on. What is a batch already stays as it is."""
    if features.count is None:
        return [row] if isinstance(row, str | bytes | Mapping) else row
    if is_sparse(row):
        return row.reshape(1, -1) if row.ndim == 1 else row
    if is_pandas(row) and row.ndim == 1:
        return _from_series(row, features)
    # A model may be served where the library of its training frame is not installed.
    builds_frame = features.names and features.library and find_spec(features.library)
    if isinstance(row, Mapping):
        return _from_mapping(row, features) if builds_frame else row
    if isinstance(row, str):
        row = [row]
    if np.ndim(row) != 1:
        return row
    values = as_array(row, "row")
    if values.dtype.kind == "U":
        # NumPy turns the numbers in a list into text if one entry is.
        values = np.array(row, dtype=object)
    if builds_frame and features.names and len(values) == features.count:
        return _from_mapping(dict(zip(features.names, values, strict=True)), features)
    return values[None]


def _from_mapping(row: Mapping[str, object], features: Features) -> Rows:
    if features.library == "pandas":
        import pandas

        return _from_series(pandas.Series(row, dtype=object), features)
    import narwhals.stable.v2 as nw

    assert features.library is not None
    columns = {name: [value] for name, value in row.items()}
    return nw.from_dict(columns, backend=import_module(features.library)).to_native()


def _from_series(row: Rows, features: Features) -> Rows:
    """A pandas row has one type for all its entries, so each column is given its own again."""
    import pandas

    entries = features.arrange(row.to_frame().T, keep_lists=True)
    if features.names is not None:
        entries = entries.set_axis(features.names, axis=1)
    # Without a copy, some versions of pandas write the NaN into a read-only view.
    values = entries.to_numpy(dtype=object, copy=True, na_value=np.nan)
    frame = pandas.DataFrame(values, columns=entries.columns).infer_objects()
    for place in features.texts:
        frame.isetitem(place, entries.iloc[:, place].astype(object).reset_index(drop=True))
    for place, categories in features.categories:
        value = values[0, place]
        is_new = pandas.notna(value) and value not in categories
        listed = [*categories, value] if is_new else list(categories)
        frame.isetitem(place, pandas.Categorical([value], categories=listed))
    return frame
