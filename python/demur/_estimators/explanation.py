"""Why one row was decided as it was."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._arrays.decisions import Decisions
from .._reject.rule_list import Reject
from .._runtime.engine import Engine, ScoredRows
from .._runtime.stages import GivenScores, LossDecoding
from .._stored import Versioned, public
from .._validation.arrays import Array
from .._validation.labels import class_numbers
from .operation import Operation

_SHOWN = 12


@public
@dataclass(frozen=True, eq=False)
class Explanation(Versioned):
    """One row's decision and its grounds.

    `probabilities` are those of the label and of the runner-up. `columns` are those that oppose the
    two classes, `scores` their scores, and `signs` the label's side in each. `abstained` lists all
    columns whose score fell in their band. Without a code, those four are empty.
    """

    rule: Reject
    threshold: float
    confidence: float
    rejected: bool
    label: Hashable
    runner_up: Hashable
    probabilities: tuple[float, float]
    columns: Array
    scores: Array
    signs: Array
    abstained: Array
    unfamiliar: bool = False

    def __str__(self) -> str:
        outcome, relation = ("Rejected", "is below") if self.rejected else ("Accepted", "reaches")
        lines = [
            f"{outcome} under {self.rule or 'no rule'}: confidence {self.confidence:.4g} "
            f"{relation} the threshold {self.threshold:.4g}.",
            f"Winner {self.label!r} (p = {self.probabilities[0]:.3f}), runner-up "
            f"{self.runner_up!r} (p = {self.probabilities[1]:.3f}).",
        ]
        if self.unfamiliar:
            lines.insert(1, "The row is unlike the training rows, which lowers its confidence.")
        for place in np.argsort(-np.abs(self.scores), kind="stable")[:_SHOWN]:
            column = self.columns[place]
            score = self.scores[place]
            favoured = self.label if score * self.signs[place] > 0 else self.runner_up
            leaning = (
                "abstained"
                if column in self.abstained
                else f"for {favoured!r}"
                if score
                else "undecided"
            )
            lines.append(f"  column {column}: {score:+.3f}, {leaning}")
        if len(self.columns) > _SHOWN:
            lines.append(f"  and {len(self.columns) - _SHOWN} more columns with smaller scores")
        if len(self.abstained):
            lines.append(
                "Columns that abstained: "
                f"{np.array2string(self.abstained, threshold=_SHOWN, separator=', ')}"
            )
        return "\n".join(lines)


def explain(
    scored: ScoredRows, decided: Decisions, operation: Operation, classes: Array
) -> Explanation:
    decoding = operation.chosen.candidate.decoding
    rejector = operation.chosen.candidate.rejector
    pair = class_numbers(np.r_[decided.label, decided.runner_up], classes)
    without_costs = Engine.for_decoding(decoding, replace(rejector, costs=None))
    first, second = without_costs.tabulate(scored, probabilities=True)[0, pair].tolist()
    row = scored.scores[0].astype(float)
    words = (
        np.zeros((2, len(row)), np.int8)
        if isinstance(decoding, GivenScores)
        else decoding.code[pair]
    )
    columns = np.flatnonzero(words[0] * words[1] < 0)
    abstained = columns[:0]
    if isinstance(decoding, LossDecoding) and decoding.bands is not None:
        abstained = np.flatnonzero(_core.band_sides(row[None], decoding.bands)[0] == 0)
    label, runner_up = classes[pair].tolist()
    confidence = float(decided.confidence[0])
    rejected = bool(decided.rejected[0])
    return Explanation(
        operation.reject,
        float(np.broadcast_to(rejector.thresholds, len(classes))[pair[0]]),
        confidence,
        rejected,
        label,
        runner_up,
        (first, second),
        columns,
        row[columns],
        words[0, columns],
        abstained,
        bool(decided.unfamiliar[0]),
    )
