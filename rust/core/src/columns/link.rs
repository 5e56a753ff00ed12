//! From a linear classifier's margins to its probabilities.

use fearless_simd::prelude::*;

use crate::real::Real;
use crate::simd::lanes::Lanes;
use crate::simd::math::{softmax, softplus_tail};

/// What is done to finite margins before they are decoded, in this order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MarginLink {
    /// Each becomes the log of its sigmoid, as for classes that were trained against the rest.
    pub log_sigmoid: bool,
    /// They become their softmax.
    pub softmax: bool,
}

impl MarginLink {
    #[inline(always)]
    pub(crate) fn apply<S: Simd, T: Real>(self, simd: S, scores: &mut [Lanes<T, S>]) {
        if self.log_sigmoid {
            for score in scores.iter_mut() {
                *score = score.min(T::default()) - softplus_tail::<S, T>(simd, *score);
            }
        }
        if self.softmax {
            softmax::<S, T>(simd, scores);
        }
    }
}
