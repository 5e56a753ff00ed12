//! The band of least cost in which a column abstains.
//!
//! The plain algorithm sorts the rows, and tries every pair of a lower and an upper cut.
//!
//! - The cost is a part that depends only on the lower cut plus one that depends only on the upper.
//!   Each end is therefore found alone, as the cut where a [`Tangent`] touches the ROC curve.
//! - No cut inside a bucket costs less than if all the bucket's negatives came before its
//!   positives. Only buckets where that bound reaches the best cut between buckets are sorted.

use super::buckets::Buckets;
use super::columns::map_columns;
use super::cuts::{EMPTY_AT_ZERO, band_between, cumulate};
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
    map_columns(labels, scores, code, weights, compute, |column, sample, compute| {
        cost_band(sample, costs[column % costs.len()], compute)
    })
}

fn cost_band<T: Real>(sample: Sample<'_, T>, costs: Costs, compute: Compute) -> Result<Band> {
    let bucket_size = sample.scores.len().isqrt() / 4 + 8;
    let buckets = Buckets::count(sample, bucket_size, compute)?;
    let total = buckets.total();
    if total.contains(&0) {
        return Ok(EMPTY_AT_ZERO);
    }
    let tangents = costs.rescaled().tangents();
    let upper_tangent = tangents[0];
    let lower_tangent = tangents[tangents.len() - 1];

    let below = cumulate(&buckets.groups);
    let mut candidates = vec![false; buckets.groups.len()];
    for &tangent in &tangents {
        let least = least_cost(tangent, &below);
        for (candidate, ends) in candidates.iter_mut().zip(below.windows(2)) {
            let best_case = [ends[1][0], ends[0][1]];
            *candidate |= cost(tangent, best_case, total) <= least;
        }
    }

    let groups = buckets.sort(&candidates, compute).groups();
    let below = cumulate(&groups);
    let upper = cheapest_cuts(upper_tangent, &below).next().unwrap_or(0);
    let lower = cheapest_cuts(lower_tangent, &below).last().unwrap_or(0);
    Ok(band_between(&groups, lower.min(upper), upper))
}

/// The cost of a cut with the mass `below` under it.
fn cost(tangent: Tangent, below: Mass, total: Mass) -> f64 {
    let false_positives = (total[0] - below[0]) as f64;
    let false_negatives = below[1] as f64;
    tangent.false_positive * false_positives + tangent.false_negative * false_negatives
}

fn least_cost(tangent: Tangent, below: &[Mass]) -> f64 {
    let total = below[below.len() - 1];
    below.iter().map(|&mass| cost(tangent, mass, total)).fold(f64::INFINITY, f64::min)
}

fn cheapest_cuts(tangent: Tangent, below: &[Mass]) -> impl Iterator<Item = usize> {
    let total = below[below.len() - 1];
    let least = least_cost(tangent, below);
    (0..below.len()).filter(move |&cut| cost(tangent, below[cut], total) == least)
}
