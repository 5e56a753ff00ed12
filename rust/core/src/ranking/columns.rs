//! Each column of a score matrix as a two-sided sample of the classes that it was trained on.
//!
//! Columns are copied in batches. A row's label is looked up once for the batch, as a bit for each
//! of its columns, and each column then tests its own bit in vectors.

use std::ops::Range;
use std::sync::Mutex;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::rows::Rows;
use super::sample::{Sample, fixed_point};
use crate::code::{Code, check_labels};
use crate::compute::{Compute, map};
use crate::error::Result;
use crate::matrix::{Matrix, Order};
use crate::real::Real;
use crate::simd::lanes::{Lanes, zeros};
use crate::simd::list::{BLOCK, NO_PLACES, list};
use crate::simd::tile::{MAX_LANES, gather};

/// The most rows that one thread copies out of the matrix, unless a single column has more.
const BATCH_ROWS: usize = 1 << 24;
/// The most columns in a batch. Each has a bit for "positive", and this far up one for "trained on".
const BATCH_COLUMNS: usize = 16;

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
    let masses = fixed_point(weights, rows, |_| false)?;
    let masses = masses.as_deref();
    // Counting finds some score that is not finite, but the message is about the first.
    let explain = |error| scores.expect_finite("scores", 0..rows).err().unwrap_or(error);
    if let (1, Some(column)) = (columns, scores.packed()) {
        let positive = sides_of_only_column(labels, code, compute)?;
        let sample = Sample::new("scores", column, &positive, masses)?;
        return Ok(vec![search(0, sample, compute).map_err(explain)?]);
    }
    check_labels(labels, code.classes())?;

    let threads = compute.threads_for(2 * rows * columns).min(columns);
    let widest = (BATCH_ROWS / rows.max(1)).clamp(1, BATCH_COLUMNS);
    let batches = columns.div_ceil(widest).next_multiple_of(threads).min(columns);
    let width = columns.div_ceil(batches);
    let batches =
        (0..batches).map(|batch| batch * columns / batches..(batch + 1) * columns / batches);
    // Fresh memory costs as much as filling it, so finished batches hand theirs on.
    let spare = Mutex::new(Vec::new());
    let found = compute.try_map(threads, batches, |batch| {
        let recycled = spare.lock().expect("no task panics").pop();
        let mut copies: Vec<_> = recycled.unwrap_or_else(|| vec![Column::default(); width]);
        let table = Table { labels, scores, code, masses };
        dispatch!(compute.level, simd => table.copy(simd, batch.clone(), &mut copies))?;
        let own = compute.shared_by(threads);
        let found = batch
            .zip(&copies)
            .map(|(column, copy)| search(column, copy.sample(masses)?, own).map_err(explain))
            .collect::<Result<Vec<_>>>();
        spare.lock().expect("no task panics").push(copies);
        found
    })?;
    Ok(found.into_iter().flatten().collect())
}

/// With one column there are no others to share among threads, so they share the rows.
fn sides_of_only_column(labels: &[i64], code: &Code, compute: Compute) -> Result<Vec<bool>> {
    const PART: usize = 1 << 16;
    let of_class: Vec<bool> = code.entries().iter().map(|&sign| sign > 0).collect();
    let mut positive = vec![false; labels.len()];
    let tasks = positive.chunks_mut(PART).zip(labels.chunks(PART));
    let known = map(
        compute.threads_for(labels.len() / 2),
        tasks,
        |(positive, labels)| dispatch!(compute.level, _ => look_up(&of_class, labels, positive)),
    );
    if known.contains(&false) {
        check_labels(labels, code.classes())?;
    }
    Ok(positive)
}

/// Writes each label's entry of `of_class`, and tells whether all have one.
#[inline(always)]
fn look_up(of_class: &[bool], labels: &[i64], sides: &mut [bool]) -> bool {
    let mut known = true;
    let rows = sides.iter_mut().zip(labels);
    if of_class.len() <= 64 {
        // A table that fits a register is read in vectors.
        let bits = of_class.iter().rev().fold(0, |bits, &side| 2 * bits + u64::from(side));
        for (side, &label) in rows {
            known &= (label as u64) < of_class.len() as u64;
            *side = (bits >> (label & 63)) & 1 == 1;
        }
        return known;
    }
    for (side, &label) in rows {
        known &= (label as u64) < of_class.len() as u64;
        *side = of_class.get(label as usize) == Some(&true);
    }
    known
}

/// Checked labels, and the scores of their rows.
struct Table<'a, T> {
    labels: &'a [i64],
    scores: Matrix<'a, T>,
    code: &'a Code,
    masses: Option<&'a [u64]>,
}

