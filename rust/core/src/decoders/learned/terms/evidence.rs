use fearless_simd::Simd;

use crate::decoders::requirements::Requirements;
use crate::real::Real;
use crate::simd::lanes::Lanes;

/// What the learned decoder asks of a term.
pub(super) trait Evidence<T: Real> {
    fn requirements(&self) -> Requirements;

    /// What the values are multiplied by to give the term. The decoder folds it into the weight.
    fn logit_factor(&self) -> f64;

    /// Writes a finite value for each class, from a tile of normalized scores.
    fn evaluate<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        values: &mut [Lanes<T, S>],
    );
}
