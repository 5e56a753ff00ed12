//! A fitted model, prepared for the core.

use demur_core::{Batch, Outputs, Real, Table};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadwriteArray1, PyReadwriteArray2};
use pyo3::prelude::*;

use crate::arrays::{Array1, with_batch};
use crate::memory::expect_room;
use crate::run::run;
use crate::stages::Stages;

enum Typed {
    Single(demur_core::Model<f32>),
    Double(demur_core::Model<f64>),
}

/// Evaluates `$body` with the model of either float type.
macro_rules! with_model {
    ($typed:expr, $model:ident => $body:expr) => {
        match $typed {
            Typed::Single($model) => $body,
            Typed::Double($model) => $body,
        }
    };
}

/// The stages of a fitted model, prepared for one float type.
#[pyclass(frozen, module = "demur._core")]
pub struct Model(Typed);

/// The label, rejection, confidence, runner-up, unfamiliarity and shortlist of each row.
type Decided<'py> = (
    Array1<'py, i64>,
    Array1<'py, bool>,
    Array1<'py, f64>,
    Array1<'py, i64>,
    Array1<'py, bool>,
    Option<Bound<'py, PyArray2<i64>>>,
);

/// Calls `work` with the rows and their features, which by default are the rows themselves.
fn with_inputs<T: Real + Element, R>(
    rows: &Bound<'_, PyAny>,
    features: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce([Batch<'_, T>; 2]) -> PyResult<R>,
) -> PyResult<R> {
    with_batch(rows, |input| match features {
        None => work([input; 2]),
        Some(features) => with_batch(features, |features| work([input, features])),
    })
}

fn decide<'py, T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'py, PyAny>,
    features: Option<&Bound<'py, PyAny>>,
    first: usize,
    top: usize,
    rejects_invalid: bool,
    n_threads: Option<usize>,
) -> PyResult<Decided<'py>> {
    let py = rows.py();
    with_inputs(rows, features, |inputs| {
        let count = inputs[0].shape()[0];
        let label = PyArray1::zeros(py, count, false);
        let rejected = PyArray1::zeros(py, count, false);
        let confidence = PyArray1::zeros(py, count, false);
        let runner_up = PyArray1::zeros(py, count, false);
        let unfamiliar = PyArray1::zeros(py, count, false);
        let shortlists = (top > 0).then(|| PyArray2::zeros(py, [count, top], false));
        // SAFETY: no one else has these new arrays. Tracked borrows would double the time of one
        // row.
        let outputs = unsafe {
            let listed = shortlists.as_ref().map(|array| array.as_slice_mut()).transpose()?;
            Outputs {
                label: label.as_slice_mut()?,
                rejected: rejected.as_slice_mut()?,
                confidence: confidence.as_slice_mut()?,
                runner_up: runner_up.as_slice_mut()?,
                unfamiliar: unfamiliar.as_slice_mut()?,
                shortlists: listed.unwrap_or_default(),
                shortlist_length: top,
                rejects_invalid,
                ..Outputs::default()
            }
        };
        run(py, model, inputs, first, outputs, n_threads)?;
        Ok((label, rejected, confidence, runner_up, unfamiliar, shortlists))
    })
}

/// The same places as [`Decided`], in the caller's arrays.
#[derive(FromPyObject)]
struct Places<'py>(
    PyReadwriteArray1<'py, i64>,
    PyReadwriteArray1<'py, bool>,
    PyReadwriteArray1<'py, f64>,
    PyReadwriteArray1<'py, i64>,
    PyReadwriteArray1<'py, bool>,
    Option<PyReadwriteArray2<'py, i64>>,
);

