//! Keeps scores and learned values in a range where no evidence term overflows.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::Compute;
use crate::error::{Result, expect_all};
use crate::matrix::{Matrix, Order};
use crate::real::Real;
use crate::simd::lanes::{Lanes, splat};

/// A row with a larger score, in units of the scale, is shrunk as a whole.
const MAX_SCORE: f64 = 1e4;
/// Bounds what was learned and where a row is projected to, so that squares fit `f32`.
pub(super) const MAX_VALUE: f64 = 1e15;
/// Scores that [`normalized_scores`] takes at a time, so that they stay in the nearest cache.
const BLOCK: usize = 1024;

pub(super) fn expect_bounded(values: &[f64]) -> Result<()> {
    expect_all("a learned value", values, "at most 1e15 in size", |value| value.abs() <= MAX_VALUE)
}

/// The typical size of a score.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale<T>(T);

impl<T: Real> Scale<T> {
    pub fn new(scale: f64) -> Result<Self> {
        expect_all("scale", &[scale], "above 0", |scale| scale > 0.0)?;
        Ok(Self(T::of(scale.clamp(T::MIN_POSITIVE.wide(), T::MAX.wide()))))
    }

    /// What a row with this largest magnitude is multiplied by: one over the scale, or less if that
    /// would leave a score past the limit.
    #[inline(always)]
    pub fn factor<S: Simd>(self, max_abs: Lanes<T, S>) -> Lanes<T, S> {
        (max_abs * T::of(1.0 / MAX_SCORE)).max(self.0).recip()
    }
}

/// The scores as a learned decoder with this `scale` reads them in `f64`, row by row.
pub fn normalized_scores<T: Real>(
    scores: Matrix<'_, T>,
    scale: f64,
    compute: Compute,
) -> Result<Vec<f64>> {
    let scale = Scale::new(scale)?;
    let mut table = vec![0.0; scores.rows() * scores.columns()];
    if !table.is_empty() {
        dispatch!(compute.level, simd => normalize_rows(simd, scores, scale, &mut table))?;
    }
    Ok(table)
}

#[simd]
fn normalize_rows<S: Simd, T: Real>(
    simd: S,
    scores: Matrix<'_, T>,
    scale: Scale<f64>,
    table: &mut [f64],
) -> Result<()> {
    let columns = scores.columns();
    let block_rows = BLOCK.div_ceil(columns);
    let factor_for = |max_abs: f64| scale.factor::<S>(splat(simd, max_abs))[0];
    for (first, block) in (0..).step_by(block_rows).zip(table.chunks_mut(block_rows * columns)) {
        widen(scores, first, block);
        let largest = largest_magnitude(block);
        if !largest.is_finite() {
            scores.expect_finite("scores", first..first + block.len() / columns)?;
        }
        // Rows are seldom past the limit, and a block with none has one factor for all.
        let run = if factor_for(largest) == factor_for(0.0) { block.len() } else { columns };
        for entries in block.chunks_mut(run) {
            let factor = factor_for(largest_magnitude(entries));
            entries.iter_mut().for_each(|entry| *entry *= factor);
        }
    }
    Ok(())
}

/// Fills `block` with the rows from row `first` on.
#[inline(always)]
fn widen<T: Real>(scores: Matrix<'_, T>, first: usize, block: &mut [f64]) {
    let columns = scores.columns();
    if let (Order::RowMajor, Some(all)) = (scores.order(), scores.packed()) {
        for (entry, score) in block.iter_mut().zip(&all[first * columns..]) {
            *entry = score.wide();
        }
        return;
    }
    for (row, entries) in (first..).zip(block.chunks_exact_mut(columns)) {
        for (column, entry) in entries.iter_mut().enumerate() {
            *entry = scores.get(row, column).wide();
        }
    }
}

/// As integers, magnitudes keep their order and NaN ranks above them all.
#[inline(always)]
fn largest_magnitude(values: &[f64]) -> f64 {
    f64::from_bits(values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())))
}
