//! Everything that needs rows in the order of a score: hulls, bands and error-reject curves.
//!
//! Only a curve needs all rows sorted. The others count the rows in buckets, see from the counts
//! which buckets could hold the answer, and sort those alone. The results are exact either way.

mod bucket_map;
mod buckets;
mod columns;
mod cost_bands;
mod counts;
mod curve;
mod curve_hull;
mod cuts;
mod gather;
mod hull;
mod rate_bands;
mod roc;
mod rows;
mod sample;
mod sort;
mod sorted;
mod tangents;
mod trimmed_loss;

pub use cost_bands::cost_bands;
pub use curve::{Curve, error_reject_curve};
pub use curve_hull::{CurveHull, error_reject_hull};
pub use rate_bands::rate_bands;
pub use roc::{RocHull, roc_hull};
pub use tangents::{Costs, Tangent, band_tangents};
pub use trimmed_loss::trimmed_loss_hull;
