"""Opens what version 1 stored: its module paths, its pickled state and its model files.

Classes are looked up by their stored names when they are needed, so opening a compiled model
imports no more than serving does.
"""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

State: TypeAlias = dict[str, Any]

_OLD_MODULES = (
    *("_codes", "_compile", "_compiled", "_decoders", "_discriminant", "_displays", "_ecoc"),
    *("_explanation", "_frontier", "_functions", "_learned", "_learners", "_operating"),
    *("_pipelines", "_reject_classifier", "_reports", "_results", "_roecoc", "_rules"),
    *("_scorers", "_state"),
)
_RENAMED = {
    "ClassScores": "ClassifierScorer",
    "GivenHead": "GivenScores",
    "LearnedHead": "LearnedDecoding",
    "Learners": "ColumnLearners",
    "LossHead": "LossDecoding",
    "Verdict": "Rejector",
    "_Scorer": "SearchScorer",
}
# Records with no successor. The estimator that holds them reads their fields.
_RETIRED = ("Frontier", "Operation")


def register_old_modules() -> None:
    """Lets `pickle` import the modules that version 1 named."""
    for name in _OLD_MODULES:
        module = ModuleType(f"demur.{name}")
        vars(module)["__getattr__"] = _successor
        sys.modules[module.__name__] = module


def _successor(name: str) -> Any:
    if name in _RETIRED:
        return SimpleNamespace
    package = importlib.import_module("demur")
    return getattr(package, name) if name in package.__all__ else _record(_RENAMED.get(name, name))


def _record(name: str) -> Any:
    return getattr(importlib.import_module("demur._stored"), name)


def upgrade_state(cls: type, state: Any) -> State:
    """An object's pickled state of version 1 as that of the current version."""
    if isinstance(state, tuple):
        _, state = state  # Slots are pickled as the second of a pair.
    for base in cls.__mro__:
        if base.__name__ in _UPGRADES:
            return _UPGRADES[base.__name__](dict(state))
    return state


def upgrade_file(document: State) -> State:
    """A model file's document of format 1, with its arrays in place, as the current format's."""
    decoding = document.pop("head")
    if decoding["kind"] == "learned":
        decoding = _learned_fields(decoding)
    if document["columns"] is not None and document["columns"]["kind"] == "linear":
        document["columns"] |= {"used": None, "n_features": None}
        document["columns"] |= dict.fromkeys(["log_sigmoid", "softmax", "reads_scores"], False)
    rejector = {**_rejector(document.pop("verdict")), "kind": "rejector"}
    added = {"decoding": decoding, "rejector": rejector, "familiarity": None, "promise": None}
    return document | added


def _learned_fields(old: State) -> State:
    """The three fixed terms as a list."""
    pairs = old.pop("pairs")
    coupling = {"kind": "coupling", "pairs": pairs, "slope": old.pop("slope")}
    others = np.setdiff1d(np.arange(np.shape(old["code"])[1]), pairs).astype(np.int32)
    prototypes = {name: old.pop(name) for name in ("projection", "offsets", "prototypes")}
    terms = [
        coupling if len(pairs) else {"kind": "hinge"},
        {"kind": "signed_sum", "columns": others, "ceiling": None},
        {"kind": "prototypes", "counts": old.pop("prototype_counts"), **prototypes},
    ]
    return {**old, "terms": terms, "reranking": None}


def _learned_decoding(old: State) -> State:
    names = ("Coupling", "HingeLoss", "SignedSum", "Prototypes")
    classes = {_record(name).kind: _record(name) for name in names}
    state = _learned_fields(old)
    state["terms"] = tuple(classes[term.pop("kind")](**term) for term in state["terms"])
    return state


def _candidate(old: State) -> State:
    return {"decoding": old["head"], "rejector": old["verdict"], "settings": old["settings"]}


def _rejector(old: State) -> State:
    threshold = old.pop("threshold")
    return {**old, "thresholds": np.array([threshold], float), "recalibration": None}


