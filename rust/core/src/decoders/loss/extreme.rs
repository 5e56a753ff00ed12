//! The right label for scores so large that losses overflow, vanish or swallow each other.
//!
//! Each step changes only the lanes that need it, so a row's neighbours never affect it.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::class_losses::{ClassLosses, Loss};
use crate::decoders::top_two::{TopTwo, top_two};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, exp, lanes_of, splat};

/// With scores below this, no loss is large or small enough to hide a real difference.
pub(crate) const ORDINARY: f64 = 8.0;
/// Losses above this may have swallowed a difference that matters.
const LARGE: f64 = 256.0;

/// One tile on its way through loss decoding.
pub(crate) struct Tile<'a, V> {
    pub scores: &'a [V],
    /// At least the largest magnitude of a score.
    pub peak: V,
    pub table: &'a mut [V],
    pub losses: &'a mut [V],
    /// Room for a loss for each class and a score for each column.
    pub spare: &'a mut [V],
}

/// Mends the losses and the top. Without `every_class`, only the best two losses must be right.
#[simd]
pub(crate) fn mend<S: Simd, T: Real>(
    simd: S,
    class_losses: &ClassLosses<T>,
    tile: Tile<'_, Lanes<T, S>>,
    top: &mut TopTwo<S, T>,
    every_class: bool,
) {
    let Tile { scores, peak, table, losses, spare } = tile;
    let (ranks, shrunk) = spare.split_at_mut(losses.len());
    let loss = class_losses.loss;
    let unusual = peak.simd_ge(T::of(ORDINARY));
    let mut overflowed = peak.simd_gt(class_losses.safe_score);
    if loss == Loss::Exponential && !every_class {
        overflowed &= top.runner_up_loss.simd_ge(class_losses.safe_loss);
    }
    // What decides between classes: their losses, or stand-ins where those are out of range.
    let (mut ranked, mut saturated) = (*top, overflowed);
    let mut size = if loss == Loss::Linear { peak } else { top.loss };
    let shrink = T::of(0.5f64.powi(T::BIAS as i32 * 3 / 4));
    let grow = T::of(1.0) / shrink;
    let regrow = if loss == Loss::Quadratic { grow } else { T::of(1.0) };

    if overflowed.any_true() {
        if loss == Loss::Exponential {
            class_losses.evaluate_logarithms(simd, scores, table, ranks);
        } else {
            // For huge scores each other loss is a power of the score, so it scales with it.
            shrunk.iter_mut().zip(scores).for_each(|(shrunk, &score)| *shrunk = score * shrink);
            class_losses.evaluate(simd, loss, shrunk, &[], table, ranks);
        }
        for (value, &rank) in losses.iter_mut().zip(&*ranks) {
            let restored = if loss == Loss::Exponential {
                exp::<S, T>(simd, rank)
            } else {
                rank * grow * regrow
            };
            *value =
                (overflowed & !value.is_finite()).select(restored.min(T::MAX).max(-T::MAX), *value);
        }
        *top = top_two::<S, T>(simd, losses);
        saturated &= top.runner_up_loss.simd_ge(T::MAX) | top.loss.simd_le(-T::MAX);
        for (rank, &value) in ranks.iter_mut().zip(&*losses) {
            *rank = saturated.select(*rank, value);
        }
        ranked = top_two::<S, T>(simd, ranks);
        let gap = if loss == Loss::Exponential {
            let share = constant::<S, T>(simd, 1.0) - exp::<S, T>(simd, -ranked.margin);
            let margin = exp::<S, T>(
                simd,
                ranked.runner_up_loss
                    + crate::simd::lanes::ln::<S, T>(simd, share.max(T::of(T::EPSILON))),
            );
            share.simd_gt(T::default()).select(margin, share)
        } else {
            ranked.margin * grow * regrow
        };
        (top.label, top.runner_up) = (ranked.label, ranked.runner_up);
        top.margin = saturated.select(gap.min(T::MAX), top.margin);
        size =
            if loss == Loss::Linear { saturated.select(peak * shrink, peak) } else { ranked.loss };
    }

    // Rounding alone may separate classes that are this close.
    let mut slack = size * T::of(16.0 * T::EPSILON);
    let mut doubtful = unusual & (saturated | size.simd_gt(T::of(LARGE)));
    if matches!(loss, Loss::Exponential | Loss::Logistic | Loss::Deviance) {
        let tiny = splat(simd, shrink);
        let vanished = unusual & top.runner_up_loss.simd_lt(tiny);
        (slack, doubtful) = (vanished.select(tiny, slack), doubtful | vanished);
    }
    let ranks: &[_] = if overflowed.any_true() { ranks } else { losses };
    for lane in lanes_of((doubtful & ranked.margin.simd_le(slack)).to_bitmask()) {
        let rivals =
            (0..ranks.len()).filter(|&class| ranks[class][lane] - ranked.loss[lane] <= slack[lane]);
        let score = |column: usize| scores[column][lane].wide();
        let winner =
            rivals.reduce(
                |best, rival| if beats(class_losses, rival, best, score) { rival } else { best },
            );
        if let Some(winner) = winner.filter(|&winner| winner as u64 != top.label[lane].pattern()) {
            top.runner_up[lane] = top.label[lane];
            top.label[lane] = T::from_pattern(winner as u64);
        }
    }
}

