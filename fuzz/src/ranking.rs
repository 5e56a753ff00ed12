//! Hulls, bands and error-reject curves.

use std::fmt::Debug;
use std::sync::Arc;

use demur_core::{
    Costs, CurveHull, Real, Result, band_tangents, check_weights, cost_bands, error_reject_curve,
    error_reject_hull, rate_bands, roc_hull, trimmed_loss_hull,
};

use crate::decoding::class_losses;
use crate::draw::{Draw, assert_below, assert_no_nan, trace};

/// Scores, and flags that follow them more or less closely.
fn sample<T: Real + Debug>(draw: &mut Draw<'_>) -> (Vec<bool>, Vec<T>, Option<Vec<f64>>) {
    let rows = draw.rows();
    let noise = draw.pick(&[0.5, 0.1, 0.0, 1.0]);
    let scores: Vec<T> = trace("scores", draw.reals(rows));
    let mut flags: Vec<bool> =
        scores.iter().map(|score| (score.wide() > 0.0) != (draw.rng.f64() < noise)).collect();
    flags.resize(draw.about(rows), false);
    (trace("flags", flags), scores, draw.sample_weights(rows))
}

fn assert_rates(name: &str, rates: &[f64]) {
    let stray = rates.iter().find(|rate| !(0.0..=1.0).contains(*rate));
    assert_eq!(stray, None, "{name} is not a rate");
}

fn assert_hull(hull: &CurveHull, curves: usize) {
    assert_rates("reject", &hull.reject);
    assert_rates("error", &hull.error);
    assert!(hull.reject.is_sorted(), "reject does not rise");
    assert_no_nan("thresholds", &hull.thresholds);
    assert_below("curve", &hull.curve, curves);
}

pub fn roc<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let (positive, scores, weights) = sample::<T>(draw);
    let hull = roc_hull(&positive, &scores, weights.as_deref(), draw.compute())?;
    if let Some(weights) = &weights {
        check_weights(weights, scores.len()).expect("the hull took these weights");
    }
    assert_rates("fpr", &hull.fpr);
    assert_rates("tpr", &hull.tpr);
    assert_rates("auc", &[hull.auc]);
    assert!(hull.fpr.is_sorted() && hull.tpr.is_sorted(), "the hull does not rise");
    assert_no_nan("thresholds", &hull.thresholds);
    Ok(())
}

pub fn bands<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let code = draw.code()?;
    let compute = draw.compute();
    let rows = draw.rows().min(90_000 / code.columns());
    let labels = draw.labels(rows, code.classes());
    let scores = draw.dense("scores", [rows, code.columns()], Draw::reals::<T>);
    let scores = scores.view()?;
    let weights = draw.sample_weights(rows);
    let bands = if draw.flag() {
        let count = if draw.flag() { draw.about(code.columns()) } else { 1 };
        let prices = draw.magnitudes(4 * count);
        let costs: Vec<_> = prices.as_chunks::<4>().0.iter().copied().map(Costs::from).collect();
        cost_bands(&labels, scores, &code, trace("costs", &costs), weights.as_deref(), compute)?
    } else {
        let count = draw.below(5);
        let rates = trace("rates", draw.magnitudes(count));
        rate_bands(&labels, scores, &code, &rates, weights.as_deref(), compute)?
    };
    assert_no_nan("bands", bands.as_flattened());
    Ok(())
}

pub fn tangents(draw: &mut Draw<'_>) -> Result<()> {
    let costs = Costs::from(std::array::from_fn(|_| draw.float()));
    for tangent in band_tangents(trace("costs", costs))? {
        assert_no_nan("a tangent", &[tangent.false_positive, tangent.false_negative]);
    }
    Ok(())
}

/// The hull of real curves and of made-up ones.
pub fn curves<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let compute = draw.compute();
    let mut curves = Vec::new();
    for _ in 0..draw.below(4) {
        curves.push(if draw.flag() {
            let points = draw.rows();
            let mut curve = [points, draw.about(points), draw.about(points)]
                .map(|points| draw.magnitudes(points));
            curve[0].sort_by(f64::total_cmp);
            // The hull passes thresholds on without reading them.
            curve[2].iter_mut().for_each(|threshold| *threshold = threshold.max(0.0));
            trace("curve", curve)
        } else {
            let (correct, confidence, weights) = sample::<T>(draw);
            let curve = error_reject_curve(&correct, &confidence, weights.as_deref(), compute)?;
            assert_rates("reject", &curve.reject);
            assert_rates("error", &curve.error);
            assert_rates("risk", &curve.risk);
            assert_no_nan("thresholds", &curve.thresholds);
            [curve.reject, curve.error, curve.thresholds]
        });
    }
    let views: Vec<_> = curves.iter().map(|curve| curve.each_ref().map(Vec::as_slice)).collect();
    assert_hull(&error_reject_hull(&views, compute)?, curves.len());
    Ok(())
}

pub fn trimmed<T: Real + Debug>(draw: &mut Draw<'_>) -> Result<()> {
    let code = draw.code()?;
    let compute = draw.compute();
    // More sets than are decoded at once.
    let sets = draw.below(4) * draw.pick(&[1, 1, 1, 6]);
    let rows = draw.rows().min(90_000 / code.columns() / (1 + sets / 4));
    let labels = draw.labels(rows, code.classes());
    let scores = draw.dense("scores", [rows, code.columns()], Draw::reals::<T>);
    let bands = draw.bands(sets * code.columns());
    let weights = draw.sample_weights(rows);
    let sets = bands.len() / code.columns();
    let losses = Arc::new(class_losses(draw, code)?);
    let hull =
        trimmed_loss_hull(&labels, scores.view()?, &losses, &bands, weights.as_deref(), compute)?;
    assert_hull(&hull, sets);
    Ok(())
}
