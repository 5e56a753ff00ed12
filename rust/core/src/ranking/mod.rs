//! Everything that needs rows in the order of a score: hulls, bands and error-reject curves.
//!
//! Only a curve needs all rows sorted. The others count the rows in buckets, see from the counts
//! which buckets could hold the answer, and sort those alone. The results are exact either way.

mod bands;
mod buckets;
mod columns;
mod costs;
mod curve;
mod hull;
mod roc;
mod sample;
mod sort;
mod spread;

pub use bands::{cost_bands, rate_bands};
pub use costs::{Costs, Tangent, band_tangents};
pub use curve::{Curve, CurveHull, error_reject_curve, error_reject_hull, trimmed_loss_hull};
pub use roc::{RocHull, roc_hull};
