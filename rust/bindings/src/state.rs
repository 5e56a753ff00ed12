//! The records of `demur._state` as the core's stages.

use demur_core::{Columns, Csr, Decoder, Kernel, Learned, LearnedDecoder, Model, Real, Verdict};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{code, matrix};
use crate::decoding::Decoding;
use crate::errors::OrRaise;

/// One record, whose `kind` says which fields it has.
pub struct Record<'a, 'py>(pub &'a Bound<'py, PyAny>);

impl<'py> Record<'_, 'py> {
    fn get<T: FromPyObjectOwned<'py>>(&self, field: &str) -> PyResult<T> {
        self.0.getattr(field)?.extract().map_err(Into::into)
    }

    fn vector(&self, field: &str) -> PyResult<PyReadonlyArray1<'py, f64>> {
        self.get(field)
    }

    fn table(&self, field: &str) -> PyResult<PyReadonlyArray2<'py, f64>> {
        self.get(field)
    }

    pub fn columns<T: Real>(&self) -> PyResult<Columns<T>> {
        let intercepts = self.vector("intercepts")?;
        match self.get::<String>("kind")?.as_str() {
            "linear" => {
                Columns::linear(matrix(&self.table("coefficients")?)?, intercepts.as_slice()?)
            }
            _ => {
                let (vectors, values) =
                    (self.table("support_vectors")?, self.vector("dual_values")?);
                let (indices, offsets): (Vec<i32>, Vec<i32>) =
                    (self.integers("dual_indices")?, self.integers("dual_offsets")?);
                let vectors = matrix(&vectors)?;
                let duals = Csr {
                    values: values.as_slice()?,
                    indices: &indices,
                    offsets: &offsets,
                    columns: vectors.shape()[0],
                };
                Columns::kernel_machines(vectors, duals, &self.kernels()?, intercepts.as_slice()?)
            }
        }
        .or_raise()
    }

    pub fn scale<T: Real>(&self, model: Model<T>) -> PyResult<Model<T>> {
        model
            .scaled(self.vector("centers")?.as_slice()?, self.vector("factors")?.as_slice()?)
            .or_raise()
    }

    fn integers(&self, field: &str) -> PyResult<Vec<i32>> {
        Ok(self.get::<PyReadonlyArray1<i32>>(field)?.as_slice()?.to_vec())
    }

    fn kernels(&self) -> PyResult<Vec<Kernel>> {
        let gammas = self.vector("gammas")?;
        let gammas = gammas.as_slice()?.iter().copied();
        match self.get::<String>("kernel")?.as_str() {
            "rbf" => Ok(gammas.map(|gamma| Kernel::Rbf { gamma }).collect()),
            "poly" => {
                let (coef0s, degrees) = (self.vector("coef0s")?, self.integers("degrees")?);
                let settings = gammas.zip(coef0s.as_slice()?).zip(degrees);
                Ok(settings
                    .map(|((gamma, &coef0), degree)| Kernel::Polynomial {
                        gamma,
                        coef0,
                        degree: degree as u32,
                    })
                    .collect())
            }
            other => Err(PyValueError::new_err(format!("unknown kernel {other:?}"))),
        }
    }

    pub fn decoder<T: Real>(&self) -> PyResult<Decoder<T>> {
        match self.get::<String>("kind")?.as_str() {
            "loss" => {
                let decoding = Decoding(
                    self.get("code")?,
                    self.get("loss")?,
                    self.get("weights")?,
                    self.get("normalize")?,
                );
                let decoder = decoding.decoder(&self.get("bands")?)?;
                Ok(Decoder::Loss(match self.get::<String>("reading")?.as_str() {
                    "raw" => decoder,
                    "scaled" => decoder.scaled(self.vector("scales")?.as_slice()?).or_raise()?,
                    "sides" => decoder.hardened(),
                    "erasure" => decoder.of_answers(false),
                    "fill_twice" => decoder.of_answers(true),
                    other => {
                        return Err(PyValueError::new_err(format!("unknown reading {other:?}")));
                    }
                }))
            }
            "learned" => {
                let (projection, prototypes) =
                    (self.table("projection")?, self.table("prototypes")?);
                let offsets = self.vector("offsets")?;
                let learned = Learned {
                    scale: self.get("scale")?,
                    pairs: &self.integers("pairs")?,
                    slope: self.get("slope")?,
                    mix: self.get("mix")?,
                    projection: matrix(&projection)?,
                    offsets: offsets.as_slice()?,
                    prototypes: matrix(&prototypes)?,
                    prototype_counts: &self.integers("prototype_counts")?,
                };
                let decoder = LearnedDecoder::new(code(&self.get("code")?)?, learned).or_raise()?;
                Ok(Decoder::Learned(Box::new(decoder)))
            }
            _ => match (self.get::<String>("scores")?.as_str(), self.get("n_classes")?) {
                ("proba", classes) => Ok(Decoder::Probabilities(classes)),
                ("logits", classes) => Ok(Decoder::Logits(classes)),
                ("columns", columns) => Ok(Decoder::None(columns)),
                (other, _) => Err(PyValueError::new_err(format!("unknown scores {other:?}"))),
            },
        }
    }

    pub fn verdict<T: Real>(&self) -> PyResult<Verdict<T>> {
        let confidence = self.get::<String>("confidence")?.parse().or_raise()?;
        let verdict = Verdict::new(confidence, self.get("temperature")?, self.get("threshold")?)
            .or_raise()?;
        match self.get::<Option<PyReadonlyArray2<f64>>>("costs")? {
            Some(costs) => verdict.with_costs(matrix(&costs)?).or_raise(),
            None => Ok(verdict),
        }
    }
}
