//! The band of fewest errors in which a column abstains on a bounded share of its rows.
//!
//! The plain algorithm sorts the rows, and tries every pair of cuts that fits the budget.
//!
//! - For a given upper cut, the lowest lower cut that fits has the fewest errors, and it rises with
//!   the upper cut. So no upper cut in a stretch does better than the false positives of the
//!   stretch's end plus the false negatives of its start.
//! - The search halves the stretches that could still match the best band so far, and drops the
//!   others. It visits about the cube root of the cuts.
//! - It first runs over whole buckets, and only those that are left are sorted for the second run.
//!   All rates share one count and one sort.

use super::buckets::Buckets;
use super::columns::map_columns;
use super::cuts::EMPTY_AT_ZERO;
use super::sample::{Mass, Sample, sum};
use crate::code::Code;
use crate::compute::Compute;
use crate::decoders::Band;
use crate::error::{Result, expect_all};
use crate::matrix::Matrix;
use crate::real::Real;

/// For each rate and then each column, the band of fewest errors that abstains on at most that
/// share of the column's rows; of equals, the one that abstains least.
pub fn rate_bands<T: Real>(
    labels: &[i64],
    scores: Matrix<'_, T>,
    code: &Code,
    rates: &[f64],
    weights: Option<&[f64]>,
    compute: Compute,
) -> Result<Vec<Band>> {
    expect_all("a rate", rates, "between 0 and 1", |rate| (0.0..=1.0).contains(&rate))?;
    let by_column = map_columns(labels, scores, code, weights, compute, |_, sample, compute| {
        bands_of_column(sample, rates, compute)
    })?;
    Ok((0..rates.len()).flat_map(|rate| by_column.iter().map(move |bands| bands[rate])).collect())
}

fn bands_of_column<T: Real>(
    sample: Sample<'_, T>,
    rates: &[f64],
    compute: Compute,
) -> Result<Vec<Band>> {
    let bucket_size = (sample.scores.len() as f64).cbrt() as usize / 5 + 8;
    let buckets = Buckets::count(sample, bucket_size, compute)?;
    let total = buckets.cuts.total();
    if total.contains(&0) {
        return Ok(vec![EMPTY_AT_ZERO; rates.len()]);
    }
    let budgets: Vec<u64> = rates.iter().map(|&rate| budget(rate, sum(total))).collect();
    let mut search = Search::default();
    let mut candidates = vec![false; buckets.cuts.groups()];
    for &budget in &budgets {
        search.run(&buckets.cuts.below, budget);
        search.mark_candidates(&buckets.cuts.below, &mut candidates);
    }
    let cuts = buckets.sort(&candidates, compute).cuts();
    let band = |&budget: &u64| {
        search.run(&cuts.below, budget);
        let Window { lower, upper } = search.best(&cuts.below);
        cuts.band_between(lower, upper)
    };
    Ok(budgets.iter().map(band).collect())
}

/// The most mass whose share of `total`, rounded to a float, is at most `rate`.
///
/// So 29 of 100 rows fit a rate of 0.29, although that float is a little less than 29/100.
fn budget(rate: f64, total: u64) -> u64 {
    let bits = rate.abs().to_bits();
    let significand = bits & ((1 << 52) - 1) | 1 << 52;
    // Halfway from `rate` to the next float is `half_ulps / 2^shift`.
    let half_ulps = u128::from(2 * significand + 1);
    let shift = 1076 - (bits >> 52) as u32;
    let mass = (half_ulps * u128::from(total)).checked_shr(shift).unwrap_or(0);
    (mass as u64).min(total)
}

/// An upper cut, and a lower cut that fits the budget with it.
#[derive(Clone, Copy, Default)]
struct Window {
    lower: usize,
    upper: usize,
}

/// The errors of a band, given the mass below each cut.
#[inline(always)]
fn errors(below: &[Mass], lower: usize, upper: usize) -> u64 {
    below[below.len() - 1][0] - below[upper][0] + below[lower][1]
}

/// The upper cuts after that of `start` up to that of `end`. Both have their lowest lower cut.
#[derive(Clone, Copy, Default)]
struct Stretch {
    start: Window,
    end: Window,
}

#[derive(Default)]
struct Search {
    /// The fewest errors between the cuts that were searched.
    fewest: u64,
    /// Rising stretches of one group each, in which a band could have that few errors.
    stretches: Vec<Stretch>,
    halves: Vec<Stretch>,
}

impl Search {
    fn run(&mut self, below: &[Mass], budget: u64) {
        let widest = |upper: usize, lowest: usize, highest: usize| {
            let least = sum(below[upper]).saturating_sub(budget);
            let lower = lowest + below[lowest..highest].partition_point(|&mass| sum(mass) < least);
            Window { lower, upper }
        };
        let last = below.len() - 1;
        let end = widest(last, 0, last);
        self.fewest = errors(below, 0, 0).min(errors(below, end.lower, last));
        self.stretches.clear();
        self.stretches.push(Stretch { start: Window::default(), end });
        for _ in 0..last.next_power_of_two().ilog2() {
            self.halves.clear();
            for &Stretch { start, end } in &self.stretches {
                let middle = widest(start.upper.midpoint(end.upper), start.lower, end.lower);
                self.fewest = self.fewest.min(errors(below, middle.lower, middle.upper));
                self.halves.push(Stretch { start, end: middle });
                self.halves.push(Stretch { start: middle, end });
            }
            let mut kept = 0;
            for index in 0..self.halves.len() {
                let stretch @ Stretch { start, end } = self.halves[index];
                // The lower cut may also lie inside the group under that of `start`.
                let bound = errors(below, start.lower.saturating_sub(1), end.upper);
                // With no negative just under it, an upper cut could move down for no loss.
                let has_negatives = below[end.upper][0] > below[start.upper][0];
                self.halves[kept] = stretch;
                kept += usize::from(has_negatives & (bound <= self.fewest));
            }
            self.halves.truncate(kept);
            std::mem::swap(&mut self.stretches, &mut self.halves);
        }
    }

    /// Marks the groups that could hold a cut of the best band, or the score next to one.
    fn mark_candidates(&self, below: &[Mass], candidates: &mut [bool]) {
        let last = candidates.len() - 1;
        // The upper cut may be the very first.
        candidates[0] = true;
        // The first group not yet considered for a lower cut.
        let mut next = 0;
        for &Stretch { start, end } in &self.stretches {
            candidates[start.upper] = true;
            candidates[end.upper.min(last)] = true;
            next = next.max(start.lower.saturating_sub(1));
            while next < end.upper && errors(below, next, end.upper) <= self.fewest {
                // With no positive just over it, a lower cut could move up for no loss.
                let has_positives = below[next + 1][1] > below[next][1];
                candidates[next] |= has_positives;
                candidates[next.saturating_sub(1)] |= has_positives;
                next += 1;
            }
        }
    }

    /// Of the bands with the fewest errors, the first of those that abstain least.
    fn best(&self, below: &[Mass]) -> Window {
        let narrowed = |Window { lower, upper }| {
            let level = below[lower..=upper].partition_point(|mass| mass[1] == below[lower][1]);
            Window { lower: lower + level - 1, upper }
        };
        let ends = self.stretches.iter().map(|stretch| stretch.end);
        let windows = std::iter::once(Window::default()).chain(ends);
        let fewest =
            windows.filter(|window| errors(below, window.lower, window.upper) == self.fewest);
        let abstained = |window: &Window| sum(below[window.upper]) - sum(below[window.lower]);
        fewest.map(narrowed).min_by_key(abstained).unwrap_or_default()
    }
}
