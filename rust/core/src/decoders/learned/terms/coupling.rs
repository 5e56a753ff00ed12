//! Class probabilities from the probabilities within pairs, by Wu, Lin and Weng's second method.
//!
//! The plain algorithm, with `r[i][j]` the probability that class `i` beats class `j`:
//!
//! ```text
//! r[i][j] = sigmoid(slope * margin of i in the column of i and j)
//! Q[i][j] = -r[i][j] * r[j][i]
//! Q[i][i] = sum over j of r[j][i]^2
//! solve Q p = 1, and divide p by its sum
//! ```
//!
//! - The system is solved by elimination, not by the paper's iteration. The steps are then the same
//!   for every row, so each lane solves its own system with no branch.
//! - No entry off the diagonal is positive. Stored negated, they and the whole solution are sums of
//!   positive terms, so nothing cancels, and small probabilities keep their digits even in `f32`.
//! - The last class is eliminated first, so every step adds a multiple of one row of the triangle to
//!   another. Those additions do not wait for each other. A row starts with its right-hand side.
//! - The less likely side of a pair is computed from the odds, because `1 - r` would round to 0.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::learned::scale::expect_bounded;
use crate::decoders::requirements::Requirements;
use crate::error::{Error, Result, expect_size};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::{decay, ln};

/// The log odds within a pair are clipped to this, so that no class is ruled out by one column.
const MAX_LOG_ODDS: f64 = 16.0;
/// The system is singular when the pairs agree exactly; this factor on its diagonal prevents that.
const DIAGONAL_FACTOR: f64 = 1.0 + 1e-4;
/// The least share of its diagonal entry that a pivot keeps, whatever rounding did to it.
const MIN_PIVOT: f64 = 1e-5;
/// Keeps the logarithms finite.
const MIN_PROBABILITY: f64 = 1e-12;

/// Evidence from a code that has a column for every pair of classes.
#[derive(Debug, Clone)]
pub struct Coupling<T> {
    classes: usize,
    columns: usize,
    /// For each class and then each earlier class, their column and the slope that turns its score
    /// into the later class's log odds, to base 2.
    pairs: Vec<(usize, T)>,
}

/// Where a row starts in a packed lower triangle.
const fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

impl<T: Real> Coupling<T> {
    /// `columns` names the column of each pair: (1, 0), (2, 0), (2, 1), (3, 0) and so on. `slope`
    /// turns a pair's score into log odds.
    pub fn new(code: &Code, columns: &[i32], slope: f64) -> Result<Self> {
        let classes = code.classes();
        expect_bounded(&[slope])?;
        expect_size("pairs", "entries", columns.len(), row_start(classes - 1))?;
        if columns.is_empty() {
            return Err(Error::Empty { name: "pairs" });
        }
        let later_classes = (1..classes).flat_map(|class| std::iter::repeat_n(class, class));
        let mut pairs = Vec::with_capacity(columns.len());
        for (class, &column) in later_classes.zip(columns) {
            let column = code.check_column("a pair's column", column)?;
            let sign = f64::from(code.word(class)[column]);
            pairs.push((column, T::of(slope * sign * LOG2_E)));
        }
        Ok(Self { classes, columns: code.columns(), pairs })
    }

    /// Writes the diagonal of `Q`, and to each row of `system` a 1 and minus the entries before it.
    #[inline(always)]
    fn build_system<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        system: &mut [Lanes<T, S>],
        diagonal: &mut [Lanes<T, S>],
    ) {
        let zero = constant::<S, T>(simd, 0.0);
        let one = constant::<S, T>(simd, 1.0);
        for class in 0..self.classes {
            let pairs = &self.pairs[row_start(class) - class..][..class];
            system[row_start(class)] = one;
            let entries = system[row_start(class) + 1..].iter_mut().zip(&mut *diagonal);
            let mut own_diagonal = zero;
            for ((entry, other_diagonal), &(column, slope)) in entries.zip(pairs) {
                let log_odds = scores[column] * slope;
                let odds = decay::<S, T>(simd, -log_odds.abs().min(T::of(MAX_LOG_ODDS * LOG2_E)));
                let likely = one / (one + odds);
                let unlikely = odds * likely;
                let ahead = log_odds.simd_gt(zero);
                let wins = ahead.select(likely, unlikely);
                let loses = ahead.select(unlikely, likely);
                *entry = wins * loses;
                *other_diagonal = wins.mul_add(wins, *other_diagonal);
                own_diagonal = loses.mul_add(loses, own_diagonal);
            }
            diagonal[class] = own_diagonal;
        }
    }
}

impl<T: Real> Evidence<T> for Coupling<T> {
    fn requirements(&self) -> Requirements {
        Requirements {
            columns: self.columns,
            classes: self.classes,
            scratch: row_start(self.classes + 1),
            work: self.classes.pow(3) / 3 + 25 * self.pairs.len(),
        }
    }

    fn logit_factor(&self) -> f64 {
        1.0
    }

    #[simd]
    fn evaluate<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        logs: &mut [Lanes<T, S>],
    ) {
        let (system, pivots) = scratch.split_at_mut(row_start(self.classes));
        // The solution is written last, so its place can hold the diagonal until then.
        let diagonal = &mut logs[..self.classes];
        self.build_system(simd, scores, system, diagonal);
        let pivots = &mut pivots[..self.classes];
        eliminate::<S, T>(system, diagonal, pivots);
        let share = substitute::<S, T>(simd, system, pivots, diagonal).recip();
        for value in diagonal {
            *value = ln::<S, T>(simd, (*value * share).max(T::of(MIN_PROBABILITY)));
        }
    }
}

/// Takes each class out of the rows before it, and writes the reciprocals of the `pivots`.
#[inline(always)]
fn eliminate<S: Simd, T: Real>(
    system: &mut [Lanes<T, S>],
    diagonal: &[Lanes<T, S>],
    pivots: &mut [Lanes<T, S>],
) {
    for (pivot, &entry) in pivots.iter_mut().zip(diagonal) {
        *pivot = entry * T::of(DIAGONAL_FACTOR);
    }
    for class in (0..pivots.len()).rev() {
        let reciprocal = pivots[class].max(diagonal[class] * T::of(MIN_PIVOT)).recip();
        pivots[class] = reciprocal;
        let (mut earlier, own) = system.split_at_mut(row_start(class));
        for other in (0..class).rev() {
            let row;
            (earlier, row) = earlier.split_at_mut(row_start(other));
            let multiple = own[other + 1] * reciprocal;
            pivots[other] = (-multiple).mul_add(own[other + 1], pivots[other]);
            for (entry, &added) in row.iter_mut().zip(&*own) {
                *entry = multiple.mul_add(added, *entry);
            }
        }
    }
}

/// Writes the solution, first class first, and returns its sum.
#[inline(always)]
fn substitute<S: Simd, T: Real>(
    simd: S,
    system: &[Lanes<T, S>],
    reciprocals: &[Lanes<T, S>],
    solution: &mut [Lanes<T, S>],
) -> Lanes<T, S> {
    let mut total = constant::<S, T>(simd, 0.0);
    for (class, &reciprocal) in reciprocals.iter().enumerate() {
        let row = &system[row_start(class)..][..=class];
        let mut sum = row[0];
        for (entry, &known) in row[1..].iter().zip(&*solution) {
            sum = entry.mul_add(known, sum);
        }
        solution[class] = sum * reciprocal;
        total += solution[class];
    }
    total
}
