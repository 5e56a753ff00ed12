"""What the learned decoder needs beyond held-out scores: features, and rows of no known class."""

from dataclasses import replace
from functools import reduce

import numpy as np

from .._decoding.base import Candidate
from .._decoding.familiarity.fitting import Folds, fit_familiarity
from .._decoding.familiarity.summaries import Sample
from .._decoding.held_out import CrossFit, HeldOut
from .._decoding.reranking import spare_work
from .._training.parts import may_ignore_features
from .._training.problem import Problem
from .._training.scorer import Scorer
from .._training.sources import ScoreSource
from .._validation.cells import holds_only_numbers


def with_features(held: HeldOut, scorer: Scorer, problem: Problem, source: ScoreSource) -> HeldOut:
    """Adds the features, unless X holds precomputed scores, a kernel matrix or texts.

    A feature that the learners never read, such as an id or a time, must not make a row unfamiliar.
    """
    data = problem.data
    has_features = not (source.is_precomputed or data.pairwise) and holds_only_numbers(data.X)
    if has_features and scorer.engine.score is not None:
        has_features = not may_ignore_features(scorer.learners)
    features = problem.cells_to_score if has_features else None
    work = spare_work(scorer.engine, len(problem.classes))
    return replace(held, features=features, spare_work=work)


def with_examples(cross_fit: CrossFit, scorer: Scorer, problem: Problem) -> Folds:
    """The folds, with the `unknown` rows spread over them. No learner has seen those rows."""
    folds = list(cross_fit)
    rows = problem.examples
    if not len(rows):
        return folds
    data = problem.data
    X = data.to_score(rows)
    scores = scorer.engine.tabulate(X, n_threads=data.n_threads).astype(folds[0][0].scores.dtype)
    examples = replace(data.scored(scores, rows, None), y=np.full(len(rows), len(problem.classes)))
    units = rows if data.units is None else data.units[rows]
    fold = np.unique(units, return_inverse=True)[1] % len(folds)
    return [
        (part.joined(examples[fold == number]), decodings)
        for number, (part, decodings) in enumerate(folds)
    ]


def with_familiarity(
    candidates: list[Candidate], folds: Folds, problem: Problem
) -> tuple[list[Candidate], Folds]:
    """Features that are not numbers, such as raw texts, are represented by their scores."""
    data = problem.data
    if data.pairwise:
        return candidates, folds
    n_classes = len(problem.classes)
    features = folds[0][0].features
    if features is not None:
        known = data.scored(np.empty((len(problem.rows), 0)), problem.rows, None)
        sample = Sample.of(problem.cells, known.rows, known.y, known.mass)
    else:
        known = reduce(HeldOut.joined, (part[part.y < n_classes] for part, _ in folds))
        sample = Sample.of(known.scores, np.arange(len(known)), known.y, known.mass)
    units = known.rows if known.units is None else known.units
    familiarity, folds = fit_familiarity(folds, sample, units[sample.taken], features, n_classes)
    return [replace(candidate, familiarity=familiarity) for candidate in candidates], folds
