//! Half-precision floats, as networks give them, widened for the kernels.

use fearless_simd::{dispatch, prelude::*};

use crate::compute::{Compute, map};
use crate::error::{Result, expect_size};
use crate::matrix::{Matrix, Order};
use crate::real::Real;

const PART: usize = 1 << 16;

/// The exact value of a half's bits, by steps that vectorize on every processor.
#[inline(always)]
pub(crate) fn widen(bits: u16) -> f32 {
    let magnitude = u32::from(bits & 0x7fff);
    let special = if magnitude >= 0x7c00 { 112 << 23 } else { 0 };
    // The exponents' biases differ by 112, and so do their greatest values after that.
    let normal = (magnitude << 13) + (112 << 23) + special;
    let subnormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
    let unsigned = if magnitude < 0x400 { subnormal } else { normal };
    f32::from_bits(unsigned | u32::from(bits & 0x8000) << 16)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// One instruction for what takes [`widen`] a dozen.
    #[inline(always)]
    fn widen_eight(avx2: Avx2, halves: [u16; 8]) -> [f32; 8] {
        let halves = fearless_simd::u16x8::load_array(avx2, halves);
        let singles = std::arch::x86_64::_mm256_cvtph_ps(halves.into());
        fearless_simd::f32x8::simd_from(avx2, singles).to_array()
    }
);

/// Writes as many `values` as there are `halves`.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_mut, unused_variables))]
pub(crate) fn widen_all<S: Simd, T: Real>(simd: S, halves: &[u16], values: &mut [T]) {
    let mut done = 0;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        for (values, &halves) in values.as_chunks_mut().0.iter_mut().zip(halves.as_chunks().0) {
            *values = widen_eight(avx2, halves).map(|single| T::of(single.into()));
        }
        done = halves.len() / 8 * 8;
    }
    for (value, &half) in values[done..].iter_mut().zip(&halves[done..]) {
        *value = T::of(widen(half).into());
    }
}

/// Widens `count` rows from row `first` on into `values`, which keep the order of `halves`.
#[inline(always)]
pub(crate) fn widen_rows<'a, S: Simd, T: Real>(
    simd: S,
    halves: &Matrix<'_, u16>,
    [first, count]: [usize; 2],
    values: &'a mut [T],
) -> Result<Matrix<'a, T>> {
    let (order, columns) = (halves.order(), halves.columns());
    let length = if order == Order::RowMajor { columns } else { count };
    if let (Order::RowMajor, Some(all)) = (order, halves.packed()) {
        widen_all(simd, &all[first * columns..][..count * columns], values);
    } else {
        for (line, values) in values.chunks_exact_mut(length).enumerate() {
            let own = match order {
                Order::RowMajor => halves.line(first + line),
                Order::ColumnMajor => &halves.line(line)[first..][..count],
            };
            widen_all(simd, own, values);
        }
    }
    Matrix::strided(values, [count, columns], order, length)
}

/// Writes the value of each of `halves`, which are IEEE binary16 bit patterns.
pub fn widen_halves(halves: &[u16], singles: &mut [f32], compute: Compute) -> Result<()> {
    expect_size("the result", "entries", singles.len(), halves.len())?;
    let tasks = halves.chunks(PART).zip(singles.chunks_mut(PART));
    map(compute.threads_for(halves.len() / 8), tasks, |(halves, singles)| {
        dispatch!(compute.level, simd => widen_all(simd, halves, singles));
    });
    Ok(())
}
