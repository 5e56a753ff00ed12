//! The band of fewest errors in which a column abstains on a bounded share of its rows.
//!
//! The plain algorithm sorts the rows, and tries every pair of cuts that fits the budget.
//!
//! - For a given upper cut, the lowest lower cut that fits has the fewest errors, and it rises with
//!   the upper cut. One sliding window therefore finds the best pair.
//! - The window first slides over whole buckets, which bounds the errors from above. Only buckets
//!   that could match that bound, with their rows in the best possible order, are sorted.
//! - All rates share one count and one sort, and each then searches only its own stretch of cuts.

use std::ops::{Range, RangeInclusive};

use super::buckets::Buckets;
use super::columns::map_columns;
use super::cuts::{EMPTY_AT_ZERO, band_between, cumulate};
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
    let bucket_size = (sample.scores.len() as f64).cbrt() as usize + 8;
    let buckets = Buckets::count(sample, bucket_size, compute)?;
    let total = buckets.total();
    if total.contains(&0) {
        return Ok(vec![EMPTY_AT_ZERO; rates.len()]);
    }
    let budgets: Vec<u64> = rates.iter().map(|&rate| budget(rate, sum(total))).collect();
    let below = cumulate(&buckets.groups);
    let mut candidates = vec![false; buckets.groups.len()];
    let spans: Vec<_> =
        budgets.iter().map(|&budget| mark_candidates(&below, budget, &mut candidates)).collect();

    let groups = buckets.sort(&candidates, compute).groups();
    let below = cumulate(&groups);
    let search = |(&budget, span): (&u64, RangeInclusive<u64>)| {
        let first = below.partition_point(|&mass| sum(mass) < *span.start());
        let end = below.partition_point(|&mass| sum(mass) <= *span.end());
        let best = best_window(&below, budget, first..end);
        band_between(&groups, best.lower, best.upper)
    };
    Ok(budgets.iter().zip(spans).map(search).collect())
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

struct Window {
    lower: usize,
    upper: usize,
    errors: u64,
    abstained: u64,
}

/// The best band that has its upper cut among `uppers`.
fn best_window(below: &[Mass], budget: u64, uppers: Range<usize>) -> Window {
    let negatives = below[below.len() - 1][0];
    let mut best = Window { lower: 0, upper: 0, errors: u64::MAX, abstained: u64::MAX };
    let mut lowest = below.partition_point(|&mass| sum(mass) + budget < sum(below[uppers.start]));
    // The last cut with no more positives below it than `lowest`: as few errors, less abstaining.
    let mut lower = lowest;
    for upper in uppers {
        while sum(below[lowest]) + budget < sum(below[upper]) {
            lowest += 1;
        }
        let errors = negatives - below[upper][0] + below[lowest][1];
        if errors <= best.errors {
            lower = lower.max(lowest);
            while lower < upper && below[lower + 1][1] == below[lowest][1] {
                lower += 1;
            }
            let abstained = sum(below[upper]) - sum(below[lower]);
            if (errors, abstained) < (best.errors, best.abstained) {
                best = Window { lower, upper, errors, abstained };
            }
        }
    }
    best
}

/// Marks the buckets that could hold a cut of the best band, and returns the range of the mass
/// that can lie below its upper cut.
fn mark_candidates(below: &[Mass], budget: u64, candidates: &mut [bool]) -> RangeInclusive<u64> {
    let negatives = below[candidates.len()][0];
    let bound = best_window(below, budget, 0..below.len());
    let mut least_mass = sum(below[bound.upper]);
    let mut most_mass = least_mass;
    // The lowest bucket that a band ending in the current one can start in.
    let mut lowest = 0;
    // The first bucket not yet considered for a lower cut.
    let mut next = 0;
    for bucket in 0..candidates.len() {
        while sum(below[lowest + 1]) + budget < sum(below[bucket]) {
            lowest += 1;
        }
        let false_positives = negatives - below[bucket + 1][0];
        // With no negative just under it, an upper cut could move down for no loss.
        let no_negatives = below[bucket + 1][0] == below[bucket][0];
        if no_negatives || false_positives + below[lowest][1] > bound.errors {
            continue;
        }
        candidates[bucket] = true;
        least_mass = least_mass.min(sum(below[bucket]));
        most_mass = most_mass.max(sum(below[bucket + 1]));
        next = next.max(lowest);
        while next <= bucket && false_positives + below[next][1] <= bound.errors {
            candidates[next] |= below[next + 1][1] > below[next][1];
            next += 1;
        }
    }
    least_mass..=most_mass
}
