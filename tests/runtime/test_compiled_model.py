"""Compiled models against the estimators that they come from."""

import json

import demur
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from demur import (
    ECOCClassifier,
    MaxReject,
    compile_model,
    load_model,
)
from scipy import sparse
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from support import (
    NAMES,
    assert_same,
    blobs,
    noisy_words,
    run_python,
)


@pytest.mark.parametrize("learner", [LinearSVC(), SVC()])
@pytest.mark.parametrize(
    "scalers",
    [
        [preprocessing.StandardScaler()],
        [preprocessing.StandardScaler(with_mean=False), "passthrough"],
        [preprocessing.StandardScaler(with_std=False), preprocessing.MaxAbsScaler()],
        [make_pipeline(preprocessing.MinMaxScaler((-2, 3)), preprocessing.RobustScaler())],
    ],
)
def test_scalers_are_compiled_in(noisy, learner, scalers):
    X, y, X_new, _ = noisy
    pipeline = make_pipeline(
        *scalers, ECOCClassifier(learner, cv=0.3, reject=MaxReject(0.1), random_state=0)
    ).fit(3 * X + 1, y)
    assert_same(compile_model(pipeline).decide(X_new), demur.decide(pipeline, X_new), 1e-8)
    assert_same(
        compile_model(pipeline).predict_proba(sparse.csr_array(X_new)),
        pipeline.predict_proba(X_new),
        1e-8,
    )


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([PCA(), ECOCClassifier(LinearSVC())], "step 'pca'"),
        (
            [preprocessing.MinMaxScaler(clip=True), ECOCClassifier(LinearSVC())],
            "step 'minmaxscaler'",
        ),
        ([ECOCClassifier(GaussianNB())], "GaussianNB"),
        ([ECOCClassifier(SVC(kernel="sigmoid"))], "sigmoid"),
        ([preprocessing.StandardScaler(), LinearSVC()], "step 'linearsvc'"),
    ],
)
def test_anything_else_is_named(noisy, steps, message):
    with pytest.raises(TypeError, match=message):
        compile_model(make_pipeline(*steps).fit(*noisy[:2]))


@pytest.mark.parametrize(
    "decoder", ["learned", "trimmed", "roecoc", demur.LossDecoder(weights="accuracy", scale="max")]
)
@pytest.mark.parametrize("rule", [None, MaxReject(0.2), demur.MinCost(3, [1, 1, 2, 2])])
@pytest.mark.parametrize("scaled", [False, True])
def test_a_saved_model_decides_as_its_source(tmp_path, decoder, rule, scaled):
    code = demur.make_code("ovo", 4)
    scores, y = noisy_words(code, 300)
    model = ECOCClassifier("precomputed", code=code, decoder=decoder, reject=rule)
    model = (make_pipeline(preprocessing.StandardScaler(), model) if scaled else model).fit(
        scores, y.astype(np.uint8)
    )
    compile_model(model).save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert_same(loaded.decide(scores), demur.decide(model, scores), 1e-9 * scaled)
    assert_same(loaded.predict(scores), model.predict(scores))
    assert loaded.classes.dtype == np.uint8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_columns_are_matched_by_name(noisy, compiled, saved, frame):
    columns, loaded = dict(zip(NAMES, noisy[2].T, strict=True)), load_model(saved)
    assert_same(loaded.decide(frame(dict(reversed(columns.items())))), compiled.decide(noisy[2]))
    columns["other"] = columns.pop("e")
    with pytest.raises(ValueError, match=r"lacks \['e'\]"):
        loaded.decide(frame(columns))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_an_estimator_matches_columns_by_name_too(noisy, frame):
    columns = dict(zip(NAMES, noisy[0].T, strict=True))
    model = ECOCClassifier(LinearSVC(), code="ovr", cv=0.3).fit(frame(columns), noisy[1])
    assert_same(model.decide(frame(columns)), model.decide(noisy[0]))
    assert_same(model.decide(frame(dict(reversed(columns.items())))), model.decide(noisy[0]))
    columns["other"] = columns.pop("e")
    with pytest.raises(ValueError, match=r"lacks \['e'\]"):
        model.decide(frame(columns))


def test_serving_imports_neither_scikit_learn_nor_scipy(saved):
    script = (
        "import sys, demur; assert len(demur.load_model(sys.argv[1]).decide([[0] * 8])) == 1;"
        "assert not {'sklearn', 'scipy', 'pandas'} & sys.modules.keys()"
    )
    run_python(script, saved)


def test_a_compiled_threshold_is_read_only_and_its_file_is_plain_json(tmp_path):
    compiled = demur.compile_model(ECOCClassifier(RidgeClassifier()).fit(*blobs(200, seed=0)))
    with pytest.raises(AttributeError):
        compiled.threshold = 0.9
    compiled.save(tmp_path / "model.npz")
    json.loads(np.load(tmp_path / "model.npz")["document"].tobytes(), parse_constant=pytest.fail)
    assert demur.load_model(tmp_path / "model.npz").threshold == -np.inf
