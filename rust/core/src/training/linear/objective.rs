//! The losses of the linear learners, and the best step along a line.
//!
//! Every learner minimises `sum(penalty * w^2) / 2 + sum(|cost| * loss(side * score))`, where a
//! row's side is the sign of its cost. Rows lie across the lanes, padded with rows of cost 0.

use std::str::FromStr;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::compute::Compute;
use crate::error::{Error, Result, expect_size};
use crate::real::Real;
use crate::simd::lanes::{Lanes, constant};
use crate::simd::math::exp;
use crate::simd::tile::MAX_LANES;

/// A search ends where the slope along the line is this share of what it was at the start.
const FLAT_SHARE: f64 = 0.02;
const MAX_TRIALS: usize = 60;
/// Past this margin the logistic loss is flat, and its derivatives would be subnormal and slow.
const MAX_MARGIN: f64 = 40.0;

/// The loss of a row with the margin `z`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Objective {
    /// `max(0, 1 - z)^2`, as in `LinearSVC`.
    SquaredHinge,
    /// `ln(1 + exp(-z))`, as in `LogisticRegression`.
    Logistic,
    /// `(1 - z)^2`, as in `RidgeClassifier`.
    Squared,
}

impl FromStr for Objective {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "squared_hinge" => Ok(Self::SquaredHinge),
            "logistic" => Ok(Self::Logistic),
            "squared" => Ok(Self::Squared),
            _ => Err(Error::Choice {
                name: "objective",
                value: name.to_owned(),
                choices: "squared_hinge, logistic, squared",
            }),
        }
    }
}

/// What is known of a line before any row is read.
#[derive(Debug, Clone, Copy)]
pub struct Search {
    /// The objective's slope at the start, which is negative.
    pub descent: f64,
    /// The penalty's part of that slope.
    pub penalty_slope: f64,
    /// The penalty's second derivative along the line.
    pub penalty_curvature: f64,
    /// The step to try first. If it is 0, no step is taken.
    pub guess: f64,
}

impl Objective {
    /// The first and second derivative of each row's loss by its score.
    #[inline(always)]
    fn derivatives<S: Simd, T: Real>(
        self,
        simd: S,
        cost: Lanes<T, S>,
        score: Lanes<T, S>,
    ) -> [Lanes<T, S>; 2] {
        let zero = constant::<S, T>(simd, 0.0);
        let one = constant::<S, T>(simd, 1.0);
        let margin = score * one.copysign(cost);
        let doubled = cost + cost;
        match self {
            Self::Squared => [doubled * (margin - one), doubled.abs()],
            Self::SquaredHinge => {
                let doubled = margin.simd_lt(one).select(doubled, zero);
                [doubled * (margin - one), doubled.abs()]
            }
            Self::Logistic => {
                let odds = exp::<S, T>(simd, -margin.abs().min(T::of(MAX_MARGIN)));
                let likely = one / (one + odds);
                let unlikely = odds * likely;
                let wrong = margin.simd_gt(zero).select(unlikely, likely);
                [-cost * wrong, cost.abs() * likely * unlikely]
            }
        }
    }

    /// Writes each row's two derivatives.
    #[simd]
    pub(super) fn differentiate<S: Simd>(
        self,
        simd: S,
        costs: &[f64],
        scores: &[f64],
        slopes: &mut [f64],
        curvatures: &mut [f64],
    ) {
        let lanes = Lanes::<f64, S>::LEN;
        let outputs = slopes.chunks_exact_mut(lanes).zip(curvatures.chunks_exact_mut(lanes));
        let inputs = costs.chunks_exact(lanes).zip(scores.chunks_exact(lanes));
        for ((cost, score), (slope, curvature)) in inputs.zip(outputs) {
            let cost = Lanes::<f64, S>::from_slice(simd, cost);
            let score = Lanes::<f64, S>::from_slice(simd, score);
            let [first, second] = self.derivatives::<S, f64>(simd, cost, score);
            first.store_slice(slope);
            second.store_slice(curvature);
        }
    }

