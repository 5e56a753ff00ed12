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
/// Rows read at a time, so that their cache lines serve every column of a batch. An offset among
/// them fits a byte.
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
    let rows = labels.len();
    let columns = code.columns();
    scores.expect_shape("scores", [rows, columns])?;
    code.check_labels(labels)?;
    let masses = fixed_point(weights, rows, |_| false)?;
    expect_finite(scores, compute)?;

    let threads = compute.threads_for(2 * rows * columns).min(columns);
    let width = match scores.order() {
        Order::RowMajor => (BATCH_ROWS / rows.max(1)).clamp(1, 16),
        Order::ColumnMajor => 1,
    };
    let width = width.min(columns.div_ceil(threads));
    // Fresh memory costs as much as filling it, so finished batches hand theirs on.
    let spare = Mutex::new(Vec::new());
    let batches = compute.try_map(threads, (0..columns).step_by(width), |start| {
        let batch = start..columns.min(start + width);
        let recycled = spare.lock().expect("no task panics").pop();
        let allocate = || (0..width).map(|_| Column::new(rows, masses.as_deref())).collect();
        let mut copies: Vec<_> = recycled.unwrap_or_else(allocate);
        for (column, copy) in batch.clone().zip(&mut copies) {
            copy.reset(code, scores, column);
        }
        for block in (0..rows).step_by(BLOCK) {
            for (column, copy) in batch.clone().zip(&mut copies) {
                copy.extend(labels, scores, column, block..rows.min(block + BLOCK));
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
    let all_finite = |values: &[T]| {
        let flags = values.iter().map(|value| value.finite());
        dispatch!(compute.level, _ => flags.fold(true, |all, finite| all & finite))
    };
    let finite = match scores.packed() {
        Some(entries) => {
            let threads = compute.threads_for(entries.len() / 4);
            map(threads, entries.chunks(1 << 18), all_finite).into_iter().all(|finite| finite)
        }
        None => scores.lines().all(all_finite),
    };
    if finite { Ok(()) } else { scores.expect_finite("scores", 0..scores.rows()) }
}

/// One column's rows. Only what its sample cannot borrow is written, and untouched pages are free.
struct Column<'a, T> {
    /// The code's entry for each class.
    signs: Vec<i8>,
    /// The column itself, if it is contiguous and keeps every row.
    whole: Option<&'a [T]>,
    all_masses: Option<&'a [u64]>,
    scores: Vec<T>,
    positive: Vec<bool>,
    masses: Vec<u64>,
    len: usize,
}

impl<'a, T: Real> Column<'a, T> {
    fn new(rows: usize, all_masses: Option<&'a [u64]>) -> Self {
        let scores = vec![T::default(); rows];
        let positive = vec![false; rows];
        let masses = vec![0; all_masses.map_or(0, <[u64]>::len)];
        Self { signs: Vec::new(), whole: None, all_masses, scores, positive, masses, len: 0 }
    }

    fn reset(&mut self, code: &Code, scores: Matrix<'a, T>, column: usize) {
        self.signs = code.words().map(|word| word[column]).collect();
        let contiguous = match scores.order() {
            Order::ColumnMajor => Some(scores.line(column)),
            Order::RowMajor => scores.packed().filter(|_| scores.columns() == 1),
        };
        self.whole = contiguous.filter(|_| !self.signs.contains(&0));
        self.len = 0;
    }

    fn extend(&mut self, labels: &[i64], scores: Matrix<'_, T>, column: usize, rows: Range<usize>) {
        let labels = &labels[rows.clone()];
        let places = self.len..self.len + rows.len();
        let signs = labels.iter().map(|&label| self.signs[label as usize]);
        let sides = &mut self.positive[places.clone()];
        if self.whole.is_some() {
            sides.iter_mut().zip(signs).for_each(|(side, sign)| *side = sign > 0);
            self.len = rows.end;
            return;
        }
        // Every row is listed, and the next overwrites it unless it is kept: no branch to miss.
        let mut kept = [0u8; BLOCK];
        let mut count = 0;
        for (offset, sign) in signs.enumerate() {
            kept[count % BLOCK] = offset as u8;
            sides[count] = sign > 0;
            count += usize::from(sign != 0);
        }
        let kept = kept[..count].iter().map(|&offset| rows.start + usize::from(offset));
        let copies = self.scores[places.clone()].iter_mut().zip(kept.clone());
        match scores.order() {
            Order::RowMajor => copies.for_each(|(score, row)| *score = scores.line(row)[column]),
            Order::ColumnMajor => {
                let values = scores.line(column);
                copies.for_each(|(score, row)| *score = values[row]);
            }
        }
        if let Some(masses) = self.all_masses {
            self.masses[places].iter_mut().zip(kept).for_each(|(mass, row)| *mass = masses[row]);
        }
        self.len += count;
    }

    fn sample(&self) -> Result<Sample<'_, T>> {
        let positive = &self.positive[..self.len];
        if let Some(whole) = self.whole {
            return Sample::new("scores", whole, positive, self.all_masses);
        }
        let masses = self.all_masses.map(|_| &self.masses[..self.len]);
        Sample::new("scores", &self.scores[..self.len], positive, masses)
    }
}
