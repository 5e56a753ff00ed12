//! Linear learners for every column and fold, by Newton's method.
//!
//! ```text
//! repeat:
//!     gradient = penalties * w + sum of each row times the slope of its loss
//!     direction = the solution of Hessian * direction = -gradient
//!     w += the best step along that direction
//!     stop if the direction promised next to nothing
//! ```
//!
//! A column's later rounds start from its first, which leaves them a few steps. Each is solved to
//! convergence, so that nothing remains of the rows that it holds out.

mod conjugate;
mod hessian;
mod objective;
mod rows;

pub use objective::{Objective, Search, search_lines};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::rounds::Rounds;
use crate::compute::Compute;
use crate::error::{Error, Result, expect_all, expect_size};
use crate::input::Input;
use crate::matrix::Order;
use crate::simd::tile::MAX_LANES;
use hessian::Hessian;
use rows::{ROW_MULTIPLE, Rows, dot};

const MAX_STEPS: usize = 1000;
/// Up to this many features the Hessian is always formed.
const NARROW: usize = 72;
/// Up to this many it is formed if there are `TALL` rows for each.
const WIDE: usize = 264;
const TALL: usize = 8;

/// What all learners of one call share.
#[derive(Debug, Clone, Copy)]
pub struct LinearProblem<'a> {
    /// The features, among them a constant one if there is an intercept. Dense rows are in C order,
    /// and padded with zeros to a multiple of 8.
    pub input: Input<'a, f64>,
    /// Each feature's penalty, which is 0 for a free intercept.
    pub penalties: &'a [f64],
    /// The loss.
    pub objective: Objective,
    /// The share of the objective below which a step's gain ends the search.
    pub tolerance: f64,
}

/// How one learner's training ended.
#[derive(Debug, Clone, Copy)]
pub struct LinearSolution {
    /// The steps taken.
    pub steps: usize,
    /// Whether the tolerance was met.
    pub converged: bool,
}

/// Trains each column in each round. `coefficients` has a row for each, column by column.
///
/// With `resumes`, every learner starts from the row that it finds there.
pub fn fit_linear(
    problem: LinearProblem<'_>,
    rounds: Rounds<'_>,
    coefficients: &mut [f64],
    resumes: bool,
    compute: Compute,
) -> Result<Vec<LinearSolution>> {
    let [rows, width] = problem.input.shape();
    rounds.check(rows)?;
    expect_size("penalties", "entries", problem.penalties.len(), width)?;
    expect_all("a penalty", problem.penalties, "from 0 to 1", |value| {
        (0.0..=1.0).contains(&value)
    })?;
    let learners = rounds.columns() * rounds.count();
    expect_size("coefficients", "entries", coefficients.len(), learners * width)?;
    if width == 0 {
        return Err(Error::Empty { name: "X" });
    }
    if let Input::Dense(matrix) = problem.input {
        let length = if matrix.order() == Order::RowMajor { width } else { 0 };
        expect_size("a row of X", "entries", length, width.next_multiple_of(ROW_MULTIPLE))?;
    }
    let threads = compute.threads_for(50 * rows * learners).min(rounds.columns());
    let tasks = coefficients.chunks_exact_mut(rounds.count() * width).enumerate();
    let solutions = compute.try_map(threads, tasks, |(column, coefficients)| {
        fit_column(problem, rounds, column, coefficients, resumes, compute)
    })?;
    Ok(solutions.concat())
}

fn fit_column(
    problem: LinearProblem<'_>,
    rounds: Rounds<'_>,
    column: usize,
    coefficients: &mut [f64],
    resumes: bool,
    compute: Compute,
) -> Result<Vec<LinearSolution>> {
    let members = rounds.members(column);
    let rows = Rows::new(problem.input, &members)?;
    let penalties = rows.narrow(problem.penalties);
    let solver = Solver { problem, rows: &rows, penalties: &penalties, compute };
    let mut first = solver.start(members.len());
    let mut solutions = Vec::new();
    for (round, wide) in coefficients.chunks_exact_mut(problem.penalties.len()).enumerate() {
        let mut costs = rounds.costs(column, round, &members);
        costs.resize(first.scores.len(), 0.0);
        let mut state = first.clone();
        if resumes {
            state.coefficients = rows.narrow(wide);
            dispatch!(compute.level, simd => rows.score(simd, &state.coefficients, &mut state.scores));
        }
        solutions.push(dispatch!(compute.level, simd => solver.solve(simd, &costs, &mut state))?);
        wide.fill(0.0);
        rows.widen(&state.coefficients, wide);
        if round == 0 {
            first = state;
        }
    }
    Ok(solutions)
}

