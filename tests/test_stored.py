"""What users stored with a released version must keep opening. Never rewrite these files."""

import io
import json
import os
import pickle
from pathlib import Path

import demur
import numpy as np
import pandas as pd
import pytest
import sklearn
from stored.answers import answers
from support import assert_same, run_python

STORED = Path(__file__).parent / "stored"
FIRST = json.loads((STORED / "1" / "expected.json").read_text(encoding="utf-8"))
FOLDERS = [STORED / "1" / "more", STORED / "2"]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def files(pattern):
    paths = [path for folder in FOLDERS for path in sorted(folder.glob(pattern))]
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(STORED)))


def unpickle(path, written_with):
    """Pickles need the libraries that wrote them. CI must have those, or it would check nothing."""
    if sklearn.__version__ != written_with or np.__version__.startswith("1."):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"these pickles need NumPy 2 and scikit-learn {written_with}")
    return pickle.loads(path.read_bytes())


def assert_holds(found, expected, tolerance=1e-9):
    """Everything that was recorded is still there, with the same value."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, tolerance)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, tolerance)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)
    else:
        assert found == expected


def read_record(path):
    return json.loads(path.with_name("expected.json").read_text(encoding="utf-8"))


def check(stored, path):
    record = read_record(path)
    # From format 2 on, distances are measured in float32 whatever the input.
    tolerance = 1e-5 if path.parent.name == "2" else 1e-9
    found = answers(path.stem, stored, record["rows"])
    assert_holds(found, record["answers"][path.stem], tolerance)


@files("*.npz")
def test_saved_models_answer_as_they_did(path, tmp_path):
    model = demur.load_model(path)
    check(model, path)
    model.save(tmp_path / "again")
    check(demur.load_model(tmp_path / "again"), path)


@pytest.mark.stored_pickles
@files("*.pickle")
def test_pickles_answer_as_they_did(path):
    stored = unpickle(path, read_record(path)["scikit-learn"])
    check(stored, path)
    check(pickle.loads(pickle.dumps(stored)), path)


def check_first(model, name):
    case = FIRST["cases"][name]
    X = pd.DataFrame(case["X"]).add_prefix("x")
    decided = demur.decide(model, X)
    for field in ("label", "rejected", "confidence", "runner_up"):
        assert_same(getattr(decided, field), np.array(case[field]), 1e-9)
    return X


@pytest.mark.parametrize("name", [path.stem for path in sorted((STORED / "1").glob("*.npz"))])
def test_the_first_saved_models_decide_as_they_did(name):
    check_first(demur.load_model(STORED / "1" / f"{name}.npz"), name)


@pytest.mark.stored_pickles
@pytest.mark.parametrize("name", FIRST["cases"])
def test_the_first_pickles_can_be_worked_with(name):
    model = unpickle(STORED / "1" / f"{name}.pickle", FIRST["scikit-learn"])
    X, case = check_first(model, name), FIRST["cases"][name]
    if hasattr(model, "steps"):
        return
    # The version that wrote them left part of a budget unused.
    assert (
        case["reject_at_30"]
        <= model.with_reject(demur.MaxReject(0.3)).operating_point_.reject
        == 0.3
    )
    assert model.explain(X[:1]).label == case["label"][0]
    model.calibrate(X, case["label"], reject=demur.MaxRisk(0.5, 0.9))
    assert model.operating_point_.confidence_level == 0.9


def names_in(data):
    """The modules and names of demur that a pickle refers to."""
    found = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            found.add((module, name))
            return super().find_class(module, name)

    Recording(io.BytesIO(data)).load()
    return {(module, name) for module, name in found if module.startswith("demur")}


@pytest.mark.stored_pickles
@files("*.pickle")
def test_new_pickles_name_only_permanent_places(path):
    stored = unpickle(path, read_record(path)["scikit-learn"])
    for module, name in names_in(pickle.dumps(stored)):
        assert module == ("demur" if name in demur.__all__ else "demur._stored")


def test_a_newer_pickle_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("demur._stored.STATE_VERSION", 99)
        data = pickle.dumps(demur.MaxReject(0.1))
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        pickle.loads(data)


@pytest.mark.stored_pickles
def test_an_old_compiled_pickle_opens_without_scikit_learn():
    script = (
        "import pickle, sys; pickle.load(open(sys.argv[1], 'rb')).decide([[0, 0, 0]]);"
        "assert not {'sklearn', 'scipy'} & sys.modules.keys()"
    )
    path = STORED / "1" / "more" / "compiled_costs.pickle"
    run_python(script, path)
