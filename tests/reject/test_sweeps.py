"""The quick ways to sort, group and test held-out rows, each against the plain way."""

from collections import Counter

import numpy as np
import pytest
from demur._reject.outcomes import Outcomes, Truth
from demur._reject.shares import p_values, passes
from demur._reject.sorting import Groups, sort_with_order
from demur._training.repeats import find_repeats

N_ROWS = 3000
CONFIDENCES = {
    "spread": lambda rng: rng.normal(size=N_ROWS),
    "tied": lambda rng: rng.integers(-3, 4, N_ROWS) / 2,
    "neighbours": lambda rng: rng.choice([-1, 1], N_ROWS) + rng.integers(9000, size=N_ROWS) / 2**52,
    "extreme": lambda rng: rng.choice([-np.inf, -1e308, -0.0, 0.0, 5e-324, 1.7e308], N_ROWS),
    "strided": lambda rng: rng.random(2 * N_ROWS)[::2],
}


@pytest.mark.parametrize("kind", CONFIDENCES)
@pytest.mark.parametrize("n_rows", [1, 2, 1024, N_ROWS])
def test_sorting_gives_each_value_its_position(kind, n_rows):
    values = CONFIDENCES[kind](np.random.default_rng(0))[:n_rows]
    rising, order = sort_with_order(values)
    assert rising.tolist() == sorted(values) == values[order].tolist()
    assert sorted(order) == list(range(n_rows))


@pytest.mark.parametrize("kind", CONFIDENCES)
def test_each_threshold_parts_the_levels(kind):
    confidence = CONFIDENCES[kind](np.random.default_rng(1))
    outcomes = Outcomes.of(np.zeros(N_ROWS, int), confidence, Truth(None))
    lowest, level = np.unique(confidence, return_inverse=True)
    assert np.array_equal(outcomes.lowest, lowest)
    assert np.array_equal(outcomes.level, level)
    between = outcomes.thresholds[1:-1]
    assert ((lowest[:-1] < between) & (between <= lowest[1:])).all()


@pytest.mark.parametrize("spacing", [1, 10**9])
def test_groups(spacing):
    rng = np.random.default_rng(2)
    keys = rng.integers(3, 90, 200) * spacing
    values = rng.random(200)
    groups = Groups(keys)
    assert list(zip(groups.keys, groups.counts, strict=True)) == sorted(Counter(keys).items())
    assert groups.sum(values) == pytest.approx([values[keys == key].sum() for key in groups.keys])


@pytest.mark.parametrize("n_classes", [2, 12, 300])
@pytest.mark.parametrize("weighted", [False, True])
def test_sums_and_merged_cells(n_classes, weighted):
    rng = np.random.default_rng(3)
    answer, y = rng.integers(n_classes, size=(2, N_ROWS))
    weights = rng.integers(1, 4, N_ROWS) / 4 if weighted else np.ones(N_ROWS)
    confidence = rng.integers(400, size=N_ROWS)
    refused = rng.random(N_ROWS) < 0.02
    outcomes = Outcomes.of(answer, confidence, Truth(y, weights if weighted else None), refused)

    cells = outcomes.wrong & ~refused
    sums = [weights[cells & (confidence >= threshold)].sum() for threshold in outcomes.thresholds]
    assert outcomes.sum_accepted(outcomes.weight, cells).tolist() == sums
    assert outcomes.weight_of(cells) == sums[0]

    starts = np.arange(0, len(outcomes.lowest), 3)
    expected = Counter()
    for level, *pair, weight in zip(outcomes.level, answer, y, weights, strict=True):
        expected[level // 3, *pair] += weight
    merged = outcomes.merged(starts)
    found = zip(merged.level, merged.answer, merged.truth, strict=True)
    assert list(zip(found, merged.weight, strict=True)) == sorted(expected.items())


@pytest.mark.parametrize("rate", [0, 0.02, 0.1, 0.5, 1])
@pytest.mark.parametrize("level", [0, 1e-9, 0.05])
def test_tests_by_blocks(rate, level):
    rng = np.random.default_rng(4)
    n_rows = np.arange(20_000.0)[::-1]
    count = np.cumsum(rng.random(len(n_rows)) < np.linspace(0, 0.3, len(n_rows)))[::-1]
    for worth in (1, rng.uniform(0.9, 1, len(n_rows))):
        sweep = count * worth, n_rows * worth
        assert np.array_equal(passes(*sweep, rate, level), p_values(*sweep, rate) <= level)


@pytest.mark.parametrize("order", "CF")
def test_rows_repeat_only_if_all_columns_do(order):
    cells = np.random.default_rng(5).normal(size=(200, 40)).copy(order)
    assert find_repeats(cells, None, None, 1).units is None
    cells[1, :-1] = cells[0, :-1]
    assert find_repeats(cells, None, None, 1).units is None
    cells[1] = cells[0]
    assert len(set(find_repeats(cells, None, None, 1).units)) == 199
