//! A fitted model, prepared for the core.

use demur_core::{Compute, Csr, Input, Outputs, Real, Table};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::{Array1, matrix};
use crate::errors::{OrRaise, interruptible};
use crate::state::Record;

/// Shorter work, in nanoseconds, keeps the GIL: getting it back from a busy thread takes far longer.
const WORK_TO_DETACH: usize = 20_000;

/// Runs `model` on a block that starts at row `first` of the caller's batch.
pub fn run<T: Real>(
    py: Python<'_>,
    model: &demur_core::Model<T>,
    input: Input<'_, T>,
    first: usize,
    outputs: Outputs<'_, T>,
    n_threads: Option<usize>,
) -> PyResult<()> {
    let work = |compute| model.run(input, outputs, compute).map_err(|error| error.in_block(first));
    if model.work(input.shape()[0]) < WORK_TO_DETACH {
        return work(Compute::new(Some(1))).or_raise();
    }
    let compute = interruptible(n_threads);
    py.detach(|| work(compute)).or_raise()
}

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

/// The optional scaling and columns, the head and the verdict.
type Stages<'py> =
    (Option<Bound<'py, PyAny>>, Option<Bound<'py, PyAny>>, Bound<'py, PyAny>, Bound<'py, PyAny>);

fn build<T: Real>((scaling, columns, head, verdict): Stages<'_>) -> PyResult<demur_core::Model<T>> {
    let columns = columns.map(|columns| Record(&columns).columns()).transpose()?;
    let model =
        demur_core::Model::new(columns, Record(&head).decoder()?, Record(&verdict).verdict()?)
            .or_raise()?;
    match scaling {
        Some(scaling) => Record(&scaling).scale(model),
        None => Ok(model),
    }
}

fn decide<'py, T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'py, PyAny>,
    first: usize,
    n_threads: Option<usize>,
) -> PyResult<Decided<'py>> {
    let py = rows.py();
    with_input(rows, |input| {
        let count = input.shape()[0];
        let zeros = || PyArray1::<i64>::zeros(py, count, false);
        let decided = (
            zeros(),
            PyArray1::zeros(py, count, false),
            PyArray1::zeros(py, count, false),
            zeros(),
        );
        // SAFETY: no one else has these new arrays. Tracked borrows would double the time of one row.
        let outputs = unsafe {
            Outputs {
                label: decided.0.as_slice_mut()?,
                rejected: decided.1.as_slice_mut()?,
                confidence: decided.2.as_slice_mut()?,
                runner_up: decided.3.as_slice_mut()?,
                ..Outputs::default()
            }
        };
        run(py, model, input, first, outputs, n_threads)?;
        Ok(decided)
    })
}

fn tabulate<T: Real + Element>(
    model: &demur_core::Model<T>,
    rows: &Bound<'_, PyAny>,
    first: usize,
    (table_kind, out): (Table, &Bound<'_, PyAny>),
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
        Ok(Self(if single { Typed::Single(build(stages)?) } else { Typed::Double(build(stages)?) }))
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
        let table = (if probabilities { Table::Probabilities } else { Table::Scores }, out);
        match &self.0 {
            Typed::Single(model) => tabulate(model, rows, first, table, n_threads),
            Typed::Double(model) => tabulate(model, rows, first, table, n_threads),
        }
    }
}
