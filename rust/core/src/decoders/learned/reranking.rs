//! A second look at the classes that are close to the best, by their distance from the row.
//!
//! ```text
//! gap[k]     = loss[k] - least loss
//! candidates = the classes with a gap below `depth` and below the (size + 1)-th least
//! if there are at least two, for each candidate k:
//!     gap[k] = slope * gap[k] + sum of weight * (log distance[k] - log distance[best])
//! ```
//!
//! Most rows have no close rival and cost nothing, and the others read the prototypes of a few
//! classes. So a model can hold many more prototypes than it could compare every row with.

use super::neighbourhood::Neighbourhood;
use super::scale::expect_bounded;
use crate::error::{Result, expect_all, expect_size};
use crate::real::{Real, convert};

/// Which classes get a second look, and how their losses change.
#[derive(Debug, Clone)]
pub struct Reranking<T> {
    pub(super) size: usize,
    pub(super) depth: T,
    pub(super) slope: T,
    pub(super) spaces: Vec<(Neighbourhood<T>, T)>,
}

impl<T: Real> Reranking<T> {
    /// `mix` holds the slope, and then a weight for each space.
    pub fn new(
        size: usize,
        depth: f64,
        spaces: Vec<Neighbourhood<T>>,
        mix: &[f64],
    ) -> Result<Self> {
        expect_size("mix", "entries", mix.len(), spaces.len() + 1)?;
        expect_bounded(mix)?;
        expect_all("depth", &[depth], "from 0 to 1e30", |depth| (0.0..=1e30).contains(&depth))?;
        let spaces = spaces.into_iter().zip(convert(&mix[1..])).collect();
        Ok(Self { size, depth: T::of(depth), slope: T::of(mix[0]), spaces })
    }

    pub(super) fn spaces(&self) -> impl Iterator<Item = &Neighbourhood<T>> {
        self.spaces.iter().map(|(space, _)| space)
    }

    pub(super) fn check(&self, classes: usize, columns: usize) -> Result<()> {
        self.spaces().try_for_each(|space| {
            let inputs = self.features().filter(|_| space.reads_features()).unwrap_or(columns);
            expect_size("a projection", "columns", space.inputs(), inputs)?;
            expect_size("a space", "classes", space.classes(), classes)
        })
    }

    /// The number of features, if any space reads them.
    pub(crate) fn features(&self) -> Option<usize> {
        self.spaces().find(|space| space.reads_features()).map(Neighbourhood::inputs)
    }

    pub(super) fn work(&self, classes: usize) -> usize {
        self.spaces().map(|space| space.work(self.size.min(classes))).sum()
    }
}
