//! The kinds of evidence that a learned decoder can mix.
//!
//! A term is a type in a file of its own that implements [`Evidence`], and a variant of [`Term`].

mod coupling;
mod evidence;
mod hinge;
mod log_probability;
mod offsets;
mod prototypes;
mod signed_sum;

pub use coupling::Coupling;
pub use hinge::Hinge;
pub use log_probability::LogProbability;
pub use offsets::Offsets;
pub use prototypes::Prototypes;
pub use signed_sum::SignedSum;

use fearless_simd::Simd;

use crate::decoders::requirements::Requirements;
use crate::real::Real;
use crate::simd::lanes::Lanes;
use evidence::Evidence;

/// One kind of evidence for each class.
#[derive(Debug, Clone)]
pub enum Term<T> {
    /// The log probability that the one-vs-one columns imply.
    Coupling(Coupling<T>),
    /// Minus the hinge loss.
    Hinge(Hinge<T>),
    /// Half the signed sum of some columns.
    SignedSum(SignedSum<T>),
    /// Minus the log of the squared distance to the nearest prototype.
    Prototypes(Prototypes<T>),
    /// A constant for each class.
    Offsets(Offsets<T>),
    /// The log of a given probability.
    LogProbability(LogProbability<T>),
}

/// Evaluates `$body` with `$inner` bound to the term inside any variant. A trait object cannot do
/// this, because [`Evidence::evaluate`] is generic over the vector level.
macro_rules! with_inner {
    ($term:expr, $inner:ident => $body:expr) => {
        match $term {
            Term::Coupling($inner) => $body,
            Term::Hinge($inner) => $body,
            Term::SignedSum($inner) => $body,
            Term::Prototypes($inner) => $body,
            Term::Offsets($inner) => $body,
            Term::LogProbability($inner) => $body,
        }
    };
}

impl<T: Real> Term<T> {
    pub(super) fn requirements(&self) -> Requirements {
        with_inner!(self, term => term.requirements())
    }

    /// Writes a value for each class, and returns the factor that turns those into logits.
    #[inline(always)]
    pub(super) fn evaluate<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        values: &mut [Lanes<T, S>],
    ) -> f64 {
        with_inner!(self, term => {
            term.evaluate(simd, scores, scratch, values);
            term.logit_factor()
        })
    }
}
