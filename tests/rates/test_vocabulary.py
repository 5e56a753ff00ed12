"""Stated rates behind a vectoriser that learns its vocabulary from the rows of the same `fit`."""

import demur
import numpy as np
import pytest
from demur import ECOCClassifier, MaxMiss, MaxReject, RejectClassifier
from demur._estimators.hidden_words import step_that_hides_words
from demur._training.vocabulary import without_own_words
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC


def texts(n_rows, seed):
    """Words of a topic, of any topic, and rare ones, which out-of-scope texts have most of."""
    rng = np.random.default_rng(seed)
    y = rng.choice(["a", "b", "c", "oos"], n_rows)
    shape = n_rows, 8
    is_own = (rng.random(shape) < 0.6) & (y != "oos")[:, None]
    topics = np.where(is_own, y[:, None], rng.choice(["a", "b", "c"], shape))
    is_rare = rng.random(shape) < np.where(y == "oos", 0.6, 0.2)[:, None]
    rare = np.char.add("x", (1e6 ** rng.random(shape)).astype(int).astype(str))
    words = np.where(is_rare, rare, np.char.add(topics, rng.integers(30, size=shape).astype(str)))
    return [" ".join(row) for row in words], y


def weighted_union(*weights):
    """All words, the rare ones, pairs and triples. Some rows have no rare word."""
    options = [{}, {"token_pattern": r"x\d+"}, {"ngram_range": (2, 2)}, {"ngram_range": (3, 3)}]
    names = "abcd"[: len(weights)]
    vectorisers = [TfidfVectorizer(use_idf=False, **more) for more in options]
    return FeatureUnion(
        list(zip(names, vectorisers, strict=False)),
        transformer_weights=dict(zip(names, weights, strict=True)),
    )


def decided_behind(vectoriser, model, n_rows=3000):
    pipeline = make_pipeline(vectoriser, model).fit(*texts(n_rows, 0))
    new, y = texts(8000, 1)
    return demur.decide(pipeline, new), y


@pytest.mark.parametrize(
    "vectoriser",
    [TfidfVectorizer(), make_union(TfidfVectorizer(), TfidfVectorizer(ngram_range=(2, 2)))],
)
@pytest.mark.parametrize("confidence_level", [None, 0.9])
def test_out_of_scope_texts_are_missed_as_often_as_stated(vectoriser, confidence_level):
    rule = MaxMiss(0.1, confidence_level, labels=["oos"])
    model = ECOCClassifier(LinearSVC(), unknown="oos", reject=rule, random_state=0)
    decided, y = decided_behind(vectoriser, model)
    assert 0.05 < 1 - decided.rejected[y == "oos"].mean() < 0.13


@pytest.mark.parametrize(
    "model",
    [
        ECOCClassifier(SGDClassifier(), decoder="loss"),
        ECOCClassifier(SVC(), decoder="loss"),
        RejectClassifier(LogisticRegression()),
        RejectClassifier([ECOCClassifier(LinearSVC()), MultinomialNB()]),
    ],
)
def test_every_trainer_keeps_its_budget(model):
    model.set_params(reject=MaxReject(0.3), unknown="oos", random_state=0)
    decided, _ = decided_behind(TfidfVectorizer(), model, 2000)
    assert decided.rejected.mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    "vectoriser",
    [
        CountVectorizer(),
        TfidfVectorizer(use_idf=False),
        TfidfVectorizer(use_idf=False, min_df=2),
        TfidfVectorizer(use_idf=False, norm="l1"),
        TfidfVectorizer(use_idf=False, dtype=np.float32),
        make_union(
            TfidfVectorizer(use_idf=False),
            CountVectorizer(),
            TfidfVectorizer(use_idf=False, ngram_range=(2, 2)),
        ),
        weighted_union(0.7),
        weighted_union(0.6, 0.8),
        weighted_union(1, 0.3, 30),
        weighted_union(2, 0.5, 1, 0.1),
    ],
)
def test_a_row_becomes_what_a_vectoriser_fitted_without_it_gives(vectoriser):
    rows, _ = texts(600, 0)
    X = vectoriser.fit_transform(rows)
    found = without_own_words(X, None)
    assert (type(found), found.dtype) == (type(X), X.dtype)
    for row in range(8):
        expected = vectoriser.fit(rows[:row] + rows[row + 1 :]).transform([rows[row]])
        np.testing.assert_allclose(np.sort(found[row].data), np.sort(expected.data), rtol=1e-5)


