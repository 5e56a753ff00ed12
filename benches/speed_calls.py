"""demur's calls in the form that the speed benchmark times: functions of the number of threads."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from demur import MaxReject
from timing import Call

Threaded = Callable[[int], Any]

RULE = MaxReject(0.1)


@dataclass
class Serial:
    """A call that takes no number of threads, and so is not timed with two."""

    call: Call

    def __call__(self, n_threads: int) -> Any:
        return self.call()


def deciding(model: Any, X: Any, **options: Any) -> Threaded:
    if options:
        return lambda n_threads: model.decide(X, n_threads=n_threads, **options)
    # Unpacking no options would still show in the time of one row.
    return lambda n_threads: model.decide(X, n_threads=n_threads)


def calling(model: Any, method: str, *arguments: Any, **options: Any) -> Threaded:
    """A method that reads the estimator's `n_threads`. It runs on copies, which it may change."""
    copies = {n: deepcopy(model).set_params(n_threads=n) for n in (1, 2)}
    return lambda n_threads: getattr(copies[n_threads], method)(*arguments, **options)
