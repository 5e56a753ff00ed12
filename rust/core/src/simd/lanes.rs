//! Vectors with one row in each lane, and the functions that the vector library lacks.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use crate::real::Real;

/// One value for each row of a tile.
pub(crate) type Lanes<T, S> = <T as SimdFloatElement>::Native<S>;
pub(crate) type Mask<T, S> = <Lanes<T, S> as SimdBase<S>>::Mask;
type Bits<T, S> = <Lanes<T, S> as SimdFloat<S>>::Bits;

#[inline(always)]
pub(crate) fn splat<S: Simd, T: Real>(simd: S, value: T) -> Lanes<T, S> {
    Lanes::<T, S>::splat(simd, value)
}

#[inline(always)]
pub(crate) fn constant<S: Simd, T: Real>(simd: S, value: f64) -> Lanes<T, S> {
    splat(simd, T::of(value))
}

pub(crate) fn zeros<S: Simd, T: Real>(simd: S, len: usize) -> Vec<Lanes<T, S>> {
    vec![splat(simd, T::default()); len]
}

#[inline(always)]
fn bits<S: Simd, T: Real>(simd: S, value: T) -> Bits<T, S> {
    splat(simd, value).to_bits()
}

/// The largest magnitude among `values`, which is NaN or infinite if any of them is.
#[inline(always)]
pub(crate) fn max_abs<S: Simd, T: Real>(simd: S, values: &[Lanes<T, S>]) -> Lanes<T, S> {
    // As integers, magnitudes keep their order and NaN ranks above them all.
    let mut peak = bits(simd, T::default());
    for value in values {
        peak = peak.max(value.abs().to_bits());
    }
    Lanes::<T, S>::from_bits(peak)
}

/// The lanes that a mask holds for.
pub(crate) fn lanes_of(bitmask: u64) -> impl Iterator<Item = usize> {
    (0..64 - bitmask.leading_zeros() as usize).filter(move |lane| bitmask >> lane & 1 == 1)
}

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
#[inline(always)]
pub(crate) fn exp<S: Simd, T: Real>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let bias = f64::from(T::BIAS);
    let x = x.max(T::of(-bias * LN_2)).min(T::of((bias + 1.0) * LN_2));
    // Adding this rounds to a whole number, and leaves the biased exponent in the low bits.
    let magic = T::of(1.5 * (1u64 << T::FRACTION_BITS) as f64 + bias);
    let shifted = x.mul_add(T::of(LOG2_E), magic);
    let whole = shifted - magic;
    // The first part of ln 2 has so few bits that its product is exact.
    let rest =
        whole.mul_add(T::of(2.121_944_400_546_905_8e-4), whole.mul_add(T::of(-355.0 / 512.0), x));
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
    let (one, root) = (T::of(1.0), bits(simd, T::of(FRAC_1_SQRT_2)));
    // Splits x into a power of two and a factor between the root of 1/2 and the root of 2.
    let moved = x.to_bits() + (bits(simd, one) - root);
    let factor = Lanes::<T, S>::from_bits(
        (moved & bits(simd, T::from_pattern((1 << T::FRACTION_BITS) - 1))) + root,
    );
    let magic = T::of((1u64 << T::FRACTION_BITS) as f64);
    let exponent = Lanes::<T, S>::from_bits(moved >> T::FRACTION_BITS | bits(simd, magic))
        - (magic + T::of(T::BIAS.into()));
    let terms = if T::BITS == 32 { 5 } else { 10 };
    exponent.mul_add(T::of(LN_2), log_ratio::<S, T>(simd, (factor - one) / (factor + one), terms))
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
