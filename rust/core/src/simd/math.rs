//! The functions of vectors that the vector library lacks.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::lanes::{Lanes, bits, constant};
use crate::real::Real;

/// `(2^x - 1) / x` between -1/2 and 1/2, with the least relative error of `2^x`: 9e-8 and 2e-16.
const SINGLE_SERIES: [f64; 5] = [
    0.693_146_977_581_999_6,
    0.240_222_420_742_128_57,
    0.055_507_337_678_716_406,
    0.009_671_513_151_641_437,
    0.001_326_471_979_680_821,
];
const DOUBLE_SERIES: [f64; 10] = [
    0.693_147_180_559_949_2,
    0.240_226_506_959_091_04,
    0.055_504_108_664_481_72,
    0.009_618_129_107_982_924,
    0.001_333_355_822_581_488,
    1.540_352_999_448_432_5e-4,
    1.525_265_942_005_833_5e-5,
    1.321_565_348_897_605_5e-6,
    1.020_832_430_556_162_3e-7,
    7.038_195_989_895_796e-9,
];

/// Adding this rounds to a whole number, and leaves it as a biased exponent in the low bits.
#[inline(always)]
fn rounder<T: Real>() -> T {
    T::of(1.5 * (1u64 << T::FRACTION_BITS) as f64 + f64::from(T::BIAS))
}

/// `2^(whole + rest * unit)`, from `rounded`, which is `whole` plus the [`rounder`].
#[inline(always)]
fn power_of_two<S: Simd, T: Real>(
    simd: S,
    rounded: Lanes<T, S>,
    rest: Lanes<T, S>,
    unit: f64,
) -> Lanes<T, S> {
    let terms: &[f64] = if T::BITS == 32 { &SINGLE_SERIES } else { &DOUBLE_SERIES };
    let term = |power: usize| terms[power - 1] * unit.powi(power as i32);
    let mut series = constant::<S, T>(simd, term(terms.len()));
    for power in (1..terms.len()).rev() {
        series = series.mul_add(rest, T::of(term(power)));
    }
    series.mul_add(rest, T::of(1.0))
        * Lanes::<T, S>::from_bits(rounded.to_bits() << T::FRACTION_BITS)
}

/// `e^x` to a few units in the last place. It is 0 or infinite slightly before it would have to be.
#[inline(always)]
pub(crate) fn exp<S: Simd, T: Real>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let bias = f64::from(T::BIAS);
    let x = x.max(T::of(-bias * LN_2)).min(T::of((bias + 1.0) * LN_2));
    let rounded = x.mul_add(T::of(LOG2_E), rounder::<T>());
    let whole = rounded - rounder::<T>();
    // The first part of ln 2 has so few bits that its product is exact.
    let rest = whole.mul_add(T::of(-355.0 / 512.0), x);
    let rest = whole.mul_add(T::of(2.121_944_400_546_905_8e-4), rest);
    power_of_two::<S, T>(simd, rounded, rest, LOG2_E)
}

/// `2^x` for `x` up to 0. Where `x` is a product anyway, this spares a third of [`exp`].
#[inline(always)]
pub(crate) fn decay<S: Simd, T: Real>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let x = x.max(T::of(-f64::from(T::BIAS)));
    let rounded = x + rounder::<T>();
    power_of_two::<S, T>(simd, rounded, x - (rounded - rounder::<T>()), 1.0)
}

/// `ln((1 + s) / (1 - s))` by its series.
#[inline(always)]
fn log_ratio<S: Simd, T: Real>(simd: S, s: Lanes<T, S>, terms: u32) -> Lanes<T, S> {
    let square = s * s;
    let mut series = constant::<S, T>(simd, 2.0 / f64::from(2 * terms - 1));
    for term in (1..terms).rev() {
        series = series.mul_add(square, T::of(2.0 / f64::from(2 * term - 1)));
    }
    series * s
}

/// The natural logarithm of a positive normal number.
#[inline(always)]
pub(crate) fn ln<S: Simd, T: Real>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let one = T::of(1.0);
    let root = bits(simd, T::of(FRAC_1_SQRT_2));
    // Splits x into a power of two and a factor between the root of 1/2 and the root of 2.
    let moved = x.to_bits() + (bits(simd, one) - root);
    let fraction_mask = bits(simd, T::from_pattern((1 << T::FRACTION_BITS) - 1));
    let factor = Lanes::<T, S>::from_bits((moved & fraction_mask) + root);
    // An integer in the low bits of this float is added to it, which converts the exponent.
    let magic = T::of((1u64 << T::FRACTION_BITS) as f64);
    let shifted = Lanes::<T, S>::from_bits(moved >> T::FRACTION_BITS | bits(simd, magic));
    let exponent = shifted - (magic + T::of(T::BIAS.into()));
    let terms = if T::BITS == 32 { 5 } else { 10 };
    let of_factor = log_ratio::<S, T>(simd, (factor - one) / (factor + one), terms);
    exponent.mul_add(T::of(LN_2), of_factor)
}

/// `ln(1 + e^-|x|)`, the part of a softplus that is not linear.
#[inline(always)]
pub(crate) fn softplus_tail<S: Simd, T: Real>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let small = exp::<S, T>(simd, -x.abs());
    log_ratio::<S, T>(simd, small / (small + T::of(2.0)), if T::BITS == 32 { 7 } else { 16 })
}

/// -1, 0 or 1.
#[inline(always)]
pub(crate) fn sign<S: Simd, T: Real>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    x.simd_eq(T::default()).select(x, constant::<S, T>(simd, 1.0).copysign(x))
}

/// Replaces finite logits by their probabilities. There must be one.
#[inline(always)]
pub(crate) fn softmax<S: Simd, T: Real>(simd: S, logits: &mut [Lanes<T, S>]) {
    let mut greatest = logits[0];
    for &logit in logits.iter() {
        greatest = greatest.max(logit);
    }
    let mut total = constant::<S, T>(simd, 0.0);
    for logit in logits.iter_mut() {
        *logit = exp::<S, T>(simd, *logit - greatest);
        total += *logit;
    }
    let share = total.recip();
    logits.iter_mut().for_each(|probability| *probability *= share);
}
