//! Scores that are already those of the classes: logits or probabilities.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::top_two::{TopTwo, push_top_twos};
use crate::error::{Error, Result, expect_size};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};

/// Which column of the scores belongs to each class.
#[derive(Debug, Clone)]
pub struct ClassColumns {
    pub(super) classes: usize,
    /// Each class's column, or empty if the columns follow the classes.
    order: Vec<usize>,
}

impl ClassColumns {
    /// Without an `order`, class `k` has column `k`.
    pub fn new(classes: usize, order: Option<&[i32]>) -> Result<Self> {
        let Some(order) = order else { return Ok(Self { classes, order: Vec::new() }) };
        expect_size("order", "entries", order.len(), classes)?;
        let mut sorted = order.to_vec();
        sorted.sort_unstable();
        if let Some((&column, _)) = sorted.iter().zip(0..).find(|&(&column, place)| column != place)
        {
            let requirement = "one of the columns, each named once";
            return Err(Error::Parameter {
                name: "a class's column",
                value: column.into(),
                requirement,
            });
        }
        Ok(Self { classes, order: order.iter().map(|&column| column as usize).collect() })
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.order.is_empty()
    }

    /// A class's loss is minus its score. The losses overwrite the scores, or else `spare`.
    #[simd]
    pub(crate) fn decode<'a, S: Simd, T: Real>(
        &self,
        simd: S,
        scores: &'a mut [Lanes<T, S>],
        spare: &'a mut [Lanes<T, S>],
        tops: &mut Vec<TopTwo<S, T>>,
    ) -> &'a mut [Lanes<T, S>] {
        let losses = if self.is_in_order() {
            scores.iter_mut().for_each(|score| *score = -*score);
            scores
        } else {
            for (losses, scores) in spare.chunks_mut(self.classes).zip(scores.chunks(self.classes))
            {
                losses
                    .iter_mut()
                    .zip(&self.order)
                    .for_each(|(loss, &column)| *loss = -scores[column]);
            }
            spare
        };
        push_top_twos::<S, T>(simd, losses, self.classes, tops);
        losses
    }
}

/// Bits for the rows of a tile that are not probabilities, and for those that are all zero.
#[inline(always)]
pub(crate) fn check_probabilities<S: Simd, T: Real>(simd: S, scores: &[Lanes<T, S>]) -> [u64; 2] {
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
    let is_zero = most.simd_le(T::default());
    [(out_of_range | (wrong_total & !is_zero)).to_bitmask(), is_zero.to_bitmask()]
}

/// Replaces minus infinity by the least finite value. The bits are of rows that hold nothing else.
#[inline(always)]
pub(crate) fn bound_logits<S: Simd, T: Real>(scores: &mut [Lanes<T, S>]) -> u64 {
    let mut most = scores[0];
    for score in scores {
        most = most.max(*score);
        *score = score.max(-T::MAX);
    }
    most.simd_lt(-T::MAX).to_bitmask()
}
