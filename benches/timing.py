"""Measuring the time and the memory of calls."""

import ctypes
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Call = Callable[[], Any]

FEWEST_TURNS = 3
MOST_TURNS = 30


def best_times(*calls: Call, seconds: float = 1.2) -> list[float]:
    """Each call's least time. The calls take turns, so that a noisy spell hits all of them.

    All get the same number of turns: `FEWEST_TURNS`, and more while they fit into `seconds`.
    """
    best = [_mean_time(call, 1) for call in calls]
    for turn in range(2, MOST_TURNS + 1):
        if turn > FEWEST_TURNS and turn * sum(best) > seconds:
            break
        for number, call in enumerate(calls):
            # A very quick call is repeated within its turn.
            repeats = int(1e-3 / best[number]) + 1
            best[number] = min(best[number], _mean_time(call, repeats))
    return best


def _mean_time(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def peak_megabytes(call: Call) -> float:
    """The most resident memory that a call adds, its results included. Linux only."""

    def status(name: str) -> float:
        return (
            int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
            * 1024
            / 1e6
        )

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    return max(status("VmHWM") - before, 0)


def show_time(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{seconds / size:.3g} {unit}"
