"""The trainer for any learner: one call of its `fit` for each column and split."""

import copy
from collections.abc import Iterator

import numpy as np
from joblib import effective_n_jobs
from sklearn import clone, config_context
from sklearn.base import BaseEstimator
from sklearn.utils import gen_even_slices
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from ..._decoding.held_out import HeldOut
from ..._validation.arrays import Array, Rows
from ..column_learners import ColumnLearners, ConstantScore, takes_numbers
from ..data import TrainingData
from ..splits import Blocks, Round, Split
from .base import Trainer


class GeneralTrainer(Trainer):
    def train(
        self, code: Array, data: TrainingData, splits: list[Split], final_rows: Array | None
    ) -> tuple[ColumnLearners, HeldOut]:
        rounds: list[Round] = [*splits] if final_rows is None else [*splits, (final_rows, None)]
        learners, blocks = train_rounds(self.learner, code, data, rounds, self.n_jobs, self.verbose)
        return learners, data.held_out(splits, blocks, code.shape[1])


def train_rounds(
    learner: BaseEstimator,
    code: Array,
    data: TrainingData,
    rounds: list[Round],
    n_jobs: int | None,
    verbose: int,
) -> tuple[ColumnLearners, Blocks]:
    """The last round's learners, and the scores of each round that holds rows out."""
    # Enough pieces to keep every worker busy, and a progress bar moving.
    n_pieces = min(code.shape[1], max(2 * effective_n_jobs(n_jobs) - 1, 8 * bool(verbose)))
    pieces = list(gen_even_slices(code.shape[1], n_pieces))

    def tasks(progress: tqdm) -> Iterator[object]:
        for number, (train, test) in enumerate(rounds, start=1):
            training = data[train]
            held = None if test is None else data.features(test, train)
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

    estimators = [estimator for kept, _ in results for estimator in kept]
    rows = rounds[-1][0]
    kernel_rows = [rows[signs[data.y[rows]] != 0] for signs in code.T] if data.pairwise else None
    return ColumnLearners(estimators, data.width, kernel_rows, takes_numbers(learner)), blocks()


def _train_piece(
    template: BaseEstimator, code: Array, data: TrainingData, held: Rows, keep: bool
) -> tuple[list[BaseEstimator], Array | None]:
    """The learners of some columns, if they are to be kept, and their scores on `held`."""
    estimators: list[BaseEstimator] = []
    kernel_rows = []
    validated = False
    known = takes_numbers(template)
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
    learners = ColumnLearners(estimators, data.width, kernel_rows if data.pairwise else None)
    scores = None if held is None else learners.engine.tabulate(held, n_threads=data.n_threads)
    return estimators if keep else [], scores
