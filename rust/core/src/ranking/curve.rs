//! Error-reject curves.

use std::ops::Range;

use fearless_simd::dispatch;

use super::buckets::Buckets;
use super::cuts::cumulate;
use super::sample::{Mass, Sample, add, fixed_point, sum};
use super::sorted::Sorted;
use crate::compute::{Compute, map, take_front};
use crate::error::Result;
use crate::real::Real;

/// Every bucket is sorted, so buckets are as large as the cache allows.
const BUCKET_SIZE: usize = 8192;

/// Errors against rejects when rows with `confidence >= threshold` are accepted.
///
/// There is a point for each distinct confidence, and a last one that rejects all.
#[derive(Debug, Clone, PartialEq)]
pub struct Curve {
    /// The share of rows rejected, rising from 0 to 1.
    pub reject: Vec<f64>,
    /// The share of all rows that are accepted and wrong.
    pub error: Vec<f64>,
    /// The share of accepted rows that are wrong; the last point repeats the one before.
    pub risk: Vec<f64>,
    /// Each point's threshold; the last is infinite.
    pub thresholds: Vec<f64>,
}

/// The rejected, the wrong and accepted, and the accepted mass when the mass `below` is rejected.
/// The negative side is the wrong one.
#[inline(always)]
pub(super) fn outcomes(below: Mass, total: Mass) -> [f64; 3] {
    let rejected = sum(below);
    let wrong = total[0] - below[0];
    let accepted = sum(total) - rejected;
    // Signed integers convert to floats in one instruction.
    [rejected, wrong, accepted].map(|mass| mass as i64 as f64)
}

/// The error-reject curve of rows that are `correct` or not.
pub fn error_reject_curve<T: Real>(
    correct: &[bool],
    confidence: &[T],
    weights: Option<&[f64]>,
    compute: Compute,
) -> Result<Curve> {
    let masses = fixed_point(weights, correct.len(), |_| false)?;
    let sample = Sample::new("confidence", confidence, correct, masses.as_deref())?;
    let buckets = Buckets::count(sample, BUCKET_SIZE, compute)?;
    let below = cumulate(&buckets.groups);
    let every_bucket = vec![true; buckets.groups.len()];
    let sorted = buckets.sort(&every_bucket, compute);

    // Counting the points first lets each thread write straight to its own part of the curve.
    let threads = compute.threads_for(4 * correct.len());
    let sizes = map(threads, sorted.parts(threads), |part| sorted.count(part));
    let points = sizes.iter().sum::<usize>();
    let len = if points > 0 { points + 1 } else { 0 };
    let mut columns: [Vec<f64>; 4] = std::array::from_fn(|_| vec![0.0; len]);
    let mut rest = columns.each_mut().map(|column| &mut column[..]);
    let tasks = sorted.parts(threads).zip(sizes).map(|(part, size)| {
        let own = rest.each_mut().map(|rest| take_front(rest, size));
        (part, own)
    });
    map(threads, tasks, |(part, own)| write_points(&sorted, &below, part, own, compute));

    let [mut reject, error, mut risk, mut thresholds] = columns;
    if points > 0 {
        reject[points] = 1.0;
        risk[points] = risk[points - 1];
        thresholds[points] = f64::INFINITY;
    }
    Ok(Curve { reject, error, risk, thresholds })
}

/// Writes the points of some buckets: first as masses, and then, while they are in the cache and
/// in a loop that vectorizes, as shares.
fn write_points<T: Real>(
    sorted: &Sorted<'_, T>,
    below: &[Mass],
    buckets: Range<usize>,
    [reject, error, risk, thresholds]: [&mut [f64]; 4],
    compute: Compute,
) {
    let total = below[below.len() - 1];
    let all = sum(total) as f64;
    let mut mass = below[buckets.start];
    let mut point = 0;
    for bucket in buckets {
        let first = point;
        sorted.visit(bucket, |group, starts| {
            // A row inside a group writes a point that the next group overwrites.
            if point < reject.len() {
                [reject[point], error[point], risk[point]] = outcomes(mass, total);
                thresholds[point] = group.low.wide();
            }
            mass = add(mass, group.mass);
            point += usize::from(starts);
        });
        let written =
            reject[first..point].iter_mut().zip(&mut error[first..]).zip(&mut risk[first..]);
        dispatch!(compute.level, _ => for ((reject, error), risk) in written {
            let [rejected, wrong, accepted] = [*reject, *error, *risk];
            *reject = rejected / all;
            *error = wrong / all;
            *risk = wrong / accepted;
        });
    }
}
