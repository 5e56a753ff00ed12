//! Class probabilities from the probabilities within pairs, by Wu, Lin and Weng's second method.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lanes::{Lanes, constant, exp, ln};
use crate::code::Code;
use crate::error::{Error, Result, expect_size};
use crate::real::Real;

/// Within a pair, no class is less likely than about `e^-SUREST`.
const SUREST: f64 = 16.0;
/// The system is singular when the pairs agree exactly; this factor on its diagonal mends that.
const INFLATION: f64 = 1.0 + 1e-4;

#[derive(Debug, Clone)]
pub(super) struct Coupling<T> {
    classes: usize,
    /// For each class and then each earlier class, their column and the slope that turns its score
    /// into the later class's log odds.
    pairs: Vec<(usize, T)>,
}

/// Where a row starts in a packed lower triangle.
const fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

impl<T: Real> Coupling<T> {
    /// `columns` names the column of each pair: (1, 0), (2, 0), (2, 1), (3, 0) and so on.
    pub fn new(code: &Code, columns: &[i32], slope: f64) -> Result<Self> {
        let classes = code.classes();
        expect_size("pairs", "entries", columns.len(), row_start(classes - 1))?;
        let later = (1..classes).flat_map(|class| std::iter::repeat_n(class, class));
        let pair = |(class, &column): (usize, &i32)| match code.word(class).get(column as usize) {
            Some(&sign) => Ok((column as usize, T::of(slope * f64::from(sign)))),
            None => Err(Error::Parameter {
                name: "a pair's column",
                value: column.into(),
                requirement: "a column of the code",
            }),
        };
        Ok(Self { classes, pairs: later.zip(columns).map(pair).collect::<Result<_>>()? })
    }

    pub fn scratch(&self) -> usize {
        row_start(self.classes + 1)
    }

    pub fn work(&self) -> usize {
        self.classes.pow(3) / 3 + 25 * self.pairs.len()
    }

    /// Writes the log probabilities.
    ///
    /// They are proportional to the solution of `Q p = 1`, where `Q_ij = -r_ij r_ji` and
    /// `Q_ii = sum_j r_ji^2`. No entry off the diagonal is positive, so Cholesky's method never
    /// cancels there, and small probabilities keep their digits even in `f32`.
    #[simd]
    pub fn apply<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        scratch: &mut [Lanes<T, S>],
        logs: &mut [Lanes<T, S>],
    ) {
        let (zero, one) = (constant::<S, T>(simd, 0.0), constant::<S, T>(simd, 1.0));
        let classes = self.classes;
        // Minus the entries below the diagonal, and the right-hand side as one more row.
        let system = &mut scratch[..row_start(classes + 1)];
        let diagonal = &mut logs[..classes];
        for class in 0..classes {
            let (pairs, mut own) = (&self.pairs[row_start(class) - class..][..class], zero);
            for ((entry, other), &(column, slope)) in
                system[row_start(class)..].iter_mut().zip(&mut *diagonal).zip(pairs)
            {
                let log_odds = scores[column] * slope;
                let odds = exp::<S, T>(simd, -log_odds.abs().min(T::of(SUREST)));
                let likely = one / (one + odds);
                let (unlikely, ahead) = (odds * likely, log_odds.simd_gt(zero));
                let (wins, loses) =
                    (ahead.select(likely, unlikely), ahead.select(unlikely, likely));
                (*entry, *other, own) =
                    (wins * loses, wins.mul_add(wins, *other), loses.mul_add(loses, own));
            }
            diagonal[class] = own;
        }
        system[row_start(classes)..].fill(one);

        for column in 0..classes {
            let (done, mut rest) = system[row_start(column)..].split_at_mut(column + 1);
            let (known, scale) = done.split_at_mut(column);
            let whole = diagonal[column] * T::of(INFLATION);
            let pivot = whole - dot::<S, T>(zero, known, known);
            scale[0] = one / pivot.max(whole * T::of(1e-5)).sqrt();
            for row in column + 1..=classes {
                let entries;
                (entries, rest) = rest.split_at_mut(row + 1);
                entries[column] =
                    dot::<S, T>(entries[column], &entries[..column], known) * scale[0];
            }
        }
        let (factor, solution) = system.split_at_mut(row_start(classes));
        let mut total = zero;
        for class in (0..classes).rev() {
            let row = &factor[row_start(class)..][..=class];
            let value = solution[class] * row[class];
            solution
                .iter_mut()
                .zip(&row[..class])
                .for_each(|(earlier, entry)| *earlier = entry.mul_add(value, *earlier));
            (solution[class], total) = (value, total + value);
        }
        let share = one / total;
        for (log, &value) in logs.iter_mut().zip(&*solution) {
            *log = ln::<S, T>(simd, (value * share).max(T::of(1e-12)));
        }
    }
}

#[inline(always)]
fn dot<S: Simd, T: Real>(start: Lanes<T, S>, a: &[Lanes<T, S>], b: &[Lanes<T, S>]) -> Lanes<T, S> {
    let mut sum = start;
    for (a, &b) in a.iter().zip(b) {
        sum = a.mul_add(b, sum);
    }
    sum
}
