//! The expected cost of each answer, and of rejecting.

use fearless_simd::prelude::*;

use crate::error::{Result, expect_all, expect_size};
use crate::matrix::Matrix;
use crate::real::{Real, convert, power_of_two_below};
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::{ln, softmax};
use crate::simd::product::Product;

/// What each answer and rejecting cost, for each true class.
#[derive(Debug, Clone)]
pub struct ExpectedCosts<T> {
    /// Maps probabilities to the expected cost of each answer, and then of rejecting.
    pub(super) product: Product<T>,
    /// The unit of those costs.
    pub(super) unit: f64,
    pub(super) recalibration: Option<Recalibration<T>>,
}

#[derive(Debug, Clone)]
pub(super) struct Recalibration<T> {
    inverse_depth: T,
    slope: T,
    offsets: Vec<T>,
}

impl<T: Real> ExpectedCosts<T> {
    /// `costs` has a row for each answer and a last one for rejecting, and a column for each true
    /// class.
    pub fn new(costs: Matrix<'_, f64>) -> Result<Self> {
        let [answers, classes] = costs.shape();
        expect_size("costs", "rows", answers, classes + 1)?;
        let entries = costs.to_vec();
        expect_all("a cost", &entries, "finite", f64::is_finite)?;
        // An exact change of unit brings any costs into the range of `f32`.
        let largest = entries.iter().fold(0.0, |largest, cost| cost.abs().max(largest));
        let unit = power_of_two_below(largest);
        let entries: Vec<f64> = entries.iter().map(|cost| cost / unit).collect();
        let weights = Matrix::row_major(&entries, classes)?;
        let product = Product::new("costs", weights, &vec![0.0; answers])?;
        Ok(Self { product, unit, recalibration: None })
    }

    /// The costs are weighed by the softmax of `offsets - slope * min(gap / depth, 1)`. A gap is how
    /// far a class's loss, or the logarithm of its given probability, is behind the best.
    pub fn recalibrated(self, depth: f64, slope: f64, offsets: &[f64]) -> Result<Self> {
        expect_size("offsets", "entries", offsets.len(), self.product.inputs)?;
        expect_all("depth", &[depth], "above 0", |depth| depth > 0.0)?;
        for values in [offsets, &[slope]] {
            expect_all("a recalibration", values, "at most 1e6 in size", |x| x.abs() <= 1e6)?;
        }
        let inverse_depth = T::of(depth.recip().clamp(T::MIN_POSITIVE.wide(), T::MAX.wide()));
        let recalibration =
            Recalibration { inverse_depth, slope: T::of(slope), offsets: convert(offsets) };
        Ok(Self { recalibration: Some(recalibration), ..self })
    }
}

impl<T: Real> Recalibration<T> {
    /// With `are_probabilities`, the losses are minus the given probabilities.
    #[inline(always)]
    pub fn apply<S: Simd>(
        &self,
        simd: S,
        losses: &[Lanes<T, S>],
        least_loss: Lanes<T, S>,
        are_probabilities: bool,
        probabilities: &mut [Lanes<T, S>],
    ) {
        for ((logit, &loss), &offset) in probabilities.iter_mut().zip(losses).zip(&self.offsets) {
            let gap = if are_probabilities {
                let ratio = loss / least_loss.min(-T::MIN_POSITIVE);
                let logarithm = ln::<S, T>(simd, ratio.max(T::MIN_POSITIVE));
                let unbounded = constant::<S, T>(simd, f64::INFINITY);
                ratio.simd_lt(T::MIN_POSITIVE).select(unbounded, -logarithm)
            } else {
                loss - least_loss
            };
            *logit = (gap * self.inverse_depth).min(T::of(1.0)).mul_add(-self.slope, offset);
        }
        softmax::<S, T>(simd, probabilities);
    }
}
