"""The array functions against their baselines, on shapes drawn from a seed."""

from functools import partial

import baselines
import demur
import numpy as np
import rapidstats
from speed_calls import Serial
from speed_floors import bare_loop
from speed_inputs import describe, draw_size, labelled
from speed_report import Report

LOSSES = ["hinge", "hamming", "linear", "quadratic", "exponential", "logistic", "deviance"]
SPREADS = ["normal", "heavy-tailed", "saturated", "tied", "sorted"]
RATES = np.arange(21) / 20
# With up to this many classes, memory limits `decode` more than arithmetic does.
FEW_CLASSES = 16


def time_decoding(
    report: Report,
    job: str,
    scores: np.ndarray,
    code: np.ndarray,
    about: str,
    loss: str = "hinge",
    weights: np.ndarray | None = None,
    trim: bool = True,
) -> None:
    bands = np.tile([-0.2, 0.3], (code.shape[1], 1)) if trim else None
    settings = (code, loss, weights, bands, scores.dtype)
    function = demur.class_losses if job == "class_losses" else demur.decode
    chosen = "nonzero" if weights is None else weights

    def ours(n_threads: int) -> object:
        return function(scores, code, loss=loss, weights=chosen, bands=bands, n_threads=n_threads)

    rivals = {
        "NumPy": partial(baselines.blocked_numpy(*settings, table=job == "class_losses"), scores)
    }
    floor = None
    if function is demur.decode:
        rivals["Numba"] = partial(baselines.fused_numba(*settings), scores)
        np.testing.assert_allclose(
            np.median(rivals["Numba"]()[1]), np.median(ours(1).loss), rtol=1e-2, atol=1e-5
        )
        if len(code) <= FEW_CLASSES:
            decoded = ours(1)
            results = [decoded.label, decoded.loss, decoded.runner_up, decoded.margin]
            floor = bare_loop([scores], results)
    report.compare(
        job,
        describe(scores, about, loss, "weights" * (weights is not None), "bands" * trim),
        ours,
        rivals,
        floor,
    )


