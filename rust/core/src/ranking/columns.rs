//! Each column of a score matrix as a two-sided sample of the classes that it was trained on.

use std::ops::Range;
use std::sync::Mutex;

use fearless_simd::dispatch;

use super::sample::{Sample, fixed_point};
use crate::code::Code;
use crate::compute::{Compute, map};
use crate::error::Result;
use crate::matrix::{Matrix, Order};
use crate::real::Real;

/// The most rows that one thread copies out of the matrix, unless a single column has more.
const BATCH_ROWS: usize = 1 << 24;
/// Rows read at a time, so that their cache lines serve every column of a batch.
const BLOCK: usize = 256;

/// Runs `search` on every column's sample.
pub(super) fn map_columns<T: Real, Output: Send>(
    labels: &[i64],
    scores: Matrix<'_, T>,
    code: &Code,
    weights: Option<&[f64]>,
    compute: Compute,
    search: impl Fn(usize, Sample<'_, T>, Compute) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let (rows, columns) = (labels.len(), code.columns());
    scores.expect_shape("scores", [rows, columns])?;
    let class_rows = code.count_labels(labels)?;
    let masses = fixed_point(weights, rows, |_| false)?;
    expect_finite(scores, compute)?;

    let threads = compute.threads_for(2 * rows * columns).min(columns);
    let width =
        if scores.order == Order::RowMajor { (BATCH_ROWS / rows.max(1)).clamp(1, 16) } else { 1 };
    let width = width.min(columns.div_ceil(threads));
    // Fresh memory costs as much as filling it, so finished batches hand theirs on.
    let spare = Mutex::new(Vec::new());
    let batches = compute.try_map(threads, (0..columns).step_by(width), |start| {
        let batch = start..columns.min(start + width);
        let handed_on = spare.lock().expect("no task panics").pop();
        let mut copies: Vec<_> = handed_on
            .unwrap_or_else(|| (0..width).map(|_| Column::new(masses.is_some())).collect());
        for (column, copy) in batch.clone().zip(&mut copies) {
            copy.reset(code.words().map(|word| word[column]), &class_rows);
        }
        for block in (0..rows).step_by(BLOCK) {
            for (column, copy) in batch.clone().zip(&mut copies) {
                copy.extend(
                    labels,
                    scores,
                    masses.as_deref(),
                    column,
                    block..rows.min(block + BLOCK),
                );
            }
        }
        let found = batch
            .zip(&copies)
            .map(|(column, copy)| search(column, copy.sample()?, compute.shared_by(threads)))
            .collect::<Result<Vec<_>>>();
        spare.lock().expect("no task panics").push(copies);
        found
    })?;
    Ok(batches.into_iter().flatten().collect())
}

/// Checks every score, also those of classes that their column never saw.
fn expect_finite<T: Real>(scores: Matrix<'_, T>, compute: Compute) -> Result<()> {
    let all_finite = |values: &[T]| dispatch!(compute.level, _ => values.iter().fold(true, |all, value| all & value.finite()));
    let lines = if scores.order == Order::RowMajor { scores.rows } else { scores.columns };
    // All the memory at once is faster than short lines, but it may hold more than the matrix.
    let dense = scores.data.len() == scores.rows * scores.columns;
    let finite = if dense {
        let threads = compute.threads_for(scores.data.len() / 4);
        map(threads, scores.data.chunks(1 << 18), all_finite).into_iter().all(|finite| finite)
    } else {
        (0..lines).all(|line| all_finite(scores.line(line)))
    };
    if finite { Ok(()) } else { scores.expect_finite("scores", 0..scores.rows) }
}

struct Column<T> {
    /// The code's entry for each class.
    signs: Vec<i8>,
    scores: Vec<T>,
    positive: Vec<bool>,
    masses: Option<Vec<u64>>,
    len: usize,
}

impl<T: Real> Column<T> {
    fn new(weighted: bool) -> Self {
        Self {
            signs: Vec::new(),
            scores: Vec::new(),
            positive: Vec::new(),
            masses: weighted.then(Vec::new),
            len: 0,
        }
    }

    fn reset(&mut self, signs: impl Iterator<Item = i8>, class_rows: &[usize]) {
        self.signs = signs.collect();
        let seen = self.signs.iter().zip(class_rows).filter(|(sign, _)| **sign != 0);
        // One spare place takes the rows that `extend` writes but does not keep.
        let places = seen.map(|(_, rows)| rows).sum::<usize>() + 1;
        if places > self.scores.len() {
            self.scores = vec![T::default(); places];
            self.positive = vec![false; places];
            self.masses = self.masses.take().map(|_| vec![0; places]);
        }
        self.len = 0;
    }

    fn extend(
        &mut self,
        labels: &[i64],
        scores: Matrix<'_, T>,
        masses: Option<&[u64]>,
        column: usize,
        rows: Range<usize>,
    ) {
        let (signs, kept_scores, kept_sides) =
            (&self.signs[..], &mut self.scores[..], &mut self.positive[..]);
        let mut len = self.len;
        for row in rows.clone() {
            let sign = signs[labels[row] as usize];
            kept_scores[len] = scores.get(row, column);
            kept_sides[len] = sign > 0;
            len += usize::from(sign != 0);
        }
        if let Some((kept, masses)) = self.masses.as_mut().zip(masses) {
            let mut len = self.len;
            for row in rows {
                kept[len] = masses[row];
                len += usize::from(signs[labels[row] as usize] != 0);
            }
        }
        self.len = len;
    }

    fn sample(&self) -> Result<Sample<'_, T>> {
        let masses = self.masses.as_ref().map(|masses| &masses[..self.len]);
        Sample::new("scores", &self.scores[..self.len], &self.positive[..self.len], masses)
    }
}
