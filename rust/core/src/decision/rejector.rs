//! From the losses of the classes to labels, confidences and probabilities.

use std::convert::identity;
use std::f64::consts::LOG2_E;
use std::iter::once;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::confidence::Confidence;
use super::costs::ExpectedCosts;
use super::decoded::Decoded;
use super::outputs::{Outputs, write_lanes};
use super::shortlist::write_shortlists;
use super::table::{negate, write_softmax, write_table};
use super::{rivals, saturation, wide};
use crate::batch::Batch;
use crate::decoders::top_two::{TopTwo, top_two};
use crate::error::{Result, expect_all, expect_size};
use crate::familiarity::{Link, Waiting};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, lanes_of};
use crate::simd::tile::{MAX_LANES, MAX_STRIP_ROWS};

/// How losses become probabilities, a confidence and a rejection.
#[derive(Debug, Clone)]
pub struct Rejector<T> {
    confidence: Confidence,
    /// A class's probability halves this often with each unit of its loss.
    halvings: T,
    /// One for all answers, or one for each.
    thresholds: Vec<f64>,
    costs: Option<ExpectedCosts<T>>,
}

impl<T: Real> Rejector<T> {
    /// Probabilities are the softmax of minus the losses over `temperature`. A row is rejected when
    /// its confidence is below its answer's entry in `thresholds`, or below the only entry.
    pub fn new(confidence: Confidence, temperature: f64, thresholds: &[f64]) -> Result<Self> {
        expect_all("temperature", &[temperature], "finite and above 0", |value| {
            value > 0.0 && value.is_finite()
        })?;
        expect_all("threshold", thresholds, "a number", |value| !value.is_nan())?;
        let halvings = (LOG2_E / temperature).clamp(1.0 / T::MAX.wide(), T::MAX.wide());
        let thresholds = thresholds.to_vec();
        Ok(Self { confidence, halvings: T::of(halvings), thresholds, costs: None })
    }

