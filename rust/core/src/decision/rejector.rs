//! From the losses of the classes to labels, confidences and probabilities.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::confidence::Confidence;
use super::outputs::{Outputs, Table, write_lanes};
use crate::decoders::top_two::{TopTwo, is_class, top_two};
use crate::error::{Result, expect_all, expect_size};
use crate::matrix::Matrix;
use crate::real::{Real, power_of_two_below};
use crate::simd::lanes::{Lanes, constant, splat};
use crate::simd::math::exp;
use crate::simd::product::Product;
use crate::simd::tile::store;

/// A tile as a decoder leaves it.
pub(crate) struct Decoded<'a, S: Simd, T: Real> {
    pub losses: &'a mut [Lanes<T, S>],
    pub top: TopTwo<S, T>,
    /// Whether the losses are already minus the probabilities.
    pub are_probabilities: bool,
}

/// How losses become probabilities, a confidence and a rejection.
#[derive(Debug, Clone)]
pub struct Rejector<T> {
    confidence: Confidence,
    /// Probabilities are the softmax of minus the losses times this.
    inverse_temperature: T,
    threshold: f64,
    /// Maps probabilities to the expected cost of each answer, and then of rejecting.
    costs: Option<Product<T>>,
    /// The unit of those costs, or 1.
    unit: f64,
}

impl<T: Real> Rejector<T> {
    /// Probabilities are the softmax of minus the losses over `temperature`, and a row is rejected
    /// when its confidence is below `threshold`.
    pub fn new(confidence: Confidence, temperature: f64, threshold: f64) -> Result<Self> {
        expect_all("temperature", &[temperature], "finite and above 0", |value| {
            value > 0.0 && value.is_finite()
        })?;
        expect_all("threshold", &[threshold], "a number", |value| !value.is_nan())?;
        let inverse = temperature.recip().clamp(1.0 / T::MAX.wide(), T::MAX.wide());
        Ok(Self {
            confidence,
            inverse_temperature: T::of(inverse),
            threshold,
            costs: None,
            unit: 1.0,
        })
    }

    /// Labels become the classes of least expected cost, and the confidence becomes the expected
    /// cost of rejecting minus that. `costs` has a row for each answer and a last one for
    /// rejecting, and a column for each true class.
    pub fn with_costs(self, costs: Matrix<'_, f64>) -> Result<Self> {
        let [answers, classes] = costs.shape();
        expect_size("costs", "rows", answers, classes + 1)?;
        let entries = costs.to_vec();
        expect_all("a cost", &entries, "finite", f64::is_finite)?;
        // An exact change of unit brings any costs into the range of `f32`.
        let largest = entries.iter().fold(0.0, |largest, cost| cost.abs().max(largest));
        let unit = power_of_two_below(largest);
        let entries: Vec<f64> = entries.iter().map(|cost| cost / unit).collect();
        let weights = Matrix::row_major(&entries, classes)?;
        let product = Product::new("costs", weights, &vec![0.0; answers])?;
        Ok(Self { costs: Some(product), unit, ..self })
    }

    pub(crate) fn check(&self, classes: usize) -> Result<()> {
        self.costs
            .as_ref()
            .map_or(Ok(()), |costs| expect_size("costs", "columns", costs.inputs, classes))
    }

    pub(crate) fn scratch(&self, classes: usize) -> usize {
        classes + self.costs.as_ref().map_or(0, Product::padded_outputs)
    }

    pub(crate) fn work(&self, classes: usize) -> usize {
        20 * classes + self.costs.as_ref().map_or(0, Product::work)
    }

    /// Whether these outputs need the losses of all classes, not only of the best two.
    pub(crate) fn needs_every_class(&self, outputs: &Outputs<'_, T>) -> bool {
        !outputs.table.is_empty()
            || self.confidence == Confidence::Probability
            || self.costs.is_some()
    }

