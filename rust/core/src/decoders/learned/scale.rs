//! Keeps scores and learned values in a range where no evidence term overflows.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::Compute;
use crate::error::{Result, expect_all};
use crate::matrix::Matrix;
use crate::real::Real;
use crate::simd::lanes::{Lanes, max_abs, zeros};
use crate::simd::tile::{MAX_LANES, load, store};

/// A row with a larger score, in units of the scale, is shrunk as a whole.
const MAX_SCORE: f64 = 1e4;
/// Bounds what was learned and where a row is projected to, so that squares fit `f32`.
pub(super) const MAX_VALUE: f64 = 1e15;

pub(super) fn expect_bounded(values: &[f64]) -> Result<()> {
    expect_all("a learned value", values, "at most 1e15 in size", |value| value.abs() <= MAX_VALUE)
}

/// The typical size of a score.
#[derive(Debug, Clone, Copy)]
pub(super) struct Scale<T>(T);

impl<T: Real> Scale<T> {
    pub fn new(scale: f64) -> Result<Self> {
        expect_all("scale", &[scale], "above 0", |scale| scale > 0.0)?;
        Ok(Self(T::of(scale.clamp(1.0 / T::MAX.wide(), T::MAX.wide()))))
    }

    /// Divides each row by the scale, or by more if that would leave a score past the limit.
    #[inline(always)]
    pub fn normalize<S: Simd>(self, scores: &mut [Lanes<T, S>], max_abs: Lanes<T, S>) {
        let factor = (max_abs * T::of(1.0 / MAX_SCORE)).max(self.0).recip();
        for score in scores {
            *score *= factor;
        }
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
    let lanes = Lanes::<f64, S>::LEN;
    let columns = scores.columns();
    let mut tile = zeros::<S, f64>(simd, columns.next_multiple_of(MAX_LANES));
    for (first, block) in (0..).step_by(lanes).zip(table.chunks_mut(lanes * columns)) {
        let rows = first..first + block.len() / columns;
        for (row, entries) in rows.clone().zip(block.chunks_exact_mut(columns)) {
            for (column, entry) in entries.iter_mut().enumerate() {
                *entry = scores.get(row, column).wide();
            }
        }
        load(simd, &Matrix::row_major(block, columns)?, [0, rows.len()], &mut tile);
        let tile = &mut tile[..columns];
        let largest = max_abs::<S, f64>(simd, tile);
        if !largest.is_finite().all_true() {
            scores.expect_finite("scores", rows.clone())?;
        }
        scale.normalize::<S>(tile, largest);
        store::<S, f64>(simd, tile, rows.len(), block);
    }
    Ok(())
}
