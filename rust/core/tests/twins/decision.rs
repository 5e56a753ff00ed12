use demur_core::{
    ClassColumns, Compute, Confidence, Decoder, ExpectedCosts, Matrix, Model, Outputs, Real,
    Rejector, Table,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{assert_close, config, levels, narrowed, uniform};
use crate::naive::{dot, ranked};
use crate::outputs::table;

const ROWS: usize = 19;

#[derive(Default)]
struct Decisions {
    label: [i64; ROWS],
    confidence: [f64; ROWS],
    rejected: [bool; ROWS],
    unfamiliar: [bool; ROWS],
    shortlists: Vec<i64>,
}

fn decide<T: Real>(model: &Model<T>, scores: &[T], top: usize, compute: Compute) -> Decisions {
    let mut found = Decisions { shortlists: vec![0; ROWS * top], ..Decisions::default() };
    let outputs = Outputs {
        label: &mut found.label,
        confidence: &mut found.confidence,
        rejected: &mut found.rejected,
        unfamiliar: &mut found.unfamiliar,
        shortlists: &mut found.shortlists,
        shortlist_length: top,
        rejects_invalid: true,
        ..Outputs::default()
    };
    model.run(Matrix::row_major(scores, model.inputs()).unwrap().into(), outputs, compute).unwrap();
    found
}

fn softmax(logits: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let total: f64 = logits.clone().map(f64::exp).sum();
    logits.map(|logit| logit.exp() / total).collect()
}

fn in_order(classes: usize) -> ClassColumns {
    ClassColumns::new(classes, None).unwrap()
}

/// The confidence for log-odds of the winner against all others.
fn unsaturated(log_odds: f64) -> f64 {
    let floor = 0.5f64.powi(34);
    let excess = log_odds + floor.ln();
    1.0 / (1.0 + if excess > 0.0 { floor / (1.0 + excess.ln_1p()) } else { (-log_odds).exp() })
}

fn check_saturation<T: Real>(seed: u64, classes: usize, size: f64, as_probabilities: bool) {
    let logits: Vec<f64> = uniform(&mut Rng::with_seed(seed), ROWS * classes)
        .iter()
        .map(|x| T::of(x * size).wide())
        .collect();
    let mut expected = Vec::new();
    let mut probabilities = Vec::new();
    for row in logits.chunks(classes) {
        let order = ranked(row);
        let [second, best] = [2, 1].map(|place| row[order[classes - place]]);
        let rivals: f64 =
            order[..classes - 1].iter().map(|&class| (row[class] - second).exp()).sum();
        expected.push(unsaturated(best - second - rivals.ln()));
        probabilities.extend(softmax(row.iter().map(|logit| logit - best)));
    }
    let (decoder, scores) = match as_probabilities {
        true => (Decoder::Probabilities(in_order(classes)), probabilities),
        false => (Decoder::Logits(in_order(classes)), logits),
    };
    let model =
        Model::<T>::new(None, decoder, Rejector::new(Confidence::Odds, 1.0, &[0.0]).unwrap());
    for compute in levels() {
        let found = decide(model.as_ref().unwrap(), &narrowed(&scores), 0, compute).confidence;
        for (found, expected) in found.iter().zip(&expected) {
            // What is left below 1 must be right, not only the confidence itself.
            let rounding =
                if as_probabilities && *expected < 1.0 - 1e-10 { 4.0 * T::EPSILON } else { 0.0 };
            assert!((found - expected).abs() <= 1e-3 * (1.0 - expected) + 4e-16 + rounding);
        }
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn rejectors_follow_the_softmax_and_the_costs(seed: u64, classes in 2..30usize, costed in 0..3) {
        let mut rng = Rng::with_seed(seed);
        let scores = uniform(&mut rng, ROWS * classes);
        let costs = uniform(&mut rng, (classes + 1) * classes);
        let thresholds = uniform(&mut rng, classes);
        let offsets = uniform(&mut rng, classes);
        let top = rng.usize(1..=classes);
        let mut order: Vec<i32> = (0..classes as i32).collect();
        rng.shuffle(&mut order);
        let rejector = Rejector::new(Confidence::Probability, 0.1, &thresholds).unwrap();
        let priced = ExpectedCosts::new(Matrix::row_major(&costs, classes).unwrap()).unwrap();
        let rejector = match costed {
            0 => rejector,
            1 => rejector.with_costs(priced),
            _ => rejector.with_costs(priced.recalibrated(0.8, 5.0, &offsets).unwrap()),
        };
        let decoder = Decoder::Logits(ClassColumns::new(classes, Some(&order)).unwrap());
        let model = Model::new(None, decoder, rejector).unwrap();
        let input = Matrix::row_major(&scores, classes).unwrap().into();
        for compute in levels() {
            let decided = decide(&model, &scores, top, compute);
            let found = table(&model, input, Table::Probabilities, compute);
            for (row, scores) in scores.chunks(classes).enumerate() {
                let logits = order.iter().map(|&column| scores[column as usize]);
                let mut probabilities = softmax(logits.clone().map(|logit| logit / 0.1));
                assert_close(&found[row * classes..][..classes], &probabilities, 1e-13);
                if costed == 2 {
                    let best = logits.clone().fold(f64::MIN, f64::max);
                    let capped = logits.map(|logit| ((best - logit) / 0.8).min(1.0));
                    probabilities = softmax(capped.zip(&offsets).map(|(gap, offset)| offset - 5.0 * gap));
                }
                let expected: Vec<f64> = match costed {
                    0 => probabilities.iter().map(|p| -p).chain([0.0]).collect(),
                    _ => costs.chunks(classes).map(|costs| dot(costs, &probabilities)).collect(),
                };
                let ranking = ranked(&expected[..classes]);
                let best = ranking[0];
                let confidence = decided.confidence[row];
                assert_close(&[confidence], &[expected[classes] - expected[best]], 1e-13);
                prop_assert_eq!(decided.label[row], best as i64);
                prop_assert_eq!(decided.rejected[row], confidence < thresholds[best]);
                let shortlist = decided.shortlists[row * top..][..top].iter().map(|&class| class as usize);
                prop_assert_eq!(shortlist.collect::<Vec<_>>(), &ranking[..top]);
            }
        }
    }

    #[test]
    fn confidences_keep_rising_with_the_log_odds(seed: u64, classes in 2..9usize, power in 0..12) {
        check_saturation::<f32>(seed, classes, 10f64.powi(power), false);
        check_saturation::<f64>(seed, classes, 10f64.powi(power), false);
        check_saturation::<f32>(seed, classes, 40.0, true);
        check_saturation::<f64>(seed, classes, 300.0, true);
    }

    #[test]
    fn a_row_with_no_answer_is_refused_and_leaves_the_others_alone(seed: u64, row in 0..ROWS, kind in 0..3usize) {
        let mut scores = uniform(&mut Rng::with_seed(seed), ROWS * 3);
        scores[(row + 1) % ROWS * 3] = f64::NEG_INFINITY;
        let rejector = Rejector::new(Confidence::Odds, 1.0, &[f64::NEG_INFINITY]).unwrap();
        let model = Model::new(None, Decoder::Logits(in_order(3)), rejector).unwrap();
        let mut spoilt = scores.clone();
        spoilt[row * 3..][..3].copy_from_slice(&[[0.0, f64::NAN, 1.0], [f64::INFINITY; 3], [f64::NEG_INFINITY; 3]][kind]);
        for compute in levels() {
            let mut expected = decide(&model, &scores, 3, compute);
            prop_assert!(!expected.rejected.contains(&true));
            expected.confidence[row] = 0.0;
            expected.rejected[row] = true;
            expected.shortlists[row * 3..][..3].copy_from_slice(&[0, 1, 2]);
            let found = decide(&model, &spoilt, 3, compute);
            prop_assert_eq!(found.confidence, expected.confidence);
            prop_assert_eq!([found.rejected, found.unfamiliar], [expected.rejected; 2]);
            prop_assert_eq!(found.shortlists, expected.shortlists);
        }
    }
}
