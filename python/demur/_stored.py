"""How demur's objects are pickled, so that modules can move without breaking a pickle.

A pickle names a public class as `demur.X` and a private record as `demur._stored.X`. This module
must therefore keep its name, and every name in `_MODULE_OF`, for good.
"""

import dataclasses
import importlib
from typing import Any, TypeVar

from . import _migration

# Pickles without a version have version 1.
STATE_VERSION = 2

_MODULE_OF = {
    "Candidate": "_decoding.base",
    "Change": "_reject.drift",
    "ClassOffsets": "_runtime.stages",
    "Classes": "_validation.classes",
    "ClassifierScorer": "_training.classifier",
    "ColumnLearners": "_training.column_learners",
    "ConstantScore": "_training.column_learners",
    "Coupling": "_runtime.stages",
    "DenseSummary": "_runtime.stages",
    "Familiarity": "_runtime.stages",
    "Features": "_validation.features",
    "FittedModel": "_estimators.fitted",
    "GivenScores": "_runtime.stages",
    "HingeLoss": "_runtime.stages",
    "KernelColumns": "_runtime.stages",
    "LearnedDecoding": "_runtime.stages",
    "LinearColumns": "_runtime.stages",
    "LogProbability": "_runtime.stages",
    "LossDecoding": "_runtime.stages",
    "Neighbourhood": "_runtime.stages",
    "Operation": "_estimators.operation",
    "Option": "_estimators.operation",
    "Outcomes": "_reject.outcomes",
    "PooledScorer": "_training.scorer",
    "PrecomputedScorer": "_training.scorer",
    "Promise": "_reject.audit",
    "Prototypes": "_runtime.stages",
    "Recalibration": "_runtime.stages",
    "Reference": "_reject.drift",
    "Rejector": "_runtime.stages",
    "Reranking": "_runtime.stages",
    "Scaling": "_runtime.stages",
    "SearchScorer": "_inspection.scorers",
    "SeenRows": "_training.seen_rows",
    "Share": "_reject.shares",
    "SignedSum": "_runtime.stages",
    "SparseSummary": "_runtime.stages",
    "Stages": "_runtime.stages",
    "Target": "_reject.operating_point",
}

_Named = TypeVar("_Named")


def __getattr__(name: str) -> type:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"demur.{_MODULE_OF[name]}"), name)


def public(definition: _Named) -> _Named:
    """Marks a class or function that `demur` exports."""
    definition.__module__ = "demur"
    # From Python 3.13, `inspect` would look for the class at that line of `demur/__init__.py`.
    if "__firstlineno__" in vars(definition):
        delattr(definition, "__firstlineno__")
    return definition


def private_record(definition: _Named) -> _Named:
    """Marks a private class that pickles hold. List it in `_MODULE_OF`."""
    definition.__module__ = __name__
    return definition


class Versioned:
    """Stamps pickled state with its version, and migrates older state when it is read."""

    __slots__ = ()

    def __getstate__(self) -> dict[str, Any]:
        # Taking a record's fields leaves out what it has cached.
        if dataclasses.is_dataclass(self):
            state = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        else:
            state = dict(vars(self))
        return {**state, "_state_version": STATE_VERSION}

    def __setstate__(self, state: Any) -> None:
        if "_state_version" not in state:
            state = _migration.upgrade_state(type(self), state)
        elif (version := state.pop("_state_version")) > STATE_VERSION:
            raise ValueError(
                f"this {type(self).__name__} was pickled with state version {version}, and this "
                f"demur reads up to {STATE_VERSION}; upgrade demur"
            )
        for name, value in state.items():
            object.__setattr__(self, name, value)
