//! What the core does for training.

use demur_core::{Code, Fold, Real};
use numpy::{Element, IntoPyArray, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{self, Array1, matrix, shaped, with_input};
use crate::errors::{OrRaise, interruptible, without_gil};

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
    let compute = interruptible(Some(1));
    let search = || demur_core::random_code(n_classes, n_columns, zeros, seed, compute);
    let code = py.detach(search).or_raise()?;
    shaped(py, code.entries().to_vec(), &[n_classes, n_columns])
}

#[pyfunction]
pub fn svm_fold_scores<'py>(
    py: Python<'py>,
    kernel: PyReadonlyArray2<'py, f32>,
    labels: PyReadonlyArray1<'py, i64>,
    code: PyReadonlyArray2<'py, i8>,
    folds: Vec<(PyReadonlyArray1<'py, f64>, Vec<[usize; 2]>)>,
    tolerance: f64,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let code = arrays::code(&code)?;
    let kernel = matrix(&kernel)?;
    let labels = labels.as_slice()?;
    let folds = folds.iter().map(|(bounds, runs)| {
        let scored = runs.iter().map(|&[start, end]| start..end).collect();
        Ok(Fold { bounds: bounds.as_slice()?, scored })
    });
    let folds = folds.collect::<PyResult<Vec<_>>>()?;
    let compute = interruptible(n_threads);
    let scores = without_gil(py, || {
        demur_core::svm_fold_scores(kernel, labels, &code, &folds, tolerance, compute)
    })?;
    shaped(py, scores.concat(), &[scores.len(), scores[0].len()])
}

#[pyfunction]
pub fn row_hashes<'py>(
    rows: &Bound<'py, PyAny>,
    single: bool,
    rounded: bool,
    n_threads: Option<usize>,
) -> PyResult<Array1<'py, u64>> {
    fn hash<T: Real + Element>(
        rows: &Bound<'_, PyAny>,
        rounded: bool,
        n_threads: Option<usize>,
    ) -> PyResult<Vec<u64>> {
        let compute = interruptible(n_threads);
        with_input::<T, _>(rows, |input| {
            without_gil(rows.py(), || demur_core::row_hashes(input, rounded, compute))
        })
    }
    let hash = if single { hash::<f32> } else { hash::<f64> };
    Ok(hash(rows, rounded, n_threads)?.into_pyarray(rows.py()))
}
