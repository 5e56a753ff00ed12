//! Bands in which a column abstains: of least cost, or of fewest errors at a bounded rate.
//!
//! Cut `c` lies below group `c`. A band is a lower and an upper cut: groups below the lower say -1,
//! groups from the upper on say +1, and those between abstain.

use super::buckets::{Buckets, Group, cumulate};
use super::columns::map_columns;
use super::costs::Costs;
use super::sample::{Mass, Sample, budget, check_rates};
use crate::code::Code;
use crate::compute::Compute;
use crate::decoders::Band;
use crate::error::{Result, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;

const EMPTY_AT_ZERO: Band = [0f64.next_up(), 0.0];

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
    check_rates(rates)?;
    let by_column = map_columns(labels, scores, code, weights, compute, |_, sample, compute| {
        bounded_bands(sample, rates, compute)
    })?;
    Ok((0..rates.len()).flat_map(|rate| by_column.iter().map(move |bands| bands[rate])).collect())
}

/// The band between two cuts, with ends midway between the scores on either side of each.
fn band<T: Real>(groups: &[Group<T>], lower: usize, upper: usize) -> Band {
    // Between adjacent floats the midpoint rounds onto a score, and may have to move off it.
    let middle = |cut: usize| {
        let under = cut.checked_sub(1).map_or(f64::NEG_INFINITY, |group| groups[group].high.wide());
        let over = groups.get(cut).map_or(f64::INFINITY, |group| group.low.wide());
        (under.midpoint(over), under, over)
    };
    let (high, under, over) = middle(upper);
    let high = if high < over || (over == f64::INFINITY && lower < upper) {
        high
    } else {
        over.next_down().max(under)
    };
    if lower == upper {
        return [high.next_up(), high];
    }
    let (low, under, over) = middle(lower);
    [if low > under || under == f64::NEG_INFINITY { low } else { over }, high]
}

/// The price of a false positive and of a false negative at one cut: the slope of a tangent.
#[derive(Clone, Copy)]
struct Tangent([f64; 2]);

impl Tangent {
    fn cost(self, below: Mass, total: Mass) -> f64 {
        self.0[0] * (total[0] - below[0]) as f64 + self.0[1] * below[1] as f64
    }

    fn least(self, below: &[Mass]) -> f64 {
        below
            .iter()
            .map(|&mass| self.cost(mass, below[below.len() - 1]))
            .fold(f64::INFINITY, f64::min)
    }

    fn touching(self, below: &[Mass]) -> impl Iterator<Item = usize> {
        let least = self.least(below);
        (0..below.len()).filter(move |&cut| self.cost(below[cut], below[below.len() - 1]) == least)
    }
}

fn cost_band<T: Real>(sample: Sample<'_, T>, costs: Costs, compute: Compute) -> Result<Band> {
    let buckets = Buckets::count(sample, sample.scores.len().isqrt() / 4 + 8, compute)?;
    let total = buckets.total();
    if total.contains(&0) {
        return Ok(EMPTY_AT_ZERO);
    }
    let ends = costs.rescaled().tangents();
    let tangents = [ends[ends.len() - 1], ends[0]]
        .map(|end| Tangent([end.false_positive, end.false_negative]));

    let below = cumulate(&buckets.groups);
    let least = tangents.map(|tangent| tangent.least(&below));
    let promising: Vec<bool> = below
        .windows(2)
        .map(|ends| {
            (0..2).any(|end| tangents[end].cost([ends[1][0], ends[0][1]], total) <= least[end])
        })
        .collect();
    let groups = buckets.open(&promising, compute).groups();
    let below = cumulate(&groups);
    let upper = tangents[1].touching(&below).next().unwrap_or(0);
    let lower = tangents[0].touching(&below).last().unwrap_or(0);
    Ok(band(&groups, lower.min(upper), upper))
}

fn bounded_bands<T: Real>(
    sample: Sample<'_, T>,
    rates: &[f64],
    compute: Compute,
) -> Result<Vec<Band>> {
    let buckets =
        Buckets::count(sample, (sample.scores.len() as f64).cbrt() as usize + 8, compute)?;
    let total = buckets.total();
    if total.contains(&0) {
        return Ok(vec![EMPTY_AT_ZERO; rates.len()]);
    }
    let budgets: Vec<u64> = rates.iter().map(|&rate| budget(rate, total[0] + total[1])).collect();
    let below = cumulate(&buckets.groups);
    let mut promising = vec![false; buckets.groups.len()];
    let spans: Vec<_> =
        budgets.iter().map(|&budget| mark_promising(&below, budget, &mut promising)).collect();

    let groups = buckets.open(&promising, compute).groups();
    let below = cumulate(&groups);
    let search = |(&budget, span): (&u64, [u64; 2])| {
        let uppers = below.partition_point(|&mass| sum(mass) < span[0])
            ..below.partition_point(|&mass| sum(mass) <= span[1]);
        let (_, lower, upper) = best_window(&below, budget, uppers);
        band(&groups, lower, upper)
    };
    Ok(budgets.iter().zip(spans).map(search).collect())
}

#[inline(always)]
fn sum(mass: Mass) -> u64 {
    mass[0] + mass[1]
}

/// The errors, lower cut and upper cut of the best band that has its upper cut among `uppers`.
fn best_window(below: &[Mass], budget: u64, uppers: std::ops::Range<usize>) -> (u64, usize, usize) {
    let negatives = below[below.len() - 1][0];
    let mut lower = below.partition_point(|&mass| sum(mass) + budget < sum(below[uppers.start]));
    let (mut best, mut least_abstained) = ((u64::MAX, 0, 0), u64::MAX);
    // The last cut with no more positives below it than `lower` has.
    let mut tight = lower;
    for upper in uppers {
        while sum(below[lower]) + budget < sum(below[upper]) {
            lower += 1;
        }
        let errors = negatives - below[upper][0] + below[lower][1];
        if errors <= best.0 {
            tight = tight.max(lower);
            while tight < upper && below[tight + 1][1] == below[lower][1] {
                tight += 1;
            }
            let abstained = sum(below[upper]) - sum(below[tight]);
            if (errors, abstained) < (best.0, least_abstained) {
                (best, least_abstained) = ((errors, tight, upper), abstained);
            }
        }
    }
    best
}

/// Marks the buckets that could hold a cut of the best band, and returns the least and the most
/// mass that can lie below its upper cut.
fn mark_promising(below: &[Mass], budget: u64, promising: &mut [bool]) -> [u64; 2] {
    let (buckets, negatives) = (promising.len(), below[promising.len()][0]);
    let (least, _, upper) = best_window(below, budget, 0..below.len());
    let mut span = [sum(below[upper]); 2];
    let (mut reach, mut marked) = (0, 0);
    for bucket in 0..buckets {
        // `reach` is the lowest bucket that a band ending in this one can start in.
        while sum(below[reach + 1]) + budget < sum(below[bucket]) {
            reach += 1;
        }
        let false_positives = negatives - below[bucket + 1][0];
        // With no negative just under it, an upper cut could move down for no loss.
        if below[bucket + 1][0] == below[bucket][0] || false_positives + below[reach][1] > least {
            continue;
        }
        promising[bucket] = true;
        span = [span[0].min(sum(below[bucket])), span[1].max(sum(below[bucket + 1]))];
        marked = marked.max(reach);
        while marked <= bucket && false_positives + below[marked][1] <= least {
            promising[marked] |= below[marked + 1][1] > below[marked][1];
            marked += 1;
        }
    }
    span
}
