"""Writes a pickle of everything that users can store, and what each one answers.

    python tests/stored/write.py tests/stored/VERSION

Run it once for each released version. It never replaces a file.
"""

import json
import pickle
import sys
from functools import partial
from pathlib import Path

import demur
import numpy as np
import pandas as pd
import sklearn
from answers import answers
from demur import ECOCClassifier, MaxReject, MaxRisk, MinCost, RejectClassifier
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC

# Three features and three classes, so that the same rows also serve as scores.
CENTERS = 2 * np.eye(3) - 1
NAMES = np.array(["ant", "bee", "cat"], object)
COSTS = MinCost([[0, 2, 9], [3, 0, 2], [4, 4, 0]], [0.5, 0.6, 0.7])


def blobs(n_rows, seed):
    X, y = make_blobs(n_rows, centers=CENTERS, cluster_std=1.1, random_state=seed)
    return pd.DataFrame(X.round(3)).add_prefix("x"), NAMES[y]


def models(X, y):
    ecoc = partial(ECOCClassifier, reject=MaxReject(0.2), random_state=0)
    wrap = partial(RejectClassifier, reject=MaxReject(0.2), random_state=0)
    few_prototypes = demur.LearnedDecoder(n_prototypes=9)
    loss = demur.LossDecoder("logistic", weights="accuracy", scale="max")
    scalers = StandardScaler(), MinMaxScaler()
    scorers = {"area": demur.area_scorer(0.3), "error": demur.error_scorer(0.1)}
    scorers["cost"] = demur.cost_scorer(COSTS.error, 1)
    grid = {"estimator__C": [0.1, 1]}
    other_X, other_y = blobs(60, seed=2)
    unfitted = {
        "loss": ecoc(LinearSVC(), decoder=loss),
        "margin": ecoc(LinearSVC(), code="ovr", decoder="loss", reject=MaxRisk(0.1)),
        "trimmed": ecoc(LinearSVC(), decoder=demur.TrimmedLossDecoder(rho=[0, 0.3])),
        "constant": ecoc(LinearSVC(), classes=[*NAMES, "dog"], decoder=few_prototypes),
        "unsorted": ecoc(LinearSVC(), classes=NAMES[::-1], decoder=few_prototypes),
        "scalers": make_pipeline(*scalers, ecoc(LinearSVC(), decoder=few_prototypes)),
        "rbf": ecoc(SVC(), code="ovo", decoder=few_prototypes),
        "poly": ecoc(SVC(kernel="poly"), code="ordinal", decoder=few_prototypes),
        "called": ecoc(GaussianNB(), decoder="roecoc"),
        "costs": ecoc(LinearSVC(), decoder=few_prototypes, reject=COSTS),
        "guarantee": ecoc(LinearSVC(), decoder="loss", reject=MaxReject(0.4, 0.8)),
        "columns": ecoc("precomputed", code="ovr", decoder=few_prototypes),
        "search": GridSearchCV(ecoc(LinearSVC(), decoder="loss"), grid, scoring=scorers, cv=2),
        "wrapped": wrap(LogisticRegression(), reject=COSTS),
        "wrapped_margins": wrap(LinearSVC()),
        "frozen": wrap(FrozenEstimator(GaussianNB().fit(other_X, other_y))),
        "logits": wrap("precomputed", scores="logits", reject=demur.Threshold(0.7)),
    }
    by_class = [MaxRisk(0.3), MaxRisk(0.15, labels=["ant"]), demur.MaxMiss(0.2, labels=["bee"])]
    unfitted |= {
        "by_class": ecoc(LinearSVC(), code="confusion", reject=by_class),
        "wrapped_learned": wrap(LogisticRegression(), decoder="learned"),
        "pool": wrap([LogisticRegression(), GaussianNB()], decoder="learned"),
        "sparse": ecoc(LinearSVC(), decoder=few_prototypes),
    }
    unfitted["search"].set_params(refit="area")
    sparse = unfitted.pop("sparse").fit(csr_array(X.to_numpy()), y)
    fitted = {name: model.fit(X, y) for name, model in unfitted.items()}
    fitted["sparse"] = sparse
    with_far = pd.concat([X, other_X[:20] + 6]), np.r_[y, ["other"] * 20]
    fitted["unknown"] = ecoc(LinearSVC(), unknown="other").fit(*with_far)
    pairs = OneVsOneClassifier(LinearSVC()).fit(other_X, other_y)
    fitted["adopted"] = ECOCClassifier.from_sklearn(
        pairs, X, y, decoder=few_prototypes, reject=MaxReject(0.2)
    )
    return fitted


def records(model, X, y):
    decided = model.decide(X)
    curve = demur.error_reject_curve(y, decided.label, decided.confidence)
    return [
        decided,
        curve,
        demur.error_reject_hull([curve]),
        demur.roc_hull(y == "ant", X["x0"]),
        demur.decode(X, demur.make_code("ovr", 3)),
        demur.Costs(6, 3, 1, 1),
        demur.reject_report(y, decided),
        model.explain(X[:1]),
        model.operating_point_,
        model.audit(decided, y),
        model.audit(model.decide(100 * pd.concat([X] * 20))),
        demur.MaxMiss(0.1, labels=["ant"]),
        [MaxReject(0.1), MaxRisk(0.1, 0.9), COSTS, demur.Threshold(0.5)],
    ]


def main(folder):
    X, y = blobs(90, seed=0)
    X_new, y_new = blobs(12, seed=1)
    stored = models(X, y)
    for name in ("loss", "constant", "scalers", "rbf", "poly", "costs", "columns"):
        stored[f"compiled_{name}"] = demur.compile_model(stored[name])
    for name in ("by_class", "sparse", "unknown", "wrapped", "wrapped_learned", "logits"):
        stored[f"compiled_{name}"] = demur.compile_model(stored[name])
    stored["compiled_decision"] = demur.compile_model(stored["frozen"], start="scores")
    stored["compiled_pool"] = demur.compile_model(stored["pool"], start="scores")
    kernel = X.to_numpy() @ X.to_numpy().T
    svm = SVC(kernel="precomputed")
    stored["kernel_matrix"] = ECOCClassifier(svm, decoder="loss").fit(kernel, y)
    stored["wrapped_kernel_matrix"] = RejectClassifier(svm).fit(kernel, y)
    stored["records"] = records(stored["loss"], X_new, y_new)
    stored["unfitted"] = ECOCClassifier(LinearSVC(), decoder=demur.ROECOCDecoder(), reject=COSTS)
    stored["names"] = [getattr(demur, name) for name in demur.__all__]

    rows = {"X": X_new.to_numpy(), "kernel": X_new.to_numpy() @ X.to_numpy().T, "y": y_new}
    rows = {name: values.tolist() for name, values in rows.items()}
    expected = {name: answers(name, value, rows) for name, value in stored.items()}
    folder.mkdir(parents=True)
    for name, value in stored.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))
        if isinstance(value, demur.CompiledModel):
            value.save(folder / f"{name}.npz")
    record = {"scikit-learn": sklearn.__version__, "rows": rows, "answers": expected}
    (folder / "expected.json").write_text(json.dumps(record), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
