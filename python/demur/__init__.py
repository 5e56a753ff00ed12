"""Multiclass classifiers that know when to abstain."""

import importlib
from typing import TYPE_CHECKING, Any

from ._codes import make_code
from ._compiled import CompiledModel, load_model
from ._core import VERSION
from ._functions import (
    class_losses,
    cost_bands,
    decode,
    error_reject_curve,
    error_reject_hull,
    rate_bands,
    roc_hull,
    trimmed_loss_hull,
)
from ._results import (
    Costs,
    Decisions,
    Decoded,
    ErrorRejectCurve,
    ErrorRejectHull,
    OperatingPoint,
    RocHull,
)
from ._rules import MaxReject, MaxRisk, MinCost, Threshold, UnattainableTargetWarning

if TYPE_CHECKING:
    from ._compile import compile_model
    from ._decoders import LossDecoder, TrimmedLossDecoder
    from ._discriminant import discriminant_code
    from ._displays import CodeDisplay, ErrorRejectDisplay, RejectConfusionDisplay, RocHullDisplay
    from ._ecoc import ECOCClassifier
    from ._explanation import Explanation
    from ._learned import LearnedDecoder
    from ._pipelines import decide
    from ._reject_classifier import RejectClassifier
    from ._reports import RejectReport, reject_confusion_matrix, reject_report
    from ._roecoc import ROECOCDecoder
    from ._scorers import area_scorer, cost_scorer, error_scorer

__version__ = VERSION

__all__ = [
    "CodeDisplay",
    "CompiledModel",
    "Costs",
    "Decisions",
    "Decoded",
    "ECOCClassifier",
    "ErrorRejectCurve",
    "ErrorRejectDisplay",
    "ErrorRejectHull",
    "Explanation",
    "LearnedDecoder",
    "LossDecoder",
    "MaxReject",
    "MaxRisk",
    "MinCost",
    "OperatingPoint",
    "ROECOCDecoder",
    "RejectClassifier",
    "RejectConfusionDisplay",
    "RejectReport",
    "RocHull",
    "RocHullDisplay",
    "Threshold",
    "TrimmedLossDecoder",
    "UnattainableTargetWarning",
    "area_scorer",
    "class_losses",
    "compile_model",
    "cost_bands",
    "cost_scorer",
    "decide",
    "decode",
    "discriminant_code",
    "error_reject_curve",
    "error_reject_hull",
    "error_scorer",
    "load_model",
    "make_code",
    "rate_bands",
    "reject_confusion_matrix",
    "reject_report",
    "roc_hull",
    "trimmed_loss_hull",
]

# These are imported on first use, so that serving a saved model never imports scikit-learn.
_MODULE_OF = {
    "CodeDisplay": "_displays",
    "ECOCClassifier": "_ecoc",
    "ErrorRejectDisplay": "_displays",
    "Explanation": "_explanation",
    "LearnedDecoder": "_learned",
    "LossDecoder": "_decoders",
    "ROECOCDecoder": "_roecoc",
    "RejectClassifier": "_reject_classifier",
    "RejectConfusionDisplay": "_displays",
    "RejectReport": "_reports",
    "RocHullDisplay": "_displays",
    "TrimmedLossDecoder": "_decoders",
    "area_scorer": "_scorers",
    "compile_model": "_compile",
    "cost_scorer": "_scorers",
    "decide": "_pipelines",
    "discriminant_code": "_discriminant",
    "error_scorer": "_scorers",
    "reject_confusion_matrix": "_reports",
    "reject_report": "_reports",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'demur' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
