use demur_core::{Code, Fold, Matrix, svm_fold_scores};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{assert_close, config, levels, narrowed, uniform};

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
    #![proptest_config(config(30))]

    /// Scores are compared with the first one taken off, as the intercept need not be unique.
    #[test]
    fn fold_scores_solve_the_dual_problem(seed: u64, rows in 12..40usize) {
        let mut rng = Rng::with_seed(seed);
        let points = uniform(&mut rng, 3 * rows);
        let between = |a: &[f64], b: &[f64]| {
            (-2.0 * a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()).exp()
        };
        let kernel: Vec<Vec<f64>> =
            points.chunks(3).map(|a| points.chunks(3).map(|b| between(a, b)).collect()).collect();
        let labels: Vec<i64> = (0..rows as i64).map(|row| row % 3).collect();
        let bounds: Vec<f64> =
            (0..rows).map(|row| if row < 5 { 0.0 } else { 0.1 + 5.0 * rng.f64() }).collect();
        let code = Code::new(Matrix::row_major(&[1, 1, -1, 0, -1, -1], 2).unwrap()).unwrap();
        let single = narrowed::<f32>(&kernel.concat());
        for column in 0..2 {
            let sides: Vec<f64> = labels
                .iter()
                .map(|&label| code.entries()[2 * label as usize + column].into())
                .collect();
            let duals = naive_duals(&kernel, &sides, &bounds);
            let relative = |scores: &[f64]| -> Vec<f64> {
                scores.iter().map(|score| score - scores[0]).collect()
            };
            let expected: Vec<f64> = kernel[..5]
                .iter()
                .map(|line| line.iter().zip(&duals).map(|(a, b)| a * b).sum())
                .collect();
            for compute in levels() {
                let folds = [Fold { bounds: &bounds, scored: vec![0..2, 2..5] }];
                let found = svm_fold_scores(
                    Matrix::row_major(&single, rows).unwrap(),
                    &labels,
                    &code,
                    &folds,
                    1e-4,
                    compute,
                )
                .unwrap();
                assert_close(&relative(&found[column]), &relative(&expected), 2e-3);
            }
        }
    }
}
