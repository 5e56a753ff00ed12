"""The printed form of decisions: a summary, and the first rows."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from .._validation.arrays import Array

if TYPE_CHECKING:
    from .decisions import Decisions

_SHOWN_FIELDS = ("label", "rejected", "confidence", "runner_up", "unfamiliar")
_SHOWN_ANSWERS = 3
_SHOWN_ROWS = 5


def describe_decisions(decided: "Decisions") -> str:
    return "\n".join([*_summary_lines(decided), *_row_lines(decided)])


def _summary_lines(decided: "Decisions") -> list[str]:
    n_rows = len(decided)
    if not n_rows:
        return ["Decisions for no rows."]
    rejected = np.asarray(decided.rejected, bool)
    n_rejected = np.count_nonzero(rejected)
    counts = (
        f"Decisions for {n_rows:,} {'row' if n_rows == 1 else 'rows'}: {n_rows - n_rejected:,} "
        f"accepted, {n_rejected:,} rejected"
    )
    # A share that rounds to none or all would contradict the counts.
    if 0.001 <= n_rejected / n_rows <= 0.999:
        counts += f" ({n_rejected / n_rows:.1%})"
    if n_unfamiliar := np.count_nonzero(decided.unfamiliar):
        counts += f", {n_unfamiliar:,} of them as unfamiliar"
    if n_rows <= _SHOWN_ROWS or n_rejected == n_rows:
        return [f"{counts}."]
    answers = _commonest(np.asarray(decided.label)[~rejected])
    listed = ", ".join(f"{label!r} ({n:,})" for label, n in answers)
    return [f"{counts}.", f"Most common accepted predictions: {listed}."]


def _commonest(labels: Array) -> list[tuple[Any, int]]:
    # Python objects hash much faster than they sort, and need not be comparable.
    if labels.dtype == object:
        return Counter(labels).most_common(_SHOWN_ANSWERS)
    found, counts = np.unique(labels, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_SHOWN_ANSWERS]
    return list(zip(found[order].tolist(), counts[order].tolist(), strict=True))


def _row_lines(decided: "Decisions") -> list[str]:
    first = (np.asarray(getattr(decided, name)[:_SHOWN_ROWS]).tolist() for name in _SHOWN_FIELDS)
    lines = []
    for label, rejected, confidence, runner_up, unfamiliar in zip(*first, strict=True):
        outcome = "unfamiliar" if unfamiliar else "rejected" if rejected else "accepted"
        lines.append(f"  {outcome} {label!r}, confidence {confidence:.4g}, runner-up {runner_up!r}")
    if len(decided) > _SHOWN_ROWS:
        lines.append(f"  and {len(decided) - _SHOWN_ROWS:,} more")
    return lines
