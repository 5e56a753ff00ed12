//! Lowers the confidence of rows that are unlike the training rows.
//!
//! A summary of the training rows gives a row's log distance `u` from the class that it was decoded
//! as, or says that some feature is outside its fences. Then one more rival, "none of these", joins
//! the odds against the winner:
//!
//! ```text
//! none       = slope * u + coupling * ln(odds) + offset
//! confidence = 1 / (1 + odds + exp(none)), or the least possible if outside or u > cut
//! ```
//!
//! Each row reads another class's part of the summary, so rows wait for a block, and are then
//! measured class by class.

mod dense;
mod link;
mod sparse;
mod waiting;

pub use dense::DenseSummary;
pub use link::Link;
pub use sparse::SparseSummary;
pub(crate) use waiting::Waiting;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::batch::Batch;
use crate::code::check_labels;
use crate::compute::Compute;
use crate::error::{Result, expect_all, expect_size};
use crate::input::Input;
use crate::matrix::Order;
use crate::real::Real;
use crate::simd::lanes::{Lanes, zeros};
use crate::simd::math::ln;
use crate::simd::scaling::{Scaling, scale_entry};
use crate::simd::tile::MAX_LANES;

/// What the training rows look like.
#[derive(Debug, Clone)]
pub enum Summary<T> {
    /// For rows that fill most of their features.
    Dense(DenseSummary<T>),
    /// For rows that fill few of many features.
    Sparse(SparseSummary),
}

impl<T: Real> Summary<T> {
    /// The number of classes and of features.
    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(summary) => summary.shape(),
            Self::Sparse(summary) => summary.shape(),
        }
    }

    pub(crate) fn work(&self) -> usize {
        match self {
            Self::Dense(summary) => summary.work(),
            Self::Sparse(_) => 4000,
        }
    }

    /// Each row's log distance from its class in `classes`, or infinity if it is outside the fences.
    pub fn log_distances(
        &self,
        input: Input<'_, T>,
        classes: &[i64],
        compute: Compute,
    ) -> Result<Vec<f64>> {
        let [known, features] = self.shape();
        expect_size("X", "columns", input.shape()[1], features)?;
        expect_size("X", "rows", input.shape()[0], classes.len())?;
        check_labels(classes, known)?;
        let mut waiting = Waiting::new(known);
        classes
            .iter()
            .enumerate()
            .for_each(|(row, &class)| waiting.by_class[class as usize].push(row));
        dispatch!(compute.level, simd => self.measure(simd, &input.into(), &[], 0, &mut waiting))?;
        let mut distances = vec![0.0; classes.len()];
        for (&row, &distance) in waiting.rows.iter().zip(&waiting.log_distances) {
            distances[row] = distance;
        }
        Ok(distances)
    }

    /// Measures the waiting rows, which count from row `first` of the input.
    #[simd]
    pub(crate) fn measure<S: Simd>(
        &self,
        simd: S,
        input: &Batch<'_, T>,
        scaling: &[Scaling<T>],
        first: usize,
        waiting: &mut Waiting,
    ) -> Result<()> {
        let Waiting { by_class, count, rows, log_distances } = waiting;
        *count = 0;
        rows.clear();
        log_distances.clear();
        let width = input.shape()[1];
        let mut staged = Vec::new();
        let mut tile = zeros::<S, T>(simd, if let Self::Dense(_) = self { width } else { 0 });
        let scale = |entry| {
            let (column, value) = scale_entry(scaling, entry);
            (column, value.wide())
        };
        for (class, places) in by_class.iter_mut().enumerate() {
            for places in places.chunks(Lanes::<T, S>::LEN) {
                let own = places.iter().map(|place| first + place);
                match (self, input) {
                    (Self::Sparse(summary), Batch::Sparse(matrix)) => {
                        for row in own {
                            log_distances
                                .push(summary.distance(matrix.entries(row)?.map(scale), class));
                        }
                    }
                    (Self::Sparse(summary), _) => {
                        let entries = own.map(|row| input.dense_entries(row).map(scale));
                        log_distances
                            .extend(entries.map(|entries| summary.distance(entries, class)));
                    }
                    (Self::Dense(summary), _) => {
                        let lines = lines_of(simd, input, own, &mut staged)?;
                        let distances = summary.distances(simd, &lines, scaling, class, &mut tile);
                        log_distances
                            .extend(distances.as_slice()[..places.len()].iter().map(|x| x.wide()));
                    }
                }
            }
            rows.append(places);
        }
        log_distances.resize(rows.len().next_multiple_of(MAX_LANES), 1.0);
        for values in log_distances.chunks_exact_mut(S::f64s::LEN) {
            let distances = S::f64s::from_slice(simd, values);
            let logs = ln::<S, f64>(simd, distances.max(f64::MIN_POSITIVE));
            distances.is_finite().select(logs, distances).store_slice(values);
        }
        Ok(())
    }
}

/// Some rows in full, one for each lane. They are copied to `staged` unless they can be borrowed.
#[inline(always)]
fn lines_of<'a, S: Simd, T: Real>(
    simd: S,
    input: &Batch<'a, T>,
    rows: impl ExactSizeIterator<Item = usize>,
    staged: &'a mut Vec<T>,
) -> Result<[&'a [T]; MAX_LANES]> {
    fn fill<'a, T>(mut given: impl Iterator<Item = &'a [T]>) -> [&'a [T]; MAX_LANES] {
        let mut lines = [given.next().unwrap_or_default(); MAX_LANES];
        lines[1..].iter_mut().zip(given).for_each(|(line, given)| *line = given);
        lines
    }
    if let Batch::Dense(matrix) = input
        && matrix.order() == Order::RowMajor
    {
        return Ok(fill(rows.map(|row| matrix.line(row))));
    }
    let width = input.shape()[1];
    staged.resize(rows.len() * width, T::default());
    for (row, entries) in rows.zip(staged.chunks_exact_mut(width)) {
        input.write_row(simd, row, entries)?;
    }
    Ok(fill(staged.chunks_exact(width)))
}

/// A summary and its link.
#[derive(Debug, Clone)]
pub struct Familiarity<T> {
    pub(crate) summary: Summary<T>,
    pub(crate) link: Link,
}

impl<T> Familiarity<T> {
    /// Checks the link.
    pub fn new(summary: Summary<T>, link: Link) -> Result<Self> {
        let Link { slope, coupling, offset, usual, cut } = link;
        let values = [slope, coupling, offset, usual, cut];
        expect_all("a link", &values, "at most 1e15 in size", |value| value.abs() <= 1e15)?;
        Ok(Self { summary, link })
    }
}
