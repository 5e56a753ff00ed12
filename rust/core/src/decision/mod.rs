//! From the losses of the classes to what the caller asked for.

mod confidence;
mod outputs;
mod rejector;

pub use confidence::Confidence;
pub use outputs::{Outputs, Table};
pub(crate) use rejector::Decoded;
pub use rejector::Rejector;
