"""What a stored object answers, as plain values. Later versions may add to it, never change it."""

import dataclasses

import demur
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import softmax


def answers(name, stored, rows):
    if name == "records":
        return plain(stored)
    if name == "names":
        return [value.__name__ for value in stored]
    if name == "unfitted":
        return plain([stored.reject, stored.decoder.get_params()])
    X = np.array(rows["kernel"]) if "kernel" in name else pd.DataFrame(rows["X"]).add_prefix("x")
    if name == "compiled_decision":
        X = softmax(X.to_numpy(), axis=1)
    if name == "compiled_pool":
        scores = softmax(X.to_numpy(), axis=1)
        X = np.column_stack([scores, scores, X])
    if "sparse" in name:
        X = csr_array(X.to_numpy())
    found = {"decisions": demur.decide(stored, X), "probabilities": stored.predict_proba(X)}
    found["predictions"] = stored.predict(X)
    if hasattr(stored, "operating_point_"):
        found["point"] = stored.operating_point_
        found["rule"] = stored.reject
    if getattr(stored, "operating_point", None) is not None:
        found["promise"] = [stored.operating_point, stored.rule]
        found["drifted"] = stored.audit(found["decisions"]).drifted
    if hasattr(stored, "scorer_"):
        found["scores"] = {
            key: scorer(stored, X, np.array(rows["y"])) for key, scorer in stored.scorer_.items()
        }
    return plain(found)


def plain(value):
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: plain(getattr(value, name)) for name in names if name[0] != "_"}
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
