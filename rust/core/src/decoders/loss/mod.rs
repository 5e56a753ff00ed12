//! Loss decoding: a class's loss is a weighted sum, over the columns, of a loss of each margin.

mod class_losses;
mod decoder;
mod extreme;

pub use class_losses::{ClassLosses, Loss, Weights};
pub use decoder::LossDecoder;
