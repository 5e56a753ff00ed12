//! A small space of the scores or the features, and each class's prototypes in it.
//!
//! Distances are measured in `f32` whatever the input, which doubles the lanes. A tile is made of
//! rows that ask about the same class, so that one pass over its prototypes serves them all.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::distances::{bound, by_class, log_distance};
use super::scale::expect_bounded;
use crate::error::{Error, Result, expect_all};
use crate::matrix::Matrix;
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, squared_norm};
use crate::simd::product::Product;
use crate::simd::tile::{MAX_LANES, gather};

/// The squared distance from a class that has no prototype; the mean one within a class is 1.
const ABSENT_DISTANCE: f64 = 100.0;
/// Up to this many rows are measured one by one, since they would leave most lanes idle.
const FEW_ROWS: usize = 3;

/// A feature is clipped to its fences and measured from its center. A NaN counts as the center.
#[derive(Debug, Clone, Copy)]
struct Fences<T> {
    lower: T,
    upper: T,
    center: T,
}

/// Where rows are compared with the prototypes of a class.
#[derive(Debug, Clone)]
pub struct Neighbourhood<T> {
    /// One for each feature, or empty if the space is that of the scores.
    fences: Vec<Fences<T>>,
    projection: Product<T>,
    prototypes: Vec<Product<f32>>,
}

impl<T: Real> Neighbourhood<T> {
    /// `projection`, with a row for each axis, and then `offsets` map the scores to the space of the
    /// `prototypes`. Those are listed class by class, and `counts` says how many each class has.
    pub fn new(
        projection: Matrix<'_, f64>,
        offsets: &[f64],
        prototypes: Matrix<'_, f32>,
        counts: &[i32],
    ) -> Result<Self> {
        if projection.shape().contains(&0) {
            return Err(Error::Empty { name: "projection" });
        }
        expect_bounded(&projection.to_vec())?;
        expect_bounded(offsets)?;
        let projection = Product::new("projection", projection, offsets)?;
        let prototypes = by_class(prototypes, counts, offsets.len())?;
        Ok(Self { fences: Vec::new(), projection, prototypes })
    }

    /// The projection is then of the features. `fences` has a row for each: the least and the
    /// greatest value that it is clipped to, and the center that it is then measured from.
    pub fn of_features(self, fences: Matrix<'_, f64>) -> Result<Self> {
        fences.expect_shape("fences", [self.projection.inputs, 3])?;
        let values = fences.to_vec();
        expect_all("a fence", &values, "at most 1e18 in size", |value| value.abs() <= 1e18)?;
        let fences = values.as_chunks().0.iter().map(|row: &[f64; 3]| {
            let [lower, upper, center] = row.map(T::of);
            Fences { lower, upper, center }
        });
        Ok(Self { fences: fences.collect(), ..self })
    }

    pub(super) fn reads_features(&self) -> bool {
        !self.fences.is_empty()
    }

    pub(super) fn inputs(&self) -> usize {
        self.projection.inputs
    }

    pub(super) fn classes(&self) -> usize {
        self.prototypes.len()
    }

    /// The room for a point, which is whole vectors at every level.
    pub(super) fn stride(&self) -> usize {
        self.projection.padded_outputs()
    }

    /// The vectors that `project` needs.
    pub(super) fn scratch(&self) -> usize {
        self.fences.len() + self.stride()
    }

    /// The work for a row that asks about this many classes.
    pub(super) fn work(&self, classes: usize) -> usize {
        let of_all: usize = self.prototypes.iter().map(Product::work).sum();
        self.projection.work() + of_all * classes / self.classes()
    }

    /// The points of a tile of scores or features, with `stride` entries each.
    #[inline(always)]
    pub(super) fn project<'a, S: Simd>(
        &self,
        simd: S,
        inputs: &[Lanes<T, S>],
        scratch: &'a mut [Lanes<T, S>],
    ) -> &'a [Lanes<T, S>] {
        let (fenced, points) = scratch[..self.scratch()].split_at_mut(self.fences.len());
        for ((fenced, &value), fences) in fenced.iter_mut().zip(inputs).zip(&self.fences) {
            let clipped = value.max(fences.lower).min(fences.upper) - fences.center;
            *fenced = value.simd_eq(value).select(clipped, constant::<S, T>(simd, 0.0));
        }
        self.projection.apply(simd, if self.reads_features() { fenced } else { inputs }, points);
        bound::<S, T>(&mut points[..self.projection.outputs]);
        points
    }

    /// Writes the log of the squared distance to the nearest prototype of `class`, for some `rows`
    /// of `points`. `tile` has room for `stride` vectors, and `logs` for whole vectors.
    #[simd]
    pub(super) fn measure<S: Simd>(
        &self,
        simd: S,
        class: usize,
        points: &[f32],
        rows: &[u32],
        tile: &mut [S::f32s],
        logs: &mut [f32],
    ) {
        let lanes = S::f32s::LEN;
        let prototypes = &self.prototypes[class];
        let stride = self.stride();
        let point_of = |row: u32| &points[row as usize * stride..][..stride];
        let logs = &mut logs[..rows.len().next_multiple_of(lanes)];
        for (rows, distances) in rows.chunks(lanes).zip(logs.chunks_exact_mut(lanes)) {
            let lines: [_; MAX_LANES] =
                std::array::from_fn(|lane| point_of(rows[lane.min(lanes - 1).min(rows.len() - 1)]));
            let whole = prototypes.inputs.next_multiple_of(lanes);
            gather::<S, f32>(simd, |lane| &lines[lane][..stride], 0, &mut tile[..whole]);
            let tile = &tile[..prototypes.inputs];
            let norm = squared_norm::<S, f32>(simd, tile);
            let squared = if prototypes.outputs == 0 {
                constant::<S, f32>(simd, ABSENT_DISTANCE)
            } else if rows.len() <= FEW_ROWS.min(lanes / 4) {
                norm + least_by_row(simd, prototypes, &lines[..rows.len()])
            } else {
                norm + prototypes.least(simd, tile)
            };
            squared.store_slice(distances);
        }
        // In a loop of their own, the logarithms overlap.
        for logs in logs.chunks_exact_mut(lanes) {
            log_distance::<S, f32>(simd, S::f32s::from_slice(simd, logs)).store_slice(logs);
        }
    }
}

/// The least output for each line, in its lane.
#[inline(always)]
fn least_by_row<S: Simd>(simd: S, product: &Product<f32>, lines: &[&[f32]]) -> S::f32s {
    let mut least = [0.0; MAX_LANES];
    let mut values = vec![0.0; product.padded_outputs()];
    for (least, line) in least.iter_mut().zip(lines) {
        product.apply_to_row(simd, line[..product.inputs].iter().copied().enumerate(), &mut values);
        *least = values[..product.outputs].iter().copied().fold(f32::INFINITY, f32::min);
    }
    S::f32s::from_slice(simd, &least[..S::f32s::LEN])
}