@pytest.mark.parametrize("max_features", [250, 300, 350])
def test_a_row_loses_as_many_words_to_max_features_as_a_new_row(max_features):
    rng = np.random.default_rng(0)
    rows = [" ".join(f"x{word}" for word in row) for row in rng.zipf(1.5, (1500, 8))]
    vectoriser = CountVectorizer(binary=True, max_features=max_features)
    X = vectoriser.fit_transform(rows)
    kept = 0
    for start in range(0, 1500, 50):
        others = rows[:start] + rows[start + 50 :]
        kept += vectoriser.fit(others).transform(rows[start : start + 50]).nnz
    assert without_own_words(X, None).nnz == pytest.approx(kept, abs=60)


@pytest.mark.parametrize("vectoriser", [TfidfVectorizer(), weighted_union(2, 0.5, 3)])
def test_other_features_beside_the_words_stay_as_they_are(vectoriser):
    X = vectoriser.fit_transform(texts(600, 0)[0])
    numbers = np.random.default_rng(0).normal(size=(600, 2)) * [1, 1e6]
    expected = without_own_words(X, None)
    for step in (1, -1):
        found = without_own_words(sparse.hstack([numbers, X][::step], "csr"), None)
        assert abs(found - sparse.hstack([numbers, expected][::step])).max() < 1e-9


def test_dense_rows_and_copies_lose_the_same_words():
    X = TfidfVectorizer().fit_transform(texts(300, 0)[0])
    expected = without_own_words(X, None).toarray()
    np.testing.assert_allclose(without_own_words(X.toarray(), None), expected)
    twice = np.tile(np.arange(300), 2)
    np.testing.assert_allclose(without_own_words(X[twice], twice).toarray(), expected[twice])


def test_features_that_were_not_chosen_from_the_rows_stay():
    rows, _ = texts(600, 0)
    hashed = HashingVectorizer(n_features=2048).transform(rows)
    fitted_on_more = TfidfVectorizer().fit(rows).transform(rows[:500])
    balanced_categories = sparse.csr_matrix(np.eye(200)[np.arange(1000) % 200])
    for X in (hashed, fitted_on_more, balanced_categories):
        assert without_own_words(X, None) is None


SVD = TruncatedSVD(5, random_state=0)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([TfidfVectorizer(), SVD], "truncatedsvd"),
        ([TfidfVectorizer(), MaxAbsScaler(), SVD], "maxabsscaler"),
        ([CountVectorizer(), TfidfTransformer(), SVD], "truncatedsvd"),
        ([TfidfVectorizer(), SVD, StandardScaler(), Normalizer()], "truncatedsvd"),
        ([make_column_transformer((TfidfVectorizer(), "text")), SVD], "truncatedsvd"),
        ([make_union(make_pipeline(TfidfVectorizer(), SVD)), Normalizer()], "featureunion"),
        ([TfidfVectorizer(), SVD, Normalizer(), StandardScaler()], None),
        ([make_union(TfidfVectorizer(), make_pipeline(CountVectorizer(), SVD))], None),
        ([TfidfVectorizer(norm=None), SVD], None),
        ([TfidfVectorizer(vocabulary=["a"]), SVD], None),
        ([FrozenEstimator(TfidfVectorizer()), SVD], None),
        ([HashingVectorizer(), TfidfTransformer(), SVD], None),
    ],
)
def test_the_step_that_hides_the_words_is_named(steps, expected):
    assert step_that_hides_words(make_pipeline(*steps).steps) == expected


def test_hidden_words_refuse_a_guarantee_until_it_is_calibrated():
    model = ECOCClassifier(LinearSVC(), unknown="oos", reject=MaxReject(0.2), random_state=0)
    pipeline = make_pipeline(TfidfVectorizer(), SVD, model).fit(*texts(600, 0))
    new, y = texts(300, 1)
    with pytest.warns(UserWarning, match=r"vocabulary.*'truncatedsvd'"):
        demur.compile_model(pipeline, start="scores")
    model.set_params(reject=MaxReject(0.2, 0.9))
    with pytest.raises(ValueError, match=r"vocabulary.*'truncatedsvd'"):
        demur.decide(pipeline.fit(*texts(600, 0)), new)
    assert demur.decide(demur.calibrate(pipeline, new, y), new).rejected.mean() < 0.2
