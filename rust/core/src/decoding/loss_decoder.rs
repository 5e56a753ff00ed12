//! Loss decoding, with everything that may happen to the scores first.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::extreme::{ORDINARY, Tile, mend};
use super::lanes::{Lanes, constant, sign};
use super::loss::ClassLosses;
use super::podium::{Podium, best_two, is_class};
use crate::error::{Error, Result, expect_all, expect_size};
use crate::ranking::Band;
use crate::real::{Real, convert};

/// Loss decoding, optionally of trimmed, scaled or hardened scores.
#[derive(Debug, Clone)]
pub struct LossDecoder<T> {
    pub(super) losses: Arc<ClassLosses<T>>,
    /// Each column's band, or empty.
    bands: Vec<[T; 2]>,
    reading: Reading<T>,
}

/// What a score outside its band counts as.
#[derive(Debug, Clone, PartialEq)]
enum Reading<T> {
    AsItIs,
    Scaled(Vec<T>),
    Side,
    SideFilledTwice,
}

impl<T: Real> LossDecoder<T> {
    /// Decodes the scores as they are.
    pub fn new(losses: impl Into<Arc<ClassLosses<T>>>) -> Self {
        Self { losses: losses.into(), bands: Vec::new(), reading: Reading::AsItIs }
    }

    /// Scores inside their column's band count as 0.
    pub fn with_bands(mut self, bands: &[Band]) -> Result<Self> {
        expect_size("bands", "rows", bands.len(), self.losses.code().columns())?;
        if let Some(column) = bands.iter().position(|band| band[0].is_nan() || band[1].is_nan()) {
            return Err(Error::Band { column });
        }
        // Rounding inwards makes a narrow score compare as its exact value does.
        self.bands =
            bands.iter().map(|&[low, high]| [T::at_least(low), -T::at_least(-high)]).collect();
        Ok(self)
    }

    /// Scores are divided by their column's scale, and clipped to [-1, 1].
    pub fn scaled(self, scales: &[f64]) -> Result<Self> {
        expect_size("scales", "rows", scales.len(), self.losses.code().columns())?;
        expect_all("a scale", scales, "above 0", |scale| scale > 0.0)?;
        let nonzero: Vec<f64> =
            scales.iter().map(|scale| scale.max(T::from_pattern(1).wide())).collect();
        Ok(Self { reading: Reading::Scaled(convert(&nonzero)), ..self })
    }

    /// Scores count as -1 below their band and +1 above it; without bands, as their sign.
    pub fn hardened(self) -> Self {
        Self { reading: Reading::Side, ..self }
    }

    /// As [`hardened`](Self::hardened), but decodes with the abstentions filled as -1 and again as
    /// +1, and keeps the nearer of the two winners. Meant for the Hamming loss, uniformly weighted.
    pub fn filled_twice(self) -> Self {
        Self { reading: Reading::SideFilledTwice, ..self }
    }

    pub(super) fn scratch(&self) -> usize {
        self.losses.sums.slots() + self.losses.code().classes() + self.losses.code().columns()
    }

    #[simd]
    pub(super) fn decode<S: Simd>(
        &self,
        simd: S,
        scores: &mut [Lanes<T, S>],
        peak: Lanes<T, S>,
        scratch: &mut [Lanes<T, S>],
        losses: &mut [Lanes<T, S>],
        every_class: bool,
    ) -> Podium<S, T> {
        let (table, spare) = scratch.split_at_mut(self.losses.sums.slots());
        let (zero, one) = (constant::<S, T>(simd, 0.0), constant::<S, T>(simd, 1.0));
        let hard = matches!(self.reading, Reading::Side | Reading::SideFilledTwice);
        if hard && self.bands.is_empty() {
            scores.iter_mut().for_each(|score| *score = sign::<S, T>(simd, *score));
        }
        for (score, &[low, high]) in scores.iter_mut().zip(&self.bands) {
            let (below, above) = (score.simd_lt(low), score.simd_gt(high));
            *score = if hard {
                above.select(one, below.select(-one, zero))
            } else {
                (below | above).select(*score, zero)
            };
        }
        match &self.reading {
            Reading::SideFilledTwice => return self.fill_twice(simd, scores, table, spare, losses),
            Reading::Scaled(scales) => scores
                .iter_mut()
                .zip(scales)
                .for_each(|(score, &scale)| *score = (*score / scale).min(one).max(-one)),
            _ => {}
        }
        self.losses.evaluate(simd, scores, table, losses);
        let mut podium = best_two::<S, T>(simd, losses);
        if matches!(self.reading, Reading::AsItIs) && peak.simd_ge(T::of(ORDINARY)).any_true() {
            mend(
                simd,
                &self.losses,
                Tile { scores, peak, table, losses, spare },
                &mut podium,
                every_class,
            );
        }
        podium
    }

    /// Each class gets its loss with abstentions counting 1, which is the mean of the two fillings.
    ///
    /// A class that did not win is reported at least half a unit behind the one that did.
    #[simd]
    fn fill_twice<S: Simd>(
        &self,
        simd: S,
        sides: &[Lanes<T, S>],
        table: &mut [Lanes<T, S>],
        spare: &mut [Lanes<T, S>],
        losses: &mut [Lanes<T, S>],
    ) -> Podium<S, T> {
        let (of_filled, filled) = spare.split_at_mut(losses.len());
        let mut finalists = [constant::<S, T>(simd, 0.0); 2];
        for (finalist, filling) in finalists.iter_mut().zip([-1.0, 1.0]) {
            for (filled, &side) in filled.iter_mut().zip(sides) {
                *filled = side.simd_eq(T::default()).select(constant::<S, T>(simd, filling), side);
            }
            self.losses.evaluate(simd, filled, table, of_filled);
            *finalist = best_two::<S, T>(simd, of_filled).label;
        }
        self.losses.evaluate(simd, sides, table, losses);
        for (class, (entry, &loss)) in of_filled.iter_mut().zip(&*losses).enumerate() {
            let finalist = is_class::<S, T>(simd, finalists[0], class)
                | is_class::<S, T>(simd, finalists[1], class);
            *entry = finalist.select(loss, constant::<S, T>(simd, f64::INFINITY));
        }
        let winner = best_two::<S, T>(simd, of_filled);
        for (class, (loss, &[_, divisor])) in losses.iter_mut().zip(&self.losses.finish).enumerate()
        {
            let behind = loss.max(winner.loss + T::of(0.5 / divisor));
            *loss = is_class::<S, T>(simd, winner.label, class).select(*loss, behind);
        }
        best_two::<S, T>(simd, losses)
    }
}
