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
//! Each row reads another class's part of the summary, so this stage takes one row at a time.

mod dense;
mod sparse;

pub use dense::DenseSummary;
pub use sparse::SparseSummary;

use fearless_simd::{Simd, dispatch};

use crate::compute::Compute;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::input::{Input, Scaling};
use crate::real::Real;

/// Keeps the confidence of a row that is not far above that of one that is.
const MAX_LOG_ODDS: f64 = 600.0;

/// What the training rows look like.
#[derive(Debug, Clone)]
pub enum Summary {
    /// For rows that fill most of their features.
    Dense(DenseSummary),
    /// For rows that fill few of many features.
    Sparse(SparseSummary),
}

impl Summary {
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
    pub fn log_distances<T: Real>(
        &self,
        input: Input<'_, T>,
        classes: &[i64],
        compute: Compute,
    ) -> Result<Vec<f64>> {
        let [known, features] = self.shape();
        expect_size("X", "columns", input.shape()[1], features)?;
        expect_size("X", "rows", input.shape()[0], classes.len())?;
        let mut buffer = Buffer::default();
        let mut distances = Vec::with_capacity(classes.len());
        for (row, &value) in classes.iter().enumerate() {
            let class = usize::try_from(value).ok().filter(|&class| class < known);
            let class = class.ok_or(Error::UnknownLabel { row, value, classes: known })?;
            distances.push(dispatch!(compute.level, simd => self.log_distance(simd, &input, &[], row, class, &mut buffer))?);
        }
        Ok(distances)
    }

    #[inline(always)]
    pub(crate) fn log_distance<S: Simd, T: Real>(
        &self,
        simd: S,
        input: &Input<'_, T>,
        scaling: &[Scaling<T>],
        row: usize,
        class: usize,
        buffer: &mut Buffer<T>,
    ) -> Result<f64> {
        let scale = |(column, value): (usize, T)| {
            (column, scaling.get(column).map_or(value, |scaling| scaling.apply(value)).wide())
        };
        Ok(match (self, input) {
            (Self::Sparse(summary), Input::Sparse(matrix)) => {
                summary.log_distance(matrix.entries(row)?.map(scale), class)
            }
            (Self::Sparse(summary), Input::Dense(_)) => {
                let entries = input.dense_row(row, &mut buffer.row)?.iter().copied().enumerate();
                summary.log_distance(entries.map(scale), class)
            }
            (Self::Dense(summary), _) => {
                let values = input.scaled_row(row, scaling, &mut buffer.row)?;
                summary.log_distance(simd, values, class, &mut buffer.point)
            }
        })
    }
}

/// Room for one row, which is used again for the next.
#[derive(Default)]
pub(crate) struct Buffer<T> {
    row: Vec<T>,
    point: Vec<f32>,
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
    pub(crate) fn discount(&self, probability: f64, log_distance: f64) -> f64 {
        let inverse = probability.recip();
        let mut none = self.slope * log_distance + self.offset;
        if self.coupling != 0.0 {
            none += self.coupling * (inverse - 1.0).max(f64::EPSILON).ln();
        }
        (inverse + none.min(MAX_LOG_ODDS).exp()).recip()
    }
}

/// A summary and its link.
#[derive(Debug, Clone)]
pub struct Familiarity {
    pub(crate) summary: Summary,
    pub(crate) link: Link,
}

impl Familiarity {
    /// Checks the link.
    pub fn new(summary: Summary, link: Link) -> Result<Self> {
        let Link { slope, coupling, offset, usual, cut } = link;
        let values = [slope, coupling, offset, usual, cut];
        expect_all("a link", &values, "at most 1e15 in size", |value| value.abs() <= 1e15)?;
        Ok(Self { summary, link })
    }
}
