"""A fitted model as plain records, which the core reads, pickles hold and model files store.

Stored models depend on these names: a change needs a new format version and a migration.
"""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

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
    """Linear learners. With `used`, only those of `n_features` features have coefficients.

    The margins may then become the logs of their sigmoids, and then their softmax. With
    `reads_scores` the input is no features but a classifier's own scores, which this arranges.
    """

    kind: ClassVar[str] = "linear"
    coefficients: Array
    intercepts: Array
    used: Array | None = None
    n_features: int | None = None
    log_sigmoid: bool = False
    softmax: bool = False
    reads_scores: bool = False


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

    def suits_float32(self) -> bool:
        """Whether float32 would move no score by more than about 1e-3.

        A polynomial kernel is unbounded, large duals magnify the rounding of a kernel value, and
        a support vector far from 0 loses the digits that its distances are made of.
        """
        if self.kernel != "rbf" or not 1e-12 < self.gammas.min() <= self.gammas.max() < 1e12:
            return False
        squares = np.r_[0, np.cumsum(self.dual_values.clip(-1e3, 1e3) ** 2)]
        largest_duals = np.diff(squares[self.dual_offsets]).max() ** 0.5
        farthest = np.abs(self.support_vectors).max() * self.gammas.max() ** 0.5
        return bool(largest_duals <= 500 and farthest <= 100)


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
    """Evidence: half the sum of these code columns' scores, each with the class's sign.

    With a `ceiling` on each term, a binary learner counts only as far as it votes against the
    class.
    """

    kind: ClassVar[str] = "signed_sum"
    columns: Array
    ceiling: float | None = None


@private_record
@dataclass(frozen=True, eq=False)
class LogProbability(Versioned):
    """Evidence: the log of `floor` plus the score in each class's entry of `columns`."""

    kind: ClassVar[str] = "log_probability"
    columns: Array
    floor: float


@private_record
@dataclass(frozen=True, eq=False)
class Prototypes(Versioned):
    """Evidence: minus the log of the squared distance to the class's nearest prototype.

    Distances are measured at `projection @ scores + offsets`. The prototypes come class by class,
    `counts` of each. Models of format 1 hold this term, and newer ones a `Reranking`.
    """

    kind: ClassVar[str] = "prototypes"
    projection: Array
    offsets: Array
    prototypes: Array
    counts: Array


@private_record
@dataclass(frozen=True, eq=False)
class ClassOffsets(Versioned):
    """Evidence: a number for each class, whatever the row."""

    kind: ClassVar[str] = "offsets"
    offsets: Array


Term: TypeAlias = Coupling | HingeLoss | SignedSum | LogProbability | Prototypes | ClassOffsets


@private_record
@dataclass(frozen=True, eq=False)
class Neighbourhood(Versioned):
    """Prototypes, `counts` of each class, in the space `projection @ scores + offsets`.

    With `fences`, the features are used instead of the scores. `fences` has a row for each feature:
    the lower and upper limits that it is clipped to, and the center that it is then measured from.
    """

    kind: ClassVar[str] = "neighbourhood"
    projection: Array
    offsets: Array
    prototypes: Array
    counts: Array
    fences: Array | None = None


@private_record
@dataclass(frozen=True, eq=False)
class Reranking(Versioned):
    """Reranks the best `size` classes, if they are less than `depth` behind the best.

    Such a class's gap behind the best becomes a weighted sum, with the weights `mix`, of that gap
    and, for each space, how much its log squared distance exceeds the best class's.
    """

    kind: ClassVar[str] = "reranking"
    size: int
    depth: float
    spaces: tuple[Neighbourhood, ...]
    mix: Array


@private_record
@dataclass(frozen=True, eq=False)
class LossDecoding(Versioned):
    """Loss decoding.

    Outside its band, a score is read "raw", "scaled", as its sign ("sides"), or as a vote for one
    of ROECOC's decodings ("erasure", "fill_twice").
    """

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
    reranking: Reranking | None = None


