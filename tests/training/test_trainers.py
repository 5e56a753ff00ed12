"""Training the learners: splits, routing, workers and shared work."""

import numpy as np
import pytest
import sklearn
from demur import ECOCClassifier, MaxReject, RejectClassifier
from demur._training.data import TrainingData
from demur._training.templates import with_one_gamma
from demur._training.trainers import RbfTrainer
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier
from support import assert_same, counting_learner


def test_each_learner_is_trained_once_for_each_fold_and_once_for_good(noisy):
    Counting, sizes = counting_learner()
    ECOCClassifier(Counting(), code="ovr", reject=MaxReject(0.1)).fit(*noisy[:2])
    assert sizes == [480] * 20 + [600] * 4
    sizes.clear()
    ECOCClassifier(Counting(), code="ovr", cv=0.25).fit(*noisy[:2])
    assert sizes == [450] * 4


@pytest.mark.parametrize(
    "make", [lambda svm: ECOCClassifier(svm, code="ovo", decoder="loss"), RejectClassifier]
)
def test_kernel_matrices(noisy, make):
    X, y = noisy[0][:200], noisy[1][:200]
    inside, outside, kernel = (
        make(SVC(gamma=0.1)),
        make(SVC(kernel="precomputed")),
        rbf_kernel(X, gamma=0.1),
    )
    assert_same(cross_val_score(outside, kernel, y), cross_val_score(inside, X, y))
    assert_same(
        outside.fit(kernel, y).decision_function(kernel),
        inside.fit(X, y).decision_function(X),
        1e-2,
    )


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_groups_reach_the_splitter_through_routing(noisy, wrapper):
    X, y, groups = *noisy[:2], np.arange(600) // 7
    expected = wrapper(LogisticRegression(), cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    model = wrapper(LogisticRegression(), cv=GroupKFold(3))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        point = model.fit(X, y, groups=groups).operating_point_
        assert (point.error, point.n_rows) == (expected.operating_point_.error, 600)
        with pytest.raises(ValueError, match="independent rows"):
            model.set_params(reject=MaxReject(0.1, 0.9)).fit(X, y, groups=groups)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_are_never_dropped_silently(noisy, routing):
    with (
        sklearn.config_context(enable_metadata_routing=routing),
        pytest.raises(ValueError, match="no sample_weight"),
    ):
        ECOCClassifier(KNeighborsClassifier()).fit(*noisy[:2], sample_weight=np.ones(600))


def test_workers_and_the_progress_bar_change_nothing(noisy, capsys):
    X, y, X_new, _ = noisy
    model = ECOCClassifier(DecisionTreeClassifier(max_features=2), code="dense", random_state=0)
    expected = model.fit(X, y).decide(X_new)
    assert not capsys.readouterr().err
    assert_same(clone(model).set_params(n_jobs=2, verbose=1).fit(X, y).decide(X_new), expected)
    assert "42/42" in capsys.readouterr().err


def test_sparse_and_dense_training_agree(noisy):
    X, y, X_new, _ = noisy
    model = ECOCClassifier(SVC(), decoder="loss")
    assert_same(
        clone(model).fit(sparse.coo_matrix(X), y).column_scores(X_new),
        model.fit(X, y).column_scores(X_new),
        1e-2,
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("far", [9_999_999_999, -1e7])
def test_far_values_are_left_to_the_general_trainer(noisy, form, far):
    X = noisy[0].copy()
    rows = np.arange(len(X))
    splits = [(rows[100:], rows[:100])]
    trainer = RbfTrainer(SVC(gamma=0.1), None, 0)
    assert trainer.covers(TrainingData(form(X), noisy[1], None, {}, False, 1), splits, rows)
    X[::10, 0] = far
    assert not trainer.covers(TrainingData(form(X), noisy[1], None, {}, False, 1), splits, rows)


@pytest.mark.filterwarnings("error")
def test_a_hard_margin_gives_no_warning():
    X, y = make_blobs(60, random_state=1)
    assert_same(ECOCClassifier(SVC(C=np.inf)).fit(X, y).predict(X), y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csr_matrix])
def test_gamma_counts_a_weight_as_copies(noisy, form):
    X = noisy[0]
    weights = np.where(X[:, 0] > 1, 9, 1)
    rows = np.arange(100, 600)
    copies = np.repeat(X[rows], weights[rows], axis=0)
    found = with_one_gamma(SVC(), form(X), rows, weights.astype(float)).gamma
    assert found == pytest.approx(1 / (8 * copies.var()))


def test_an_infeasible_nu_names_the_column_and_the_way_out():
    X, y = make_blobs(200, centers=5, random_state=0)
    with pytest.raises(ValueError, match=r"code column 10.* 0\.4; lower nu, use code='ovo'"):
        ECOCClassifier(NuSVC()).fit(X, y)
    assert ECOCClassifier(NuSVC(), code="ovo").fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_read_only_sparse_rows_with_unsorted_indices(noisy, wrapper):
    X, y = noisy[0][:200], noisy[1][:200]
    unsorted = sparse.csr_matrix(X[:, ::-1])
    unsorted = sparse.csr_matrix((unsorted.data, 7 - unsorted.indices, unsorted.indptr))
    for values in (unsorted.data, unsorted.indices, unsorted.indptr):
        values.flags.writeable = False
    model = wrapper(SVC(kernel="linear"))
    expected = clone(model).fit(sparse.csr_matrix(X), y).predict_proba(X)
    assert_same(model.fit(unsorted, y).predict_proba(X), expected, 1e-9)


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
@pytest.mark.parametrize(
    "make",
    [
        lambda copy: RidgeClassifier(copy_X=copy),
        lambda copy: make_pipeline(StandardScaler(copy=copy), RidgeClassifier()),
    ],
)
def test_a_learner_that_works_in_place_spoils_nothing(noisy, wrapper, make):
    X, y = noisy[0] + 5, noisy[1]
    expected = wrapper(make(True)).fit(X, y).predict_proba(X)
    assert_same(wrapper(make(False)).fit(X, y).predict_proba(X), expected, 1e-9)
    assert_same(X, noisy[0] + 5)
