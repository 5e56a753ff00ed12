import itertools

import numpy as np
import pytest
from demur import (
    ECOCClassifier,
    LossDecoder,
    ROECOCDecoder,
    TrimmedLossDecoder,
    class_losses,
    cost_bands,
    decode,
    make_code,
)
from support import assert_same, noisy_words

LOSSES = ["hinge", "hamming", "linear", "quadratic", "exponential", "logistic", "deviance"]


def precomputed(code, decoder, scores, y, **params):
    return ECOCClassifier("precomputed", code=code, decoder=decoder, **params).fit(scores, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_does_not_depend_on_its_batch_layout_or_threads(dtype):
    code = make_code("dense", 9, n_columns=17, random_state=0)
    scores = noisy_words(code, 1_000_000)[0].astype(dtype)
    whole = decode(scores, code, n_threads=2)
    assert_same(whole, decode(np.asfortranarray(scores), code, n_threads=1))
    for row in (0, 499_999, 999_999):
        alone = decode(scores[row : row + 1], code)
        assert (alone.label, alone.loss, alone.margin) == (
            whole.label[row],
            whole.loss[row],
            whole.margin[row],
        )


def test_tied_votes_go_to_the_lowest_class():
    code, tie = make_code("ovo", 3), [[1, -1, 1]]
    assert decode(tie, code, loss="hamming").label == 0
    model = precomputed(code, LossDecoder("hamming"), *noisy_words(code, 30))
    assert (
        model.predict(tie)
        == model.decision_function(tie).argmax()
        == model.predict_proba(tie).argmax()
        == 0
    )


def test_each_call_uses_its_own_code_and_settings():
    code = make_code("ovr", 3)
    scores, weights = np.array([[2.0, -1, -1]]), np.ones((3, 3))
    assert decode(scores, code, weights=weights).label == 0
    code[:] = code[::-1].copy()
    assert decode(scores, code, weights=weights).label == 2
    weights[0] = [0, 1, 0]
    assert decode(scores, code, weights=weights).label == 0


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("dtype", "size"), [("f4", 1e3), ("f4", 3e38), ("f8", 1e3), ("f8", 1.7e308)]
)
def test_huge_scores_give_the_right_label(loss, dtype, size):
    code = make_code("hadamard", 8)
    scores = (code * size).astype(dtype)
    scores[:, 0] *= -0.9
    decoded = decode(scores, code, loss=loss)
    assert decoded.label.tolist() == list(range(8))
    assert np.isfinite(
        [decoded.loss, decoded.margin, *class_losses(scores, code, loss=loss).T]
    ).all()
    if loss == "exponential":
        assert (decoded.loss == np.finfo(dtype).max).all()
    model = precomputed(code, LossDecoder(loss), scores, np.arange(8))
    assert model.decision_function(scores).argmax(axis=1).tolist() == list(range(8))
    assert model.predict_proba(scores).argmax(axis=1).tolist() == list(range(8))


def hamming(f, C, A):
    return ((1 - np.sign(f * C)) / 2).sum(axis=-1)


def loss_weighted(loss):
    return lambda f, C, A: (A * loss(f * C)).sum(axis=-1) / A.sum(axis=-1)


def hinge(z):
    return np.maximum(0, 1 - z)


# The table in docs/codes-and-decoders.md: settings, the published formula of scores f, code C and
# accuracies A, and how demur's loss D maps to it for L columns.
NAMED = {
    "Hamming": (
        {"loss": "hamming", "weights": "uniform", "normalize": False},
        hamming,
        lambda D, L: D / 2,
    ),
    "Euclidean": (
        {"loss": "quadratic", "weights": "uniform", "normalize": False, "scale": "sign"},
        lambda f, C, A: np.sqrt(((np.sign(f) - C) ** 2).sum(axis=-1)),
        lambda D, L: np.sqrt(D),
    ),
    "attenuated Euclidean": (
        {"loss": "quadratic", "normalize": False, "scale": "sign"},
        lambda f, C, A: np.sqrt((np.abs(C) * (np.sign(f) - C) ** 2).sum(axis=-1)),
        lambda D, L: np.sqrt(D),
    ),
    "linear loss-based": (
        {"loss": "linear", "weights": "uniform", "normalize": False},
        lambda f, C, A: (-f * C).sum(axis=-1),
        lambda D, L: D - L,
    ),
    "exponential loss-based": (
        {"loss": "exponential", "weights": "uniform", "normalize": False},
        lambda f, C, A: np.exp(-f * C).sum(axis=-1),
        lambda D, L: D,
    ),
    "linear loss-weighted": (
        {"loss": "linear", "weights": "accuracy"},
        loss_weighted(np.negative),
        lambda D, L: D - 1,
    ),
    "exponential loss-weighted": (
        {"loss": "exponential", "weights": "accuracy"},
        loss_weighted(lambda z: np.exp(-z)),
        lambda D, L: D,
    ),
    "MATLAB lossweighted": (
        {},
        lambda f, C, A: (np.abs(C) * hinge(f * C) / 2).sum(axis=-1) / np.abs(C).sum(axis=-1),
        lambda D, L: D / 2,
    ),
    "MATLAB lossbased": (
        {"weights": "uniform"},
        lambda f, C, A: (hinge(f * C) / 2).mean(axis=-1),
        lambda D, L: D / 2,
    ),
}


