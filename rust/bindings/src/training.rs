//! What the core does to prepare training: checks, codes, prototypes and row hashes.

use demur_core::{Code, Real};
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
pub fn condense<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f32>,
    labels: PyReadonlyArray1<'py, i64>,
    weights: PyReadonlyArray1<'py, f64>,
    n_classes: usize,
    limits: [usize; 2],
) -> PyResult<(Bound<'py, PyArrayDyn<f32>>, Array1<'py, i32>)> {
    let points = matrix(&points)?;
    let labels = labels.as_slice()?;
    let weights = weights.as_slice()?;
    let compute = interruptible(Some(1));
    let (means, counts) = without_gil(py, || {
        demur_core::condense(points, labels, weights, n_classes, limits, compute)
    })?;
    let shape = [means.len() / points.shape()[1], points.shape()[1]];
    Ok((shaped(py, means, &shape)?, counts.into_pyarray(py)))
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
