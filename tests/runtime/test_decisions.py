"""Shortlists, review queues, frames, printing, and rows that cannot be scored."""

import demur
import numpy as np
import pandas as pd
import polars as pl
import pytest
from demur import Decisions, ECOCClassifier, MaxReject, MinCost, RejectClassifier
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import assert_same, blobs, calibrated_probabilities

X, Y = blobs(900, seed=0)
LABELS = np.array(list("abcde"))[Y]


@pytest.fixture(scope="module")
def model():
    return ECOCClassifier(RidgeClassifier(), reject=MaxReject(0.1)).fit(X[:600], LABELS[:600])


@pytest.mark.parametrize("decoder", ["learned", "loss", "roecoc"])
@pytest.mark.parametrize("top", [1, 3, 5])
def test_the_shortlist_follows_the_scores(decoder, top):
    model = ECOCClassifier(RidgeClassifier(), decoder=decoder, cv=2).fit(X, LABELS)
    decided = model.decide(X, top=top)
    ranked = np.argsort(-model.decision_function(X), axis=1, kind="stable")
    assert_same(decided.top, model.classes_[ranked[:, :top]])
    assert_same(decided.top[:, 0], decided.label)
    assert_same(model.decide(iter([X[:100], X[100:]]), top=top), decided)
    assert model.decide(X).top is None


def test_the_shortlist_under_costs_in_blocks_and_lazily():
    import dask.array as da

    model = ECOCClassifier(
        RidgeClassifier(), reject=MinCost((1 - np.eye(5)) * np.c_[[9, 1, 1, 1, 1]], 1)
    ).fit(X, Y)
    decided = model.decide(X, top=2)
    assert_same(decided.top, np.c_[decided.label, decided.runner_up])
    assert_same(model.decide(np.tile(X, (300, 1)), top=2)[-900:], decided)
    assert_same(
        model.decide(da.from_array(X, chunks=400), top=2).to_dict()["top_2"], decided.runner_up
    )
    with pytest.raises(ValueError, match="only 5 classes"):
        model.decide(X, top=6)


def test_review_fills_the_queue_with_the_least_confident():
    labels = np.zeros(6, int)
    decided = Decisions(
        labels, np.array([0, 0, 0, 0, 1, 0], bool), np.array([5.0, 2, 2, 1, 9, 2]), labels + 1
    )
    queues = [np.flatnonzero(decided.review(n).rejected).tolist() for n in (1, 2, 4, 9)]
    assert queues == [[4], [3, 4], [1, 2, 3, 4], [0, 1, 2, 3, 4, 5]]
    assert decided.rejected.sum() == 1
    with pytest.raises(ValueError, match=r"with_reject\(None\)"):
        decided.review(0)


def test_indexing_and_frames_keep_the_index(model):
    frame = pd.DataFrame(X, index=np.arange(900)[::-1] * 2)
    decided = model.decide(frame, top=3)
    table = decided.to_pandas()
    assert table.index.equals(frame.index) and table.columns[-1] == "top_3"
    for rows in (decided.rejected, slice(5, 9), [3, 1], []):
        pd.testing.assert_frame_equal(
            decided[rows].to_pandas(), table.iloc[rows], check_dtype=False
        )
    assert len(decided[4]) == 1 and decided.review(300).to_pandas().index.equals(frame.index)
    assert_same(Decisions.from_frame(table.assign(note="kept")), decided)
    assert_same(Decisions.from_frame(decided.to_polars()).top, decided.top)
    assert model.decide(iter([frame[:9], frame[9:]])).to_pandas().index.equals(frame.index)
    piped = make_pipeline(StandardScaler(), model.with_reject(None)).fit(frame, Y)
    assert demur.decide(piped, frame).to_pandas().index.equals(frame.index)
    with pytest.raises(ValueError, match="lacks the columns"):
        Decisions.from_frame(frame)


