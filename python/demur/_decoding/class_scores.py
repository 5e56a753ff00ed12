"""The decoder for a classifier's own probabilities or logits, which keeps its predictions."""

from .._runtime.stages import GivenScores, Rejector
from .base import Candidate
from .held_out import CrossFit, HeldOut
from .temperature import fit_temperature


def fit_class_scores(
    held: HeldOut, decoding: GivenScores, with_temperature: bool
) -> tuple[list[Candidate], CrossFit]:
    """What `Decoder._fit` gives, for scores that are "proba" or "logits" of the classes."""
    temperature = fit_temperature(decoding, held, decoding.n_classes) if with_temperature else 1.0
    return [Candidate(decoding, Rejector("odds", temperature))], [(held, [decoding])]
