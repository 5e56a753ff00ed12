"""Fast paths, compiled models and their files."""

import io
import json
import subprocess
import sys
import zipfile

import demur
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from demur import ECOCClassifier, MaxReject, compile_model, load_model
from scipy import sparse
from sklearn import linear_model, preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC, NuSVC
from support import assert_same, noisy_words

NAMES = ["a", "b$", "<c>", "д", "e", "f", "g", "h"]


def own_scores(model, X):
    return np.column_stack([learner.decision_function(X) for learner in model.estimators_])


@pytest.fixture(scope="module")
def compiled(noisy):
    labels = np.array(["$x$", "<b>", "мир\0", '"'], object)[noisy[1]]
    model = ECOCClassifier(LinearSVC(), reject=MaxReject(0.2))
    return compile_model(model.fit(pd.DataFrame(noisy[0], columns=NAMES), labels))


@pytest.fixture
def saved(compiled, tmp_path):
    compiled.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "learner",
    [
        LinearSVC(),
        LinearSVC(fit_intercept=False),
        LinearDiscriminantAnalysis(),
        linear_model.LogisticRegression(),
        linear_model.LogisticRegressionCV(Cs=2, cv=2),
        linear_model.Perceptron(),
        linear_model.RidgeClassifier(),
        linear_model.RidgeClassifierCV(),
        linear_model.SGDClassifier(),
        SVC(kernel="linear"),
        SVC(),
        SVC(gamma="auto"),
        SVC(kernel="poly", degree=4, coef0=1),
        NuSVC(nu=0.3),
    ],
    ids=repr,
)
def test_fast_paths_match_the_learners_own_scores(noisy, learner):
    X, y, X_new, _ = noisy
    X_new = np.where(X_new > 0, X_new, 0)[:500]
    model = ECOCClassifier(learner, cv=0.3, reject=MaxReject(0.1), random_state=0).fit(X, y)
    assert_same(model.column_scores(X_new), own_scores(model, X_new), 1e-9)
    assert_same(model.column_scores(X_new.astype(np.float32)), own_scores(model, X_new), 1e-3)
    for layout in (np.asfortranarray, sparse.csr_array, sparse.coo_matrix):
        assert_same(compile_model(model).decide(layout(X_new)), model.decide(X_new))


def test_gamma_is_resolved_once_but_adopted_gammas_stay(noisy):
    X, y, X_new, y_new = (part + 1e4 if part.ndim == 2 else part for part in noisy)
    model = ECOCClassifier(SVC(), code="ovo").fit(X, y)
    assert_same(
        model.column_scores(X_new),
        SVC(decision_function_shape="ovo").fit(X, y).decision_function(X_new),
        1e-2,
    )
    adopted = ECOCClassifier.from_sklearn(OneVsOneClassifier(SVC()).fit(X, y), X_new, y_new)
    assert_same(adopted.column_scores(X_new), own_scores(adopted, X_new), 1e-9)
    assert_same(compile_model(adopted).decide(X_new), adopted.decide(X_new))


@pytest.mark.parametrize("C", [1e-3, 1, 100])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_shared_kernel_gives_libsvms_held_out_scores(noisy, C, weighted):
    class Unknown(SVC):
        pass

    class Recording(demur.LossDecoder):
        def _fit(self, held, code):
            self.scores_ = held.scores
            return super()._fit(held, code)

    # The last class has one row, so some folds are one-sided.
    X, y = noisy[0][:300], np.r_[noisy[1][:299], 4]
    weights = np.random.default_rng(0).uniform(-0.2, 2, 300).clip(0) if weighted else None
    models = [
        ECOCClassifier(kind(C=C, gamma=0.1, tol=1e-4), decoder=Recording())
        for kind in (SVC, Unknown)
    ]
    shared, plain = (model.fit(X, y, weights).decoder_.scores_ for model in models)
    assert_same(shared, plain, 2e-3)
    assert not np.array_equal(shared, plain)