/// One column's rows, and the penalties of their features.
struct Solver<'a> {
    problem: LinearProblem<'a>,
    rows: &'a Rows<'a>,
    penalties: &'a [f64],
    compute: Compute,
}

#[derive(Clone)]
struct State {
    coefficients: Vec<f64>,
    /// Each row's score, padded to whole vectors.
    scores: Vec<f64>,
    hessian: Option<Hessian>,
}

impl Solver<'_> {
    fn start(&self, count: usize) -> State {
        let width = self.rows.width();
        let is_small = width <= NARROW || (width <= WIDE && count >= TALL * width);
        let is_direct = is_small && matches!(self.rows, Rows::Dense { .. });
        State {
            coefficients: vec![0.0; width],
            scores: vec![0.0; count.next_multiple_of(MAX_LANES)],
            hessian: is_direct.then(|| Hessian::new(count, width)),
        }
    }

    #[simd]
    fn solve<S: Simd>(&self, simd: S, costs: &[f64], state: &mut State) -> Result<LinearSolution> {
        let LinearProblem { objective, tolerance, .. } = self.problem;
        let State { coefficients, scores, hessian } = state;
        let penalized = |values: &[f64]| -> Vec<f64> {
            values.iter().zip(self.penalties).map(|(value, penalty)| value * penalty).collect()
        };
        let mut slopes = vec![0.0; costs.len()];
        let mut curvatures = slopes.clone();
        let mut moves = slopes.clone();
        for steps in 1..=MAX_STEPS {
            self.compute.poll()?;
            objective.differentiate(simd, costs, scores, &mut slopes, &mut curvatures);
            let of_penalty = penalized(coefficients);
            let mut gradient = of_penalty.clone();
            self.rows.accumulate(simd, &slopes, &mut gradient);
            let direction = match (hessian.as_mut(), self.rows) {
                (Some(hessian), Rows::Dense { lines, .. }) => {
                    hessian.update(simd, lines, &curvatures);
                    hessian.step(simd, self.penalties, &gradient)
                }
                _ => conjugate::step(simd, self.rows, &curvatures, self.penalties, &gradient),
            };
            let descent = dot(simd, &gradient, &direction);
            if !descent.is_finite() || descent >= 0.0 {
                return Ok(LinearSolution { steps, converged: descent.is_finite() });
            }
            // The slopes' sizes stand in for the losses, to within a small factor.
            let size = dot(simd, &of_penalty, coefficients) + total_size(simd, &slopes);
            self.rows.score(simd, &direction, &mut moves);
            let search = Search {
                descent,
                penalty_slope: dot(simd, &of_penalty, &direction),
                penalty_curvature: dot(simd, &penalized(&direction), &direction),
                guess: 1.0,
            };
            let step = objective.best_step(simd, [costs, scores, &moves], search);
            coefficients.iter_mut().zip(&direction).for_each(|(sum, entry)| *sum += step * entry);
            scores.iter_mut().zip(&moves).for_each(|(sum, shift)| *sum += step * shift);
            if -descent <= tolerance * size || step == 0.0 {
                return Ok(LinearSolution { steps, converged: true });
            }
        }
        Ok(LinearSolution { steps: MAX_STEPS, converged: false })
    }
}

/// The sum of the magnitudes in whole vectors.
#[inline(always)]
fn total_size<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let mut sum = S::f64s::splat(simd, 0.0);
    for vector in values.chunks_exact(S::f64s::LEN) {
        sum += S::f64s::from_slice(simd, vector).abs();
    }
    sum.reduce_sum()
}
