//! From the losses of the classes to what the caller asked for.

mod confidence;
mod costs;
mod outputs;
mod rejector;
mod saturation;
mod shortlist;

pub use confidence::Confidence;
pub use costs::ExpectedCosts;
pub use outputs::{Outputs, Table};
pub(crate) use rejector::Decoded;
pub use rejector::Rejector;
