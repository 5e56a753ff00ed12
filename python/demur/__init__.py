"""Multiclass classifiers that know when to abstain."""

import importlib
from typing import TYPE_CHECKING, Any

from ._arrays.codes import make_code
from ._arrays.decisions import Decisions
from ._arrays.functions import (
    class_losses,
    cost_bands,
    decode,
    error_reject_curve,
    error_reject_hull,
    rate_bands,
    roc_hull,
    trimmed_loss_hull,
)
from ._arrays.records import Costs, Decoded, ErrorRejectCurve, ErrorRejectHull, RocHull
from ._core import VERSION
from ._migration import register_old_modules
from ._reject.any_confidence import choose_threshold
from ._reject.audit import Audit
from ._reject.cost_rule import MinCost
from ._reject.operating_point import OperatingPoint, UnattainableTargetWarning
from ._reject.rate_rules import MaxMiss, MaxReject, MaxRisk
from ._reject.rule import Threshold
from ._runtime.compiled_model import CompiledModel, load_model

if TYPE_CHECKING:
    from ._decoding.learned import LearnedDecoder
    from ._decoding.loss import LossDecoder, TrimmedLossDecoder
    from ._decoding.roecoc import ROECOCDecoder
    from ._estimators.ecoc import ECOCClassifier
    from ._estimators.explanation import Explanation
    from ._estimators.export import compile_model
    from ._estimators.pipelines import audit, calibrate, decide
    from ._estimators.reject_classifier import RejectClassifier
    from ._inspection.displays.code import CodeDisplay
    from ._inspection.displays.confusion import RejectConfusionDisplay
    from ._inspection.displays.error_reject import ErrorRejectDisplay
    from ._inspection.displays.roc_hull import RocHullDisplay
    from ._inspection.reports import RejectReport, reject_confusion_matrix, reject_report
    from ._inspection.scorers import area_scorer, cost_scorer, error_scorer
    from ._training.discriminant import discriminant_code

__version__ = VERSION

__all__ = [
    "Audit",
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
    "MaxMiss",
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
    "audit",
    "calibrate",
    "choose_threshold",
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
    "CodeDisplay": "_inspection.displays.code",
    "ECOCClassifier": "_estimators.ecoc",
    "ErrorRejectDisplay": "_inspection.displays.error_reject",
    "Explanation": "_estimators.explanation",
    "LearnedDecoder": "_decoding.learned",
    "LossDecoder": "_decoding.loss",
    "ROECOCDecoder": "_decoding.roecoc",
    "RejectClassifier": "_estimators.reject_classifier",
    "RejectConfusionDisplay": "_inspection.displays.confusion",
    "RejectReport": "_inspection.reports",
    "RocHullDisplay": "_inspection.displays.roc_hull",
    "TrimmedLossDecoder": "_decoding.loss",
    "area_scorer": "_inspection.scorers",
    "audit": "_estimators.pipelines",
    "calibrate": "_estimators.pipelines",
    "compile_model": "_estimators.export",
    "cost_scorer": "_inspection.scorers",
    "decide": "_estimators.pipelines",
    "discriminant_code": "_training.discriminant",
    "error_scorer": "_inspection.scorers",
    "reject_confusion_matrix": "_inspection.reports",
    "reject_report": "_inspection.reports",
}

register_old_modules()


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'demur' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