def decoding(report: Report, rng: np.random.Generator, scale: float) -> None:
    code = demur.make_code("dense", 26, n_columns=64, random_state=rng)
    _, scores = labelled(rng, code, int(1e6 * scale), "normal", np.float32)
    time_decoding(report, "decode, headline", scores, code, "26 classes, dense")
    time_decoding(report, "class_losses", scores, code, "26 classes, dense")
    report.compare(
        "decode, against one read",
        describe(scores),
        lambda n: demur.decode(scores, code, n_threads=n),
        {"max": scores.max},
    )
    for case in range(28):
        design = ("dense", "sparse", "ovo", "ovr")[case % 4]
        n_classes = draw_size(rng, 3, 100 if design == "ovo" else 1000)
        n_classes = {0: 1000, 1: 3}.get(case, n_classes)
        code = demur.make_code(design, n_classes, random_state=rng)
        most = min(6e7 // code.shape[1], 2e10 // code.size)
        n = 1000 if case % 5 == 4 else int(min(1e7 if case == 1 else 1e6, most) * scale) + 1
        spread, dtype = rng.choice(SPREADS), (np.float32, np.float64)[rng.integers(2)]
        _, scores = labelled(rng, code, n, spread, dtype, rng.choice(["C", "F"]))
        weights = np.abs(code) * rng.uniform(0.5, 1, code.shape) if rng.random() < 0.25 else None
        time_decoding(
            report,
            "decode",
            scores,
            code,
            f"{n_classes} classes, {design}, {spread}",
            LOSSES[case % 7],
            weights,
            rng.random() < 0.5,
        )


def ranking(report: Report, rng: np.random.Generator, scale: float) -> None:
    sides = np.array([[-1], [1]], np.int8)
    cases = [(1e7, spread, np.float32, False) for spread in SPREADS]
    cases += [
        (1e7, rng.choice(SPREADS[:3]), np.float64, False),
        (1e6, "saturated", np.float64, False),
        (1e6, "normal", np.float32, True),
        (1e3, "normal", np.float64, False),
    ]
    for n, spread, dtype, weighted in cases:
        y, matrix = labelled(rng, sides, max(int(n * scale), 1000), spread, dtype)
        scores, positive, ones = matrix[:, 0], y == 1, np.ones(len(y), bool)
        weights = rng.uniform(0.1, 2, len(y)) if weighted else None
        shape = describe(scores, spread, "weights" * weighted)
        jobs = {
            "roc_hull": (
                partial(demur.roc_hull, positive, scores),
                "NumPy",
                partial(baselines.roc_hull, positive, scores, weights),
            ),
            "error_reject_curve": (
                partial(demur.error_reject_curve, positive, ones, scores),
                "NumPy",
                partial(baselines.error_reject_curve, positive, scores, weights),
            ),
            "cost_bands": (
                partial(demur.cost_bands, y, matrix, sides, (6, 3, 1, 1)),
                "np.sort",
                partial(np.sort, scores),
            ),
            "rate_bands": (
                partial(demur.rate_bands, y, matrix, sides, RATES),
                "NumPy",
                partial(baselines.rate_bands, y, matrix, sides, RATES, weights),
            ),
        }
        if (n, spread, dtype) == cases[0][:3]:
            jobs["roc_hull, against a package"] = (
                jobs["roc_hull"][0],
                "rapidstats",
                partial(rapidstats.metrics.roc_auc, positive, scores),
            )
        read = [scores, weights] if weighted else [scores]
        # Ties shorten the curve, so the floor writes as many points as the curve has.
        points = demur.error_reject_curve(positive, ones, scores).reject
        floors = {
            "roc_hull": bare_loop([positive, *read]),
            "error_reject_curve": bare_loop([positive, ones, *read], [points] * 4),
            "cost_bands": bare_loop([y, *read]),
        }
        for job, (call, name, rival) in jobs.items():
            report.compare(
                job,
                shape,
                lambda n, call=call, weights=weights: call(sample_weight=weights, n_threads=n),
                {name: rival},
                floors.get(job),
            )


def sweeps(report: Report, rng: np.random.Generator, scale: float) -> None:
    for design, n, dtype, order in [
        ("dense", 1e6, np.float32, "C"),
        ("sparse", 2e5, np.float64, "F"),
        ("ovo", 2e5, np.float32, "C"),
        ("dense", 1e3, np.float64, "C"),
    ]:
        code = demur.make_code(design, int(rng.integers(8, 27)), random_state=rng)
        y, scores = labelled(rng, code, max(int(n * scale), 1000), "normal", dtype, order)
        # Noise in the labels leaves errors for the curves to trade.
        y = np.where(rng.random(len(y)) < 0.1, rng.integers(len(code), size=len(y)), y)
        time_sweep(report, y, scores, code, describe(scores, f"{len(code)} classes, {design}"))


def time_sweep(
    report: Report, y: np.ndarray, scores: np.ndarray, code: np.ndarray, shape: str
) -> None:
    report.compare(
        "cost_bands",
        shape,
        lambda n: demur.cost_bands(y, scores, code, (6, 3, 1, 1), n_threads=n),
        {"np.sort": lambda: np.sort(scores, axis=0)},
        bare_loop([y, scores]),
    )
    report.compare(
        "rate_bands",
        shape,
        lambda n: demur.rate_bands(y, scores, code, RATES, n_threads=n),
        {"NumPy": lambda: baselines.rate_bands(y, scores, code, RATES)},
    )
    bands = demur.rate_bands(y, scores, code, RATES)
    decoders = [baselines.blocked_numpy(code, "hinge", None, one, scores.dtype) for one in bands]
    report.compare(
        "trimmed_loss_hull",
        shape,
        lambda n: demur.trimmed_loss_hull(y, scores, code, bands, n_threads=n),
        {"NumPy": lambda: baselines.trimmed_loss_hull(y, scores, decoders)},
    )
    curves = [
        demur.error_reject_curve(y, d.label, d.margin)
        for d in (demur.decode(scores, code, bands=one) for one in bands[:5])
    ]
    points = [(curve.reject, curve.error) for curve in curves]
    report.compare(
        "error_reject_hull",
        f"5 curves of {len(y):,} rows",
        lambda n: demur.error_reject_hull(curves, n_threads=n),
        {"NumPy": lambda: baselines.error_reject_hull(points)},
    )


def one_row(report: Report, rng: np.random.Generator, scale: float) -> None:
    code = demur.make_code("dense", 26, n_columns=64, random_state=rng)
    _, scores = labelled(rng, code, 1, "normal", np.float32)
    time_decoding(report, "decode, one row", scores, code, "26 classes, dense")
    time_decoding(report, "class_losses", scores, code, "26 classes, dense")
    y, pair, sides, bands = (
        np.array([0, 1]),
        np.array([[0.2], [0.7]]),
        np.array([[-1], [1]], np.int8),
        np.zeros((1, 1, 2)),
    )
    positive, column, decoder = (
        y == 1,
        pair[:, 0],
        baselines.blocked_numpy(sides, "hinge", None, bands[0], float),
    )
    jobs = {
        "roc_hull": (
            partial(demur.roc_hull, y, column),
            partial(baselines.roc_hull, positive, column),
        ),
        "error_reject_curve": (
            partial(demur.error_reject_curve, y, y, column),
            partial(baselines.error_reject_curve, positive, column),
        ),
        "rate_bands": (
            partial(demur.rate_bands, y, pair, sides, 0.1),
            partial(baselines.rate_bands, y, pair, sides, [0.1]),
        ),
        "cost_bands": (
            partial(demur.cost_bands, y, pair, sides, (6, 3, 1, 1)),
            partial(baselines.roc_hull, positive, column),
        ),
        "trimmed_loss_hull": (
            partial(demur.trimmed_loss_hull, y, pair, sides, bands),
            partial(baselines.trimmed_loss_hull, y, pair, [decoder]),
        ),
    }
    for job, (call, rival) in jobs.items():
        report.compare(
            "others, two rows", job, lambda n, call=call: call(n_threads=n), {"NumPy": rival}
        )


def codes(report: Report, rng: np.random.Generator, scale: float) -> None:
    def best_of_2000(n_classes: int, n_columns: int) -> float:
        draws = (
            2 * rng.integers(2, size=(n_classes, n_columns)).astype(np.float32) - 1
            for _ in range(2000)
        )
        return min(
            (code @ code.T - n_columns * np.eye(n_classes, dtype=np.float32)).max()
            for code in draws
        )

    for n_classes in (10, 100, int(1000 * scale) + 10 * (scale < 1)):
        rival = partial(best_of_2000, *demur.make_code("dense", n_classes).shape)
        report.compare(
            "make_code",
            f"dense, {n_classes:,} classes",
            Serial(partial(demur.make_code, "dense", n_classes)),
            {"2,000 draws": rival},
        )
