//! The binary problems of one call: each column of a code, on each of several sets of rows.

use crate::code::check_labels;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::matrix::Matrix;

/// What every row counts for, in each column and each round of training.
///
/// The first round should have the most rows, since the others start from what it finds.
#[derive(Debug, Clone, Copy)]
pub struct Rounds<'a> {
    /// Each row's class.
    pub labels: &'a [i64],
    /// A row for each class and a column for each learner, holding -1, 0 or 1.
    pub code: Matrix<'a, i8>,
    /// A row for each round, with the weight of every row in it.
    pub weights: Matrix<'a, f64>,
    /// For each column and then each round, what the weights of its -1 and its +1 side are
    /// multiplied by.
    pub side_costs: &'a [[f64; 2]],
}

impl Rounds<'_> {
    pub(super) fn count(&self) -> usize {
        self.weights.rows()
    }

    pub(super) fn columns(&self) -> usize {
        self.code.columns()
    }

    pub(super) fn check(&self, rows: usize) -> Result<()> {
        expect_size("y", "rows", self.labels.len(), rows)?;
        expect_size("weights", "columns", self.weights.columns(), rows)?;
        expect_size("costs", "rows", self.side_costs.len(), self.columns() * self.count())?;
        if self.count() == 0 || rows == 0 {
            return Err(Error::Empty { name: "weights" });
        }
        check_labels(self.labels, self.code.rows())?;
        self.weights.lines().chain([self.side_costs.as_flattened()]).try_for_each(|values| {
            expect_all("a weight", values, "from 0 to 1e30", |value| (0.0..=1e30).contains(&value))
        })
    }

    /// The rows that have a side in this column.
    pub(super) fn members(&self, column: usize) -> Vec<usize> {
        (0..self.labels.len()).filter(|&row| self.side(column, row) != 0).collect()
    }

    pub(super) fn side(&self, column: usize, row: usize) -> i8 {
        self.code.get(self.labels[row] as usize, column)
    }

    /// The cost of each of `members`, with the sign of its side.
    pub(super) fn costs(&self, column: usize, round: usize, members: &[usize]) -> Vec<f64> {
        let [negative, positive] = self.side_costs[column * self.count() + round];
        let cost = |&row: &usize| {
            let of_side = if self.side(column, row) > 0 { positive } else { -negative };
            self.weights.get(round, row) * of_side
        };
        members.iter().map(cost).collect()
    }
}
