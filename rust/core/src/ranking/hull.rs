//! The lower convex hull, in exact integers. It serves ROC curves and error-reject curves alike.
//!
//! The plain algorithm is Andrew's monotone chain, over every cut of the sorted rows:
//!
//! ```text
//! for each point, from left to right:
//!     while the last vertex is not below the line from the one before it to the point: drop it
//!     add the point
//! ```
//!
//! - Coordinates are integer masses and turns are 128-bit products, so ties and collinear points
//!   are decided exactly.
//! - The chain first runs over the cuts between buckets. The true hull lies on or below this coarse
//!   one, so a bucket is sorted only if the best order of its rows would reach below it.
//! - Cuts above the coarse hull are skipped by one test. That branch is easier to predict than the
//!   chain's loop.
//! - Threads take runs of buckets, and the chain then runs once more over their vertices.

use super::buckets::Buckets;
use super::sample::{Mass, Sample};
use crate::compute::{Compute, map};
use crate::error::Result;
use crate::real::Real;

/// Coordinates below 2^62, so that no cross product overflows.
pub(super) type Point = [u64; 2];

/// Twice the area by which `middle` lies below the line from `from` to `to`.
#[inline(always)]
fn area_below(from: Point, middle: Point, to: Point) -> i128 {
    let step = |point: Point, axis: usize| i128::from(point[axis] as i64 - from[axis] as i64);
    step(middle, 0) * step(to, 1) - step(middle, 1) * step(to, 0)
}

/// The hull of the points pushed so far, from left to right, each with what it stands for.
pub(super) struct Hull<Source> {
    pub vertices: Vec<(Point, Source)>,
    /// How far a coordinate may be from the value that it was rounded from.
    rounding: u64,
}

impl<Source> Hull<Source> {
    pub fn new(rounding: u64) -> Self {
        Self { vertices: Vec::new(), rounding }
    }

    #[inline(always)]
    pub fn push(&mut self, point: Point, source: Source) {
        while let [.., (from, _), (middle, _)] = self.vertices[..] {
            // A turn that rounding alone can explain is no turn.
            let extent = |axis: usize| point[axis].abs_diff(from[axis]) as i128;
            let tolerance = match self.rounding {
                0 => 0,
                rounding => 2 * i128::from(rounding) * (extent(0) + extent(1)),
            };
            if area_below(from, middle, point) > tolerance {
                break;
            }
            self.vertices.pop();
        }
        self.vertices.push((point, source));
    }
}

/// The hull of the negative and positive mass below each cut, from no rows to all of them.
///
/// A vertex comes with the least score above its cut, which is infinite for the last.
pub(super) fn hull_of_cuts<T: Real>(
    sample: Sample<'_, T>,
    compute: Compute,
) -> Result<Vec<(Mass, f64)>> {
    // Cuts stray from the hull by about the cube root of the rows; smaller buckets are ruled out.
    let size = (sample.scores.len() as f64).cbrt() as usize / 6 + 8;
    let buckets = Buckets::count(sample, size, compute)?;
    let below = &buckets.cuts.below;
    let mut coarse = Hull::new(0);
    below.iter().enumerate().for_each(|(cut, &mass)| coarse.push(mass, cut));

    // No cut inside a bucket does better than having all its negatives before its positives.
    let mut candidates = Vec::with_capacity(buckets.cuts.groups());
    for edge in coarse.vertices.windows(2) {
        let (from, first) = edge[0];
        let (to, end) = edge[1];
        let best_case = |bucket: usize| [below[bucket + 1][0], below[bucket][1]];
        // The bucket above a vertex holds its threshold.
        candidates.push(true);
        let later = first + 1..end;
        candidates.extend(later.map(|bucket| area_below(from, best_case(bucket), to) > 0));
    }
    let sorted = buckets.sort(&candidates, compute);

    let threads = compute.threads_for(sample.scores.len() / 2);
    let parts = map(threads, sorted.parts(threads), |part| {
        let mut hull = Hull::new(0);
        let mut edge = coarse.vertices.partition_point(|&(_, cut)| cut <= part.start) - 1;
        for bucket in part {
            edge += usize::from(coarse.vertices[edge + 1].1 == bucket);
            let from = coarse.vertices[edge].0;
            let to = coarse.vertices[edge + 1].0;
            sorted.visit(bucket, |below, score, starts| {
                if starts & ((area_below(from, below, to) > 0) | (below == from)) {
                    hull.push(below, score.wide());
                }
            });
        }
        hull.vertices
    });
    let mut hull = Hull::new(0);
    parts.into_iter().flatten().for_each(|(mass, threshold)| hull.push(mass, threshold));
    hull.push(sorted.buckets.total(), f64::INFINITY);
    Ok(hull.vertices)
}
