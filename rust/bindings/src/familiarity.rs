//! The records that say what the training rows look like.

use demur_core::{Csr, DenseSummary, Familiarity, Link, Real, SparseSummary, Summary};
use numpy::{Element, IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Array1, matrix, with_input};
use crate::errors::{OrRaise, interruptible, without_gil};
use crate::records::{kind, unknown};

#[derive(FromPyObject)]
pub struct FamiliarityRecord<'py> {
    summary: Bound<'py, PyAny>,
    slope: f64,
    coupling: f64,
    offset: f64,
    usual: f64,
    cut: f64,
}

impl FamiliarityRecord<'_> {
    pub fn build<T: Real>(&self) -> PyResult<Familiarity<T>> {
        let Self { slope, coupling, offset, usual, cut, .. } = *self;
        Familiarity::new(
            build_summary(&self.summary)?,
            Link { slope, coupling, offset, usual, cut },
        )
        .or_raise()
    }
}

#[derive(FromPyObject)]
struct DenseRecord<'py> {
    lower: PyReadonlyArray1<'py, f64>,
    upper: PyReadonlyArray1<'py, f64>,
    prototypes: PyReadonlyArray2<'py, f32>,
    n_classes: usize,
    floor: f64,
}

#[derive(FromPyObject)]
struct SparseRecord<'py> {
    n_features: usize,
    columns: PyReadonlyArray1<'py, i32>,
    lower: PyReadonlyArray1<'py, f64>,
    upper: PyReadonlyArray1<'py, f64>,
    empty_is_far: bool,
    profile_values: PyReadonlyArray1<'py, f32>,
    profile_indices: PyReadonlyArray1<'py, i32>,
    profile_offsets: PyReadonlyArray1<'py, i32>,
    floor: f64,
}

fn build_summary<T: Real>(record: &Bound<'_, PyAny>) -> PyResult<Summary<T>> {
    match kind(record)?.as_str() {
        "dense" => {
            let DenseRecord { lower, upper, prototypes, n_classes, floor } = record.extract()?;
            DenseSummary::new(
                lower.as_slice()?,
                upper.as_slice()?,
                matrix(&prototypes)?,
                n_classes,
                floor,
            )
            .map(Summary::Dense)
            .or_raise()
        }
        "sparse" => {
            let sparse: SparseRecord = record.extract()?;
            let profiles = Csr {
                values: sparse.profile_values.as_slice()?,
                indices: sparse.profile_indices.as_slice()?,
                offsets: sparse.profile_offsets.as_slice()?,
                columns: sparse.n_features,
            };
            let summary = SparseSummary::new(
                sparse.columns.as_slice()?,
                sparse.lower.as_slice()?,
                sparse.upper.as_slice()?,
                sparse.empty_is_far,
                profiles,
                sparse.floor,
            );
            summary.map(Summary::Sparse).or_raise()
        }
        other => Err(unknown("kind of summary", other)),
    }
}

#[pyfunction]
pub fn log_distances<'py>(
    summary: &Bound<'py, PyAny>,
    rows: &Bound<'py, PyAny>,
    single: bool,
    classes: PyReadonlyArray1<'py, i64>,
) -> PyResult<Array1<'py, f64>> {
    fn measure<T: Real + Element>(
        summary: &Bound<'_, PyAny>,
        rows: &Bound<'_, PyAny>,
        classes: &[i64],
    ) -> PyResult<Vec<f64>> {
        let summary = build_summary::<T>(summary)?;
        let compute = interruptible(Some(1));
        with_input::<T, _>(rows, |input| {
            without_gil(rows.py(), || summary.log_distances(input, classes, compute))
        })
    }
    let measure = if single { measure::<f32> } else { measure::<f64> };
    Ok(measure(summary, rows, classes.as_slice()?)?.into_pyarray(rows.py()))
}
