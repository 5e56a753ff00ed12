//! From the losses of the classes to labels, confidences and probabilities.

use std::str::FromStr;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::compute::take_front;
use crate::decoders::top_two::{TopTwo, is_class, top_two};
use crate::error::{Error, Result, expect_all, expect_size};
use crate::matrix::Matrix;
use crate::real::{Real, power_of_two_below};
use crate::simd::lanes::{Lanes, constant, exp, splat};
use crate::simd::product::Product;
use crate::simd::tile::store;

/// What measures how sure a decision is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confidence {
    /// Minus the least loss.
    Loss,
    /// The runner-up's loss minus the least.
    Margin,
    /// The top probability.
    Probability,
}

impl FromStr for Confidence {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "loss" => Ok(Self::Loss),
            "margin" => Ok(Self::Margin),
            "probability" => Ok(Self::Probability),
            _ => Err(Error::Choice {
                name: "confidence",
                value: name.to_owned(),
                choices: "loss, margin, probability",
            }),
        }
    }
}

/// What to report for every class.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Table {
    /// Its loss.
    #[default]
    Losses,
    /// Minus its loss. Where rounding ties the winner with another class, the winner stays ahead.
    Scores,
    /// Its probability, with the winner kept ahead likewise.
    Probabilities,
}

/// Where results go, one entry a row. Leave a slice empty to skip what it would hold.
#[derive(Debug, Default)]
pub struct Outputs<'a, T> {
    /// The winning class.
    pub label: &'a mut [i64],
    /// The second class.
    pub runner_up: &'a mut [i64],
    /// The least loss.
    pub loss: &'a mut [T],
    /// The runner-up's loss minus the least.
    pub margin: &'a mut [T],
    /// The rejector's confidence.
    pub confidence: &'a mut [f64],
    /// Whether the confidence is below the rejector's threshold.
    pub rejected: &'a mut [bool],
    /// An entry for each class, row by row.
    pub table: &'a mut [T],
    /// What the table holds.
    pub table_kind: Table,
}

impl<'a, T> Outputs<'a, T> {
    /// Cuts off the places of the first `rows` rows; the table has `width` entries a row.
    pub(crate) fn take_rows(&mut self, rows: usize, width: usize) -> Self {
        Self {
            label: take_front(&mut self.label, rows),
            runner_up: take_front(&mut self.runner_up, rows),
            loss: take_front(&mut self.loss, rows),
            margin: take_front(&mut self.margin, rows),
            confidence: take_front(&mut self.confidence, rows),
            rejected: take_front(&mut self.rejected, rows),
            table: take_front(&mut self.table, rows * width),
            table_kind: self.table_kind,
        }
    }

    pub(crate) fn check(&self, rows: usize, width: usize) -> Result<()> {
        let per_row = [
            self.label.len(),
            self.runner_up.len(),
            self.loss.len(),
            self.margin.len(),
            self.confidence.len(),
            self.rejected.len(),
        ];
        let sizes = per_row
            .map(|found| (found, rows))
            .into_iter()
            .chain([(self.table.len(), rows * width)]);
        sizes
            .filter(|&(found, _)| found > 0)
            .try_for_each(|(found, expected)| expect_size("an output", "entries", found, expected))
    }
}

