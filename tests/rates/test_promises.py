"""A slice of the benchmark of promised against delivered rates."""

from itertools import combinations
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def promises():
    with pytest.MonkeyPatch.context() as patched:
        patched.syspath_prepend(Path(__file__).parents[2] / "benches")
        import promises

        yield promises


def test_the_cells_cover_every_pair(promises):
    factors = (promises.RULES, promises.ROUTES, promises.LEARNERS, promises.SIMULATED)
    cells = promises.covering_cells(promises.SIMULATED)
    for a, b in combinations(range(4), 2):
        assert len({(cell[a], cell[b]) for cell in cells}) == len(factors[a]) * len(factors[b])


@pytest.mark.parametrize(
    "cell",
    [
        ("MaxRisk", "fit", "nearest neighbour", "repeated"),
        ("MaxMiss, guaranteed", "frozen", "forest", "repeated"),
        ("MaxReject", "with_reject", "SGD", "sorted"),
        ("MaxReject, guaranteed", "calibrate", "naive Bayes", "few rows"),
        ("MaxRisk by class", "precomputed", "linear", "binary"),
        ("MaxMiss", "adopted", "linear", "grouped"),
        ("a list", "calibrate", "naive Bayes", "noisy labels"),
        ("MinCost by class", "frozen", "naive Bayes", "imbalanced"),
    ],
    ids=", ".join,
)
def test_a_cell_keeps_its_promise(promises, cell):
    result = promises.run(promises.Cell(*cell), range(8), n_rows=600, n_new=4000)
    assert result.refusal is None and result.passes
    assert result.column("rejected").mean() < 0.9
