//! The records of a learned decoder.

use demur_core::{
    Code, Coupling, Decoder, Hinge, LearnedDecoder, LogProbability, Neighbourhood, Offsets,
    Prototypes, Real, Reranking, SignedSum, Term,
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{self, matrix};
use crate::errors::OrRaise;
use crate::records::{Record, kind, unknown};

fn term<T: Real>(record: &Record<'_>, code: &Code) -> PyResult<Term<T>> {
    match kind(record)?.as_str() {
        "coupling" => record.extract::<CouplingRecord>()?.build(code),
        "hinge" => Hinge::new(code).map(Term::Hinge).or_raise(),
        "signed_sum" => record.extract::<SignedSumRecord>()?.build(code),
        "prototypes" => record.extract::<PrototypesRecord>()?.build(code),
        "offsets" => record.extract::<OffsetsRecord>()?.build(code),
        "log_probability" => record.extract::<LogProbabilityRecord>()?.build(code),
        other => Err(unknown("kind of term", other)),
    }
}

#[derive(FromPyObject)]
pub struct LearnedRecord<'py> {
    code: PyReadonlyArray2<'py, i8>,
    scale: f64,
    terms: Vec<Record<'py>>,
    mix: Vec<f64>,
    reranking: Option<RerankingRecord<'py>>,
}

impl LearnedRecord<'_> {
    pub fn build<T: Real>(&self) -> PyResult<Decoder<T>> {
        let code = arrays::code(&self.code)?;
        let terms = self.terms.iter().map(|record| term(record, &code)).collect::<PyResult<_>>()?;
        let mut decoder = LearnedDecoder::new(&code, self.scale, terms, &self.mix).or_raise()?;
        if let Some(reranking) = &self.reranking {
            decoder = decoder.with_reranking(reranking.build()?).or_raise()?;
        }
        Ok(Decoder::Learned(decoder))
    }
}

#[derive(FromPyObject)]
struct CouplingRecord<'py> {
    pairs: PyReadonlyArray1<'py, i32>,
    slope: f64,
}

impl CouplingRecord<'_> {
    fn build<T: Real>(&self, code: &Code) -> PyResult<Term<T>> {
        Coupling::new(code, self.pairs.as_slice()?, self.slope).map(Term::Coupling).or_raise()
    }
}

#[derive(FromPyObject)]
struct SignedSumRecord<'py> {
    columns: PyReadonlyArray1<'py, i32>,
    ceiling: Option<f64>,
}

impl SignedSumRecord<'_> {
    fn build<T: Real>(&self, code: &Code) -> PyResult<Term<T>> {
        SignedSum::new(code, self.columns.as_slice()?, self.ceiling).map(Term::SignedSum).or_raise()
    }
}

#[derive(FromPyObject)]
struct PrototypesRecord<'py> {
    projection: PyReadonlyArray2<'py, f64>,
    offsets: PyReadonlyArray1<'py, f64>,
    prototypes: PyReadonlyArray2<'py, f64>,
    counts: PyReadonlyArray1<'py, i32>,
}

impl PrototypesRecord<'_> {
    fn build<T: Real>(&self, code: &Code) -> PyResult<Term<T>> {
        let term = Prototypes::new(
            code,
            matrix(&self.projection)?,
            self.offsets.as_slice()?,
            matrix(&self.prototypes)?,
            self.counts.as_slice()?,
        );
        term.map(Term::Prototypes).or_raise()
    }
}

#[derive(FromPyObject)]
struct OffsetsRecord<'py> {
    offsets: PyReadonlyArray1<'py, f64>,
}

impl OffsetsRecord<'_> {
    fn build<T: Real>(&self, code: &Code) -> PyResult<Term<T>> {
        Offsets::new(code, self.offsets.as_slice()?).map(Term::Offsets).or_raise()
    }
}

#[derive(FromPyObject)]
struct LogProbabilityRecord<'py> {
    columns: PyReadonlyArray1<'py, i32>,
    floor: f64,
}

impl LogProbabilityRecord<'_> {
    fn build<T: Real>(&self, code: &Code) -> PyResult<Term<T>> {
        let term = LogProbability::new(code, self.columns.as_slice()?, self.floor);
        term.map(Term::LogProbability).or_raise()
    }
}

#[derive(FromPyObject)]
struct RerankingRecord<'py> {
    size: usize,
    depth: f64,
    spaces: Vec<NeighbourhoodRecord<'py>>,
    mix: Vec<f64>,
}

impl RerankingRecord<'_> {
    fn build<T: Real>(&self) -> PyResult<Reranking<T>> {
        let spaces = self.spaces.iter().map(NeighbourhoodRecord::build).collect::<PyResult<_>>()?;
        Reranking::new(self.size, self.depth, spaces, &self.mix).or_raise()
    }
}

#[derive(FromPyObject)]
struct NeighbourhoodRecord<'py> {
    projection: PyReadonlyArray2<'py, f64>,
    offsets: PyReadonlyArray1<'py, f64>,
    prototypes: PyReadonlyArray2<'py, f32>,
    counts: PyReadonlyArray1<'py, i32>,
    fences: Option<PyReadonlyArray2<'py, f64>>,
}

impl NeighbourhoodRecord<'_> {
    fn build<T: Real>(&self) -> PyResult<Neighbourhood<T>> {
        let space = Neighbourhood::new(
            matrix(&self.projection)?,
            self.offsets.as_slice()?,
            matrix(&self.prototypes)?,
            self.counts.as_slice()?,
        );
        match &self.fences {
            Some(fences) => space.or_raise()?.of_features(matrix(fences)?).or_raise(),
            None => space.or_raise(),
        }
    }
}