/// How losses become probabilities, a confidence and a rejection.
#[derive(Debug, Clone)]
pub struct Rejector<T> {
    confidence: Confidence,
    /// Probabilities are the softmax of minus the losses times this.
    sharpness: T,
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
        let sharpness = T::of(temperature.recip().clamp(1.0 / T::MAX.wide(), T::MAX.wide()));
        Ok(Self { confidence, sharpness, threshold, costs: None, unit: 1.0 })
    }

    /// Labels become the classes of least expected cost, and the confidence becomes the expected
    /// cost of rejecting minus that. `costs` has a row for each answer and a last one for
    /// rejecting, and a column for each true class.
    pub fn with_costs(self, costs: Matrix<'_, f64>) -> Result<Self> {
        expect_size("costs", "rows", costs.rows, costs.columns + 1)?;
        let entries = costs.to_vec();
        expect_all("a cost", &entries, "finite", f64::is_finite)?;
        // An exact change of unit brings any costs into the range of `f32`.
        let unit =
            power_of_two_below(entries.iter().fold(0.0, |largest, cost| cost.abs().max(largest)));
        let entries: Vec<f64> = entries.iter().map(|cost| cost / unit).collect();
        let product = Product::new(
            "costs",
            Matrix::row_major(&entries, costs.columns)?,
            &vec![0.0; costs.rows],
        )?;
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
    ///
    /// With `are_probabilities`, the losses are already minus the probabilities.
    #[simd]
    pub(crate) fn write<S: Simd>(
        &self,
        simd: S,
        (losses, mut top): (&mut [Lanes<T, S>], TopTwo<S, T>),
        are_probabilities: bool,
        scratch: &mut [Lanes<T, S>],
        outputs: &mut Outputs<'_, T>,
        [first, count]: [usize; 2],
    ) {
        let classes = losses.len();
        let (probabilities, expected) = scratch.split_at_mut(classes);
        let tabulate = !outputs.table.is_empty();
        let all_probabilities =
            self.costs.is_some() || (tabulate && outputs.table_kind == Table::Probabilities);
        let judged = !(outputs.confidence.is_empty() && outputs.rejected.is_empty());
        let by_odds = self.confidence == Confidence::Probability
            && !are_probabilities
            && self.costs.is_none();

        // The odds against the winner keep their precision where its probability rounds to 1.
        let mut odds = constant::<S, T>(simd, 0.0);
        if are_probabilities {
            if all_probabilities {
                probabilities
                    .iter_mut()
                    .zip(&*losses)
                    .for_each(|(probability, &loss)| *probability = -loss);
            }
        } else if all_probabilities || (judged && by_odds) {
            for (class, (probability, &loss)) in probabilities.iter_mut().zip(&*losses).enumerate()
            {
                *probability = exp::<S, T>(simd, (top.loss - loss) * self.sharpness);
                odds = is_class::<S, T>(simd, top.label, class).select(odds, odds + *probability);
            }
            if all_probabilities {
                let share = (odds + T::of(1.0)).recip();
                probabilities.iter_mut().for_each(|probability| *probability *= share);
            }
        }
        put(outputs.loss, first, count, top.loss.as_slice(), |loss| loss);
        put(outputs.margin, first, count, top.margin.as_slice(), |margin| margin);

        let winner = top.label;
        let mut measure = match self.confidence {
            _ if by_odds => odds,
            Confidence::Margin => top.tie_break + top.margin,
            _ => top.tie_break - top.loss,
        };
        if let Some(costs) = &self.costs {
            costs.apply(simd, probabilities, expected);
            top = top_two::<S, T>(simd, &expected[..classes]);
            measure = expected[classes] - top.loss;
        }
        let confidence = |measure: T| {
            if by_odds { 1.0 / (1.0 + measure.wide()) } else { measure.wide() * self.unit }
        };
        put(outputs.confidence, first, count, measure.as_slice(), confidence);
        put(outputs.rejected, first, count, measure.as_slice(), |measure| {
            confidence(measure) < self.threshold
        });
        put(outputs.label, first, count, top.label.as_slice(), |class| class.pattern() as i64);
        put(outputs.runner_up, first, count, top.runner_up.as_slice(), |class| {
            class.pattern() as i64
        });

        if tabulate {
            let table =
                if outputs.table_kind == Table::Probabilities { probabilities } else { losses };
            if outputs.table_kind == Table::Scores {
                table.iter_mut().for_each(|loss| *loss = -*loss);
            }
            if outputs.table_kind != Table::Losses {
                keep_ahead::<S, T>(simd, table, winner);
            }
            store(simd, table, count, &mut outputs.table[first * classes..]);
        }
    }
}

/// Writes the first `count` lanes from place `first` on, unless `output` is empty.
#[inline(always)]
fn put<T: Copy, U>(
    output: &mut [U],
    first: usize,
    count: usize,
    lanes: &[T],
    convert: impl Fn(T) -> U,
) {
    // A whole tile has a length known at compile time, and becomes vector stores.
    if count == lanes.len()
        && let Some(places) = output.get_mut(first..first + lanes.len())
    {
        places.iter_mut().zip(lanes).for_each(|(place, &lane)| *place = convert(lane));
    } else if let Some(places) = output.get_mut(first..first + count) {
        places.iter_mut().zip(lanes).for_each(|(place, &lane)| *place = convert(lane));
    }
}

/// Makes the first greatest entry the winner's, moving it by a rounding error if it must.
#[inline(always)]
fn keep_ahead<S: Simd, T: Real>(simd: S, table: &mut [Lanes<T, S>], winner: Lanes<T, S>) {
    let (mut top, mut first) = (table[0], constant::<S, T>(simd, 0.0));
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