fn decide_into<T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'_, PyAny>,
    features: Option<&Bound<'_, PyAny>>,
    first: usize,
    mut places: Places<'_>,
    rejects_invalid: bool,
    n_threads: Option<usize>,
) -> PyResult<()> {
    let Places(label, rejected, confidence, runner_up, unfamiliar, top) = &mut places;
    let outputs = Outputs {
        label: label.as_slice_mut()?,
        rejected: rejected.as_slice_mut()?,
        confidence: confidence.as_slice_mut()?,
        runner_up: runner_up.as_slice_mut()?,
        unfamiliar: unfamiliar.as_slice_mut()?,
        shortlist_length: top.as_ref().map_or(0, |top| top.shape()[1]),
        shortlists: top.as_mut().map(|top| top.as_slice_mut()).transpose()?.unwrap_or_default(),
        rejects_invalid,
        ..Outputs::default()
    };
    with_inputs(rows, features, |inputs| run(rows.py(), model, inputs, first, outputs, n_threads))
}

fn predict<'py, T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'py, PyAny>,
    features: Option<&Bound<'py, PyAny>>,
    first: usize,
    n_threads: Option<usize>,
) -> PyResult<Array1<'py, i64>> {
    with_inputs(rows, features, |inputs| {
        let label = PyArray1::zeros(rows.py(), inputs[0].shape()[0], false);
        // SAFETY: no one else has this new array.
        let outputs = Outputs { label: unsafe { label.as_slice_mut()? }, ..Outputs::default() };
        run(rows.py(), model, inputs, first, outputs, n_threads)?;
        Ok(label)
    })
}

fn tabulate<T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'_, PyAny>,
    features: Option<&Bound<'_, PyAny>>,
    first: usize,
    table_kind: Table,
    out: &Bound<'_, PyAny>,
    n_threads: Option<usize>,
) -> PyResult<()> {
    let mut table = out.cast::<PyArray2<T>>()?.try_readwrite()?;
    let outputs = Outputs { table: table.as_slice_mut()?, table_kind, ..Outputs::default() };
    with_inputs(rows, features, |inputs| run(rows.py(), model, inputs, first, outputs, n_threads))
}

#[pymethods]
impl Model {
    #[new]
    fn new(stages: &Bound<'_, PyAny>, single: bool) -> PyResult<Self> {
        expect_room(stages)?;
        let stages: Stages<'_> = stages.extract()?;
        let model =
            if single { Typed::Single(stages.build()?) } else { Typed::Double(stages.build()?) };
        Ok(Self(model))
    }

    /// The columns of the input and of a table.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        with_model!(&self.0, model => {
            (model.inputs(), model.classes())
        })
    }

    fn decide<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        features: Option<&Bound<'py, PyAny>>,
        first: usize,
        top: Option<usize>,
        rejects_invalid: bool,
        n_threads: Option<usize>,
    ) -> PyResult<Decided<'py>> {
        let top = top.unwrap_or(0);
        with_model!(&self.0, model => {
            decide(model, rows, features, first, top, rejects_invalid, n_threads)
        })
    }

    /// `decide` for a block of a larger batch, whose results then need no copy.
    fn decide_into(
        &self,
        rows: &Bound<'_, PyAny>,
        features: Option<&Bound<'_, PyAny>>,
        first: usize,
        places: Places<'_>,
        rejects_invalid: bool,
        n_threads: Option<usize>,
    ) -> PyResult<()> {
        with_model!(&self.0, model => {
            decide_into(model, rows, features, first, places, rejects_invalid, n_threads)
        })
    }

    fn predict<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        features: Option<&Bound<'py, PyAny>>,
        first: usize,
        n_threads: Option<usize>,
    ) -> PyResult<Array1<'py, i64>> {
        with_model!(&self.0, model => {
            predict(model, rows, features, first, n_threads)
        })
    }

    fn tabulate(
        &self,
        rows: &Bound<'_, PyAny>,
        features: Option<&Bound<'_, PyAny>>,
        first: usize,
        probabilities: bool,
        out: &Bound<'_, PyAny>,
        n_threads: Option<usize>,
    ) -> PyResult<()> {
        let kind = if probabilities { Table::Probabilities } else { Table::Scores };
        with_model!(&self.0, model => {
            tabulate(model, rows, features, first, kind, out, n_threads)
        })
    }
}
