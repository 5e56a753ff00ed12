//! The loss of each class: a loss for each side of each column, and a weighted sum of those.

use std::f64::consts::LOG2_E;
use std::str::FromStr;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::code::Code;
use crate::decoders::bands::trim;
use crate::decoders::requirements::Requirements;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::real::{Real, power_of_two_below};
use crate::simd::lanes::{Lanes, constant, exp, sign, softplus_tail, splat};
use crate::simd::sums::{Arithmetic, Logarithms, Plain, Sums};

/// The loss of a margin `z`, a score times its code entry. Every loss is 1 at 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// `max(0, 1 - z)`
    Hinge,
    /// `1 - sign z`
    Hamming,
    /// `1 - z`
    Linear,
    /// `(1 - z)^2`
    Quadratic,
    /// `exp(-z)`
    Exponential,
    /// `log2(1 + exp(-z))`
    Logistic,
    /// `log2(1 + exp(-2z))`
    Deviance,
}

impl FromStr for Loss {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "hinge" => Self::Hinge,
            "hamming" => Self::Hamming,
            "linear" => Self::Linear,
            "quadratic" => Self::Quadratic,
            "exponential" => Self::Exponential,
            "logistic" => Self::Logistic,
            "deviance" => Self::Deviance,
            _ => {
                let choices = "hinge, hamming, linear, quadratic, exponential, logistic, deviance";
                return Err(Error::Choice { name: "loss", value: name.to_owned(), choices });
            }
        })
    }
}

impl Loss {
    /// The loss of a score and of its negative.
    #[inline(always)]
    fn of_both_sides<S: Simd, T: Real>(self, simd: S, score: Lanes<T, S>) -> [Lanes<T, S>; 2] {
        let (zero, one) = (constant::<S, T>(simd, 0.0), constant::<S, T>(simd, 1.0));
        match self {
            Self::Hinge => [(one - score).max(zero), (one + score).max(zero)],
            Self::Hamming => [one - sign::<S, T>(simd, score), one + sign::<S, T>(simd, score)],
            Self::Linear => [one - score, one + score],
            Self::Quadratic => [(one - score) * (one - score), (one + score) * (one + score)],
            Self::Exponential => {
                let grown = exp::<S, T>(simd, score);
                [one / grown, grown]
            }
            Self::Logistic | Self::Deviance => {
                let z = if self == Self::Deviance { score + score } else { score };
                // An abstention must cost exactly 1, or it would break ties between classes.
                let tail =
                    z.simd_eq(zero).select(one, softplus_tail::<S, T>(simd, z) * T::of(LOG2_E));
                [
                    (-z).max(zero).mul_add(T::of(LOG2_E), tail),
                    z.max(zero).mul_add(T::of(LOG2_E), tail),
                ]
            }
        }
    }
}

/// How much each entry of the code counts.
#[derive(Debug, Clone, Copy)]
pub enum Weights<'a> {
    /// Zeros count for nothing, and the other entries equally.
    Nonzero,
    /// All entries count equally.
    Uniform,
    /// A weight for each entry.
    Given(Matrix<'a, f64>),
}

impl Weights<'_> {
    /// The weighting called `"nonzero"` or `"uniform"`.
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "nonzero" => Ok(Self::Nonzero),
            "uniform" => Ok(Self::Uniform),
            _ => Err(Error::Choice {
                name: "weights",
                value: name.to_owned(),
                choices: "nonzero, uniform, or an array",
            }),
        }
    }
}

/// A code, a loss and weights, prepared for decoding. Keep it to decode many batches.
#[derive(Debug, Clone)]
pub struct ClassLosses<T> {
    code: Code,
    pub(crate) loss: Loss,
    /// The given weights, each row scaled so that its largest is between 1 and 2.
    weights: Option<Vec<f64>>,
    /// Whether the sums start from the eight sign patterns of each three columns, which are added up
    /// in registers, and not from the two sides of each column.
    by_threes: bool,
    /// Whether this is one-vs-rest with equal weights, where one sum serves all classes.
    one_vs_rest: bool,
    pub(crate) sums: Sums<T>,
    /// For each class, the loss of its zeros and the divisor of its sum.
    pub(crate) finish: Vec<[f64; 2]>,
    finish_rounded: Vec<[T; 2]>,
    /// No loss overflows while all scores are below this.
    pub(crate) safe_score: T,
    /// A class whose sum overflowed has a loss above this.
    pub(crate) safe_loss: T,
}

