//! Keeps rows apart whose top probability would round to 1.
//!
//! A confidence is `1 / (1 + odds)`, with the odds against the winner. Past log-odds of 37 that is
//! exactly 1 in `f64`, and sharp networks and naive Bayes put most rows there. So odds below a floor
//! are replaced by `floor / (1 + ln(1 + excess))`, where the excess is how far the log-odds are past
//! the floor's. That meets the true odds smoothly, never moves a probability by more than the
//! floor, and spreads all finite log-odds over the 262,144 floats that remain below 1.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

use crate::decoders::top_two::{TopTwo, is_class};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::{decay, ln};

const FLOOR_BITS: u32 = 34;
const FLOOR: f64 = 1.0 / (1u64 << FLOOR_BITS) as f64;

#[inline(always)]
fn compressed<S: Simd, T: Real>(simd: S, log_odds: Lanes<T, S>) -> Lanes<T, S> {
    let excess = (log_odds - T::of(f64::from(FLOOR_BITS) * LN_2)).max(T::default()).min(T::MAX);
    constant::<S, T>(simd, FLOOR) / (ln::<S, T>(simd, excess + T::of(1.0)) + T::of(1.0))
}

/// The odds against the winner, whose probability doubles `halvings` times a unit of its margin.
#[inline(always)]
pub(super) fn odds_against<S: Simd, T: Real>(
    simd: S,
    top: &TopTwo<S, T>,
    halvings: T,
) -> Lanes<T, S> {
    top.rivals * decay::<S, T>(simd, -top.margin * halvings)
}

/// The same odds, kept apart.
#[inline(always)]
pub(super) fn odds_kept_apart<S: Simd, T: Real>(
    simd: S,
    top: &TopTwo<S, T>,
    halvings: T,
) -> Lanes<T, S> {
    let odds = odds_against(simd, top, halvings);
    let saturated = odds.simd_lt(T::of(FLOOR));
    if !saturated.any_true() {
        return odds;
    }
    let lead = top.margin * (halvings * T::of(LN_2));
    let log_odds = lead - ln::<S, T>(simd, top.rivals.max(T::of(1.0)));
    saturated.select(compressed::<S, T>(simd, log_odds), odds)
}

/// The top of given probabilities, or where that is all but 1, minus the odds against it.
///
/// `losses` are minus the probabilities. The small ones keep the digits that the top one has lost.
#[inline(always)]
pub(super) fn top_or_minus_odds<S: Simd, T: Real>(
    simd: S,
    losses: &[Lanes<T, S>],
    top: &TopTwo<S, T>,
) -> Lanes<T, S> {
    let saturated = top.loss.simd_le(T::of(FLOOR - 1.0));
    if !saturated.any_true() {
        return -top.loss;
    }
    let mut odds = constant::<S, T>(simd, 0.0);
    for (class, &loss) in losses.iter().enumerate() {
        odds = is_class::<S, T>(simd, top.label, class).select(odds, odds - loss);
    }
    odds = odds.max(T::default());
    let log_odds = -ln::<S, T>(simd, odds.max(T::MIN_POSITIVE));
    let is_tiny = odds.simd_lt(T::of(FLOOR)) & odds.simd_gt(T::default());
    saturated.select(-is_tiny.select(compressed::<S, T>(simd, log_odds), odds), -top.loss)
}
