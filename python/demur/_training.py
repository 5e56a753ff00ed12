"""Training the learners of all columns, for each split and then for good."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import clone, config_context
from sklearn.utils import _safe_indexing, gen_even_slices, get_tags
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from ._held_out import HeldOut
from ._input import Array, count_rows
from ._learners import ConstantScore, Learners, takes_numbers
from ._shared_kernel import fold_bounds, fold_scores, with_one_gamma
from ._splits import Blocks, Split


@dataclass(frozen=True, eq=False)
class Training:
    """Features, class numbers, weights, and what else a learner's `fit` is given.

    With `pairwise`, X is a kernel matrix, and its columns are rows too.
    """

    X: Any
    y: Array
    weights: Array | None
    fit_params: dict[str, Any]
    pairwise: bool
    n_threads: int | None

    def features(self, rows: Array, trained_on: Array) -> Any:
        return self.X[np.ix_(rows, trained_on)] if self.pairwise else _take(self.X, rows)

    def __getitem__(self, rows: Array) -> "Training":
        if np.array_equal(rows, np.arange(len(self.y))):
            return self
        params = {
            name: _take(value, rows) if _is_per_row(value, len(self.y)) else value
            for name, value in self.fit_params.items()
        }
        return Training(
            self.features(rows, rows), self.y[rows], None, params, self.pairwise, self.n_threads
        )

    def held_out(self, splits: list[Split], blocks: Blocks, width: int) -> HeldOut:
        """Joins the scores that each split gave for some columns."""
        rows = np.concatenate([test for _, test in splits])
        sizes = [len(test) for _, test in splits]
        scores, starts = np.empty((len(rows), width)), np.cumsum([0, *sizes])
        for split, columns, block in blocks:
            scores[starts[split] : starts[split + 1], columns] = block
        weights = None if self.weights is None else self.weights[rows]
        return HeldOut(
            scores, self.y[rows], weights, np.repeat(np.arange(len(splits)), sizes), self.n_threads
        )

    def as_held_out(self, scores: Array, rows: Array) -> HeldOut:
        """`rows`, given scores for every row from learners that saw none."""
        held = HeldOut(scores, self.y, self.weights, None, self.n_threads)
        return held[np.bincount(rows, minlength=len(held)) > 0]


def _take(values: Any, rows: Array) -> Any:
    return values.take(rows, axis=0) if type(values) is np.ndarray else _safe_indexing(values, rows)


def _is_per_row(value: Any, n_rows: int) -> bool:
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return sized and count_rows(value) == n_rows


def seeded(estimator: Any, random_state: Any, generator: np.random.Generator) -> Any:
    """A clone. If the model has a `random_state`, it seeds the parts that have none."""
    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    if random_state is not None:
        estimator.set_params(**{name: int(generator.integers(2**31 - 1)) for name in unseeded})
    return estimator


def train_columns(
    learner: Any,
    code: Array,
    data: Training,
    splits: list[Split],
    final_rows: Array | None,
    n_jobs: int | None,
    verbose: int,
) -> tuple[Learners, HeldOut]:
    """The learners trained on `final_rows`, or else those of the one split, and held-out scores."""
    rows = splits[0][0] if final_rows is None else final_rows
    learner = with_one_gamma(learner, data.X, rows)
    refit = final_rows is not None
    bounds = fold_bounds(learner, splits, len(data.y), data.fit_params) if refit else None
    rounds: list[tuple[Array, Array | None]] = [*splits] if bounds is None else []
    rounds += [(rows, None)] if refit else []
    estimators, blocks = _train_rounds(learner, code, data, rounds, n_jobs, verbose)
    if bounds is not None:
        blocks = fold_scores(learner, code, data.X, data.y, splits, bounds, data.n_threads)
    kernel_rows = [rows[signs[data.y[rows]] != 0] for signs in code.T] if data.pairwise else None
    learners = Learners(estimators, _width(data.X), kernel_rows, takes_numbers(learner))
    return learners, data.held_out(splits, blocks, code.shape[1])


def _train_rounds(
    learner: Any,
    code: Array,
    data: Training,
    rounds: list[tuple[Array, Array | None]],
    n_jobs: int | None,
    verbose: int,
) -> tuple[list[Any], Blocks]:
    """The last round's learners, and the scores of each round that holds rows out."""
    # Enough pieces to keep every worker busy, and a progress bar moving.
    n_pieces = min(code.shape[1], max(2 * effective_n_jobs(n_jobs) - 1, 8 * bool(verbose)))
    pieces = list(gen_even_slices(code.shape[1], n_pieces))

    def tasks(progress: Any) -> Iterator[Any]:
        for number, (train, test) in enumerate(rounds, start=1):
            training, held = data[train], None if test is None else data.features(test, train)
            for piece in pieces:
                yield delayed(_train_piece)(
                    learner, code[:, piece], training, held, number == len(rounds)
                )
                progress.update(piece.stop - piece.start)

    n_fits = code.shape[1] * len(rounds)
    with tqdm(total=n_fits, desc="Training columns", unit="fit", disable=not verbose) as progress:
        results = Parallel(n_jobs=n_jobs)(tasks(progress))

    def blocks() -> Blocks:
        # Taking each result out frees it as soon as it is copied.
        while results:
            split, piece = divmod(len(results) - 1, n_pieces)
            if (scores := results.pop()[1]) is not None:
                yield split, pieces[piece], scores

    return [estimator for kept, _ in results for estimator in kept], blocks()


def _width(X: Any) -> int | None:
    return X.shape[1] if len(getattr(X, "shape", ())) == 2 else None


def _train_piece(
    template: Any, code: Array, data: Training, held: Any, keep: bool
) -> tuple[list[Any], Array | None]:
    """The learners of some columns, if they are to be kept, and their scores on `held`."""
    estimators: list[Any] = []
    kernel_rows, validated, known = [], False, takes_numbers(template)
    for signs in code.T:
        sides = signs[data.y]
        rows = np.flatnonzero(sides)
        positive = (sides[rows] > 0).astype(np.int64)
        kernel_rows += [rows] if data.pairwise else []
        if not len(rows) or positive.min() == positive.max():
            estimators.append(ConstantScore(float(sides[rows[0]]) if len(rows) else 0.0))
            continue
        part = data[rows]
        # The features of such learners were checked once for all columns, and so are parameters.
        with config_context(
            assume_finite=known or None,
            skip_parameter_validation=validated or None,
        ):
            # For those a copy is as good as a clone, and much quicker.
            estimators.append(copy.deepcopy(template) if known else clone(template))
            estimators[-1].fit(part.X, positive, **part.fit_params)
        validated = True
    learners = Learners(estimators, _width(data.X), kernel_rows if data.pairwise else None)
    scores = None if held is None else learners.engine().tabulate(held, n_threads=data.n_threads)
    return estimators if keep else [], scores


def is_pairwise(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise
