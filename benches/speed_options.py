"""What rules, options and the learned decoder add to a plain call, and work on its decisions."""

from functools import partial

import demur
import numpy as np
from demur import ECOCClassifier, MaxMiss, MaxRisk, RejectClassifier, Threshold
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from speed_calls import RULE, Serial, Threaded, calling, deciding
from speed_inputs import blobs, describe, draw_size, labelled_logits, row_counts
from speed_report import Report
from speed_scores import cases

UNKNOWN = -1


def time_rules(report: Report, model: RejectClassifier, y: np.ndarray, scores: np.ndarray) -> None:
    held_y, held = labelled_logits(np.random.default_rng(0), 20_000, scores.shape[1])
    lists = {
        "a rule for each class": [MaxRisk(0.1, labels=[label]) for label in model.classes_],
        "a list of rules": [
            MaxRisk(0.1),
            MaxRisk(0.08, labels=[0]),
            MaxMiss(0.1, labels=[1]),
            Threshold(np.inf, labels=[2]),
        ],
    }
    shape = describe(scores)
    plain = deciding(model, scores)
    one_rule = calling(model, "calibrate", scores, y, reject=MaxRisk(0.1))
    for name, reject in lists.items():
        ruled = calling(model, "calibrate", held, held_y, reject=reject)(1)
        report.against_own(f"decide, {name}", shape, deciding(ruled, scores), "one rule", plain)
        ours = calling(model, "calibrate", scores, y, reject=reject)
        report.against_own(f"calibrate, {name}", shape, ours, "one rule", one_rule)


def rules(report: Report, rng: np.random.Generator, scale: float) -> None:
    for model, y, scores in cases(rng, scale, [draw_size(rng, 4, 10), draw_size(rng, 10, 40)], 5e5):
        time_rules(report, model, y, scores)
        spoiled = scores.copy()
        spoiled[::100, 0] = np.nan
        calls = {
            "top=3": deciding(model, scores, top=3),
            'invalid="reject", clean rows': deciding(model, scores, invalid="reject"),
            'invalid="reject", 1% NaN': deciding(model, spoiled, invalid="reject"),
        }
        for job, ours in calls.items():
            report.against_own(job, describe(scores), ours, "decide", deciding(model, scores))


def in_turn(models: list[RejectClassifier], X: np.ndarray) -> Threaded:
    return lambda n_threads: [model.decide(X, n_threads=n_threads) for model in models]


def learned(report: Report, rng: np.random.Generator, scale: float) -> None:
    n_classes = draw_size(rng, 4, 30)
    counts = row_counts(2e5, scale)
    X, y = blobs(rng, 4000 + max(counts), draw_size(rng, 10, 64), n_classes + 1)
    X = X.astype(np.float32)
    y -= 1  # The first blob becomes `UNKNOWN`.
    known = np.flatnonzero(y[:4000] != UNKNOWN)

    def wrap(estimator: object, decoder: str | None = None) -> RejectClassifier:
        return RejectClassifier(estimator, decoder=decoder, reject=RULE).fit(X[known], y[known])

    members = [LogisticRegression(), LinearSVC()]
    plain = wrap(members[0])
    singles = [wrap(member, "learned") for member in members]
    pool = wrap(members)
    closed = ECOCClassifier(LinearSVC(), reject=RULE).fit(X[known], y[known])
    aware = ECOCClassifier(LinearSVC(), reject=RULE, unknown=UNKNOWN).fit(X[:4000], y[:4000])
    for n in counts:
        rows = X[4000 : 4000 + n]
        far = rows.copy()
        far[::10] *= 100
        comparisons = {
            "wrapped, learned": (deciding(singles[0], rows), "no decoder", deciding(plain, rows)),
            "pool of two": (deciding(pool, rows), "each member, learned", in_turn(singles, rows)),
            "unknown=": (deciding(aware, rows), "without it", deciding(closed, rows)),
            "unknown=, 10% unfamiliar": (deciding(aware, far), "usual rows", deciding(aware, rows)),
        }
        for job, calls in comparisons.items():
            report.against_own(job, describe(rows, f"{n_classes} classes"), *calls)


def decisions(report: Report, rng: np.random.Generator, scale: float) -> None:
    for model, y, scores in cases(rng, scale, [draw_size(rng, 3, 40)], 1e6):
        decided = model.decide(scores)
        choose = partial(demur.choose_threshold, y, decided.label, decided.confidence)
        calls = {
            "review": partial(decided.review, len(y) // 4),
            "choose_threshold, MaxReject": partial(choose, RULE),
            "choose_threshold, MaxRisk": partial(choose, MaxRisk(0.05)),
            "audit": partial(model.audit, decided),
            "audit, labels": partial(model.audit, decided, y),
        }
        plain = deciding(model, scores)
        for job, call in calls.items():
            report.against_own(job, describe(scores), Serial(call), "decide", plain)
