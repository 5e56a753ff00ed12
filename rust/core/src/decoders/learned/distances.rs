//! What the terms that measure distances to prototypes share.

use fearless_simd::prelude::*;

use super::scale::{MAX_VALUE, expect_bounded};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::real::Real;
use crate::simd::lanes::Lanes;
use crate::simd::math::ln;
use crate::simd::product::Product;

/// Added to a squared distance before its logarithm; the mean one within a class is 1.
pub(super) const DISTANCE_FLOOR: f64 = 0.05;

/// [`Product::of_distances`] for each class's prototypes. Those are listed class by class, `counts` of each.
pub(super) fn by_class<T: Real, U: Real>(
    prototypes: Matrix<'_, U>,
    counts: &[i32],
    axes: usize,
) -> Result<Vec<Product<T>>> {
    // A negative count becomes a huge one, which the shape then refuses.
    let counts = counts.iter().map(|&count| count as u32 as usize);
    prototypes.expect_shape("prototypes", [counts.clone().sum(), axes])?;
    let mut values = prototypes.to_vec().into_iter().map(U::wide);
    let of_class = |count: usize| {
        let own: Vec<f64> = values.by_ref().take(count * axes).collect();
        expect_bounded(&own)?;
        Product::of_distances(&own, axes)
    };
    counts.map(of_class).collect()
}

/// Keeps a point where its square fits `f32`.
#[inline(always)]
pub(super) fn bound<S: Simd, T: Real>(point: &mut [Lanes<T, S>]) {
    for axis in point {
        *axis = axis.min(T::of(MAX_VALUE)).max(T::of(-MAX_VALUE));
    }
}

#[inline(always)]
pub(super) fn log_distance<S: Simd, T: Real>(simd: S, squared: Lanes<T, S>) -> Lanes<T, S> {
    ln::<S, T>(simd, squared.max(T::default()) + T::of(DISTANCE_FLOOR))
}
