"""Bare loops that only move a job's bytes. No implementation on one thread can be much faster."""

from collections.abc import Sequence

import numba
import numpy as np
from timing import Call

Arrays = tuple[np.ndarray, ...]

BLOCK_BYTES = 1 << 16


@numba.njit
def _block(array: np.ndarray, number: int, n_blocks: int) -> np.ndarray:
    return array[len(array) * number // n_blocks : len(array) * (number + 1) // n_blocks]


@numba.njit
def _read(inputs: Arrays, number: int, n_blocks: int) -> np.uint8:
    seen = np.uint8(0)
    for array in inputs:
        block = _block(array, number, n_blocks)
        for i in range(len(block)):
            seen = np.uint8(seen ^ block[i])
    return seen


@numba.njit
def _read_and_write(inputs: Arrays, outputs: Arrays, n_blocks: int) -> None:
    for number in range(n_blocks):
        seen = _read(inputs, number, n_blocks)
        for array in outputs:
            block = _block(array, number, n_blocks)
            for i in range(len(block)):
                block[i] = seen


def bare_loop(inputs: Sequence[np.ndarray], results: Sequence[np.ndarray] = ()) -> Call:
    """Reads every byte of `inputs` once, and fills new arrays of the sizes of `results`."""
    flat = tuple(array.ravel(order="K").view(np.uint8) for array in inputs)
    sizes = [array.nbytes for array in results]
    n_blocks = sum(map(len, flat)) // BLOCK_BYTES + 1

    def move() -> Arrays:
        # NumPy asks the system for huge pages, and Numba's own `np.empty` does not.
        outputs = tuple(np.empty(size, np.uint8) for size in sizes)
        _read_and_write(flat, outputs, n_blocks)
        return outputs

    call = move if sizes else lambda: _read(flat, 0, 1)
    call()  # Compiles it, so that this takes no turn away.
    return call
