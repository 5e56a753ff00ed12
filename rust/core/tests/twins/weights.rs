use demur_core::{Error, check_weights};
use proptest::prelude::*;

use crate::inputs::config;

const VALUES: [f64; 9] =
    [0.0, -0.0, 0.0, 5e-324, 1.0, f64::MAX, -1.0, f64::INFINITY, f64::NEG_INFINITY];

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn the_first_fault_is_named(picks in prop::collection::vec(0..VALUES.len(), 0..6)) {
        let weights: Vec<f64> = picks.iter().map(|&pick| VALUES[pick]).collect();
        let fault = weights.iter().position(|weight| *weight < 0.0 || weight.is_infinite());
        let all_zero = !weights.is_empty() && weights.iter().sum::<f64>() == 0.0;
        let expected = match fault {
            Some(row) => Err(Error::SampleWeight { row, value: weights[row] }),
            None if all_zero => Err(Error::NoWeight),
            None => Ok(()),
        };
        prop_assert_eq!(check_weights(&weights, weights.len()), expected);
    }
}

#[test]
fn nan_and_a_wrong_length_are_refused() {
    assert!(matches!(check_weights(&[1.0, f64::NAN], 2), Err(Error::SampleWeight { row: 1, .. })));
    assert!(matches!(check_weights(&[1.0], 2), Err(Error::Shape { found: 1, expected: 2, .. })));
}
