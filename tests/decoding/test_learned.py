"""The learned decoder."""

import demur
import numpy as np
import pytest
from demur import ECOCClassifier, MaxReject
from demur._decoding.mixing import Evidence
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC
from support import assert_same, noisy_words


def test_the_default_beats_loss_decoding(digits):
    X, y, X_new, y_new = digits
    default, plain = (
        ECOCClassifier(LinearSVC(), decoder=name).fit(X, y) for name in ("auto", "loss")
    )
    area = demur.area_scorer(0.3)
    assert area(default, X_new, y_new) / area(plain, X_new, y_new) < 0.9
    assert log_loss(y_new, default.predict_proba(X_new)) < log_loss(
        y_new, plain.predict_proba(X_new)
    )


def test_the_operating_point_comes_from_rows_that_the_decoder_did_not_see():
    # There are more prototypes than rows, so on its own rows the decoder would never be wrong.
    rng = np.random.default_rng(0)
    model = ECOCClassifier("precomputed", code="ovo+ovr").fit(
        rng.normal(size=(400, 10)), np.arange(400) % 4
    )
    assert model.operating_point_.error > 0.68


def test_the_order_of_precomputed_rows_does_not_matter():
    code = demur.make_code("ovo+ovr", 4)
    scores, y = noisy_words(code, 300, noise=1.5)
    model = ECOCClassifier("precomputed", code=code, reject=MaxReject(0.2))
    assert_same(
        clone(model).fit(scores, y).decide(scores),
        model.fit(scores[::-1], y[::-1]).decide(scores),
        1e-6,
    )


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_learned_decoder_ignores_the_scores_unit(factor):
    code = demur.make_code("ovo", 3)
    scores, y = noisy_words(code, 200)
    plain, scaled = (
        ECOCClassifier("precomputed", code=code).fit(S, y).decide(S)
        for S in (scores, scores * factor)
    )
    assert_same(plain, scaled, 1e-6)


@pytest.mark.parametrize("scale", [1e-8, 1e-30, 1e-200, 1e30])
def test_the_mix_does_not_depend_on_the_scale_of_the_weights(scale):
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(3, 4, 200)) + np.array([-1, -0.5, 1])[:, None, None]
    terms[:, 0] = 0
    weights = rng.random(200)
    ridge = np.full(3, 0.1)
    expected = Evidence(terms, weights, ridge).fit(np.ones(3)).weights
    assert list(expected > 0) == [True, True, False]
    found = Evidence(terms, scale * weights, scale * ridge).fit(np.ones(3)).weights
    assert_allclose(found, expected, 1e-4)