    /// Writes the results of a tile whose `count` rows start at row `first` of the outputs.
    #[simd]
    pub(crate) fn decide<S: Simd>(
        &self,
        simd: S,
        decoded: Decoded<'_, S, T>,
        scratch: &mut [Lanes<T, S>],
        outputs: &mut Outputs<'_, T>,
        [first, count]: [usize; 2],
    ) {
        let Decoded { losses, mut top, are_probabilities } = decoded;
        let classes = losses.len();
        let (probabilities, expected_costs) = scratch.split_at_mut(classes);
        let wants_table = !outputs.table.is_empty();
        let wants_probabilities =
            self.costs.is_some() || (wants_table && outputs.table_kind == Table::Probabilities);
        let wants_confidence = !(outputs.confidence.is_empty() && outputs.rejected.is_empty());
        // The odds against the winner keep their precision where its probability rounds to 1.
        let by_odds = self.confidence == Confidence::Probability
            && !are_probabilities
            && self.costs.is_none();

        let mut odds = constant::<S, T>(simd, 0.0);
        if are_probabilities {
            if wants_probabilities {
                for (probability, &loss) in probabilities.iter_mut().zip(&*losses) {
                    *probability = -loss;
                }
            }
        } else if wants_probabilities || (wants_confidence && by_odds) {
            odds = self.odds_against(simd, losses, &top, probabilities);
            if wants_probabilities {
                let share = (odds + T::of(1.0)).recip();
                probabilities.iter_mut().for_each(|probability| *probability *= share);
            }
        }
        write_lanes(outputs.loss, first, count, top.loss.as_slice(), |loss| loss);
        write_lanes(outputs.margin, first, count, top.margin.as_slice(), |margin| margin);

        // The table ranks by loss, even where costs choose another label.
        let least_loss = top.label;
        let mut measure = match self.confidence {
            _ if by_odds => odds,
            Confidence::Margin => top.tie_break + top.margin,
            Confidence::Loss | Confidence::Probability => top.tie_break - top.loss,
        };
        if let Some(costs) = &self.costs {
            costs.apply(simd, probabilities, expected_costs);
            top = top_two::<S, T>(simd, &expected_costs[..classes]);
            measure = expected_costs[classes] - top.loss;
        }
        let confidence = |measure: T| {
            if by_odds { 1.0 / (1.0 + measure.wide()) } else { measure.wide() * self.unit }
        };
        let is_rejected = |measure: T| confidence(measure) < self.threshold;
        let class_number = |class: T| class.pattern() as i64;
        write_lanes(outputs.confidence, first, count, measure.as_slice(), confidence);
        write_lanes(outputs.rejected, first, count, measure.as_slice(), is_rejected);
        write_lanes(outputs.label, first, count, top.label.as_slice(), class_number);
        write_lanes(outputs.runner_up, first, count, top.runner_up.as_slice(), class_number);

        if wants_table {
            let table = match outputs.table_kind {
                Table::Losses => losses,
                Table::Scores => {
                    losses.iter_mut().for_each(|loss| *loss = -*loss);
                    losses
                }
                Table::Probabilities => probabilities,
            };
            if outputs.table_kind != Table::Losses {
                make_argmax::<S, T>(simd, table, least_loss);
            }
            store(simd, table, count, &mut outputs.table[first * classes..]);
        }
    }

    /// Writes each class's probability over the winner's, and returns the sum of the others'.
    #[inline(always)]
    fn odds_against<S: Simd>(
        &self,
        simd: S,
        losses: &[Lanes<T, S>],
        top: &TopTwo<S, T>,
        ratios: &mut [Lanes<T, S>],
    ) -> Lanes<T, S> {
        let mut odds = constant::<S, T>(simd, 0.0);
        for (class, (ratio, &loss)) in ratios.iter_mut().zip(losses).enumerate() {
            *ratio = exp::<S, T>(simd, (top.loss - loss) * self.inverse_temperature);
            odds = is_class::<S, T>(simd, top.label, class).select(odds, odds + *ratio);
        }
        odds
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
