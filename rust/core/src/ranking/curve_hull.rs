//! The lower convex hull of several error-reject curves.
//!
//! A vertex of the joint hull is a vertex of its own curve's hull. So each curve is reduced to
//! those first, on its own thread, and only they are merged.

use fearless_simd::dispatch;

use super::hull::{Hull, Point};
use crate::compute::{Compute, map};
use crate::error::{Error, Result, expect_size};

/// Shares are put on a grid this fine.
const GRID: f64 = (1u64 << 61) as f64;
/// Rounding a share to a float moved it by at most this many steps of the grid.
const ROUNDING: u64 = 1 << 8;
/// One point in this many goes into a curve's coarse hull.
const COARSE_STEP: usize = 256;

/// The lower convex hull of the points of several curves.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CurveHull {
    /// The share of rows rejected, rising.
    pub reject: Vec<f64>,
    /// The share of all rows that are accepted and wrong.
    pub error: Vec<f64>,
    /// Each vertex's threshold on its own curve.
    pub thresholds: Vec<f64>,
    /// The first curve that has the vertex.
    pub curve: Vec<i64>,
}

/// Where a point comes from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    curve: usize,
    index: usize,
}

fn check_curve(curve: usize, columns: [&[f64]; 3], compute: Compute) -> Result<()> {
    let [reject, error, thresholds] = columns;
    expect_size("a curve's error", "points", error.len(), reject.len())?;
    expect_size("a curve's thresholds", "points", thresholds.len(), reject.len())?;
    let are_shares =
        |values: &[f64]| values.iter().fold(true, |all, share| all & (0.0..=1.0).contains(share));
    let steps = reject.iter().zip(reject.iter().skip(1));
    let valid = dispatch!(compute.level, _ => {
        let rises = steps.fold(true, |all, (before, after)| all & (before <= after));
        rises & are_shares(error) & are_shares(reject)
    });
    if valid { Ok(()) } else { Err(Error::Curve { curve }) }
}

/// One curve's vertices and their places.
fn hull_of_curve(reject: &[f64], error: &[f64]) -> Vec<(Point, usize)> {
    let Some(last) = reject.len().checked_sub(1) else { return Vec::new() };
    let point =
        |index: usize| [reject[index], error[index]].map(|share| (share * GRID) as i64 as u64);
    let mut coarse = Hull::new(0);
    for index in (0..=last).step_by(COARSE_STEP).chain([last]) {
        coarse.push(point(index), index);
    }
    // Only points under the hull of a few of them can be vertices.
    let mut hull = Hull::new(ROUNDING);
    for edge in coarse.vertices.windows(2) {
        let (_, from) = edge[0];
        let (_, to) = edge[1];
        let across = reject[to] - reject[from];
        let up = error[to] - error[from];
        hull.push(point(from), from);
        for index in from + 1..to {
            let under = (error[index] - error[from]) * across < (reject[index] - reject[from]) * up;
            let corner = (error[index] < error[index - 1]) | (error[index] < error[index + 1]);
            if under & corner {
                hull.push(point(index), index);
            }
        }
    }
    hull.push(point(last), last);
    hull.vertices
}

/// The hull of curves, each given as its `[reject, error, thresholds]`.
pub fn error_reject_hull(curves: &[[&[f64]; 3]], compute: Compute) -> Result<CurveHull> {
    if curves.is_empty() {
        return Err(Error::Empty { name: "curves" });
    }
    let threads = compute.threads_for(curves.iter().map(|curve| 3 * curve[0].len()).sum());
    let hulls = map(threads, curves.iter().enumerate(), |(curve, &columns)| {
        check_curve(curve, columns, compute)?;
        let [reject, error, _] = columns;
        Ok(hull_of_curve(reject, error))
    });
    let mut points = Vec::new();
    for (curve, vertices) in hulls.into_iter().enumerate() {
        points.extend(vertices?.into_iter().map(|(point, index)| (point, Source { curve, index })));
    }
    // Of the points at one reject rate, this keeps the one of least error on the first curve.
    points.sort_unstable();
    points.dedup_by_key(|(point, _)| point[0]);
    let mut hull = Hull::new(ROUNDING);
    points.into_iter().for_each(|(point, source)| hull.push(point, source));

    let mut result = CurveHull::default();
    for (_, Source { curve, index }) in hull.vertices {
        let [reject, error, thresholds] = curves[curve];
        result.reject.push(reject[index]);
        result.error.push(error[index]);
        result.thresholds.push(thresholds[index]);
        result.curve.push(curve as i64);
    }
    Ok(result)
}
