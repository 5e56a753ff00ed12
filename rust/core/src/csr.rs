//! Sparse input.

use crate::error::{Error, Result};
use crate::real::Real;

/// A borrowed sparse matrix in compressed rows.
#[derive(Debug, Clone, Copy)]
pub struct Csr<'a, T> {
    /// The stored entries.
    pub values: &'a [T],
    /// The column of each stored entry.
    pub indices: &'a [i32],
    /// Where each row starts among the entries, and where the last one ends.
    pub offsets: &'a [i32],
    /// The number of columns.
    pub columns: usize,
}

impl<'a, T: Real> Csr<'a, T> {
    pub(crate) fn rows(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    /// The columns and values of one row, whose values need not be finite.
    #[inline(always)]
    pub(crate) fn entries(
        &self,
        row: usize,
    ) -> Result<impl Iterator<Item = (usize, T)> + Clone + use<'a, T>> {
        let span = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        let indices = self.indices.get(span.clone()).ok_or(Error::SparseIndex { row })?;
        let values = self.values.get(span).ok_or(Error::SparseIndex { row })?;
        if indices.iter().any(|&index| index as usize >= self.columns) {
            return Err(Error::SparseIndex { row });
        }
        Ok(indices.iter().map(|&index| index as usize).zip(values.iter().copied()))
    }

    /// The columns and values of one row, which must be finite.
    pub(crate) fn row(
        &self,
        row: usize,
    ) -> Result<impl Iterator<Item = (usize, T)> + Clone + use<'a, T>> {
        let entries = self.entries(row)?;
        match entries.clone().find(|(_, value)| !value.finite()) {
            Some((column, _)) => Err(Error::NotFinite { name: "X", row, column }),
            None => Ok(entries),
        }
    }
}
