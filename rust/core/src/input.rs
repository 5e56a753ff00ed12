//! The rows that a model reads.

use crate::csr::Csr;
use crate::error::Result;
use crate::matrix::{Matrix, Order};
use crate::real::Real;

/// Rows of features, or of column scores for a model without [`Columns`](crate::Columns).
#[derive(Debug, Clone, Copy)]
pub enum Input<'a, T> {
    /// All entries.
    Dense(Matrix<'a, T>),
    /// The entries that are not zero.
    Sparse(Csr<'a, T>),
}

impl<'a, T> From<Matrix<'a, T>> for Input<'a, T> {
    fn from(matrix: Matrix<'a, T>) -> Self {
        Self::Dense(matrix)
    }
}

impl<T: Real> Input<'_, T> {
    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(matrix) => matrix.shape(),
            Self::Sparse(matrix) => [matrix.rows(), matrix.columns],
        }
    }

    /// One row with all its entries, written to `buffer` unless it can be borrowed.
    #[inline(always)]
    pub(crate) fn dense_row<'b>(&'b self, row: usize, buffer: &'b mut Vec<T>) -> Result<&'b [T]> {
        match self {
            Self::Dense(matrix) if matrix.order() == Order::RowMajor => Ok(matrix.line(row)),
            _ => self.copy_row(row, buffer).map(|()| &buffer[..]),
        }
    }

    /// The same after `scaling`, which may be empty.
    #[inline(always)]
    pub(crate) fn scaled_row<'b>(
        &'b self,
        row: usize,
        scaling: &[Scaling<T>],
        buffer: &'b mut Vec<T>,
    ) -> Result<&'b [T]> {
        if scaling.is_empty() {
            return self.dense_row(row, buffer);
        }
        self.copy_row(row, buffer)?;
        buffer.iter_mut().zip(scaling).for_each(|(value, scaling)| *value = scaling.apply(*value));
        Ok(buffer)
    }

    #[inline(always)]
    fn copy_row(&self, row: usize, buffer: &mut Vec<T>) -> Result<()> {
        buffer.clear();
        match self {
            Self::Dense(matrix) => {
                buffer.extend((0..matrix.columns()).map(|column| matrix.get(row, column)))
            }
            Self::Sparse(matrix) => {
                buffer.resize(matrix.columns, T::default());
                matrix.entries(row)?.for_each(|(column, value)| buffer[column] += value);
            }
        }
        Ok(())
    }
}

/// A column of the input becomes `(x - center) * factor`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scaling<T> {
    pub center: T,
    pub factor: T,
}

impl<T: Real> Scaling<T> {
    #[inline(always)]
    pub fn apply(self, value: T) -> T {
        (value - self.center) * self.factor
    }
}
