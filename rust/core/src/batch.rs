//! The rows that a model decides.

use fearless_simd::Simd;

use crate::csr::Csr;
use crate::error::Result;
use crate::halves::{widen, widen_all};
use crate::input::Input;
use crate::matrix::{Matrix, Order};
use crate::real::Real;

/// An [`Input`], or rows in a narrower type that are widened as they are read.
#[derive(Debug, Clone, Copy)]
pub enum Batch<'a, T> {
    /// All entries.
    Dense(Matrix<'a, T>),
    /// The entries that are not zero.
    Sparse(Csr<'a, T>),
    /// All entries, as the bit patterns of half-precision floats.
    Halves(Matrix<'a, u16>),
}

impl<'a, T> From<Input<'a, T>> for Batch<'a, T> {
    fn from(input: Input<'a, T>) -> Self {
        match input {
            Input::Dense(matrix) => Self::Dense(matrix),
            Input::Sparse(matrix) => Self::Sparse(matrix),
        }
    }
}

impl<T: Real> Batch<'_, T> {
    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        match *self {
            Self::Dense(matrix) => matrix.shape(),
            Self::Sparse(matrix) => Input::Sparse(matrix).shape(),
            Self::Halves(matrix) => matrix.shape(),
        }
    }

    /// The columns and values of one row of a batch that is not sparse.
    #[inline(always)]
    pub(crate) fn dense_entries(&self, row: usize) -> impl Iterator<Item = (usize, T)> + Clone {
        let entry = move |column: usize| match self {
            Self::Dense(matrix) => matrix.get(row, column),
            Self::Halves(matrix) => T::of(widen(matrix.get(row, column)).into()),
            Self::Sparse(_) => unreachable!("a sparse row lists its own entries"),
        };
        (0..self.shape()[1]).map(entry).enumerate()
    }

    /// Writes all entries of one row.
    #[inline(always)]
    pub(crate) fn write_row<S: Simd>(&self, simd: S, row: usize, entries: &mut [T]) -> Result<()> {
        match self {
            Self::Dense(matrix) => {
                for (column, entry) in entries.iter_mut().enumerate() {
                    *entry = matrix.get(row, column);
                }
            }
            Self::Halves(matrix) if matrix.order() == Order::RowMajor => {
                widen_all(simd, matrix.line(row), entries)
            }
            Self::Halves(_) => {
                self.dense_entries(row).for_each(|(column, value)| entries[column] = value)
            }
            Self::Sparse(matrix) => {
                entries.fill(T::default());
                matrix.entries(row)?.for_each(|(column, value)| entries[column] += value);
            }
        }
        Ok(())
    }
}
