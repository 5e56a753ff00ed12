//! Minus each class's mean hinge loss, for codes that lack a column for some pair of classes.

use fearless_simd::Simd;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::loss::{ClassLosses, Loss, Weights};
use crate::decoders::requirements::Requirements;
use crate::error::Result;
use crate::real::Real;
use crate::simd::lanes::Lanes;

/// Evidence from the hinge loss over the columns in which a class takes part.
#[derive(Debug, Clone)]
pub struct Hinge<T>(Box<ClassLosses<T>>);

impl<T: Real> Hinge<T> {
    /// The term has nothing to learn.
    pub fn new(code: &Code) -> Result<Self> {
        let losses = ClassLosses::new(code.clone(), Loss::Hinge, Weights::Nonzero, true)?;
        Ok(Self(Box::new(losses)))
    }
}

impl<T: Real> Evidence<T> for Hinge<T> {
    fn requirements(&self) -> Requirements {
        self.0.requirements()
    }

    fn logit_factor(&self) -> f64 {
        -1.0
    }

    #[inline(always)]
    fn evaluate<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        values: &mut [Lanes<T, S>],
    ) {
        self.0.evaluate(simd, Loss::Hinge, scores, &[], scratch, values);
    }
}
