//! From the losses of the classes to what the caller asked for.

mod rejector;

pub use rejector::{Confidence, Outputs, Rejector, Table};
