"""xarray and Dask collections as rows, and their decisions as frames and files."""

import dask.array as da
import dask.dataframe as dd
import demur
import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier
from demur._runtime.batches import DecidesInBatches
from sklearn.linear_model import RidgeClassifier
from support import assert_same, noisy_words

X, Y = noisy_words(demur.make_code("ovr", 3), 90)
TEXTS = np.array(["ant", "bee", "cat"])
CLASSES = [TEXTS, TEXTS.astype(object), np.arange(3).astype(object), np.arange(3)]
if hasattr(np.dtypes, "StringDType"):
    CLASSES.append(TEXTS.astype(np.dtypes.StringDType()))


def fitted(classes):
    return ECOCClassifier(RidgeClassifier(), decoder="loss").fit(X, classes[Y])


class Recording(DecidesInBatches):
    """A model that notes the size of each batch, also those of its copies."""

    def __init__(self, model):
        self.model = model
        self.sizes = []

    def __deepcopy__(self, memo):
        return self

    def _decide(self, X, request):
        self.sizes.append(len(X))
        return self.model.decide(X)

    def _class_labels(self):
        return self.model.classes_


def test_an_xarray_in_memory_or_in_chunks():
    xarray = pytest.importorskip("xarray")
    model = fitted(TEXTS)
    rows = xarray.DataArray(X, dims=["row", "feature"])
    assert_same(model.decide(rows), model.decide(X))
    assert_same(model.decide(rows.chunk(row=40)), model.decide(X))


@pytest.mark.parametrize("classes", CLASSES)
def test_lazy_decisions_go_to_parquet(classes, tmp_path):
    model = fitted(classes)
    Recording(model).decide(dd.from_pandas(pd.DataFrame(X), npartitions=3)).to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path)["label"].tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("classes", CLASSES)
@pytest.mark.parametrize("method", ["to_dict", "to_pandas", "to_polars"])
def test_lazy_decisions_are_computed_once(classes, method):
    model = Recording(fitted(classes))
    found = getattr(model.decide(da.from_array(X, chunks=(30, 3))), method)()
    assert model.sizes == [30] * 3
    assert list(found["label"]) == model.model.predict(X).tolist()
