//! Loss decoding, with everything that may happen to the scores first.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::class_losses::{ClassLosses, Loss};
use super::extreme::{ORDINARY, Tile, mend};
use crate::decoders::bands::{Band, rounded_bands, side, trim};
use crate::decoders::requirements::Requirements;
use crate::decoders::top_two::{TopTwo, is_class, top_two};
use crate::error::{Result, expect_all, expect_size};
use crate::real::{Real, convert};
use crate::simd::lanes::{Lanes, constant, sign, splat};

/// Loss decoding, optionally of trimmed, scaled or hardened scores.
#[derive(Debug, Clone)]
pub struct LossDecoder<T> {
    pub(crate) losses: Arc<ClassLosses<T>>,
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
    Answer { fill_twice: bool },
}

impl<T: Real> LossDecoder<T> {
    /// Decodes the scores as they are.
    pub fn new(losses: impl Into<Arc<ClassLosses<T>>>) -> Self {
        Self { losses: losses.into(), bands: Vec::new(), reading: Reading::AsItIs }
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

    #[simd]
    pub(crate) fn decode<S: Simd>(
        &self,
        simd: S,
        scores: &mut [Lanes<T, S>],
        peak: Lanes<T, S>,
        scratch: &mut [Lanes<T, S>],
        losses: &mut [Lanes<T, S>],
        every_class: bool,
    ) -> TopTwo<S, T> {
        let (table, spare) = scratch.split_at_mut(self.losses.sums.slots());
        let (hinges, spare) = spare.split_at_mut(losses.len());
        if self.reading == Reading::AsItIs {
            self.losses.evaluate(simd, self.losses.loss, scores, &self.bands, table, losses);
            let mut top = top_two::<S, T>(simd, losses);
            if peak.simd_ge(T::of(ORDINARY)).any_true() {
                self.read(simd, scores);
                mend(
                    simd,
                    &self.losses,
                    Tile { scores, peak, table, losses, spare },
                    &mut top,
                    every_class,
                );
            }
            return top;
        }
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
            self.order_ties(simd, hinges, &mut top);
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
        for (score, &[low, high]) in scores.iter_mut().zip(&self.bands) {
            let side =
                side(simd, *score, [splat(simd, low), splat(simd, high)], [-1.0, 1.0].map(T::of));
            *score = if hard { side } else { trim::<S, T>(simd, *score, [low, high]) };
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
    fn order_ties<S: Simd>(&self, simd: S, hinges: &[Lanes<T, S>], top: &mut TopTwo<S, T>) {
        let (mut own, mut rival) = (hinges[0], constant::<S, T>(simd, f64::INFINITY));
        for (class, &hinge) in hinges.iter().enumerate() {
            let won = is_class::<S, T>(simd, top.label, class);
            (own, rival) = (won.select(hinge, own), won.select(rival, rival.min(hinge)));
        }
        let lead = rival.min(T::of(1e6)) - own.min(T::of(1e6));
        top.tie_break = lead / (lead.abs() + T::of(1.0)) * T::of(0.2 / self.losses.finish[0][1]);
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
        for (class, (loss, &[_, divisor])) in losses.iter_mut().zip(&self.losses.finish).enumerate()
        {
            let behind = loss.max(winner.loss + T::of(0.5 / divisor));
            *loss = is_class::<S, T>(simd, winner.label, class).select(*loss, behind);
        }
    }
}
