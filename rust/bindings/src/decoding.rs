//! The array functions that decode.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use demur_core::{ClassLosses, Code, LossDecoder, Model, Outputs, Real, Weights};
use numpy::prelude::*;
use numpy::{
    Element, IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyTuple;

use crate::arrays::{self, matrix, optional, with_floats};
use crate::errors::{OrRaise, interruptible};
use crate::model::run;
use crate::ranking::{HullArrays, hull_arrays};

/// The largest code that is kept for the next call.
const KEPT_ENTRIES: usize = 1 << 21;

/// A code, the name of a loss, the name of a weighting or its array, and whether to normalize.
#[derive(FromPyObject)]
pub struct Decoding<'py>(
    pub PyReadonlyArray2<'py, i8>,
    pub PyBackedStr,
    pub Bound<'py, PyAny>,
    pub bool,
);

/// What tells one decoding of a code from another.
#[derive(PartialEq)]
struct Settings {
    loss: demur_core::Loss,
    uniform: bool,
    weights: Option<(Vec<usize>, Vec<f64>)>,
    normalize: bool,
}

thread_local! {
    /// The last decoding, as preparing one takes far longer than decoding a few rows with it.
    static LAST: RefCell<Option<(Settings, Arc<dyn Any + Send + Sync>)>> = const { RefCell::new(None) };
}

impl Decoding<'_> {
    pub fn prepare<T: Real>(&self) -> PyResult<Arc<ClassLosses<T>>> {
        let Self(code, loss, weights, normalize) = self;
        let given = weights
            .cast::<PyArray2<f64>>()
            .ok()
            .map(|weights| weights.try_readonly())
            .transpose()?;
        let weights = match &given {
            Some(given) => Weights::Given(matrix(given)?),
            None => Weights::named(&weights.extract::<PyBackedStr>()?).or_raise()?,
        };
        let settings = Settings {
            loss: loss.parse().or_raise()?,
            uniform: matches!(weights, Weights::Uniform),
            weights: if let Weights::Given(given) = weights {
                Some((given.shape().to_vec(), given.to_vec()))
            } else {
                None
            },
            normalize: *normalize,
        };
        let code = matrix(code)?;
        let last = LAST.with_borrow(|last| {
            Arc::clone(&last.as_ref().filter(|(last, _)| *last == settings)?.1)
                .downcast::<ClassLosses<T>>()
                .ok()
        });
        if let Some(losses) = last.filter(|losses| losses.code().equals(code)) {
            return Ok(losses);
        }
        let losses = Arc::new(
            ClassLosses::new(Code::new(code).or_raise()?, settings.loss, weights, *normalize)
                .or_raise()?,
        );
        if losses.code().entries().len() <= KEPT_ENTRIES {
            LAST.set(Some((settings, losses.clone())));
        }
        Ok(losses)
    }

    pub fn decoder<T: Real>(
        &self,
        bands: &Option<PyReadonlyArrayDyn<'_, f64>>,
    ) -> PyResult<LossDecoder<T>> {
        let decoder = LossDecoder::new(self.prepare()?);
        match bands {
            Some(bands) => decoder.with_bands(arrays::bands(bands)?).or_raise(),
            None => Ok(decoder),
        }
    }
}

#[pyfunction]
pub fn decode<'py>(
    scores: &Bound<'py, PyAny>,
    decoding: Decoding<'py>,
    bands: Option<PyReadonlyArrayDyn<'py, f64>>,
    n_threads: Option<usize>,
) -> PyResult<Bound<'py, PyTuple>> {
    fn typed<'py, T: Real + Element>(
        scores: &PyReadonlyArray2<'py, T>,
        decoder: LossDecoder<T>,
        n_threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, rows) = (scores.py(), scores.shape()[0]);
        let (mut label, mut runner_up) = (vec![0; rows], vec![0; rows]);
        let (mut loss, mut margin) = (vec![T::default(); rows], vec![T::default(); rows]);
        let outputs = Outputs {
            label: &mut label,
            runner_up: &mut runner_up,
            loss: &mut loss,
            margin: &mut margin,
            ..Outputs::default()
        };
        run(py, &Model::from(decoder), matrix(scores)?.into(), 0, outputs, n_threads)?;
        (
            label.into_pyarray(py),
            loss.into_pyarray(py),
            runner_up.into_pyarray(py),
            margin.into_pyarray(py),
        )
            .into_pyobject(py)
    }
    with_floats!(scores: PyArray2 => typed(&scores, decoding.decoder(&bands)?, n_threads))
}

#[pyfunction]
pub fn class_losses<'py>(
    scores: &Bound<'py, PyAny>,
    decoding: Decoding<'py>,
    bands: Option<PyReadonlyArrayDyn<'py, f64>>,
    out: &Bound<'py, PyAny>,
    n_threads: Option<usize>,
) -> PyResult<()> {
    with_floats!(scores: PyArray2 => {
        let mut table = out.cast::<PyArray2<_>>()?.try_readwrite()?;
        let outputs = Outputs { table: table.as_slice_mut()?, ..Outputs::default() };
        run(out.py(), &Model::from(decoding.decoder(&bands)?), matrix(&scores)?.into(), 0, outputs, n_threads)
    })
}

#[pyfunction]
pub fn trimmed_loss_hull<'py>(
    labels: PyReadonlyArray1<'py, i64>,
    scores: &Bound<'py, PyAny>,
    decoding: Decoding<'py>,
    bands: PyReadonlyArrayDyn<'py, f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    n_threads: Option<usize>,
) -> PyResult<HullArrays<'py>> {
    let (py, compute) = (scores.py(), interruptible(n_threads));
    let (labels, bands, weights) =
        (labels.as_slice()?, arrays::bands(&bands)?, optional(&weights)?);
    let hull = with_floats!(scores: PyArray2 => {
        let (scores, losses) = (matrix(&scores)?, decoding.prepare()?);
        py.detach(|| demur_core::trimmed_loss_hull(labels, scores, &losses, bands, weights, compute)).or_raise()?
    });
    Ok(hull_arrays(py, hull))
}
