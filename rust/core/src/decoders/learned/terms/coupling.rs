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
//! - The system is solved by Cholesky's method, not by the paper's iteration. The steps are then
//!   the same for every row, so each lane solves its own system with no branch.
//! - No entry off the diagonal is positive. Stored negated, they and the whole solution are sums of
//!   positive terms, so nothing cancels, and small probabilities keep their digits even in `f32`.
//! - The right-hand side is stored as one more row of the triangle, so that the factorization does
//!   the forward substitution too.
//! - The less likely side of a pair is computed from the odds, because `1 - r` would round to 0.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::evidence::Evidence;
use crate::code::Code;
use crate::decoders::learned::scale::expect_bounded;
use crate::decoders::requirements::Requirements;
use crate::error::{Error, Result, expect_size};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::{exp, ln};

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
    /// into the later class's log odds.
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
            pairs.push((column, T::of(slope * sign)));
        }
        Ok(Self { classes, columns: code.columns(), pairs })
    }

    /// Writes the diagonal of `Q`, and to `system` minus the entries below it and a row of ones.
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
            let entries = system[row_start(class)..].iter_mut().zip(&mut *diagonal);
            let mut own_diagonal = zero;
            for ((entry, other_diagonal), &(column, slope)) in entries.zip(pairs) {
                let log_odds = scores[column] * slope;
                let odds = exp::<S, T>(simd, -log_odds.abs().min(T::of(MAX_LOG_ODDS)));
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
        system[row_start(self.classes)..].fill(one);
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
        let system = &mut scratch[..row_start(self.classes + 1)];
        // The results are written last, so their place can hold the diagonal until then.
        let diagonal = &mut logs[..self.classes];
        self.build_system(simd, scores, system, diagonal);
        factorize::<S, T>(simd, system, diagonal);
        let (factor, solution) = system.split_at_mut(row_start(self.classes));
        let total = substitute_back::<S, T>(simd, factor, &mut solution[..self.classes]);
        let share = constant::<S, T>(simd, 1.0) / total;
        for (log, &value) in logs.iter_mut().zip(&*solution) {
            *log = ln::<S, T>(simd, (value * share).max(T::of(MIN_PROBABILITY)));
        }
    }
}

/// Cholesky's method in place. The factor's diagonal is stored as its reciprocals.
#[inline(always)]
fn factorize<S: Simd, T: Real>(simd: S, system: &mut [Lanes<T, S>], diagonal: &[Lanes<T, S>]) {
    let zero = constant::<S, T>(simd, 0.0);
    let one = constant::<S, T>(simd, 1.0);
    for (column, &entry) in diagonal.iter().enumerate() {
        let (pivot_row, mut rest) = system[row_start(column)..].split_at_mut(column + 1);
        let (known, reciprocal) = pivot_row.split_at_mut(column);
        let entry = entry * T::of(DIAGONAL_FACTOR);
        let pivot = entry - add_dot::<S, T>(zero, known, known);
        reciprocal[0] = one / pivot.max(entry * T::of(MIN_PIVOT)).sqrt();
        for row in column + 1..=diagonal.len() {
            let entries;
            (entries, rest) = rest.split_at_mut(row + 1);
            let sum = add_dot::<S, T>(entries[column], &entries[..column], known);
            entries[column] = sum * reciprocal[0];
        }
    }
}

/// Finishes the solution in place, and returns its sum.
#[inline(always)]
fn substitute_back<S: Simd, T: Real>(
    simd: S,
    factor: &[Lanes<T, S>],
    solution: &mut [Lanes<T, S>],
) -> Lanes<T, S> {
    let mut total = constant::<S, T>(simd, 0.0);
    for class in (0..solution.len()).rev() {
        let row = &factor[row_start(class)..][..=class];
        let value = solution[class] * row[class];
        for (earlier, entry) in solution.iter_mut().zip(&row[..class]) {
            *earlier = entry.mul_add(value, *earlier);
        }
        solution[class] = value;
        total += value;
    }
    total
}

#[inline(always)]
fn add_dot<S: Simd, T: Real>(
    mut sum: Lanes<T, S>,
    a: &[Lanes<T, S>],
    b: &[Lanes<T, S>],
) -> Lanes<T, S> {
    for (a, &b) in a.iter().zip(b) {
        sum = a.mul_add(b, sum);
    }
    sum
}
