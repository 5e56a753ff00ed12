use demur_core::{
    Input, LinearProblem, Matrix, Objective, Rounds, Search, fit_linear, search_lines,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{Sparse, assert_close, config, levels, uniform};
use crate::naive::dot;

const OBJECTIVES: [Objective; 3] =
    [Objective::SquaredHinge, Objective::Logistic, Objective::Squared];

/// The derivative of a row's loss by its score.
fn slope(objective: Objective, cost: f64, score: f64) -> f64 {
    let margin = cost.signum() * score;
    -cost
        * match objective {
            Objective::SquaredHinge => 2.0 * (1.0 - margin).max(0.0),
            Objective::Logistic => 1.0 / (1.0 + margin.exp()),
            Objective::Squared => 2.0 * (1.0 - margin),
        }
}

proptest! {
    #![proptest_config(config(40))]

    /// The objectives are convex, so a point with no gradient is the solution.
    #[test]
    fn linear_learners_end_where_the_gradient_is_zero(
        seed: u64,
        rows in 12..60usize,
        width in prop::sample::select(vec![8, 24, 80usize]),
        kind in 0..3usize,
        free_intercept: bool,
    ) {
        let mut rng = Rng::with_seed(seed);
        let mut values = uniform(&mut rng, rows * width);
        values.iter_mut().for_each(|value| *value *= f64::from(rng.u8(..2)));
        values.iter_mut().step_by(width).for_each(|value| *value = 1.0);
        let mut penalties = vec![1.0; width];
        penalties[0] = f64::from(!free_intercept);
        let labels: Vec<i64> = (0..rows as i64).map(|row| row % 3).collect();
        let mut weights: Vec<f64> = (0..rows).map(|_| 0.1 + 5.0 * rng.f64()).collect();
        weights.extend_from_within(..);
        weights[rows..rows + 5].fill(0.0);
        let code = [1, 1, -1, 0, -1, -1];
        let rounds = Rounds {
            labels: &labels,
            code: Matrix::row_major(&code, 2).unwrap(),
            weights: Matrix::row_major(&weights, rows).unwrap(),
            side_costs: &[[1.0, 2.0]; 4],
        };
        let objective = OBJECTIVES[kind];
        let sparse = Sparse::of(&values, width);
        for compute in levels() {
            for input in [Matrix::row_major(&values, width).unwrap().into(), Input::Sparse(sparse.view())] {
                let problem = LinearProblem { input, penalties: &penalties, objective, tolerance: 1e-15 };
                let resumes = rng.bool();
                let mut found = uniform(&mut rng, 4 * width);
                let ends = fit_linear(problem, rounds, &mut found, resumes, compute).unwrap();
                prop_assert!(ends.iter().all(|end| end.converged));
                for (place, solution) in found.chunks(width).enumerate() {
                    let mut gradient: Vec<f64> = solution.iter().zip(&penalties).map(|(w, p)| w * p).collect();
                    for (row, line) in values.chunks(width).enumerate() {
                        let side = f64::from(code[2 * labels[row] as usize + place / 2]);
                        let cost = weights[place % 2 * rows + row] * (side + side.max(0.0));
                        let factor = slope(objective, cost, dot(line, solution));
                        gradient.iter_mut().zip(line).for_each(|(sum, x)| *sum += factor * x);
                    }
                    assert_close(&gradient, &vec![0.0; width], 1e-5);
                }
            }
        }
    }

    #[test]
    fn a_search_ends_where_the_line_is_flat(seed: u64, kind in 0..3usize, guess in 0.001..100.0) {
        let mut rng = Rng::with_seed(seed);
        let objective = OBJECTIVES[kind];
        let [costs, start] = [48, 48].map(|rows| uniform(&mut rng, rows));
        let moves: Vec<f64> = (0..48).map(|row| -slope(objective, costs[row], start[row])).collect();
        let descent = -dot(&moves, &moves);
        let search = Search { descent, penalty_slope: 0.0, penalty_curvature: 0.5, guess };
        for compute in levels() {
            let mut scores = start.clone();
            let mut slopes = moves.clone();
            let found = search_lines(objective, &costs, &mut scores, &mut slopes, &[search], compute);
            let [step, size, _] = found.unwrap()[0];
            let moved: Vec<f64> = start.iter().zip(&moves).map(|(x, shift)| x + step * shift).collect();
            let expected: Vec<f64> = (0..48).map(|row| slope(objective, costs[row], moved[row])).collect();
            assert_close(&scores, &moved, 1e-12);
            assert_close(&slopes, &expected, 1e-12);
            assert_close(&[size], &[expected.iter().map(|slope| slope.abs()).sum()], 1e-12);
            prop_assert!((dot(&expected, &moves) + 0.5 * step).abs() <= -0.0201 * descent);
        }
    }
}
