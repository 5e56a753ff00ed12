//! Error-reject curves and their lower convex hull.

use std::sync::Arc;

use fearless_simd::dispatch;

use super::buckets::{Buckets, cumulate};
use super::hull::{Hull, Point, hull_of_cuts};
use super::sample::{Mass, Sample, add, fixed_point};
use crate::compute::{Compute, map, take_front};
use crate::decision::Outputs;
use crate::decoders::{Band, ClassLosses, LossDecoder};
use crate::error::{Error, Result, expect_size};
use crate::matrix::Matrix;
use crate::model::Model;
use crate::real::Real;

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

/// The rejected, the wrong and accepted, and the accepted mass when the mass `below` is rejected.
/// The negative side is the wrong one.
#[inline(always)]
fn tallies(below: Mass, total: Mass) -> [f64; 3] {
    let rejected = below[0] + below[1];
    // Signed integers convert to floats in one instruction.
    [rejected, total[0] - below[0], total[0] + total[1] - rejected].map(|mass| mass as i64 as f64)
}

/// The error-reject curve of rows that are `correct` or not.
pub fn error_reject_curve<T: Real>(
    correct: &[bool],
    confidence: &[T],
    weights: Option<&[f64]>,
    compute: Compute,
) -> Result<Curve> {
    let masses = fixed_point(weights, correct.len(), |_| false)?;
    let buckets = Buckets::count(
        Sample::new("confidence", confidence, correct, masses.as_deref())?,
        8192,
        compute,
    )?;
    let (below, total) = (cumulate(&buckets.groups), buckets.total());
    let [all, ..] = tallies(total, total);
    let every_bucket = vec![true; buckets.groups.len()];
    let ranking = buckets.open(&every_bucket, compute);

    let threads = compute.threads_for(4 * correct.len());
    let sizes = map(threads, ranking.parts(threads), |part| ranking.count(part));
    let points = sizes.iter().sum::<usize>();
    let mut columns: [Vec<f64>; 4] =
        std::array::from_fn(|_| vec![0.0; points + usize::from(points > 0)]);
    let mut rest = columns.each_mut().map(|column| &mut column[..]);
    let tasks = ranking
        .parts(threads)
        .zip(sizes)
        .map(|(part, size)| (part, rest.each_mut().map(|rest| take_front(rest, size))));
    map(threads, tasks, |(part, [reject, error, risk, thresholds])| {
        let (mut mass, mut point) = (below[part.start], 0);
        for bucket in part {
            let first = point;
            ranking.visit(bucket, |group, starts| {
                // A row inside a group writes a point that the next group overwrites.
                if point < reject.len() {
                    [reject[point], error[point], risk[point]] = tallies(mass, total);
                    thresholds[point] = group.low.wide();
                }
                (mass, point) = (add(mass, group.mass), point + usize::from(starts));
            });
            let tallied =
                reject[first..point].iter_mut().zip(&mut error[first..]).zip(&mut risk[first..]);
            dispatch!(compute.level, _ => for ((reject, error), risk) in tallied {
                (*reject, *error, *risk) = (*reject / all, *error / all, *error / *risk);
            });
        }
    });
    let [mut reject, error, mut risk, mut thresholds] = columns;
    if points > 0 {
        (reject[points], risk[points], thresholds[points]) = (1.0, risk[points - 1], f64::INFINITY);
    }
    Ok(Curve { reject, error, risk, thresholds })
}

/// Shares are put on a grid this fine; rounding them to floats moved them by at most `ROUNDING`.
const GRID: f64 = (1u64 << 61) as f64;
const ROUNDING: u64 = 1 << 8;

/// One curve's vertices and their places.
fn hull_of_curve(reject: &[f64], error: &[f64]) -> Vec<(Point, usize)> {
    let point =
        |index: usize| [reject[index], error[index]].map(|share| (share * GRID) as i64 as u64);
    let (mut coarse, mut hull) = (Hull::new(0), Hull::new(ROUNDING));
    let last = reject.len().checked_sub(1);
    (0..reject.len()).step_by(256).chain(last).for_each(|index| coarse.push(point(index), index));
    // Only points under the hull of a few of them can be vertices.
    for edge in coarse.vertices.windows(2) {
        let (from, to) = (edge[0].1, edge[1].1);
        let (across, up) = (reject[to] - reject[from], error[to] - error[from]);
        hull.push(point(from), from);
        for index in from + 1..to {
            let under = (error[index] - error[from]) * across < (reject[index] - reject[from]) * up;
            let corner = (error[index] < error[index - 1]) | (error[index] < error[index + 1]);
            if under & corner {
                hull.push(point(index), index);
            }
        }
    }
    last.into_iter().for_each(|index| hull.push(point(index), index));
    hull.vertices
}

