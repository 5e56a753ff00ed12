//! The band of least cost in which a column abstains.
//!
//! The plain algorithm sorts the rows, and tries every pair of a lower and an upper cut.
//!
//! - The cost is a part that depends only on the lower cut plus one that depends only on the upper.
//!   Each end is therefore found alone, as the cut where a [`Tangent`] touches the ROC curve.
//! - No cut inside a bucket costs less than if all the bucket's negatives came before its
//!   positives. Only buckets where that bound reaches the best cut between buckets are sorted.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::buckets::Buckets;
use super::columns::map_columns;
use super::cuts::EMPTY_AT_ZERO;
use super::sample::{Mass, Sample};
use super::tangents::{Costs, Tangent};
use crate::code::Code;
use crate::compute::Compute;
use crate::decoders::Band;
use crate::error::{Result, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;

/// For each column, the band of least total cost; of equals, the narrowest.
///
/// `labels` are row numbers of `code`, and `costs` holds one entry, or one for each column.
pub fn cost_bands<T: Real>(
    labels: &[i64],
    scores: Matrix<'_, T>,
    code: &Code,
    costs: &[Costs],
    weights: Option<&[f64]>,
    compute: Compute,
) -> Result<Vec<Band>> {
    if costs.len() != 1 {
        expect_size("costs", "rows", costs.len(), code.columns())?;
    }
    costs.iter().try_for_each(|costs| costs.check())?;
    map_columns(
        labels,
        scores,
        code,
        weights,
        compute,
        |column, sample, compute| dispatch!(compute.level, simd => cost_band(simd, sample, costs[column % costs.len()], compute)),
    )
}

#[simd]
fn cost_band<S: Simd, T: Real>(
    _: S,
    sample: Sample<'_, T>,
    costs: Costs,
    compute: Compute,
) -> Result<Band> {
    let bucket_size = sample.scores.len().isqrt() / 16 + 8;
    let buckets = Buckets::count(sample, bucket_size, compute)?;
    let total = buckets.cuts.total();
    if total.contains(&0) {
        return Ok(EMPTY_AT_ZERO);
    }
    let tangents = costs.rescaled().tangents();
    let upper_tangent = tangents[0];
    let lower_tangent = tangents[tangents.len() - 1];

    let below = &buckets.cuts.below;
    let mut candidates = vec![false; buckets.cuts.groups()];
    for &tangent in &tangents {
        let least = least_cost(tangent, below);
        for (candidate, ends) in candidates.iter_mut().zip(below.windows(2)) {
            let best_case = [ends[1][0], ends[0][1]];
            *candidate |= cost(tangent, best_case, total) <= least;
        }
    }

    let cuts = buckets.sort(&candidates, compute).cuts();
    let upper = cheapest_cuts(upper_tangent, &cuts.below).next().unwrap_or(0);
    let lower = cheapest_cuts(lower_tangent, &cuts.below).next_back().unwrap_or(0);
    Ok(cuts.band_between(lower.min(upper), upper))
}

/// The cost of a cut with the mass `below` under it.
#[inline(always)]
fn cost(tangent: Tangent, below: Mass, total: Mass) -> f64 {
    // Signed integers convert to floats in one instruction.
    let false_positives = (total[0] - below[0]) as i64 as f64;
    let false_negatives = below[1] as i64 as f64;
    tangent.false_positive * false_positives + tangent.false_negative * false_negatives
}

#[inline(always)]
fn least_cost(tangent: Tangent, below: &[Mass]) -> f64 {
    let total = below[below.len() - 1];
    // Costs are not negative, so their bits keep their order, and integers compare faster.
    let costs = below.iter().map(|&mass| (cost(tangent, mass, total) + 0.0).to_bits());
    f64::from_bits(costs.fold(u64::MAX, u64::min))
}

#[inline(always)]
fn cheapest_cuts(tangent: Tangent, below: &[Mass]) -> impl DoubleEndedIterator<Item = usize> {
    let total = below[below.len() - 1];
    let least = least_cost(tangent, below);
    (0..below.len()).filter(move |&cut| cost(tangent, below[cut], total) == least)
}
