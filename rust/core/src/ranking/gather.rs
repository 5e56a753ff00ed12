//! Copying the rows of some runs of buckets, each to its own run.
//!
//! Whether a row is wanted cannot be predicted, so the wanted rows of a block are first listed
//! without a branch. Where two ranges of buckets cover the runs closely, as for the two ends of a
//! band, vectors do that by comparing. Otherwise each row looks its bucket up.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::bucket_map::BucketMap;
use super::rows::RowsMut;
use super::sample::{ROWS_IN_LINE, Sample};
use crate::real::Real;
use crate::simd::list::{BLOCK, NO_PLACES, Places, list};
use crate::simd::prefetch::prefetch;

/// The run of a bucket that is in none.
const NO_RUN: u32 = u32::MAX;
/// How many rows ahead a run is prefetched. The processor cannot follow so many runs at once.
const AHEAD: usize = 32;

/// Where one thread puts its rows of one run.
pub(super) struct Stretch<'a, T> {
    rows: RowsMut<'a, T>,
    filled: usize,
}

impl<'a, T: Real> Stretch<'a, T> {
    pub fn new(rows: RowsMut<'a, T>) -> Self {
        Self { rows, filled: 0 }
    }

    #[inline(always)]
    fn push(&mut self, score: T, positive: bool, mass: Option<u64>) {
        let place = self.filled;
        self.filled += 1;
        // Adding zero turns -0.0 into 0.0.
        self.rows.scores[place] = score + T::default();
        self.rows.positive[place] = positive;
        if let Some(mass) = mass {
            self.rows.masses[place] = mass;
        }
        prefetch(self.rows.scores, place + AHEAD);
    }
}

pub(super) struct Selection<'a, T> {
    map: &'a BucketMap<T>,
    run_of_bucket: Vec<u32>,
    /// Whether each bucket is in a run. With a power of two for a length, a mask stands in for the
    /// bounds check.
    wanted: Vec<bool>,
    /// Two ranges of slots that hold all runs and little else.
    brackets: Option<[Range<u32>; 2]>,
}

impl<'a, T: Real> Selection<'a, T> {
    /// `runs` are rising ranges of buckets, and there must be one.
    pub fn new(map: &'a BucketMap<T>, runs: &[Range<usize>]) -> Self {
        let mut run_of_bucket = vec![NO_RUN; map.len];
        let mut wanted = vec![false; map.len.next_power_of_two()];
        for (run, buckets) in (0..).zip(runs) {
            run_of_bucket[buckets.clone()].fill(run);
            wanted[buckets.clone()].fill(true);
        }
        let all = runs[0].start..runs[runs.len() - 1].end;
        let gaps = runs.windows(2).map(|pair| pair[0].end..pair[1].start);
        let widest = gaps.max_by_key(Range::len).unwrap_or(all.end..all.end);
        let unwanted = all.len() - widest.len() - runs.iter().map(Range::len).sum::<usize>();
        let brackets = [all.start..widest.start, widest.end..all.end];
        let slots = brackets.map(|buckets| 2 * buckets.start as u32..2 * buckets.end as u32);
        Self { map, run_of_bucket, wanted, brackets: (unwanted <= map.len / 32).then_some(slots) }
    }

    /// Copies the wanted ones among `rows`, each to the stretch of its run.
    #[simd]
    pub fn gather<S: Simd>(
        &self,
        simd: S,
        sample: &Sample<'_, T>,
        rows: Range<usize>,
        stretches: &mut [Stretch<'_, T>],
    ) {
        let mut slots = [0; BLOCK];
        let mut places = NO_PLACES;
        let run_of_bucket = &self.run_of_bucket[..];
        for first in rows.clone().step_by(BLOCK) {
            let block = sample.part(first..rows.end.min(first + BLOCK));
            let len = block.scores.len();
            (0..len).step_by(ROWS_IN_LINE).for_each(|row| block.prefetch(row));
            self.map.assign(simd, block.scores, block.positive, &mut slots);
            let listed = match &self.brackets {
                Some(brackets) => list_in_brackets(simd, brackets, &slots, len, &mut places),
                None => list_wanted(&self.wanted, &slots[..len], &mut places),
            };
            for &place in listed {
                let place = place as usize % BLOCK;
                let slot = slots[place];
                let mass = block.masses.map(|masses| masses[place]);
                if let Some(stretch) = stretches.get_mut(run_of_bucket[slot as usize / 2] as usize)
                    && mass != Some(0)
                {
                    stretch.push(block.scores[place], slot % 2 == 1, mass);
                }
            }
        }
    }
}

#[inline(always)]
fn list_in_brackets<'a, S: Simd>(
    simd: S,
    [low, high]: &[Range<u32>; 2],
    slots: &[u32; BLOCK],
    len: usize,
    places: &'a mut Places,
) -> &'a [u32] {
    list(
        simd,
        slots,
        len,
        #[inline(always)]
        |slots| {
            (slots - low.start).simd_lt(low.end - low.start)
                | (slots - high.start).simd_lt(high.end - high.start)
        },
        places,
    )
}

#[inline(always)]
fn list_wanted<'a>(wanted: &[bool], slots: &[u32], places: &'a mut Places) -> &'a [u32] {
    let Some(last) = wanted.len().checked_sub(1) else { return &[] };
    let mut count = 0;
    for (place, &slot) in (0..).zip(slots) {
        // Every row is listed, and the next overwrites it unless it is wanted.
        places[count % BLOCK] = place;
        count += usize::from(wanted[(slot as usize / 2) & last]);
    }
    &places[..count]
}
