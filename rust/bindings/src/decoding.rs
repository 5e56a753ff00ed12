//! The array functions that decode, and those that show scores as a decoder reads them.

use demur_core::{Batch, Compute, LossDecoder, Model, Order, Outputs, Real};
use numpy::npyffi::NPY_ORDER;
use numpy::prelude::*;
use numpy::{
    Element, IntoPyArray, PyArray2, PyArrayDyn, PyReadonlyArray2, PyReadonlyArrayDyn,
    PyReadwriteArrayDyn,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{self, matrix, shaped, with_floats};
use crate::errors::without_gil;
use crate::losses::LossSettings;
use crate::run::run;

#[pyfunction]
pub fn decode<'py>(
    scores: &Bound<'py, PyAny>,
    decoding: LossSettings<'py>,
    bands: Option<PyReadonlyArrayDyn<'py, f64>>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyTuple>> {
    with_floats!(scores: PyArray2 => {
        decode_floats(&scores, decoding.decoder(bands.as_ref())?, n_threads)
    })
}

fn decode_floats<'py, T: Real + Element>(
    scores: &PyReadonlyArray2<'py, T>,
    decoder: LossDecoder<T>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyTuple>> {
    let py = scores.py();
    let rows = scores.shape()[0];
    let mut label = vec![0; rows];
    let mut runner_up = vec![0; rows];
    let mut loss = vec![T::default(); rows];
    let mut margin = vec![T::default(); rows];
    let outputs = Outputs {
        label: &mut label,
        runner_up: &mut runner_up,
        loss: &mut loss,
        margin: &mut margin,
        ..Outputs::default()
    };
    run(py, &Model::from(decoder), [Batch::Dense(matrix(scores)?); 2], 0, outputs, n_threads)?;
    let arrays = (
        label.into_pyarray(py),
        loss.into_pyarray(py),
        runner_up.into_pyarray(py),
        margin.into_pyarray(py),
    );
    arrays.into_pyobject(py)
}

#[pyfunction]
pub fn class_losses<'py>(
    scores: &Bound<'py, PyAny>,
    decoding: LossSettings<'py>,
    bands: Option<PyReadonlyArrayDyn<'py, f64>>,
    out: &Bound<'py, PyAny>,
    n_threads: Option<usize>,
) -> PyResult<()> {
    with_floats!(scores: PyArray2 => {
        let mut table = out.cast::<PyArray2<_>>()?.try_readwrite()?;
        let outputs = Outputs { table: table.as_slice_mut()?, ..Outputs::default() };
        let model = Model::from(decoding.decoder(bands.as_ref())?);
        run(out.py(), &model, [Batch::Dense(matrix(&scores)?); 2], 0, outputs, n_threads)
    })
}

#[pyfunction]
pub fn band_sides<'py>(
    py: Python<'py>,
    scores: &Bound<'py, PyAny>,
    bands: PyReadonlyArrayDyn<'py, f64>,
) -> PyResult<Bound<'py, PyArray2<i8>>> {
    let bands = arrays::bands(&bands)?;
    let compute = Compute::new(Some(1));
    with_floats!(scores: PyArray2 => {
        let scores = matrix(&scores)?;
        let sides = without_gil(py, || demur_core::band_sides(scores, bands, compute))?;
        let order = match scores.order() {
            Order::RowMajor => NPY_ORDER::NPY_CORDER,
            Order::ColumnMajor => NPY_ORDER::NPY_FORTRANORDER,
        };
        sides.into_pyarray(py).reshape_with_order(scores.shape(), order)
    })
}

#[pyfunction]
pub fn normalized_scores<'py>(
    py: Python<'py>,
    scores: &Bound<'py, PyAny>,
    scale: f64,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let compute = Compute::new(Some(1));
    with_floats!(scores: PyArray2 => {
        let scores = matrix(&scores)?;
        let table = without_gil(py, || demur_core::normalized_scores(scores, scale, compute));
        shaped(py, table?, &scores.shape())
    })
}

#[pyfunction]
pub fn widen_halves(
    halves: PyReadonlyArrayDyn<'_, u16>,
    mut singles: PyReadwriteArrayDyn<'_, f32>,
    n_threads: Option<usize>,
) -> PyResult<()> {
    let py = halves.py();
    let (halves, singles) = (halves.as_slice()?, singles.as_slice_mut()?);
    let compute = Compute::new(n_threads);
    without_gil(py, || demur_core::widen_halves(halves, singles, compute))
}
