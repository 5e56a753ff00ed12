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
mod sparse;

pub use dense::DenseSummary;
pub use sparse::SparseSummary;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::batch::Batch;
use crate::compute::Compute;
use crate::decoders::top_two::TopTwo;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::input::{Input, Scaling};
use crate::matrix::Order;
use crate::real::Real;
use crate::simd::lanes::{Lanes, zeros};
use crate::simd::math::{exp, ln};
use crate::simd::tile::{MAX_LANES, tiles_of};

/// Keeps the confidence of a row that is not far above that of one that is.
const MAX_LOG_ODDS: f64 = 600.0;
/// A block has this many rows for each class, so that few tiles are part empty, up to a limit.
const ROWS_PER_CLASS: usize = 96;
const MAX_BLOCK_ROWS: usize = 4096;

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
        let mut waiting = Waiting::new(known);
        for (row, &value) in classes.iter().enumerate() {
            let own = waiting.by_class.get_mut(value as usize);
            own.ok_or(Error::UnknownLabel { row, value, classes: known })?.push(row);
        }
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
        let scale = |(column, value): (usize, T)| {
            (column, scaling.get(column).map_or(value, |scaling| scaling.apply(value)).wide())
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

/// Rows that have been decided, and are yet to be measured.
pub(crate) struct Waiting {
    /// The places of the rows of each most probable class, even where costs chose another answer.
    by_class: Vec<Vec<usize>>,
    count: usize,
    /// The places of the rows that were last measured.
    pub rows: Vec<usize>,
    /// One for each of those, padded to whole vectors.
    pub log_distances: Vec<f64>,
}

impl Waiting {
    pub fn new(classes: usize) -> Self {
        Self {
            by_class: vec![Vec::new(); classes],
            count: 0,
            rows: Vec::new(),
            log_distances: Vec::new(),
        }
    }

    /// Adds a strip of `count` rows from place `first` on, but for those with a bit in `refused`.
    #[inline(always)]
    pub fn push<S: Simd, T: Real>(
        &mut self,
        tops: &[TopTwo<S, T>],
        rows @ [_, count]: [usize; 2],
        mut refused: u128,
    ) {
        let lanes = Lanes::<T, S>::LEN;
        self.count += count;
        for (top, [first, count]) in tops.iter().zip(tiles_of(rows, lanes)) {
            for (lane, label) in top.label.as_slice()[..count].iter().enumerate() {
                if refused as u32 >> lane & 1 == 0 {
                    self.by_class[label.pattern() as usize].push(first + lane);
                }
            }
            refused >>= lanes;
        }
    }

    pub fn is_full(&self) -> bool {
        self.count >= (ROWS_PER_CLASS * self.by_class.len()).min(MAX_BLOCK_ROWS)
    }
}

/// How a log distance becomes the log-odds of "none of these".
#[derive(Debug, Clone, Copy)]
pub struct Link {
    /// The weight of the log distance.
    pub slope: f64,
    /// The weight of the log-odds of the other classes.
    pub coupling: f64,
    /// What is added to those.
    pub offset: f64,
    /// A rejected row with a greater log distance is reported as unfamiliar.
    pub usual: f64,
    /// A row with a greater log distance is far.
    pub cut: f64,
}

impl Link {
    /// A probability of the winner among the classes, as one among the classes and "none of these".
    #[inline(always)]
    pub(crate) fn discount<S: Simd>(
        &self,
        simd: S,
        probability: S::f64s,
        log_distance: S::f64s,
    ) -> S::f64s {
        let inverse = probability.recip();
        let mut none = log_distance.min(1e3).mul_add(self.slope, self.offset);
        if self.coupling != 0.0 {
            none += ln::<S, f64>(simd, (inverse - 1.0).max(f64::EPSILON)) * self.coupling;
        }
        (inverse + exp::<S, f64>(simd, none.min(MAX_LOG_ODDS))).recip()
    }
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
