"""Detecting steps of a Pipeline that keep a model from correcting for a vocabulary.

The correction in `_training/vocabulary.py` must see which words a text has, and that it was scaled
to a fixed length. Texts that were never scaled, or are scaled again at the end, lose no length to
the words that only they have.
"""

from collections.abc import Iterable
from enum import IntEnum

from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, Normalizer


class _Words(IntEnum):
    """What the steps so far have made of a learned vocabulary, from harmless to misleading."""

    ABSENT = 0
    COUNTED = 1
    SCALED = 2
    # After a linear map, scaling a row again undoes the first scaling.
    MAPPED = 3
    HIDDEN = 4


def step_that_hides_words(steps: Iterable[tuple[str, object]]) -> str | None:
    """The name of the step from which on the correction is impossible, if there is one."""
    words = _Words.ABSENT
    culprit = None
    for name, step in steps:
        words = _after(step, words)
        culprit = (culprit or name) if words >= _Words.MAPPED else None
    return culprit


def _after(step: object, words: _Words) -> _Words:
    if step is None or isinstance(step, str | FunctionTransformer):
        return words
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            words = _after(inner, words)
        return words
    if isinstance(step, FeatureUnion | ColumnTransformer):
        is_union = isinstance(step, FeatureUnion)
        branches = step.transformer_list if is_union else step.transformers
        worst = max((_after(branch[1], words) for branch in branches), default=words)
        # Scaling the joined row does not undo the scaling of one part.
        return _Words.HIDDEN if worst == _Words.MAPPED else worst
    if isinstance(step, CountVectorizer) and step.vocabulary is None:
        return _Words.SCALED if getattr(step, "norm", None) else _Words.COUNTED
    if words in (_Words.ABSENT, _Words.HIDDEN):
        return words
    if isinstance(step, TfidfTransformer | Normalizer) and step.norm:
        return _Words.ABSENT if words == _Words.MAPPED else _Words.SCALED
    if words == _Words.COUNTED:
        return _Words.ABSENT if isinstance(step, TruncatedSVD) else words
    return _Words.MAPPED if isinstance(step, TruncatedSVD | MaxAbsScaler) else _Words.HIDDEN
