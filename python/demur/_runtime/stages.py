"""A fitted model as plain records, which the core reads, pickles hold and model files store.

Stored models depend on these names: a change needs a new format version and a migration.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

from .._stored import Versioned, private_record
from .._validation.arrays import Array


@private_record
@dataclass(frozen=True, eq=False)
class Scaling(Versioned):
    """Each column of the input first becomes `(x - center) * factor`."""

    kind: ClassVar[str] = "scaling"
    centers: Array
    factors: Array


@private_record
@dataclass(frozen=True, eq=False)
class LinearColumns(Versioned):
    """Linear learners."""

    kind: ClassVar[str] = "linear"
    coefficients: Array
    intercepts: Array


@private_record
@dataclass(frozen=True, eq=False)
class KernelColumns(Versioned):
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


Columns: TypeAlias = LinearColumns | KernelColumns


@private_record
@dataclass(frozen=True, eq=False)
class Coupling(Versioned):
    """Evidence: the log of each class's probability, coupled from those within the pairs.

    `pairs` holds the column of each pair of classes, (1, 0), (2, 0), (2, 1) and so on, and `slope`
    turns a pair's score into log-odds.
    """

    kind: ClassVar[str] = "coupling"
    pairs: Array
    slope: float


@private_record
@dataclass(frozen=True, eq=False)
class HingeLoss(Versioned):
    """Evidence: minus each class's mean hinge loss."""

    kind: ClassVar[str] = "hinge"


@private_record
@dataclass(frozen=True, eq=False)
class SignedSum(Versioned):
    """Evidence: half the sum of these columns' scores, each with the class's sign."""

    kind: ClassVar[str] = "signed_sum"
    columns: Array


@private_record
@dataclass(frozen=True, eq=False)
class Prototypes(Versioned):
    """Evidence: minus the log of the squared distance to the class's nearest prototype.

    Distances are measured at `projection @ scores + offsets`. The prototypes come class by class,
    `counts` of each.
    """

    kind: ClassVar[str] = "prototypes"
    projection: Array
    offsets: Array
    prototypes: Array
    counts: Array


Term: TypeAlias = Coupling | HingeLoss | SignedSum | Prototypes


@private_record
@dataclass(frozen=True, eq=False)
class LossDecoding(Versioned):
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


@private_record
@dataclass(frozen=True, eq=False)
class LearnedDecoding(Versioned):
    """Each class's logit is the sum of `terms` with the weights `mix`, on scores over `scale`."""

    kind: ClassVar[str] = "learned"
    code: Array
    scale: float
    terms: tuple[Term, ...]
    mix: Array


@private_record
@dataclass(frozen=True, eq=False)
class GivenScores(Versioned):
    """No decoding: the scores are "proba" or "logits" of the classes, or "columns" to pass on."""

    kind: ClassVar[str] = "given"
    scores: str
    n_classes: int


Decoding: TypeAlias = LossDecoding | LearnedDecoding | GivenScores


@private_record
@dataclass(frozen=True, eq=False)
class Rejector(Versioned):
    """How losses become a decision. `costs` has a row for each answer, a last one for rejecting,
    and a column for each true class."""

    kind: ClassVar[str] = "rejector"
    confidence: str = "loss"
    temperature: float = 1.0
    threshold: float = float("-inf")
    costs: Array | None = None


@private_record
class Stages(NamedTuple):
    """All that lies between a row and its decision, in order."""

    scaling: Scaling | None
    columns: Columns | None
    decoding: Decoding
    rejector: Rejector
