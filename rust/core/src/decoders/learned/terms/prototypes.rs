//! Minus the log of the squared distance from a row to each class's nearest prototype.
//!
//! Models of format 1 hold this term. Newer ones measure distances in a [`Reranking`](crate::Reranking).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::learned::distances::{DISTANCE_FLOOR, bound, by_class, log_distance};
use crate::decoders::learned::scale::expect_bounded;
use crate::decoders::requirements::Requirements;
use crate::error::{Error, Result, expect_size};
use crate::matrix::Matrix;
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, squared_norm};
use crate::simd::product::Product;

/// Evidence from how near a row's scores are to those of each class's held-out rows.
#[derive(Debug, Clone)]
pub struct Prototypes<T> {
    projection: Product<T>,
    /// For each class, a point's squared distances to its prototypes, less its own squared length.
    distances: Vec<Product<T>>,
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
        if prototypes.shape().contains(&0) {
            return Err(Error::Empty { name: "prototypes" });
        }
        expect_bounded(&projection.to_vec())?;
        expect_bounded(offsets)?;
        Ok(Self {
            projection: Product::new("projection", projection, offsets)?,
            distances: by_class(prototypes, counts, axes)?,
        })
    }
}

impl<T: Real> Evidence<T> for Prototypes<T> {
    fn requirements(&self) -> Requirements {
        Requirements {
            columns: self.projection.inputs,
            classes: self.distances.len(),
            scratch: self.projection.padded_outputs(),
            work: self.projection.work() + self.distances.iter().map(Product::work).sum::<usize>(),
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
        self.projection.apply(simd, scores, scratch);
        let point = &mut scratch[..self.projection.outputs];
        bound::<S, T>(point);
        let norm = squared_norm::<S, T>(simd, point);
        let mut farthest = constant::<S, T>(simd, DISTANCE_FLOOR.ln());
        for (log, distances) in logs.iter_mut().zip(&self.distances) {
            if distances.outputs > 0 {
                *log = log_distance::<S, T>(simd, distances.least(simd, point) + norm);
                farthest = farthest.max(*log);
            }
        }
        for (log, distances) in logs.iter_mut().zip(&self.distances) {
            if distances.outputs == 0 {
                *log = farthest;
            }
        }
    }
}
