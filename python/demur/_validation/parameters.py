"""Checks on single parameters."""

import math
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def as_number(value: object, name: str) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, not NaN")
    return float(value)


def as_count(value: object, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def as_threads(n_threads: object) -> int | None:
    if n_threads is None or (type(n_threads) is int and 0 < n_threads <= 4096):
        return n_threads
    return min(as_count(n_threads, "n_threads"), 4096)


def expect_choice(value: object, name: str, choices: tuple[str | None, ...]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def as_generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be a seed or a generator, not {random_state!r}"
        ) from error
