//! The learned decoder: each class's logit is a weighted sum of evidence terms.

mod decoder;
mod scale;
mod terms;

pub use decoder::LearnedDecoder;
pub use scale::normalized_scores;
pub use terms::{Coupling, Hinge, Offsets, Prototypes, SignedSum, Term};
