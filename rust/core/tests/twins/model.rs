use demur_core::{
    Batch, ClassColumns, Compute, Confidence, Decoder, Matrix, Model, Order, Outputs, Real,
    Rejector,
};
use fastrand::Rng;
use proptest::prelude::*;

use crate::inputs::{Layouts, assert_close, config, levels, narrowed, transposed};
use crate::naive::ranked;

const HALF_NAN: u16 = 0x7e00;

/// Each row's label, its confidence, whether it has no answer, and its runner-up.
type Decisions = (Vec<i64>, Vec<f64>, Vec<bool>, Vec<i64>);

fn value_of_half(bits: u16) -> f64 {
    let sign = if bits >> 15 == 1 { -1.0 } else { 1.0 };
    let fraction = f64::from(bits & 0x3ff) / 1024.0;
    match i32::from(bits >> 10 & 0x1f) {
        0 => sign * fraction * 2f64.powi(-14),
        31 => f64::NAN,
        exponent => sign * (1.0 + fraction) * 2f64.powi(exponent - 15),
    }
}

fn decide_row(logits: &[f64]) -> (i64, f64, bool, i64) {
    if logits.iter().any(|logit| logit.is_nan()) {
        return (0, 0.0, true, 1);
    }
    let order = ranked(&logits.iter().map(|logit| 0.0 - logit).collect::<Vec<_>>());
    let total: f64 = logits.iter().map(|logit| (logit - logits[order[0]]).exp()).sum();
    (order[0] as i64, 1.0 / total, false, order[1] as i64)
}

fn decide<T: Real>(batch: Batch<'_, T>, compute: Compute) -> Decisions {
    let [rows, classes] = batch.shape();
    let decoder = Decoder::Logits(ClassColumns::new(classes, None).unwrap());
    let rejector = Rejector::new(Confidence::Probability, 1.0, &[0.0]).unwrap();
    let mut found = (vec![0; rows], vec![0.0; rows], vec![false; rows], vec![0; rows]);
    let outputs = Outputs {
        label: &mut found.0,
        confidence: &mut found.1,
        rejected: &mut found.2,
        runner_up: &mut found.3,
        rejects_invalid: true,
        ..Outputs::default()
    };
    let model = Model::new(None, decoder, rejector).unwrap();
    model.run_with_features(batch, batch, outputs, compute).unwrap();
    found
}

fn check_every_layout<T: Real>(halves: &[u16], classes: usize) {
    let logits: Vec<f64> = halves.iter().copied().map(value_of_half).collect();
    let expected: Decisions = logits.chunks(classes).map(decide_row).collect();
    let shape @ [rows, _] = [halves.len() / classes, classes];
    let by_column = transposed(halves, classes);
    for compute in levels() {
        let found =
            decide::<T>(Batch::Halves(Matrix::row_major(halves, classes).unwrap()), compute);
        assert_eq!((&found.0, &found.2, &found.3), (&expected.0, &expected.2, &expected.3));
        assert_close(&found.1, &expected.1, 20.0 * T::EPSILON);
        let columns = Matrix::strided(&by_column, shape, Order::ColumnMajor, rows).unwrap();
        assert_eq!(decide::<T>(Batch::Halves(columns), compute), found);
        for view in Layouts::new(&narrowed::<T>(&logits), classes).views() {
            assert_eq!(decide(Batch::Dense(view), compute), found);
        }
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn every_row_of_every_strip_gets_its_own_decision(
        seed: u64,
        rows in 1..400usize,
        classes in prop_oneof![2 => 2..20usize, 1 => 20..300usize],
    ) {
        let mut rng = Rng::with_seed(seed);
        // Few digits make ties.
        let kept = if rng.bool() { 0xffff } else { 0xff00 };
        let mut halves: Vec<u16> = (0..rows * classes).map(|_| rng.u16(..0x4800) & kept | rng.u16(..2) << 15).collect();
        for _ in 0..rng.usize(..4) {
            halves[rng.usize(..rows * classes)] = HALF_NAN;
        }
        check_every_layout::<f32>(&halves, classes);
        check_every_layout::<f64>(&halves, classes);
    }
}

#[test]
fn the_runner_up_of_an_invalid_row_is_a_class() {
    for (classes, expected) in [(1, 0), (2, 1)] {
        let decoder = Decoder::Logits(ClassColumns::new(classes, None).unwrap());
        let rejector = Rejector::new(Confidence::Probability, 1.0, &[0.0]).unwrap();
        let model = Model::new(None, decoder, rejector).unwrap();
        let scores = vec![f64::NAN; classes];
        let input = Matrix::row_major(&scores, classes).unwrap().into();
        let mut found = [-1];
        let outputs =
            Outputs { runner_up: &mut found, rejects_invalid: true, ..Outputs::default() };
        model.run(input, outputs, Compute::default()).unwrap();
        assert_eq!(found, [expected]);
    }
}
