//! The right label for scores so large that losses overflow, vanish or hide each other.
//!
//! The plain algorithm is to take the class of least loss in exact arithmetic. Floats do that well
//! enough for ordinary scores, so this runs afterwards, and only on a tile with a large score.
//!
//! 1. Losses that overflowed would all tie. They are evaluated again on a scale that keeps their
//!    order: as logarithms for the exponential loss, and for the others from scores shrunk by a
//!    power of two, since a huge score's loss is a power of the score.
//! 2. A huge term that two classes share hides the terms that tell them apart, and smooth losses
//!    can underflow to a tie. Classes within rounding of the best are therefore compared in pairs,
//!    on the terms that they do not share. This is scalar code, as it is rare.
//!
//! Each step changes only the lanes that need it, so a row's neighbours never affect it.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::class_losses::ClassLosses;
use super::function::Loss;
use crate::decoders::top_two::{TopTwo, top_two};
use crate::real::Real;
use crate::simd::lanes::{Lanes, Mask, constant, lanes_of, splat};
use crate::simd::math::{exp, ln};

/// With scores below this, no loss is large or small enough to hide a real difference.
pub(super) const LARGE_SCORE: f64 = 8.0;
/// Rounding a loss above this may hide a difference that matters.
const LARGE_LOSS: f64 = 256.0;

/// One tile on its way through loss decoding.
pub(super) struct Tile<'a, V> {
    pub scores: &'a [V],
    /// At least the largest magnitude of a score.
    pub max_abs: V,
    pub table: &'a mut [V],
    pub losses: &'a mut [V],
    /// Room for a loss for each class and then a score for each column.
    pub spare: &'a mut [V],
}

/// What orders the classes: their losses, or stand-ins where those are out of range.
struct SortKeys<S: Simd, T: Real> {
    top: TopTwo<S, T>,
    /// The lanes whose keys are stand-ins.
    saturated: Mask<T, S>,
}

/// A power of two that brings any score so far down that its square is finite.
#[inline(always)]
fn shrink_factor<T: Real>() -> T {
    T::of(0.5f64.powi(T::BIAS as i32 * 3 / 4))
}

/// Corrects the losses and the top two. Without `every_class`, only their losses must be right.
#[simd]
pub(super) fn correct_extremes<S: Simd, T: Real>(
    simd: S,
    class_losses: &ClassLosses<T>,
    mut tile: Tile<'_, Lanes<T, S>>,
    top: &mut TopTwo<S, T>,
    every_class: bool,
) {
    let mut overflowed = tile.max_abs.simd_gt(class_losses.safe_score);
    if class_losses.loss == Loss::Exponential && !every_class {
        overflowed &= top.runner_up_loss.simd_ge(class_losses.safe_loss);
    }
    if overflowed.any_true() {
        let keys = redo_overflowed(simd, class_losses, &mut tile, overflowed, top);
        break_near_ties(simd, class_losses, &tile, &tile.spare[..tile.losses.len()], keys, top);
    } else {
        let keys = SortKeys { top: *top, saturated: overflowed };
        break_near_ties(simd, class_losses, &tile, tile.losses, keys, top);
    }
}

