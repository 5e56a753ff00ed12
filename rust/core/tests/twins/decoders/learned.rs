use demur_core::{
    Code, Compute, Confidence, Coupling, Decoder, Error, Hinge, LearnedDecoder, LogProbability,
    Loss, Matrix, Model, Prototypes, Real, Rejector, SignedSum, Table, Term, normalized_scores,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{self, Layouts, assert_close, config, levels, narrowed, uniform};
use crate::naive::{naive_losses, nonzero};
use crate::outputs::table;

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

pub fn model<T: Real>(decoder: LearnedDecoder<T>) -> Model<T> {
    let rejector = Rejector::new(Confidence::Probability, 1.0, &[0.0]).unwrap();
    Model::new(None, Decoder::Learned(decoder), rejector).unwrap()
}

/// A code in which each class has one column to itself.
pub fn identity(classes: usize) -> Code {
    let entries: Vec<i8> =
        (0..classes * classes).map(|place| i8::from(place % (classes + 1) == 0)).collect();
    Code::new(Matrix::row_major(&entries, classes).unwrap()).unwrap()
}

fn check_normalized<T: Real>(seed: u64, rows: usize, columns: usize) {
    let mut rng = Rng::with_seed(seed);
    let scale = 10f64.powi(rng.i32(-3..3));
    let mut scores = uniform(&mut rng, rows * columns);
    let mut expected = vec![];
    for row in scores.chunks_mut(columns) {
        let size = 10f64.powi(rng.i32(-2..9));
        row.iter_mut().for_each(|score| *score = T::of(*score * size).wide());
        let largest = row.iter().fold(0.0, |largest, score| score.abs().max(largest));
        let divisor = if largest / scale > 1e4 { largest / 1e4 } else { scale };
        expected.extend(row.iter().map(|score| score / divisor));
    }

    // With this decoder, minus a class's loss is its own column as the decoder reads it.
    let code = identity(columns);
    let all_columns: Vec<i32> = (0..columns as i32).collect();
    let terms = vec![Term::SignedSum(SignedSum::new(&code, &all_columns, None).unwrap())];
    let model = model(LearnedDecoder::new(&code, scale, terms, &[2.0]).unwrap());
    let input = Matrix::row_major(&scores, columns).unwrap().into();
    let layouts = Layouts::new(&narrowed::<T>(&scores), columns);
    for compute in levels() {
        let losses = table(&model, input, Table::Losses, compute);
        let read: Vec<f64> = losses.iter().map(|loss| -loss).collect();
        assert_close(&read, &expected, 1e-15);
        for matrix in layouts.views() {
            assert_eq!(normalized_scores(matrix, scale, compute).unwrap(), read);
        }
    }
}

fn check<T: Real>(seed: u64, classes: usize, paired: bool, slope: f64, tolerance: f64) {
    let mut rng = Rng::with_seed(seed);
    let pairs: Vec<(usize, usize)> =
        (0..classes).flat_map(|i| (0..i).map(move |j| (i, j))).filter(|_| paired).collect();
    let columns = pairs.len() + 5;
    let rank = rng.usize(1..6);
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
    let projection = uniform(&mut rng, rank * columns);
    let offsets = uniform(&mut rng, rank);
    let scores = uniform(&mut rng, 19 * columns);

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
            let signed: f64 =
                (pairs.len()..columns).map(|column| margin(class, column).min(0.8)).sum();
            expected.push(
                -(0.7 * base[class] + 1.1 * signed / 2.0
                    - 0.4 * (nearest[class].unwrap_or(farthest) + 0.05).ln()
                    + 0.2 * (f[class % columns].max(0.0) + 0.01).ln()),
            );
        }
    }

    let pair_columns: Vec<i32> = (0..pairs.len() as i32).collect();
    let other_columns: Vec<i32> = (pairs.len() as i32..columns as i32).collect();
    let own_columns: Vec<i32> = (0..classes).map(|class| (class % columns) as i32).collect();
    let projection = Matrix::row_major(&projection, columns).unwrap();
    let prototypes = Matrix::row_major(&prototypes, rank).unwrap();
    let terms = vec![
        match paired {
            true => Term::Coupling(Coupling::new(&code, &pair_columns, slope).unwrap()),
            false => Term::Hinge(Hinge::new(&code).unwrap()),
        },
        Term::SignedSum(SignedSum::new(&code, &other_columns, Some(0.8)).unwrap()),
        Term::Prototypes(
            Prototypes::new(&code, projection, &offsets, prototypes, &counts).unwrap(),
        ),
        Term::LogProbability(LogProbability::new(&code, &own_columns, 0.01).unwrap()),
    ];
    let model = model(LearnedDecoder::<T>::new(&code, 0.5, terms, &[0.7, 1.1, 0.4, 0.2]).unwrap());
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
    fn learned_decoding_matches_its_formula(
        seed: u64,
        classes in 3..12usize,
        paired: bool,
        slope in 0.0..12.0,
    ) {
        check::<f32>(seed, classes, paired, slope, 1e-2);
        check::<f64>(seed, classes, paired, slope, 1e-9);
    }

    #[test]
    fn normalized_scores_are_what_the_decoder_reads(
        seed: u64,
        rows in 0..40usize,
        columns in 1..20usize,
    ) {
        check_normalized::<f32>(seed, rows, columns);
        check_normalized::<f64>(seed, rows, columns);
    }
}

#[test]
fn only_finite_scores_and_a_positive_scale_are_normalized() {
    let scores = Matrix::row_major(&[1.0, 2.0, 3.0, f32::NAN], 2).unwrap();
    let normalized = |scale| normalized_scores(scores, scale, Compute::default());
    assert_eq!(normalized(1.0), Err(Error::NotFinite { name: "scores", row: 1, column: 1 }));
    assert!(matches!(normalized(0.0), Err(Error::Parameter { name: "scale", .. })));
}

#[test]
fn terms_must_fit_the_code_and_the_mix() {
    let code = identity(3);
    for columns in [&[-1][..], &[3], &[1, 1], &[2, 0]] {
        assert!(matches!(
            SignedSum::<f64>::new(&code, columns, None),
            Err(Error::Parameter { .. })
        ));
    }
    let hinge = |code: &Code| vec![Term::Hinge(Hinge::<f64>::new(code).unwrap())];
    assert!(LearnedDecoder::new(&code, 1.0, hinge(&code), &[1.0]).is_ok());
    assert!(LearnedDecoder::new(&code, 1.0, hinge(&code), &[1.0, 1.0]).is_err());
    assert!(LearnedDecoder::new(&code, 1.0, hinge(&identity(4)), &[1.0]).is_err());
}
