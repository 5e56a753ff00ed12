//! The fitted records of the Python package as the core's stages.
//!
//! A record's `kind` says which of the structs below reads its attributes.

use demur_core::{
    ClassColumns, Columns, Csr, Decoder, ExpectedCosts, Kernel, MarginLink, Model, Real, Rejector,
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::{self, matrix};
use crate::errors::OrRaise;
use crate::familiarity::FamiliarityRecord;
use crate::learned::LearnedRecord;
use crate::losses::LossSettings;
use crate::records::{Record, kind, unknown};

#[derive(FromPyObject)]
pub struct Stages<'py> {
    scaling: Option<Record<'py>>,
    columns: Option<Record<'py>>,
    decoding: Record<'py>,
    rejector: Record<'py>,
    familiarity: Option<FamiliarityRecord<'py>>,
}

impl Stages<'_> {
    pub fn build<T: Real>(&self) -> PyResult<Model<T>> {
        let columns = self.columns.as_ref().map(columns).transpose()?;
        let decoder = decoder(&self.decoding)?;
        let rejector = rejector(&self.rejector)?;
        let mut model = Model::new(columns, decoder, rejector).or_raise()?;
        if let Some(record) = &self.columns
            && kind(record)? == "linear"
        {
            let LinkRecord { log_sigmoid, softmax } = record.extract()?;
            model = model.with_link(MarginLink { log_sigmoid, softmax });
        }
        if let Some(familiarity) = &self.familiarity {
            model = model.with_familiarity(familiarity.build()?).or_raise()?;
        }
        match &self.scaling {
            Some(scaling) => scaled(model, scaling),
            None => Ok(model),
        }
    }
}

fn scaled<T: Real>(model: Model<T>, record: &Record<'_>) -> PyResult<Model<T>> {
    match kind(record)?.as_str() {
        "scaling" => record.extract::<ScalingRecord>()?.apply(model),
        other => Err(unknown("kind of scaling", other)),
    }
}

fn columns<T: Real>(record: &Record<'_>) -> PyResult<Columns<T>> {
    match kind(record)?.as_str() {
        "linear" => record.extract::<LinearRecord>()?.build(),
        "kernel" => record.extract::<KernelRecord>()?.build(),
        other => Err(unknown("kind of columns", other)),
    }
}

fn decoder<T: Real>(record: &Record<'_>) -> PyResult<Decoder<T>> {
    match kind(record)?.as_str() {
        "loss" => record.extract::<LossRecord>()?.build(),
        "learned" => record.extract::<LearnedRecord>()?.build(),
        "given" => record.extract::<GivenRecord>()?.build(),
        other => Err(unknown("kind of decoding", other)),
    }
}

fn rejector<T: Real>(record: &Record<'_>) -> PyResult<Rejector<T>> {
    match kind(record)?.as_str() {
        "rejector" => record.extract::<RejectorRecord>()?.build(),
        other => Err(unknown("kind of rejector", other)),
    }
}

#[derive(FromPyObject)]
struct ScalingRecord<'py> {
    centers: PyReadonlyArray1<'py, f64>,
    factors: PyReadonlyArray1<'py, f64>,
}

impl ScalingRecord<'_> {
    fn apply<T: Real>(&self, model: Model<T>) -> PyResult<Model<T>> {
        model.scaled(self.centers.as_slice()?, self.factors.as_slice()?).or_raise()
    }
}

#[derive(FromPyObject)]
struct LinearRecord<'py> {
    coefficients: PyReadonlyArray2<'py, f64>,
    intercepts: PyReadonlyArray1<'py, f64>,
    used: Option<PyReadonlyArray1<'py, i32>>,
    n_features: Option<usize>,
}

#[derive(FromPyObject)]
struct LinkRecord {
    log_sigmoid: bool,
    softmax: bool,
}

impl LinearRecord<'_> {
    fn build<T: Real>(&self) -> PyResult<Columns<T>> {
        let coefficients = matrix(&self.coefficients)?;
        let intercepts = self.intercepts.as_slice()?;
        match (&self.used, self.n_features) {
            (None, None) => Columns::linear(coefficients, intercepts).or_raise(),
            (Some(used), Some(features)) => {
                Columns::linear_on_few(coefficients, intercepts, used.as_slice()?, features)
                    .or_raise()
            }
            _ => Err(PyValueError::new_err("used and n_features go together")),
        }
    }
}

