//! The functions of vectors that the vector library lacks.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::lanes::{Lanes, bits, constant};
use crate::real::Real;

const INVERSE_FACTORIALS: [f64; 13] = {
    let mut terms = [1.0; 13];
    let mut power = 1;
    while power < terms.len() {
        terms[power] = terms[power - 1] / power as f64;
        power += 1;
    }
    terms
};

/// `e^x` to a few units in the last place. It is 0 or infinite slightly before it would have to be.
///
/// With `x = whole * ln 2 + rest`, it is `2^whole` times a short Taylor series in `rest`.
#[inline(always)]
pub(crate) fn exp<S: Simd, T: Real>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let bias = f64::from(T::BIAS);
    let x = x.max(T::of(-bias * LN_2)).min(T::of((bias + 1.0) * LN_2));
    // Adding this rounds to a whole number, and leaves the biased exponent in the low bits.
    let magic = T::of(1.5 * (1u64 << T::FRACTION_BITS) as f64 + bias);
    let shifted = x.mul_add(T::of(LOG2_E), magic);
    let whole = shifted - magic;
    // The first part of ln 2 has so few bits that its product is exact.
    let rest = whole.mul_add(T::of(-355.0 / 512.0), x);
    let rest = whole.mul_add(T::of(2.121_944_400_546_905_8e-4), rest);
    let degree = if T::BITS == 32 { 6 } else { 12 };
    let mut series = constant::<S, T>(simd, INVERSE_FACTORIALS[degree]);
    for power in (0..degree).rev() {
        series = series.mul_add(rest, T::of(INVERSE_FACTORIALS[power]));
    }
    series * Lanes::<T, S>::from_bits(shifted.to_bits() << T::FRACTION_BITS)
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
