"""Data as users hold it gives the result of clean data, and bad data a clear error."""

import warnings

import demur
import numpy as np
import pandas as pd
import polars as pl
import pytest
from demur import ECOCClassifier, MaxReject, RejectClassifier
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from support import assert_same, noisy_words

CODE = demur.make_code("ovo", 3)
BANDS = np.array([[-1.0, 1], [0, 0], [2, 1]])


def unaligned(values):
    raw = np.zeros(values.nbytes + 1, np.uint8)
    shifted = raw[1:].view(values.dtype).reshape(values.shape)
    shifted[...] = values
    return shifted


def read_only(values):
    return np.broadcast_to(values, values.shape)


def in_a_record(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


def pandas(values):
    return pd.Series(values) if values.ndim == 1 else pd.DataFrame(values)


FORMS = [
    lambda a: a.tolist() if a.size else a,
    lambda a: a.astype(np.int16),
    lambda a: a.astype(np.float16),
    lambda a: a.astype(np.longdouble),
    lambda a: a.astype(object),
    lambda a: a.astype(a.dtype.newbyteorder()),
    lambda a: np.repeat(a, 2, axis=0)[::2],
    lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    lambda a: np.asfortranarray(np.concatenate([a, a]))[: len(a)],
    lambda a: a[::-1].copy()[::-1],
    lambda a: pandas(a).astype("Int64"),
    lambda a: pl.Series(a) if a.ndim == 1 else pl.from_numpy(a, orient="row") if a.size else a,
    np.asfortranarray,
    np.ma.array,
    unaligned,
    read_only,
    in_a_record,
    pandas,
]
LABEL_FORMS = [
    lambda y: y.astype(np.uint8),
    lambda y: y.astype(float),
    lambda y: y.astype(object),
    lambda y: np.array(["a", "b$", "ж"])[y],
    lambda y: np.array([b"a", b"b", b"c"])[y],
    lambda y: y + 2**62,
    lambda y: y.astype("datetime64[D]"),
    lambda y: pd.Series(y, dtype="Int8", index=range(len(y), 0, -1)),
    lambda y: pd.Series(y.astype(str), dtype="string"),
    lambda y: pd.Series(pd.Categorical(y.astype(str), ["9", "2", "1", "0"])),
    lambda y: pl.Series(y.astype(str), dtype=pl.Categorical),
]

FITTED = ECOCClassifier(RidgeClassifier(), reject=MaxReject(0.2)).fit(*noisy_words(CODE, 90))
CALLS = {
    "decode": lambda S, y, C, w: demur.decode(S, C, bands=BANDS),
    "class_losses": lambda S, y, C, w: demur.class_losses(S, C, loss="logistic"),
    "cost_bands": lambda S, y, C, w: demur.cost_bands(y, S, C, (6, 3, 1, 1), sample_weight=w),
    "rate_bands": lambda S, y, C, w: demur.rate_bands(y, S, C, [0, 0.3], sample_weight=w),
    "trimmed_loss_hull": lambda S, y, C, w: demur.trimmed_loss_hull(
        y, S, C, BANDS[None], sample_weight=w
    ),
    "roc_hull": lambda S, y, C, w: demur.roc_hull(y, w, pos_label=1, sample_weight=w),
    "error_reject_curve": lambda S, y, C, w: demur.error_reject_curve(y, w, w, sample_weight=w),
    "discriminant_code": lambda S, y, C, w: demur.discriminant_code(S, y, sample_weight=w),
    "decide": lambda S, y, C, w: FITTED.decide(S),
    "predict_proba": lambda S, y, C, w: FITTED.predict_proba(S),
    "compiled": lambda S, y, C, w: demur.compile_model(FITTED).decide(S),
    "calibrate": lambda S, y, C, w: (
        FITTED.with_reject(None)
        .calibrate(S, y, reject=MaxReject(0.5), sample_weight=w)
        .operating_point_
    ),
    "fit": lambda S, y, C, w: (
        ECOCClassifier("precomputed", code=C, decoder="roecoc").fit(S, y, w).predict_proba(S)
    ),
    "logits": lambda S, y, C, w: (
        RejectClassifier("precomputed", scores="logits", classes=[0, 1, 2])
        .fit(S, y, w)
        .predict_proba(S)
    ),
}


def outcome(call, *arguments):
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X has feature names")
            return call(*arguments)
    except (ValueError, TypeError) as error:
        return f"refused: {error}"


def is_usable(y, weights):
    """Whether every call must accept these rows: each class has some weight."""
    return np.bincount(y, weights, 3).all()


@st.composite
def batches(draw, elements):
    n_rows = draw(st.integers(0, 20))
    scores = draw(arrays(float, (n_rows, 3), elements=elements))
    y = draw(arrays(np.int64, n_rows, elements=st.integers(0, 2)))
    weights = draw(arrays(float, n_rows, elements=st.integers(0, 3)))
    # Few random batches would be usable, so most get a row of each class.
    if n_rows >= 3 and draw(st.integers(0, 3)) < 3:
        y[:3] = range(3)
        weights[:3] = 1
    return scores, y, weights


@pytest.mark.parametrize("name", CALLS)
@given(batch=batches(st.integers(-4, 4)), forms=st.tuples(*[st.sampled_from(FORMS)] * 4))
def test_every_form_gives_the_clean_result(name, batch, forms):
    clean = (batch[0], batch[1], CODE, batch[2])
    dressed = [form(values) for form, values in zip(forms, clean, strict=True)]
    if np.asarray(dressed[0]).dtype == np.float16:
        clean = (batch[0].astype(np.float32), *clean[1:])
    expected = outcome(CALLS[name], *clean)
    assert not (isinstance(expected, str) and is_usable(*batch[1:])), expected
    assert_same(outcome(CALLS[name], *dressed), expected)


@pytest.mark.parametrize("name", CALLS)
@given(batch=batches(st.floats(allow_nan=False, allow_infinity=False)), single=st.booleans())
def test_extreme_magnitudes_never_give_nan(name, batch, single):
    scores, y, weights = batch
    scores = np.clip(scores, -3e38, 3e38).astype(np.float32) if single else scores
    result = outcome(CALLS[name], scores, y, CODE, weights)
    if isinstance(result, str):
        assert "overflow" in result or not is_usable(y, weights), result
        return
    fields = getattr(result, "__dataclass_fields__", None)
    if name == "calibrate" and result.reject == 1:
        fields = fields.keys() - {"risk"}  # There are no accepted rows to have one.
    for values in [getattr(result, field) for field in fields] if fields else [result]:
        assert not (np.asarray(values).dtype.kind == "f" and np.isnan(values).any())


@pytest.mark.parametrize(
    "decoder",
    ["learned", "loss", "trimmed", "roecoc", demur.LossDecoder("exponential", scale="max")],
)
@given(batch=batches(st.floats(allow_nan=False, allow_infinity=False)))
def test_any_finite_scores_can_be_fitted(decoder, batch):
    scores, y, weights = batch
    model = ECOCClassifier(
        "precomputed", code=CODE, decoder=decoder, classes=[0, 1, 2], reject=MaxReject(0.3)
    )
    if not weights.any():
        assert outcome(model.fit, scores, y, weights).startswith("refused")
        return
    proba = model.fit(scores, y, weights).predict_proba(scores)
    assert_same(proba.sum(axis=1), np.ones(len(y)), 1e-9)
    assert_same(proba.argmax(axis=1), model.decide(scores).label)


@pytest.mark.parametrize("form", LABEL_FORMS)
@pytest.mark.parametrize("wrapper", [ECOCClassifier, RejectClassifier])
def test_every_label_type_gives_the_clean_result(form, wrapper):
    X, y = noisy_words(CODE, 60)
    X[:, 2] = 7
    model = wrapper(GaussianNB(), reject=MaxReject(0.2))
    expected = model.fit(X, y).decide(X)
    found = model.fit(X, form(y)).decide(X)
    assert_same(found.label, np.asarray(form(expected.label)))
    assert_same(found.confidence, expected.confidence)
    assert_same(
        demur.reject_confusion_matrix(form(y), found), demur.reject_confusion_matrix(y, expected)
    )
    assert len(model.decide(X[:0])) == 0


@pytest.mark.parametrize(
    "name",
    [
        "decode",
        "class_losses",
        "cost_bands",
        "rate_bands",
        "trimmed_loss_hull",
        "decide",
        "compiled",
        "fit",
        "logits",
    ],
)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_bad_score_is_named_by_row_and_column(name, value, order):
    if name == "logits" and value == -np.inf:
        pytest.skip("that is a probability of 0")
    scores, y = noisy_words(CODE, 5000)
    # Column 2 never saw class 0, and still the value is refused.
    scores[4321, 2], y[4321] = value, 0
    with pytest.raises(ValueError, match="row 4321, column 2"):
        CALLS[name](np.asarray(scores, order=order), y, CODE, None)


S, Y = noisy_words(CODE, 6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: demur.decode(S[0], CODE), "scores must be 2-dimensional"),
        (lambda: demur.decode(S[:, :2], CODE), "scores has 2 columns, but the code has 3"),
        (lambda: demur.decode(S + 0j, CODE), "real numbers"),
        (lambda: demur.decode([["a"] * 3], CODE), "scores must hold numbers"),
        (lambda: demur.decode([[1, 2, 3], [1]], CODE), "scores is not a regular array"),
        (lambda: demur.decode(sparse.csr_array(S), CODE), "scores is sparse"),
        (lambda: demur.decode(np.ma.masked_less(S, 0), CODE), "masked"),
        (lambda: demur.decode(pd.DataFrame([[1, None, 3]], dtype="Int8"), CODE), "row 0, column 1"),
        (lambda: FITTED.decide({"a": [1]}), "not dict"),
        (lambda: FITTED.decide(pd.Series([1, 2, 3])), "2-dimensional"),
        (lambda: next(FITTED.decide_batches(S)), "single batch"),
        (lambda: demur.decode(S, "ovo"), "make_code"),
        (lambda: demur.decode(S, CODE * 257.0), "257 at row 0, column 0"),
        (lambda: demur.decode(S, CODE, loss="log"), "unknown loss"),
        (lambda: demur.decode(S, CODE, weights="accuracy"), "unknown weights"),
        (lambda: demur.decode(S, CODE, weights=CODE), "weights is -1 at row 1, column 0"),
        (lambda: demur.decode(S, CODE, weights=np.zeros((3, 3))), "row 0 of weights"),
        (lambda: demur.decode(S, CODE, bands=BANDS[:2]), "bands has 2 rows"),
        (lambda: demur.decode(S, CODE, bands=BANDS.T), "bands needs"),
        (lambda: demur.decode(S, CODE, bands=BANDS * np.nan), "bands is NaN"),
        (lambda: demur.decode(S, CODE, n_threads=-1), "n_threads"),
        (lambda: demur.rate_bands(Y + 1, S, CODE, 0.1), "y holds 3 at row"),
        (lambda: demur.rate_bands(Y + 0.5, S, CODE, 0.1), "row number"),
        (lambda: demur.rate_bands(Y[:5], S, CODE, 0.1), "scores has 6 rows, but 5"),
        (lambda: demur.rate_bands(Y, S, CODE, 10), "between 0 and 1"),
        (lambda: demur.cost_bands(Y, S, CODE, (0, 1, 1, 1)), "cost of an error"),
        (lambda: demur.cost_bands(Y, S, CODE, [(6, 3, 1, 1)] * 2), "costs has 2 rows"),
        (lambda: demur.roc_hull([1, 1], [1, 2]), "both a positive and a negative"),
        (lambda: demur.roc_hull([0, 1], [1, np.nan]), "y_score is NaN or infinite at row 1"),
        (
            lambda: demur.roc_hull([0, 1], [1, 2], sample_weight=[1, -1]),
            "sample_weight is -1 at row 1",
        ),
        (lambda: demur.error_reject_curve([0, 1], ["0", "1"], [1, 2]), "different types"),
        (lambda: demur.error_reject_curve([0, None], [0, 1], [1, 2]), "missing.* at row 1"),
        (lambda: demur.error_reject_hull([]), "curves is empty"),
        (
            lambda: FITTED.with_reject(None).fit(S, pd.array([0, 1, 2, 0, 1, None])),
            "missing.* at row 5",
        ),
        (lambda: FITTED.with_reject(None).fit(S, [0, 1, "1", 0, 1, "1"]), "different types"),
        (
            lambda: FITTED.with_reject(None).fit(S, Y, sample_weight=-np.ones(6)),
            "sample_weight is -1 at row 0",
        ),
        (lambda: FITTED.decide(sparse.csr_array([[0, 1, np.inf]])), "row 0, column 2"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
