"""A familiarity for the final model, and one for each fold that was fitted without it."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ... import _core
from ..._runtime.stages import Decoding, Familiarity, Rejector, Summary
from ..._validation.arrays import DOUBLE, Array, Rows
from ..._validation.core_rows import as_core_rows
from ..held_out import HeldOut
from .link import Measured, fit_link
from .summaries import Sample

# The link has five numbers, so this many rows of each fold are plenty.
_MOST_LINK_ROWS = 10_000

Folds: TypeAlias = list[tuple[HeldOut, list[Decoding]]]


def fit_familiarity(
    folds: Folds, sample: Sample, sample_units: Array, features: Rows | None, n_classes: int
) -> tuple[Familiarity, Folds]:
    """`sample` holds training rows, and `sample_units` their `HeldOut.units` or else their rows.

    It is taken from `features`, or without those from the scores.
    """
    reads_features = features is not None
    summaries = []
    measured = []
    for part, decodings in folds:
        held_units = part.rows if part.units is None else part.units
        summaries.append(sample.summarise(~np.isin(sample_units, held_units), n_classes))
        some = part[part.sample(_MOST_LINK_ROWS)]
        rows = some.scores if features is None else features[some.rows]
        measured.append(_measure(summaries[-1], some, rows, decodings[0], n_classes))

    fitted: Folds = []
    for number, (part, decodings) in enumerate(folds):
        others = measured[:number] + measured[number + 1 :] or measured
        familiarity = fit_link(summaries[number], reads_features, Measured.concatenate(others))
        fitted.append((replace(part, familiarity=familiarity), decodings))
    whole = sample.summarise(np.ones(len(sample_units), bool), n_classes)
    return fit_link(whole, reads_features, Measured.concatenate(measured)), fitted


def _measure(
    summary: Summary, held: HeldOut, rows: Rows, decoding: Decoding, n_classes: int
) -> Measured:
    decided = held.decide(decoding, Rejector("odds"))
    distance = _core.log_distances(summary, as_core_rows(rows, DOUBLE), False, decided.label)
    against = np.log(np.maximum(1 / decided.confidence - 1, np.finfo(float).eps))
    return Measured(distance, against, held.mass, held.y == n_classes)
