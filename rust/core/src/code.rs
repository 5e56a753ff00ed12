use crate::error::{Error, Result, expect_at_most};
use crate::matrix::{Matrix, Order};

/// The most classes that a code may have.
pub const MAX_CLASSES: usize = 1 << 15;
/// The most columns that a code may have.
pub const MAX_COLUMNS: usize = 1 << 20;
/// The most entries, classes times columns, that a code may have.
pub const MAX_CODE_ENTRIES: usize = 1 << 30;

/// A classes x columns matrix of -1, 0 and +1 in which no row is all zero.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Code {
    entries: Vec<i8>,
    columns: usize,
}

impl Code {
    /// Checks and copies a code matrix.
    pub fn new(matrix: Matrix<'_, i8>) -> Result<Self> {
        Self::check_shape(matrix.shape())?;
        let code = Self { entries: matrix.to_vec(), columns: matrix.columns() };
        for (row, word) in code.words().enumerate() {
            // The magnitudes of valid entries have no bit but the lowest.
            match word.iter().fold(0, |bits, sign| bits | sign.unsigned_abs()) {
                0 => return Err(Error::ZeroCodeRow { row }),
                1 => {}
                _ => {
                    let column = word.iter().take_while(|sign| sign.unsigned_abs() <= 1).count();
                    return Err(Error::CodeEntry { row, column, value: word[column] });
                }
            }
        }
        Ok(code)
    }

    /// Checks a shape against the limits, before anything of that size is built.
    pub fn check_shape([classes, columns]: [usize; 2]) -> Result<()> {
        if classes == 0 || columns == 0 {
            return Err(Error::Empty { name: "code" });
        }
        expect_at_most("code", "classes", classes, MAX_CLASSES)?;
        expect_at_most("code", "columns", columns, MAX_COLUMNS)?;
        expect_at_most("code", "entries", classes * columns, MAX_CODE_ENTRIES)
    }

    /// The number of rows.
    pub fn classes(&self) -> usize {
        self.entries.len() / self.columns
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The entries, row by row.
    pub fn entries(&self) -> &[i8] {
        &self.entries
    }

    /// Whether `matrix` holds exactly this code.
    pub fn equals(&self, matrix: Matrix<'_, i8>) -> bool {
        if matrix.shape() != [self.classes(), self.columns] {
            return false;
        }
        match (matrix.order(), matrix.packed()) {
            (Order::RowMajor, Some(entries)) => entries == self.entries,
            _ => matrix.to_vec() == self.entries,
        }
    }

    pub(crate) fn word(&self, class: usize) -> &[i8] {
        &self.entries[class * self.columns..][..self.columns]
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &[i8]> {
        self.entries.chunks_exact(self.columns)
    }

    /// Checks that `column` is a column number of the code.
    pub(crate) fn check_column(&self, name: &'static str, column: i32) -> Result<usize> {
        let requirement = "a column of the code";
        let checked = usize::try_from(column).ok().filter(|&column| column < self.columns);
        checked.ok_or(Error::Parameter { name, value: column.into(), requirement })
    }
}

/// Checks that `labels` are row numbers of a code of this many classes.
pub(crate) fn check_labels(labels: &[i64], classes: usize) -> Result<()> {
    // The sign bit marks a label out of range, in a loop that needs no branch.
    let stray = |value: i64| value | (classes as i64 - 1).wrapping_sub(value);
    if labels.iter().fold(0, |bits, &value| bits | stray(value)) >= 0 {
        return Ok(());
    }
    let row = labels.iter().take_while(|&&value| stray(value) >= 0).count();
    Err(Error::UnknownLabel { row, value: labels[row], classes })
}
