"""Timing calls against each other, and printing the results."""

import ctypes
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Call = Callable[[], Any]


def best_times(*calls: Call, seconds: float = 0.4) -> list[float]:
    """Each call's least time. The calls take turns, so that a noisy spell hits all of them."""
    best = [_mean_time(call, 1) for call in calls]
    for turn in range(30):
        for number, call in enumerate(calls):
            # A slow call gets fewer turns, and a very quick one is repeated within each.
            # Fresh memory can slow the first few runs of a large call several times over.
            if best[number] < 4 and (turn < 4 or turn * best[number] < seconds):
                best[number] = min(best[number], _mean_time(call, int(1e-3 / best[number]) + 1))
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


@dataclass
class Report:
    """Prints a Markdown table for each section, and keeps the ratios of each job."""

    ratios: dict[str, list[float]] = field(default_factory=dict)

    headed: bool = False

    def section(self, title: str) -> None:
        print(f"\n### {title}\n")
        self.headed = False

    def compare(
        self, job: str, shape: str, ours: Callable[[int], Any], rivals: dict[str, Call]
    ) -> None:
        """Times `ours(n_threads)` against the fastest rival, which has one thread."""
        if not self.headed:
            print(
                "| Job | Input | demur | Fastest rival | Ratio | Two threads | Peak MB | Rival's "
                "MB |\n" + "|---" * 8 + "|"
            )
            self.headed = True
        one, two, *theirs = best_times(lambda: ours(1), lambda: ours(2), *rivals.values())
        rival, name = min(zip(theirs, rivals, strict=True))
        self.ratios.setdefault(job, []).append(rival / one)
        large = one > 2e-3
        peaks = [
            f"{peak_megabytes(call):.0f}" if large and took < 2 else ""
            for call, took in ((lambda: ours(1), one), (rivals[name], rival))
        ]
        cells = [
            job,
            shape,
            show_time(one),
            f"{name}, {show_time(rival)}",
            f"{rival / one:.1f}x",
            f"{one / two:.2f}x" if large else "",
            *peaks,
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
