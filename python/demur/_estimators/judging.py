"""Deciding held-out rows with each candidate, for the rules to choose among."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from .._arrays.decisions import Decisions
from .._decoding.base import Candidate
from .._decoding.held_out import CrossFit, HeldOut
from .._reject.outcomes import Outcomes, Truth
from .._runtime.engine import Engine
from .._runtime.stages import Decoding, LossDecoding, Rejector
from .._training.probes import Probes
from .._training.scorer import Scorer
from .._validation.arrays import Array, Rows, count_rows
from .final_scale import rescaled


@dataclass(frozen=True, eq=False)
class Judge:
    """Held-out rows. `truth` and `cells` are by the rows of X, which `HeldOut.rows` names.

    With `probes`, confidences are carried over to the scale of the final model.
    """

    cross_fit: CrossFit
    truth: Truth
    cells: Rows
    probes: Probes | None = None

    def outcomes(self, candidates: Mapping[int, Candidate]) -> Iterator[Outcomes]:
        """Those of each candidate, by its number in the cross-fit, from one pass over the rows."""
        rows = []
        decided: dict[int, list[tuple[Array, ...]]] = {number: [] for number in candidates}
        rounding = 0.0
        for part, decodings in self.cross_fit:
            rows.append(part.rows)
            rounding = max(rounding, 4 * float(np.finfo(part.scores.dtype).eps))
            for number, candidate in candidates.items():
                found = self._decide(part, decodings[number], candidate.rejector)
                decided[number].append(
                    (found.label.astype(np.int32), found.confidence, found.rejected)
                )
        truth = self.truth[np.concatenate(rows)]
        for number, candidate in candidates.items():
            answer, confidence, refused = map(
                np.concatenate, zip(*decided.pop(number), strict=True)
            )
            # Losses of few distinct values that are equal on paper can differ in their last bits.
            has_losses = isinstance(candidate.decoding, LossDecoding)
            outcomes = Outcomes.of(
                answer, confidence, truth, refused, rounding if has_losses else 0.0
            )
            yield self._on_the_final_scale(outcomes, number, candidate)

    def _on_the_final_scale(
        self, outcomes: Outcomes, number: int, candidate: Candidate
    ) -> Outcomes:
        if self.probes is None:
            return outcomes
        rejector = candidate.rejector
        probed = self.probes.by_folds
        by_folds = np.empty(len(probed))
        for part, decodings in self.cross_fit:
            assert probed.splits is not None and part.splits is not None
            own = np.isin(probed.splits, part.splits)
            by_folds[own] = self._decide(
                replace(probed[own], familiarity=part.familiarity), decodings[number], rejector
            ).confidence
        by_final = self._decide(
            replace(self.probes.by_final, familiarity=candidate.familiarity),
            candidate.decoding,
            rejector,
        ).confidence
        growth = self.probes.growth
        return rescaled(outcomes, by_folds, by_final, probed.mass, growth, rejector)

    def _decide(self, held: HeldOut, decoding: Decoding, rejector: Rejector) -> Decisions:
        """With no threshold, so that only rows with no answer are rejected."""
        unbounded = replace(rejector, thresholds=np.array([-np.inf]))
        reads_features = held.familiarity is not None and held.familiarity.reads_features
        features = self.cells[held.rows] if reads_features else None
        engine = Engine.for_decoding(decoding, unbounded, held.familiarity)
        return engine.decide_scores(held.scores, features, held.n_threads)


@dataclass(frozen=True, eq=False)
class NewRows:
    """A cross-fit of rows that no part of the model has seen, scored a block at a time."""

    scorer: Scorer
    candidates: list[Candidate]
    X: Rows
    truth: Truth
    n_threads: int | None

    def __iter__(self) -> Iterator[tuple[HeldOut, list[Decoding]]]:
        decodings = [candidate.decoding for candidate in self.candidates]
        everything = np.arange(count_rows(self.X))
        y = np.zeros(len(everything), np.int64) if self.truth.y is None else self.truth.y
        weights = self.truth.weights
        for rows, scores in self.scorer.engine.tabulate_in_blocks(self.X, self.n_threads):
            own_weights = None if weights is None else weights[rows]
            held = HeldOut(
                scores,
                y[rows],
                own_weights,
                everything[rows],
                n_threads=self.n_threads,
                familiarity=self.candidates[0].familiarity,
            )
            yield held if own_weights is None else held[own_weights > 0], decodings

    def judge(self, cells: Rows) -> Judge:
        return Judge(self, self.truth, cells)