@private_record
@dataclass(frozen=True, eq=False)
class GivenScores(Versioned):
    """No decoding: the scores are "proba" or "logits" of the classes, or "columns" to pass on.

    `order` holds each class's column, unless the columns follow the classes.
    """

    kind: ClassVar[str] = "given"
    scores: str
    n_classes: int
    order: Array | None = None


Decoding: TypeAlias = LossDecoding | LearnedDecoding | GivenScores


@private_record
@dataclass(frozen=True, eq=False)
class Recalibration(Versioned):
    """Probabilities become the softmax of `offsets - slope * min(gap / depth, 1)`, where a gap is
    how far a class's loss, or the log of its given probability, is behind the best."""

    kind: ClassVar[str] = "recalibration"
    depth: float
    slope: float
    offsets: Array


@private_record
@dataclass(frozen=True, eq=False)
class Rejector(Versioned):
    """How losses become a decision. `thresholds` has one entry, or one for each predicted class.

    `confidence` is "loss", "margin", "probability", or "odds" for a probability that keeps rows
    apart where it would round to 1. `costs` has a row for each predicted class, a last one for
    rejecting, and a column for each true class; `recalibration` gives the probabilities that it
    weighs.
    """

    kind: ClassVar[str] = "rejector"
    confidence: str = "loss"
    temperature: float = 1.0
    thresholds: Array = field(default_factory=lambda: np.array([-np.inf]))
    costs: Array | None = None
    recalibration: Recalibration | None = None

    @property
    def is_probability(self) -> bool:
        return self.costs is None and self.confidence in ("probability", "odds")

    @property
    def least_confidence(self) -> float:
        """The confidence of a row that cannot be scored."""
        return 0.0 if self.is_probability else float(np.finfo(float).min)

    @property
    def least_threshold(self) -> float:
        """Rejects the rows with the least confidence, and no others."""
        return 1e-300 if self.is_probability else -1e308


@private_record
@dataclass(frozen=True, eq=False)
class DenseSummary(Versioned):
    """Outlier limits (fences) for each feature, and prototypes for each class in their units."""

    kind: ClassVar[str] = "dense"
    lower: Array
    upper: Array
    prototypes: Array
    n_classes: int
    floor: float

    @property
    def n_features(self) -> int:
        return len(self.lower)


@private_record
@dataclass(frozen=True, eq=False)
class SparseSummary(Versioned):
    """Outlier limits for the features `columns`, then for all others, and CSR class profiles."""

    kind: ClassVar[str] = "sparse"
    n_features: int
    columns: Array
    lower: Array
    upper: Array
    empty_is_far: bool
    profile_values: Array
    profile_indices: Array
    profile_offsets: Array
    floor: float


Summary: TypeAlias = DenseSummary | SparseSummary


@private_record
@dataclass(frozen=True, eq=False)
class Familiarity(Versioned):
    """Lowers the confidence of rows that are far from the training rows of their class.

    `summary` gives a log distance, of the features or else of the scores. `Link` in the core
    describes the other fields.
    """

    kind: ClassVar[str] = "familiarity"
    summary: Summary
    reads_features: bool
    slope: float
    coupling: float
    offset: float
    usual: float
    cut: float


@private_record
class Stages(NamedTuple):
    """All that lies between a row and its decision, in order."""

    scaling: Scaling | None
    columns: Columns | None
    decoding: Decoding
    rejector: Rejector
    familiarity: Familiarity | None = None

    @property
    def decoded_features(self) -> int:
        """How many features the decoding reads besides the scores, or 0."""
        reranking = getattr(self.decoding, "reranking", None)
        spaces = () if reranking is None else reranking.spaces
        return max((len(space.fences) for space in spaces if space.fences is not None), default=0)

    @property
    def judged_features(self) -> int:
        """The same for a whole decision, whose familiarity may read them too."""
        if self.familiarity is None or not self.familiarity.reads_features:
            return self.decoded_features
        return self.familiarity.summary.n_features
