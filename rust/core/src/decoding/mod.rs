//! From features or column scores to decisions, in one pass.
//!
//! Rows are taken a tile at a time, one row in each vector lane, through three stages:
//! [`Columns`] turn features into column scores, a [`Decoder`] turns those into a loss for each
//! class, and a [`Verdict`] turns the losses into what the caller asked for. Lanes never mix, so a
//! row's result does not depend on its batch, the memory layout or the threads.

mod columns;
mod coupling;
mod extreme;
mod lanes;
mod learned;
mod loss;
mod loss_decoder;
mod model;
mod podium;
mod product;
mod sums;
mod tile;
mod verdict;

pub use columns::{Columns, Kernel};
pub use learned::{Learned, LearnedDecoder};
pub use loss::{ClassLosses, Loss, Weights};
pub use loss_decoder::LossDecoder;
pub use model::{Decoder, Input, Model};
pub use verdict::{Confidence, Outputs, Table, Verdict};
