//! Error-reject curves.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::buckets::Buckets;
use super::cuts::Cuts;
use super::sample::{Mass, Sample, fixed_point, sum};
use super::sorted::Sorted;
use crate::compute::{Compute, map, take_front};
use crate::error::Result;
use crate::real::Real;

/// Every bucket is sorted, so buckets need only be small enough to make even runs.
const BUCKET_SIZE: usize = 256;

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
    let every_bucket = vec![true; buckets.cuts.groups()];
    let sorted = buckets.sort(&every_bucket, compute);

    // Counting the points first lets each thread write straight to its own part of the curve.
    let threads = compute.threads_for(4 * correct.len());
    let sizes = map(
        threads,
        sorted.parts(threads),
        |part| dispatch!(compute.level, _ => sorted.count(part)),
    );
    let points = sizes.iter().sum::<usize>();
    let len = if points > 0 { points + 1 } else { 0 };
    let mut columns: [Vec<f64>; 4] = std::array::from_fn(|_| vec![0.0; len]);
    let mut rest = columns.each_mut().map(|column| &mut column[..]);
    let tasks = sorted.parts(threads).zip(sizes).map(|(part, size)| {
        let own = rest.each_mut().map(|rest| take_front(rest, size));
        (part, own)
    });
    map(
        threads,
        tasks,
        |(part, own)| dispatch!(compute.level, simd => write_points(simd, &sorted, part, own)),
    );

    let [mut reject, error, mut risk, mut thresholds] = columns;
    if points > 0 {
        reject[points] = 1.0;
        risk[points] = risk[points - 1];
        thresholds[points] = f64::INFINITY;
    }
    Ok(Curve { reject, error, risk, thresholds })
}

/// Writes the points of some buckets. Each bucket's cuts stay in the cache for a loop that vectorizes.
#[simd]
fn write_points<S: Simd, T: Real>(
    _: S,
    sorted: &Sorted<T>,
    buckets: Range<usize>,
    mut columns: [&mut [f64]; 4],
) {
    let total = sorted.buckets.total();
    let all = sum(total) as f64;
    let mut cuts = Cuts::with_room(0);
    for bucket in buckets {
        sorted.write_cuts(bucket..bucket + 1, &mut cuts);
        let [reject, error, risk, thresholds] =
            columns.each_mut().map(|rest| take_front(rest, cuts.groups()));
        let shares = reject.iter_mut().zip(error).zip(risk);
        for (((reject, error), risk), &below) in shares.zip(&cuts.below) {
            let [rejected, wrong, accepted] = outcomes(below, total);
            *reject = rejected / all;
            *error = wrong / all;
            *risk = wrong / accepted;
        }
        for (threshold, score) in thresholds.iter_mut().zip(&cuts.scores) {
            *threshold = score.wide();
        }
    }
}