@pytest.mark.parametrize(
    "model",
    [
        ECOCClassifier(RidgeClassifier()),
        ECOCClassifier(SVC(), decoder="loss"),
        ECOCClassifier(GaussianNB(), code="ovr", decoder="learned"),
        RejectClassifier(LogisticRegression()),
        make_pipeline(StandardScaler(), ECOCClassifier(RidgeClassifier())),
    ],
    ids=repr,
)
def test_an_invalid_row_goes_to_review_and_stops_no_other(model):
    expected = demur.decide(model.fit(X, LABELS), X, top=3)
    spoilt, bad = X.copy(), np.isin(np.arange(900), [0, 17, 899])
    spoilt[[0, 17, 899], [3, 0, 9]] = np.nan, np.inf, np.nan
    with pytest.raises(ValueError, match=r"NaN|infin"):
        demur.decide(model, spoilt)
    decided = demur.decide(model, spoilt, top=3, invalid="reject")
    assert_same(decided[~bad], expected[~bad], 1e-9)
    assert decided.rejected[bad].all() and decided.unfamiliar[bad].all()
    assert decided.top[bad].tolist() == [list("abc")] * 3
    assert decided.confidence[bad].max() == decided.confidence.min() < expected.confidence.min()
    assert demur.decide(model, spoilt[:1], invalid="reject").unfamiliar.all()


def test_invalid_rows_in_other_containers(model):
    rows = X[:3].round()
    rows[1, 2] = np.nan
    for container in (
        sparse.csr_array,
        lambda a: pd.DataFrame(a).astype("Int64"),
        lambda a: pl.from_numpy(a).fill_nan(None),
    ):
        decided = demur.compile_model(model).decide(container(rows), invalid="reject")
        assert decided.confidence[1] == 0 < decided.confidence[[0, 2]].min()
    booster = RejectClassifier(HistGradientBoostingClassifier(max_iter=2), cv=2).fit(X, Y)
    assert not booster.decide(rows, invalid="reject").rejected.any()
    texts = RejectClassifier(make_pipeline(TfidfVectorizer(), LogisticRegression())).fit(
        ["red", "blue"] * 9, [0, 1] * 9
    )
    assert texts.decide(["red", None, "blue"], invalid="reject").rejected.tolist() == [
        False,
        True,
        False,
    ]


def test_frames():
    labels = np.array(list("aabbba"))
    rejected = np.array([0, 1, 0, 0, 1, 1], bool)
    decisions = Decisions(labels, rejected, np.arange(6.0), labels[::-1])
    assert decisions.to_pandas(index=range(5, 11)).loc[6].tolist() == ["a", True, 1.0, "b", False]
    decisions = Decisions(decisions.label.astype(object), *list(decisions.to_dict().values())[1:])
    assert decisions.to_polars().filter(label="b").height == 3


def test_decisions_print_as_a_summary():
    label = np.repeat(["a", "b", "c"], [500, 300, 1200])
    rows = np.arange(2000)
    for labels in (label, label.astype(object)):
        decisions = Decisions(labels, rows >= 1000, rows / 2000, labels[::-1], rows >= 1990)
        assert repr(decisions).splitlines()[:3] == [
            "Decisions for 2,000 rows: 1,000 accepted, 1,000 rejected (50.0%), 10 of them as "
            "unfamiliar.",
            "Most common accepted predictions: 'a' (500), 'b' (300), 'c' (200).",
            "  accepted 'a', confidence 0, runner-up 'c'",
        ]
    assert len(str(decisions).splitlines()) == 8
    assert str(decisions[[]]) == "Decisions for no rows."
    assert str(decisions[-1]).endswith("unfamiliar 'c', confidence 0.9995, runner-up 'a'")


def test_printing_computes_no_lazy_decisions():
    import dask
    import dask.array as da

    def refuse(*graph, **options):
        raise AssertionError("computed")

    proba, y = calibrated_probabilities(400, seed=0)
    lazy = RejectClassifier("precomputed").fit(proba, y).decide(da.from_array(proba, (100, 4)))
    with dask.config.set(scheduler=refuse):
        assert str(lazy).startswith("Lazy decisions")


def test_batches_that_cannot_be_joined(model):
    with pytest.raises(ValueError, match="at least one batch"):
        Decisions.concatenate([])
    with pytest.raises(ValueError, match="differ in `top`"):
        Decisions.concatenate([model.decide(X), model.decide(X, top=2)])


@pytest.mark.parametrize("export", [Decisions.to_pandas, Decisions.to_polars])
@pytest.mark.parametrize("labels", [Y, LABELS])
def test_an_exported_table_does_not_follow_later_edits(export, labels):
    decided = RejectClassifier(GaussianNB(), reject=MaxReject(0.5)).fit(X, labels).decide(X, top=1)
    table = export(decided)
    expected = {name: values.copy() for name, values in decided.to_dict().items()}
    for values in decided.to_dict().values():
        values[:] = values[0]
    for name, values in expected.items():
        assert_same(table[name].to_numpy(), values)