impl<T: Real> ClassLosses<T> {
    /// With `normalize`, each class's sum is divided by the sum of its weights.
    pub fn new(code: Code, loss: Loss, weights: Weights<'_>, normalize: bool) -> Result<Self> {
        let columns = code.columns();
        let mut finish = Vec::with_capacity(code.classes());
        let mut scaled = None;
        if let Weights::Given(matrix) = weights {
            matrix.expect_shape("weights", [code.classes(), columns])?;
            for (row, weights) in
                scaled.insert(matrix.to_vec()).chunks_exact_mut(columns).enumerate()
            {
                let unit = rescale(row, weights, normalize)?;
                let of_zeros = weights
                    .iter()
                    .zip(code.word(row))
                    .filter(|(_, sign)| **sign == 0)
                    .map(|(weight, _)| weight)
                    .sum();
                finish.push([of_zeros, if normalize { weights.iter().sum() } else { 1.0 / unit }]);
            }
        } else {
            for word in code.words() {
                let signs = word.iter().filter(|&&sign| sign != 0).count();
                let counted = if matches!(weights, Weights::Uniform) { columns } else { signs };
                finish
                    .push([(counted - signs) as f64, if normalize { counted as f64 } else { 1.0 }]);
            }
        }
        let inputs = |class: usize| {
            let signs = code.word(class).iter().enumerate().filter(|(_, sign)| **sign != 0);
            signs.map(|(column, &sign)| 2 * column + usize::from(sign < 0))
        };
        let classes = 0..code.classes();
        let own_column_only = |(class, word): (usize, &[i8])| {
            word.iter()
                .enumerate()
                .all(|(column, &sign)| sign == if column == class { 1 } else { -1 })
        };
        let one_vs_rest = scaled.is_none()
            && code.classes() == columns
            && code.words().enumerate().all(own_column_only);
        let by_threes = scaled.is_none() && code.classes() > 4 && !code.entries().contains(&0);
        let sums = match &scaled {
            None if by_threes => {
                let pattern = |signs: &[i8]| {
                    signs.iter().rev().fold(0, |bits, &sign| 2 * bits + usize::from(sign < 0))
                };
                let patterns = code.words().map(|word| {
                    word.chunks(3).enumerate().map(|(run, signs)| 8 * run + pattern(signs))
                });
                Sums::shared(8 * columns.div_ceil(3), 8, patterns)
            }
            None => Sums::shared(2 * columns, 2, classes.map(inputs)),
            Some(weights) => {
                let terms = |class| {
                    inputs(class).map(move |input| (input, weights[class * columns + input / 2]))
                };
                Sums::weighted(
                    2 * columns,
                    classes.map(|class| {
                        terms(class).filter(|&(_, weight)| T::of(weight) > T::default())
                    }),
                )
            }
        };

        let divisors = finish.iter().map(|&[_, divisor]| divisor);
        let (least_divisor, most_divisor) =
            (divisors.clone().fold(1.0, f64::min), divisors.fold(1.0, f64::max));
        let least_weight = scaled
            .iter()
            .flatten()
            .filter(|&&weight| weight > 0.0)
            .fold(1.0, |least, &weight| weight.min(least));
        let room = T::MAX.wide() / 16.0 / columns as f64 * least_divisor;
        let safe_score = match loss {
            Loss::Hamming => f64::INFINITY,
            Loss::Quadratic => room.sqrt(),
            Loss::Exponential => room.ln(),
            _ => room,
        };
        Ok(Self {
            safe_score: T::of(safe_score),
            safe_loss: T::of(T::MAX.wide() / 16.0 * least_weight / most_divisor),
            finish_rounded: finish.iter().map(|pair| pair.map(T::of)).collect(),
            code,
            loss,
            weights: scaled,
            by_threes,
            one_vs_rest,
            sums,
            finish,
        })
    }

    /// The code that this decodes.
    pub fn code(&self) -> &Code {
        &self.code
    }

