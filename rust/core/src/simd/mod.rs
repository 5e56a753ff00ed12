//! Vector building blocks that know nothing of classes or codes.
//!
//! A tile is a few rows, one in each vector lane, held as one vector for each column. Lanes never
//! mix, so a row's result does not depend on its batch, the memory layout or the threads.
//! A strip is a few tiles, one after the other.

pub(crate) mod lanes;
pub(crate) mod list;
pub(crate) mod math;
pub(crate) mod prefetch;
pub(crate) mod product;
pub(crate) mod scaling;
pub(crate) mod sums;
pub(crate) mod tile;