/// Step 1. It leaves each class's sort key at the front of `tile.spare`.
#[inline(always)]
fn redo_overflowed<S: Simd, T: Real>(
    simd: S,
    class_losses: &ClassLosses<T>,
    tile: &mut Tile<'_, Lanes<T, S>>,
    overflowed: Mask<T, S>,
    top: &mut TopTwo<S, T>,
) -> SortKeys<S, T> {
    let loss = class_losses.loss;
    let in_logarithms = loss == Loss::Exponential;
    let (keys, shrunk) = tile.spare.split_at_mut(tile.losses.len());
    if in_logarithms {
        class_losses.evaluate_logarithms(simd, tile.scores, tile.table, keys);
    } else {
        for (shrunk, &score) in shrunk.iter_mut().zip(tile.scores) {
            *shrunk = score * shrink_factor::<T>();
        }
        class_losses.evaluate(simd, loss, shrunk, &[], tile.table, keys);
    }

    // Two factors, because the square of one would overflow.
    let grow = T::of(1.0) / shrink_factor::<T>();
    let grow_again = if loss == Loss::Quadratic { grow } else { T::of(1.0) };
    for (value, &key) in tile.losses.iter_mut().zip(&*keys) {
        let restored = if in_logarithms { exp::<S, T>(simd, key) } else { key * grow * grow_again };
        let clipped = restored.min(T::MAX).max(-T::MAX);
        *value = (overflowed & !value.is_finite()).select(clipped, *value);
    }
    *top = top_two::<S, T>(simd, tile.losses);

    // Stand-ins are needed only where clipping reached the best two.
    let saturated = overflowed & (top.runner_up_loss.simd_ge(T::MAX) | top.loss.simd_le(-T::MAX));
    for (key, &value) in keys.iter_mut().zip(&*tile.losses) {
        *key = saturated.select(*key, value);
    }
    let by_key = top_two::<S, T>(simd, keys);
    let margin = if in_logarithms {
        margin_of_logarithms(simd, &by_key)
    } else {
        by_key.margin * grow * grow_again
    };
    top.label = by_key.label;
    top.runner_up = by_key.runner_up;
    top.margin = saturated.select(margin.min(T::MAX), top.margin);
    SortKeys { top: by_key, saturated }
}

/// `e^b - e^a` as `e^(b + ln(1 - e^(a - b)))`, which is finite whenever the difference is.
#[inline(always)]
fn margin_of_logarithms<S: Simd, T: Real>(simd: S, logs: &TopTwo<S, T>) -> Lanes<T, S> {
    let share = constant::<S, T>(simd, 1.0) - exp::<S, T>(simd, -logs.margin);
    let log_share = ln::<S, T>(simd, share.max(T::of(T::EPSILON)));
    let margin = exp::<S, T>(simd, logs.runner_up_loss + log_share);
    share.simd_gt(T::default()).select(margin, share)
}

/// Step 2.
#[inline(always)]
fn break_near_ties<S: Simd, T: Real>(
    simd: S,
    class_losses: &ClassLosses<T>,
    tile: &Tile<'_, Lanes<T, S>>,
    keys: &[Lanes<T, S>],
    SortKeys { top: by_key, saturated }: SortKeys<S, T>,
    top: &mut TopTwo<S, T>,
) {
    // Linear terms cancel, so their rounding error follows the scores and not the sum.
    let magnitude = match class_losses.loss {
        Loss::Linear => saturated.select(tile.max_abs * shrink_factor::<T>(), tile.max_abs),
        _ => by_key.loss,
    };
    let large_score = tile.max_abs.simd_ge(T::of(LARGE_SCORE));
    let mut tolerance = magnitude * T::of(16.0 * T::EPSILON);
    let mut imprecise = large_score & (saturated | magnitude.simd_gt(T::of(LARGE_LOSS)));
    if matches!(class_losses.loss, Loss::Exponential | Loss::Logistic | Loss::Deviance) {
        let tiny = splat(simd, shrink_factor::<T>());
        let underflowed = large_score & top.runner_up_loss.simd_lt(tiny);
        tolerance = underflowed.select(tiny, tolerance);
        imprecise |= underflowed;
    }
    for lane in lanes_of((imprecise & by_key.margin.simd_le(tolerance)).to_bitmask()) {
        let is_near = |&class: &usize| keys[class][lane] - by_key.loss[lane] <= tolerance[lane];
        let score = |column: usize| tile.scores[column][lane].wide();
        let better =
            |best, rival| if beats(class_losses, rival, best, score) { rival } else { best };
        if let Some(winner) = (0..keys.len()).filter(is_near).reduce(better)
            && winner as u64 != top.label[lane].pattern()
        {
            top.runner_up[lane] = top.label[lane];
            top.label[lane] = T::from_pattern(winner as u64);
        }
    }
}