    /// The weight of a nonzero entry, before the division.
    pub(crate) fn weight(&self, class: usize, column: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[class * self.code.columns() + column])
    }

    pub(crate) fn requirements(&self) -> Requirements {
        Requirements {
            columns: self.code.columns(),
            classes: self.code.classes(),
            scratch: self.sums.slots(),
            work: self.work(),
        }
    }

    fn work(&self) -> usize {
        let smooth = matches!(self.loss, Loss::Exponential | Loss::Logistic | Loss::Deviance);
        (if self.one_vs_rest { 0 } else { self.sums.work() })
            + self.code.columns() * if smooth { 30 } else { 6 }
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
        for (run, patterns) in inputs.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let (first, last, none) =
                (3 * run, self.code.columns() - 1, [splat(simd, A::zero::<T>()); 2]);
            let three = [
                sides(first),
                if first < last { sides(first + 1) } else { none },
                if first + 1 < last { sides(first + 2) } else { none },
            ];
            for (bits, sum) in patterns.iter_mut().enumerate() {
                let two = A::add::<S, T>(simd, three[0][bits & 1], three[1][bits >> 1 & 1]);
                *sum = A::add::<S, T>(simd, two, three[2][bits >> 2]);
            }
        }
    }

    /// The losses of scores trimmed by `bands`, which may be empty.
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
        let sides = std::convert::identity(
            #[inline(always)]
            |column: usize| {
                let score = scores[column];
                loss.of_both_sides::<S, T>(
                    simd,
                    match bands.get(column) {
                        Some(&band) => trim::<S, T>(simd, score, band),
                        None => score,
                    },
                )
            },
        );
        if self.one_vs_rest {
            sum_one_vs_rest::<S, T>(simd, sides, table, losses);
        } else {
            self.tabulate::<S, Plain>(simd, table, sides);
            self.sums.evaluate::<S, Plain>(simd, table, losses);
        }
        for (loss, &[of_zeros, divisor]) in losses.iter_mut().zip(&self.finish_rounded) {
            // A true division keeps equal fractions tied, which a reciprocal would not.
            *loss = (*loss + of_zeros) / divisor;
        }
    }

    /// The logarithms of the exponential losses, which cannot overflow.
    #[simd]
    pub(crate) fn evaluate_logarithms<S: Simd>(
        &self,
        simd: S,
        scores: &[Lanes<T, S>],
        table: &mut [Lanes<T, S>],
        logarithms: &mut [Lanes<T, S>],
    ) {
        self.tabulate::<S, Logarithms>(
            simd,
            table,
            #[inline(always)]
            |column| [-scores[column], scores[column]],
        );
        self.sums.evaluate::<S, Logarithms>(simd, table, logarithms);
        for (logarithm, &[of_zeros, divisor]) in logarithms.iter_mut().zip(&self.finish_rounded) {
            let sum = Logarithms::add_scaled::<S, T>(
                simd,
                *logarithm,
                constant::<S, T>(simd, 0.0),
                of_zeros,
            );
            *logarithm = sum - crate::simd::lanes::ln::<S, T>(simd, splat(simd, divisor));
        }
    }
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
    let (mut largest, mut rest) = (zero, zero);
    for (class, (loss, negative)) in losses.iter_mut().zip(&mut *negatives).enumerate() {
        [*loss, *negative] = sides(class);
        (largest, rest) = (largest.max(*negative), rest + largest.min(*negative));
    }
    for (loss, &negative) in losses.iter_mut().zip(&*negatives) {
        *loss += rest + negative.simd_eq(largest).select(zero, largest - negative);
    }
}

/// Checks one class's weights and divides them by a power of two, which it returns.
fn rescale(row: usize, weights: &mut [f64], normalize: bool) -> Result<f64> {
    if let Some(column) = weights.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
        return Err(Error::DecodingWeight { row, column, value: weights[column] });
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 || !(normalize || (1e-12..=1e12).contains(&largest)) {
        return Err(Error::DecodingWeightScale { row, value: largest });
    }
    let unit = power_of_two_below(largest);
    weights.iter_mut().for_each(|weight| *weight /= unit);
    Ok(unit)
}
