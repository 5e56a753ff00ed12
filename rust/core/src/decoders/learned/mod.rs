//! The learned decoder: each class's logit is a weighted sum of evidence terms, and the closest
//! classes are then ranked again by their distance from the row.

mod block;
mod decoder;
mod distances;
mod neighbourhood;
mod reranking;
mod scale;
mod terms;

pub(crate) use block::Block;
pub use decoder::LearnedDecoder;
pub use neighbourhood::Neighbourhood;
pub use reranking::Reranking;
pub use scale::normalized_scores;
pub use terms::{Coupling, Hinge, LogProbability, Offsets, Prototypes, SignedSum, Term};
