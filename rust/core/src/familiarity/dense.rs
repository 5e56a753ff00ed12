//! Fences for each feature, and a few prototypes for each class.
//!
//! ```text
//! point = (row - lower) / (upper - lower)
//! u     = ln(1 + least squared distance from the point to the class's prototypes / floor)
//! ```
//!
//! The floor is a share of the mean distance, so `u` is the same whether the fences are wide or not.
//!
//! A class's prototypes lie side by side, one in each lane, so that one pass over the features gives
//! all their distances with no sum across lanes. Points lie in the unit cube, so `f32` holds them.

use fearless_simd::prelude::*;

use crate::error::{Error, Result, expect_all, expect_at_most, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;

/// The most prototypes that a class may have.
const WIDTH: usize = 16;

/// The training rows of a table or of embeddings.
#[derive(Debug, Clone)]
pub struct DenseSummary {
    lower: Vec<f64>,
    upper: Vec<f64>,
    inverse_width: Vec<f64>,
    /// For each class and then each feature, its value in every prototype. Fewer ones are repeated.
    prototypes: Vec<[f32; WIDTH]>,
    floor: f64,
}

impl DenseSummary {
    /// `prototypes` has the same number of rows for each of `classes`, in units of the fences.
    pub fn new(
        lower: &[f64],
        upper: &[f64],
        prototypes: Matrix<'_, f32>,
        classes: usize,
        floor: f64,
    ) -> Result<Self> {
        let features = lower.len();
        let each = prototypes.rows().checked_div(classes).unwrap_or(0);
        if each == 0 || features == 0 {
            return Err(Error::Empty { name: "prototypes" });
        }
        expect_at_most("a class", "prototypes", each, WIDTH)?;
        prototypes.expect_shape("prototypes", [classes * each, features])?;
        expect_size("upper", "entries", upper.len(), features)?;
        let widths: Vec<f64> =
            upper.iter().zip(lower).map(|(upper, lower)| upper - lower).collect();
        expect_all("the width of a fence", &widths, "finite and not negative", |width| {
            (0.0..=f64::MAX).contains(&width)
        })?;
        expect_all("floor", &[floor], "between 1e-30 and 1e30", |floor| {
            (1e-30..=1e30).contains(&floor)
        })?;
        prototypes.expect_finite("prototypes", 0..prototypes.rows())?;
        let side_by_side = |place: usize| {
            let first = place / features * each;
            std::array::from_fn(|lane| {
                prototypes.get(first + lane % each, place % features).clamp(0.0, 1.0)
            })
        };
        Ok(Self {
            lower: lower.to_vec(),
            upper: upper.to_vec(),
            inverse_width: widths.iter().map(|width| width.recip().min(f64::MAX)).collect(),
            prototypes: (0..classes * features).map(side_by_side).collect(),
            floor,
        })
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.prototypes.len() / self.lower.len(), self.lower.len()]
    }

    pub(super) fn work(&self) -> usize {
        1000 + 40 * self.lower.len()
    }

    /// A NaN, which some learners take, counts as the middle of its fences.
    #[inline(always)]
    pub(super) fn log_distance<S: Simd, T: Real>(
        &self,
        simd: S,
        values: &[T],
        class: usize,
        point: &mut Vec<f32>,
    ) -> f64 {
        let features = self.lower.len();
        point.resize(features, 0.0);
        let mut outside = false;
        let fences = self.lower.iter().zip(&self.upper).zip(&self.inverse_width);
        for ((place, value), ((&lower, &upper), &inverse_width)) in
            point.iter_mut().zip(values).zip(fences)
        {
            let value = value.wide();
            outside |= (value < lower) | (value > upper);
            *place = if value.is_nan() { 0.5 } else { ((value - lower) * inverse_width) as f32 };
        }
        if outside {
            return f64::INFINITY;
        }
        let prototypes = &self.prototypes[class * features..][..features];
        let lanes = S::f32s::LEN;
        let zero = S::f32s::splat(simd, 0.0);
        // Even and odd features have their own sums, which halves the chain of dependent additions.
        let mut sums = [[zero; WIDTH / 4]; 2];
        let add = std::convert::identity(
            #[inline(always)]
            |sums: &mut [S::f32s; WIDTH / 4], place: f32, values: &[f32; WIDTH]| {
                for (sum, values) in sums.iter_mut().zip(values.chunks_exact(lanes)) {
                    let difference = S::f32s::from_slice(simd, values) - place;
                    *sum = difference.mul_add(difference, *sum);
                }
            },
        );
        let (pairs, last) = point.as_chunks::<2>();
        for (places, values) in pairs.iter().zip(prototypes.as_chunks::<2>().0) {
            add(&mut sums[0], places[0], &values[0]);
            add(&mut sums[1], places[1], &values[1]);
        }
        if let [place] = *last {
            add(&mut sums[0], place, &prototypes[features - 1]);
        }
        let mut least = sums[0][0] + sums[1][0];
        for (even, odd) in sums[0].iter().zip(&sums[1]).take(WIDTH / lanes) {
            least = least.min(*even + *odd);
        }
        (f64::from(least.reduce_min()) / self.floor + 1.0).ln()
    }
}
