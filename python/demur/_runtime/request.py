"""The options of one call of `decide`."""

from typing import NamedTuple

from .._validation.parameters import as_count, as_threads, expect_choice


class Request(NamedTuple):
    top: int | None = None
    rejects_invalid: bool = False
    n_threads: int | None = None


PLAIN = Request()


def as_request(top: int | None, invalid: str, n_threads: int | None) -> Request:
    if top is None and invalid == "raise" and n_threads is None:
        return PLAIN
    expect_choice(invalid, "invalid", ("raise", "reject"))
    return Request(
        None if top is None else as_count(top, "top"), invalid == "reject", as_threads(n_threads)
    )
