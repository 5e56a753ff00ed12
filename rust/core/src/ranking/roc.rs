//! The ROC convex hull.

use super::hull::hull_of_cuts;
use super::sample::{Mass, Sample, fixed_point};
use crate::compute::Compute;
use crate::error::{Error, Result};
use crate::real::Real;

/// The upper convex hull of a ROC curve, from (0, 0) to (1, 1), with no collinear vertices.
#[derive(Debug, Clone, PartialEq)]
pub struct RocHull {
    /// Each vertex's false positive rate.
    pub fpr: Vec<f64>,
    /// Each vertex's true positive rate.
    pub tpr: Vec<f64>,
    /// Calling `score >= threshold` positive gives the vertex. The first is infinite.
    pub thresholds: Vec<f64>,
    /// The area under the hull.
    pub auc: f64,
}

/// The ROC convex hull of `scores`, which should be higher where `positive` holds.
pub fn roc_hull<T: Real>(
    positive: &[bool],
    scores: &[T],
    weights: Option<&[f64]>,
    compute: Compute,
) -> Result<RocHull> {
    // Each rate is a share of its own side, so each side gets the full precision.
    let masses = fixed_point(weights, positive.len(), |row| positive[row])?;
    let sample = Sample::new("y_score", scores, positive, masses.as_deref())?;
    let mut vertices = hull_of_cuts(sample, compute)?;
    vertices.reverse();
    let total = vertices[0].0;
    if total.contains(&0) {
        return Err(Error::OneSided);
    }
    let rates = |side: usize| -> Vec<f64> {
        let rate = |below: Mass| (total[side] - below[side]) as f64 / total[side] as f64;
        vertices.iter().map(|&(below, _)| rate(below)).collect()
    };
    let mut twice_area = 0;
    for edge in vertices.windows(2) {
        let (left, _) = edge[0];
        let (right, _) = edge[1];
        let width = left[0] - right[0];
        let both_heights = 2 * total[1] - left[1] - right[1];
        twice_area += u128::from(width) * u128::from(both_heights);
    }
    Ok(RocHull {
        fpr: rates(0),
        tpr: rates(1),
        thresholds: vertices.iter().map(|&(_, threshold)| threshold).collect(),
        auc: twice_area as f64 / (2 * u128::from(total[0]) * u128::from(total[1])) as f64,
    })
}
