//! The loss of each class.
//!
//! The plain algorithm:
//!
//! ```text
//! for each class c:
//!     loss[c] = sum over columns h of weight[c][h] * loss(code[c][h] * score[h])
//! ```
//!
//! - A column has only two sides, so its loss is evaluated twice, not once for each class. The
//!   classes then pick their terms from that table, through [`Sums`].
//! - Every loss is 1 at 0, so the zeros of a code word add a constant.
//! - A code with no zeros has only eight sign patterns in any three columns. All eight are added
//!   up in registers, and the sums start from those.
//! - In one-vs-rest, one sum over all columns serves every class.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::function::Loss;
use super::weights::{CheckedWeights, Normalizer, Weights};
use crate::code::Code;
use crate::decoders::bands::trim;
use crate::decoders::requirements::Requirements;
use crate::error::Result;
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, splat};
use crate::simd::math::ln;
use crate::simd::sums::{Arithmetic, Logarithms, Plain, Sums, signed_inputs};

/// A code, a loss and weights, prepared for decoding. Keep it to decode many batches.
#[derive(Debug, Clone)]
pub struct ClassLosses<T> {
    code: Code,
    pub(super) loss: Loss,
    weights: CheckedWeights,
    normalizers: Vec<Normalizer<T>>,
    /// Whether the sums start from the sign patterns of three columns, not from the sides of one.
    by_threes: bool,
    /// Whether this is one-vs-rest with equal weights.
    one_vs_rest: bool,
    sums: Sums<T>,
    /// No loss overflows while all scores are below this.
    pub(super) safe_score: T,
    /// A class whose sum overflowed has a loss above this.
    pub(super) safe_loss: T,
}

impl<T: Real> ClassLosses<T> {
    /// With `normalize`, each class's sum is divided by the sum of its weights.
    pub fn new(code: Code, loss: Loss, weights: Weights<'_>, normalize: bool) -> Result<Self> {
        let weights = CheckedWeights::new(&code, weights, normalize)?;
        let equal = weights.entries.is_none();
        let by_threes = equal && code.classes() > 4 && !code.entries().contains(&0);
        let sums = match &weights.entries {
            Some(entries) => weighted_sums(&code, entries),
            None if by_threes => sums_of_threes(&code),
            None => sums_of_sides(&code),
        };
        let round = |&Normalizer { of_zeros, divisor }: &Normalizer<f64>| Normalizer {
            of_zeros: T::of(of_zeros),
            divisor: T::of(divisor),
        };
        Ok(Self {
            normalizers: weights.normalizers.iter().map(round).collect(),
            one_vs_rest: equal && is_one_vs_rest(&code),
            safe_score: safe_score(loss, code.columns(), &weights),
            safe_loss: safe_loss(&weights),
            code,
            loss,
            weights,
            by_threes,
            sums,
        })
    }

    /// The code that this decodes.
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// The weight of a nonzero entry, before the division.
    pub(super) fn weight(&self, class: usize, column: usize) -> f64 {
        let place = class * self.code.columns() + column;
        self.weights.entries.as_ref().map_or(1.0, |entries| entries[place])
    }

    pub(super) fn normalizer(&self, class: usize) -> Normalizer<f64> {
        self.weights.normalizers[class]
    }

    /// The vectors in the table that an evaluation works in.
    pub(super) fn table_size(&self) -> usize {
        self.sums.slots()
    }

    pub(crate) fn requirements(&self) -> Requirements {
        let smooth = matches!(self.loss, Loss::Exponential | Loss::Logistic | Loss::Deviance);
        let of_column = if smooth { 30 } else { 6 };
        let of_sums = if self.one_vs_rest { 0 } else { self.sums.work() };
        Requirements {
            columns: self.code.columns(),
            classes: self.normalizers.len(),
            scratch: self.table_size(),
            work: of_sums + of_column * self.code.columns(),
        }
    }

