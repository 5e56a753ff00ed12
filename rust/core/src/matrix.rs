use std::ops::Range;

use crate::error::{Error, Result, expect_size};
use crate::real::Real;

/// Which of a matrix's lines are contiguous in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// C order.
    RowMajor,
    /// Fortran order.
    ColumnMajor,
}

/// A borrowed matrix whose rows or columns are contiguous.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a, T> {
    pub(crate) data: &'a [T],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) order: Order,
    /// The distance from one contiguous line to the next.
    pub(crate) stride: usize,
}

impl<'a, T: Copy> Matrix<'a, T> {
    /// Views `data` as rows of `columns` entries, one after the other.
    pub fn row_major(data: &'a [T], columns: usize) -> Result<Self> {
        let rows = data.len().checked_div(columns).unwrap_or(0);
        expect_size("the matrix", "entries", data.len(), rows * columns)?;
        Self::strided(data, [rows, columns], Order::RowMajor, columns)
    }

    /// Views contiguous lines that start `stride` entries apart.
    pub fn strided(
        data: &'a [T],
        [rows, columns]: [usize; 2],
        order: Order,
        stride: usize,
    ) -> Result<Self> {
        let span = Self::span([rows, columns], order, stride);
        expect_size("the matrix", "entries", data.len().min(span), span)?;
        Ok(Self { data, rows, columns, order, stride })
    }

    /// The entries from the first to the last of a matrix with this layout.
    pub fn span([rows, columns]: [usize; 2], order: Order, stride: usize) -> usize {
        let (lines, length) = match order {
            Order::RowMajor => (rows, columns),
            Order::ColumnMajor => (columns, rows),
        };
        if lines == 0 || length == 0 {
            0
        } else {
            (lines - 1).saturating_mul(stride).saturating_add(length)
        }
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }
    pub(crate) fn columns(&self) -> usize {
        self.columns
    }
    /// Which lines are contiguous.
    pub fn order(&self) -> Order {
        self.order
    }
    pub(crate) fn packed(&self) -> Option<&'a [T]> {
        let length = if self.order == Order::RowMajor { self.columns } else { self.rows };
        (self.stride == length).then(|| &self.data[..self.rows * self.columns])
    }

    #[inline(always)]
    pub(crate) fn steps(&self) -> [usize; 2] {
        match self.order {
            Order::RowMajor => [self.stride, 1],
            Order::ColumnMajor => [1, self.stride],
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> T {
        let [down, across] = self.steps();
        self.data[row * down + column * across]
    }

    /// One contiguous line: a row or a column, as the order has it.
    #[inline(always)]
    pub(crate) fn line(&self, index: usize) -> &'a [T] {
        let length = if self.order == Order::RowMajor { self.columns } else { self.rows };
        if length == 0 { &[] } else { &self.data[index * self.stride..][..length] }
    }

    pub(crate) fn expect_shape(
        &self,
        name: &'static str,
        [rows, columns]: [usize; 2],
    ) -> Result<()> {
        expect_size(name, "rows", self.rows, rows)?;
        expect_size(name, "columns", self.columns, columns)
    }

    /// The entries, row by row.
    pub fn to_vec(self) -> Vec<T> {
        let mut entries = Vec::with_capacity(self.rows * self.columns);
        for row in 0..self.rows {
            match self.order {
                Order::RowMajor => entries.extend_from_slice(self.line(row)),
                Order::ColumnMajor => {
                    entries.extend((0..self.columns).map(|column| self.get(row, column)))
                }
            }
        }
        entries
    }
}

impl<T: Real> Matrix<'_, T> {
    /// Names the first entry among `rows` that is not finite. Slow: for after a fast check fails.
    #[cold]
    pub(crate) fn expect_finite(&self, name: &'static str, rows: Range<usize>) -> Result<()> {
        for row in rows {
            if let Some(column) = (0..self.columns).find(|&column| !self.get(row, column).finite())
            {
                return Err(Error::NotFinite { name, row, column });
            }
        }
        Ok(())
    }
}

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

    /// The columns and values of one row, checked.
    #[inline(always)]
    pub(crate) fn row(
        &self,
        row: usize,
    ) -> Result<impl Iterator<Item = (usize, T)> + Clone + use<'a, T>> {
        let span = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        let (indices, values) = self
            .indices
            .get(span.clone())
            .zip(self.values.get(span))
            .ok_or(Error::SparseIndex { row })?;
        let entries = indices.iter().map(|&index| index as usize).zip(values.iter().copied());
        match entries.clone().find(|&(column, value)| column >= self.columns || !value.finite()) {
            Some((column, _)) if column >= self.columns => Err(Error::SparseIndex { row }),
            Some((column, _)) => Err(Error::NotFinite { name: "X", row, column }),
            None => Ok(entries),
        }
    }
}
