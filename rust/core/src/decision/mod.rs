//! From the losses of the classes to what the caller asked for.

mod confidence;
mod costs;
mod decoded;
mod outputs;
mod rejector;
mod rivals;
mod saturation;
mod shortlist;
mod table;
mod wide;

pub use confidence::Confidence;
pub use costs::ExpectedCosts;
pub(crate) use decoded::Decoded;
pub use outputs::{Outputs, Table};
pub use rejector::Rejector;
