//! RBF support vector machines for every column and fold.
//!
//! A step of the solver reads every row, but only rows near the margin decide the result. So a rough
//! solution first finds those. Each round is solved on them alone, and then finished on all rows,
//! which takes few steps unless one was missed.

mod kernel;
mod smo;

use fearless_simd::dispatch;

use super::rounds::Rounds;
use crate::compute::Compute;
use crate::error::{Error, Result, expect_all};
use crate::input::Input;
use kernel::KernelLines;
use smo::{Problem, Solution};

const ROUGH_TOLERANCE: f32 = 0.5;
/// A row is near if the rough solution gives it a smaller margin.
const NEAR_MARGIN: f32 = 1.3;

/// A trained machine, which scores `sum(duals * kernel(x, rows)) + intercept`.
#[derive(Debug, Clone)]
pub struct Machine {
    /// The rows that are support vectors, rising.
    pub rows: Vec<usize>,
    /// Their duals, with the sign of their side.
    pub duals: Vec<f64>,
    /// The score far from all of them.
    pub intercept: f64,
    /// The steps that the solver took.
    pub steps: usize,
}

/// A machine for each column and then each round. A row's cost is the bound on its dual.
///
/// A sparse row may name a feature only once.
pub fn fit_machines(
    input: Input<'_, f32>,
    gamma: f64,
    rounds: Rounds<'_>,
    tolerance: f64,
    compute: Compute,
) -> Result<Vec<Machine>> {
    let [rows, width] = input.shape();
    rounds.check(rows)?;
    if width == 0 {
        return Err(Error::Empty { name: "X" });
    }
    expect_moderate(input)?;
    expect_all("gamma", &[gamma], "from 0 to 1e30", |gamma| (0.0..=1e30).contains(&gamma))?;
    expect_all("tol", &[tolerance], "at least 1e-4", |tolerance| tolerance >= 1e-4)?;
    let threads = compute.threads_for(500 * rows * rounds.columns()).min(rounds.columns());
    let trainer = Trainer { input, gamma, rounds, tolerance: tolerance as f32, compute };
    Ok(compute.try_map(threads, 0..rounds.columns(), |column| trainer.fit(column))?.concat())
}

/// A NaN in the kernel would keep the solver from ever converging.
fn expect_moderate(input: Input<'_, f32>) -> Result<()> {
    let check = |line: &[f32]| match line.iter().find(|value| !(-1e16..=1e16).contains(*value)) {
        Some(&value) => {
            let requirement = "at most 1e16 in size";
            Err(Error::Parameter { name: "a feature", value: value.into(), requirement })
        }
        None => Ok(()),
    };
    match input {
        Input::Dense(matrix) => matrix.lines().try_for_each(check),
        Input::Sparse(matrix) => check(matrix.values),
    }
}

struct Trainer<'a> {
    input: Input<'a, f32>,
    gamma: f64,
    rounds: Rounds<'a>,
    tolerance: f32,
    compute: Compute,
}

impl Trainer<'_> {
    fn problem(&self, column: usize, members: &[usize]) -> Result<Problem> {
        let sides = members.iter().map(|&row| f32::from(self.rounds.side(column, row))).collect();
        Ok(Problem { kernel: KernelLines::new(self.input, members, self.gamma)?, sides })
    }

    fn costs(&self, column: usize, round: usize, members: &[usize]) -> Result<Vec<f64>> {
        let costs = self.rounds.costs(column, round, members);
        // `f32` residuals cannot hold larger duals to the tolerance.
        expect_all("a dual's bound", &costs, "at most 1e4", |cost| cost.abs() <= 1e4)?;
        Ok(costs)
    }

    fn solve(
        &self,
        problem: &mut Problem,
        costs: &[f64],
        mut duals: Vec<f64>,
        tolerance: f32,
    ) -> Result<Solution> {
        duals.resize(costs.len(), 0.0);
        let compute = self.compute;
        dispatch!(compute.level, simd => problem.solve(simd, costs, duals, tolerance, compute))
    }

    fn fit(&self, column: usize) -> Result<Vec<Machine>> {
        let members = self.rounds.members(column);
        let mut whole = self.problem(column, &members)?;
        let costs = self.costs(column, 0, &members)?;
        let rough = self.solve(&mut whole, &costs, Vec::new(), ROUGH_TOLERANCE)?;
        let margin = |place: usize| {
            1.0 - whole.sides[place] * (rough.residuals[place] - rough.intercept as f32)
        };
        let mut places: Vec<usize> =
            (0..members.len()).filter(|&place| margin(place) < NEAR_MARGIN).collect();
        if 2 * places.len() > members.len() {
            places.clear();
        }
        let near_members: Vec<usize> = places.iter().map(|&place| members[place]).collect();
        let mut near = self.problem(column, &near_members)?;

        let fit_round = |round: usize| {
            let costs = self.costs(column, round, &near_members)?;
            let start = self.solve(&mut near, &costs, Vec::new(), self.tolerance)?;
            let mut duals = vec![0.0; members.len()];
            places.iter().zip(start.duals).for_each(|(&place, dual)| duals[place] = dual);
            let costs = self.costs(column, round, &members)?;
            let found = self.solve(&mut whole, &costs, duals, self.tolerance)?;
            let support = members.iter().copied().zip(found.duals).filter(|&(_, dual)| dual != 0.0);
            let (rows, duals) = support.unzip::<usize, f64, _, _>();
            let steps = start.steps + found.steps;
            Ok(Machine { rows, duals, intercept: found.intercept, steps })
        };
        (0..self.rounds.count()).map(fit_round).collect()
    }
}
