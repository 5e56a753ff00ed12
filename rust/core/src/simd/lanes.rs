//! Vectors with one row in each lane.

use fearless_simd::prelude::*;

use crate::real::Real;

/// One value for each row of a tile.
pub(crate) type Lanes<T, S> = <T as SimdFloatElement>::Native<S>;
pub(crate) type Mask<T, S> = <Lanes<T, S> as SimdBase<S>>::Mask;
pub(crate) type Bits<T, S> = <Lanes<T, S> as SimdFloat<S>>::Bits;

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
pub(super) fn bits<S: Simd, T: Real>(simd: S, value: T) -> Bits<T, S> {
    splat(simd, value).to_bits()
}

/// The largest magnitude among `values`, which is NaN or infinite if any of them is.
#[inline(always)]
pub(crate) fn max_abs<S: Simd, T: Real>(simd: S, values: &[Lanes<T, S>]) -> Lanes<T, S> {
    // As integers, magnitudes keep their order and NaN ranks above them all.
    let mut largest = [bits(simd, T::default()); 2];
    let (pairs, last) = values.as_chunks::<2>();
    for pair in pairs {
        for (largest, value) in largest.iter_mut().zip(pair) {
            *largest = largest.max(value.abs().to_bits());
        }
    }
    let largest = last.iter().fold(
        largest[0].max(largest[1]),
        #[inline(always)]
        |largest, value| largest.max(value.abs().to_bits()),
    );
    Lanes::<T, S>::from_bits(largest)
}

#[inline(always)]
pub(crate) fn squared_norm<S: Simd, T: Real>(simd: S, point: &[Lanes<T, S>]) -> Lanes<T, S> {
    // Four running sums hide the latency of a multiply-add.
    let mut norms = [constant::<S, T>(simd, 0.0); 4];
    let (fours, rest) = point.as_chunks::<4>();
    for four in fours {
        for (norm, axis) in norms.iter_mut().zip(four) {
            *norm = axis.mul_add(*axis, *norm);
        }
    }
    for axis in rest {
        norms[0] = axis.mul_add(*axis, norms[0]);
    }
    (norms[0] + norms[1]) + (norms[2] + norms[3])
}

/// The lanes that a mask holds for.
pub(crate) fn lanes_of(bitmask: impl Into<u128>) -> impl Iterator<Item = usize> {
    let bitmask = bitmask.into();
    (0..128 - bitmask.leading_zeros() as usize).filter(move |lane| bitmask >> lane & 1 == 1)
}
