use demur_core::{
    Columns, Confidence, Csr, Decoder, Input, Kernel, Matrix, Model, Real, Rejector, Table,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{assert_close, config, levels, narrowed, uniform};
use crate::naive::dot;
use crate::outputs::table;

fn compressed<T: Real>(dense: &[T], columns: usize) -> (Vec<T>, Vec<i32>, Vec<i32>) {
    let mut values = vec![];
    let mut indices = vec![];
    let mut offsets = vec![0];
    for row in dense.chunks(columns) {
        for (index, &value) in row.iter().enumerate().filter(|(_, value)| **value != T::default()) {
            values.push(value);
            indices.push(index as i32);
        }
        offsets.push(values.len() as i32);
    }
    (values, indices, offsets)
}

fn half_zero(rng: &mut Rng, len: usize) -> Vec<f64> {
    uniform(rng, len).into_iter().map(|value| if rng.bool() { value } else { 0.0 }).collect()
}

/// Checks dense rows against `expected`, and sparse rows against dense ones to the last bit.
fn check_scores<T: Real>(
    columns: Columns<T>,
    scaling: [&[f64]; 2],
    features: &[f64],
    expected: &[f64],
) {
    let width = columns.features();
    let count = columns.count();
    let rejector = Rejector::new(Confidence::Loss, 1.0, &[0.0]).unwrap();
    let model = Model::new(Some(columns), Decoder::Passthrough(count), rejector).unwrap();
    let changes_nothing = scaling[0].iter().zip(scaling[1]).all(|pair| pair == (&0.0, &1.0));
    let model = if changes_nothing { model } else { model.scaled(scaling[0], scaling[1]).unwrap() };
    let dense = narrowed::<T>(features);
    let (values, indices, offsets) = compressed(&dense, width);
    for compute in levels() {
        let found =
            table(&model, Matrix::row_major(&dense, width).unwrap().into(), Table::Losses, compute);
        assert_close(&found, expected, 1000.0 * T::EPSILON);
        let sparse = Input::Sparse(Csr {
            values: &values,
            indices: &indices,
            offsets: &offsets,
            columns: width,
        });
        assert_eq!(table(&model, sparse, Table::Losses, compute), found);
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn linear_scores_are_dot_products(
        seed: u64,
        rows in 0..40usize,
        width in prop_oneof![1..40usize, 40..300usize],
        count in 1..50usize,
        centered: bool,
        scaled: bool,
    ) {
        let mut rng = Rng::with_seed(seed);
        let weights = uniform(&mut rng, count * width);
        let intercepts = uniform(&mut rng, count);
        let factors = if scaled { uniform(&mut rng, width) } else { vec![1.0; width] };
        let features = half_zero(&mut rng, rows * width);
        let centers = if centered { uniform(&mut rng, width) } else { vec![0.0; width] };
        let mut expected = vec![];
        for row in features.chunks(width) {
            let scaled: Vec<f64> = (0..width).map(|j| (row[j] - centers[j]) * factors[j]).collect();
            expected.extend(
                weights
                    .chunks(width)
                    .zip(&intercepts)
                    .map(|(weights, intercept)| dot(weights, &scaled) + intercept),
            );
        }
        let weights = Matrix::row_major(&weights, width).unwrap();
        check_scores(
            Columns::<f32>::linear(weights, &intercepts).unwrap(),
            [&centers, &factors],
            &features,
            &expected,
        );
        check_scores(
            Columns::<f64>::linear(weights, &intercepts).unwrap(),
            [&centers, &factors],
            &features,
            &expected,
        );
    }

    #[test]
    fn kernel_scores_are_sums_over_support_vectors(
        seed: u64,
        width in 1..8usize,
        vectors in 1..40usize,
        count in 1..10usize,
        radial: bool,
    ) {
        let mut rng = Rng::with_seed(seed);
        let support = uniform(&mut rng, vectors * width);
        let duals = half_zero(&mut rng, count * vectors);
        let intercepts = uniform(&mut rng, count);
        let kernel = |_| {
            let gamma = [0.1, 0.5][rng.usize(..2)];
            if radial {
                Kernel::Rbf { gamma }
            } else {
                Kernel::Polynomial { gamma, coef0: 0.5, degree: rng.u32(..5) }
            }
        };
        let kernels: Vec<Kernel> = (0..count).map(kernel).collect();
        let features = half_zero(&mut rng, 21 * width);
        let mut expected = vec![];
        for x in features.chunks(width) {
            for (column, duals) in duals.chunks(vectors).enumerate() {
                let values: Vec<f64> = support
                    .chunks(width)
                    .map(|s| match kernels[column] {
                        Kernel::Rbf { gamma } => {
                            (-gamma * (dot(x, x) - 2.0 * dot(x, s) + dot(s, s))).exp()
                        }
                        Kernel::Polynomial { gamma, coef0, degree } => {
                            (gamma * dot(x, s) + coef0).powi(degree as i32)
                        }
                    })
                    .collect();
                expected.push(dot(duals, &values) + intercepts[column]);
            }
        }
        let (values, indices, offsets) = compressed(&duals, vectors);
        let duals = Csr { values: &values, indices: &indices, offsets: &offsets, columns: vectors };
        let columns = Columns::<f64>::kernel_machines(
            Matrix::row_major(&support, width).unwrap(),
            duals,
            &kernels,
            &intercepts,
        );
        check_scores(
            columns.unwrap(),
            [&vec![0.0; width], &vec![1.0; width]],
            &features,
            &expected,
        );
    }
}
