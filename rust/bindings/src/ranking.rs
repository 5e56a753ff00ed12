//! Hulls, bands and curves.

use demur_core::{Costs, CurveHull};
use numpy::{IntoPyArray, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::arrays::{self, Array1, matrix, optional, shaped, with_floats};
use crate::errors::{OrRaise, interruptible, without_gil};
use crate::losses::LossSettings;

type Floats<'py> = Array1<'py, f64>;
type Weights<'py> = Option<PyReadonlyArray1<'py, f64>>;
type HullArrays<'py> = (Floats<'py>, Floats<'py>, Floats<'py>, Array1<'py, i64>);

fn hull_arrays(py: Python<'_>, hull: CurveHull) -> HullArrays<'_> {
    (
        hull.reject.into_pyarray(py),
        hull.error.into_pyarray(py),
        hull.thresholds.into_pyarray(py),
        hull.curve.into_pyarray(py),
    )
}

#[pyfunction]
pub fn roc_hull<'py>(
    py: Python<'py>,
    positive: PyReadonlyArray1<'py, bool>,
    scores: &Bound<'py, PyAny>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<(Floats<'py>, Floats<'py>, Floats<'py>, f64)> {
    let positive = positive.as_slice()?;
    let weights = optional(&weights)?;
    let compute = interruptible(n_threads);
    let hull = with_floats!(scores: PyArray1 => {
        let scores = scores.as_slice()?;
        without_gil(py, || demur_core::roc_hull(positive, scores, weights, compute))
    });
    let hull = hull?;
    Ok((
        hull.fpr.into_pyarray(py),
        hull.tpr.into_pyarray(py),
        hull.thresholds.into_pyarray(py),
        hull.auc,
    ))
}

#[pyfunction]
pub fn band_tangents(costs: [f64; 4]) -> PyResult<Vec<(f64, f64)>> {
    let tangents = demur_core::band_tangents(costs.into()).or_raise()?;
    Ok(tangents.iter().map(|tangent| (tangent.false_positive, tangent.false_negative)).collect())
}

#[pyfunction]
pub fn cost_bands<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray1<'py, i64>,
    scores: &Bound<'py, PyAny>,
    code: PyReadonlyArray2<'py, i8>,
    costs: Vec<[f64; 4]>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let code = arrays::code(&code)?;
    let labels = labels.as_slice()?;
    let weights = optional(&weights)?;
    let costs: Vec<Costs> = costs.into_iter().map(Costs::from).collect();
    let compute = interruptible(n_threads);
    let bands = with_floats!(scores: PyArray2 => {
        let scores = matrix(&scores)?;
        without_gil(py, || demur_core::cost_bands(labels, scores, &code, &costs, weights, compute))
    });
    shaped(py, bands?.into_flattened(), &[code.columns(), 2])
}

#[pyfunction]
pub fn rate_bands<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray1<'py, i64>,
    scores: &Bound<'py, PyAny>,
    code: PyReadonlyArray2<'py, i8>,
    rates: Vec<f64>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let code = arrays::code(&code)?;
    let labels = labels.as_slice()?;
    let weights = optional(&weights)?;
    let compute = interruptible(n_threads);
    let bands = with_floats!(scores: PyArray2 => {
        let scores = matrix(&scores)?;
        without_gil(py, || demur_core::rate_bands(labels, scores, &code, &rates, weights, compute))
    });
    shaped(py, bands?.into_flattened(), &[rates.len(), code.columns(), 2])
}

#[pyfunction]
pub fn error_reject_curve<'py>(
    py: Python<'py>,
    correct: PyReadonlyArray1<'py, bool>,
    confidence: &Bound<'py, PyAny>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<(Floats<'py>, Floats<'py>, Floats<'py>, Floats<'py>)> {
    let correct = correct.as_slice()?;
    let weights = optional(&weights)?;
    let compute = interruptible(n_threads);
    let curve = with_floats!(confidence: PyArray1 => {
        let confidence = confidence.as_slice()?;
        without_gil(py, || demur_core::error_reject_curve(correct, confidence, weights, compute))
    });
    let curve = curve?;
    let columns = [curve.reject, curve.error, curve.risk, curve.thresholds];
    Ok(columns.map(|column| column.into_pyarray(py)).into())
}

#[pyfunction]
pub fn error_reject_hull<'py>(
    py: Python<'py>,
    curves: Vec<[PyReadonlyArray1<'py, f64>; 3]>,
    n_threads: Option<usize>,
) -> PyResult<HullArrays<'py>> {
    let mut slices = Vec::with_capacity(curves.len());
    for [reject, error, thresholds] in &curves {
        slices.push([reject.as_slice()?, error.as_slice()?, thresholds.as_slice()?]);
    }
    let compute = interruptible(n_threads);
    let hull = without_gil(py, || demur_core::error_reject_hull(&slices, compute));
    Ok(hull_arrays(py, hull?))
}

#[pyfunction]
pub fn trimmed_loss_hull<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray1<'py, i64>,
    scores: &Bound<'py, PyAny>,
    decoding: LossSettings<'py>,
    bands: PyReadonlyArrayDyn<'py, f64>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<HullArrays<'py>> {
    let labels = labels.as_slice()?;
    let bands = arrays::bands(&bands)?;
    let weights = optional(&weights)?;
    let compute = interruptible(n_threads);
    let hull = with_floats!(scores: PyArray2 => {
        let scores = matrix(&scores)?;
        let losses = decoding.losses()?;
        without_gil(py, || {
            demur_core::trimmed_loss_hull(labels, scores, &losses, bands, weights, compute)
        })
    });
    Ok(hull_arrays(py, hull?))
}
