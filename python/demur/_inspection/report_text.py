"""The sentences and tables of a report."""

import math
from collections.abc import Hashable, Iterable, Sequence

from .._reject.shares import percent
from .._validation.arrays import Array
from .rates import ClassRates, Rates
from .tables import Table

_RISK_HEADER = ("accepted", "wrong", "risk", "95% interval")


def class_names(labels: Iterable[object], unknown: Hashable | None) -> list[str]:
    return [f"{label} (unknown)" if label == unknown else str(label) for label in labels]


def summarize(rates: ClassRates, weighted: bool) -> list[str]:
    coverage = rates.coverage.pooled()
    lines = [f"Accepted: {_in_words(coverage, 'rows')}."]
    if coverage.part[0]:
        lines.append(f"Wrong: {_in_words(rates.risk.pooled(), 'accepted rows')}.")
    if weighted:
        lines.append("Counts are sums of weights, and intervals use the effective number of rows.")
    return lines


def confusion_table(confusions: Sequence[tuple[str, str, float]], n_wrong: float) -> Table:
    rows = [
        [truth, answer, format_count(count), percent(count / n_wrong)]
        for truth, answer, count in confusions
    ]
    header = ["true class", "predicted class", "rows", "of all errors"]
    return Table("The most common confusions", header, rows, n_names=2)


def answer_table(names: Sequence[str], risk: Rates) -> Table:
    cells = _risk_cells(risk)
    rows = [[names[place], *cells[place]] for place in risk.worst_first() if risk.whole[place]]
    title = "By predicted class, worst first: how many of its accepted predictions are wrong"
    return Table(title, ["predicted class", *_RISK_HEADER], rows)


def class_table(names: Sequence[str], rates: ClassRates) -> Table:
    cells = _risk_cells(rates.risk)
    support = rates.coverage.whole
    coverage = rates.coverage.rate
    miss = rates.miss.rate
    rows = [
        [
            names[place],
            format_count(support[place]),
            _share(coverage[place]),
            *cells[place],
            _share(miss[place]),
        ]
        for place in rates.risk.worst_first()
    ]
    title = "By true class, worst first: how many of its accepted rows are predicted wrongly"
    return Table(title, ["true class", "rows", "coverage", *_RISK_HEADER, "miss rate"], rows)


def _risk_cells(risk: Rates) -> list[list[str]]:
    columns = zip(risk.whole, risk.part, risk.rate, risk.intervals(), strict=True)
    return [
        [format_count(whole), format_count(part), _share(rate), _interval(bounds)]
        for whole, part, rate, bounds in columns
    ]


def _in_words(total: Rates, rows: str) -> str:
    text = f"{format_count(total.part[0])} of {format_count(total.whole[0])} {rows}"
    if total.whole[0]:
        text += f", or {_share(total.rate[0])}"
    bounds = total.intervals()[0]
    return text if math.isnan(bounds[0]) else f"{text} (95% interval {_interval(bounds)})"


def format_count(count: float) -> str:
    """A number of rows, or a sum of weights with enough digits that it never reads as 0."""
    return f"{count:,.0f}" if 100 <= count < 1e15 else f"{count:.3g}"


def _share(rate: float) -> str:
    return "-" if math.isnan(rate) else percent(rate)


def _interval(bounds: Array) -> str:
    return "-" if math.isnan(bounds[0]) else f"{percent(bounds[0])} to {percent(bounds[1])}"
