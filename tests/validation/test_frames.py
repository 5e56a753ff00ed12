"""Frames are matched by their labels or refused, and what is no number is not taken for one."""

import pickle

import demur
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from demur import ECOCClassifier, MinCost, RejectClassifier
from demur._training.inputs import expect_plain_rows
from demur._validation.class_order import expect_class_order
from demur._validation.features import features_of
from demur._validation.frames import score_labels
from demur._validation.one_row import one_row
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import assert_same, noisy_words

X, Y = noisy_words(demur.make_code("ovr", 3), 90)
PETS = ["ant", "big cat", "dog"]


@pytest.mark.parametrize("learner", [RidgeClassifier(), KNeighborsClassifier()])
@pytest.mark.parametrize("labels", [[2, 0, 1], [0, 1, 2], [10, 20, 30], [0.5, 1.5, 2.5]])
def test_numbered_columns_are_matched_by_name(learner, labels):
    frame = pd.DataFrame(X, columns=labels)
    model = pickle.loads(pickle.dumps(ECOCClassifier(learner).fit(frame, Y)))
    assert not hasattr(model, "feature_names_in_")
    for other in (frame.iloc[:, ::-1], frame.sort_index(axis=1), frame):
        assert_same(model.decide(other), model.decide(X))
    with pytest.raises(ValueError, match="lacks"):
        model.decide(frame.set_axis([7, 8, 9], axis=1))


def test_numbers_with_nothing_to_match_must_ascend():
    model = ECOCClassifier(RidgeClassifier()).fit(X, Y)
    for served in (model, demur.compile_model(model)):
        assert_same(served.decide(pd.DataFrame(X, columns=[1, 2, 3])), model.decide(X))
        with pytest.raises(ValueError, match=r"numbered \[2, 0, 1\].*to_numpy"):
            served.decide(pd.DataFrame(X, columns=[2, 0, 1]))


def test_the_repeated_numbers_of_joined_frames():
    frame = pd.concat([pd.DataFrame(X[:, :2]), pd.DataFrame(X[:, 2:])], axis=1)
    model = ECOCClassifier("precomputed", code="ovr").fit(frame, Y)
    assert_same(model.decide(frame), model.decide(X))


@pytest.mark.parametrize("learner", [RidgeClassifier(), KNeighborsClassifier()])
def test_polars_names_that_look_like_patterns(learner):
    frame = pl.DataFrame(X, schema=["a", "*", "^a.*$"])
    model = ECOCClassifier(learner).fit(frame, Y)
    reordered = pl.DataFrame(frame.get_columns()[::-1])
    assert_same(model.decide(reordered), ECOCClassifier(learner).fit(X, Y).decide(X), 1e-9)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["p_dog", "p_ant", "p_big cat"], PETS),
        (["Dog (%)", "Ant (%)", "Big_Cat (%)"], PETS),
        (["p1_11", "p1_1", "p1_2"], [1, 2, 11]),
        (["p_2", "p_0", "p_1"], PETS),
        ([2, 0, 1], PETS),
        ([2, 0, 1], [0.0, 1.0, 2.0]),
        (pd.RangeIndex(2, -1, -1), [0, 1, 2]),
        (pd.RangeIndex(1, 4), [3, 1, 2]),
    ],
)
def test_scores_labelled_in_another_order_are_refused(labels, classes):
    with pytest.raises(ValueError, match="reorder it"):
        expect_class_order(score_labels(pd.DataFrame(X, columns=labels)), np.array(classes), "X")


@pytest.mark.parametrize(
    ("scores", "classes"),
    [
        (pd.DataFrame(X, columns=["p_ant", "p_big cat", "p_dog"], index=range(90, 0, -1)), PETS),
        (pd.DataFrame(X, columns=["z", "y", "x"]), PETS),
        (pd.DataFrame(X, columns=[2, 0, 1]), [2, 0, 1]),
        (pd.DataFrame(X, columns=[1, 2, 3]), [0, 1, 2]),
        (pd.DataFrame(X), [2, 0, 1]),
        (pl.DataFrame(X), [2, 0, 1]),
        (X, PETS),
    ],
)
def test_scores_in_order_or_with_no_order_pass(scores, classes):
    expect_class_order(score_labels(scores), np.array(classes), "X")


@pytest.mark.parametrize("labels", [[2, 1, 0], pd.RangeIndex(2, -1, -1)])
@pytest.mark.parametrize("classes", [[0, 1, 2], PETS])
@pytest.mark.parametrize("axis", ["index", "columns"])
def test_costs_labelled_in_another_order_are_refused(labels, classes, axis):
    rule = MinCost(pd.DataFrame(1 - np.eye(3), **{axis: labels}), 0.1)
    with pytest.raises(ValueError, match="reorder it"):
        ECOCClassifier(RidgeClassifier(), reject=rule).fit(X, np.array(classes)[Y])


DATED = pl.DataFrame({"amount": X[:, 0], "day": pl.Series(Y).cast(pl.Date)})


@pytest.mark.parametrize(
    "estimator",
    ["precomputed", RidgeClassifier(), make_pipeline(StandardScaler(), KNeighborsClassifier())],
)
def test_dates_and_masked_entries_are_no_numbers(estimator):
    for frame in (DATED, DATED.to_pandas(), DATED.to_arrow()):
        with pytest.raises(TypeError, match="column 'day' holds dates"):
            expect_plain_rows(frame, estimator)
    with pytest.raises(ValueError, match="masked"):
        expect_plain_rows(np.ma.masked_less(X, 0), estimator)
    expect_plain_rows(np.ma.array(X), estimator)


