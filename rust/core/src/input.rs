//! The rows that a model is trained on, or reads.

use crate::csr::Csr;
use crate::matrix::Matrix;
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
}
