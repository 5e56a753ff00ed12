//! Fences for each feature, and a few prototypes for each class.
//!
//! ```text
//! point = (row - lower) / (upper - lower)
//! u     = ln(1 + least squared distance from the point to the class's prototypes / floor)
//! ```
//!
//! The floor is a share of the mean distance, so `u` is the same whether the fences are wide or not.
//!
//! A tile is made of rows of one class, so that one product gives all their distances. They are
//! measured from that class's first prototype, where the expanded square keeps its digits.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::error::{Error, Result, expect_all, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, squared_norm};
use crate::simd::product::Product;
use crate::simd::scaling::{Scaling, scale_tile};
use crate::simd::tile::{MAX_LANES, gather};

/// The training rows of a table or of embeddings.
#[derive(Debug, Clone)]
pub struct DenseSummary<T> {
    /// For each feature, its two fences and one over their width.
    fences: Vec<[T; 3]>,
    /// For each class, its first prototype in the features' units, and the distances from there.
    classes: Vec<(Vec<T>, Product<T>)>,
    inverse_floor: T,
}

impl<T: Real> DenseSummary<T> {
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
        let narrow = |value: f64| T::of(value.clamp(-T::MAX.wide(), T::MAX.wide()));
        let of_class = |points: &[f32]| {
            let points: Vec<f64> = points.iter().map(|x| x.clamp(0.0, 1.0).into()).collect();
            let origin = (0..features).map(|j| narrow(lower[j] + points[j] * widths[j]));
            let offsets = points.iter().zip(points[..features].iter().cycle()).map(|(x, o)| x - o);
            Ok((origin.collect(), Product::of_distances(&offsets.collect::<Vec<_>>(), features)?))
        };
        let fences = (0..features).map(|j| [lower[j], upper[j], widths[j].recip()].map(narrow));
        Ok(Self {
            fences: fences.collect(),
            classes: prototypes
                .to_vec()
                .chunks(each * features)
                .map(of_class)
                .collect::<Result<_>>()?,
            inverse_floor: T::of(floor.recip()),
        })
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.classes.len(), self.fences.len()]
    }

    pub(super) fn work(&self) -> usize {
        500 + 25 * self.fences.len()
    }

    /// The exponential of `u` for a row in each lane. `tile` has room for their features.
    ///
    /// A NaN, which some learners take, counts as the first prototype's value.
    #[simd]
    pub(super) fn distances<S: Simd>(
        &self,
        simd: S,
        rows: &[&[T]; MAX_LANES],
        scaling: &[Scaling<T>],
        class: usize,
        tile: &mut [Lanes<T, S>],
    ) -> Lanes<T, S> {
        let (origin, prototypes) = &self.classes[class];
        gather(simd, |lane| rows[lane], 0, tile);
        scale_tile::<S, T>(scaling, tile);
        let zero = constant::<S, T>(simd, 0.0);
        let mut outside = zero.simd_lt(zero);
        for ((value, &origin), &[lower, upper, inverse_width]) in
            tile.iter_mut().zip(origin).zip(&self.fences)
        {
            outside |= value.simd_lt(lower) | value.simd_gt(upper);
            let offset = (*value - origin) * inverse_width;
            *value = offset.abs().simd_le(T::of(2.0)).select(offset, zero);
        }
        let squared = prototypes.least(simd, tile) + squared_norm::<S, T>(simd, tile);
        let distance = squared.max(zero).mul_add(self.inverse_floor, T::of(1.0));
        outside.select(constant::<S, T>(simd, f64::INFINITY), distance)
    }
}