#[derive(FromPyObject)]
struct KernelRecord<'py> {
    kernel: String,
    support_vectors: PyReadonlyArray2<'py, f64>,
    dual_values: PyReadonlyArray1<'py, f64>,
    dual_indices: PyReadonlyArray1<'py, i32>,
    dual_offsets: PyReadonlyArray1<'py, i32>,
    intercepts: PyReadonlyArray1<'py, f64>,
    gammas: PyReadonlyArray1<'py, f64>,
    coef0s: PyReadonlyArray1<'py, f64>,
    degrees: PyReadonlyArray1<'py, i32>,
}

impl KernelRecord<'_> {
    fn build<T: Real>(&self) -> PyResult<Columns<T>> {
        let vectors = matrix(&self.support_vectors)?;
        let duals = Csr {
            values: self.dual_values.as_slice()?,
            indices: self.dual_indices.as_slice()?,
            offsets: self.dual_offsets.as_slice()?,
            columns: vectors.shape()[0],
        };
        let intercepts = self.intercepts.as_slice()?;
        Columns::kernel_machines(vectors, duals, &self.kernels()?, intercepts).or_raise()
    }

    fn kernels(&self) -> PyResult<Vec<Kernel>> {
        let gammas = self.gammas.as_slice()?.iter();
        match self.kernel.as_str() {
            "rbf" => Ok(gammas.map(|&gamma| Kernel::Rbf { gamma }).collect()),
            "poly" => {
                let settings = gammas.zip(self.coef0s.as_slice()?).zip(self.degrees.as_slice()?);
                let kernels = settings.map(|((&gamma, &coef0), &degree)| Kernel::Polynomial {
                    gamma,
                    coef0,
                    degree: degree as u32,
                });
                Ok(kernels.collect())
            }
            other => Err(unknown("kernel", other)),
        }
    }
}

#[derive(FromPyObject)]
struct LossRecord<'py> {
    code: PyReadonlyArray2<'py, i8>,
    loss: PyBackedStr,
    weights: Bound<'py, PyAny>,
    normalize: bool,
    reading: String,
    bands: Option<PyReadonlyArrayDyn<'py, f64>>,
    scales: Option<PyReadonlyArray1<'py, f64>>,
}

impl LossRecord<'_> {
    fn build<T: Real>(self) -> PyResult<Decoder<T>> {
        let settings = LossSettings(self.code, self.loss, self.weights, self.normalize);
        let decoder = settings.decoder(self.bands.as_ref())?;
        let decoder = match self.reading.as_str() {
            "raw" => decoder,
            "scaled" => {
                let scales = arrays::optional(&self.scales)?.unwrap_or_default();
                decoder.scaled(scales).or_raise()?
            }
            "sides" => decoder.hardened(),
            "erasure" => decoder.of_answers(false),
            "fill_twice" => decoder.of_answers(true),
            other => return Err(unknown("reading", other)),
        };
        Ok(Decoder::Loss(decoder))
    }
}

#[derive(FromPyObject)]
struct GivenRecord<'py> {
    scores: String,
    n_classes: usize,
    order: Option<PyReadonlyArray1<'py, i32>>,
}

impl GivenRecord<'_> {
    fn build<T: Real>(&self) -> PyResult<Decoder<T>> {
        let order = self.order.as_ref().map(|order| order.as_slice()).transpose()?;
        let classes = ClassColumns::new(self.n_classes, order).or_raise()?;
        match self.scores.as_str() {
            "proba" => Ok(Decoder::Probabilities(classes)),
            "logits" => Ok(Decoder::Logits(classes)),
            "columns" => Ok(Decoder::Passthrough(self.n_classes)),
            other => Err(unknown("scores", other)),
        }
    }
}

#[derive(FromPyObject)]
struct RejectorRecord<'py> {
    confidence: String,
    temperature: f64,
    thresholds: PyReadonlyArray1<'py, f64>,
    costs: Option<PyReadonlyArray2<'py, f64>>,
    recalibration: Option<RecalibrationRecord<'py>>,
}

#[derive(FromPyObject)]
struct RecalibrationRecord<'py> {
    depth: f64,
    slope: f64,
    offsets: PyReadonlyArray1<'py, f64>,
}

impl RejectorRecord<'_> {
    fn build<T: Real>(&self) -> PyResult<Rejector<T>> {
        let confidence = self.confidence.parse().or_raise()?;
        let thresholds = self.thresholds.as_slice()?;
        let rejector = Rejector::new(confidence, self.temperature, thresholds).or_raise()?;
        let Some(costs) = &self.costs else { return Ok(rejector) };
        let mut costs = ExpectedCosts::new(matrix(costs)?).or_raise()?;
        if let Some(RecalibrationRecord { depth, slope, offsets }) = &self.recalibration {
            costs = costs.recalibrated(*depth, *slope, offsets.as_slice()?).or_raise()?;
        }
        Ok(rejector.with_costs(costs))
    }
}
