//! The hull of the error-reject curves of trimmed loss decoding, over many sets of bands.
//!
//! No curve is built: each set's rows go straight to their own hull. Several sets decode a block of
//! scores while it is in the cache.

use std::sync::Arc;

use fearless_simd::dispatch;

use super::curve::outcomes;
use super::curve_hull::{CurveHull, error_reject_hull};
use super::hull::hull_of_cuts;
use super::sample::{Sample, fixed_point, sum};
use crate::batch::Batch;
use crate::code::check_labels;
use crate::compute::{Compute, take_front};
use crate::decision::Outputs;
use crate::decoders::{Band, ClassLosses, LossDecoder};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::model::Model;
use crate::real::Real;
use crate::simd::tile::MAX_STRIP_ROWS;

/// The scores of a block take about this many bytes.
const BLOCK_BYTES: usize = 192 << 10;
/// The sets that share a block. Each keeps a confidence and an outcome for every row.
const SETS_AT_ONCE: usize = 8;

/// What one set of bands made of every row.
struct Judged<T> {
    confidence: Vec<T>,
    correct: Vec<bool>,
}

/// The hull of the curves of trimmed loss decoding, one for each set of `bands`.
///
/// `bands` holds a band for each column, set after set. The confidence is minus the least loss.
pub fn trimmed_loss_hull<T: Real>(
    labels: &[i64],
    scores: Matrix<'_, T>,
    losses: &Arc<ClassLosses<T>>,
    bands: &[Band],
    weights: Option<&[f64]>,
    compute: Compute,
) -> Result<CurveHull> {
    let code = losses.code();
    let rows = labels.len();
    scores.expect_shape("scores", [rows, code.columns()])?;
    check_labels(labels, code.classes())?;
    let masses = fixed_point(weights, rows, |_| false)?;
    if bands.is_empty() {
        return Err(Error::Empty { name: "bands" });
    }
    let model_for =
        |bands| Ok(Model::from(LossDecoder::new(Arc::clone(losses)).with_bands(bands)?));
    let models = bands.chunks(code.columns()).map(model_for).collect::<Result<Vec<_>>>()?;
    let blank = |_| Judged { confidence: vec![T::default(); rows], correct: vec![false; rows] };
    let mut judged: Vec<_> = (0..models.len().min(SETS_AT_ONCE)).map(blank).collect();
    let mut hulls = Vec::new();
    for models in models.chunks(SETS_AT_ONCE) {
        let judged = &mut judged[..models.len()];
        let threads = compute.threads_for(models.len() * models[0].work(rows));
        judge(models, labels, scores, judged, threads, compute)?;
        hulls.extend(compute.try_map(
            threads,
            judged.iter(),
            |Judged { confidence, correct }| {
                let sample = Sample::new("scores", confidence, correct, masses.as_deref())?;
                hull_of_sample(sample, compute.shared_by(models.len()))
            },
        )?);
    }
    let curves: Vec<_> = hulls.iter().map(|hull| hull.each_ref().map(Vec::as_slice)).collect();
    error_reject_hull(&curves, compute)
}

/// Decodes all rows with each model, block by block.
fn judge<T: Real>(
    models: &[Model<T>],
    labels: &[i64],
    scores: Matrix<'_, T>,
    judged: &mut [Judged<T>],
    threads: usize,
    compute: Compute,
) -> Result<()> {
    let size =
        BLOCK_BYTES.div_ceil(scores.columns() * size_of::<T>()).next_multiple_of(MAX_STRIP_ROWS);
    let mut rest: Vec<_> =
        judged.iter_mut().map(|own| (&mut own.confidence[..], &mut own.correct[..])).collect();
    let tasks = labels.chunks(size).enumerate().map(|(block, labels)| {
        let places = rest
            .iter_mut()
            .map(|rest| (take_front(&mut rest.0, size), take_front(&mut rest.1, size)));
        (block * size, labels, places.collect::<Vec<_>>())
    });
    compute.try_map(threads, tasks, |(first, labels, places)| {
        let mut decoded = vec![0; labels.len()];
        for (model, (confidence, correct)) in models.iter().zip(places) {
            let outputs = Outputs { label: &mut decoded, loss: confidence, ..Outputs::default() };
            model.run_rows([&Batch::Dense(scores); 2], first..first + labels.len(), outputs, compute)?;
            dispatch!(compute.level, _ => {
                confidence.iter_mut().for_each(|loss| *loss = -*loss);
                for (correct, (decoded, label)) in correct.iter_mut().zip(decoded.iter().zip(labels)) {
                    *correct = decoded == label;
                }
            });
        }
        Ok(())
    })?;
    Ok(())
}

/// The `[reject, error, thresholds]` of the vertices of one sample's curve.
fn hull_of_sample<T: Real>(sample: Sample<'_, T>, compute: Compute) -> Result<[Vec<f64>; 3]> {
    let [mut reject, mut error, mut thresholds]: [Vec<f64>; 3] = Default::default();
    if !sample.scores.is_empty() {
        let vertices = hull_of_cuts(sample, compute)?;
        let (total, _) = vertices[vertices.len() - 1];
        let all = sum(total) as f64;
        for (below, threshold) in vertices {
            let [rejected, wrong, _] = outcomes(below, total);
            reject.push(rejected / all);
            error.push(wrong / all);
            thresholds.push(threshold);
        }
    }
    Ok([reject, error, thresholds])
}
