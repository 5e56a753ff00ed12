//! The settings of loss decoding as the core's prepared losses, with the last of them cached.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use demur_core::{ClassLosses, Code, Loss, LossDecoder, Matrix, Real, Weights};
use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::{self, matrix};
use crate::errors::OrRaise;

/// The largest code that is kept for the next call.
const MAX_CACHED_ENTRIES: usize = 1 << 21;

/// A code, the name of a loss, the name of a weighting or its array, and whether to normalize.
#[derive(FromPyObject)]
pub struct LossSettings<'py>(
    pub PyReadonlyArray2<'py, i8>,
    pub PyBackedStr,
    pub Bound<'py, PyAny>,
    pub bool,
);

/// What tells one decoding of a code from another.
#[derive(PartialEq)]
struct CacheKey {
    loss: Loss,
    weights: OwnedWeights,
    normalize: bool,
}

#[derive(PartialEq)]
enum OwnedWeights {
    Nonzero,
    Uniform,
    Given([usize; 2], Vec<f64>),
}

impl From<Weights<'_>> for OwnedWeights {
    fn from(weights: Weights<'_>) -> Self {
        match weights {
            Weights::Nonzero => Self::Nonzero,
            Weights::Uniform => Self::Uniform,
            Weights::Given(given) => Self::Given(given.shape(), given.to_vec()),
        }
    }
}

/// `ClassLosses` of either float type.
type AnyLosses = Arc<dyn Any + Send + Sync>;

thread_local! {
    /// The last losses, as preparing them takes far longer than decoding a few rows.
    static CACHE: RefCell<Option<(CacheKey, AnyLosses)>> = const { RefCell::new(None) };
}

fn cached<T: Real>(key: &CacheKey, code: Matrix<'_, i8>) -> Option<Arc<ClassLosses<T>>> {
    CACHE.with_borrow(|cache| {
        let (_, losses) = cache.as_ref().filter(|(cached, _)| cached == key)?;
        let losses = Arc::clone(losses).downcast::<ClassLosses<T>>().ok()?;
        losses.code().equals(code).then_some(losses)
    })
}

impl LossSettings<'_> {
    pub fn losses<T: Real>(&self) -> PyResult<Arc<ClassLosses<T>>> {
        let Self(code, loss, weights, normalize) = self;
        let given;
        let weights = if let Ok(array) = weights.cast::<PyArray2<f64>>() {
            given = array.try_readonly()?;
            Weights::Given(matrix(&given)?)
        } else {
            Weights::named(&weights.extract::<PyBackedStr>()?).or_raise()?
        };
        let loss = loss.parse().or_raise()?;
        let key = CacheKey { loss, weights: weights.into(), normalize: *normalize };
        let code = matrix(code)?;
        if let Some(losses) = cached(&key, code) {
            return Ok(losses);
        }
        let code = Code::new(code).or_raise()?;
        let losses = Arc::new(ClassLosses::new(code, loss, weights, *normalize).or_raise()?);
        if losses.code().entries().len() <= MAX_CACHED_ENTRIES {
            CACHE.set(Some((key, losses.clone())));
        }
        Ok(losses)
    }

    pub fn decoder<T: Real>(
        &self,
        bands: Option<&PyReadonlyArrayDyn<'_, f64>>,
    ) -> PyResult<LossDecoder<T>> {
        let decoder = LossDecoder::new(self.losses()?);
        match bands {
            Some(bands) => decoder.with_bands(arrays::bands(bands)?).or_raise(),
            None => Ok(decoder),
        }
    }
}
