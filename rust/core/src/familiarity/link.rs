//! From a distance to a lower confidence.

use fearless_simd::prelude::*;

use crate::simd::math::{exp, ln};

/// Keeps the confidence of a row that is not far above that of one that is.
const MAX_LOG_ODDS: f64 = 600.0;

/// How a log distance becomes the log-odds of "none of these".
#[derive(Debug, Clone, Copy)]
pub struct Link {
    /// The weight of the log distance.
    pub slope: f64,
    /// The weight of the log-odds of the other classes.
    pub coupling: f64,
    /// What is added to those.
    pub offset: f64,
    /// A rejected row with a greater log distance is reported as unfamiliar.
    pub usual: f64,
    /// A row with a greater log distance is far.
    pub cut: f64,
}

impl Link {
    /// A probability of the winner among the classes, as one among the classes and "none of these".
    #[inline(always)]
    pub(crate) fn discount<S: Simd>(
        &self,
        simd: S,
        probability: S::f64s,
        log_distance: S::f64s,
    ) -> S::f64s {
        let inverse = probability.recip();
        let mut none = log_distance.min(1e3).mul_add(self.slope, self.offset);
        if self.coupling != 0.0 {
            none += ln::<S, f64>(simd, (inverse - 1.0).max(f64::EPSILON)) * self.coupling;
        }
        (inverse + exp::<S, f64>(simd, none.min(MAX_LOG_ODDS))).recip()
    }
}