/// The hull of curves, each given as its `[reject, error, thresholds]`.
pub fn error_reject_hull(curves: &[[&[f64]; 3]], compute: Compute) -> Result<CurveHull> {
    if curves.is_empty() {
        return Err(Error::Empty { name: "curves" });
    }
    let threads = compute.threads_for(curves.iter().map(|curve| 3 * curve[0].len()).sum());
    let hulls = map(threads, curves.iter().enumerate(), |(curve, &[reject, error, thresholds])| {
        expect_size("a curve's error", "points", error.len(), reject.len())?;
        expect_size("a curve's thresholds", "points", thresholds.len(), reject.len())?;
        let rising = reject.iter().zip(reject.iter().skip(1));
        let shares = |values: &[f64]| {
            values.iter().fold(true, |all, share| all & (0.0..=1.0).contains(share))
        };
        if !dispatch!(compute.level, _ => shares(error) & shares(reject) & rising.fold(true, |all, (a, b)| all & (a <= b)))
        {
            return Err(Error::Curve { curve });
        }
        let vertices = hull_of_curve(reject, error).into_iter();
        Ok(vertices.map(|(point, index)| (point, (curve, index))).collect::<Vec<_>>())
    });
    let mut points: Vec<(Point, (usize, usize))> =
        hulls.into_iter().collect::<Result<Vec<_>>>()?.concat();
    points.sort_unstable();
    points.dedup_by_key(|(point, _)| point[0]);
    let mut hull = Hull::new(ROUNDING);
    points.into_iter().for_each(|(point, source)| hull.push(point, source));

    let column = |part: usize| {
        hull.vertices.iter().map(|&(_, (curve, index))| curves[curve][part][index]).collect()
    };
    let curve = hull.vertices.iter().map(|&(_, (curve, _))| curve as i64).collect();
    Ok(CurveHull { reject: column(0), error: column(1), thresholds: column(2), curve })
}

/// The hull of the curves of trimmed loss decoding, one for each set of `bands`.
///
/// `bands` holds a band for each column, set after set. The confidence is minus the least loss.
/// No curve is built: each set's rows go straight to their own hull.
pub fn trimmed_loss_hull<T: Real>(
    labels: &[i64],
    scores: Matrix<'_, T>,
    losses: &Arc<ClassLosses<T>>,
    bands: &[Band],
    weights: Option<&[f64]>,
    compute: Compute,
) -> Result<CurveHull> {
    let (code, rows) = (losses.code(), labels.len());
    scores.expect_shape("scores", [rows, code.columns()])?;
    code.check_labels(labels)?;
    let masses = fixed_point(weights, rows, |_| false)?;
    let (mut decoded, mut confidence, mut correct) =
        (vec![0; rows], vec![T::default(); rows], vec![false; rows]);
    let mut hulls = Vec::new();
    for bands in bands.chunks(code.columns()) {
        compute.poll()?;
        let model = Model::from(LossDecoder::new(Arc::clone(losses)).with_bands(bands)?);
        model.run(
            scores.into(),
            Outputs { label: &mut decoded, loss: &mut confidence, ..Outputs::default() },
            compute,
        )?;
        confidence.iter_mut().for_each(|loss| *loss = -*loss);
        correct
            .iter_mut()
            .zip(decoded.iter().zip(labels))
            .for_each(|(correct, (a, b))| *correct = a == b);
        let vertices = hull_of_cuts(
            Sample::new("scores", &confidence, &correct, masses.as_deref())?,
            compute,
        )?;
        let total = vertices[vertices.len() - 1].0;
        let mut hull: [Vec<f64>; 3] = Default::default();
        for &(below, threshold) in vertices.iter().filter(|_| rows > 0) {
            let [reject, error, _] =
                tallies(below, total).map(|mass| mass / tallies(total, total)[0]);
            hull.iter_mut()
                .zip([reject, error, threshold])
                .for_each(|(column, value)| column.push(value));
        }
        hulls.push(hull);
    }
    if hulls.is_empty() {
        return Err(Error::Empty { name: "bands" });
    }
    let curves: Vec<_> = hulls.iter().map(|hull| hull.each_ref().map(Vec::as_slice)).collect();
    error_reject_hull(&curves, compute)
}
