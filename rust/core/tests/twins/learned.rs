use demur_core::{
    Code, Confidence, Decoder, Learned, LearnedDecoder, Loss, Matrix, Model, Real, Table, Verdict,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::columns::table;
use crate::decoding::{naive_losses, nonzero};
use crate::inputs::{self, assert_close, config, levels, narrowed, uniform};

/// The log of the normalised solution of `Q p = 1`, by Gauss-Jordan elimination.
fn couple(classes: usize, log_odds: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let wins =
        |i, j| if i == j { 0.0 } else { 1.0 / (1.0 + (-log_odds(i, j).clamp(-16.0, 16.0)).exp()) };
    let diagonal = |i| 1.0001 * (0..classes).map(|j| wins(j, i) * wins(j, i)).sum::<f64>();
    let entry = |i, j| {
        if j == classes {
            1.0
        } else if i == j {
            diagonal(i)
        } else {
            -wins(i, j) * wins(j, i)
        }
    };
    let mut system: Vec<Vec<f64>> =
        (0..classes).map(|i| (0..=classes).map(|j| entry(i, j)).collect()).collect();
    for i in 0..classes {
        let pivot: Vec<f64> = system[i].iter().map(|entry| entry / system[i][i]).collect();
        for row in &mut system {
            let factor = row[i];
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        system[i] = pivot;
    }
    let total: f64 = system.iter().map(|row| row[classes]).sum();
    system.iter().map(|row| (row[classes] / total).max(1e-12).ln()).collect()
}

fn check<T: Real>(seed: u64, classes: usize, paired: bool, slope: f64, tolerance: f64) {
    let mut rng = Rng::with_seed(seed);
    let pairs: Vec<(usize, usize)> =
        (0..classes).flat_map(|i| (0..i).map(move |j| (i, j))).filter(|_| paired).collect();
    let (columns, rank) = (pairs.len() + 5, rng.usize(1..6));
    let mut entries = inputs::code(&mut rng, classes, columns).entries().to_vec();
    for (column, &(i, j)) in pairs.iter().enumerate() {
        let sign = [-1, 1][rng.usize(..2)];
        (0..classes).for_each(|k| {
            entries[k * columns + column] = sign * (i8::from(k == i) - i8::from(k == j))
        });
    }
    let code = Code::new(Matrix::row_major(&entries, columns).unwrap()).unwrap();
    let counts: Vec<i32> =
        (0..classes).map(|class| rng.i32(..).rem_euclid(4) + i32::from(class == 0)).collect();
    let prototypes = uniform(&mut rng, counts.iter().sum::<i32>() as usize * rank);
    let (projection, offsets, scores) = (
        uniform(&mut rng, rank * columns),
        uniform(&mut rng, rank),
        uniform(&mut rng, 19 * columns),
    );

    let mut expected = vec![];
    for row in scores.chunks(columns) {
        let f: Vec<f64> = row.iter().map(|score| score / 0.5).collect();
        let margin =
            |class: usize, column: usize| f64::from(entries[class * columns + column]) * f[column];
        let base = match paired {
            true => couple(classes, |i, j| {
                slope
                    * margin(
                        i,
                        pairs.iter().position(|&pair| pair == (i.max(j), i.min(j))).unwrap(),
                    )
            }),
            false => naive_losses(&f, &code, Loss::Hinge, &nonzero(&code), true)
                .iter()
                .map(|loss| -loss)
                .collect(),
        };
        let point: Vec<f64> = (0..rank)
            .map(|axis| {
                offsets[axis]
                    + (0..columns).map(|h| projection[axis * columns + h] * f[h]).sum::<f64>()
            })
            .collect();
        let mut distances = prototypes
            .chunks(rank)
            .map(|p| p.iter().zip(&point).map(|(a, b)| (a - b) * (a - b)).sum::<f64>());
        let nearest: Vec<Option<f64>> = counts
            .iter()
            .map(|&count| distances.by_ref().take(count as usize).reduce(f64::min))
            .collect();
        let farthest = nearest.iter().flatten().copied().fold(0.0, f64::max);
        for class in 0..classes {
            let signed: f64 = (pairs.len()..columns).map(|column| margin(class, column)).sum();
            expected.push(
                -(0.7 * base[class] + 1.1 * signed / 2.0
                    - 0.4 * (nearest[class].unwrap_or(farthest) + 0.05).ln()),
            );
        }
    }

    let learned = Learned {
        scale: 0.5,
        pairs: &(0..pairs.len() as i32).collect::<Vec<_>>(),
        slope,
        mix: [0.7, 1.1, 0.4],
        projection: Matrix::row_major(&projection, columns).unwrap(),
        offsets: &offsets,
        prototypes: Matrix::row_major(&prototypes, rank).unwrap(),
        prototype_counts: &counts,
    };
    let decoder = Decoder::Learned(Box::new(LearnedDecoder::<T>::new(code, learned).unwrap()));
    let model = Model::new(None, decoder, Verdict::new(Confidence::Probability, 1.0, 0.0).unwrap())
        .unwrap();
    for compute in levels() {
        let found = table(
            &model,
            Matrix::row_major(&narrowed(&scores), columns).unwrap().into(),
            Table::Losses,
            compute,
        );
        assert_close(&found, &expected, tolerance);
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn learned_decoding_matches_its_formula(seed: u64, classes in 3..12usize, paired: bool, slope in 0.0..12.0) {
        check::<f32>(seed, classes, paired, slope, 1e-2);
        check::<f64>(seed, classes, paired, slope, 1e-9);
    }
}