    /// Fills the inputs of the sums from the two `sides` of each column.
    #[inline(always)]
    fn tabulate<S: Simd, A: Arithmetic>(
        &self,
        simd: S,
        table: &mut [Lanes<T, S>],
        sides: impl Fn(usize) -> [Lanes<T, S>; 2],
    ) {
        let inputs = self.sums.inputs(table);
        if !self.by_threes {
            for (column, pair) in inputs.as_chunks_mut().0.iter_mut().enumerate() {
                *pair = sides(column);
            }
            return;
        }
        let last = self.code.columns() - 1;
        let missing = [splat(simd, A::zero::<T>()); 2];
        for (run, patterns) in inputs.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let first = 3 * run;
            let three = [
                sides(first),
                if first < last { sides(first + 1) } else { missing },
                if first + 1 < last { sides(first + 2) } else { missing },
            ];
            for (bits, sum) in patterns.iter_mut().enumerate() {
                let two = A::add::<S, T>(simd, three[0][bits & 1], three[1][bits >> 1 & 1]);
                *sum = A::add::<S, T>(simd, two, three[2][bits >> 2]);
            }
        }
    }

    /// The losses of a strip of scores trimmed by `bands`, which may be empty.
    #[simd]
    pub(crate) fn evaluate<S: Simd>(
        &self,
        simd: S,
        loss: Loss,
        scores: &[Lanes<T, S>],
        bands: &[[T; 2]],
        table: &mut [Lanes<T, S>],
        losses: &mut [Lanes<T, S>],
    ) {
        let tiles = scores.chunks(self.code.columns()).zip(losses.chunks_mut(self.code.classes()));
        for (scores, losses) in tiles {
            // A closure may carry an attribute only as an argument, and it must be inlined to
            // vectorize.
            let sides = std::convert::identity(
                #[inline(always)]
                |column: usize| {
                    let score = match bands.get(column) {
                        Some(&band) => trim::<S, T>(simd, scores[column], band),
                        None => scores[column],
                    };
                    loss.of_both_sides::<S, T>(simd, score)
                },
            );
            if self.one_vs_rest {
                sum_one_vs_rest::<S, T>(simd, sides, table, losses);
            } else {
                self.tabulate::<S, Plain>(simd, table, sides);
                self.sums.evaluate::<S, Plain>(simd, table, losses);
            }
            for (loss, &Normalizer { of_zeros, divisor }) in
                losses.iter_mut().zip(&self.normalizers)
            {
                // A true division keeps equal fractions tied, which a reciprocal would not.
                *loss = (*loss + of_zeros) / divisor;
            }
        }
    }

    /// The logarithms of the exponential losses, which cannot overflow.
    #[simd]
    pub(super) fn evaluate_logarithms<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        table: &mut [Lanes<T, S>],
        logs: &mut [Lanes<T, S>],
    ) {
        self.tabulate::<S, Logarithms>(
            simd,
            table,
            #[inline(always)]
            |column| [-scores[column], scores[column]],
        );
        self.sums.evaluate::<S, Logarithms>(simd, table, logs);
        let log_of_one = constant::<S, T>(simd, 0.0);
        for (log, &Normalizer { of_zeros, divisor }) in logs.iter_mut().zip(&self.normalizers) {
            let sum = Logarithms::add_scaled::<S, T>(simd, *log, log_of_one, of_zeros);
            *log = sum - ln::<S, T>(simd, splat(simd, divisor));
        }
    }
}

fn is_one_vs_rest(code: &Code) -> bool {
    let expected = |class: usize, column: usize| if column == class { 1 } else { -1 };
    let has_own_column = |(class, word): (usize, &[i8])| {
        word.iter().enumerate().all(|(column, &sign)| sign == expected(class, column))
    };
    code.classes() == code.columns() && code.words().enumerate().all(has_own_column)
}

fn sums_of_sides<T: Real>(code: &Code) -> Sums<T> {
    let lists = code.words().map(|word| signed_inputs(word.iter().copied()));
    Sums::shared(2 * code.columns(), 2, lists)
}

fn sums_of_threes<T: Real>(code: &Code) -> Sums<T> {
    let pattern =
        |signs: &[i8]| signs.iter().rev().fold(0, |bits, &sign| 2 * bits + usize::from(sign < 0));
    let input = |(run, signs): (usize, &[i8])| 8 * run + pattern(signs);
    let lists = code.words().map(|word| word.chunks(3).enumerate().map(input));
    Sums::shared(8 * code.columns().div_ceil(3), 8, lists)
}

fn weighted_sums<T: Real>(code: &Code, weights: &[f64]) -> Sums<T> {
    let lists = code.words().zip(weights.chunks(code.columns())).map(|(word, weights)| {
        let terms = signed_inputs(word.iter().copied()).map(|input| (input, weights[input / 2]));
        // A weight of 0 times a loss that overflowed would be NaN.
        terms.filter(|&(_, weight)| T::of(weight) > T::default())
    });
    Sums::weighted(2 * code.columns(), lists)
}

fn safe_score<T: Real>(loss: Loss, columns: usize, weights: &CheckedWeights) -> T {
    let divisors = weights.normalizers.iter().map(|normalizer| normalizer.divisor);
    let largest_term = T::MAX.wide() / 16.0 / columns as f64 * divisors.fold(1.0, f64::min);
    T::of(match loss {
        Loss::Hamming => f64::INFINITY,
        Loss::Quadratic => largest_term.sqrt(),
        Loss::Exponential => largest_term.ln(),
        Loss::Hinge | Loss::Linear | Loss::Logistic | Loss::Deviance => largest_term,
    })
}

fn safe_loss<T: Real>(weights: &CheckedWeights) -> T {
    let divisors = weights.normalizers.iter().map(|normalizer| normalizer.divisor);
    let positive = weights.entries.iter().flatten().copied().filter(|&weight| weight > 0.0);
    let least_weight = positive.fold(1.0, f64::min);
    T::of(T::MAX.wide() / 16.0 * least_weight / divisors.fold(1.0, f64::max))
}

/// Each class's own loss as a positive, plus the losses of all other columns as negatives.
#[inline(always)]
fn sum_one_vs_rest<S: Simd, T: Real>(
    simd: S,
    sides: impl Fn(usize) -> [Lanes<T, S>; 2],
    negatives: &mut [Lanes<T, S>],
    losses: &mut [Lanes<T, S>],
) {
    // Keeping the largest term out of the sum lets a class take its own out without cancellation.
    let zero = constant::<S, T>(simd, 0.0);
    let mut largest = zero;
    let mut rest = zero;
    for (class, (loss, negative)) in losses.iter_mut().zip(&mut *negatives).enumerate() {
        [*loss, *negative] = sides(class);
        rest += largest.min(*negative);
        largest = largest.max(*negative);
    }
    for (loss, &negative) in losses.iter_mut().zip(&*negatives) {
        *loss += rest + negative.simd_eq(largest).select(zero, largest - negative);
    }
}