def _decisions(old: State) -> State:
    return {**old, "unfamiliar": np.zeros(len(old["label"]), bool), "top": None, "_index": None}


def _operating_point(old: State) -> State:
    n_accepted = (1 - old["reject"]) * old["n_rows"]
    return {
        **old,
        "reject_interval": _record("Share")(old["reject"], old["n_rows"]).interval(),
        "risk_interval": _record("Share")(old["risk"], n_accepted).interval(),
        "class_thresholds": {},
    }


def _outcomes(points: Any, n_rows: int) -> Any:
    """One decoder setting's curve, as a cell of right and one of wrong rows between its points."""
    points = np.sort(points, order="reject")
    # Only the best points of the later decoder settings were kept. The rest counts as wrong.
    reject = np.r_[0, points["reject"], 1]
    error = np.r_[points["error"][0] + reject[1], points["error"], 0]
    lowest = np.r_[-np.inf, points["lowest"]]
    thresholds = np.r_[-np.inf, points["threshold"]]
    kept = np.diff(reject) > 0
    rows = np.diff(reject)[kept] * n_rows
    wrong = np.clip(-np.diff(error)[kept] * n_rows, 0, rows)
    weight = np.r_[rows - wrong, wrong].round(6)
    level = np.tile(np.arange(len(rows)), 2)
    truth = np.repeat([0, 1], len(rows))
    thresholds = np.r_[thresholds[kept], np.inf]
    answer = np.zeros_like(truth)
    return _record("Outcomes")(
        lowest[kept], thresholds, level, answer, truth, weight, weight, n_rows, 1.0, "errors"
    )


def _operation(old: Any, candidates: list[Any]) -> Any:
    points = old.frontier.points
    options = {
        number: _record("Option")(
            number,
            candidates[number],
            _outcomes(points[points["candidate"] == number], old.frontier.n_rows),
        )
        for number in np.unique(points["candidate"]).tolist()
    }
    number = [candidate.settings for candidate in candidates].index(old.chosen.settings)
    outcomes = options.get(number, options[0]).outcomes
    if old.chosen.rejector.costs is not None or number not in options:
        # No curve was kept on this scale, so only the operating point itself is known.
        point = old.point
        only = [(point.reject, point.error, point.risk, point.threshold, point.threshold, number)]
        outcomes = _outcomes(np.array(only, points.dtype), old.frontier.n_rows)
    chosen = _record("Option")(number, old.chosen, outcomes)
    return _record("Operation")(old.rule, chosen, old.point, list(options.values()))


def _estimator(state: State) -> State:
    for name in ("_cache", "_decoder_rows", "estimators_", "estimator_"):
        state.pop(name, None)
    state["unknown"] = None
    state["class_weight" if "code" in state else "decoder"] = None
    if "_operation" not in state:
        return state
    state.setdefault("decoder_", None)
    old = state.pop("_operation")
    candidates = state.pop("_candidates")
    names = state.get("feature_names_in_")
    features = _record("Features")(
        state.get("n_features_in_"), None if names is None else tuple(names)
    )
    scorer = state.pop("_learners", None) or state.pop("_scores", None)
    state.pop("_scores", None)
    plan = state.pop("_plan")
    state["_fitted"] = _record("FittedModel")(
        features=features,
        classes=_record("Classes")(state["classes_"]),
        scorer=scorer or _record("PrecomputedScorer")(features.count),
        candidates=candidates,
        operation=_operation(old, candidates),
        plan=_outcomes(plan.points[plan.points["candidate"] == 0], plan.n_rows),
        seen=None,
        calibrated=plan is not old.frontier,
    )
    return state


_UPGRADES: dict[str, Callable[[State], State]] = {
    "Candidate": _candidate,
    "CompiledModel": lambda old: {**old, "_promise": None},
    "Decisions": _decisions,
    "LearnedDecoding": _learned_decoding,
    "OperatingPoint": _operating_point,
    "Rejector": _rejector,
    "SelectiveClassifier": _estimator,
}
