"""Labels of unusual types, and their numbers."""

import demur
import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, RejectClassifier
from demur._validation.labels import agree, factorize
from sklearn.linear_model import RidgeClassifier
from support import assert_same, noisy_words

X, Y = noisy_words(demur.make_code("ovr", 3), 90)


@pytest.mark.parametrize("dtype", ["i1", "u8", "i8", "f4", "?", "U5", "S5", "O", "M8[D]"])
@pytest.mark.parametrize("values", [[], [3, 0, 3, 1, 3, 1], [90, 1, 90]])
def test_factorize(dtype, values):
    labels = np.array(values, int).astype(dtype)
    found, inverse = factorize(labels)
    assert found[inverse].tolist() == labels.tolist()
    assert len(found) == len(set(labels.tolist()))


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="NumPy 2")
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_a_missing_string_is_no_label(missing):
    y = np.array(["ant", "big cat", "dog"], np.dtypes.StringDType(na_object=missing))[Y]
    model = RejectClassifier(RidgeClassifier(class_weight={"dog": 2})).fit(X, y)
    decided = model.decide(X)
    assert decided.to_pandas()["label"].tolist() == decided.to_polars()["label"].to_list()
    y[7] = missing
    with pytest.raises(ValueError, match=r"missing.* at row 7"):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("fitted", "given"),
    [("M8[D]", "M8[ns]"), ("M8[ns]", "M8[s]"), ("m8[D]", "m8[ns]"), ("M8[D]", object)],
)
def test_times_as_labels_in_another_unit(fitted, given):
    y = Y.astype(f"{fitted[:2]}[D]").astype(fitted)
    model = ECOCClassifier(RidgeClassifier(), decoder="loss").fit(X, y)
    expected = model.error_reject_curves(X, y)[0][1]
    assert_same(model.error_reject_curves(X, y.astype(given))[0][1], expected)
    assert agree(y, y.astype(given)).all()
