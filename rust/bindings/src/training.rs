//! What the core does for training.

use demur_core::{Code, Fold};
use numpy::{PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{self, matrix, shaped};
use crate::errors::{OrRaise, interruptible};

#[pyfunction]
pub fn check_code(code: PyReadonlyArray2<'_, i8>) -> PyResult<()> {
    arrays::code(&code).map(drop)
}

#[pyfunction]
pub fn check_code_shape(n_classes: usize, n_columns: usize) -> PyResult<()> {
    Code::check_shape([n_classes, n_columns]).or_raise()
}

#[pyfunction]
pub fn check_weights(weights: PyReadonlyArray1<'_, f64>, n_rows: usize) -> PyResult<()> {
    demur_core::check_weights(weights.as_slice()?, n_rows).or_raise()
}

#[pyfunction]
pub fn random_code(
    py: Python<'_>,
    n_classes: usize,
    n_columns: usize,
    zeros: f64,
    seed: u64,
) -> PyResult<Bound<'_, PyArrayDyn<i8>>> {
    let code =
        py.detach(|| demur_core::random_code(n_classes, n_columns, zeros, seed)).or_raise()?;
    shaped(py, code.entries().to_vec(), &[n_classes, n_columns])
}

#[pyfunction]
pub fn svm_fold_scores<'py>(
    py: Python<'py>,
    kernel: PyReadonlyArray2<'py, f32>,
    labels: PyReadonlyArray1<'py, i64>,
    code: PyReadonlyArray2<'py, i8>,
    folds: Vec<(PyReadonlyArray1<'py, f64>, usize, usize)>,
    tolerance: f64,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let code = arrays::code(&code)?;
    let kernel = matrix(&kernel)?;
    let labels = labels.as_slice()?;
    let folds = folds.iter().map(|(bounds, start, end)| {
        Ok(Fold { bounds: bounds.as_slice()?, held_out: *start..*end })
    });
    let folds = folds.collect::<PyResult<Vec<_>>>()?;
    let compute = interruptible(n_threads);
    let scores = py
        .detach(|| demur_core::svm_fold_scores(kernel, labels, &code, &folds, tolerance, compute))
        .or_raise()?;
    shaped(py, scores.concat(), &[scores.len(), scores[0].len()])
}
