"""A model's rules and held-out rates as JSON, with labels stored as class numbers."""

import math
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from .._reject.audit import Promise
from .._reject.cost_rule import MinCost
from .._reject.drift import Reference
from .._reject.operating_point import OperatingPoint, Target
from .._reject.rate_rules import MaxMiss, MaxReject, MaxRisk
from .._reject.rule import Rule, Threshold
from .._reject.rule_list import RuleList
from .._reject.shares import Share
from .._validation.arrays import Array
from .._validation.classes import Classes

_RULES = {rule.__name__: rule for rule in (MaxMiss, MaxReject, MaxRisk, MinCost, Threshold)}
_RATES = ("threshold", "reject", "error", "risk")


def describe_promise(promise: Promise) -> dict[str, Any]:
    classes = promise.classes
    point = asdict(promise.point)
    thresholds = promise.point.class_thresholds
    numbers = classes.numbers(np.fromiter(thresholds, object)).tolist() if thresholds else []
    point["class_thresholds"] = list(zip(numbers, thresholds.values(), strict=True))
    if not isinstance(_plain(classes.unknown), str | int | float | None):
        raise TypeError("only an `unknown` label that is a string or a number can be saved")
    document = {
        "order": classes.order,
        "unknown": classes.unknown,
        "rules": [_describe_rule(rule, classes) for rule in RuleList(promise.reject).given],
        "is_list": isinstance(promise.reject, list | tuple),
        "operating_point": point,
        "reference": vars(promise.reference),
    }
    return {name: _plain(value) for name, value in document.items()}


def _describe_rule(rule: Rule, classes: Classes) -> dict[str, Any]:
    entry = {one.name: getattr(rule, one.name) for one in fields(rule) if one.init}  # type: ignore[arg-type]
    if rule.labels is not None:
        entry["labels"] = classes.numbers(np.fromiter(rule.labels, object))
    return {"kind": type(rule).__name__, **entry}


def _plain(value: Any) -> Any:
    """JSON has no infinity and no NaN, so those are written as the texts that `float` reads."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def read_promise(document: dict[str, Any], labels: Array) -> Promise:
    order = document["order"]
    if order is not None and sorted(order) != list(range(len(labels))):
        raise ValueError("the order of the classes does not name each once")
    if not isinstance(document["unknown"], str | int | float | None):
        raise ValueError("the unknown label is not a string or a number")
    classes = Classes(
        labels, None if order is None else np.array(order, np.int32), document["unknown"]
    )
    names = [*labels.tolist(), *([] if classes.unknown is None else [classes.unknown])]
    rules = [_read_rule(dict(entry), names) for entry in document["rules"]]
    RuleList(rules).check(classes)
    reject = rules if document["is_list"] or len(rules) > 1 else next(iter(rules), None)
    point = _read_point(document["operating_point"], names)
    return Promise(classes, reject, point, _read_reference(document["reference"], len(labels)))


def _read_rule(entry: dict[str, Any], names: list[Any]) -> Rule:
    if entry.get("labels") is not None:
        entry["labels"] = [names[number] for number in entry["labels"]]
    if "value" in entry:
        entry["value"] = float(entry["value"])
    rule: Rule = _RULES[entry.pop("kind")](**entry)
    return rule


def _read_point(entry: dict[str, Any], names: list[Any]) -> OperatingPoint:
    def optional(value: Any) -> float | None:
        return None if value is None else float(value)

    def interval(name: str) -> tuple[float, float]:
        low, high = map(float, entry[name])
        return low, high

    def target(own: dict[str, Any]) -> Target:
        measured = Share(float(own["measured"]["rate"]), float(own["measured"]["n_rows"]))
        return Target(
            str(own["what"]), float(own["limit"]), optional(own["confidence_level"]), measured
        )

    threshold, reject, error, risk = (float(entry[name]) for name in _RATES)
    return OperatingPoint(
        threshold,
        reject,
        error,
        risk,
        n_rows=int(entry["n_rows"]),
        settings=dict(entry["settings"]),
        cost=optional(entry["cost"]),
        confidence_level=optional(entry["confidence_level"]),
        reject_interval=interval("reject_interval"),
        risk_interval=interval("risk_interval"),
        class_thresholds={
            names[number]: float(value) for number, value in entry["class_thresholds"]
        },
        targets=tuple(map(target, entry["targets"])),
    )


def _read_reference(entry: dict[str, Any], n_classes: int) -> Reference:
    edges, shares = (np.fromiter(entry[name], float) for name in ("edges", "shares"))
    n_rows = float(entry["n_rows"])
    is_whole = len(shares) - len(edges) - 2 in (0, n_classes)
    if not (is_whole and ((shares >= 0) & (shares <= 1)).all() and 0 < n_rows < math.inf):
        raise ValueError("the stored reference for audits does not hold valid proportions")
    return Reference(edges, shares, n_rows)