def test_a_subclass_is_called(noisy):
    class Shifted(LinearSVC):
        def decision_function(self, X):
            return super().decision_function(X) + 1

    model = ECOCClassifier(Shifted(), code="ovr").fit(*noisy[:2])
    assert_same(model.column_scores(noisy[2]), own_scores(model, noisy[2]))
    with pytest.raises(TypeError, match="Shifted"):
        compile_model(model)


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
        ([demur.RejectClassifier(LinearSVC())], "step 'rejectclassifier'"),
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
def test_an_estimator_refuses_reordered_columns(noisy, frame):
    columns = dict(zip(NAMES, noisy[0].T, strict=True))
    model = ECOCClassifier(LinearSVC(), code="ovr", cv=0.3).fit(frame(columns), noisy[1])
    assert_same(model.decide(frame(columns)), model.decide(noisy[0]))
    with pytest.raises(ValueError, match=r"feature.names"):
        model.decide(frame(dict(reversed(columns.items()))))


def test_serving_imports_neither_scikit_learn_nor_scipy(saved):
    script = (
        "import sys, demur; assert len(demur.load_model(sys.argv[1]).decide([[0] * 8])) == 1;"
        "assert not {'sklearn', 'scipy', 'pandas'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, saved], check=True)


def test_a_failed_save_keeps_the_old_file(compiled, saved, monkeypatch):
    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("disk full")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="disk full"):
        compiled.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_damaged_bytes_are_refused_or_harmless(noisy, compiled, saved):
    whole, rng, expected = (
        saved.read_bytes(),
        np.random.default_rng(0),
        compiled.decide(noisy[2][:50]),
    )
    for size in np.linspace(0, len(whole) - 1, 50, dtype=int):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cannot load"):
            load_model(saved)
    for place in [*rng.integers(len(whole), size=100), *range(len(whole) - 300, len(whole))]:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            loaded = load_model(saved)
        except ValueError:
            continue
        assert_same(loaded.decide(noisy[2][:50]), expected)


def rewrite(path, arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)


def test_every_array_is_checked_against_the_others(saved):
    arrays = dict(np.load(saved))
    for name, array in arrays.items():
        spoilt = [
            np.array([print]),
            array.reshape(1, *array.shape, 1, 1)[:0],
            np.atleast_1d(array)[:-1],
        ]
        spoilt += (
            [np.full_like(array, np.nan), array.astype(str)] if array.dtype.kind == "f" else []
        )
        for others in [{}, *({name: bad} for bad in spoilt)]:
            rewrite(
                saved, {**{key: value for key, value in arrays.items() if key != name}, **others}
            )
            with pytest.raises(ValueError, match="cannot load"):
                load_model(saved)


def test_every_setting_is_checked(saved):
    arrays = dict(np.load(saved))
    document = json.loads(arrays["document"].tobytes())
    for role in ("columns", "head", "verdict"):
        for name in document[role]:
            for bad in ("odd", [1], float("nan")):
                changed = json.dumps({**document, role: {**document[role], name: bad}})
                rewrite(saved, {**arrays, "document": np.frombuffer(changed.encode(), np.uint8)})
                with pytest.raises(ValueError, match="cannot load"):
                    load_model(saved)


@pytest.mark.parametrize(
    "change",
    [
        {"head.mix": np.full(3, 1e39)},
        {"head.offsets": np.array(1e200)},
        {"classes": np.uint32([97, 98, 99, 0x110000]).view("U1")},
        {"classes": np.uint32([97, 97, 98, 98, 99, 99, 100, 0x110000]).view("U2")},
        {"classes": np.full(4, np.nan)},
    ],
)
def test_values_that_no_fit_gives_are_refused(saved, change):
    arrays = dict(np.load(saved))
    rewrite(
        saved,
        arrays
        | {
            name: np.broadcast_to(value, arrays.get(name, value).shape)
            for name, value in change.items()
        },
    )
    with pytest.raises(ValueError, match="cannot load"):
        load_model(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite(saved, {**np.load(saved), "format_version": np.array(2)})
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        load_model(saved)


def test_a_small_file_cannot_declare_huge_arrays(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    with zipfile.ZipFile(tmp_path / "huge", "w") as archive:
        archive.writestr("head.code.npy", header.getvalue())
    with pytest.raises(ValueError, match="declares a shape"):
        load_model(tmp_path / "huge")
    np.savez_compressed(tmp_path / "packed.npz", zeros=np.zeros(10**6))
    with pytest.raises(ValueError, match="compressed"):
        load_model(tmp_path / "packed.npz")
