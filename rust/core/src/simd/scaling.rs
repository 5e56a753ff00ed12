//! The scaling that a pipeline applies to its features, done as they are read.

use fearless_simd::prelude::*;

use super::lanes::Lanes;
use crate::real::Real;

/// A column of the input becomes `(x - center) * factor`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scaling<T> {
    pub center: T,
    pub factor: T,
}

/// Scales a column's value. There is one scaling for each column, or none.
#[inline(always)]
pub(crate) fn scale_entry<T: Real>(
    scaling: &[Scaling<T>],
    (column, value): (usize, T),
) -> (usize, T) {
    (column, scaling.get(column).map_or(value, |own| (value - own.center) * own.factor))
}

/// The same for the first tile of `strip`.
#[inline(always)]
pub(crate) fn scale_tile<S: Simd, T: Real>(scaling: &[Scaling<T>], strip: &mut [Lanes<T, S>]) {
    for (value, own) in strip.iter_mut().zip(scaling) {
        *value = (*value - own.center) * own.factor;
    }
}
