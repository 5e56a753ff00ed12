"""Deciding held-out rows with each decoder setting, so that the rules can choose among them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from .._arrays.decisions import Decisions
from .._decoding.base import Candidate
from .._decoding.held_out import CrossFit, HeldOut
from .._reject.outcomes import Outcomes, Truth
from .._runtime.stages import Decoding, LearnedDecoding, LossDecoding, Rejector
from .._training.probes import Probes
from .._training.scorer import Scorer
from .._validation.arrays import Array, Rows, count_rows
from .final_scale import rescaled

# Of each fold. More rows than this add only time.
_MOST_THINNED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Judge:
    """Held-out rows. `truth` is by the rows of X, which `HeldOut.rows` names.

    With `probes`, confidences are carried over to the scale of the final model.
    """

    cross_fit: CrossFit
    truth: Truth
    n_rows: int
    probes: Probes | None = None

    def outcomes(self, candidates: Mapping[int, Candidate]) -> Iterator[Outcomes]:
        """The outcomes of each decoder setting, by its index in the cross-fit, in one pass."""
        rows = []
        decided: dict[int, list[tuple[Array, ...]]] = {number: [] for number in candidates}
        rounding = 0.0
        for part, decodings in self.cross_fit:
            rows.append(part.rows)
            rounding = max(rounding, 4 * float(np.finfo(part.scores.dtype).eps))
            for number, candidate in candidates.items():
                found = self._decide(part, decodings[number], candidate.rejector)
                decided[number].append(
                    (found.label.astype(np.int32), found.confidence, found.unfamiliar)
                )
        truth = self.truth[np.concatenate(rows)]
        for number, candidate in candidates.items():
            answer, confidence, marked = map(np.concatenate, zip(*decided.pop(number), strict=True))
            # A model without a familiarity stage marks only rows that cannot be scored as
            # unfamiliar.
            refused, unusual = (None, marked) if candidate.familiarity else (marked, None)
            # Losses of few distinct values that are equal on paper can differ in their last bits.
            has_losses = isinstance(candidate.decoding, LossDecoding)
            outcomes = Outcomes.of(
                answer, confidence, truth, refused, rounding if has_losses else 0.0, unusual
            )
            outcomes = self._with_all_prototypes(outcomes, number, candidate.rejector)
            yield self._on_the_final_scale(outcomes, number, candidate)

    def _with_all_prototypes(self, outcomes: Outcomes, number: int, rejector: Rejector) -> Outcomes:
        """Corrects confidences for the final prototypes, which are fitted on all folds.

        They raise the confidence by about as much as prototypes from one fold fewer lower it.
        """
        if not isinstance(self.cross_fit, list) or self.cross_fit[0][0].thinner is None:
            return outcomes
        columns = []
        for part, decodings in self.cross_fit:
            some = part[part.sample(_MOST_THINNED_ROWS)]
            pair = some.thinner, decodings[number]
            confidences = [self._decide(some, decoding, rejector).confidence for decoding in pair]
            columns.append([*confidences, some.mass])
        by_thinner, by_folds, mass = np.hstack(columns)
        # The last fold adds a smaller share of rows than the one before it.
        n_folds = len(self.cross_fit)
        strength = np.log1p(1 / (n_folds - 1)) / np.log1p(1 / (n_folds - 2))
        return rescaled(outcomes, by_thinner, by_folds, mass, 0.0, rejector, strength)

    def _on_the_final_scale(
        self, outcomes: Outcomes, number: int, candidate: Candidate
    ) -> Outcomes:
        if self.probes is None:
            return outcomes
        rejector = candidate.rejector
        by_folds, by_final = self.probe(
            number,
            candidate,
            lambda held, decoding: self._decide(held, decoding, rejector).confidence,
        )
        mass = self.probes.by_folds.mass
        return rescaled(outcomes, by_folds, by_final, mass, self.probes.growth, rejector)

    def probe(
        self, number: int, candidate: Candidate, measure: Callable[[HeldOut, Decoding], Array]
    ) -> tuple[Array, Array]:
        """A `measure` of the probes, with the scores of the folds' learners and of the final ones.

        A row is nearest to itself, so in both it meets the prototypes that were fitted without it.
        """
        assert self.probes is not None
        probes = self.probes.by_folds, self.probes.by_final
        parts = list(self.cross_fit)
        owner = np.zeros(self.n_rows, int)
        for place, (part, _) in enumerate(parts):
            owner[part.rows] = place
        owner = owner[probes[0].rows]
        found: tuple[list[Array], list[Array]] = [], []
        for place, (part, decodings) in enumerate(parts):
            pair = decodings[number], _with_prototypes_of(decodings[number], candidate.decoding)
            for values, held, decoding in zip(found, probes, pair, strict=True):
                own = replace(
                    held[owner == place], familiarity=part.familiarity, features=part.features
                )
                values.append(measure(own, decoding))
        order = np.argsort(np.argsort(owner, kind="stable"))
        return np.concatenate(found[0])[order], np.concatenate(found[1])[order]

    def _decide(self, held: HeldOut, decoding: Decoding, rejector: Rejector) -> Decisions:
        """Rejects every row, so that each row that could be marked unfamiliar is marked."""
        return held.decide(decoding, replace(rejector, thresholds=np.array([np.inf])))


def _with_prototypes_of(fold: Decoding, final: Decoding) -> Decoding:
    if not (isinstance(final, LearnedDecoding) and isinstance(fold, LearnedDecoding)):
        return final
    if final.reranking is None or fold.reranking is None:
        return final
    return replace(final, reranking=replace(final.reranking, spaces=fold.reranking.spaces))


@dataclass(frozen=True, eq=False)
class NewRows:
    """A cross-fit of rows that no part of the model has seen, scored a block at a time."""

    scorer: Scorer
    candidates: list[Candidate]
    X: Rows
    cells: Rows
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
                features=self.cells,
            )
            if own_weights is None:
                yield held, decodings
            elif own_weights.any():
                yield held[own_weights > 0], decodings

    def judge(self) -> Judge:
        return Judge(self, self.truth, count_rows(self.X))
