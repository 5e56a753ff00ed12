use demur_core::{Input, Matrix, Rounds, fit_machines};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{Sparse, assert_close, config, levels, narrowed, uniform};
use crate::naive::dot;

/// Improves every pair of duals in turn, far more often than it takes to converge.
fn naive_duals(kernel: &[Vec<f64>], sides: &[f64], bounds: &[f64]) -> Vec<f64> {
    let rows = sides.len();
    let mut duals = vec![0.0; sides.len()];
    let mut residuals = sides.to_vec();
    for (i, j) in
        (0..300 * rows * rows).map(|turn| (turn / rows % rows, turn % rows)).filter(|(i, j)| i != j)
    {
        let room = ((sides[i] * bounds[i]).max(0.0) - duals[i])
            .min(duals[j] - (sides[j] * bounds[j]).min(0.0));
        let step = ((residuals[i] - residuals[j]) / (2.0 - 2.0 * kernel[i][j])).min(room);
        if step > 0.0 {
            duals[i] += step;
            duals[j] -= step;
            (0..rows).for_each(|row| residuals[row] -= step * (kernel[i][row] - kernel[j][row]));
        }
    }
    duals
}

proptest! {
    #![proptest_config(config(16))]

    /// Scores are compared with the first one taken off, as the intercept need not be unique.
    #[test]
    fn machines_solve_the_dual_problem(seed: u64, rows in 12..70usize, is_separable: bool) {
        let mut rng = Rng::with_seed(seed);
        let labels: Vec<i64> = (0..rows as i64).map(|row| row % 3).collect();
        let mut points = uniform(&mut rng, 3 * rows);
        for (point, &label) in points.chunks_mut(3).zip(&labels).filter(|_| is_separable) {
            point[0] += 3.0 * label as f64;
        }
        let gamma = if is_separable { 0.02 } else { 2.0 };
        let between = |a: &[f64], b: &[f64]| {
            (-gamma * a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()).exp()
        };
        let kernel: Vec<Vec<f64>> =
            points.chunks(3).map(|a| points.chunks(3).map(|b| between(a, b)).collect()).collect();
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
        let relative = |duals: &[f64]| -> Vec<f64> {
            kernel[..5].iter().map(|line| dot(line, duals) - dot(&kernel[0], duals)).collect()
        };
        let expected = |place: usize| {
            let side = |&label: &i64| f64::from(code[2 * label as usize + place / 2]);
            let sides: Vec<f64> = labels.iter().map(side).collect();
            let own = weights[place % 2 * rows..].iter().zip(&sides);
            let bounds: Vec<f64> = own.map(|(weight, side)| weight * (1.0 + side.max(0.0))).collect();
            relative(&naive_duals(&kernel, &sides, &bounds))
        };
        let expected: Vec<Vec<f64>> = (0..4).map(expected).collect();
        let single = narrowed::<f32>(&points);
        let sparse = Sparse::of(&single, 3);
        for compute in levels() {
            for input in [Matrix::row_major(&single, 3).unwrap().into(), Input::Sparse(sparse.view())] {
                let machines = fit_machines(input, gamma, rounds, 1e-4, compute).unwrap();
                for (machine, expected) in machines.iter().zip(&expected) {
                    let mut duals = vec![0.0; rows];
                    machine.rows.iter().zip(&machine.duals).for_each(|(&row, &dual)| duals[row] = dual);
                    assert_close(&relative(&duals), expected, 3e-3);
                }
            }
        }
    }
}
