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
_RETIRED = ("Operation",)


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
    rejector = {**document.pop("verdict"), "kind": "rejector"}
    return {**document, "decoding": decoding, "rejector": rejector}


def _learned_fields(old: State) -> State:
    """The three fixed terms as a list."""
    pairs = old.pop("pairs")
    coupling = {"kind": "coupling", "pairs": pairs, "slope": old.pop("slope")}
    others = np.setdiff1d(np.arange(np.shape(old["code"])[1]), pairs).astype(np.int32)
    prototypes = {name: old.pop(name) for name in ("projection", "offsets", "prototypes")}
    terms = [
        coupling if len(pairs) else {"kind": "hinge"},
        {"kind": "signed_sum", "columns": others},
        {"kind": "prototypes", "counts": old.pop("prototype_counts"), **prototypes},
    ]
    return {**old, "terms": terms}


def _learned_decoding(old: State) -> State:
    names = ("Coupling", "HingeLoss", "SignedSum", "Prototypes")
    classes = {_record(name).kind: _record(name) for name in names}
    state = _learned_fields(old)
    state["terms"] = tuple(classes[term.pop("kind")](**term) for term in state["terms"])
    return state


def _candidate(old: State) -> State:
    return {"decoding": old["head"], "rejector": old["verdict"], "settings": old["settings"]}


def _estimator(state: State) -> State:
    for name in ("_cache", "estimators_", "estimator_"):
        state.pop(name, None)
    if "_operation" not in state:
        return state
    old = state.pop("_operation")
    candidates = state.pop("_candidates")
    names = state.get("feature_names_in_")
    features = _record("Features")(
        state.get("n_features_in_"), None if names is None else tuple(names)
    )
    scorer = state.pop("_learners", None) or state.pop("_scores", None)
    state.pop("_scores", None)
    state["_fitted"] = _record("FittedModel")(
        features,
        state["classes_"],
        scorer or _record("PrecomputedScorer")(features.count),
        candidates,
        _record("Operation")(old.rule, old.chosen, old.point, old.frontier),
        state.pop("_plan"),
        state.pop("_decoder_rows", None),
    )
    return state


_UPGRADES: dict[str, Callable[[State], State]] = {
    "Candidate": _candidate,
    "LearnedDecoding": _learned_decoding,
    "SelectiveClassifier": _estimator,
}
