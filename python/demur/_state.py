"""Fitted state as plain records, which the core reads, pickles hold and saved models store.

Stored models depend on these names: a change needs a new format version and a migration.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from ._input import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column of the input first becomes `(x - center) * factor`."""

    kind: ClassVar[str] = "scaling"
    centers: Array
    factors: Array


@dataclass(frozen=True, eq=False)
class LinearColumns:
    """Linear learners."""

    kind: ClassVar[str] = "linear"
    coefficients: Array
    intercepts: Array


@dataclass(frozen=True, eq=False)
class KernelColumns:
    """Kernel machines over one set of support vectors; their duals are a CSR matrix."""

    kind: ClassVar[str] = "kernel"
    kernel: str
    support_vectors: Array
    dual_values: Array
    dual_indices: Array
    dual_offsets: Array
    intercepts: Array
    gammas: Array
    coef0s: Array
    degrees: Array


@dataclass(frozen=True, eq=False)
class LossHead:
    """Loss decoding. Outside its band a score is read "raw", "scaled", as its side ("sides"), or
    as an answer for one of ROECOC's decodings ("erasure", "fill_twice")."""

    kind: ClassVar[str] = "loss"
    code: Array
    loss: str
    weights: str | Array
    normalize: bool
    reading: str = "raw"
    bands: Array | None = None
    scales: Array | None = None


@dataclass(frozen=True, eq=False)
class LearnedHead:
    """A learned decoder; `Learned` in the core describes the fields."""

    kind: ClassVar[str] = "learned"
    code: Array
    scale: float
    pairs: Array
    slope: float
    mix: Array
    projection: Array
    offsets: Array
    prototypes: Array
    prototype_counts: Array


@dataclass(frozen=True, eq=False)
class GivenHead:
    """No decoding: the scores are "proba" or "logits" of the classes, or "columns" to pass on."""

    kind: ClassVar[str] = "given"
    scores: str
    n_classes: int


@dataclass(frozen=True, eq=False)
class Verdict:
    """How losses become a decision. `costs` has a row for each answer, a last one for rejecting,
    and a column for each true class."""

    kind: ClassVar[str] = "verdict"
    confidence: str = "loss"
    temperature: float = 1.0
    threshold: float = float("-inf")
    costs: Array | None = None


Columns: TypeAlias = LinearColumns | KernelColumns
Head: TypeAlias = LossHead | LearnedHead | GivenHead
Stages: TypeAlias = tuple[Scaling | None, Columns | None, Head, Verdict]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One way of decoding that a rule may pick, and the settings that name it."""

    head: Head
    verdict: Verdict
    settings: dict[str, Any] = field(default_factory=dict)
