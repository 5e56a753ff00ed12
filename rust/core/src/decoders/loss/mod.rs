//! Loss decoding: a class's loss is a weighted sum, over the columns, of a loss of each margin.

mod class_losses;
mod decoder;
mod extreme;
mod function;
mod weights;

pub use class_losses::ClassLosses;
pub use decoder::LossDecoder;
pub use function::Loss;
pub use weights::Weights;