/// Whether `rival` has less loss than `best`, judged on the terms that the two do not share.
fn beats<T: Real>(
    losses: &ClassLosses<T>,
    rival: usize,
    best: usize,
    score: impl Fn(usize) -> f64,
) -> bool {
    let code = losses.code();
    let ([rival_zeros, rival_divisor], [best_zeros, best_divisor]) =
        (losses.finish[rival], losses.finish[best]);
    // Each term of the difference, as a factor and the logarithm of a magnitude.
    let mut terms = Vec::with_capacity(code.columns() + 1);
    let mut add = |factor: f64, z: f64| {
        if factor != 0.0 {
            split_loss(losses.loss, z, |part, logarithm| {
                terms.extend((logarithm > f64::NEG_INFINITY).then_some((factor * part, logarithm)));
            });
        }
    };
    add(rival_zeros / rival_divisor - best_zeros / best_divisor, 0.0);
    for (column, (&ours, &theirs)) in code.word(rival).iter().zip(code.word(best)).enumerate() {
        let share = |class: usize, sign: i8, divisor: f64| {
            if sign == 0 { 0.0 } else { losses.weight(class, column) / divisor }
        };
        let (our_share, their_share) =
            (share(rival, ours, rival_divisor), share(best, theirs, best_divisor));
        if ours == theirs {
            add(our_share - their_share, f64::from(ours) * score(column));
        } else {
            add(our_share, f64::from(ours) * score(column));
            add(-their_share, f64::from(theirs) * score(column));
        }
    }
    terms.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
    // Terms of one magnitude may cancel outright, and must then leave the smaller ones their say.
    let net = terms.chunk_by(|a, b| a.1 == b.1).filter_map(|equals| {
        significant(equals.iter().map(|term| term.0)).map(|factor| (factor, equals[0].1))
    });
    let mut net = net.peekable();
    let top = net.peek().map_or(0.0, |term| term.1);
    let scaled = net
        .take_while(|term| term.1 - top > -50.0)
        .map(|(factor, logarithm)| factor * (logarithm - top).exp());
    significant(scaled).is_some_and(|difference| difference < 0.0)
}

/// The sum, unless it is within the rounding that logarithms of up to 1,400 carry.
fn significant(terms: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, magnitude) =
        terms.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
    (sum.abs() > 1e-12 * magnitude).then_some(sum)
}

/// Passes on the terms of a loss, each as a factor and the logarithm of a magnitude.
fn split_loss(loss: Loss, z: f64, mut term: impl FnMut(f64, f64)) {
    let softplus = |slope: f64| match slope * z {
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
        Loss::Logistic => term(1.0 / LN_2, softplus(1.0)),
        Loss::Deviance => term(1.0 / LN_2, softplus(2.0)),
    }
}
