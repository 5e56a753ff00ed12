"""What users stored with a released version must keep opening. Never rewrite these files."""

import json
import pickle
from pathlib import Path

import demur
import numpy as np
import pandas as pd
import pytest
import sklearn
from support import assert_same

FOLDER = Path(__file__).parent / "stored" / "1"
RECORD = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def check(model, name):
    case = RECORD["cases"][name]
    X = pd.DataFrame(case["X"]).add_prefix("x")
    for field, values in demur.decide(model, X).to_dict().items():
        assert_same(values, np.array(case[field]), 1e-9)
    return X


@pytest.mark.parametrize("name", [path.stem for path in sorted(FOLDER.glob("*.npz"))])
def test_saved_models_decide_as_they_did(name):
    check(demur.load_model(FOLDER / f"{name}.npz"), name)


@pytest.mark.parametrize("name", RECORD["cases"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 2 wrote these pickles")
def test_pickles_open_whole(name):
    if RECORD["cases"][name]["holds_learners"] and sklearn.__version__ != RECORD["scikit-learn"]:
        pytest.skip("scikit-learn's own pickles need the version that wrote them")
    model = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    X = check(model, name)
    if not hasattr(model, "steps"):
        assert (
            model.with_reject(demur.MaxReject(0.3)).operating_point_.reject
            == RECORD["cases"][name]["reject_at_30"]
        )
        assert model.explain(X[:1]).label == RECORD["cases"][name]["label"][0]
        model.calibrate(X, RECORD["cases"][name]["label"], reject=demur.MaxRisk(0.5, 0.9))
        assert model.operating_point_.confidence_level == 0.9
