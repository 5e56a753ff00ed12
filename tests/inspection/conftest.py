"""A pipeline with awkward class names."""

import demur
import pytest
from demur import ECOCClassifier, MaxReject
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support import ODD_NAMES


@pytest.fixture(scope="module")
def pipeline(noisy):
    model = ECOCClassifier(
        LinearSVC(),
        code="ovo",
        decoder=demur.ROECOCDecoder(recode="plurality"),
        reject=MaxReject(0.3),
    )
    return make_pipeline(StandardScaler(), model).fit(noisy[0], ODD_NAMES[noisy[1]])
