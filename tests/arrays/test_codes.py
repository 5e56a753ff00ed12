import itertools

import numpy as np
import pytest
from demur import ECOCClassifier, discriminant_code, make_code
from sklearn.datasets import make_blobs
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel

DESIGNS = [
    "ovr",
    "ovo",
    "exhaustive",
    "ternary_exhaustive",
    "ordinal",
    "dense",
    "sparse",
    "hadamard",
    "ovo+ovr",
    "ovr+dense",
]


def distances(code):
    plus, minus = (code > 0).astype(float), (code < 0).astype(float)
    return (plus @ minus.T + minus @ plus.T)[np.triu_indices(len(code), 1)]


def is_valid(code):
    columns = {
        tuple(column * column[np.flatnonzero(column)[0]]) for column in code.T if column.any()
    }
    return len(columns) == code.shape[1] and all(-1 in column for column in columns)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n_classes", [2, 3, 4, 5, 8, 9])
def test_made_codes_are_valid(design, n_classes):
    code = make_code(design, n_classes, random_state=0)
    assert code.dtype == np.int8 and len(code) == n_classes
    assert is_valid(code) and distances(code).min() > 0
    assert (code.shape[1] == 1) == (n_classes == 2)
    assert np.array_equal(code, make_code(design, n_classes, random_state=0))


def test_lengths_and_layouts():
    lengths = [make_code(design, 6).shape[1] for design in DESIGNS[:9]]
    assert lengths == [6, 15, 31, 301, 5, 26, 39, 7, 21]
    assert make_code("ordinal", 3).tolist() == [[-1, -1], [1, -1], [1, 1]]
    assert set(distances(make_code("hadamard", 11))) == {8}
    assert make_code("dense", 4).shape == (4, 7)


@pytest.mark.parametrize(("design", "zeros"), [("dense", 0), ("sparse", 0.5), ("sparse", 1 / 3)])
@pytest.mark.parametrize("n_classes", [6, 7, 10, 26])
def test_random_codes_match_the_best_of_2000_draws(design, zeros, n_classes):
    code, rng = (
        make_code(design, n_classes, zeros=zeros or 0.5, random_state=1),
        np.random.default_rng(0),
    )
    pool = rng.choice(np.int8([0, 1, -1]), (n_classes, 20000), p=[zeros, *[(1 - zeros) / 2] * 2])
    pool = pool[:, (pool.max(axis=0) == 1) & (pool.min(axis=0) == -1)]
    pool = pool * pool[(pool != 0).argmax(axis=0), np.arange(pool.shape[1])]
    pool, counts = np.unique(pool, axis=1, return_counts=True)
    draws = (
        rng.choice(len(counts), code.shape[1], False, counts / counts.sum()) for _ in range(2000)
    )
    assert distances(code).min() >= max(distances(pool[:, draw]).min() for draw in draws)
    assert n_classes < 10 or (code == 0).mean() == pytest.approx(zeros, abs=0.06)


def test_no_two_classes_share_a_word():
    X, y = make_blobs(30, centers=[[0, 9], [9, 0], [-9, -9]], random_state=0)
    for seed in range(200):
        model = ECOCClassifier(
            RidgeClassifier(), code="dense", decoder="loss", cv=0.3, random_state=seed
        )
        assert set(model.fit(X, y).predict(X)) == {0, 1, 2}


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("exhaustive", 40), {}, "549,755,813,887 columns"),
        (("ternary_exhaustive", 30000), {}, "too large"),
        (("ovr", 10**30), {}, "limit"),
        (("dense", 100), {"n_columns": 10**9}, "limit"),
        (("dense", 4), {"n_columns": 8}, "only 7"),
        (("dense", 9), {"n_columns": 3}, "raise n_columns"),
        (("ovr", 4), {"n_columns": 9}, "random design"),
        (("sa-ecoc", 4), {}, "unknown design"),
        (("discriminant", 4), {}, "discriminant_code"),
        (("ovr", 1), {}, "at least 2"),
    ],
)
def test_impossible_designs_are_refused(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        make_code(*arguments, **options)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ([[1, 1], [1, 0], [-1, -1]], "rows 0 and 1 .* 'a' and 'b'"),
        ([[1, 1, 1], [-1, 1, 1], [1, -1, 0]], "column 2 .* one-sided"),
        ([[1, 1], [0, 0], [-1, -1]], "row 1 .* all zero"),
        ([[1, 1], [1, -1], [-1, 0.5]], "0.5 at row 2, column 1"),
        (np.int8([[1, 1], [1, -1], [-1, 2]]), "2 at row 2, column 1"),
        ([[1], [-1]], "2 rows, but there are 3 classes"),
    ],
)
def test_a_users_matrix_is_checked(code, message):
    with pytest.raises(ValueError, match=message):
        ECOCClassifier(RidgeClassifier(), code=code).fit(np.eye(6), list("abcabc"))


@pytest.mark.parametrize("criterion", ["mutual_information", "fisher"])
def test_the_first_split_is_the_best_by_its_criterion(criterion):
    X, y = make_blobs([20, 30, 10, 25, 15], cluster_std=3, random_state=3)
    kernel = rbf_kernel(X, gamma=1 / X.var(axis=0).sum())

    def merit(left):
        side = np.isin(y, left)
        if criterion == "fisher":
            a, b = X[side], X[~side]
            return ((a.mean(0) - b.mean(0)) ** 2).sum() / (a.var(0) + b.var(0)).sum()
        signed = side / side.sum() - ~side / (~side).sum()
        return (side.mean() * (~side).mean()) ** 2 * signed @ kernel @ signed

    best = max(merit(left) for size in (1, 2) for left in itertools.combinations(range(5), size))
    code = discriminant_code(X, y, criterion=criterion)
    assert merit(np.flatnonzero(code[:, 0] > 0)) == pytest.approx(best)
    assert code.shape == (5, 4) and is_valid(code) and (distances(code) == 1).all()


@pytest.mark.parametrize("design", ["discriminant", "discriminant_fisher"])
def test_many_classes_split_into_their_two_clusters(design):
    centers = np.random.default_rng(0).normal(size=(30, 3)) + 20 * (np.arange(30) % 2)[:, None]
    X, y = make_blobs(4500, centers=centers, cluster_std=0.2, random_state=0)
    code = (
        ECOCClassifier(RidgeClassifier(), code=design, decoder="loss", cv=0.2).fit(X, y).code_book_
    )
    assert code[:, 0].tolist() == [1, -1] * 15
