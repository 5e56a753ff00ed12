//! The kinds of decoder that a model can have.

use super::given::ClassColumns;
use super::learned::{LearnedDecoder, Reranking};
use super::loss::LossDecoder;
use super::requirements::Requirements;
use crate::real::Real;

/// What turns a row's column scores into a loss for each class.
#[derive(Debug, Clone)]
pub enum Decoder<T> {
    /// Loss decoding.
    Loss(LossDecoder<T>),
    /// A decoder learned from held-out scores.
    Learned(LearnedDecoder<T>),
    /// The scores are already logits, where minus infinity is a probability of 0.
    Logits(ClassColumns),
    /// The scores are already probabilities. A row of zeros is rejected.
    Probabilities(ClassColumns),
    /// No decoding: the table gets this many column scores, and nothing else is written.
    Passthrough(usize),
}

impl<T: Real> Decoder<T> {
    pub(crate) fn reranking(&self) -> Option<&Reranking<T>> {
        if let Self::Learned(decoder) = self { decoder.reranking.as_ref() } else { None }
    }

    pub(crate) fn requirements(&self) -> Requirements {
        match *self {
            Self::Loss(ref decoder) => decoder.requirements(),
            Self::Learned(ref decoder) => decoder.requirements(),
            Self::Logits(ClassColumns { classes: count, .. })
            | Self::Probabilities(ClassColumns { classes: count, .. })
            | Self::Passthrough(count) => {
                Requirements { columns: count, classes: count, scratch: 0, work: count }
            }
        }
    }
}
