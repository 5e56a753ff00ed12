//! Scores that are already those of the classes: logits or probabilities.

use fearless_simd::prelude::*;

use super::top_two::{TopTwo, top_two};
use crate::error::{Error, Result};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};

/// A class's loss is minus its score.
#[inline(always)]
pub(crate) fn decode<S: Simd, T: Real>(
    simd: S,
    scores: &[Lanes<T, S>],
    losses: &mut [Lanes<T, S>],
) -> TopTwo<S, T> {
    for (loss, &score) in losses.iter_mut().zip(scores) {
        *loss = -score;
    }
    top_two::<S, T>(simd, losses)
}

/// Checks the `count` rows of a tile that starts at row `first`.
#[inline(always)]
pub(crate) fn check_probabilities<S: Simd, T: Real>(
    simd: S,
    scores: &[Lanes<T, S>],
    [first, count]: [usize; 2],
) -> Result<()> {
    let mut total = constant::<S, T>(simd, 0.0);
    let mut least = scores[0];
    let mut most = scores[0];
    for &score in scores {
        total += score;
        least = least.min(score);
        most = most.max(score);
    }
    // Loose enough for probabilities that were rounded for storage, but not for logits.
    let out_of_range = least.simd_lt(T::of(-1e-6)) | most.simd_gt(T::of(1.001));
    let wrong_total = (total - T::of(1.0)).abs().simd_gt(T::of(0.1));
    let lane = (out_of_range | wrong_total).to_bitmask().trailing_zeros() as usize;
    if lane < count { Err(Error::NotProbabilities { row: first + lane }) } else { Ok(()) }
}
