//! Loss decoding, with everything that may happen to the scores first.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::class_losses::ClassLosses;
use super::extreme::{LARGE_SCORE, Tile, correct_extremes};
use super::function::Loss;
use crate::decoders::bands::{Band, rounded_bands, side, trim};
use crate::decoders::requirements::Requirements;
use crate::decoders::top_two::{TopTwo, is_class, push_top_twos, top_two};
use crate::error::{Result, expect_all, expect_size};
use crate::real::{Real, convert};
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::sign;

/// Loss decoding, optionally of trimmed, scaled or hardened scores.
#[derive(Debug, Clone)]
pub struct LossDecoder<T> {
    losses: Arc<ClassLosses<T>>,
    /// Each column's band, or empty.
    bands: Vec<[T; 2]>,
    reading: Reading<T>,
}

/// What a score outside its band counts as.
#[derive(Debug, Clone, PartialEq)]
enum Reading<T> {
    Raw,
    Scaled(Vec<T>),
    Side,
    Answer { fill_twice: bool },
}

impl<T: Real> LossDecoder<T> {
    /// Decodes the scores as they are.
    pub fn new(losses: impl Into<Arc<ClassLosses<T>>>) -> Self {
        Self { losses: losses.into(), bands: Vec::new(), reading: Reading::Raw }
    }

