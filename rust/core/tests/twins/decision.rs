use demur_core::{Confidence, Decoder, Matrix, Model, Outputs, Rejector, Table};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{assert_close, config, levels, uniform};
use crate::naive::{dot, ranked};
use crate::outputs::table;

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn rejectors_follow_the_softmax_and_the_costs(seed: u64, classes in 2..30usize, costed: bool) {
        let mut rng = Rng::with_seed(seed);
        let logits = uniform(&mut rng, 19 * classes);
        let costs = uniform(&mut rng, (classes + 1) * classes);
        let rejector = Rejector::new(Confidence::Probability, 0.1, 0.3).unwrap();
        let rejector = if costed {
            rejector.with_costs(Matrix::row_major(&costs, classes).unwrap()).unwrap()
        } else {
            rejector
        };
        let model = Model::new(None, Decoder::Logits(classes), rejector).unwrap();
        let input = Matrix::row_major(&logits, classes).unwrap().into();
        for compute in levels() {
            let mut label = [0; 19];
            let mut confidence = [0.0; 19];
            let mut rejected = [false; 19];
            let outputs = Outputs {
                label: &mut label,
                confidence: &mut confidence,
                rejected: &mut rejected,
                ..Outputs::default()
            };
            model.run(input, outputs, compute).unwrap();
            let found = table(&model, input, Table::Probabilities, compute);
            for (row, logits) in logits.chunks(classes).enumerate() {
                let total: f64 = logits.iter().map(|logit| (logit / 0.1).exp()).sum();
                let probabilities: Vec<f64> =
                    logits.iter().map(|logit| (logit / 0.1).exp() / total).collect();
                assert_close(&found[row * classes..][..classes], &probabilities, 1e-13);
                let expected: Vec<f64> = match costed {
                    true => costs.chunks(classes).map(|costs| dot(costs, &probabilities)).collect(),
                    false => probabilities.iter().map(|p| -p).chain([0.0]).collect(),
                };
                let best = ranked(&expected[..classes])[0];
                assert_close(&confidence[row..=row], &[expected[classes] - expected[best]], 1e-13);
                prop_assert_eq!((label[row], rejected[row]), (best as i64, confidence[row] < 0.3));
            }
        }
    }
}
