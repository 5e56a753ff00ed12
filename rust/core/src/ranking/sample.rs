//! Scored rows on two sides, with weights as exact integers.

use std::ops::Range;

use crate::error::{Result, expect_at_most, expect_size};
use crate::real::power_of_two_below;
use crate::simd::list::BLOCK;
use crate::simd::prefetch::prefetch;
use crate::weights::largest_weights;

/// A row number and a side share 32 bits while a run is sorted, and one run can hold all rows.
const MAX_ROWS: usize = (1 << 31) - 1;

/// One prefetch serves this many rows, even of `f64`.
pub(super) const ROWS_IN_LINE: usize = 8;

/// The weight on the negative side and on the positive side.
pub(super) type Mass = [u64; 2];

#[inline(always)]
pub(super) fn add(a: Mass, b: Mass) -> Mass {
    [a[0] + b[0], a[1] + b[1]]
}

/// The weight on both sides together.
#[inline(always)]
pub(super) fn sum(mass: Mass) -> u64 {
    mass[0] + mass[1]
}

#[derive(Clone, Copy)]
pub(super) struct Sample<'a, T> {
    /// The scores' name in error messages.
    pub name: &'static str,
    pub scores: &'a [T],
    pub positive: &'a [bool],
    pub masses: Option<&'a [u64]>,
}

impl<'a, T> Sample<'a, T> {
    pub fn new(
        name: &'static str,
        scores: &'a [T],
        positive: &'a [bool],
        masses: Option<&'a [u64]>,
    ) -> Result<Self> {
        expect_size(name, "rows", scores.len(), positive.len())?;
        expect_at_most(name, "rows", scores.len(), MAX_ROWS)?;
        Ok(Self { name, scores, positive, masses })
    }

    #[inline(always)]
    pub fn part(&self, rows: Range<usize>) -> Self {
        Self {
            name: self.name,
            scores: &self.scores[rows.clone()],
            positive: &self.positive[rows.clone()],
            masses: self.masses.map(|masses| &masses[rows]),
        }
    }

    /// Asks for the row that comes some blocks after `row`. Blocks are read in bursts, between which
    /// the processor's own prefetching stops.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        prefetch(self.scores, row + 4 * BLOCK);
        prefetch(self.positive, row + 4 * BLOCK);
    }
}

/// Weights in fixed point, so that their sums are exact and do not depend on the rows' order.
///
/// Rows for which `side` differs are scaled apart. The unit is a power of two that keeps the total
/// below 2^62, so whole weights stay exact; a weight above 0 never rounds to 0.
pub(super) fn fixed_point(
    weights: Option<&[f64]>,
    rows: usize,
    side: impl Fn(usize) -> bool,
) -> Result<Option<Vec<u64>>> {
    let Some(weights) = weights else { return Ok(None) };
    let largest = largest_weights(weights, rows, &side)?;
    let shrink = largest.map(|weight| 1.0 / power_of_two_below(weight));
    let units = ((1u64 << 61) / rows.next_power_of_two() as u64) as f64;
    let mass = |(row, &weight): (usize, &f64)| {
        let rounded = (weight * shrink[usize::from(side(row))] * units) as i64;
        rounded.max(i64::from(weight > 0.0)) as u64
    };
    Ok(Some(weights.iter().enumerate().map(mass).collect()))
}
