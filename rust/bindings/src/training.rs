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
    kernel: PyReadonlyArray2<'py, f32>,
    labels: PyReadonlyArray1<'py, i64>,
    code: PyReadonlyArray2<'py, i8>,
    folds: Vec<(PyReadonlyArray1<'py, f64>, usize, usize)>,
    tolerance: f64,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let (py, code, compute) = (kernel.py(), arrays::code(&code)?, interruptible(n_threads));
    let folds = folds.iter().map(|(bounds, start, end)| {
        Ok(Fold { bounds: bounds.as_slice()?, held_out: *start..*end })
    });
    let (kernel, labels, folds) =
        (matrix(&kernel)?, labels.as_slice()?, folds.collect::<PyResult<Vec<_>>>()?);
    let scores = py
        .detach(|| demur_core::svm_fold_scores(kernel, labels, &code, &folds, tolerance, compute))
        .or_raise()?;
    shaped(py, scores.concat(), &[scores.len(), scores[0].len()])
}
