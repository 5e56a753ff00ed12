//! Dense input, borrowed in the layout that the caller has.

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

impl Order {
    /// The number of lines and their length.
    #[inline(always)]
    fn lines(self, [rows, columns]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::RowMajor => [rows, columns],
            Self::ColumnMajor => [columns, rows],
        }
    }
}

/// A borrowed matrix whose rows or columns, its lines, are contiguous.
///
/// The gaps between the lines of a view may belong to another view, which another thread may be
/// writing. So the matrix is a pointer, and makes slices only of its own entries.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a, T> {
    /// The first entry. Every line is valid for reads, and is not written to, during `'a`.
    start: *const T,
    /// All entries, if there are no gaps.
    packed: Option<&'a [T]>,
    /// The lines, if each lies in a place of its own. `start` and `stride` then mean nothing.
    scattered: Option<&'a [&'a [T]]>,
    shape: [usize; 2],
    order: Order,
    /// The distance from one line to the next.
    stride: usize,
}

// SAFETY: a matrix stands for a `&'a [T]` for each line, and those are `Send` if `T` is `Sync`.
unsafe impl<T: Sync> Send for Matrix<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Matrix<'_, T> {}

impl<'a, T: Copy> Matrix<'a, T> {
    /// Views `data` as rows of `columns` entries, one after the other.
    pub fn row_major(data: &'a [T], columns: usize) -> Result<Self> {
        let rows = data.len().checked_div(columns).unwrap_or(0);
        expect_size("the matrix", "entries", data.len(), rows * columns)?;
        Self::strided(data, [rows, columns], Order::RowMajor, columns)
    }

    /// Views contiguous lines that start `stride` entries apart.
    pub fn strided(data: &'a [T], shape: [usize; 2], order: Order, stride: usize) -> Result<Self> {
        let span = Self::span(shape, order, stride);
        expect_size("the matrix", "entries", data.len().min(span), span)?;
        let [_, length] = order.lines(shape);
        let packed = (stride == length).then(|| &data[..span]);
        Ok(Self { start: data.as_ptr(), packed, scattered: None, shape, order, stride })
    }

    /// Views columns that lie anywhere, as those of a data frame do.
    pub fn from_columns(columns: &'a [&'a [T]]) -> Result<Self> {
        let rows = columns.first().map_or(0, |column| column.len());
        columns
            .iter()
            .try_for_each(|column| expect_size("a column", "rows", column.len(), rows))?;
        Ok(Self {
            start: std::ptr::null(),
            packed: None,
            scattered: Some(columns),
            shape: [rows, columns.len()],
            order: Order::ColumnMajor,
            stride: rows,
        })
    }

    /// Views contiguous lines that start `stride` entries apart, and never reads between them.
    ///
    /// # Safety
    ///
    /// The lines must lie in one allocation, and each must meet the conditions of
    /// [`std::slice::from_raw_parts`] for `'a`.
    pub unsafe fn from_raw_lines(
        start: *const T,
        shape: [usize; 2],
        order: Order,
        stride: usize,
    ) -> Self {
        Self { start, packed: None, scattered: None, shape, order, stride }
    }

    /// The entries from the first to the last of a matrix with this layout.
    pub fn span(shape: [usize; 2], order: Order, stride: usize) -> usize {
        match order.lines(shape) {
            [0, _] | [_, 0] => 0,
            [lines, length] => (lines - 1).saturating_mul(stride).saturating_add(length),
        }
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Which lines are contiguous.
    pub fn order(&self) -> Order {
        self.order
    }

    pub(crate) fn rows(&self) -> usize {
        self.shape[0]
    }

    pub(crate) fn columns(&self) -> usize {
        self.shape[1]
    }

    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    /// All entries as one slice, line by line, if there are no gaps.
    pub(crate) fn packed(&self) -> Option<&'a [T]> {
        self.packed
    }

    /// One contiguous line: a row or a column, as the order has it.
    #[inline(always)]
    pub(crate) fn line(&self, index: usize) -> &'a [T] {
        if let Some(lines) = self.scattered {
            return lines[index];
        }
        let [lines, length] = self.order.lines(self.shape);
        assert!(index < lines, "the matrix has no such line");
        if length == 0 {
            return &[];
        }
        // SAFETY: this is one of the lines, which every constructor checks or is promised.
        unsafe { std::slice::from_raw_parts(self.start.add(index * self.stride), length) }
    }

    /// Some rows of a row-major matrix by their place among those, checked once for all of them.
    ///
    /// A place past the last of them gives the last.
    #[inline(always)]
    pub(crate) fn rows_from(&self, [first, count]: [usize; 2]) -> impl Fn(usize) -> &'a [T] + Copy {
        let Self { start, stride, shape: [rows, columns], order, .. } = *self;
        assert!(order == Order::RowMajor && columns > 0 && first < rows);
        let last = (count - 1).min(rows - first - 1);
        // SAFETY: these are lines of the matrix, and only columns are ever scattered.
        move |place| unsafe {
            std::slice::from_raw_parts(start.add((first + place.min(last)) * stride), columns)
        }
    }

    pub(crate) fn lines(self) -> impl Iterator<Item = &'a [T]> {
        let [lines, _] = self.order.lines(self.shape);
        (0..lines).map(move |index| self.line(index))
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> T {
        match self.order {
            Order::RowMajor => self.line(row)[column],
            Order::ColumnMajor => self.line(column)[row],
        }
    }

    pub(crate) fn expect_shape(
        &self,
        name: &'static str,
        [rows, columns]: [usize; 2],
    ) -> Result<()> {
        expect_size(name, "rows", self.rows(), rows)?;
        expect_size(name, "columns", self.columns(), columns)
    }

    /// The entries, row by row.
    pub fn to_vec(self) -> Vec<T> {
        let [rows, columns] = self.shape;
        let mut entries = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            match self.order {
                Order::RowMajor => entries.extend_from_slice(self.line(row)),
                Order::ColumnMajor => entries.extend(self.lines().map(|column| column[row])),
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
            let fault = (0..self.columns()).find(|&column| !self.get(row, column).finite());
            if let Some(column) = fault {
                return Err(Error::NotFinite { name, row, column });
            }
        }
        Ok(())
    }
}
