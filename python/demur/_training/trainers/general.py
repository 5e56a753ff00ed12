"""The trainer for any learner: one call of its `fit` for each code column and split."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import clone, config_context
from sklearn.base import BaseEstimator
from sklearn.utils import gen_even_slices
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from ..._decoding.held_out import HeldOut
from ..._validation.arrays import Array, Rows, is_sparse
from ..column_learners import (
    ColumnLearners,
    ConstantScore,
    can_skip_features,
    compact,
    takes_numbers,
)
from ..data import TrainingData
from ..inputs import copy_rows, may_overwrite_rows, with_sorted_indices
from ..routing import fit_learner
from ..splits import Blocks, Round, Split, as_rounds
from ..wide_rows import narrow
from .base import Trainer
from .rounds import training_progress


class GeneralTrainer(Trainer):
    def train(
        self, code: Array, data: TrainingData, splits: list[Split], final_rows: Array | None
    ) -> tuple[ColumnLearners, HeldOut]:
        rounds = as_rounds(splits, final_rows)
        learners, blocks = _train_rounds(
            self.learner, code, data, rounds, self.n_jobs, self.verbose
        )
        return learners, data.held_out(splits, blocks, code.shape[1])


def _train_rounds(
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
            training = replace(training, X=with_sorted_indices(training.X))
            held = None if test is None else with_sorted_indices(data.to_score(test, train))
            for piece in pieces:
                yield delayed(_train_piece)(
                    learner, code[:, piece], piece.start, training, held, number == len(rounds)
                )
                progress.update(piece.stop - piece.start)

    with training_progress(code.shape[1] * len(rounds), verbose) as progress:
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
    learners = ColumnLearners(
        estimators, data.width, kernel_rows, takes_numbers(learner), is_sparse(data.X)
    )
    return learners, blocks()


def _train_piece(
    template: BaseEstimator,
    code: Array,
    first_column: int,
    data: TrainingData,
    held: Rows,
    keep: bool,
) -> tuple[list[BaseEstimator], Array | None]:
    """The learners of some code columns, if they are to be kept, and their scores on `held`."""
    estimators: list[BaseEstimator] = []
    kernel_rows = []
    validated = False
    known = takes_numbers(template)
    # For those a copy is as good as a clone and much quicker, but a clone shares its callbacks.
    copies = known and not hasattr(template, "_skl_callbacks")
    overwrites = may_overwrite_rows(template)
    sparse_rows = is_sparse(data.X)
    narrowed = narrow(data.X) if can_skip_features(template) else None
    training = data if narrowed is None else replace(data, X=narrowed.X)
    for column, signs in enumerate(code.T, start=first_column):
        sides = signs[data.y]
        rows = np.flatnonzero(sides)
        positive = (sides[rows] > 0).astype(np.int64)
        kernel_rows += [rows] if data.pairwise else []
        if not len(rows) or positive.min() == positive.max():
            estimators.append(ConstantScore(float(sides[rows[0]]) if len(rows) else 0.0))
            continue
        part = training[rows]
        X = copy_rows(part.X) if overwrites else part.X
        learner = copy.deepcopy(template) if copies else clone(template)
        # For such learners, the features and the parameters are validated only once.
        with config_context(
            assume_finite=known or None,
            skip_parameter_validation=validated or None,
        ):
            _fit_column(learner, column, X, positive, part.fit_params)
        if narrowed is not None:
            narrowed.widen(learner)
        estimators.append(compact(learner) if sparse_rows else learner)
        validated = True
    learners = ColumnLearners(
        estimators, data.width, kernel_rows if data.pairwise else None, sparse_rows=sparse_rows
    )
    scores = None if held is None else learners.engine.tabulate(held, n_threads=data.n_threads)
    return estimators if keep else [], scores


def _fit_column(
    learner: BaseEstimator, column: int, X: Rows, positive: Array, params: dict[str, Any]
) -> None:
    try:
        fit_learner(learner, X, positive, params)
    except ValueError as error:
        n_positive = int(positive.sum())
        place = f"code column {column} ({n_positive} rows against {len(positive) - n_positive})"
        if "nu is infeasible" not in str(error):
            error.add_note(f"This happened while training the binary learner of {place}.")
            raise
        sides = np.bincount(positive, params.get("sample_weight"))
        raise ValueError(
            f"nu is infeasible for {place}: it must be below twice the minority class's fraction "
            f"of the rows, here {2 * sides.min() / sides.sum():.3g}; lower nu, use code='ovo', "
            "whose binary problems are more balanced, or use SVC"
        ) from error
