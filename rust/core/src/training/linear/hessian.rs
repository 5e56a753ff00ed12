//! Newton's step for few features, from the Hessian itself.
//!
//! The plain algorithm sums `curvature * outer(row, row)` over all rows at every step. But few
//! curvatures change between two steps, or between two folds, so the sum is kept and only those
//! rows are added again, with the difference. The gradient is always exact, so a Hessian that is a
//! little stale costs at most another step.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::rows::{ROW_MULTIPLE, add_scaled, dot};

/// A row is added again when its curvature has changed by more than this share.
const STALE_SHARE: f64 = 0.05;
/// A diagonal entry that falls to this share of its peak has lost too many digits.
const CANCELLED_SHARE: f64 = 1e-7;
/// The least share of its diagonal entry that a pivot keeps, whatever rounding did to it.
const MIN_PIVOT: f64 = 1e-14;
const GROUP: usize = 4;

/// The losses' part of the Hessian.
#[derive(Clone)]
pub(super) struct Hessian {
    width: usize,
    /// A square whose lower triangle counts.
    sums: Vec<f64>,
    /// The curvature with which each row is in `sums`.
    curvatures: Vec<f64>,
    peaks: Vec<f64>,
}

impl Hessian {
    pub fn new(rows: usize, width: usize) -> Self {
        let sums = vec![0.0; width * width];
        Self { width, sums, curvatures: vec![0.0; rows], peaks: vec![0.0; width] }
    }

    pub fn update<S: Simd>(&mut self, simd: S, lines: &[&[f64]], curvatures: &[f64]) {
        self.add_changes(simd, lines, curvatures);
        let mut has_cancelled = false;
        for (peak, &entry) in self.peaks.iter_mut().zip(self.sums.iter().step_by(self.width + 1)) {
            has_cancelled |= entry + 1.0 < CANCELLED_SHARE * *peak;
            *peak = peak.max(entry);
        }
        if has_cancelled {
            *self = Self::new(lines.len(), self.width);
            self.update(simd, lines, curvatures);
        }
    }

    #[simd]
    fn add_changes<S: Simd>(&mut self, simd: S, lines: &[&[f64]], curvatures: &[f64]) {
        let Some(&any) = lines.first() else { return };
        let mut group = [(any, 0.0); GROUP];
        let mut count = 0;
        for ((&line, &new), old) in lines.iter().zip(curvatures).zip(&mut self.curvatures) {
            let change = new - *old;
            let is_stale = change.abs() > STALE_SHARE * *old;
            *old = if is_stale { new } else { *old };
            group[count % GROUP] = (line, change);
            count += usize::from(is_stale);
            if count == GROUP {
                add_outer_products(simd, group, &mut self.sums);
                count = 0;
            }
        }
        group[count..].fill((any, 0.0));
        add_outer_products(simd, group, &mut self.sums);
    }

    /// Solves `(Hessian + penalties) step = -gradient` by Cholesky's method.
    #[simd]
    pub fn step<S: Simd>(&self, simd: S, penalties: &[f64], gradient: &[f64]) -> Vec<f64> {
        let width = self.width;
        let mut factor = self.sums.clone();
        let mut step: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
        for row in 0..width {
            let (above, own) = factor.split_at_mut(row * width);
            for (column, other) in above.chunks_exact(width).enumerate() {
                own[column] = (own[column] - dot(simd, other, &own[..column])) / other[column];
            }
            let entry = own[row].max(0.0) + penalties[row];
            let pivot = entry - dot(simd, own, &own[..row]);
            own[row] = pivot.max(MIN_PIVOT * entry).max(1e-30).sqrt();
            step[row] = (step[row] - dot(simd, own, &step[..row])) / own[row];
        }
        for (row, own) in factor.chunks_exact(width).enumerate().rev() {
            let value = step[row] / own[row];
            step[row] = value;
            step[..row].iter_mut().zip(own).for_each(|(entry, factor)| *entry -= factor * value);
        }
        step
    }
}

#[inline(always)]
fn add_outer_products<S: Simd>(simd: S, rows: [(&[f64], f64); GROUP], sums: &mut [f64]) {
    for (feature, sums) in sums.chunks_exact_mut(rows[0].0.len()).enumerate() {
        let mut scaled = rows;
        scaled.iter_mut().for_each(|(line, factor)| *factor *= line[feature]);
        add_scaled(simd, scaled, &mut sums[..(feature + 1).next_multiple_of(ROW_MULTIPLE)]);
    }
}
