//! Half-precision floats, as networks give them, widened for the kernels.

use fearless_simd::dispatch;

use crate::compute::{Compute, map};
use crate::error::{Result, expect_size};

const PART: usize = 1 << 16;

/// The exact value of a half's bits, by steps that vectorize on every processor.
#[inline(always)]
fn widen(bits: u16) -> f32 {
    let magnitude = u32::from(bits & 0x7fff);
    let special = if magnitude >= 0x7c00 { 112 << 23 } else { 0 };
    // The exponents' biases differ by 112, and so do their greatest values after that.
    let normal = (magnitude << 13) + (112 << 23) + special;
    let subnormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
    let unsigned = if magnitude < 0x400 { subnormal } else { normal };
    f32::from_bits(unsigned | u32::from(bits & 0x8000) << 16)
}

/// Writes the value of each of `halves`, which are IEEE binary16 bit patterns.
pub fn widen_halves(halves: &[u16], singles: &mut [f32], compute: Compute) -> Result<()> {
    expect_size("the result", "entries", singles.len(), halves.len())?;
    let tasks = halves.chunks(PART).zip(singles.chunks_mut(PART));
    map(compute.threads_for(halves.len() / 8), tasks, |(halves, singles)| {
        dispatch!(compute.level, _ => for (single, &half) in singles.iter_mut().zip(halves) {
            *single = widen(half);
        });
    });
    Ok(())
}
