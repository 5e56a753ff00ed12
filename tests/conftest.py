import matplotlib
import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits, make_classification
from sklearn.preprocessing import StandardScaler

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def noisy():
    """Four overlapping classes: 600 rows to fit on and 2,400 to judge on."""
    X, y = make_classification(
        3000, 8, n_informative=5, n_classes=4, class_sep=1.3, flip_y=0.02, random_state=0
    )
    return X[:600], y[:600], X[600:], y[600:]


@pytest.fixture(scope="session")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = StandardScaler().fit_transform(X)[order], y[order]
    return X[:500], y[:500], X[500:], y[500:]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
