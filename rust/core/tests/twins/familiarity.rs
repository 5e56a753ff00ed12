use demur_core::{
    Batch, ClassColumns, Confidence, Decoder, DenseSummary, Familiarity, Link, Matrix, Model,
    Outputs, Rejector, SparseSummary, Summary,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{Layouts, Sparse, assert_close, config, levels, narrowed, uniform};
use crate::naive::{dot, ranked};

const ROWS: usize = 19;
const CLASSES: usize = 3;
const FLOOR: f64 = 0.01;

/// A summary, and its formula for a row and a class.
type Twin = (Summary<f64>, Box<dyn Fn(&[f64], usize) -> f64>);

fn dense(rng: &mut Rng, features: usize) -> Twin {
    let each = rng.usize(1..=16);
    let lower: Vec<f64> = uniform(rng, features).iter().map(|x| 0.05 * x - 1.0).collect();
    let upper = vec![1.5; features];
    let prototypes: Vec<f64> = (0..CLASSES * each * features).map(|_| rng.f64()).collect();
    let single = narrowed::<f32>(&prototypes);
    let summary = DenseSummary::new(
        &lower,
        &upper,
        Matrix::row_major(&single, features).unwrap(),
        CLASSES,
        FLOOR,
    );
    let formula = move |row: &[f64], class: usize| {
        let point: Vec<f64> =
            row.iter().zip(&lower).map(|(x, low)| (x - low) / (1.5 - low)).collect();
        if point.iter().any(|&place| place < 0.0) {
            return f64::INFINITY;
        }
        let own = prototypes.chunks(features).skip(class * each).take(each);
        let squares = own.map(|p| p.iter().zip(&point).map(|(a, b)| (a - b).powi(2)).sum::<f64>());
        (squares.fold(f64::INFINITY, f64::min) / FLOOR).ln_1p()
    };
    (Summary::Dense(summary.unwrap()), Box::new(formula))
}

fn sparse(rng: &mut Rng, features: usize) -> Twin {
    let weights: Vec<f64> = (0..CLASSES * features).map(|_| f64::from(rng.u8(..3)) / 2.0).collect();
    let profiles = Sparse::of(&narrowed::<f32>(&weights), features);
    // Only the first column may fall below -0.95.
    let summary =
        SparseSummary::new(&[0], &[-2.0, -0.95], &[2.0, 1.0], true, profiles.view(), FLOOR);
    let formula = move |row: &[f64], class: usize| {
        if row[1..].iter().any(|&value| value < -0.95) || dot(row, row) == 0.0 {
            return f64::INFINITY;
        }
        let sizes: Vec<f64> = row.iter().map(|value| value.abs()).collect();
        -(dot(&sizes, &weights[class * features..]) / dot(row, row).sqrt() + FLOOR).ln()
    };
    (Summary::Sparse(summary.unwrap()), Box::new(formula))
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn familiarity_follows_its_formula(seed: u64, features in 1..20usize, is_sparse: bool) {
        let mut rng = Rng::with_seed(seed);
        let (summary, formula) = if is_sparse { sparse(&mut rng, features) } else { dense(&mut rng, features) };
        let rows: Vec<f64> = uniform(&mut rng, ROWS * features).iter().map(|x| x * f64::from(rng.u8(..2))).collect();
        let logits = uniform(&mut rng, ROWS * CLASSES);
        let link = Link { slope: 0.7, coupling: 0.3, offset: -2.0, usual: 1.0, cut: 50.0 };
        let decoder = Decoder::Logits(ClassColumns::new(CLASSES, None).unwrap());
        let model = Model::new(None, decoder, Rejector::new(Confidence::Odds, 1.0, &[0.4]).unwrap()).unwrap();
        let model = model.with_familiarity(Familiarity::new(summary, link).unwrap()).unwrap();
        let scores = Batch::Dense(Matrix::row_major(&logits, CLASSES).unwrap());
        for compute in levels() {
            for view in Layouts::new(&rows, features).views() {
                let mut label = [0; ROWS];
                let mut confidence = [0.0; ROWS];
                let mut rejected = [false; ROWS];
                let mut unfamiliar = [false; ROWS];
                let outputs = Outputs {
                    label: &mut label,
                    confidence: &mut confidence,
                    rejected: &mut rejected,
                    unfamiliar: &mut unfamiliar,
                    ..Outputs::default()
                };
                model.run_with_features(scores, Batch::Dense(view), outputs, compute).unwrap();
                for (row, (logits, values)) in logits.chunks(CLASSES).zip(rows.chunks(features)).enumerate() {
                    let winner = ranked(logits)[CLASSES - 1];
                    let odds = logits.iter().map(|logit| (logit - logits[winner]).exp()).sum::<f64>() - 1.0;
                    let distance = formula(values, winner);
                    let none = (0.7 * distance + 0.3 * odds.ln() - 2.0).exp();
                    assert_close(&confidence[row..=row], &[1.0 / (1.0 + odds + none)], 1e-5);
                    prop_assert_eq!(rejected[row], confidence[row] < 0.4);
                    prop_assert_eq!(unfamiliar[row], rejected[row] && distance > 1.0);
                }
            }
        }
    }
}
