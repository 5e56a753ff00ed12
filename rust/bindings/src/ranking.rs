//! Hulls, bands and curves.

use demur_core::{Costs, CurveHull};
use numpy::{IntoPyArray, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{self, Array1, matrix, optional, shaped, with_floats};
use crate::errors::{OrRaise, interruptible};

type Floats<'py> = Array1<'py, f64>;
type Weights<'py> = Option<PyReadonlyArray1<'py, f64>>;
pub type HullArrays<'py> = (Floats<'py>, Floats<'py>, Floats<'py>, Array1<'py, i64>);

pub fn hull_arrays(py: Python<'_>, hull: CurveHull) -> HullArrays<'_> {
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
    let (positive, weights, compute) =
        (positive.as_slice()?, optional(&weights)?, interruptible(n_threads));
    let hull = with_floats!(scores: PyArray1 => {
        let scores = scores.as_slice()?;
        py.detach(|| demur_core::roc_hull(positive, scores, weights, compute)).or_raise()?
    });
    Ok((
        hull.fpr.into_pyarray(py),
        hull.tpr.into_pyarray(py),
        hull.thresholds.into_pyarray(py),
        hull.auc,
    ))
}

#[pyfunction]
pub fn cost_bands<'py>(
    labels: PyReadonlyArray1<'py, i64>,
    scores: &Bound<'py, PyAny>,
    code: PyReadonlyArray2<'py, i8>,
    costs: Vec<[f64; 4]>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let (py, code, compute) = (scores.py(), arrays::code(&code)?, interruptible(n_threads));
    let (labels, weights) = (labels.as_slice()?, optional(&weights)?);
    let named = |[false_negative, false_positive, reject_positive, reject_negative]: [f64; 4]| {
        Costs { false_negative, false_positive, reject_positive, reject_negative }
    };
    let costs: Vec<Costs> = costs.into_iter().map(named).collect();
    let bands = with_floats!(scores: PyArray2 => {
        let scores = matrix(&scores)?;
        py.detach(|| demur_core::cost_bands(labels, scores, &code, &costs, weights, compute)).or_raise()?
    });
    shaped(py, bands.into_flattened(), &[code.columns(), 2])
}

#[pyfunction]
pub fn rate_bands<'py>(
    labels: PyReadonlyArray1<'py, i64>,
    scores: &Bound<'py, PyAny>,
    code: PyReadonlyArray2<'py, i8>,
    rates: Vec<f64>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let (py, code, compute) = (scores.py(), arrays::code(&code)?, interruptible(n_threads));
    let (labels, weights) = (labels.as_slice()?, optional(&weights)?);
    let bands = with_floats!(scores: PyArray2 => {
        let scores = matrix(&scores)?;
        py.detach(|| demur_core::rate_bands(labels, scores, &code, &rates, weights, compute)).or_raise()?
    });
    shaped(py, bands.into_flattened(), &[rates.len(), code.columns(), 2])
}

#[pyfunction]
pub fn error_reject_curve<'py>(
    py: Python<'py>,
    correct: PyReadonlyArray1<'py, bool>,
    confidence: &Bound<'py, PyAny>,
    weights: Weights<'py>,
    n_threads: Option<usize>,
) -> PyResult<(Floats<'py>, Floats<'py>, Floats<'py>, Floats<'py>)> {
    let (correct, weights, compute) =
        (correct.as_slice()?, optional(&weights)?, interruptible(n_threads));
    let curve = with_floats!(confidence: PyArray1 => {
        let confidence = confidence.as_slice()?;
        py.detach(|| demur_core::error_reject_curve(correct, confidence, weights, compute)).or_raise()?
    });
    Ok([curve.reject, curve.error, curve.risk, curve.thresholds]
        .map(|column| column.into_pyarray(py))
        .into())
}

#[pyfunction]
pub fn error_reject_hull<'py>(
    py: Python<'py>,
    curves: Vec<[PyReadonlyArray1<'py, f64>; 3]>,
    n_threads: Option<usize>,
) -> PyResult<HullArrays<'py>> {
    let slices = curves.iter().map(|[reject, error, thresholds]| {
        Ok([reject.as_slice()?, error.as_slice()?, thresholds.as_slice()?])
    });
    let (curves, compute) = (slices.collect::<PyResult<Vec<_>>>()?, interruptible(n_threads));
    Ok(hull_arrays(py, py.detach(|| demur_core::error_reject_hull(&curves, compute)).or_raise()?))
}