impl<'a, T: Real> Table<'a, T> {
    /// Fills one of `copies` for each column of the batch.
    #[simd]
    fn copy<S: Simd>(
        &self,
        simd: S,
        batch: Range<usize>,
        copies: &mut [Column<'a, T>],
    ) -> Result<()> {
        let bits_of_class: Vec<u32> =
            self.code.words().map(|word| sign_bits(&word[batch.clone()])).collect();
        let in_all = bits_of_class.iter().fold(u32::MAX, |all, bits| all & bits);
        let is_row_major = self.scores.order() == Order::RowMajor;
        for ((bit, column), copy) in batch.clone().enumerate().zip(&mut *copies) {
            copy.keeps_all = in_all >> (BATCH_COLUMNS + bit) & 1 == 1;
            copy.borrowed = (copy.keeps_all && !is_row_major).then(|| self.scores.line(column));
            copy.clear(self.labels.len());
        }

        let mut bits = [0; BLOCK];
        let mut sides = [false; BLOCK];
        let mut places = NO_PLACES;
        let mut tile = zeros::<S, T>(simd, batch.len());
        let mut transposed =
            vec![[T::default(); BLOCK]; if is_row_major { batch.len() } else { 0 }];
        for first in (0..self.labels.len()).step_by(BLOCK) {
            let rows = first..self.labels.len().min(first + BLOCK);
            for (bits, &label) in bits.iter_mut().zip(&self.labels[rows.clone()]) {
                *bits = bits_of_class[label as usize];
            }
            if is_row_major {
                self.transpose(simd, rows.clone(), batch.clone(), &mut tile, &mut transposed);
            }
            for ((bit, column), copy) in batch.clone().enumerate().zip(&mut *copies) {
                let scores = match transposed.get(bit) {
                    Some(block) => &block[..rows.len()],
                    None => &self.scores.line(column)[rows.clone()],
                };
                let is_positive = |bits: u32| bits >> bit & 1 == 1;
                if copy.keeps_all {
                    for (side, &bits) in sides.iter_mut().zip(&bits) {
                        *side = is_positive(bits);
                    }
                    copy.rows.positive.extend_from_slice(&sides[..rows.len()]);
                    if is_row_major {
                        copy.rows.scores.extend_from_slice(scores);
                    }
                    continue;
                }
                // The scores that are left out must be finite too.
                if !scores.iter().fold(true, |all, score| all & score.finite()) {
                    self.scores.expect_finite("scores", 0..rows.end)?;
                }
                let trained = 1u32 << (BATCH_COLUMNS + bit);
                let kept = list(
                    simd,
                    &bits,
                    rows.len(),
                    #[inline(always)]
                    |bits| (bits & trained).simd_eq(trained),
                    &mut places,
                );
                let kept = kept.iter().map(|&place| place as usize % BLOCK);
                copy.rows.positive.extend(kept.clone().map(|place| is_positive(bits[place])));
                copy.rows.scores.extend(kept.clone().map(|place| scores[place]));
                if let Some(masses) = self.masses {
                    copy.rows.masses.extend(kept.map(|place| masses[first + place]));
                }
            }
        }
        Ok(())
    }

    /// Writes a block of rows of a row-major matrix, column by column.
    #[simd]
    fn transpose<S: Simd>(
        &self,
        simd: S,
        rows: Range<usize>,
        batch: Range<usize>,
        tile: &mut [Lanes<T, S>],
        transposed: &mut [[T; BLOCK]],
    ) {
        let lanes = Lanes::<T, S>::LEN;
        let ahead = 4 * MAX_LANES * self.scores.stride();
        for first in rows.clone().step_by(lanes) {
            let lines = self.scores.rows_from([first, lanes]);
            gather(simd, |lane| &lines(lane)[batch.clone()], ahead, tile);
            for (block, vector) in transposed.iter_mut().zip(&*tile) {
                vector.store_slice(&mut block[first - rows.start..][..lanes]);
            }
        }
    }
}

/// A bit for each positive entry, and a higher one for each that is not zero.
fn sign_bits(signs: &[i8]) -> u32 {
    let of_sign = |sign: i8| u32::from(sign > 0) | u32::from(sign != 0) << BATCH_COLUMNS;
    signs.iter().rev().fold(0, |bits, &sign| bits << 1 | of_sign(sign))
}

/// One column's rows. Only what its sample cannot borrow is copied.
#[derive(Clone, Default)]
struct Column<'a, T> {
    /// Whether the column was trained on every class.
    keeps_all: bool,
    /// The column itself, if it is contiguous and keeps every row.
    borrowed: Option<&'a [T]>,
    rows: Rows<T>,
}

impl<T: Real> Column<'_, T> {
    /// Leaves room for all rows. Pages that are never written cost nothing.
    fn clear(&mut self, rows: usize) {
        self.rows.scores.clear();
        self.rows.scores.reserve(if self.borrowed.is_some() { 0 } else { rows });
        self.rows.positive.clear();
        self.rows.positive.reserve(rows);
        self.rows.masses.clear();
    }

    fn sample<'b>(&'b self, all_masses: Option<&'b [u64]>) -> Result<Sample<'b, T>> {
        let scores = self.borrowed.unwrap_or(&self.rows.scores);
        let masses = all_masses.map(|all| if self.keeps_all { all } else { &self.rows.masses[..] });
        Sample::new("scores", scores, &self.rows.positive, masses)
    }
}