    /// Scores inside their column's band count as 0.
    pub fn with_bands(mut self, bands: &[Band]) -> Result<Self> {
        self.bands = rounded_bands(bands, self.losses.code().columns())?;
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

    /// ROECOC's decoding of [`hardened`](Self::hardened) scores, meant for a uniform Hamming loss.
    ///
    /// With `fill_twice`, abstentions are filled as -1 and again as +1, and the nearer of the two
    /// winners is kept. Rows of equal confidence are ordered by their hinge margin.
    pub fn of_answers(self, fill_twice: bool) -> Self {
        Self { reading: Reading::Answer { fill_twice }, ..self }
    }

    pub(crate) fn requirements(&self) -> Requirements {
        let losses = self.losses.requirements();
        Requirements { scratch: losses.scratch + 2 * losses.classes + losses.columns, ..losses }
    }

    /// Decodes a strip. `max_abs` is each row's largest score in magnitude. Without `every_class`,
    /// only the losses of the best two classes must be right.
    #[simd]
    pub(crate) fn decode<S: Simd>(
        &self,
        simd: S,
        [scores, losses, scratch]: [&mut [Lanes<T, S>]; 3],
        max_abs: &[Lanes<T, S>],
        every_class: bool,
        tops: &mut Vec<TopTwo<S, T>>,
    ) {
        let (columns, classes) = (self.losses.code().columns(), self.losses.code().classes());
        let (table, spare) = scratch.split_at_mut(self.losses.table_size());
        if self.reading != Reading::Raw {
            for (scores, losses) in scores.chunks_mut(columns).zip(losses.chunks_mut(classes)) {
                tops.push(self.decode_readings(simd, scores, table, spare, losses));
            }
            return;
        }
        self.losses.evaluate(simd, self.losses.loss, scores, &self.bands, table, losses);
        push_top_twos::<S, T>(simd, losses, classes, tops);
        for (number, (top, &max_abs)) in tops.iter_mut().zip(max_abs).enumerate() {
            if max_abs.simd_ge(T::of(LARGE_SCORE)).any_true() {
                let scores = &mut scores[number * columns..][..columns];
                let losses = &mut losses[number * classes..][..classes];
                self.read(simd, scores);
                let tile = Tile { scores, max_abs, table, losses, spare };
                correct_extremes(simd, &self.losses, tile, top, every_class);
            }
        }
    }

    /// Decodes one tile of scores that are scaled or hardened first.
    #[inline(always)]
    fn decode_readings<S: Simd>(
        &self,
        simd: S,
        scores: &mut [Lanes<T, S>],
        table: &mut [Lanes<T, S>],
        spare: &mut [Lanes<T, S>],
        losses: &mut [Lanes<T, S>],
    ) -> TopTwo<S, T> {
        let (hinges, spare) = spare.split_at_mut(losses.len());
        if matches!(self.reading, Reading::Answer { .. }) {
            self.losses.evaluate(simd, Loss::Hinge, scores, &[], table, hinges);
        }
        self.read(simd, scores);
        self.losses.evaluate(simd, self.losses.loss, scores, &[], table, losses);
        if matches!(self.reading, Reading::Answer { fill_twice: true }) {
            self.fill_twice(simd, scores, table, spare, losses);
        }
        let mut top = top_two::<S, T>(simd, losses);
        if matches!(self.reading, Reading::Answer { .. }) {
            self.set_tie_break(simd, hinges, &mut top);
        }
        top
    }

    /// Replaces the scores by what they count as.
    #[simd]
    fn read<S: Simd>(&self, simd: S, scores: &mut [Lanes<T, S>]) {
        let one = constant::<S, T>(simd, 1.0);
        let hard = matches!(self.reading, Reading::Side | Reading::Answer { .. });
        if hard && self.bands.is_empty() {
            scores.iter_mut().for_each(|score| *score = sign::<S, T>(simd, *score));
        }
        for (score, &band) in scores.iter_mut().zip(&self.bands) {
            *score = if hard { side(simd, *score, band) } else { trim(simd, *score, band) };
        }
        if let Reading::Scaled(scales) = &self.reading {
            for (score, &scale) in scores.iter_mut().zip(scales) {
                *score = (*score / scale).min(one).max(-one);
            }
        }
    }

    /// Moves the confidence by less than half a step, so that a rule can reject part of
    /// the many rows that a count of votes leaves tied.
    #[inline(always)]
    fn set_tie_break<S: Simd>(&self, simd: S, hinges: &[Lanes<T, S>], top: &mut TopTwo<S, T>) {
        let mut own = hinges[0];
        let mut rival = constant::<S, T>(simd, f64::INFINITY);
        for (class, &hinge) in hinges.iter().enumerate() {
            let won = is_class::<S, T>(simd, top.label, class);
            own = won.select(hinge, own);
            rival = won.select(rival, rival.min(hinge));
        }
        let lead = rival.min(T::of(1e6)) - own.min(T::of(1e6));
        let squashed = lead / (lead.abs() + T::of(1.0));
        top.tie_break = squashed * T::of(0.2 / self.losses.normalizer(0).divisor);
    }

    /// Puts every class but the winner at least half a unit of loss behind it.
    #[simd]
    fn fill_twice<S: Simd>(
        &self,
        simd: S,
        sides: &[Lanes<T, S>],
        table: &mut [Lanes<T, S>],
        spare: &mut [Lanes<T, S>],
        losses: &mut [Lanes<T, S>],
    ) {
        let (of_filled, filled) = spare.split_at_mut(losses.len());
        let mut finalists = [constant::<S, T>(simd, 0.0); 2];
        for (finalist, filling) in finalists.iter_mut().zip([-1.0, 1.0]) {
            for (filled, &side) in filled.iter_mut().zip(sides) {
                *filled = side.simd_eq(T::default()).select(constant::<S, T>(simd, filling), side);
            }
            self.losses.evaluate(simd, self.losses.loss, filled, &[], table, of_filled);
            *finalist = top_two::<S, T>(simd, of_filled).label;
        }
        for (class, (entry, &loss)) in of_filled.iter_mut().zip(&*losses).enumerate() {
            let finalist = is_class::<S, T>(simd, finalists[0], class)
                | is_class::<S, T>(simd, finalists[1], class);
            *entry = finalist.select(loss, constant::<S, T>(simd, f64::INFINITY));
        }
        let winner = top_two::<S, T>(simd, of_filled);
        for (class, loss) in losses.iter_mut().enumerate() {
            let half_unit = T::of(0.5 / self.losses.normalizer(class).divisor);
            let behind = loss.max(winner.loss + half_unit);
            *loss = is_class::<S, T>(simd, winner.label, class).select(*loss, behind);
        }
    }
}
