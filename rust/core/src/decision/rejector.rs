//! From the losses of the classes to labels, confidences and probabilities.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::confidence::Confidence;
use super::costs::ExpectedCosts;
use super::outputs::{Outputs, Table, converted, write_lanes};
use super::saturation::{self, odds_against};
use super::shortlist::write_shortlists;
use crate::decoders::top_two::{TopTwo, is_class, top_two};
use crate::error::{Result, expect_all, expect_size};
use crate::familiarity::{Link, Waiting};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant, lanes_of, splat};
use crate::simd::math::decay;
use crate::simd::tile::{MAX_LANES, store};

/// A tile as a decoder leaves it.
pub(crate) struct Decoded<'a, S: Simd, T: Real> {
    pub losses: &'a mut [Lanes<T, S>],
    pub top: TopTwo<S, T>,
    /// Whether the losses are already minus the probabilities.
    pub are_probabilities: bool,
    /// A bit for each row that has no answer, and is rejected whatever the threshold.
    pub refused: u64,
}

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

/// A tile's confidences, in the form that keeps their precision until they are widened to `f64`.
enum Measure<V> {
    /// The confidence in this unit.
    Plain(V, f64),
    /// The odds against the winner.
    Odds(V),
    /// The top probability, or if not positive, minus the odds against the winner.
    TopOrMinusOdds(V),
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

