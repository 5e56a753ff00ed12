//! Counting the rows of each bucket and side.
//!
//! - The slots of a block of rows are computed in vectors, which leaves one scalar increment a row.
//! - A bucket whose rows are all tied needs no sort. Watching for that doubles the time, so it is
//!   done only where the sampled scores have ties.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::bucket_map::BucketMap;
use super::sample::{Mass, ROWS_IN_LINE, Sample};
use crate::error::{Error, Result};
use crate::real::Real;
use crate::simd::list::BLOCK;

/// What one thread counted in its share of the rows. Rows of weight 0 are left out.
pub(super) struct Counts<T> {
    /// For each slot. With a power of two for a length, a mask stands in for the bounds check.
    rows: Vec<u32>,
    /// For each slot, or empty without weights.
    masses: Vec<u64>,
    /// For each bucket, the score that all its rows have. It is infinite before the first row, and
    /// NaN once two differ. Empty where ties are not watched for.
    tied: Vec<T>,
}

impl<T: Real> Counts<T> {
    /// Counts some `rows` of the sample, and checks that their scores are finite.
    #[simd]
    pub fn new<S: Simd>(
        simd: S,
        sample: &Sample<'_, T>,
        map: &BucketMap<T>,
        rows: Range<usize>,
    ) -> Result<Self> {
        let slots = 2 * map.len.next_power_of_two();
        let mut counts = Self {
            rows: vec![0; slots],
            masses: vec![0; if sample.masses.is_some() { slots } else { 0 }],
            tied: vec![T::of(f64::INFINITY); if map.has_ties { slots / 2 } else { 0 }],
        };
        let mut slots = [0; BLOCK];
        for first in rows.clone().step_by(BLOCK) {
            let block = sample.part(first..rows.end.min(first + BLOCK));
            if !map.assign(simd, block.scores, block.positive, &mut slots) {
                let row = first + block.scores.iter().take_while(|score| score.finite()).count();
                return Err(Error::NotFiniteRow { name: sample.name, row });
            }
            let slots = &slots[..block.scores.len()];
            counts.add(slots, &block);
            counts.watch_ties(slots, block.scores);
        }
        Ok(counts)
    }

    #[inline(always)]
    fn add(&mut self, slots: &[u32], block: &Sample<'_, T>) {
        let rows = &mut self.rows[..];
        let Some(last) = rows.len().checked_sub(1) else { return };
        match block.masses {
            None => {
                let mut count =
                    |slots: &[u32]| slots.iter().for_each(|&slot| rows[slot as usize & last] += 1);
                let (lines, rest) = slots.as_chunks::<ROWS_IN_LINE>();
                for (line, slots) in lines.iter().enumerate() {
                    block.prefetch(line * ROWS_IN_LINE);
                    count(slots);
                }
                count(rest);
            }
            Some(masses) => {
                let totals = &mut self.masses[..=last];
                for (&slot, &mass) in slots.iter().zip(masses) {
                    rows[slot as usize & last] += u32::from(mass > 0);
                    totals[slot as usize & last] += mass;
                }
            }
        }
    }

    #[inline(always)]
    fn watch_ties(&mut self, slots: &[u32], scores: &[T]) {
        let tied = &mut self.tied[..];
        let Some(last) = tied.len().checked_sub(1) else { return };
        for (&slot, &score) in slots.iter().zip(scores) {
            let tied = &mut tied[(slot as usize / 2) & last];
            if differ(*tied, score) {
                note_difference(tied, score);
            }
        }
    }

    #[inline(always)]
    pub fn rows(&self, bucket: usize) -> usize {
        (self.rows[2 * bucket] + self.rows[2 * bucket + 1]) as usize
    }

    #[inline(always)]
    pub fn mass(&self, bucket: usize) -> Mass {
        let of_slot =
            |slot: usize| self.masses.get(slot).copied().unwrap_or(self.rows[slot].into());
        [of_slot(2 * bucket), of_slot(2 * bucket + 1)]
    }
}

/// Unlike `!=`, this is false for NaN.
#[inline(always)]
#[allow(clippy::double_comparisons, reason = "NaN must not differ")]
fn differ<T: Real>(a: T, b: T) -> bool {
    (a < b) | (a > b)
}

/// Runs at most twice for a bucket.
#[cold]
fn note_difference<T: Real>(tied: &mut T, score: T) {
    // Adding zero turns -0.0 into 0.0.
    *tied = if tied.finite() { T::of(f64::NAN) } else { score + T::default() };
}

/// The score of all rows of a bucket if they are known to be tied, and else NaN.
#[inline(always)]
pub(super) fn tied_score<T: Real>(shares: &[Counts<T>], bucket: usize) -> T {
    let unknown = T::of(f64::NAN);
    let scores = shares.iter().filter_map(|counts| counts.tied.get(bucket).copied());
    let of_rows = scores.filter(|&score| score != T::of(f64::INFINITY));
    of_rows.reduce(|a, b| if a == b { a } else { unknown }).unwrap_or(unknown)
}