@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_neither_are_they_in_new_rows(wrapper):
    numbers = DATED.cast({"day": pl.Float64})
    with pytest.raises(TypeError, match="holds dates"):
        wrapper(RidgeClassifier()).fit(numbers, Y).decide(DATED)
    with pytest.raises(ValueError, match="masked"):
        wrapper(RidgeClassifier()).fit(X, Y).decide(np.ma.masked_less(X, 0))


def test_a_step_may_read_dates():
    columns = make_column_transformer((OneHotEncoder(), ["day"]))
    pipeline = make_pipeline(columns, RidgeClassifier())
    frame = DATED.to_pandas()[["day"]]
    expect_plain_rows(frame, pipeline)
    assert RejectClassifier(pipeline).fit(frame, Y).score(frame, Y) == 1


MIXED = pd.DataFrame(
    {
        "amount": X[:, 0],
        "count": pd.array([None, *Y[1:]], "Int64"),
        "pet": pd.Categorical.from_codes(Y, PETS[::-1]),
        "size": pd.Categorical(Y * 10),
    }
)


@pytest.mark.parametrize("columns", [list(MIXED), ["amount", "size"]])
@pytest.mark.parametrize(
    "take",
    [
        lambda frame, row: frame.iloc[row],
        lambda frame, row: frame.iloc[row].iloc[::-1],
        lambda frame, row: frame.iloc[[row]],
        lambda frame, row: frame.iloc[row].to_dict(),
        lambda frame, row: frame.iloc[row].tolist(),
        lambda frame, row: frame.iloc[row].to_numpy(),
    ],
)
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_one_row_keeps_its_categories(library, take, columns):
    boosters = pytest.importorskip(library)
    booster = (
        boosters.LGBMClassifier(n_estimators=3, min_child_samples=3, verbose=-1)
        if library == "lightgbm"
        else boosters.XGBClassifier(n_estimators=3, enable_categorical=True)
    )
    frame = MIXED[columns]
    expected = booster.fit(frame, Y).predict_proba(frame)
    for row in range(3):
        batch = one_row(take(frame, row), features_of(frame))
        assert_same(booster.predict_proba(batch), expected[[row]])


def test_one_row_of_other_data():
    assert one_row("a text", features_of(["some", "texts"])) == ["a text"]
    assert one_row({"a": 1}, features_of([{"a": 2}])) == [{"a": 1}]
    assert_same(one_row(X[0], features_of(X)), X[:1])
    assert_same(one_row(pd.Series(X[0]), features_of(X)), X[:1])
    assert_same(one_row(sparse.csr_matrix(X)[0], features_of(X)).toarray(), X[:1])
    assert one_row(["a", 1.5], features_of([["b", 2]])).tolist() == [["a", 1.5]]
    frame = pl.DataFrame({"pet": PETS, "*": [1.0, 2, 3]})
    for row in (frame.row(1), frame.row(1, named=True), frame[1]):
        assert one_row(row, features_of(frame)).rows(named=True) == [{"pet": "big cat", "*": 2}]
    texts = pd.DataFrame({"pet": ["ant", None], "amount": [1.0, 2]})
    assert one_row(texts.iloc[1], features_of(texts)).dtypes.tolist() == [object, float]


@pytest.mark.parametrize("learner", [RidgeClassifier(), KNeighborsClassifier()])
@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_an_error_about_nan_names_the_column_and_the_remedy(learner, steps):
    frame = pd.DataFrame(X, columns=PETS)
    model = make_pipeline(*steps, ECOCClassifier(learner, cv=2)).fit(frame, Y)
    frame.loc[7, "dog"] = np.nan
    for rows in (frame, iter([frame]), pl.from_pandas(frame), frame.astype("Float64")):
        with pytest.raises(ValueError, match=r"Row 7 .* in column 'dog'.*invalid=.reject"):
            demur.decide(model, rows)


def test_the_remedy_is_named_only_where_it_helps():
    model = ECOCClassifier(RidgeClassifier()).fit(X, Y)
    gap = [[0.0, np.nan, 1.0]]
    for rows in (gap, np.array(gap), sparse.coo_array(gap)):
        with pytest.raises(ValueError, match=r"row 0.*invalid=.reject"):
            model.decide(rows)
    with pytest.raises(ValueError, match=r"convert or fill that value$"):
        model.decide(np.array([[0.0, "cat", 1.0]], object))


@pytest.mark.parametrize("name", [None, "id"])
def test_an_index_that_arrow_stores_is_no_feature(name):
    frame = pd.DataFrame(X, columns=PETS, index=pd.Index(np.arange(90) ** 2, name=name))
    model = ECOCClassifier(RidgeClassifier()).fit(frame, Y)
    by_position = demur.compile_model(ECOCClassifier(RidgeClassifier()).fit(X, Y))
    for table in (pa.Table.from_pandas(frame), pa.RecordBatch.from_pandas(frame)):
        assert_same(model.decide(table), model.decide(frame))
        assert_same(by_position.decide(table), by_position.decide(X))
    with pytest.raises(ValueError, match=r"it has the extra columns \['eel'\];"):
        model.decide(pa.Table.from_pandas(frame.assign(eel=1.0)))
    with pytest.raises(ValueError, match=r"it lacks \['ant'\];"):
        model.decide(frame[PETS[1:]])
