"""Why one row was decided as it was."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._engine import Engine
from ._input import Array
from ._operating import Operation
from ._rules import Rule
from ._state import GivenHead

_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Explanation:
    """One row's decision and its grounds.

    `probabilities` are those of the label and of the runner-up. `columns` are those that oppose the
    two classes, `scores` their scores, and `signs` the label's side in each. `abstained` lists all
    columns whose score fell in their band. Without a code, those four are empty.
    """

    rule: Rule
    threshold: float
    confidence: float
    rejected: bool
    label: Any
    runner_up: Any
    probabilities: tuple[float, float]
    columns: Array
    scores: Array
    signs: Array
    abstained: Array

    def __str__(self) -> str:
        verdict, relation = ("Rejected", "is below") if self.rejected else ("Accepted", "reaches")
        lines = [
            f"{verdict} under {self.rule or 'no rule'}: confidence {self.confidence:.4g} "
            f"{relation} the threshold {self.threshold:.4g}.",
            f"Winner {self.label!r} (p = {self.probabilities[0]:.3f}), runner-up "
            f"{self.runner_up!r} (p = {self.probabilities[1]:.3f}).",
        ]
        for place in np.argsort(-np.abs(self.scores), kind="stable")[:_SHOWN]:
            column, score = self.columns[place], self.scores[place]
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


def explain(scores: Array, operation: Operation, classes: Array) -> Explanation:
    head, verdict = operation.chosen.head, operation.chosen.verdict
    decided = Engine(None, head, verdict).decide(scores)
    pair = [decided.label[0], decided.runner_up[0]]
    first, second = (
        Engine(None, head, replace(verdict, costs=None))
        .tabulate(scores, probabilities=True)[0, pair]
        .tolist()
    )
    row, bands = scores[0].astype(float), getattr(head, "bands", None)
    words = np.zeros((2, len(row)), np.int8) if isinstance(head, GivenHead) else head.code[pair]
    columns = np.flatnonzero(words[0] * words[1] < 0)
    abstained = (
        columns[:0]
        if bands is None
        else np.flatnonzero((bands[:, 0] <= row) & (row <= bands[:, 1]))
    )
    label, runner_up = classes[pair].tolist()
    confidence, rejected = float(decided.confidence[0]), bool(decided.rejected[0])
    return Explanation(
        operation.rule,
        verdict.threshold,
        confidence,
        rejected,
        label,
        runner_up,
        (first, second),
        columns,
        row[columns],
        words[0, columns],
        abstained,
    )
