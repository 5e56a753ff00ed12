//! Held-out scores of RBF support vector machines, for all columns and folds from one kernel
//! matrix.
//!
//! libsvm would copy its part of the matrix for each of thousands of small problems. Here they all
//! read the shared matrix. The machines are dropped; the final learners are scikit-learn's own.

use std::ops::Range;

use fearless_simd::dispatch;

use super::smo::{Problem, Solution};
use crate::code::Code;
use crate::compute::Compute;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::matrix::Matrix;

/// The rows that train one machine, and those that it scores.
#[derive(Debug, Clone)]
pub struct Fold<'a> {
    /// Each row's `C` times its weight, which is 0 unless it trains.
    pub bounds: &'a [f64],
    /// The rows to score, as runs.
    pub scored: Vec<Range<usize>>,
}

impl Fold<'_> {
    fn check(&self, rows: usize) -> Result<()> {
        let reach = self.scored.iter().fold(rows, |reach, run| reach.max(run.start).max(run.end));
        expect_size("a fold", "rows", reach, rows)?;
        expect_size("a fold", "bounds", self.bounds.len(), rows)?;
        expect_all("a bound", self.bounds, "from 0 to 1e4", |bound| (0.0..=1e4).contains(&bound))
    }
}

/// For each column, the scores of the folds' rows, one fold after the other.
///
/// `kernel` is symmetric with ones on its diagonal. A column with one side scores that side.
pub fn svm_fold_scores(
    kernel: Matrix<'_, f32>,
    labels: &[i64],
    code: &Code,
    folds: &[Fold<'_>],
    tolerance: f64,
    compute: Compute,
) -> Result<Vec<Vec<f64>>> {
    let rows = labels.len();
    kernel.expect_shape("kernel", [rows, rows])?;
    code.check_labels(labels)?;
    let in_range =
        |line: &[f32]| line.iter().fold(true, |all, value| all & (0.0..=1.0).contains(value));
    if let Some(row) = kernel.lines().position(|line| !in_range(line)) {
        return Err(Error::Overflow { row });
    }
    expect_all("tol", &[tolerance], "at least 1e-4", |tolerance| tolerance >= 1e-4)?;
    folds.iter().try_for_each(|fold| fold.check(rows))?;

    let threads = compute.threads_for(100 * rows * code.columns());
    compute.try_map(threads, 0..code.columns(), |column| {
        let side = |row: usize| code.word(labels[row] as usize)[column];
        let members: Vec<usize> = (0..rows).filter(|&row| side(row) != 0).collect();
        let sides = members.iter().map(|&row| f32::from(side(row))).collect();
        let mut problem = Problem::new(kernel, members, sides);
        let mut scores = Vec::new();
        for fold in folds {
            let Solution { duals, intercept } = dispatch!(compute.level, simd => {
                problem.solve(simd, fold.bounds, tolerance as f32)
            });
            for run in &fold.scored {
                let start = scores.len();
                scores.resize(start + run.len(), intercept);
                for (&row, &dual) in problem.members.iter().zip(&duals) {
                    if dual != 0.0 {
                        let values = kernel.line(row).get(run.clone()).unwrap_or_default();
                        add_scaled(&mut scores[start..], dual, values, compute);
                    }
                }
            }
        }
        Ok(scores)
    })
}

fn add_scaled(sums: &mut [f64], factor: f64, values: &[f32], compute: Compute) {
    dispatch!(compute.level, _ => for (sum, &value) in sums.iter_mut().zip(values) {
        *sum += factor * f64::from(value);
    });
}