/// The number `factor * e^log`, which may be far outside the range of a float.
#[derive(Clone, Copy)]
struct LogTerm {
    factor: f64,
    log: f64,
}

/// Whether `rival` has less loss than `best`, judged on the terms that the two do not share.
fn beats<T: Real>(
    losses: &ClassLosses<T>,
    rival: usize,
    best: usize,
    score: impl Fn(usize) -> f64,
) -> bool {
    let code = losses.code();
    let mut difference = Vec::with_capacity(code.columns() + 1);
    let mut add = |weight: f64, margin: f64| {
        if weight != 0.0 {
            split_loss(losses.loss, margin, |factor, log| {
                if log > f64::NEG_INFINITY {
                    difference.push(LogTerm { factor: weight * factor, log });
                }
            });
        }
    };
    let share_of_zeros = |class: usize| {
        let normalizer = losses.normalizer(class);
        normalizer.of_zeros / normalizer.divisor
    };
    add(share_of_zeros(rival) - share_of_zeros(best), 0.0);
    for (column, (&ours, &theirs)) in code.word(rival).iter().zip(code.word(best)).enumerate() {
        let share = |class: usize, sign: i8| match sign {
            0 => 0.0,
            _ => losses.weight(class, column) / losses.normalizer(class).divisor,
        };
        if ours == theirs {
            add(share(rival, ours) - share(best, theirs), f64::from(ours) * score(column));
        } else {
            add(share(rival, ours), f64::from(ours) * score(column));
            add(-share(best, theirs), f64::from(theirs) * score(column));
        }
    }
    has_negative_sum(difference)
}

fn has_negative_sum(mut terms: Vec<LogTerm>) -> bool {
    terms.sort_unstable_by(|a, b| b.log.total_cmp(&a.log));
    // Terms of one magnitude may cancel outright, and then the smaller ones decide.
    let combine = |equals: &[LogTerm]| {
        let factor = significant_sum(equals.iter().map(|term| term.factor))?;
        Some(LogTerm { factor, log: equals[0].log })
    };
    let mut net = terms.chunk_by(|a, b| a.log == b.log).filter_map(combine).peekable();
    let largest = net.peek().map_or(0.0, |term| term.log);
    let relative = net
        .take_while(|term| term.log - largest > -50.0)
        .map(|term| term.factor * (term.log - largest).exp());
    significant_sum(relative).is_some_and(|sum| sum < 0.0)
}

/// The sum, unless it is within the rounding that logarithms of up to 1,400 carry.
fn significant_sum(terms: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut magnitude = 0.0;
    for term in terms {
        sum += term;
        magnitude += term.abs();
    }
    (sum.abs() > 1e-12 * magnitude).then_some(sum)
}

/// Passes on the terms of a loss, each as a factor and the logarithm of a magnitude.
fn split_loss(loss: Loss, z: f64, mut term: impl FnMut(f64, f64)) {
    let log_softplus = |slope: f64| match slope * z {
        margin if margin > 40.0 => -margin.min(f64::MAX),
        margin if margin < -40.0 => (-z).ln() + slope.ln(),
        margin => (-margin).exp().ln_1p().ln(),
    };
    match loss {
        Loss::Hinge if z >= 1.0 => {}
        Loss::Hinge | Loss::Linear => {
            term(1.0, 0.0);
            term(-z.signum(), z.abs().ln());
        }
        Loss::Quadratic => {
            term(1.0, 0.0);
            term(-2.0 * z.signum(), z.abs().ln());
            term(1.0, 2.0 * z.abs().ln());
        }
        Loss::Hamming => term(1.0 + f64::from(z < 0.0) - f64::from(z > 0.0), 0.0),
        Loss::Exponential => term(1.0, -z),
        Loss::Logistic => term(1.0 / LN_2, log_softplus(1.0)),
        Loss::Deviance => term(1.0 / LN_2, log_softplus(2.0)),
    }
}
