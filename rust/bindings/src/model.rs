//! A fitted model, prepared for the core.

use demur_core::{Csr, Input, Outputs, Real, Table};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Array1, matrix};
use crate::run::run;
use crate::stages::Stages;

/// Calls `work` with a dense array, or with the values, indices, offsets and width of a CSR matrix.
fn with_input<T: Real + Element, R>(
    rows: &Bound<'_, PyAny>,
    work: impl FnOnce(Input<'_, T>) -> PyResult<R>,
) -> PyResult<R> {
    if let Ok(dense) = rows.cast::<PyArray2<T>>() {
        return work(matrix(&dense.try_readonly()?)?.into());
    }
    let (values, indices, offsets, columns): (
        PyReadonlyArray1<T>,
        PyReadonlyArray1<i32>,
        PyReadonlyArray1<i32>,
        usize,
    ) = rows.extract()?;
    work(Input::Sparse(Csr {
        values: values.as_slice()?,
        indices: indices.as_slice()?,
        offsets: offsets.as_slice()?,
        columns,
    }))
}

enum Typed {
    Single(demur_core::Model<f32>),
    Double(demur_core::Model<f64>),
}

/// The stages of a fitted model, prepared for one float type.
#[pyclass(frozen, module = "demur._core")]
pub struct Model(Typed);

type Decided<'py> = (Array1<'py, i64>, Array1<'py, bool>, Array1<'py, f64>, Array1<'py, i64>);

fn decide<'py, T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'py, PyAny>,
    first: usize,
    n_threads: Option<usize>,
) -> PyResult<Decided<'py>> {
    let py = rows.py();
    with_input(rows, |input| {
        let count = input.shape()[0];
        let label = PyArray1::zeros(py, count, false);
        let rejected = PyArray1::zeros(py, count, false);
        let confidence = PyArray1::zeros(py, count, false);
        let runner_up = PyArray1::zeros(py, count, false);
        // SAFETY: no one else has these new arrays. Tracked borrows would double the time of one
        // row.
        let outputs = unsafe {
            Outputs {
                label: label.as_slice_mut()?,
                rejected: rejected.as_slice_mut()?,
                confidence: confidence.as_slice_mut()?,
                runner_up: runner_up.as_slice_mut()?,
                ..Outputs::default()
            }
        };
        run(py, model, input, first, outputs, n_threads)?;
        Ok((label, rejected, confidence, runner_up))
    })
}

fn tabulate<T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'_, PyAny>,
    first: usize,
    table_kind: Table,
    out: &Bound<'_, PyAny>,
    n_threads: Option<usize>,
) -> PyResult<()> {
    let mut table = out.cast::<PyArray2<T>>()?.try_readwrite()?;
    let outputs = Outputs { table: table.as_slice_mut()?, table_kind, ..Outputs::default() };
    with_input(rows, |input| run(rows.py(), model, input, first, outputs, n_threads))
}

#[pymethods]
impl Model {
    #[new]
    fn new(stages: Stages<'_>, single: bool) -> PyResult<Self> {
        let model =
            if single { Typed::Single(stages.build()?) } else { Typed::Double(stages.build()?) };
        Ok(Self(model))
    }

    /// The columns of the input and of a table.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        match &self.0 {
            Typed::Single(model) => (model.inputs(), model.classes()),
            Typed::Double(model) => (model.inputs(), model.classes()),
        }
    }

    fn decide<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        first: usize,
        n_threads: Option<usize>,
    ) -> PyResult<Decided<'py>> {
        match &self.0 {
            Typed::Single(model) => decide(model, rows, first, n_threads),
            Typed::Double(model) => decide(model, rows, first, n_threads),
        }
    }

    fn tabulate(
        &self,
        rows: &Bound<'_, PyAny>,
        first: usize,
        probabilities: bool,
        out: &Bound<'_, PyAny>,
        n_threads: Option<usize>,
    ) -> PyResult<()> {
        let kind = if probabilities { Table::Probabilities } else { Table::Scores };
        match &self.0 {
            Typed::Single(model) => tabulate(model, rows, first, kind, out, n_threads),
            Typed::Double(model) => tabulate(model, rows, first, kind, out, n_threads),
        }
    }
}
