"""Stated rates behind a vectoriser that learns its vocabulary from the rows of the same `fit`."""

import demur
import numpy as np
import pytest
from demur import ECOCClassifier, MaxMiss, MaxReject, RejectClassifier
from demur._training.vocabulary import without_own_words
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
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


def test_other_features_beside_the_words_stay_as_they_are():
    X = TfidfVectorizer().fit_transform(texts(600, 0)[0])
    numbers = np.random.default_rng(0).normal(size=(600, 2))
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