@pytest.mark.parametrize("name", NAMED)
def test_named_decodings_match_their_formulas(name):
    settings, formula, convert = NAMED[name]
    code = make_code("sparse", 5, random_state=0)
    scores, y = noisy_words(code, 200)
    accuracies = np.array([(scores[y == k] * code[k] > 0).mean(axis=0) for k in range(5)])
    losses = -precomputed(code, LossDecoder(**settings), scores, y).decision_function(scores)
    assert_same(convert(losses, code.shape[1]), formula(scores[:, None], code, accuracies), 1e-10)


def test_the_papers_scaling_is_fixed_at_fit_time():
    code = make_code("ovr", 4)
    scores, y = noisy_words(code, 200)
    model = precomputed(code, TrimmedLossDecoder(rho=0.2, scale="max"), scores, y)
    new, ((low, high),) = (
        3 * noisy_words(code, 50, seed=1)[0],
        model.decoder_.bands_.transpose(0, 2, 1),
    )
    scaled = np.clip(
        np.where((new >= low) & (new <= high), 0, new) / np.abs(scores).max(axis=0), -1, 1
    )
    assert_same(-model.decision_function(new), class_losses(scaled, code), 1e-12)


@pytest.mark.parametrize("measure", ["loss", "margin"])
def test_both_confidences(measure):
    code = make_code("ovr", 4)
    scores, y = noisy_words(code, 100)
    found = precomputed(code, LossDecoder(confidence=measure), scores, y).decide(scores)
    decoded = decode(scores, code)
    assert_same(found.confidence, -decoded.loss if measure == "loss" else decoded.margin)


@pytest.mark.parametrize("decoding", ["fill_twice", "erasure"])
def test_errors_and_erasures_within_the_distance_are_corrected(decoding):
    code = make_code("hadamard", 8)
    model = precomputed(
        code, ROECOCDecoder(None, recode=None, decoding=decoding), code, np.arange(8)
    )
    damage = np.array(
        [d for d in itertools.product([1, 0, -1], repeat=7) if 2 * d.count(-1) + d.count(0) < 4]
    )
    for label, word in enumerate(code):
        assert (model.predict(word * damage) == label).all()


def test_reencoding_follows_the_columns_answers():
    code = make_code("ovo", 3)
    # Column 0 never saw class 2, and calls 7 of its 10 rows positive.
    y = np.repeat(np.arange(3), 10)
    scores = code[y].astype(float)
    scores[20:, 0] = [1] * 7 + [-1] * 3
    for recode, entry in [(None, 0), ("plurality", 1), (0.7, 1), (0.8, 0)]:
        decoder = precomputed(code, ROECOCDecoder(None, recode=recode), scores, y).decoder_
        expected = code.copy()
        expected[2, 0] = entry
        assert_same(decoder.code_book_, expected)


def test_roecoc_rewrites_only_where_held_out_rows_gain():
    code, rng = make_code("ovo", 5), np.random.default_rng(0)
    scores, y = noisy_words(code, 1000)
    plain = precomputed(code, "roecoc", scores, y).decoder_
    assert plain.recode_ is None
    assert_same(plain.bands_, cost_bands(y, scores, code, (6, 3, 1, 1)))
    hidden = np.where(code == 0, 3 * rng.choice([-1, 1], code.shape), code)
    informed = precomputed(code, "roecoc", *noisy_words(hidden, 1000)).decoder_
    assert_same(informed.code_book_, np.sign(hidden))
