//! Minus the log of the squared distance from a row to each class's nearest prototype.
//!
//! A squared distance `|x - p|^2` is expanded to `|x|^2 + (|p|^2 - 2 p.x)`. The bracket is an
//! affine map of `x`, so one product serves all prototypes, and `|x|^2` is added only to the
//! nearest.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::learned::scale::{MAX_VALUE, expect_bounded};
use crate::decoders::requirements::Requirements;
use crate::error::{Error, Result, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::ln;
use crate::simd::product::Product;

/// Added to a squared distance before its logarithm; the mean one within a class is 1.
const DISTANCE_FLOOR: f64 = 0.05;

/// Evidence from how near a row's scores are to those of each class's held-out rows.
#[derive(Debug, Clone)]
pub struct Prototypes<T> {
    projection: Product<T>,
    /// A point's squared distances to the prototypes, less its own squared length.
    distances: Product<T>,
    counts: Vec<usize>,
}

impl<T: Real> Prototypes<T> {
    /// `projection`, with a row for each axis, and then `offsets` map scores to the space of the
    /// `prototypes`. Those are listed class by class, and `counts` says how many each class has.
    /// A class with none is as far away as the farthest.
    pub fn new(
        code: &Code,
        projection: Matrix<'_, f64>,
        offsets: &[f64],
        prototypes: Matrix<'_, f64>,
        counts: &[i32],
    ) -> Result<Self> {
        let axes = offsets.len();
        projection.expect_shape("projection", [axes, code.columns()])?;
        expect_size("prototype_counts", "entries", counts.len(), code.classes())?;
        // A negative count becomes a huge one, which the shape then refuses.
        let counts: Vec<usize> = counts.iter().map(|&count| count as u32 as usize).collect();
        prototypes.expect_shape("prototypes", [counts.iter().sum(), axes])?;
        if prototypes.shape().contains(&0) {
            return Err(Error::Empty { name: "prototypes" });
        }
        let points = prototypes.to_vec();
        expect_bounded(&points)?;
        expect_bounded(&projection.to_vec())?;
        expect_bounded(offsets)?;

        let squared_length = |point: &[f64]| point.iter().map(|x| x * x).sum();
        let norms: Vec<f64> = points.chunks(axes).map(squared_length).collect();
        let slopes: Vec<f64> = points.iter().map(|x| -2.0 * x).collect();
        Ok(Self {
            projection: Product::new("projection", projection, offsets)?,
            distances: Product::new("prototypes", Matrix::row_major(&slopes, axes)?, &norms)?,
            counts,
        })
    }
}

impl<T: Real> Evidence<T> for Prototypes<T> {
    fn requirements(&self) -> Requirements {
        Requirements {
            columns: self.projection.inputs,
            classes: self.counts.len(),
            scratch: self.projection.padded_outputs() + self.distances.padded_outputs(),
            work: self.projection.work() + self.distances.work(),
        }
    }

    fn logit_factor(&self) -> f64 {
        -1.0
    }

    #[simd]
    fn evaluate<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        logs: &mut [Lanes<T, S>],
    ) {
        let (point, distances) = scratch.split_at_mut(self.projection.padded_outputs());
        self.projection.apply(simd, scores, point);
        let point = &mut point[..self.projection.outputs];
        let mut norm = constant::<S, T>(simd, 0.0);
        for axis in point.iter_mut() {
            *axis = axis.min(T::of(MAX_VALUE)).max(T::of(-MAX_VALUE));
            norm = axis.mul_add(*axis, norm);
        }
        self.distances.apply(simd, point, distances);

        let mut rest = &*distances;
        let mut farthest = constant::<S, T>(simd, DISTANCE_FLOOR.ln());
        for (log, &count) in logs.iter_mut().zip(&self.counts) {
            if count > 0 {
                let squared = (minimum::<S, T>(&rest[..count]) + norm).max(T::default());
                *log = ln::<S, T>(simd, squared + T::of(DISTANCE_FLOOR));
                farthest = farthest.max(*log);
                rest = &rest[count..];
            }
        }
        for (log, &count) in logs.iter_mut().zip(&self.counts) {
            if count == 0 {
                *log = farthest;
            }
        }
    }
}

/// A running minimum makes each step wait for the last. Reducing four values among themselves
/// first leaves only one such wait for every four.
#[inline(always)]
fn minimum<S: Simd, T: Real>(values: &[Lanes<T, S>]) -> Lanes<T, S> {
    let mut least = values[0];
    let (fours, others) = values.as_chunks();
    for &[a, b, c, d] in fours {
        least = least.min(a.min(b).min(c.min(d)));
    }
    for &value in others {
        least = least.min(value);
    }
    least
}