    /// The step that minimises the objective, if a step of 1 adds `moves` to the `scores`.
    ///
    /// This is Newton's method, which bisects whenever it would leave the known bracket.
    #[simd]
    pub(super) fn best_step<S: Simd, T: Real>(
        self,
        simd: S,
        [costs, scores, moves]: [&[T]; 3],
        search: Search,
    ) -> f64 {
        let lanes = Lanes::<T, S>::LEN;
        let mut step = search.guess;
        let mut low = 0.0;
        let mut high = f64::INFINITY;
        for _ in 0..MAX_TRIALS {
            let mut slopes = constant::<S, T>(simd, 0.0);
            let mut curvatures = slopes;
            let rows = scores.chunks_exact(lanes).zip(moves.chunks_exact(lanes));
            for (cost, (score, shift)) in costs.chunks_exact(lanes).zip(rows) {
                let shift = Lanes::<T, S>::from_slice(simd, shift);
                let score = shift.mul_add(T::of(step), Lanes::<T, S>::from_slice(simd, score));
                let cost = Lanes::<T, S>::from_slice(simd, cost);
                let [first, second] = self.derivatives::<S, T>(simd, cost, score);
                slopes = first.mul_add(shift, slopes);
                curvatures = (second * shift).mul_add(shift, curvatures);
            }
            let of_penalty = search.penalty_slope + step * search.penalty_curvature;
            let slope = slopes.reduce_sum().wide() + of_penalty;
            let curvature = curvatures.reduce_sum().wide() + search.penalty_curvature;
            if slope.abs() <= -FLAT_SHARE * search.descent {
                return step;
            }
            if slope < 0.0 {
                low = step
            } else {
                high = step
            }
            let newton = step - slope / curvature;
            let fallback = if high.is_finite() { (low + high) / 2.0 } else { 2.0 * step };
            step = if newton > low && newton < high { newton } else { fallback };
        }
        low
    }

    /// Takes the best step and replaces `moves` by the slopes there. See [`search_lines`].
    #[simd]
    fn advance<S: Simd, T: Real>(
        self,
        simd: S,
        costs: &[T],
        scores: &mut [T],
        moves: &mut [T],
        search: Search,
    ) -> [f64; 3] {
        let lanes = Lanes::<T, S>::LEN;
        let step = match search.guess {
            0.0 => 0.0,
            _ => self.best_step(simd, [costs, scores, moves], search),
        };
        let mut slopes = constant::<S, T>(simd, 0.0);
        let mut curvatures = slopes;
        let rows = scores.chunks_exact_mut(lanes).zip(moves.chunks_exact_mut(lanes));
        for (cost, (score, shift)) in costs.chunks_exact(lanes).zip(rows) {
            let moved = Lanes::<T, S>::from_slice(simd, shift)
                .mul_add(T::of(step), Lanes::<T, S>::from_slice(simd, score));
            let cost = Lanes::<T, S>::from_slice(simd, cost);
            let [first, second] = self.derivatives::<S, T>(simd, cost, moved);
            moved.store_slice(score);
            first.store_slice(shift);
            slopes += first.abs();
            curvatures += second;
        }
        [step, slopes.reduce_sum().wide(), curvatures.reduce_sum().wide()]
    }
}

/// One step for each of many learners whose products with the features are taken elsewhere.
///
/// `costs`, `scores` and `moves` have a row for each search, whose length is a multiple of 16. The
/// scores take the best step along the moves, and the moves become the slopes of the rows' losses.
/// Each result is the step, the sum of the slopes' sizes, and the sum of the second derivatives.
pub fn search_lines<T: Real>(
    objective: Objective,
    costs: &[T],
    scores: &mut [T],
    moves: &mut [T],
    searches: &[Search],
    compute: Compute,
) -> Result<Vec<[f64; 3]>> {
    let rows = (costs.len() / searches.len().max(1)).max(1).next_multiple_of(MAX_LANES);
    for found in [costs.len(), scores.len(), moves.len()] {
        expect_size("a table", "entries", found, rows * searches.len())?;
    }
    let lines = scores.chunks_exact_mut(rows).zip(moves.chunks_exact_mut(rows));
    let tasks = costs.chunks_exact(rows).zip(lines).zip(searches);
    let threads = compute.threads_for(costs.len() / 2);
    compute.try_map(threads, tasks, |((costs, (scores, moves)), &search)| {
        Ok(dispatch!(compute.level, simd => objective.advance(simd, costs, scores, moves, search)))
    })
}
