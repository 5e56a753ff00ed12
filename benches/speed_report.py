"""The tables of the speed benchmark."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean, geometric_mean

from speed_calls import Serial, Threaded
from timing import Call, best_times, peak_megabytes, show_time

# An input is large if demur takes this many seconds on one thread.
LARGE = 2e-3
# Above this many seconds, a call is not run once more for its memory.
SLOW = 2

COLUMNS = (
    "Job",
    "Input",
    "demur",
    "Against",
    "Ratio",
    "Floor",
    "Two threads",
    "Peak MB",
    "Its MB",
)
SUMMARY_COLUMNS = (
    "Job",
    "Against",
    "Inputs",
    "Geometric mean",
    "Least",
    "Most",
    "Two threads, least",
    "Two threads, mean",
)


@dataclass
class Job:
    """A job's ratios, and its gains from a second thread on the large inputs."""

    outside_rival: bool
    n_inputs: int = 0
    ratios: list[float] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)

    def summary(self) -> list[str]:
        against = "a rival" if self.outside_rival else "demur" if self.ratios else ""
        ratios = [
            show_ratio(of(self.ratios)) if self.ratios else "" for of in (geometric_mean, min, max)
        ]
        gains = [f"{of(self.gains):.2f}x" if self.gains else "" for of in (min, fmean)]
        return [against, str(self.n_inputs), *ratios, *gains]


@dataclass
class Report:
    """Prints a Markdown table for each section, and keeps the figures of each job."""

    jobs: dict[str, Job] = field(default_factory=dict)
    headed: bool = False

    def section(self, title: str) -> None:
        print(f"\n### {title}\n")
        self.headed = False

    def compare(
        self,
        job: str,
        shape: str,
        ours: Threaded,
        rivals: dict[str, Call],
        floor: Call | None = None,
    ) -> None:
        """Times `ours` against the fastest of the outside rivals, which have one thread."""
        self.jobs.setdefault(job, Job(outside_rival=True))
        self._measure(job, shape, ours, rivals, floor)

    def against_own(self, job: str, shape: str, ours: Threaded, name: str, plain: Threaded) -> None:
        """Times `ours` against a plainer call of demur's on one thread."""
        self.jobs.setdefault(job, Job(outside_rival=False))
        self._measure(job, shape, ours, {name: partial(plain, 1)}, None)

    def alone(self, job: str, shape: str, ours: Threaded) -> None:
        self.jobs.setdefault(job, Job(outside_rival=False))
        self._measure(job, shape, ours, {}, None)

    def summarise(self) -> None:
        self.section("summary")
        print_header(SUMMARY_COLUMNS)
        for name, job in self.jobs.items():
            print_row([name, *job.summary()])

    def _measure(
        self, job: str, shape: str, ours: Threaded, others: dict[str, Call], floor: Call | None
    ) -> None:
        calls = {"one thread": partial(ours, 1), **others}
        if not isinstance(ours, Serial):
            calls["two threads"] = partial(ours, 2)
        if floor:
            calls["floor"] = floor
        times = dict(zip(calls, best_times(*calls.values()), strict=True))
        one = times["one thread"]

        def peak(name: str) -> str:
            return (
                f"{peak_megabytes(calls[name]):.0f}" if one > LARGE and times[name] < SLOW else ""
            )

        figures = self.jobs[job]
        figures.n_inputs += 1
        cells = {"Job": job, "Input": shape, "demur": show_time(one), "Peak MB": peak("one thread")}
        if others:
            fastest = min(others, key=times.__getitem__)
            figures.ratios.append(times[fastest] / one)
            cells["Against"] = f"{fastest}, {show_time(times[fastest])}"
            cells["Ratio"] = show_ratio(figures.ratios[-1])
            cells["Its MB"] = peak(fastest)
        if floor:
            cells["Floor"] = show_time(times["floor"])
        if "two threads" in times and one > LARGE:
            figures.gains.append(one / times["two threads"])
            cells["Two threads"] = f"{figures.gains[-1]:.2f}x"
        if not self.headed:
            print_header(COLUMNS)
            self.headed = True
        print_row(cells.get(column, "") for column in COLUMNS)


def show_ratio(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio >= 1 else f"{ratio:#.2g}x"


def print_header(columns: tuple[str, ...]) -> None:
    print_row(columns)
    print("|---" * len(columns) + "|")


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
