//! Newton's step for many features, by conjugate gradients.
//!
//! Only rows with some curvature are in the Hessian, and for the squared hinge those are few. They
//! are taken out first, with the features that they use. Any other feature has only its penalty, so
//! its step needs no solving.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::rows::{Rows, dot};

/// The step is good enough when the squared residual has fallen to this share.
const RESIDUAL_SHARE: f64 = 0.01;
const MAX_ITERATIONS: usize = 200;
/// The diagonal's share in the preconditioner (Hsia, Chiang and Lin, 2018). In full it spreads the
/// many eigenvalues that the penalty alone leaves equal.
const DIAGONAL_SHARE: f64 = 0.01;

#[simd]
pub(super) fn step<S: Simd>(
    simd: S,
    rows: &Rows<'_>,
    curvatures: &[f64],
    penalties: &[f64],
    gradient: &[f64],
) -> Vec<f64> {
    let places: Vec<usize> = (0..curvatures.len()).filter(|&row| curvatures[row] > 0.0).collect();
    let curvatures: Vec<f64> = places.iter().map(|&row| curvatures[row]).collect();
    let active = rows.subset(&places);
    let narrow =
        solve(simd, &active, &curvatures, &active.narrow(penalties), active.narrow(gradient));
    let alone = |(slope, penalty): (&f64, &f64)| -slope / penalty.max(f64::MIN_POSITIVE);
    let mut step: Vec<f64> = gradient.iter().zip(penalties).map(alone).collect();
    active.widen(&narrow, &mut step);
    step
}

#[inline(always)]
fn solve<S: Simd>(
    simd: S,
    rows: &Rows<'_>,
    curvatures: &[f64],
    penalties: &[f64],
    mut residual: Vec<f64>,
) -> Vec<f64> {
    let width = residual.len();
    let mut scales = vec![0.0; width];
    rows.accumulate_squares(curvatures, &mut scales);
    for (scale, penalty) in scales.iter_mut().zip(penalties) {
        *scale = (DIAGONAL_SHARE * *scale + penalty).max(1e-30).recip();
    }
    let mut step = vec![0.0; width];
    let mut direction = vec![0.0; width];
    let mut product = vec![0.0; width];
    let mut moves = vec![0.0; curvatures.len()];
    let mut goal = None;
    let mut last_size = f64::INFINITY;
    for _ in 0..MAX_ITERATIONS {
        for ((scaled, residual), scale) in product.iter_mut().zip(&residual).zip(&scales) {
            *scaled = residual * scale;
        }
        let size = dot(simd, &product, &residual);
        if size <= *goal.get_or_insert(RESIDUAL_SHARE * size) {
            break;
        }
        let kept = size / last_size;
        last_size = size;
        for ((entry, product), penalty) in direction.iter_mut().zip(&mut product).zip(penalties) {
            *entry = kept * *entry - *product;
            *product = penalty * *entry;
        }
        rows.score(simd, &direction, &mut moves);
        moves.iter_mut().zip(curvatures).for_each(|(shift, curvature)| *shift *= curvature);
        rows.accumulate(simd, &moves, &mut product);
        let length = size / dot(simd, &direction, &product);
        if !length.is_finite() {
            break;
        }
        step.iter_mut().zip(&direction).for_each(|(sum, entry)| *sum += length * entry);
        residual.iter_mut().zip(&product).for_each(|(sum, entry)| *sum += length * entry);
    }
    step
}
