"""Deciding and calibrating on the logits of any classifier."""

from collections.abc import Iterator

import baselines
import numpy as np
from demur import MaxRisk, RejectClassifier
from speed_calls import RULE, calling, deciding
from speed_floors import bare_loop
from speed_inputs import describe, draw_size, labelled_logits, row_counts
from speed_report import Report


def fitted_on_logits(rng: np.random.Generator, n_classes: int) -> RejectClassifier:
    y, scores = labelled_logits(rng, 4000, n_classes)
    model = RejectClassifier("precomputed", scores="logits", reject=RULE, classes=range(n_classes))
    return model.fit(scores, y)


def cases(
    rng: np.random.Generator, scale: float, class_counts: list[int], most_rows: float
) -> Iterator[tuple[RejectClassifier, np.ndarray, np.ndarray]]:
    """A model, labels and float32 logits: a small and a large input for each number of classes."""
    for n_classes in class_counts:
        model = fitted_on_logits(rng, n_classes)
        for n in row_counts(min(most_rows, 4e7 / n_classes), scale):
            yield model, *labelled_logits(rng, n, n_classes)


def time_against_numpy(report: Report, model: RejectClassifier, scores: np.ndarray) -> None:
    decided = model.decide(scores)
    rivals = baselines.decide_on_logits(scores, model.operating_point_.threshold)
    results = [decided.label, decided.runner_up, decided.confidence, decided.rejected]
    for rival in rivals.values():
        for theirs, ours in zip(rival(), results, strict=True):
            # Ties and rounding at the threshold may change a few rows.
            assert np.isclose(theirs, ours, rtol=1e-4).mean() > 0.99
    floor = bare_loop([scores], results)
    report.compare("decide on logits", describe(scores), deciding(model, scores), rivals, floor)


def logits(report: Report, rng: np.random.Generator, scale: float) -> None:
    drawn = [draw_size(rng, *bounds) for bounds in [(3, 8), (8, 32), (32, 128), (128, 1000)]]
    for model, _, scores in cases(rng, scale, [2, *drawn, 1000], 4e6):
        time_against_numpy(report, model, scores)
        time_against_numpy(report, model, scores.astype(np.float64))
        half = scores.astype(np.float16)
        report.against_own(
            "decide on logits, float16",
            describe(half),
            deciding(model, half),
            "float32",
            deciding(model, scores),
        )


def calibration(report: Report, rng: np.random.Generator, scale: float) -> None:
    rules = {
        "MaxReject": RULE,
        "MaxRisk": MaxRisk(0.05),
        "MaxRisk, guarantee": MaxRisk(0.05, confidence_level=0.95),
    }
    for model, y, scores in cases(rng, scale, [2, draw_size(rng, 3, 100), 1000], 1e6):
        for name, rule in rules.items():
            report.against_own(
                f"calibrate, {name}",
                describe(scores),
                calling(model, "calibrate", scores, y, reject=rule),
                "decide",
                deciding(model, scores),
            )
