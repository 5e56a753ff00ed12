"""A compiled model with awkward names, and its file."""

import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, MaxReject, compile_model
from sklearn.svm import LinearSVC
from support import NAMES


@pytest.fixture(scope="module")
def compiled(noisy):
    labels = np.array(["$x$", "<b>", "мир\0", '"'], object)[noisy[1]]
    model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.2))
    return compile_model(model.fit(pd.DataFrame(noisy[0], columns=NAMES), labels))


@pytest.fixture
def saved(compiled, tmp_path):
    compiled.save(tmp_path / "model")
    return tmp_path / "model"
