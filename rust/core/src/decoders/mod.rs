//! From a tile of column scores to a loss for each class.

mod bands;
mod decoder;
pub(crate) mod given;
mod learned;
mod loss;
mod requirements;
pub(crate) mod top_two;

pub use bands::{Band, band_sides};
pub use decoder::Decoder;
pub use given::ClassColumns;
pub(crate) use learned::Block;
pub use learned::{
    Coupling, Hinge, LearnedDecoder, LogProbability, Neighbourhood, Offsets, Prototypes, Reranking,
    SignedSum, Term, normalized_scores,
};
pub use loss::{ClassLosses, Loss, LossDecoder, Weights};