    pub(crate) fn scratch(&self, classes: usize) -> usize {
        classes + self.costs.as_ref().map_or(0, |costs| costs.product.padded_outputs())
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

    /// Writes the results of a tile whose `count` rows start at row `first` of the outputs.
    #[simd]
    pub(crate) fn decide<S: Simd>(
        &self,
        simd: S,
        mut decoded: Decoded<'_, S, T>,
        scratch: &mut [Lanes<T, S>],
        outputs: &mut Outputs<'_, T>,
        rows @ [first, count]: [usize; 2],
    ) {
        let classes = decoded.losses.len();
        let (probabilities, expected_costs) = scratch.split_at_mut(classes);
        if !outputs.table.is_empty() {
            self.write_table(simd, &decoded, probabilities, outputs, rows);
        }
        let mut top = decoded.top;
        write_lanes(outputs.loss, rows, top.loss.as_slice(), |loss| loss);
        write_lanes(outputs.margin, rows, top.margin.as_slice(), |margin| margin);

        let wants_confidence = !(outputs.confidence.is_empty() && outputs.rejected.is_empty());
        if let Some(costs) = &self.costs {
            match &costs.recalibration {
                Some(recalibration) => {
                    let Decoded { losses, are_probabilities, .. } = &decoded;
                    recalibration.apply(simd, losses, top.loss, *are_probabilities, probabilities);
                }
                None => self.write_probabilities(simd, &decoded, probabilities),
            }
            costs.product.apply(simd, probabilities, expected_costs);
            let of_rejecting = expected_costs[classes];
            decoded.losses = &mut expected_costs[..classes];
            top = top_two::<S, T>(simd, decoded.losses);
            let measure = Measure::Plain(of_rejecting - top.loss, costs.unit);
            self.write_confidences::<S>(measure, top.label, outputs, rows);
        } else if wants_confidence {
            let measure = self.measure(simd, &decoded);
            self.write_confidences::<S>(measure, top.label, outputs, rows);
        }

        let class_number = |class: T| class.pattern() as i64;
        write_lanes(outputs.label, rows, top.label.as_slice(), class_number);
        write_lanes(outputs.runner_up, rows, top.runner_up.as_slice(), class_number);
        let length = outputs.shortlist_length;
        if length > 0 {
            let shortlists = &mut outputs.shortlists[first * length..][..count * length];
            write_shortlists::<S, T>(simd, decoded.losses, top, shortlists, length);
        }
        for lane in lanes_of(decoded.refused).take_while(|&lane| lane < count) {
            outputs.refuse(first + lane, self.least_confidence());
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

    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, decoded: &Decoded<'_, S, T>) -> Measure<Lanes<T, S>> {
        let Decoded { losses, top, are_probabilities, .. } = decoded;
        match (self.confidence, are_probabilities) {
            (Confidence::Margin, _) => Measure::Plain(top.tie_break + top.margin, 1.0),
            (Confidence::Loss, _) | (Confidence::Probability, true) => {
                Measure::Plain(top.tie_break - top.loss, 1.0)
            }
            (Confidence::Odds, true) => {
                Measure::TopOrMinusOdds(saturation::top_or_minus_odds::<S, T>(simd, losses, top))
            }
            (Confidence::Probability | Confidence::Odds, false) => {
                let mut odds = odds_against(simd, losses, top, top.loss, self.halvings);
                if self.confidence == Confidence::Odds {
                    odds = saturation::odds_of_losses(simd, odds, losses, top, self.halvings);
                }
                Measure::Odds(odds)
            }
        }
    }

    #[inline(always)]
    fn write_confidences<S: Simd>(
        &self,
        measure: Measure<Lanes<T, S>>,
        labels: Lanes<T, S>,
        outputs: &mut Outputs<'_, T>,
        rows: [usize; 2],
    ) {
        let confidences = match measure {
            Measure::Plain(values, unit) => {
                converted(values.as_slice(), |value| value.wide() * unit)
            }
            Measure::Odds(odds) => converted(odds.as_slice(), |odds| 1.0 / (1.0 + odds.wide())),
            Measure::TopOrMinusOdds(values) => {
                let widen = |value: f64| if value > 0.0 { value } else { 1.0 / (1.0 - value) };
                converted(values.as_slice(), |value| widen(value.wide()))
            }
        };
        let confidences = &confidences[..Lanes::<T, S>::LEN];
        write_lanes(outputs.confidence, rows, confidences, |confidence| confidence);
        if let [threshold] = self.thresholds[..] {
            return write_lanes(outputs.rejected, rows, confidences, |value| value < threshold);
        }
        let thresholds =
            converted(labels.as_slice(), |label| self.thresholds[label.pattern() as usize]);
        let mut rejected = [false; MAX_LANES];
        for (lane, &confidence) in confidences.iter().enumerate() {
            rejected[lane] = confidence < thresholds[lane];
        }
        write_lanes(outputs.rejected, rows, &rejected[..confidences.len()], |rejected| rejected);
    }

    /// The table ranks by loss, even where costs choose another label.
    #[inline(always)]
    fn write_table<S: Simd>(
        &self,
        simd: S,
        decoded: &Decoded<'_, S, T>,
        table: &mut [Lanes<T, S>],
        outputs: &mut Outputs<'_, T>,
        [first, count]: [usize; 2],
    ) {
        let output = &mut outputs.table[first * table.len()..];
        match outputs.table_kind {
            Table::Losses => return store(simd, decoded.losses, count, output),
            Table::Scores => negate::<S, T>(decoded.losses, table),
            Table::Probabilities => self.write_probabilities(simd, decoded, table),
        }
        make_argmax::<S, T>(simd, table, decoded.top.label);
        store(simd, table, count, output);
    }

    #[inline(always)]
    fn write_probabilities<S: Simd>(
        &self,
        simd: S,
        decoded: &Decoded<'_, S, T>,
        probabilities: &mut [Lanes<T, S>],
    ) {
        if decoded.are_probabilities {
            return negate::<S, T>(decoded.losses, probabilities);
        }
        let mut total = constant::<S, T>(simd, 0.0);
        for (ratio, &loss) in probabilities.iter_mut().zip(&*decoded.losses) {
            *ratio = decay::<S, T>(simd, (decoded.top.loss - loss) * self.halvings);
            total += *ratio;
        }
        let share = total.recip();
        probabilities.iter_mut().for_each(|probability| *probability *= share);
    }
}

#[inline(always)]
fn negate<S: Simd, T: Real>(values: &[Lanes<T, S>], negated: &mut [Lanes<T, S>]) {
    for (negated, &value) in negated.iter_mut().zip(values) {
        *negated = -value;
    }
}

/// Makes the first greatest entry the winner's, moving it by a rounding error if it must.
#[inline(always)]
fn make_argmax<S: Simd, T: Real>(simd: S, table: &mut [Lanes<T, S>], winner: Lanes<T, S>) {
    let mut top = table[0];
    let mut first = constant::<S, T>(simd, 0.0);
    for (class, &entry) in table.iter().enumerate() {
        first = entry.simd_gt(top).select(splat(simd, T::from_pattern(class as u64)), first);
        top = top.max(entry);
    }
    let overtaken = first.to_bits().simd_ne(winner.to_bits());
    if overtaken.any_true() {
        let ahead = top + (top.abs() * T::of(T::EPSILON)).max(T::from_pattern(1));
        for (class, entry) in table.iter_mut().enumerate() {
            *entry = (overtaken & is_class::<S, T>(simd, winner, class)).select(ahead, *entry);
        }
    }
}
