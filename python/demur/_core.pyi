from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ._runtime.stages import Stages, Summary
from ._training.trainers.design import Design
from ._training.trainers.rounds import Rounds

_Floats: TypeAlias = NDArray[np.floating[Any]]
_Doubles: TypeAlias = NDArray[np.float64]
_Numbers: TypeAlias = NDArray[np.int64]
_Flags: TypeAlias = NDArray[np.bool_]
_Code: TypeAlias = NDArray[np.int8]
_Decoding: TypeAlias = tuple[_Code, str, str | _Doubles, bool]
_Rows: TypeAlias = (
    _Floats | list[_Floats] | tuple[_Floats, NDArray[np.int32], NDArray[np.int32], int]
)
_Hull: TypeAlias = tuple[_Doubles, _Doubles, _Doubles, _Numbers]

__all__ = [
    "VERSION",
    "Model",
    "band_sides",
    "band_tangents",
    "check_code",
    "check_code_shape",
    "check_weights",
    "class_losses",
    "condense",
    "cost_bands",
    "decode",
    "error_reject_curve",
    "error_reject_hull",
    "fit_linear",
    "fit_machines",
    "log_distances",
    "normalized_scores",
    "random_code",
    "rate_bands",
    "roc_hull",
    "row_hashes",
    "search_lines",
    "trimmed_loss_hull",
    "widen_halves",
]

VERSION: str

@final
class Model:
    def __new__(cls, stages: Stages, single: bool) -> Model: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    def decide(
        self,
        rows: _Rows,
        features: _Rows | None,
        first: int,
        top: int | None,
        rejects_invalid: bool,
        n_threads: int | None,
    ) -> tuple[_Numbers, _Flags, _Doubles, _Numbers, _Flags, _Numbers | None]: ...
    def decide_into(
        self,
        rows: _Rows,
        features: _Rows | None,
        first: int,
        places: tuple[NDArray[Any] | None, ...],
        rejects_invalid: bool,
        n_threads: int | None,
    ) -> None: ...
    def predict(
        self, rows: _Rows, features: _Rows | None, first: int, n_threads: int | None
    ) -> _Numbers: ...
    def tabulate(
        self,
        rows: _Rows,
        features: _Rows | None,
        first: int,
        probabilities: bool,
        out: _Floats,
        n_threads: int | None,
    ) -> None: ...

def check_code(code: _Code) -> None: ...
def check_code_shape(n_classes: int, n_columns: int) -> None: ...
def check_weights(weights: _Doubles, n_rows: int) -> None: ...
def random_code(n_classes: int, n_columns: int, zeros: float, seed: int) -> _Code: ...
def log_distances(summary: Summary, rows: _Rows, single: bool, classes: _Numbers) -> _Doubles: ...
def condense(
    points: NDArray[np.float32],
    labels: _Numbers,
    weights: _Doubles,
    n_classes: int,
    limits: Sequence[int],
) -> tuple[NDArray[np.float32], NDArray[np.int32]]: ...
def row_hashes(
    rows: _Rows, single: bool, rounded: bool, n_threads: int | None
) -> NDArray[np.uint64]: ...
def fit_linear(
    rows: _Rows,
    settings: Design,
    rounds: Rounds,
    coefficients: _Doubles,
    resumes: bool,
    n_threads: int | None,
) -> tuple[list[int], list[bool]]: ...
def search_lines(
    objective: str,
    costs: _Floats,
    scores: _Floats,
    moves: _Floats,
    searches: _Doubles,
    n_threads: int | None,
) -> _Doubles: ...
def fit_machines(
    rows: _Rows, gamma: float, rounds: Rounds, tolerance: float, n_threads: int | None
) -> list[tuple[NDArray[np.uintp], _Doubles, float, int]]: ...
def decode(
    scores: _Floats, decoding: _Decoding, bands: _Doubles | None, n_threads: int | None
) -> tuple[_Numbers, _Floats, _Numbers, _Floats]: ...
def class_losses(
    scores: _Floats,
    decoding: _Decoding,
    bands: _Doubles | None,
    out: _Floats,
    n_threads: int | None,
) -> None: ...
def widen_halves(
    halves: NDArray[np.uint16], singles: NDArray[np.float32], n_threads: int | None
) -> None: ...
def band_sides(scores: _Floats, bands: _Doubles) -> NDArray[np.int8]: ...
def normalized_scores(scores: _Floats, scale: float) -> _Doubles: ...
def trimmed_loss_hull(
    labels: _Numbers,
    scores: _Floats,
    decoding: _Decoding,
    bands: _Doubles,
    weights: _Doubles | None,
    n_threads: int | None,
) -> _Hull: ...
def roc_hull(
    positive: _Flags, scores: _Floats, weights: _Doubles | None, n_threads: int | None
) -> tuple[_Doubles, _Doubles, _Doubles, float]: ...
def band_tangents(costs: Sequence[float]) -> list[tuple[float, float]]: ...
def cost_bands(
    labels: _Numbers,
    scores: _Floats,
    code: _Code,
    costs: Sequence[Sequence[float]],
    weights: _Doubles | None,
    n_threads: int | None,
) -> _Doubles: ...
def rate_bands(
    labels: _Numbers,
    scores: _Floats,
    code: _Code,
    rates: Sequence[float],
    weights: _Doubles | None,
    n_threads: int | None,
) -> _Doubles: ...
def error_reject_curve(
    correct: _Flags, confidence: _Floats, weights: _Doubles | None, n_threads: int | None
) -> tuple[_Doubles, _Doubles, _Doubles, _Doubles]: ...
def error_reject_hull(curves: Sequence[Sequence[_Doubles]], n_threads: int | None) -> _Hull: ...
