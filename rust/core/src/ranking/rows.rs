//! Rows that were copied out of a sample or a matrix.

use super::sample::Sample;
use crate::compute::take_front;
use crate::real::Real;

/// Scores, sides and weights, side by side. Without weights, `masses` is empty.
#[derive(Clone, Default)]
pub(super) struct Rows<T> {
    pub scores: Vec<T>,
    pub positive: Vec<bool>,
    pub masses: Vec<u64>,
}

/// A stretch of [`Rows`] that one thread may write.
pub(super) struct RowsMut<'a, T> {
    pub scores: &'a mut [T],
    pub positive: &'a mut [bool],
    pub masses: &'a mut [u64],
}

impl<T: Real> Rows<T> {
    /// Room for `len` rows of `sample`.
    pub fn zeros(sample: &Sample<'_, T>, len: usize) -> Self {
        let masses = vec![0; sample.masses.map_or(0, |_| len)];
        Self { scores: vec![T::default(); len], positive: vec![false; len], masses }
    }

    pub fn as_mut(&mut self) -> RowsMut<'_, T> {
        RowsMut { scores: &mut self.scores, positive: &mut self.positive, masses: &mut self.masses }
    }
}

impl<T> RowsMut<'_, T> {
    /// Cuts off the first `len` rows.
    pub fn take_front(&mut self, len: usize) -> Self {
        Self {
            scores: take_front(&mut self.scores, len),
            positive: take_front(&mut self.positive, len),
            masses: take_front(&mut self.masses, len),
        }
    }
}