    /// Labels become the classes of least expected cost, and the confidence becomes the expected
    /// cost of rejecting minus that.
    pub fn with_costs(self, costs: ExpectedCosts<T>) -> Self {
        Self { costs: Some(costs), ..self }
    }

    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        if self.thresholds.len() != 1 {
            expect_size("thresholds", "entries", self.thresholds.len(), classes)?;
        }
        let priced = self.costs.as_ref().map_or(classes, |costs| costs.product.inputs);
        expect_size("costs", "columns", priced, classes)
    }

    pub(crate) fn scratch(&self, classes: usize, tiles: usize) -> usize {
        let of_costs = self.costs.as_ref().map_or(0, |costs| costs.product.padded_outputs());
        (classes + of_costs).max(tiles)
    }

    pub(crate) fn work(&self, classes: usize) -> usize {
        20 * classes + self.costs.as_ref().map_or(0, |costs| costs.product.work())
    }

    /// Whether these outputs need the losses of all classes, not only of the best two.
    pub(crate) fn needs_every_class(&self, outputs: &Outputs<'_, T>) -> bool {
        !outputs.table.is_empty()
            || outputs.shortlist_length > 2
            || self.confidence.is_probability()
            || self.costs.is_some()
    }

    /// Decodes a strip of logits row by row, if that is quicker and these outputs need no more.
    #[inline(always)]
    pub(crate) fn decode_wide<S: Simd>(
        &self,
        simd: S,
        logits: &Batch<'_, T>,
        rows: [usize; 2],
        outputs: &Outputs<'_, T>,
        widened: &mut Vec<T>,
        tops: &mut Vec<TopTwo<S, T>>,
    ) -> bool {
        logits.shape()[1] >= rivals::MANY_CLASSES
            && self.gives_probability()
            && outputs.table.is_empty()
            && outputs.shortlist_length == 0
            && wide::decode_rows(simd, logits, rows, self.halvings, widened, tops).is_some()
    }

    /// Writes the results of a strip whose `count` rows start at row `first` of the outputs.
    #[simd]
    pub(crate) fn decide<S: Simd>(
        &self,
        simd: S,
        mut decoded: Decoded<'_, S, T>,
        scratch: &mut [Lanes<T, S>],
        outputs: &mut Outputs<'_, T>,
        rows @ [first, count]: [usize; 2],
    ) {
        if !outputs.table.is_empty() {
            write_table(simd, &decoded, self.halvings, scratch, outputs, rows);
        }
        let tops = decoded.tops.iter();
        write_lanes::<S, T, _>(outputs.loss, rows, tops.clone().map(|top| top.loss), identity);
        write_lanes::<S, T, _>(outputs.margin, rows, tops.map(|top| top.margin), identity);

        if self.costs.is_some() || !(outputs.confidence.is_empty() && outputs.rejected.is_empty()) {
            let mut spare;
            let confidences = match outputs.confidence.get_mut(first..first + count) {
                Some(places) => places,
                None => {
                    spare = [0.0; MAX_STRIP_ROWS];
                    &mut spare[..count]
                }
            };
            match &self.costs {
                Some(costs) => self.weigh_costs(simd, costs, &mut decoded, scratch, confidences),
                None => self.measure(simd, &mut decoded, scratch, confidences),
            }
            if let Some(rejected) = outputs.rejected.get_mut(first..first + count) {
                self.reject(simd, confidences, decoded.tops, rejected);
            }
        }

        let class_number = |class: T| class.pattern() as i64;
        let tops = decoded.tops.iter();
        write_lanes::<S, T, _>(
            outputs.label,
            rows,
            tops.clone().map(|top| top.label),
            class_number,
        );
        write_lanes::<S, T, _>(
            outputs.runner_up,
            rows,
            tops.map(|top| top.runner_up),
            class_number,
        );
        let length = outputs.shortlist_length;
        if length > 0 {
            let shortlists = &mut outputs.shortlists[first * length..][..count * length];
            let of_tiles = shortlists.chunks_mut(Lanes::<T, S>::LEN * length);
            for ((losses, top), shortlists) in decoded.tiles_mut().zip(of_tiles) {
                write_shortlists::<S, T>(simd, losses, *top, shortlists, length);
            }
        }
        for row in lanes_of(decoded.refused).take_while(|&row| row < count) {
            outputs.refuse(first + row, decoded.classes, self.least_confidence());
        }
    }

    /// Revises the decisions that `decide` wrote for some rows, given their distances.
    ///
    /// Only a probability is discounted. Any other confidence changes only if the row is far.
    #[simd]
    pub(crate) fn revise<S: Simd>(
        &self,
        simd: S,
        link: &Link,
        measured: &Waiting,
        outputs: &mut Outputs<'_, T>,
    ) {
        let lanes = S::f64s::LEN;
        let least = constant::<S, f64>(simd, self.least_confidence());
        let usual = link.usual.min(link.cut);
        let distances = measured.log_distances.chunks_exact(lanes);
        for (rows, distances) in measured.rows.chunks(lanes).zip(distances) {
            let mut confidences = [1.0; MAX_LANES];
            for (confidence, &row) in confidences.iter_mut().zip(rows) {
                *confidence = outputs.confidence[row];
            }
            let distances = S::f64s::from_slice(simd, distances);
            let mut confidences = S::f64s::from_slice(simd, &confidences[..lanes]);
            if self.gives_probability() {
                confidences = link.discount(simd, confidences, distances);
            }
            confidences = distances.simd_gt(link.cut).select(least, confidences);
            let revised = confidences.as_slice().iter().zip(distances.as_slice());
            for (&row, (&confidence, &distance)) in rows.iter().zip(revised) {
                let threshold = match self.thresholds[..] {
                    [only] => only,
                    _ => self.thresholds[outputs.label[row] as usize],
                };
                let is_rejected = confidence < threshold;
                outputs.confidence[row] = confidence;
                outputs.rejected[row] = is_rejected;
                outputs.unfamiliar[row] = is_rejected & (distance > usual);
            }
        }
    }

    fn gives_probability(&self) -> bool {
        self.confidence.is_probability() && self.costs.is_none()
    }

    fn least_confidence(&self) -> f64 {
        if self.gives_probability() { 0.0 } else { f64::MIN }
    }

    /// Writes each row's confidence. It is widened last, and in the form that keeps its digits.
    #[inline(always)]
    fn measure<S: Simd>(
        &self,
        simd: S,
        decoded: &mut Decoded<'_, S, T>,
        scratch: &mut [Lanes<T, S>],
        confidences: &mut [f64],
    ) {
        let kind = (self.confidence, decoded.are_probabilities);
        if self.confidence.is_probability() && !decoded.are_probabilities {
            for (losses, top) in decoded.tiles_mut() {
                top.rivals =
                    rivals::of_tile::<S, T>(simd, losses, top.runner_up_loss, self.halvings);
            }
        }
        let measures = &mut scratch[..decoded.tops.len()];
        for (tile, (measure, top)) in measures.iter_mut().zip(&*decoded.tops).enumerate() {
            *measure = match kind {
                (Confidence::Margin, _) => top.tie_break + top.margin,
                (Confidence::Loss, _) | (Confidence::Probability, true) => top.tie_break - top.loss,
                (Confidence::Odds, true) => {
                    let losses = &decoded.losses[tile * decoded.classes..][..decoded.classes];
                    saturation::top_or_minus_odds::<S, T>(simd, losses, top)
                }
                (Confidence::Probability, false) => {
                    saturation::odds_against(simd, top, self.halvings)
                }
                (Confidence::Odds, false) => saturation::odds_kept_apart(simd, top, self.halvings),
            };
        }
        let rows = [0, confidences.len()];
        let measures = measures.iter().copied();
        let of_odds = |odds: T| 1.0 / (1.0 + odds.wide());
        match kind {
            (Confidence::Probability | Confidence::Odds, false) => {
                write_lanes::<S, T, _>(confidences, rows, measures, of_odds);
            }
            (Confidence::Odds, true) => {
                let widen =
                    |value: T| if value > T::default() { value.wide() } else { of_odds(-value) };
                write_lanes::<S, T, _>(confidences, rows, measures, widen);
            }
            _ => write_lanes::<S, T, _>(confidences, rows, measures, T::wide),
        }
    }

    /// Replaces the losses by the expected costs, and writes what answering saves over rejecting.
    #[simd]
    fn weigh_costs<S: Simd>(
        &self,
        simd: S,
        costs: &ExpectedCosts<T>,
        decoded: &mut Decoded<'_, S, T>,
        scratch: &mut [Lanes<T, S>],
        confidences: &mut [f64],
    ) {
        let are_probabilities = decoded.are_probabilities;
        for ((losses, top), confidences) in
            decoded.tiles_mut().zip(confidences.chunks_mut(Lanes::<T, S>::LEN))
        {
            let (probabilities, expected) = scratch.split_at_mut(losses.len());
            match &costs.recalibration {
                Some(own) => own.apply(simd, losses, top.loss, are_probabilities, probabilities),
                None if are_probabilities => negate::<S, T>(losses, probabilities),
                None => write_softmax::<S, T>(simd, losses, top.loss, self.halvings, probabilities),
            }
            costs.product.apply(simd, probabilities, expected);
            losses.copy_from_slice(&expected[..losses.len()]);
            *top = top_two::<S, T>(simd, losses);
            let saving = once(expected[losses.len()] - top.loss);
            let rows = [0, confidences.len()];
            write_lanes::<S, T, _>(confidences, rows, saving, |saving| saving.wide() * costs.unit);
        }
    }

    #[simd]
    fn reject<S: Simd>(
        &self,
        _: S,
        confidences: &[f64],
        tops: &[TopTwo<S, T>],
        rejected: &mut [bool],
    ) {
        let lanes = Lanes::<T, S>::LEN;
        if let [threshold] = self.thresholds[..] {
            for (rejected, &confidence) in rejected.iter_mut().zip(confidences) {
                *rejected = confidence < threshold;
            }
            return;
        }
        for (row, (rejected, &confidence)) in rejected.iter_mut().zip(confidences).enumerate() {
            let label = tops[row / lanes].label[row % lanes];
            *rejected = confidence < self.thresholds[label.pattern() as usize];
        }
    }
}
